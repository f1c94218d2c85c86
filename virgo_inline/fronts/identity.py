"""Sum what all ranks' patches say of each group, for the one rank that gives the IDs."""

import numpy as np

from ..parallel.ranks import Ranks
from ..parallel.sums import sum_by_key
from .state import FrontState, tracks_of
from .thresholds import LEAST_STRENGTH
from .tracking import MODEL, Groups, Overlaps, track

Ancestors = dict[int, tuple[np.ndarray, np.ndarray]]  # by source: each patch's ID and travel


def identify(
    patches: np.ndarray,
    ancestors: Ancestors,
    state: FrontState,
    time: float,
    is_output: bool,
    ranks: Ranks,
) -> tuple[np.ndarray, FrontState]:
    """Each patch's front ID or -1, and the new state without its patches. Collective."""
    on_front = patches["group"] >= 0
    members = patches[on_front]
    # In logarithms, which are of order 1 in any unit.
    means = (
        np.log(members["smoothing_length"]),
        np.log(np.maximum(members["mach"] - 1, LEAST_STRENGTH)),
    )
    values = [members["cover"], members["count"], members["is_accretion"]]
    values += [members["cover"] * each for each in means]
    keys = [members["group"], members["first_key"].view(np.int64)]
    totals = sum_by_key(np.column_stack(keys), np.column_stack(values), ranks)
    parts = [
        _overlap_terms(patches, source, np.where(on_front, ancestor, -1), travel, state.tracks)
        for source, (ancestor, travel) in ancestors.items()
    ]
    keys, values = zip(*parts, strict=True)
    sums = sum_by_key(np.vstack(keys), np.vstack(values), ranks)
    names, ids, state = ranks.from_first(lambda: _track(state, totals, sums, time, is_output))
    shock_id = np.full(len(patches), -1)
    shock_id[on_front] = ids[np.searchsorted(names, members["group"])]
    return shock_id, state


def _overlap_terms(
    patches: np.ndarray, source: int, ancestor: np.ndarray, travel: np.ndarray, tracks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    rows = np.flatnonzero(ancestor >= 0)
    patches, ancestor = patches[rows], ancestor[rows]
    basis = np.column_stack([np.ones(len(rows)), patches["normal"]])
    products = (basis[:, :, None] * basis[:, None, :]).reshape(-1, 16)
    hsml = (
        patches["smoothing_length"]
        if source == MODEL
        else tracks_of(tracks, ancestor)["smoothing_length"]
    )
    travel = (
        travel[rows] + patches["height"]
    ) / hsml  # from the middle of one layer to the other's
    return (
        np.column_stack([patches["group"], np.full(len(rows), source), ancestor]),
        np.column_stack([patches["cover"], products, basis * travel[:, None]]),
    )


def _track(
    state: FrontState, totals: np.ndarray, sums: np.ndarray, time: float, is_output: bool
) -> tuple[np.ndarray, np.ndarray, FrontState]:
    names, first_key = totals["key"].T
    area, count, accreting, log_hsml, log_strength = totals["sums"].T
    order = np.lexsort((first_key.astype(np.uint64), -count))
    place = np.argsort(order)
    (name, source, shock_id), values = sums["key"].T, sums["sums"]
    overlaps = Overlaps(
        group=place[np.searchsorted(names, name)],
        source=source,
        shock_id=shock_id,
        area=values[:, 0],
        products=values[:, 1:17].reshape(-1, 4, 4),
        travel=values[:, 17:],
    )
    columns = area, np.exp(log_hsml / area), np.exp(log_strength / area), accreting > 0
    groups = Groups(*(each[order] for each in columns))
    ids, state = track(state, groups, overlaps, time, is_output)
    return names, ids[place], state
