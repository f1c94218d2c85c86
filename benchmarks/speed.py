"""Time every feature through the C hooks, Python and the command line, beside its peer.

    python benchmarks/speed.py [--sizes 10000 1000000 10000000] [--seed N] [--data FOLDER]

Times are CPU seconds on one core, for the last of three outputs. For the command line, that is
the difference between a run of three and one of two. `--data` has the layout of VIRGO_TEST_DATA.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import h5py
import inputs
import kdcount.cluster
import napf
import numpy as np
import prediction
import trees
from inputs import OUTPUTS, Series
from scipy.spatial import cKDTree
from timing import best_seconds, in_turns, timed_command

from virgo_inline import Members, Pipeline, UnitSettings, open_snapshot
from virgo_inline.geometry.curve import curve_tree
from virgo_inline.geometry.friends import friends_of_friends
from virgo_inline.readers.snapshot import open_files
from virgo_inline.results.physical import mean_density

PARTS = ("start", "fronts", "classify", "halos", "prediction", "trees")
FOF_PEER = "hfof" if find_spec("hfof") else "kdcount"  # github.com/pec27/hfof is not on PyPI


def show(work: str, peer: str = "", theirs: float = 0, **ours: float) -> None:
    cells = [
        f"{name} {value:.3g} s" + (f" ({theirs / value:.1f}x)" if peer else "")
        for name, value in ours.items()
    ]
    print(f"  {work:<16}", *cells, *[f"| {peer} {theirs:.3g} s"] * bool(peer), sep="  ", flush=True)


def hooks(
    host: Path, series: Series, model: object = "", settings: object = ""
) -> dict[str, float]:
    """The last of each figure that host.c prints."""
    shutil.rmtree(series.folder / "run_of_hooks", ignore_errors=True)
    words = [host, series.folder, OUTPUTS, series.box, model, settings]
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=True)
    return {name: float(value) for name, value in map(str.split, result.stdout.splitlines())}


def one_more(series: Series, command: str, *options: object) -> float:
    costs = [
        timed_command(
            "virgo-inline",
            command,
            *series.paths[:count],
            *options,
            "-o",
            series.folder / f"run_{count}",
        )
        for count in (OUTPUTS - 1, OUTPUTS)
    ]
    print(f"  {command + ' of 3':<16}  {costs[1]}")
    return max(costs[1].cpu - costs[0].cpu, 0.01)


def repeats_for(particles: int) -> int:
    return 5 if particles < 5_000_000 else 1


def search_by_napf(points: np.ndarray) -> None:
    tree = napf.KDT(points)
    for part in np.array_split(points, len(points) // 2**20 + 1):  # or results fill the memory
        tree.knn_search(part, 32, 1)


def time_fronts(host: Path, series: Series) -> None:
    model, last = series.folder / "model", series.paths[-1]
    print(f"  {'virgo-train':<16}  {timed_command('virgo-train', series.paths[0], '-o', model)}")
    with Pipeline(model=model, run=series.folder / "python", box_size=series.box) as pipeline:
        for number, path in enumerate(series.paths):
            gas = open_snapshot(path).read()
            classify = best_seconds(lambda n=number, gas=gas: pipeline.classify(n, gas), 1)
            output = best_seconds(lambda n=number, gas=gas: pipeline.output_fronts(n, n, gas), 1)
        points = gas.position[gas.mach >= 1].astype(float)
        points = points[cKDTree(points).indices]
        refresh, search = in_turns(
            lambda: pipeline.refresh(OUTPUTS - 1, gas),
            lambda: search_by_napf(points),
            repeats=repeats_for(len(points)),
        )
    in_c = hooks(host, series, model)
    command = one_more(series, "label", "--model", model)
    show("output_fronts", "napf", search, C=in_c["output_fronts"], Python=output, command=command)
    show("refresh", "napf", search, Python=refresh)
    show("classify", C=in_c["classify"], Python=classify)

    def by_h5py() -> None:
        with h5py.File(last) as file:
            [file["PartType0"][name][:] for name in inputs.DATASETS]

    show(
        "reading",
        "h5py",
        best_seconds(by_h5py, 5),
        Python=best_seconds(lambda: open_snapshot(last).read(), 5),
    )
    for command, target in (("export", "export"), ("report", "report.html")):
        cost = timed_command(
            "virgo-inline", command, series.folder / "python", "-o", series.folder / target
        )
        print(f"  {command + ' of 3':<16}  {cost}")
    size = (series.folder / target).stat().st_size / 1e6
    print(f"  {len(points)} detections; the report has {size:.1f} MB")


def link_by_peer(points: np.ndarray, length: float, side: float) -> None:
    if FOF_PEER == "hfof":
        import_module("hfof").fof(points, length, side)
    else:
        kdcount.cluster.fof(kdcount.cluster.dataset(points, boxsize=side), length, np=0)


def time_halos(host: Path, series: Series) -> None:
    with Pipeline(run=series.folder / "python", box_size=series.box) as pipeline:
        for number, path in enumerate(series.paths):
            position = open_files(path).column(1, "position")
            members = Members(np.arange(len(position)), position=position)
            pipeline.output_halos(number, number, members)
        length, box = 0.2 * series.box / np.cbrt(len(position)), np.full(3, series.box)
        points = position.astype(float) % series.box
        output, linking, peer = in_turns(
            lambda: pipeline.output_halos(number, number, members),
            lambda: friends_of_friends(curve_tree(points, box), length),
            lambda: link_by_peer(points, length, series.box),
            repeats=repeats_for(len(points)),
        )
    in_c = hooks(host, series)["output_halos"]
    command = one_more(series, "halos", "--finder", "fof")
    show("linking", FOF_PEER, peer, Python=linking)
    show("output_halos", FOF_PEER, peer, C=in_c, Python=output, command=command)
    show("with spheres", Python=time_spheres(series, members))


def time_spheres(series: Series, members: Members) -> float:
    """The last output again, with the masses and the cosmology that overdensities need."""
    units = UnitSettings(3.085678e24, 1.989e43, 1e5, 0.7, 0.3, 0.7, comoving=True)
    mass = np.full(len(members.id), mean_density(units) * series.box**3 / len(members.id))
    with Pipeline(run=series.folder / "spheres", box_size=series.box, units=units) as pipeline:
        return best_seconds(lambda: pipeline.output_halos(0, 1, replace(members, mass=mass)), 2)


def time_start(host: Path, series: Series) -> None:
    model, settings = series.folder / "model", series.folder / "numpy.toml"
    timed_command("virgo-train", series.paths[0], "-o", model)
    settings.write_text("[fronts]\nengine = 'numpy'")
    show("--help", command=timed_command("virgo-inline", "--help").cpu)
    for name, options in (("without PyTorch", [model, settings]), ("with PyTorch", [model])):
        figures = hooks(host, series, *options)
        start, megabytes = figures["start"], figures["megabytes"]
        print(f"  {name:<16}  start {start:.2f} s, {megabytes:.0f} MB private at rest")


def time_classify(host: Path, series: Series) -> None:
    figures = hooks(host, series)
    show("classify", "a plain pass", figures["pass"], C=figures["classify"])


def cases(options: argparse.Namespace):
    """Each case's part, title, way of timing, and way of writing its input to a folder."""
    seed, data, largest = options.seed, options.data, max(options.sizes)
    yield (
        "start",
        "300,000 detections",
        time_start,
        lambda at: inputs.made_up_gas(at, seed, 300_000),
    )
    yield (
        "classify",
        f"{largest:,} gas particles, 1% shocked",
        time_classify,
        lambda at: inputs.made_up_gas(at, seed, largest, 0.01),
    )
    for size in options.sizes:
        yield (
            "fronts",
            f"{size:,} detections",
            time_fronts,
            lambda at, n=size: inputs.made_up_gas(at, seed, n),
        )
        yield (
            "halos",
            f"{size:,} particles",
            time_halos,
            lambda at, n=size: inputs.made_up_dark_matter(at, seed, n),
        )
    if data:
        blasts, dark = (
            sorted(data.glob("hydro/blasts/snap_*")),
            sorted(data.glob("halos/gadget4/snapshot_*")),
        )
        yield "fronts", "real blast waves", time_fronts, lambda at: inputs.real_gas(at, blasts)
        yield "halos", "real dark matter", time_halos, lambda at: inputs.real_dark_matter(at, dark)
        yield "trees", "AHF, tiled", lambda *_: trees.compare(data / "halos/ahf"), lambda at: None
    yield (
        "prediction",
        "590,000 detections",
        lambda _, series: prediction.main(series.paths[0]),
        lambda at: inputs.made_up_gas(at, seed, inputs.SCENE_PARTICLES),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10**4, 10**6, 10**7])
    parser.add_argument("--seed", type=int, default=int.from_bytes(os.urandom(2)))
    parser.add_argument("--data", type=Path, default=os.getenv("VIRGO_TEST_DATA"))
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    print(f"Seed {options.seed}")
    timed_command("virgo-inline", "doctor")
    with tempfile.TemporaryDirectory() as name:
        host, folder = Path(name, "host"), Path(name, "case")
        flags = shlex.split(subprocess.check_output(["virgo-inline", "config"], text=True))
        subprocess.run(
            ["mpicc", "-O2", Path(__file__).with_name("host.c"), "-o", host, *flags], check=True
        )
        for part, title, measure, write in cases(options):
            if part in options.only:
                print(f"{part}: {title}", flush=True)
                measure(host, write(folder))
                shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
