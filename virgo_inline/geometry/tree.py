"""A k-d tree in any number of dimensions, open or periodic."""

from typing import Any, NamedTuple

import numpy as np

from ..errors import VirgoError
from .compiled import inlined, kernel, plain
from .threads import for_each, part_count, taken

LEAF = 32  # points per leaf; a constant, so that a leaf's distances are a few vector instructions
SAMPLE = 256  # points that tell a node's widest axis
DEPTH = 64  # more than any balanced tree needs
MARGIN = 1 + 1e-6  # on each radius, so that rounding never loses a point at its edge
NO_RADIUS = np.empty(0, np.float32)

Period = tuple[float, ...]
Run = tuple[int, int]  # a first node, and the one after the last


class Tree(NamedTuple):
    """Points in tree order ("slots"), under nodes in depth-first order.

    A node's left child follows it. Every leaf but the last is full.
    """

    rows: np.ndarray  # (n,) which input row is in each slot
    leaves: np.ndarray  # (leaves, dimensions, LEAF) coordinates; unused slots are NaN
    keys: np.ndarray  # (n,) uint64 by slot: of equally distant points, the lower key is nearer
    bounds: np.ndarray  # (nodes, 2, dimensions) lowest and highest coordinates
    nodes: np.ndarray  # (nodes, 4) first slot, end slot, right child (0 for a leaf), split axis
    lowest_key: np.ndarray  # (nodes,)
    period: Period  # infinite where open; a tuple, so kernels know the dimensions


def periods(box: np.ndarray) -> Period:
    """Box sides as the kernels want them: infinite, not 0, where open."""
    return tuple(float(side) or np.inf for side in box)


def build_tree(
    points: np.ndarray, box: np.ndarray | None = None, keys: np.ndarray | None = None
) -> Tree:
    """Index finite `(n, dimensions)` points, which lie in [0, side] where `box` has a side.

    `keys` break ties in distance, and default to the row numbers.
    """
    count, dimensions = points.shape
    if count >= 2**31:
        raise VirgoError(f"one rank has {count} points to search; the limit is 2^31, so add ranks")
    period = periods(np.zeros(dimensions) if box is None else box)
    rows, nodes, leaves = np.arange(count), *laid_out(count, dimensions)
    moving, (trunk, branches) = np.array(points, np.float64, order="C"), branches_of(nodes)
    for level in [*trunk, branches]:
        for_each(lambda run: _split(moving, rows, nodes, run, leaves, period), level)
    keys = rows.view(np.uint64) if keys is None else taken(keys, rows, np.uint64)
    lowest_key = np.empty(len(nodes), np.uint64)
    _find_lowest(keys, nodes, lowest_key)
    return Tree(rows, leaves, keys, bounds_of(rows, leaves, nodes), nodes, lowest_key, period)


def laid_out(count: int, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """The `nodes` of a tree of so many points, and room for its `leaves`."""
    leaves = np.empty((-(-count // LEAF), dimensions, LEAF))
    leaves[-1:] = np.nan
    nodes = np.zeros((max(2 * len(leaves) - 1, 0), 4), np.int64)
    nodes[:1, 1] = count
    _lay_out(nodes)
    return nodes, leaves


@kernel
def _lay_out(nodes: np.ndarray) -> None:
    for node in range(len(nodes)):
        start, end = nodes[node, 0], nodes[node, 1]
        left_leaves = (end - start + LEAF - 1) // LEAF // 2
        if left_leaves:
            middle, right = start + left_leaves * LEAF, node + 2 * left_leaves
            nodes[node, 2], nodes[node + 1, 0], nodes[node + 1, 1] = right, start, middle
            nodes[right, 0], nodes[right, 1] = middle, end


def branches_of(nodes: np.ndarray, per_thread: int = 4) -> tuple[list[list[Run]], list[Run]]:
    """The single nodes of each top level, and the whole subtrees below, for threads to share."""
    trunk, branches = [], [(0, len(nodes))]
    while 2 * len(branches) <= part_count(len(nodes) * LEAF // 2, per_thread):
        trunk.append([(top, top + 1) for top, _ in branches])
        halves = ((top + 1, int(nodes[top, 2]), end) for top, end in branches)
        branches = [run for left, right, end in halves for run in ((left, right), (right, end))]
    return trunk, branches


def bounds_of(
    rows: np.ndarray, leaves: np.ndarray, nodes: np.ndarray, radius: np.ndarray = NO_RADIUS
) -> np.ndarray:
    """The box around each node's points, or around their spheres; `radius` is by row."""
    bounds, (trunk, branches) = np.empty((len(nodes), 2, leaves.shape[1])), branches_of(nodes)
    radius = plain(radius, np.float32)
    for level in [branches, *reversed(trunk)]:
        for_each(lambda run: _bound(rows, leaves, nodes, run, radius, bounds), level)
    return bounds


@kernel
def _bound(
    rows: np.ndarray,
    leaves: np.ndarray,
    nodes: np.ndarray,
    run: Run,
    radius: np.ndarray,
    bounds: np.ndarray,
) -> None:
    reach = np.zeros(LEAF)
    for node in range(run[1] - 1, run[0] - 1, -1):
        start, right = nodes[node, 0], nodes[node, 2]
        leaf, count = np.uint64(start // LEAF), 0 if right else nodes[node, 1] - start
        for place in range(count if len(radius) else 0):
            reach[place] = MARGIN * radius[rows[start + place]]
        for axis in range(leaves.shape[1]):
            low, high = np.inf, -np.inf
            if right:
                low = min(bounds[node + 1, 0, axis], bounds[right, 0, axis])
                high = max(bounds[node + 1, 1, axis], bounds[right, 1, axis])
            for place in range(count):
                centre = leaves[leaf, axis, place]
                low, high = min(low, centre - reach[place]), max(high, centre + reach[place])
            bounds[node, 0, axis], bounds[node, 1, axis] = low, high


@kernel
def _find_lowest(keys: np.ndarray, nodes: np.ndarray, lowest: np.ndarray) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        start, right = nodes[node, 0], nodes[node, 2]
        key = min(lowest[node + 1], lowest[right]) if right else keys[start]
        for slot in range(start, start if right else nodes[node, 1]):
            key = min(key, keys[np.uint64(slot)])
        lowest[node] = key


@kernel
def _split(
    points: np.ndarray,
    rows: np.ndarray,
    nodes: np.ndarray,
    run: Run,
    leaves: np.ndarray,
    period: Period,
) -> None:
    for node in range(run[0], run[1]):
        start, end, right = nodes[node, 0], nodes[node, 1], nodes[node, 2]
        if right:
            nodes[node, 3] = axis = _widest(points, start, end, period)
            _select(points, rows, axis, start, end, nodes[right, 0], period)
            continue
        for slot in range(start, end):
            for axis in range(len(period)):
                leaves[start // LEAF, axis, slot - start] = points[slot, axis]


@inlined
def _widest(points: np.ndarray, start: int, end: int, period: Period) -> int:
    """The axis along which a sample of some points spreads most."""
    widest, width = 0, -1.0
    for axis in range(len(period)):
        low, high = np.inf, -np.inf
        for slot in range(start, end, max((end - start) // SAMPLE, 2)):
            low, high = min(low, points[slot, axis]), max(high, points[slot, axis])
        if high - low > width:
            widest, width = axis, high - low
    return widest


@inlined
def _select(
    points: np.ndarray,
    rows: np.ndarray,
    axis: int,
    start: int,
    end: int,
    middle: int,
    period: Period,
) -> None:
    """Put the lowest values before `middle`. The partition has no branch to mispredict."""
    state = end
    while start < middle < end:
        # Of a few scattered values, the one that should be nearest the middle's. That suits sorted
        # input too, and takes half the passes of a pivot by chance.
        pivot, miss, tries = 0.0, np.inf, min((end - start) // 16 + 1, 15)
        state = (state * 48271) % 2147483647
        step = (end - start) // tries
        first = start + state % step
        for one in range(tries):
            value, place = points[first + one * step, axis], 0.0
            for other in range(tries):
                place += points[first + other * step, axis] < value
            if abs((place + 0.5) * step + start - middle) < miss:
                pivot, miss = value, abs((place + 0.5) * step + start - middle)
        split = _partition(points, rows, axis, start, end, pivot, period)
        if split == start:  # then equal values go first, or many of them would never be parted
            split = _partition(points, rows, axis, start, end, np.nextafter(pivot, np.inf), period)
            if split >= middle:
                return
        start, end = (split, end) if split <= middle else (start, split)


@inlined
def _partition(
    points: np.ndarray,
    rows: np.ndarray,
    axis: int,
    start: int,
    end: int,
    pivot: float,
    period: Period,
) -> int:
    split = np.uint64(start)
    for slot in range(np.uint64(start), np.uint64(end)):
        is_below = points[slot, axis] < pivot
        for each in range(len(period)):
            points[slot, each], points[split, each] = points[split, each], points[slot, each]
        rows[slot], rows[split] = rows[split], rows[slot]
        split += np.uint64(is_below)
    return int(np.int64(split))


@inlined
def interval_gap(below: float, above: float, side: float) -> float:
    """The distance between two intervals, from how far each starts beyond the other's end."""
    return max(min(max(below, above), side + min(below, above)), 0.0)


@inlined
def axis_gap(bounds: np.ndarray, node: Any, axis: int, point: np.ndarray, period: Period) -> float:
    """The distance from a point to a node's box along one axis."""
    below, above = bounds[node, 0, axis] - point[axis], point[axis] - bounds[node, 1, axis]
    return interval_gap(below, above, period[axis])


@inlined
def gap_squared(bounds: np.ndarray, node: Any, point: np.ndarray, period: Period) -> float:
    """The squared distance from a point to a node's box."""
    total = 0.0
    for axis in range(len(period)):
        total += axis_gap(bounds, node, axis, point, period) ** 2
    return total


@inlined
def apart_squared(
    boxes: np.ndarray, one: Any, others: np.ndarray, two: Any, period: Period
) -> float:
    """The squared distance between one of some boxes and one of the others."""
    total = 0.0
    for axis in range(len(period)):
        below, above = (
            others[two, 0, axis] - boxes[one, 1, axis],
            boxes[one, 0, axis] - others[two, 1, axis],
        )
        total += interval_gap(below, above, period[axis]) ** 2
    return total


@inlined
def leaf_distances(
    leaves: np.ndarray, leaf: int, point: np.ndarray, period: Period, squared: np.ndarray
) -> None:
    """Fill `squared` with the squared distances from a point to each slot of a leaf."""
    for slot in range(LEAF):
        total = 0.0
        for axis in range(len(period)):
            gap = abs(leaves[np.uint64(leaf), axis, slot] - point[axis])
            gap = period[axis] - gap if period[axis] - gap < gap else gap
            total += gap * gap
        squared[slot] = total
