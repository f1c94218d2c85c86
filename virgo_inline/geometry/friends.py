"""Friends-of-friends, leaf by leaf."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from .compiled import inlined, kernel
from .groups import find, unite
from .lanes import is_near_face, slot_count, slots_near
from .threads import for_each, in_parts
from .tree import LEAF, Period, Run, Tree, apart_squared, branches_of

U = np.uint64


def friends_of_friends(tree: Tree, length: float) -> np.ndarray:
    """Link points no further apart than `length`; name each point's group by its lowest row."""
    count, limit = len(tree.rows), float(length) ** 2
    parent, mates = np.empty(count, np.uint32), np.empty(count, np.uint32)
    is_whole, names = np.zeros(len(tree.nodes), bool), np.empty(count, np.int64)
    links, (_, branches) = (limit, parent, mates, is_whole), branches_of(tree.nodes, 4)

    def link_within(branch: Run) -> None:
        _link_within_leaves(tree, branch, *links)
        _link_between_leaves(tree, branch, branch, *links)

    for_each(link_within, branches)
    for branch in branches[-2::-1]:  # in turn, since any two may share a group
        _link_between_leaves(tree, branch, (branch[1], len(tree.nodes)), *links)
    _find_lowest(tree.rows, parent, lowest := mates)
    in_parts(lambda at: _name(tree.rows[at], parent[at], lowest, names), count)
    return names


@kernel
def _link_within_leaves(
    tree: Tree,
    run: Run,
    limit: float,
    parent: np.ndarray,
    mates: np.ndarray,
    is_whole: np.ndarray,
) -> None:
    """`mates` gets a bit for each slot of the leaf in the same group; `is_whole` if that is all."""
    _, leaves, _, bounds, nodes, _, period = tree
    friends = np.empty(LEAF, np.int64)
    for node in range(run[0], run[1]):
        if nodes[node, 2]:
            continue
        start, count = nodes[node, 0], nodes[node, 1] - nodes[node, 0]
        leaf, left = start // LEAF, 0
        may_wrap = is_near_face(bounds[node, 0], bounds[node, 1], period, np.sqrt(limit))
        for slot in range(count):
            friends[slot] = _friends_of(leaves, start + slot, leaf, period, limit, may_wrap)
            parent[U(start + slot)], mates[U(start + slot)] = start + slot, 1 << slot
            left |= int(np.int64(friends[slot] != 1 << slot)) << slot
        is_whole[node] = count == 1
        while left:
            first = trailing_zeros(left)
            group = pending = friends[first]
            while pending and group != left:
                new = friends[trailing_zeros(pending)] & ~group
                group, pending = group | new, pending & (pending - 1) | new
            left, pending, is_whole[node] = left & ~group, group, group == (1 << count) - 1
            while pending:
                mate, pending = U(start + trailing_zeros(pending)), pending & (pending - 1)
                parent[mate], mates[mate] = start + first, group


@kernel
def _link_between_leaves(
    tree: Tree,
    run: Run,
    others: Run,
    limit: float,
    parent: np.ndarray,
    mates: np.ndarray,
    is_whole: np.ndarray,
) -> None:
    """Link the leaves of a run of nodes to the later ones among the `others`."""
    _, leaves, _, bounds, nodes, _, period = tree
    # From the last node to the first, so that it is known which of the later ones are one group.
    for own in range(run[1] - 1, run[0] - 1, -1):
        first, right = nodes[own, 0], nodes[own, 2]
        if right:
            is_one = find(parent, first) == find(parent, nodes[right, 0])
            is_whole[own] = is_one and is_whole[own + 1] and is_whole[right]
            continue
        following = max(own + 1, others[0])
        may_wrap = is_near_face(bounds[own, 0], bounds[own, 1], period, np.sqrt(limit))
        while following < others[1]:
            node = U(following)
            start = nodes[node, 0]
            following += 2 * ((nodes[node, 1] - start + LEAF - 1) // LEAF) - 1  # past its subtree
            if apart_squared(bounds, U(own), bounds, node, period) > limit:
                continue
            are_whole = is_whole[own] and is_whole[node]
            if are_whole and find(parent, first) == find(parent, start):
                continue  # which keeps dense clumps linear
            if nodes[node, 2]:
                following = int(np.int64(node)) + 1
                continue
            near = slots_near(
                leaves, first // LEAF, bounds[node, 0], bounds[node, 1], period, limit, may_wrap
            )
            # Either leaf's near slots will do, so try the fewer against the opposite leaf.
            tried, opposite, is_one = first, start, is_whole[node]
            if slot_count(near) > 1:
                fewer = slots_near(
                    leaves, start // LEAF, bounds[own, 0], bounds[own, 1], period, limit, may_wrap
                )
                if slot_count(fewer) < slot_count(near):
                    near, tried, opposite, is_one = fewer, start, first, is_whole[own]
            while near:
                slot, near = tried + trailing_zeros(near), near & (near - 1)
                friends = _friends_of(leaves, slot, opposite // LEAF, period, limit, may_wrap)
                if friends and is_one:
                    near &= ~int(np.int64(mates[slot]))
                while friends:
                    other = opposite + trailing_zeros(friends)
                    unite(parent, slot, other)
                    friends &= ~int(np.int64(mates[other]))


@kernel
def _find_lowest(rows: np.ndarray, parent: np.ndarray, lowest: np.ndarray) -> None:
    for slot in range(len(rows)):
        parent[slot] = root = parent[parent[slot]]  # a parent has a lower slot, and so is done
        lowest[slot] = rows[slot]
        lowest[root] = min(lowest[root], lowest[slot])


@kernel
def _name(rows: np.ndarray, parent: np.ndarray, lowest: np.ndarray, names: np.ndarray) -> None:
    for slot in range(len(rows)):
        names[U(rows[slot])] = lowest[parent[slot]]


@inlined
def _friends_of(
    leaves: np.ndarray, slot: int, other: int, period: Period, limit: float, may_wrap: bool
) -> int:
    """A bit for each slot of the `other` leaf that is near the point in one slot."""
    point = leaves[U(slot) // U(LEAF), :, U(slot) % U(LEAF)]
    return slots_near(leaves, other, point, None, period, limit, may_wrap)
