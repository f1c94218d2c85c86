"""The shock finder on a periodic box's whole gas, on one core, beside pynbody's neighbour loops.

    python benchmarks/finder.py SNAPSHOT.hdf5 [--tile 3] [--interfaces]
    python benchmarks/finder.py SNAPSHOT.hdf5 --tile 7 7 4 --once

pynbody is given the smoothing lengths, and computes the density and one divergence. A tile under 1
is a corner of the box, which is then open. --once gives one output's time and resident memory.
"""

import argparse
import os
import resource
import tempfile
import tracemalloc
from contextlib import chdir
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import h5py
import inputs
import numpy as np
import pynbody
import steps
from timing import best_seconds, timed_command

from virgo_inline import Gas, Labels, Pipeline, Settings, open_snapshot
from virgo_inline.fields import FIELDS
from virgo_inline.parallel.ranks import Ranks
from virgo_inline.physics.frame import Frame
from virgo_inline.shocks.finder import find_shocks

NEIGHBOURS = 64


def resized(gas: Gas, box: np.ndarray, tile: np.ndarray) -> tuple[Gas, np.ndarray]:
    if tile.min() >= 1:
        corners = np.indices(tile.astype(int)).reshape(3, -1).T
        return inputs.tiled_gas(gas, box, corners), box * tile.astype(int)
    corner = gas.take((gas.position < box * tile).all(1))
    return inputs.tiled_gas(corner, box, np.zeros((1, 3))), 0 * box


def with_pynbody(gas: Gas, box: np.ndarray) -> None:
    pynbody.config["number_of_threads"] = 1
    simulation = pynbody.new(gas=len(gas))
    simulation["pos"] = gas.position % box if box.all() else gas.position
    simulation["vel"], simulation["mass"] = gas.velocity, gas.mass
    if box.all():
        simulation.properties["boxsize"] = box[0]
    simulation.build_tree()
    # Asking the simulation for its density would find the smoothing lengths again.
    tree, support = simulation.kdtree, gas.smoothing_length.astype("f8")
    arrays = {"smooth": support / 2, "mass": simulation["mass"], "rho": np.empty(len(gas))}
    for name, values in arrays.items():
        tree.set_array_ref(name, values)
    tree.populate("rho", NEIGHBOURS)
    tree.sph_divergence(simulation["vel"], NEIGHBOURS)
    assert abs(np.median(arrays["rho"] / gas.density) - 1) < 0.1


def peak_bytes(call) -> int:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def once(gas: Gas, box: np.ndarray, time: float) -> None:
    with tempfile.TemporaryDirectory() as run, Pipeline(run=run, box_size=box) as pipeline:
        before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
        seconds = best_seconds(lambda: pipeline.output_fronts(0, time, gas, Labels.wanted()), 1)
    held = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before
    print(
        f"{len(gas)} particles: {seconds:.1f} s, {held / len(gas):.0f} bytes each beside the input"
    )


def through_interfaces(source: str, gas: Gas, box: np.ndarray, time: float) -> None:
    """Each command on a copy of the snapshot that holds this gas, and a refresh through C."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        with h5py.File(source) as old, h5py.File("snap_000.hdf5", "w") as new:
            for name in set(old) - {f"PartType{kind}" for kind in range(6)}:
                old.copy(name, new)
            counts = [len(gas), 0]
            new["Header"].attrs.update(NumPart_ThisFile=counts, NumPart_Total=counts)
            for name, values in gas.columns.items():
                new[f"PartType0/{FIELDS[name].datasets[0]}"] = values
        snapshot = "snap_000.hdf5", "--box-size", ",".join(map(str, box))
        timed_command("virgo-train", source, "-o", "model")
        for words in (
            ("virgo-inline", "label", *snapshot, "-o", "run"),
            ("virgo-inline", "classify", *snapshot, "--model", "model", "-o", "classified"),
            ("virgo-inline", "export", "run", "-o", "export"),
            ("virgo-inline", "report", "run", "-o", "report.html"),
            ("virgo-inline", "map", "run", "-o", "map.fits"),
        ):
            print(f"{words[1]:<14}{timed_command(*words)}")
        print(f"{'refresh in C':<14}{steps.in_c(gas, time, box, '', [])[0]:7.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snapshot", type=os.path.abspath)
    parser.add_argument("--tile", type=float, nargs="+", default=[1], help="copies along each side")
    parser.add_argument("--interfaces", action="store_true")
    parser.add_argument("--once", action="store_true")
    options = parser.parse_args()
    snapshot = open_snapshot(options.snapshot)
    gas, box = resized(snapshot.read(), snapshot.box, options.tile * np.ones(3))
    if options.once:
        once(gas, box, snapshot.time)
        return
    frame, numbers = Frame.of(Settings(), gas.units, snapshot.time), iter(range(99))
    with tempfile.TemporaryDirectory() as run, Pipeline(run=run, box_size=box) as pipeline:
        calls = {
            "detection": lambda: find_shocks(gas, frame, box, Ranks()),
            "output_fronts": lambda: pipeline.output_fronts(
                next(numbers), snapshot.time, gas, Labels.wanted()
            ),
            "classify": lambda: pipeline.classify(snapshot.time, gas, Labels.wanted()),
        }
        for name, call in calls.items():
            seconds, held = best_seconds(call, 2), peak_bytes(call) / len(gas)
            print(f"{name:<14}{seconds:7.3f} s, {held:.0f} bytes for each of {len(gas)} particles")
    print(f"{'pynbody':<14}{best_seconds(lambda: with_pynbody(gas, box), 2):7.3f} s")
    if options.interfaces:
        through_interfaces(options.snapshot, gas, box, snapshot.time)


if __name__ == "__main__":
    main()
