"""All points within a radius, for many queries that lie together in one leaf of a tree.

The tree is walked once for the leaf. Each of its points then tests only the leaves that were found.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from .compiled import inlined
from .lanes import is_near_face, slots_near, slots_within
from .threads import by_rows, in_parts
from .tree import DEPTH, LEAF, Period, Tree, apart_squared, bounds_of, interval_gap
from .vectors import Vector


def sphere_bounds(tree: Tree, radius: np.ndarray) -> np.ndarray:
    """The `(nodes, 2, 3)` box around the spheres of each node's points; `radius` is by row."""
    return bounds_of(tree.rows, tree.leaves, tree.nodes, radius)


def over_leaves(work: Callable, tree: Tree, radius: np.ndarray, *arguments: Any) -> list:
    """Have threads call `work(tree, leaf nodes, sphere bounds, search, *arguments)`."""
    spheres, leaves = sphere_bounds(tree, radius), np.flatnonzero(tree.nodes[:, 2] == 0)
    return in_parts(
        lambda at: work(tree, leaves[at], spheres, Search.of(tree), *arguments),
        len(leaves),
        8 * LEAF,
    )


@inlined
def leaves_touching(
    nodes: np.ndarray,
    bounds: np.ndarray,
    boxes: np.ndarray,
    box: int,
    period: Period,
    found: np.ndarray,
    stack: np.ndarray,
) -> int:
    """List in `found` the leaf nodes whose `bounds` touch one of some `boxes`, and count them."""
    stack[0], depth, count = 0, min(len(nodes), 1), 0
    while depth:
        depth -= 1
        node = np.uint64(stack[depth])
        if apart_squared(boxes, np.uint64(box), bounds, node, period) > 0:
            continue
        if nodes[node, 2]:
            stack[depth], stack[depth + 1] = nodes[node, 2], node + np.uint64(1)
            depth += 2
        else:
            found[count], count = node, count + 1
    return count


class Search(NamedTuple):
    """Room for searches in one tree. Only as much of it as they need is ever touched."""

    near: np.ndarray  # the leaf nodes near the queries' leaf
    boxes: np.ndarray  # (blocks, 2, 3, LEAF) their bounds, laid out for vector instructions
    found: np.ndarray  # the slots near the last query
    stack: np.ndarray
    squared: np.ndarray
    point: np.ndarray

    @staticmethod
    def of(tree: Tree) -> Search:
        leaves = len(tree.leaves)
        near, boxes = np.empty(leaves, np.int64), np.empty((leaves // LEAF + 1, 2, 3, LEAF))
        found, stack = np.empty(len(tree.rows), np.int32), np.empty(DEPTH, np.int64)
        return Search(near, boxes, found, stack, np.empty(LEAF), np.empty(3))


@inlined
def begin_leaf(tree: Tree, spheres: np.ndarray, node: Any, search: Search) -> int:
    """Find the leaves that touch the `spheres` of one leaf node, and count them."""
    near, boxes, _, stack, _, _ = search
    count = leaves_touching(tree.nodes, tree.bounds, spheres, node, tree.period, near, stack)
    for place in range(count):
        for end in range(2):
            for axis in range(3):
                boxes[place // LEAF, end, axis, place % LEAF] = tree.bounds[near[place], end, axis]
    return count


@inlined
def find_within(tree: Tree, near_count: int, centre: Vector, radius: float, search: Search) -> int:
    """List in `search.found` the slots within a radius of a point of that leaf, and count them."""
    (near, boxes, found, _, squared, point), period, count = search, tree.period, 0
    point[0], point[1], point[2] = centre
    limit, may_wrap = radius * radius, is_near_face(point, point, period, radius)
    for block in range((near_count + LEAF - 1) // LEAF):
        for place in range(LEAF):
            total = 0.0
            for axis in range(3):
                below = boxes[np.uint64(block), 0, axis, place] - centre[axis]
                above = centre[axis] - boxes[np.uint64(block), 1, axis, place]
                total += interval_gap(below, above, period[axis]) ** 2
            squared[place] = total
        used = (1 << min(near_count - block * LEAF, LEAF)) - 1
        touched = slots_within(squared, limit) & used
        while touched:
            start = tree.nodes[
                np.uint64(near[np.uint64(block * LEAF + trailing_zeros(touched))]), 0
            ]
            inside = slots_near(tree.leaves, start // LEAF, point, None, period, limit, may_wrap)
            touched &= touched - 1
            while inside:
                found[np.uint64(count)] = start + trailing_zeros(inside)
                count, inside = count + 1, inside & (inside - 1)
    return count


@inlined
def point_at(tree: Tree, slot: int) -> Vector:
    """The coordinates in a slot."""
    leaf, place = np.uint64(slot) // np.uint64(LEAF), np.uint64(slot) % np.uint64(LEAF)
    return tree.leaves[leaf, 0, place], tree.leaves[leaf, 1, place], tree.leaves[leaf, 2, place]


def points_of(tree: Tree, rows: np.ndarray) -> np.ndarray:
    """The `(n, dimensions)` coordinates of some rows."""
    slots = np.empty(len(tree.rows), np.int32)
    slots[tree.rows] = np.arange(len(slots), dtype=np.int32)

    def points(part: slice) -> np.ndarray:
        leaf, place = np.divmod(slots[rows[part]], LEAF)
        return tree.leaves[leaf, :, place]

    return by_rows(points, len(rows))
