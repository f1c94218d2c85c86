"""Join small pieces to a larger front whose surface they continue across a gap.

Real fronts are patchy, and the finer the resolution, the more smoothing lengths a hole spans.
"""

import numpy as np

from ..geometry.groups import connect
from ..parallel.neighbourhood import Neighbourhood
from ..parallel.ranks import Ranks
from ..parallel.sums import Totals, sum_by_key
from ..tables import extended
from .pairs import relate
from .thresholds import (
    FEWEST_FITS,
    ISLAND_ANGLE,
    ISLAND_HEIGHT,
    ISLAND_SLOPE,
    ISLAND_SMALLER,
    ISLAND_STRENGTH_RATIO,
    NARROW_GAP,
    WIDEST_GAP,
)


def join_islands(patches: np.ndarray, valley: float, box: np.ndarray, ranks: Ranks) -> None:
    """Put each island of an internal front in its mainland's group. Collective."""
    rows = np.flatnonzero((patches["group"] >= 0) & ~patches["is_accretion"])
    members = patches[rows]
    values = [np.ones(len(members)), members["cover"], members["strength"]]
    keys = np.column_stack([members["group"], members["first_key"].view(np.int64)])
    totals = sum_by_key(keys, np.column_stack(values), ranks, everywhere=True)
    (names, first_key), (count, area, strength) = totals["key"].T, totals["sums"].T
    tiers, slot = np.log2(area).astype(int), np.searchsorted(names, members["group"])
    small_tiers = np.unique(tiers[tiers + ISLAND_SMALLER <= tiers.max(initial=0)])
    if not len(small_tiers):
        return
    members = extended(
        members,
        slot=slot,
        tier=tiers[slot],
        gap=np.maximum(WIDEST_GAP * np.sqrt(area), NARROW_GAP)[slot] * members["smoothing_length"],
        is_valley=members["strength"] < valley * (strength / count)[slot],
    )
    votes = _votes(*_nearest_larger(members, small_tiers, box, ranks), box)
    island, mainland = _choose(sum_by_key(*votes, ranks, everywhere=True), first_key)
    root = connect(len(names), island, mainland)
    lowest_key = np.full(len(names), np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(lowest_key, root, first_key.astype(np.uint64))
    patches["group"][rows], patches["first_key"][rows] = names[root[slot]], lowest_key[root[slot]]


def _nearest_larger(
    members: np.ndarray, tiers: np.ndarray, box: np.ndarray, ranks: Ranks
) -> tuple[np.ndarray, np.ndarray]:
    """Patches of groups in those tiers of size, and for each the nearest of a much larger group."""
    tier, large = np.nonzero(members["tier"] >= tiers[:, None] + ISLAND_SMALLER)
    radii = Totals(tier, len(tiers), ranks).highest(members["gap"][large])[0]
    small = members[np.isin(members["tier"], tiers)]
    own_tier = np.searchsorted(tiers, small["tier"])
    # One search serves all tiers, which lie apart in a fourth dimension.
    points = np.column_stack([members["position"][large], 2 * radii.max() * tier])
    queries = np.column_stack([small["position"], 2 * radii.max() * own_tier])
    keys = members["key"][large]
    near = Neighbourhood(ranks, np.append(box, 0), points, keys, queries, radii[own_tier], 1)
    found = near.rows[:, 0] >= 0
    return small[found], near.pick(near.rows[found, 0], members, large)


def _votes(small: np.ndarray, large: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each small patch in reach of its large one, their groups; and 1, and whether it fits."""
    pairs = relate(small, large, np.arange(len(small))[:, None], box)
    angle, height, across = (each[:, 0] for each in pairs)
    fits = (
        (angle < ISLAND_ANGLE + ISLAND_ANGLE * across / large["gap"])
        & ~large["is_valley"]
        & ~small["is_valley"]
    )
    fits &= abs(height) < ISLAND_HEIGHT * small["smoothing_length"] + ISLAND_SLOPE * across
    ratio = (small["strength"] + 1e-6) / (large["strength"] + 1e-6)
    fits &= abs(np.log(ratio)) < np.log(ISLAND_STRENGTH_RATIO)
    # Two fronts that were told apart before stay so.
    fits &= (small["ancestor"] < 0) | (small["ancestor"] == large["ancestor"])
    reached = np.hypot(height, across) < large["gap"]
    keys = np.column_stack([small["slot"], large["slot"]])
    return keys[reached], np.column_stack([reached, fits])[reached]


def _choose(votes: np.ndarray, first_key: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    (island, mainland), (reached, fits) = votes["key"].T, votes["sums"].T
    order = np.lexsort((first_key[mainland].astype(np.uint64), -fits))
    order = order[((fits >= FEWEST_FITS) & (2 * fits > reached))[order]]
    best = order[np.unique(island[order], return_index=True)[1]]
    return island[best], mainland[best]
