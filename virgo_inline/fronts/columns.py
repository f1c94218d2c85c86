"""Sums over the column through the layer around each patch, among the patches of all ranks.

A patch's share of the area is its share of the particles in its column, however thick the layer is.
Columns at a rim are part empty, which overstates the area in proportion to their radius. So two
radii are used, and the area is extrapolated to a narrow column.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..geometry.compiled import inlined, kernel, plain
from ..geometry.spheres import Search, begin_leaf, find_within, over_leaves, point_at
from ..geometry.tree import Tree, build_tree
from ..geometry.vectors import Vector, dot, offset, plus, row_of, times, unit_vector
from ..parallel.ghosts import Border, Ghosts
from ..parallel.ranks import Ranks
from .thresholds import (
    CORE,
    DEPTH_EACH_WAY,
    NARROW_RADIUS,
    OPPOSED,
    PATCH_RADIUS,
    PEAK_COSINE,
    PEAK_DEPTH,
    PEAK_RADIUS,
    WIDE_RADIUS,
)

REACH, PEAK_REACH = np.hypot(WIDE_RADIUS, DEPTH_EACH_WAY), np.hypot(PEAK_RADIUS, PEAK_DEPTH)
GRID = 2.0**24  # terms are rounded, so that sums do not depend on their order


class Sheets(NamedTuple):
    """The patches of one rank, and then their ghosts."""

    normal: np.ndarray
    hsml: np.ndarray
    members: np.ndarray


class Columns:
    """The columns around this rank's patches, whose shapes are known. All is collective."""

    def __init__(self, patches: np.ndarray, box: np.ndarray, ranks: Ranks) -> None:
        self._patches, self._tree = patches, build_tree(patches["position"], box)
        self._ghosts = Ghosts(
            self._tree, Border(self._tree, REACH * patches["smoothing_length"], ranks), ranks
        )
        if len(position := self._ghosts.extend(patches["position"])) > len(patches):
            self._tree = build_tree(position, box)
        self._sheets = Sheets(
            *(
                plain(self._ghosts.extend(patches[name]))
                for name in ("normal", "smoothing_length", "count")
            )
        )

    def take_peaks(self) -> None:
        """Give each patch the shock of its layer's core: a host's finder reads low on the faces."""
        names = "mach", "sound_speed", "upstream_density"
        logarithms = np.log(np.column_stack([self._patches[name] for name in names]))
        means = np.empty(logarithms.shape)
        self._search(_peak_means, PEAK_REACH, self._ghosts.extend(logarithms), means)
        for name, values in zip(names, np.exp(means).T, strict=True):
            self._patches[name] = values

    def measure_shapes(self, weight: np.ndarray) -> None:
        """Fill in the fronts' `area`, `curvature` and `height`, from their patches' weights."""
        patches, extend = self._patches, self._ghosts.extend
        sums, hsml = np.zeros((len(patches), 5)), patches["smoothing_length"]
        weights, groups = (
            plain(extend(weight)),
            plain(extend(patches["group"]), np.int64),
        )
        self._search(_shape_sums, REACH, weights, groups, sums)
        narrow, wide, height, turn, spread = sums.T / GRID
        narrow, wide = np.maximum(narrow, 1), np.maximum(wide, 1)
        areas = np.pi / 2 * NARROW_RADIUS**2 / narrow, np.pi / 2 * WIDE_RADIUS**2 / wide
        rim = (areas[1] - areas[0]) * (NARROW_RADIUS - PATCH_RADIUS) / (WIDE_RADIUS - NARROW_RADIUS)
        area = areas[0] - rim * self.fit_box(WIDE_RADIUS)
        shapes = {
            "area": np.maximum(area, areas[0] / 4) * hsml**2,
            "curvature": turn / np.maximum(spread, 1e-9) / hsml,
            "height": height / narrow * hsml,
        }
        for name, values in shapes.items():
            np.copyto(patches[name], values, where=patches["group"] >= 0)

    def fit_box(self, radius: float = NARROW_RADIUS) -> np.ndarray:
        """Which patches' columns are not cut short by a narrow periodic box, as in a shock tube."""
        return 2 * radius * self._patches["smoothing_length"] < min(self._tree.period)

    def _search(self, work: Callable, reach: float, *arguments: np.ndarray) -> None:
        over_leaves(work, self._tree, reach * self._sheets.hsml, self._sheets, *arguments)


@inlined
def _place(tree: Tree, sheets: Sheets, slot: int, other: int) -> tuple[float, float, Vector]:
    """The cosine between two slots' normals, the other's height, and its offset along the layer."""
    row = tree.rows[slot]
    own, theirs = row_of(sheets.normal, row), row_of(sheets.normal, tree.rows[other])
    gap = offset(point_at(tree, slot), point_at(tree, other), tree.period)
    gap, middle = times(gap, 1 / sheets.hsml[row]), unit_vector(plus(own, theirs))
    height = dot(gap, middle)
    return dot(own, theirs), height, plus(gap, times(middle, -height))


@kernel
def _shape_sums(
    tree: Tree,
    leaves: np.ndarray,
    spheres: np.ndarray,
    search: Search,
    sheets: Sheets,
    weight: np.ndarray,
    group: np.ndarray,
    sums: np.ndarray,
) -> None:
    for node in leaves:
        near_count = begin_leaf(tree, spheres, node, search)
        for slot in range(tree.nodes[node, 0], tree.nodes[node, 1]):
            row = tree.rows[slot]
            if row >= len(sums) or group[row] < 0:
                continue
            narrow_sum = wide_sum = heights = turn = spread = 0.0
            reach, own = REACH * sheets.hsml[row], row_of(sheets.normal, row)
            for place in range(find_within(tree, near_count, point_at(tree, slot), reach, search)):
                other = tree.rows[search.found[place]]
                if group[other] != group[row]:
                    continue
                cosine, height, across = _place(tree, sheets, slot, search.found[place])
                distance, share = dot(across, across), GRID * min(weight[other] / weight[row], 1e4)
                if cosine > OPPOSED and abs(height) < DEPTH_EACH_WAY and distance < WIDE_RADIUS**2:
                    narrow = np.rint(share * max(1 - distance / NARROW_RADIUS**2, 0.0))
                    wide = np.rint(share * (1 - distance / WIDE_RADIUS**2))
                    bend = dot(row_of(sheets.normal, other), across) - dot(own, across)
                    narrow_sum, wide_sum = narrow_sum + narrow, wide_sum + wide
                    heights, turn = heights + np.rint(narrow * height), turn + np.rint(wide * bend)
                    spread += np.rint(wide * distance)
            for column, total in enumerate((narrow_sum, wide_sum, heights, turn, spread)):
                sums[row, column] = total


@kernel
def _peak_means(
    tree: Tree,
    leaves: np.ndarray,
    spheres: np.ndarray,
    search: Search,
    sheets: Sheets,
    logarithms: np.ndarray,
    means: np.ndarray,
) -> None:
    """Means over the patches near a column's highest Mach number: the highest alone is noise."""
    found = search.found
    for node in leaves:
        near_count = begin_leaf(tree, spheres, node, search)
        for slot in range(tree.nodes[node, 0], tree.nodes[node, 1]):
            row = tree.rows[slot]
            if row >= len(means):
                continue
            reach, count, highest = PEAK_REACH * sheets.hsml[row], 0, 0.0
            for place in range(find_within(tree, near_count, point_at(tree, slot), reach, search)):
                cosine, height, across = _place(tree, sheets, slot, found[place])
                is_near = abs(height) < PEAK_DEPTH and dot(across, across) < PEAK_RADIUS**2
                if found[place] == slot or (is_near and cosine > PEAK_COSINE):
                    found[count], count = tree.rows[found[place]], count + 1
                    highest = max(highest, logarithms[found[count - 1], 0])
            lowest = min(np.log1p(CORE * np.expm1(highest)), highest)
            for column in range(means.shape[1]):
                total = weight = 0.0
                for other in found[:count]:
                    if logarithms[other, 0] >= lowest and np.isfinite(logarithms[other, column]):
                        total += sheets.members[other] * np.rint(GRID * logarithms[other, column])
                        weight += sheets.members[other] * GRID
                means[row, column] = total / weight
