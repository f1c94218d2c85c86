"""The memberships, rules and trees of a run, as HDF5 and text."""

from pathlib import Path

import h5py
import numpy as np

from ..results import tree_figures
from ..results.forest import Forest
from ..results.run import Run
from ..store.folder import HALOS
from ..tables import extended, table
from .csv_files import write_csv
from .tree_files import write_ahf_trees, write_consistent_trees

MEASURES = ("shared", "support", "confidence", "reverse_confidence", "lift", "merit")


def export_halos(run: Run, folder: Path) -> None:
    """Write `halos_NNN.hdf5` for each output, the trees, and a CSV file for each table."""
    forest = run.forest
    for number in run.numbers(HALOS):
        particle, halo = run.members(number)
        with h5py.File(folder / f"halos_{number:03d}.hdf5", "w", locking="best-effort") as file:
            file.attrs["Time"] = run.record(number, HALOS)["time"]
            file["ParticleIDs"] = particle
            file["HaloID"] = halo.view(np.int64) if halo.max(initial=0) < 2**63 else halo
    write_consistent_trees(
        folder / "tree_0_0_0.dat", forest, run.box(HALOS).tolist(), run.units(HALOS)
    )
    write_ahf_trees(folder, forest)
    links = forest.rules[forest.rules["is_link"]]
    tables = {
        "halos": _halos(forest),
        "progenitors": extended(_rules(forest, links, "progenitor"), main=links["is_main"]),
        "rules": _rules(forest, forest.rules, "earlier"),
        "mergers": _mergers(forest),
        "splits": _rules(forest, forest.splits(), "parent"),
        "substructure": _substructure(forest),
        "confidence_histograms": tree_figures.confidence_histograms(forest),
        "accretion_histories": tree_figures.accretion_histories(forest),
        "binned_rules": tree_figures.binned_rules(run.path, forest),
    }
    for name, rows in tables.items():
        write_csv(folder / f"{name}.csv", rows)


def _named(forest: Forest, rows: np.ndarray, role: str = "") -> dict[str, np.ndarray]:
    """The output and the ID of some haloes, or -1 for both, under the names of their role."""
    output, ids = forest.halos["output"][rows], forest.halos["id"][rows]
    if (rows < 0).any():
        output, ids = np.where(rows < 0, -1, output), np.where(rows < 0, -1, ids.astype(object))
    return {f"{role}_output".lstrip("_"): output, role or "halo": ids}


def _halos(forest: Forest) -> np.ndarray:
    halos = forest.halos
    return table(
        **_named(forest, np.arange(len(halos))),
        **{name: halos[name] for name in ("time", "level", "particles", "mass", "position")},
        host=_named(forest, halos["host"], "host")["host"],
        **_named(forest, halos["descendant"], "descendant"),
        **_named(forest, halos["main_progenitor"], "main_progenitor"),
    )


def _rules(forest: Forest, rules: np.ndarray, role: str) -> np.ndarray:
    names = _named(forest, rules["later"]) | _named(forest, rules["earlier"], role)
    return table(**names, **{name: rules[name] for name in MEASURES})


def _mergers(forest: Forest) -> np.ndarray:
    mergers = forest.mergers()
    return table(
        **_named(forest, mergers["halo"]),
        **_named(forest, mergers["main"], "main"),
        **_named(forest, mergers["minor"], "minor"),
        mass_ratio=mergers["mass_ratio"],
    )


def _substructure(forest: Forest) -> np.ndarray:
    rows = np.flatnonzero(forest.halos["host"] >= 0)
    inner, outer = forest.halos[rows], forest.halos[forest.halos["host"][rows]]
    shared = np.rint(inner["host_confidence"] * inner["particles"]).astype(np.int64)
    total = forest.outputs["transactions"][
        np.searchsorted(forest.outputs["number"], inner["output"])
    ]
    return table(
        **_named(forest, rows),
        host=outer["id"],
        shared=shared,
        support=shared / total,
        confidence=inner["host_confidence"],
        lift=inner["host_confidence"] * total / outer["particles"],
    )
