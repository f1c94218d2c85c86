"""Our trees and overdensity masses beside Gadget-4's own, on one of its runs.

    python benchmarks/halo_quality.py FOLDER

The folder has `fof_subhalo_tab_NNN.hdf5`, `snapshot_NNN.hdf5` and `trees.hdf5`.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from virgo_inline import Forest, Settings, open_run
from virgo_inline.export.tree_files import drawn_quality
from virgo_inline.series import mine_halos
from virgo_inline.settings import HaloSettings

SPHERES = {"m200c": "Crit200", "m500c": "Crit500", "m200m": "Mean200", "virial_mass": "TopHat200"}
LEAST_PARTICLES, TOLERANCE = 200, 0.02


def with_gadgets_links(forest: Forest, path: Path) -> Forest:
    """The same subhaloes, with the main progenitors of Gadget-4's trees."""
    halos = forest.halos.copy()
    subhalos = np.flatnonzero(halos["level"] == 1)
    with h5py.File(path) as file:
        trees = {name: each[:] for name, each in file["TreeHalos"].items()}
        start = file["TreeTable/StartOffset"][:][trees["TreeID"]]
    first = np.searchsorted(halos["output"][subhalos], trees["SnapNum"])
    rows, main = subhalos[first + trees["SubhaloNr"]], trees["TreeMainProgenitor"]
    halos["main_progenitor"][rows] = np.where(main < 0, -1, rows[start + main])
    return replace(forest, halos=halos)


def agreement(theirs: Path, ours: Path, number: int) -> tuple[int, dict[str, float]]:
    """The large groups of an output, and the share of those in which each mass agrees."""
    runs, groups = [open_run(each) for each in (theirs, ours)], []
    for run in runs:
        halos, (particle, halo) = run.forest.halos, run.members(number)
        halos = halos[(halos["output"] == number) & (halos["level"] == 0)]
        lowest = particle[np.unique(halo, return_index=True)[1]][: len(halos)]
        halos = halos[np.argsort(lowest)]  # the groups are the same, but not their numbers
        groups.append(halos[halos["particles"] > LEAST_PARTICLES])
    errors = {name: abs(groups[1][name] / groups[0][name] - 1) for name in SPHERES}
    return len(groups[0]), {name: np.mean(each <= TOLERANCE) for name, each in errors.items()}


def compare(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        theirs, plain, ours = (Path(name, each) for each in ("subfind", "plain", "fof"))
        catalogues = sorted(folder.glob("fof_subhalo_tab_*"))
        mine_halos(catalogues, theirs)
        mine_halos(catalogues, plain, Settings(halos=HaloSettings(cores=False)))
        forest = Forest.read(theirs)
        forests = {"Ours": forest, "Ours without cores": Forest.read(plain)}
        forests["Gadget-4"] = with_gadgets_links(forest, folder / "trees.hdf5")
        for title, each in forests.items():
            quality = each.quality()
            print(title, *drawn_quality(quality[quality["level"] == 1]), sep="\n")
        snapshots = []
        for path in sorted(folder.glob("snapshot_*")):
            with h5py.File(path) as file:
                snapshots += [path] * ("PartType1/Coordinates" in file)
        units = open_run(theirs).units("halos")
        mine_halos(snapshots, ours, Settings(halos=HaloSettings(finder="fof"), units=units))
        for number in open_run(ours).numbers("halos"):
            count, shares = agreement(theirs, ours, number)
            cells = (f"{name} {share:.3f}" for name, share in shares.items())
            print(f"Output {number}, {count} groups, within {TOLERANCE:.0%}:", *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    compare(parser.parse_args().folder)
