"""Grow fronts over the graph of pieces, from strong to weak. No files and no MPI."""

import numpy as np

from ..geometry.compiled import kernel, plain
from ..geometry.groups import connect, find, unite
from ..settings import LinkingSettings
from ..tables import combined, table
from .thresholds import SEAM_ANGLE, SEAM_FACTOR, SEAM_STEP

# Patches that are surely of one front. Each rank lists its own part of a piece.
PIECE = np.dtype(
    [
        ("piece", "i8"),  # the number of one of its patches
        ("home", "i8"),  # likewise, of the connected component that is grown on one rank
        ("cover", "f8"),  # in h²
        ("count", "i8"),  # of particles
        ("strength", "f8"),  # their sum of Mach - 1
        ("ancestor", "i8"),
        ("key", "u8"),
    ]
)
# Sums over the edges from one piece's patches to another's, or to its own.
SEAM = np.dtype(
    [
        *((name, "i8") for name in ("first", "second", "home")),
        ("edges", "i4"),
        ("links", "i4"),
        ("saddle", "f4"),  # the highest Mach - 1 of a link's weaker end
        ("tight_saddle", "f4"),  # that of a tight link, or -1
        ("angle", "f8"),
        ("height", "f8"),  # of the second over the first, in h
    ]
)
# How the ranks' parts of a piece or a seam combine. All other columns are summed.
HIGHEST, LOWEST = ("home", "ancestor", "saddle", "tight_saddle"), ("key",)


def grow(
    parts: np.ndarray, seam_parts: np.ndarray, settings: LinkingSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Each part's group, or -1 where that is too small for a front, and the group's lowest key.

    The tables are a PIECE and a SEAM table, from all ranks, for some whole components.
    """
    pieces, place = combined(parts, ["piece"], HIGHEST, LOWEST)
    seams, _ = combined(seam_parts, ["first", "second"], HIGHEST, LOWEST)
    # The pieces' numbers depend on the ranks. Their order by key does not.
    order = np.lexsort((pieces["cover"], pieces["key"]))
    row = np.argsort(order)
    for end in ("first", "second"):
        seams[end] = row[np.searchsorted(pieces["piece"], seams[end])]
    pieces, group = pieces[order], np.arange(len(pieces))
    links = seams[(seams["tight_saddle"] >= 0) & (seams["first"] != seams["second"])]
    links = links[np.lexsort((links["second"], links["first"], -links["tight_saddle"]))]
    _flood(
        plain(links["first"], np.int64),
        plain(links["second"], np.int64),
        plain(links["tight_saddle"]),
        pieces["cover"].astype(np.float64),
        pieces["count"].astype(np.float64),
        pieces["strength"].astype(np.float64),
        pieces["ancestor"].copy(),
        float(settings.min_area),
        float(settings.valley),
        group,
    )
    while len(closed := _seams_to_close(pieces, seams, group, settings)):
        group = connect(len(group), *closed.T)[group]
    is_front = np.bincount(group, pieces["cover"], len(group))[group] >= settings.min_area
    names = np.where(is_front, pieces["piece"][group], -1)
    return names[row[place]], pieces["key"][group][row[place]]


@kernel
def _flood(
    first: np.ndarray,
    second: np.ndarray,
    strength: np.ndarray,
    area: np.ndarray,
    count: np.ndarray,
    total: np.ndarray,
    ancestor: np.ndarray,
    sizeable: float,
    valley: float,
    parent: np.ndarray,
) -> None:
    """Take links in order, but not across a valley, nor between two earlier fronts."""
    for link in range(len(first)):
        one, two = find(parent, first[link]), find(parent, second[link])
        if one == two or 0 <= min(ancestor[one], ancestor[two]) < max(ancestor[one], ancestor[two]):
            continue
        weaker = min(total[one] / count[one], total[two] / count[two])
        if min(area[one], area[two]) >= sizeable and strength[link] < valley * weaker:
            continue
        root = unite(parent, one, two)
        area[root], count[root] = area[one] + area[two], count[one] + count[two]
        total[root], ancestor[root] = total[one] + total[two], max(ancestor[one], ancestor[two])
    for piece in range(len(parent)):
        parent[piece] = find(parent, piece)


def _seams_to_close(
    pieces: np.ndarray, seams: np.ndarray, group: np.ndarray, settings: LinkingSettings
) -> np.ndarray:
    """Pairs of groups that are one surface after all: each with its best larger neighbour.

    A group too small for a front joins in any case. A larger one does if its seam is neither a
    crease nor a valley. Two earlier fronts must also lie flush: that is how fronts merge.
    Two parts of one earlier front join across any crease.
    """

    def totals(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(groups, values, len(group))

    area = totals(group, pieces["cover"])
    strength = totals(group, pieces["strength"]) / np.maximum(totals(group, pieces["count"]), 1)
    one, two = group[seams["first"]], group[seams["second"]]
    angles, edges = (totals(one, seams[name] * (one == two)) for name in ("angle", "edges"))
    usual = angles / np.maximum(edges, 1)

    seams, one, two = seams[one != two], one[one != two], two[one != two]
    swap = (area[one] > area[two]) | ((area[one] == area[two]) & (one < two))
    seams["first"], seams["second"] = np.where(swap, two, one), np.where(swap, one, two)
    seams["height"] *= np.where(swap, -1, 1)
    seams, _ = combined(seams, ["first", "second"], HIGHEST, LOWEST)
    small, large, links = seams["first"], seams["second"], seams["links"]
    bend, step = seams["angle"] / seams["edges"], seams["height"] / seams["edges"]
    ancestor = _main_ancestors(pieces, group)
    have_past: np.ndarray = np.minimum(ancestor[small], ancestor[large]) >= 0
    were_two = have_past & (ancestor[small] != ancestor[large])

    smooth = bend <= SEAM_FACTOR * np.maximum(usual[small], usual[large]) + SEAM_ANGLE
    smooth &= ~were_two | (abs(step) < SEAM_STEP)
    smooth |= have_past & ~were_two
    # A weak skirt lowers a front's mean strength, and must not let it into another front.
    weaker = np.minimum(strength[small], strength[large])
    stronger = np.maximum(strength[small], strength[large])
    strong = seams["saddle"] >= settings.valley * np.where(were_two, stronger, weaker)
    close = np.flatnonzero((links > 0) & ((area[small] < settings.min_area) | (smooth & strong)))
    close = close[np.lexsort((-links[close] / bend[close].clip(0.01), small[close]))]
    close = close[np.unique(small[close], return_index=True)[1]]
    return np.column_stack([small[close], large[close]])


def _main_ancestors(pieces: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The earlier front that most of each group continues, or -1 if most of it is new."""
    parts = table(group=group, ancestor=pieces["ancestor"], cover=pieces["cover"])
    parts, _ = combined(parts, ["group", "ancestor"], (), ())
    parts, ancestor = parts[np.argsort(parts["cover"], kind="stable")], np.full(len(group), -1)
    ancestor[parts["group"]] = parts["ancestor"]  # the largest part comes last
    return ancestor
