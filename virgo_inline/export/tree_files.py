"""Merger trees as text: for AHF's MergerTree, and for people."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..results.forest import Forest
from ..results.lineage import Lineage
from .text_lines import as_lines

AHF_HEADER = b"""\
#   HaloID(1)   HaloPart(2)  NumProgenitors(3)
#      SharedPart(1)    HaloID(2)   HaloPart(3)
"""


def write_ahf_tree(folder: Path, lineage: Lineage, place: int, rules: np.ndarray) -> None:
    """An output's `_mtree` in its classic layout, and its `_mtree_idx`."""
    # The layout has no place for a progenitor's output, which is always the one before.
    links = rules[rules["is_link"] & (rules["earlier"] >= lineage.first[place - 1])]
    ids, sizes, main = (
        lineage.nodes["id"],
        lineage.nodes["particles"],
        np.flatnonzero(links["is_main"]),
    )
    halo, progenitor = links["later"][main], links["earlier"]
    counts = np.diff(main, append=len(links))
    own_lines = ids[halo], sizes[halo], counts, np.array(b"")
    link_lines = links["shared"], ids[progenitor], sizes[progenitor], b"  "
    *numbers, indent = (
        np.insert(np.broadcast_to(each, len(links)).astype(kind), main, own)
        for each, own, kind in zip(link_lines, own_lines, ("u8", "u8", "u8", "S2"), strict=True)
    )
    name = f"snap_{lineage.outputs['number'][place]:03d}.AHF_mtree"
    with (folder / name).open("wb") as file:
        file.write(AHF_HEADER)
        file.writelines(as_lines([indent, *numbers], ["", "  ", "  ", "\n"], True))
    with (folder / f"{name}_idx").open("wb") as file:
        file.write(b"# HaloID(1) HaloID(2)\n")
        file.writelines(as_lines([ids[halo], ids[progenitor[main]]], " \n", True))


def drawn_tree(forest: Forest, row: int, indent: str = "", lead: str = "") -> Iterator[str]:
    """A halo's main branch back in time, with the branches that merged into it indented."""
    layouts = {"mass_msun": ", {:.3g} Msun", "redshift": ", z = {:.2f}"}
    known = [name for name in layouts if name in (forest.halos.dtype.names or ())]
    for each in forest.main_branch(row):
        halo = forest.halos[each]
        name = f"output {halo['output']}: halo {halo['id']}"
        more = "".join(layouts[column].format(halo[column]) for column in known)
        yield f"{indent}{lead}{name}, {halo['particles']} particles{more}"
        lead = lead and "|   "
        for link in forest.progenitors(each)[1:]:
            yield from drawn_tree(forest, link["earlier"], indent + lead, "|<- ")


def drawn_quality(quality: np.ndarray) -> Iterator[str]:
    """The table of `tree_quality`, in columns."""
    names = quality.dtype.names or ()
    yield "  ".join(names)
    for row in quality.tolist():
        cells = (f"{each:.4f}" if isinstance(each, float) else str(each) for each in row)
        yield "  ".join(cell.rjust(len(name)) for cell, name in zip(cells, names, strict=True))
