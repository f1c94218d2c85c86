"""The memberships, rules and trees of a run, as HDF5 and text, written an output at a time."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..progress import doing
from ..results import tree_figures
from ..results.branches import clocks, mergers_of, splits_of
from ..results.halo_units import physical_halo_columns
from ..results.lineage import POINTERS, Lineage
from ..results.run import Run
from ..results.scratch import Regrouped
from ..results.tree_quality import tree_quality
from ..store.folder import HALOS, Output
from .consistent_trees import ConsistentTrees
from .csv_files import append_csv, write_csv
from .tree_files import write_ahf_tree

Columns = dict[str, np.ndarray]

MEASURES = ("shared", "support", "confidence", "reverse_confidence", "lift", "merit")
PIECE = 2**19  # memberships that are written at a time
FIRST_COLUMNS = ("time", "level", "particles", "mass", "position")


@doing("exporting haloes")
def export_halos(run: Run, folder: Path) -> None:
    """Write `halos_NNN.hdf5` for each output, the trees, and a CSV file for each table."""
    for output in run.outputs[HALOS]:
        with doing(f"output {output.number}"):
            _write_members(run, output, folder)
    lineage = Lineage(run.outputs[HALOS], run.units(HALOS), folder)
    write_csv(folder / "binned_rules.csv", tree_figures.binned_rules(lineage))
    quality = tree_quality(lineage.nodes, lineage.outputs, lineage.first, lineage.places(True))
    write_csv(folder / "tree_quality.csv", quality)
    last = lineage.first[-1] - lineage.first[-2]
    with Regrouped(lineage.trees, folder) as by_tree, Regrouped(last, folder) as by_branch:
        trees = ConsistentTrees(lineage, by_tree)
        for place in lineage.places():
            halos, rules = lineage.halos(place), lineage.rules(place)
            for name, rows in _tables(lineage, place, halos, rules).items():
                append_csv(folder / f"{name}.csv", rows)
            if place:
                write_ahf_tree(folder, lineage, place, rules)
            trees.add(place, halos, rules)
            final, rows = tree_figures.accretion_histories(lineage, place, halos)
            by_branch.add(final, rows)
        trees.write(folder, run.box(HALOS))
        write_csv(path := folder / "accretion_histories.csv", rows[:0])
        for rows in by_branch.chunks():
            append_csv(path, rows)
    run.left_out.update(lineage.left_out)


def _write_members(run: Run, output: Output, folder: Path) -> None:
    """A piece at a time, where one rank has stored them in order of ID."""
    ids, count = output.table("halos")["id"].copy(), output.length("members")
    ids = ids.view(np.int64) if ids.max(initial=0) < 2**63 else ids
    path = folder / f"halos_{output.number:03d}.hdf5"
    with h5py.File(path, "w", locking="best-effort") as file:
        file.attrs["Time"] = output.record()["time"]
        particles = file.create_dataset("ParticleIDs", (count,), np.uint64)
        halos = file.create_dataset("HaloID", (count,), ids.dtype)
        for start in range(0, count, PIECE):
            # With the row before, to see the order across pieces.
            rows = max(start - 1, 0), min(start + PIECE, count)
            particle = output.rows("members", *rows)
            if (particle[1:] < particle[:-1]).any():
                particles[:], halo = run.members(output.number)
                halos[:] = halo.view(ids.dtype)
                return
            particles[slice(*rows)] = particle
            halos[slice(*rows)] = ids.take(output.rows("member_codes", *rows) >> 1)


def _tables(lineage: Lineage, place: int, halos: Columns, rules: np.ndarray) -> dict[str, Any]:
    """An output's rows of each CSV file that goes by output."""
    nodes, links = lineage.nodes, rules[rules["is_link"]]
    return {
        "halos": _halos(nodes, halos),
        "progenitors": _rules(nodes, links, "progenitor")
        | {"main": links["is_main"], "core_share": links["core_share"]},
        "rules": _rules(nodes, rules, "earlier"),
        "mergers": _mergers(lineage, mergers_of(nodes, links, lineage.outputs)),
        "splits": _rules(nodes, splits_of(nodes, rules), "parent"),
        "substructure": _substructure(nodes, halos, lineage.outputs["transactions"][place]),
        "confidence_histograms": tree_figures.confidence_histogram(lineage, place, rules),
    }


def _named(nodes: np.ndarray, rows: np.ndarray, role: str = "") -> Columns:
    """The output and the ID of some haloes, or -1 for both, under the names of their role."""
    output, ids = nodes["output"][rows], nodes["id"][rows]
    if (rows < 0).any():  # AHF's IDs can need all 64 bits
        signed = ids.astype(np.int64 if ids.max() < 2**63 else object)
        output, ids = np.where(rows < 0, -1, output), np.where(rows < 0, -1, signed)
    return {f"{role}_output".lstrip("_"): output, role or "halo": ids}


def _halos(nodes: np.ndarray, halos: Columns) -> Columns:
    hidden = {"id", "host_confidence", *POINTERS}
    return {
        "output": halos["output"],
        "halo": halos["id"],
        **{name: halos[name] for name in FIRST_COLUMNS},
        "host": _named(nodes, halos["host"], "host")["host"],
        **_named(nodes, halos["descendant"], "descendant"),
        **_named(nodes, halos["main_progenitor"], "main_progenitor"),
        **{name: values for name, values in halos.items() if name not in hidden},
    }


def _rules(nodes: np.ndarray, rules: np.ndarray, role: str) -> Columns:
    names = _named(nodes, rules["later"]) | _named(nodes, rules["earlier"], role)
    return names | {name: rules[name] for name in MEASURES}


def _mergers(lineage: Lineage, mergers: np.ndarray) -> Columns:
    nodes = lineage.nodes
    columns = {
        **_named(nodes, mergers["halo"]),
        **_named(nodes, mergers["main"], "main"),
        **_named(nodes, mergers["minor"], "minor"),
        **{name: mergers[name] for name in ("mass_ratio", "is_major")},
        "level": nodes["level"][mergers["halo"]],
        **{name: mergers[name] for name in clocks(lineage.outputs)},
        "peak_output": nodes["output"][mergers["minor_at_peak"]],
    }
    for role in ("main", "minor") if "mass" in lineage.known else ():
        mass = {"mass": nodes["mass"][mergers[f"{role}_at_peak"]]}
        mass |= physical_halo_columns(mass, 1, lineage.units, {})
        columns |= {f"{role}_{name}": values for name, values in mass.items()}
    return columns


def _substructure(nodes: np.ndarray, halos: Columns, total: int) -> Columns:
    rows = np.flatnonzero(halos["host"] >= 0)
    host, confidence = halos["host"][rows], halos["host_confidence"][rows]
    shared = np.rint(confidence * halos["particles"][rows]).astype(np.int64)
    return {
        "output": halos["output"][rows],
        "halo": halos["id"][rows],
        "host": nodes["id"][host],
        "shared": shared,
        "support": shared / total,
        "confidence": confidence,
        "lift": confidence * total / nodes["particles"][host],
    }
