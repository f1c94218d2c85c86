"""Exact nearest neighbours, the same whatever the order of the points."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from .compiled import inlined, kernel, plain
from .lanes import slots_within
from .threads import in_parts
from .tree import DEPTH, LEAF, Tree, axis_gap, gap_squared, leaf_distances

GUESS = 1.35  # of the last query's squared reach
MOST_TRIES = 12  # at finding the distance that parts the nearest from the rest


def nearest(
    tree: Tree,
    queries: np.ndarray,
    count: int,
    radius: np.ndarray | float = np.inf,
    ordered: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """Find the `count` points nearest to each query, no further than its `radius`.

    Returns
    -------
    rows : (queries, count) int32, nearest first if `ordered`, then -1 where there are too few
    reach : (queries,) the distance of the farthest of them; the radius where there are too few
    """
    rows = np.empty((len(queries), count), np.int32)
    reach = np.empty(len(queries))
    reach[:] = radius
    if len(tree.rows):
        queries = plain(queries)
        in_parts(lambda at: _search(tree, queries[at], ordered, rows[at], reach[at]), len(queries))
    else:
        rows[:] = -1
    return rows, reach


@kernel
def _search(
    tree: Tree, queries: np.ndarray, ordered: bool, found: np.ndarray, reach: np.ndarray
) -> None:
    rows, leaves, keys, bounds, nodes, lowest_key, period = tree
    wanted = found.shape[1]
    room = 2 * wanted + LEAF
    squared, slots, tags = np.empty(room), np.empty(room, np.int64), np.empty(room, np.uint64)
    spare_squared, spare_slots = np.empty(room), np.empty(room, np.int64)
    in_leaf, point = np.empty(LEAF), np.empty(len(period))
    stack, stack_gap = np.empty(DEPTH, np.int64), np.empty(DEPTH)
    query, guess, last_radius = 0, np.inf, 0.0
    while query < len(queries):
        is_repeat = query > 0 and reach[query] == last_radius and guess < np.inf
        for axis in range(len(period)):
            is_repeat &= point[axis] == queries[query, axis]
            point[axis] = queries[query, axis]
        last_radius = reach[query]
        if is_repeat:  # where many points coincide, each search has many ties to break
            for place in range(wanted):
                found[query, place] = found[query - 1, place]
            reach[query], query = reach[query - 1], query + 1
            continue
        # Queries in order of place have much the same reach, which spares most selecting.
        is_guess = guess < reach[query] * reach[query]
        limit, limit_key = min(guess, reach[query] * reach[query]), ~np.uint64(0)
        held, select_at = 0, 2 * wanted if is_guess else wanted
        stack[0], stack_gap[0], depth = 0, 0.0, 1
        while depth or held > wanted or (held == wanted and limit_key == ~np.uint64(0)):
            if held >= select_at or not depth:
                limit, limit_key = _select(squared, slots, held, wanted), ~np.uint64(1)
                if limit < 0:
                    _sort(squared, slots, held, keys, tags, spare_squared, spare_slots)
                    limit, limit_key = squared[wanted - 1], min(keys[slots[wanted - 1]], limit_key)
                held, select_at = wanted, wanted + wanted // 2 + 1
                continue
            depth -= 1
            node = np.uint64(stack[depth])
            if stack_gap[depth] > limit:
                continue
            gap = gap_squared(bounds, node, point, period)
            # The key test keeps the search short where many points coincide.
            if gap > limit or (gap == limit and min(lowest_key[node], ~np.uint64(1)) > limit_key):
                continue
            while nodes[node, 2]:  # on the way down, the split's axis alone tells enough
                near, far, axis = node + np.uint64(1), np.uint64(nodes[node, 2]), nodes[node, 3]
                near_gap = axis_gap(bounds, near, axis, point, period)
                far_gap = axis_gap(bounds, far, axis, point, period)
                if far_gap < near_gap or (
                    far_gap == near_gap and lowest_key[far] < lowest_key[near]
                ):
                    near, far, far_gap = far, near, near_gap
                stack[depth], stack_gap[depth] = far, far_gap * far_gap
                node, depth = near, depth + (far_gap * far_gap <= limit)
            start = nodes[node, 0]
            leaf_distances(leaves, start // LEAF, point, period, in_leaf)
            within_limit = slots_within(in_leaf, limit)
            while within_limit:
                slot = trailing_zeros(within_limit)
                squared[np.uint64(held)], slots[np.uint64(held)] = (
                    in_leaf[np.uint64(slot)],
                    start + slot,
                )
                held, within_limit = held + 1, within_limit & (within_limit - 1)
        if held < wanted and is_guess:
            guess = np.inf
            continue
        if ordered:
            _sort(squared, slots, held, keys, tags, spare_squared, spare_slots)
        for place in range(held):
            found[query, place] = rows[np.uint64(slots[place])]
        for place in range(held, wanted):
            found[query, place] = -1
        if held == wanted:
            reach[query] = np.sqrt(limit)
        guess = GUESS * limit if held == wanted else np.inf
        query += 1


@inlined
def _select(squared: np.ndarray, slots: np.ndarray, held: int, wanted: int) -> float:
    """Keep the nearest candidates, and return the farthest's value; -1 if a tie prevents that.

    Counting those below a trial value takes a few vector instructions, and has no branches.
    """
    low, high, below, above = 0.0, _largest(squared, held), 0, held
    for _ in range(MOST_TRIES):
        if above == wanted:
            kept = 0
            for each in range(held):
                value = squared[each]
                squared[np.uint64(kept)], slots[np.uint64(kept)] = value, slots[each]
                kept += value <= high
            return _largest(squared, wanted)
        trial, count = low + (high - low) * (wanted + 0.5 - below) / (above + 1 - below), 0
        for each in range(held):
            count += squared[each] <= trial
        if count < wanted:
            low, below = trial, count
        else:
            high, above = trial, count
    return -1.0


@inlined
def _largest(squared: np.ndarray, count: int) -> float:
    """By their bits, which are in the same order, and which the compiler compares as vectors."""
    bits = np.int64(0)
    for each in range(count):
        bits = max(bits, np.float64(squared[each]).view(np.int64))
    return np.int64(bits).view(np.float64)


@inlined
def _sort(
    squared: np.ndarray,
    slots: np.ndarray,
    held: int,
    keys: np.ndarray,
    tags: np.ndarray,
    spare_squared: np.ndarray,
    spare_slots: np.ndarray,
) -> None:
    """Order candidates by counting those before each, which has no branches to mispredict."""
    for each in range(held):
        spare_squared[each], spare_slots[each] = squared[each], slots[each]
        tags[each] = keys[slots[each]]
    for each in range(held):
        mine, before, equal = spare_squared[each], 0, 0
        for other in range(held):
            before += spare_squared[other] < mine
            equal += spare_squared[other] == mine
        if equal > 1:
            for other in range(held):
                if spare_squared[other] == mine:
                    before += tags[other] < tags[each] or (
                        tags[other] == tags[each] and other < each
                    )
        squared[before], slots[before] = mine, spare_slots[each]
