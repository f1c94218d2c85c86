"""Which earlier front each patch continues. Gas flows through a front, so this is geometry."""

import numpy as np

from ..parallel.neighbourhood import Neighbourhood
from ..parallel.ranks import Ranks
from .pairs import pick, relate
from .state import expected_travel, moved, reach_of, tracks_of
from .thresholds import (
    ANCESTOR_ANGLE,
    ANCESTOR_CANDIDATES,
    ANCESTOR_SLACK,
    ANCESTOR_SPREAD,
    ANGLE_COST,
    BACKWARD_COST,
    DIRECTION_COSINE,
    FASTER,
    MACH_COST,
    SLOWER,
    STIRRING,
    UNKNOWN_AHEAD,
    UNKNOWN_BEHIND,
    USELESS_ERROR,
)

DIRECTIONS = np.vstack([np.eye(3), -np.eye(3)])


def find_ancestors(
    patches: np.ndarray,
    earlier: np.ndarray,
    tracks: np.ndarray,
    time: float,
    box: np.ndarray,
    ranks: Ranks,
) -> tuple[np.ndarray, np.ndarray]:
    """For each patch, the front of the `earlier` patch that fits it best, or -1. Collective.

    `tracks` are those patches' fronts, on all ranks. Also returns how far the patch lies ahead of
    where the middle of that front's layer was.
    """
    if not len(tracks):
        return np.full(len(patches), -1), np.zeros(len(patches))
    span = reach_of(track := tracks_of(tracks, earlier["shock_id"]))
    travel, error = expected_travel(earlier["normal"], track, time)
    # Without a speed, or a clock that moves, a front may have gone much of its own size ahead.
    unknown = (error > USELESS_ERROR * span) | (time == track["seen"])
    slack = ANCESTOR_SLACK * earlier["smoothing_length"] + np.where(unknown, 0, error)
    ahead = slack + np.where(unknown, UNKNOWN_AHEAD * span, FASTER * abs(travel) + STIRRING * span)
    behind = slack + np.where(unknown, UNKNOWN_BEHIND * span + abs(travel), SLOWER * abs(travel))
    expected = moved(earlier, travel, box)

    # Each direction is searched apart, so that an oncoming front does not hide the one sought.
    radius = 2 * ranks.reduce(np.maximum(ahead, behind).max(initial=0), "MAX")
    copies, direction = np.nonzero(expected["normal"] @ DIRECTIONS.T > DIRECTION_COSINE)
    points = np.column_stack([expected["position"][copies], 2 * radius * direction])
    facing = (patches["normal"] @ DIRECTIONS.T).argmax(1)
    queries = np.column_stack([patches["position"], 2 * radius * facing])
    keys, radii = expected["key"][copies], np.full(len(patches), radius)
    near = Neighbourhood(
        ranks, np.append(box, 0), points, keys, queries, radii, ANCESTOR_CANDIDATES
    )

    def candidates(values: np.ndarray, missing: float = np.nan) -> np.ndarray:
        return pick(near.extend(values[copies]), near.rows, missing)

    pairs = relate(patches, near.extend(expected[copies]), near.rows, box)
    further, hsml = -pairs.height, patches["smoothing_length"][:, None]
    fits = (pairs.angle < ANCESTOR_ANGLE) & (
        pairs.across < ANCESTOR_SLACK * hsml + ANCESTOR_SPREAD * abs(further)
    )
    fits &= (further < candidates(ahead)) & (-further < candidates(behind))
    backwards = (further < -hsml) & candidates(unknown, False)
    cost = abs(further) * np.where(backwards, BACKWARD_COST, 1) + pairs.across
    cost += ANGLE_COST * hsml * pairs.angle
    change = abs(np.log(patches["mach"][:, None] / candidates(earlier["mach"])))
    cost += MACH_COST * hsml * change
    best = np.arange(len(patches)), np.where(fits, cost, np.inf).argmin(1)
    ancestor = np.where(fits[best], candidates(earlier["shock_id"], -1)[best], -1)
    # From the earlier layer's middle: in a thick one, the nearest patch would hide part of the way.
    return ancestor, np.where(
        fits[best], (candidates(travel - earlier["height"]) + further)[best], 0
    )
