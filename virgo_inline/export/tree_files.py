"""Merger trees as text: for consistent-trees, for AHF's MergerTree, and for people."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..constants import KILOPARSEC, SOLAR_MASS
from ..halos.links import best_of_each
from ..results.forest import Forest
from ..settings import UnitSettings
from .csv_files import as_lines

MEANINGS = """\
#Scale: The output's time, which is the scale factor in a cosmological run.
#ID: Of the halo, unique over all outputs.
#Desc_scale: The descendant's time, or 0.
#Desc_id: The descendant's ID, or -1.
#Num_prog: The number of progenitors.
#Pid: The ID of the smallest host, or -1.
#Upid: The ID of the outermost host, or -1.
#Mvir: The virial mass where the catalogue has one, and else the halo finder's mass (Msun/h).
#mmp?: 1 for a main progenitor.
#X/Y/Z: The position, or nan where it is not known (Mpc/h comoving).
#Orig_halo_ID: The ID in the halo finder's catalogue, as a signed 64-bit number.
#Snap_idx: The output's number.
#Particles: The number of members.
"""


def write_consistent_trees(
    path: Path, forest: Forest, box: list[float], units: UnitSettings
) -> None:
    """One tree for each halo without a descendant, latest first. There are no phantom haloes."""
    halos = _one_of_each(forest)
    rows = np.arange(len(halos))
    descendant, root = halos["descendant"], forest.follow(halos["descendant"])
    length, notes = units.length_in_cm / (1000 * KILOPARSEC) or 1, []
    mass = halos["mass"] * (units.mass_in_g / SOLAR_MASS or 1)
    side = max(box) or np.fmax.reduce(halos["position"], axis=None, initial=0) or 1
    if np.isnan(mass).any():
        mass = halos["particles"]
        notes.append("The masses are not known, so Mvir is the number of particles.")
    elif not units.mass_in_g:
        notes.append("The unit of mass is not known, so Mvir is in that of the input.")
    if not units.length_in_cm:
        notes.append("The unit of length is not known, so lengths are in that of the input.")
    if not max(box):
        notes.append("The box size is not known, so the one above is a placeholder.")
    if not (units.omega_matter and units.hubble):
        notes.append("The cosmology is unknown, so the one above is a placeholder.")
    columns = {
        "scale": halos["time"],
        "id": rows,
        "desc_scale": np.where(descendant < 0, 0, halos["time"][descendant]),
        "desc_id": descendant,
        "num_prog": np.bincount(descendant + 1, minlength=len(rows) + 1)[1:],
        "pid": halos["host"],
        "upid": np.where(halos["host"] < 0, -1, forest.follow(halos["host"])),
        "Mvir": mass,
        "mmp?": np.isin(rows, halos["main_progenitor"]).astype(int),
        **dict(zip("xyz", halos["position"].T * length, strict=True)),
        "Orig_halo_ID": halos["id"].astype(np.int64),
        "Snap_idx": halos["output"],
        "Particles": halos["particles"],
    }
    order = np.lexsort((-columns["mmp?"], -halos["output"], root, -halos["output"][root]))
    with path.open("w") as file:
        file.write("#" + " ".join(f"{name}({place})" for place, name in enumerate(columns)) + "\n")
        file.write(
            f"#Omega_M = {units.omega_matter or 1:g}; Omega_L = {units.omega_lambda:g}; "
            f"h0 = {units.hubble or 1:g}\n#Full box size = {side * length:.8g} Mpc/h\n"
        )
        file.writelines(f"#{note}\n" for note in notes)
        file.write(f"{MEANINGS}#Consistent Trees format, written by virgo_inline\n")
        file.write(f"{(descendant < 0).sum()}\n")
        roots = iter(np.where(descendant < 0, rows, -1)[order].tolist())
        for lines in as_lines([column[order] for column in columns.values()], " "):
            file.writelines(
                line if name < 0 else f"#tree {name}\n{line}"
                for line, name in zip(lines, roots, strict=False)
            )


def _one_of_each(forest: Forest) -> np.ndarray:
    """The haloes, with virial masses. A SUBFIND group is there as its largest subhalo alone."""
    halos = forest.halos.copy()
    halos["mass"] = np.where(halos["virial_mass"] > 0, halos["virial_mass"], halos["mass"])
    kept = np.flatnonzero(halos["level"] == 1)
    if not 0 < len(kept) < len(halos):
        return halos
    group = forest.follow(halos["host"])[kept]
    first = best_of_each(group, -halos["particles"][kept])
    central = np.full(len(halos), -1)
    central[group[first]] = kept[first]
    halos["mass"][kept[first]] = halos["mass"][group[first]]
    halos["host"][kept] = np.where(central[group] == kept, -1, central[group])
    row = np.full(len(halos) + 1, -1)
    row[kept], halos = np.arange(len(kept)), halos[kept]
    for pointer in ("host", "descendant", "main_progenitor"):
        halos[pointer] = row[halos[pointer]]
    return halos


def write_ahf_trees(folder: Path, forest: Forest) -> None:
    """`_mtree` in its classic layout and `_mtree_idx`, for each output but the first."""
    links, numbers = forest.rules[forest.rules["is_link"]], forest.outputs["number"]
    # The layout has no place for a progenitor's output, which is always the one before.
    start, end = (
        np.searchsorted(numbers, forest.halos["output"][links[side]])
        for side in ("earlier", "later")
    )
    links, end = links[end == start + 1], end[end == start + 1]
    counts = np.bincount(links["later"], minlength=len(forest.halos))[links["later"]]
    halo, progenitor = forest.halos[links["later"]], forest.halos[links["earlier"]]
    columns = [halo["id"], halo["particles"], counts, links["shared"], progenitor["id"]]
    columns += [progenitor["particles"], links["is_main"]]
    for place, number in enumerate(numbers[1:], 1):
        rows = slice(*np.searchsorted(end, [place, place + 1]))
        tree = ["#   HaloID(1)   HaloPart(2)  NumProgenitors(3)\n"]
        tree.append("#      SharedPart(1)    HaloID(2)   HaloPart(3)\n")
        index = ["# HaloID(1) HaloID(2)\n"]
        for name, size, count, shared, other, other_size, is_main in zip(
            *(column[rows].tolist() for column in columns), strict=True
        ):
            if is_main:
                tree.append(f"{name}  {size}  {count}\n")
                index.append(f"{name} {other}\n")
            tree.append(f"  {shared}  {other}  {other_size}\n")
        (folder / f"snap_{number:03d}.AHF_mtree").write_text("".join(tree))
        (folder / f"snap_{number:03d}.AHF_mtree_idx").write_text("".join(index))


def drawn_tree(forest: Forest, row: int, indent: str = "", lead: str = "") -> Iterator[str]:
    """A halo's main branch back in time, with the branches that merged into it indented."""
    for each in forest.main_branch(row):
        halo = forest.halos[each]
        name = f"output {halo['output']}: halo {halo['id']}"
        yield f"{indent}{lead}{name}, {halo['particles']} particles"
        lead = lead and "|   "
        for link in forest.progenitors(each)[1:]:
            yield from drawn_tree(forest, link["earlier"], indent + lead, "|<- ")
