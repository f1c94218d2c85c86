"""The shock finder on a snapshot's whole gas, on one core, beside pynbody's neighbour loops.

    python benchmarks/finder.py SNAPSHOT [--tile 3]

pynbody is given the smoothing lengths, and computes the density and one divergence.
"""

import argparse
import os
import tempfile
import tracemalloc
from dataclasses import replace

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
import pynbody
from timing import best_seconds

from virgo_inline import Gas, Labels, Pipeline, Settings, open_snapshot
from virgo_inline.parallel.ranks import Ranks
from virgo_inline.physics.frame import Frame
from virgo_inline.shocks.finder import find_shocks

NEIGHBOURS = 64


def tiled(gas: Gas, box: np.ndarray, copies: int) -> Gas:
    corners = np.indices([copies] * 3).reshape(3, -1).T * box
    parts = [replace(gas, position=(gas.position + each).astype("f4")) for each in corners]
    return replace(Gas.join(parts), id=np.arange(len(gas) * len(parts)))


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snapshot")
    parser.add_argument("--tile", type=int, default=1, help="copies along each side of the box")
    options = parser.parse_args()
    snapshot = open_snapshot(options.snapshot)
    gas, box = tiled(snapshot.read(), snapshot.box, options.tile), snapshot.box * options.tile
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
            seconds, held = best_seconds(call), peak_bytes(call) / len(gas)
            print(f"{name:<14}{seconds:7.2f} s, {held:.0f} bytes for each of {len(gas)} particles")
    print(f"{'pynbody':<14}{best_seconds(lambda: with_pynbody(gas, box), 2):7.2f} s")


if __name__ == "__main__":
    main()
