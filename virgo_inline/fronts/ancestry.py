"""Which earlier front each patch continues. Gas flows through a front, so this is geometry."""

import numpy as np

from ..parallel.neighbourhood import Neighbourhood
from ..parallel.ranks import Ranks
from .pairs import pick, relate
from .state import expected_travel, moved, reach_of, tracks_of

CANDIDATES = 12
WIDEST_ANGLE = 0.45
MACH_COST = 3.0  # in smoothing lengths of distance, for a factor e in the Mach number
DIRECTIONS = np.vstack([np.eye(3), -np.eye(3)])
DIRECTION_COSINE = 0.2  # the widest angle, beyond the 55 degrees that a normal is from its axis


def find_ancestors(
    patches: np.ndarray,
    earlier: np.ndarray,
    tracks: np.ndarray,
    time: float,
    box: np.ndarray,
    ranks: Ranks,
) -> tuple[np.ndarray, np.ndarray]:
    """For each patch, the front of the `earlier` patch that fits it best, or -1. Collective.

    Also returns how far the patch lies ahead of where the middle of that front's layer was.
    """
    if not ranks.reduce(len(earlier)):
        return np.full(len(patches), -1), np.zeros(len(patches))
    span = reach_of(track := tracks_of(tracks, earlier["shock_id"]))
    travel, error = expected_travel(earlier["normal"], track, time)
    # Without a speed, or a clock that moves, a front may have gone much of its own size ahead.
    unknown = (error > 0.3 * span) | (time == track["seen"])
    slack = 3 * earlier["size"] + np.where(unknown, 0, error)
    ahead = slack + np.where(unknown, 0.7 * span, 1.5 * abs(travel) + 0.05 * span)
    behind = slack + np.where(unknown, 0.15 * span + abs(travel), 0.75 * abs(travel))
    expected = moved(earlier, travel, box)

    # Each direction is searched apart, so that an oncoming front does not hide the one sought.
    radius = 2 * ranks.reduce(np.maximum(ahead, behind).max(initial=0), "MAX")
    copies, direction = np.nonzero(expected["normal"] @ DIRECTIONS.T > DIRECTION_COSINE)
    points = np.column_stack([expected["position"][copies], 2 * radius * direction])
    facing = (patches["normal"] @ DIRECTIONS.T).argmax(1)
    queries = np.column_stack([patches["position"], 2 * radius * facing])
    keys, radii = expected["key"][copies], np.full(len(patches), radius)
    near = Neighbourhood(ranks, np.append(box, 0), points, keys, queries, radii, CANDIDATES)

    def candidates(values: np.ndarray, missing: float = np.nan) -> np.ndarray:
        return pick(near.extend(values[copies]), near.rows, missing)

    pairs = relate(patches, near.extend(expected[copies]), near.rows, box)
    further, size = -pairs.height, patches["size"][:, None]
    fits = (pairs.angle < WIDEST_ANGLE) & (pairs.across < 3 * size + 0.35 * abs(further))
    fits &= (further < candidates(ahead)) & (-further < candidates(behind))
    backwards = (further < -size) & candidates(unknown, False)
    cost = abs(further) * np.where(backwards, 3, 1) + pairs.across + 6 * size * pairs.angle
    change = abs(np.log(patches["mach"][:, None] / candidates(earlier["mach"])))
    cost += MACH_COST * size * change
    best = np.arange(len(patches)), np.where(fits, cost, np.inf).argmin(1)
    ancestor = np.where(fits[best], candidates(earlier["shock_id"], -1)[best], -1)
    # From the earlier layer's middle: in a thick one, the nearest patch would hide part of the way.
    return ancestor, np.where(
        fits[best], (candidates(travel - earlier["height"]) + further)[best], 0
    )
