"""Each halo's centre: the member that lies deepest in the potential of the others.

A large halo is stood for by a sample, at first an even one, and then ones that crowd more and more
around the centre found so far. So the work grows as the members do, and no rank gathers a halo.
"""

from functools import partial
from itertools import count
from typing import Any

import numpy as np

from ..geometry.compiled import inlined, kernel, plain
from ..geometry.hashing import hash_values
from ..geometry.threads import for_each, part_count, taken
from ..geometry.tree import Period, periods
from ..geometry.vectors import dot, offset, row_of
from ..inputs.digests import tie_breakers
from ..parallel.ranks import Ranks
from ..parallel.route import Numbering
from .histories import renumber
from .selection import Lowest

SAMPLE = 512  # members whose potential is summed pair by pair
ROUGH_SOURCES = 64  # of those, for a first look
ZOOM = 8  # a halo with so many times the members needs one more sample
SUPPORT = 2.8  # of Gadget's softening kernel, in Plummer lengths
# A halo's main body holds so many members per cubic spacing of its radius: about R200c today.
BODY_DENSITY = 4 / 3 * np.pi * 600
LANES = 16  # candidates that are taken at once; a remainder would take longer than all of them
F = np.float32


def find_centres(
    halo: np.ndarray,
    ids: np.ndarray,
    position: np.ndarray,
    weight: np.ndarray,
    sizes: np.ndarray,
    lengths: tuple[float, float],
    box: np.ndarray,
    numbering: Numbering,
    ranks: Ranks,
) -> np.ndarray:
    """The centres of this rank's haloes, which have `sizes` members. Collective.

    Each member has a row, with its halo's number and a position in the box. `lengths` are the mean
    spacing, or 0, and the softening in spacings.
    """
    centres, period = np.full((len(sizes), 3), np.nan), periods(box)
    tie = hash_values(tie_breakers(ids, position))
    chance, cost = ((tie >> np.uint64(11)).view(np.int64) + 1) * 2.0**-53, np.ones(len(ids))
    met, local = renumber(halo)
    fetch = numbering.fetcher(met)
    met_sizes = fetch(sizes)
    for zoom in count():
        # Priority sampling: a member is in the sample with a chance in proportion to 1 / cost.
        key = chance * cost
        chosen = Lowest(met[local], key, tie, SAMPLE + 1, numbering, ranks)
        starts = np.searchsorted(chosen.halo, np.arange(len(sizes) + 1))
        points, masses, keys, costs = (
            plain(chosen.values(each)) for each in (position, weight, key, cost)
        )
        scales = plain(sizes), float(lengths[0]), float(lengths[1]), period
        sample = starts, points, masses, keys, costs, *scales, centres
        # Haloes are in order of size, so each thread takes every so many.
        step = part_count(len(keys), 1)
        for_each(partial(_deepest, *sample, step), range(step))
        rows = np.flatnonzero((met_sizes > SAMPLE * ZOOM**zoom)[local])
        if not ranks.reduce(len(rows)):
            break
        local, position, weight, tie, chance = (
            taken(each, rows) for each in (local, position, weight, tie, chance)
        )
        cost = np.empty(len(rows))
        _distances_squared(plain(position), plain(local, np.int64), fetch(centres), period, cost)
    return centres


@kernel
def _distances_squared(
    position: np.ndarray, halo: np.ndarray, centres: np.ndarray, period: Period, squared: np.ndarray
) -> None:
    for row in range(len(halo)):
        away = offset(row_of(centres, halo[row]), row_of(position, row), period)
        squared[row] = dot(away, away)


@kernel
def _deepest(
    starts: np.ndarray,
    position: np.ndarray,
    weight: np.ndarray,
    key: np.ndarray,
    cost: np.ndarray,
    sizes: np.ndarray,
    spacing: float,
    softening: float,
    period: Period,
    centres: np.ndarray,
    every: int,
    first_halo: int,
) -> None:
    """Set the centre of each halo that has a sample, in the rows from its `starts`."""
    points, sources = np.empty((3, SAMPLE), F), np.empty((2, SAMPLE), F)
    candidates, rows = np.zeros((3, SAMPLE), F), np.zeros(SAMPLE, np.int32)
    depth = np.zeros(SAMPLE, F)
    for halo in range(first_halo, len(centres), every):
        first, used = starts[halo], min(starts[halo + 1] - starts[halo], SAMPLE)
        if not used:
            continue
        # The first key that was left out tells how many members each of the sample stands for.
        limit = key[first + SAMPLE] if starts[halo + 1] - first > SAMPLE else np.inf
        origin, spread, body = row_of(position, first), 0.0, np.cbrt(sizes[halo] / BODY_DENSITY)
        for row in range(used):
            away = offset(origin, row_of(position, first + row), period)
            spread += dot(away, away) / used
        unit = spacing or np.sqrt(spread / 2) / body or 1.0
        for row in range(used):
            away = offset(origin, row_of(position, first + row), period)
            for axis in range(3):
                points[axis, row] = away[axis] / unit
            stands_for = cost[first + row] / limit if cost[first + row] > limit > 0 else 1.0
            sources[0, row] = weight[first + row] * stands_for
            sources[1, row] = 1 / (
                SUPPORT * softening * (np.cbrt(stands_for) if stands_for > 1 else 1.0)
            )
        # Two rough potentials, of some of the sources, rule out three points in four.
        step, left = used // ROUGH_SOURCES + 1, used
        for row in range(used):
            rows[row] = row
            for axis in range(3):
                candidates[axis, row] = points[axis, row]
        for start in range(2 if step > 1 else 0):
            _sum_depths(
                points, sources, range(start, used, step), 0, np.inf, candidates, rows, left, depth
            )
            left = _keep_deeper(candidates, rows, left, depth)
        best = 0
        # The second time, neighbours that a bridge of particles joins to the body are left out.
        for reach in (np.inf, body):
            _sum_depths(
                points, sources, range(0, used, 1), best, reach, candidates, rows, left, depth
            )
            best = rows[depth[:left].argmax()]
        for axis in range(3):
            centres[halo, axis] = position[first + best, axis]


@inlined
def _sum_depths(
    points: np.ndarray,
    sources: np.ndarray,
    chosen: range,
    near: int,
    reach: float,
    candidates: np.ndarray,
    rows: np.ndarray,
    count: int,
    depth: np.ndarray,
) -> None:
    """The candidates' depths in the potential of the chosen points within `reach` of one."""
    for place in range(count):
        depth[place] = 0
    for source in chosen:
        x, y, z = points[0, source], points[1, source], points[2, source]
        if _squared(points, near, x, y, z) > reach * reach:
            continue
        inverse, own = sources[1, source], np.int32(source)
        scale = sources[0, source] * inverse
        for place in range(np.uint64((count + LANES - 1) // LANES * LANES)):
            distance = np.sqrt(_squared(candidates, place, x, y, z)) * inverse
            depth[place] += F(rows[place] != own) * scale * _softened(distance)


@inlined
def _keep_deeper(candidates: np.ndarray, rows: np.ndarray, count: int, depth: np.ndarray) -> int:
    """Move those that are at least as deep as the mean to the front, and count them."""
    total, kept = 0.0, 0
    for place in range(count):
        total += depth[place]
    for place in range(count):
        rows[kept] = rows[place]
        for axis in range(3):
            candidates[axis, kept] = candidates[axis, place]
        kept += not np.float64(depth[place]) * count < total
    return max(kept, 1)


@inlined
def _squared(points: np.ndarray, row: Any, x: F, y: F, z: F) -> F:
    dx, dy, dz = points[0, row] - x, points[1, row] - y, points[2, row] - z
    return dx * dx + dy * dy + dz * dz


@inlined
def _softened(u: F) -> F:
    """The depth of the potential of a cubic spline of unit mass and support: 1 / u outside it."""
    inverse, squared = F(1) / max(u, F(0.5)), u * u
    inner = F(2.8) - squared * (F(16 / 3) + squared * (F(6.4) * u - F(9.6)))
    outer = F(32 / 3) + u * (F(-16) + u * (F(9.6) - F(32 / 15) * u))
    outer = F(3.2) - F(1 / 15) * inverse - squared * outer
    return inverse if u >= F(1) else inner if u < F(0.5) else outer
