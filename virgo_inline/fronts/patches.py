"""From particles to patches: small pieces of surface, each of some tens of linked particles.

Clutter links nothing and forms no patch. All later steps work on patches, whose normals and
Mach numbers are far less noisy, and of which there are few.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..geometry.compiled import kernel, plain
from ..geometry.hashing import hash_columns
from ..geometry.threads import over_rows, taken
from ..geometry.tree import Period, periods
from ..geometry.vectors import dot, dots, offset, row_of, shortest, unit_vectors, wrapped
from ..inputs.gas import Detections
from ..parallel.components import climb
from ..parallel.neighbourhood import Neighbourhood
from ..parallel.ranks import Ranks
from ..parallel.route import Numbering
from ..shocks.layer import Layer
from ..shocks.thresholds import LAYER_NEIGHBOURS
from ..store.schemas import PATCH
from ..tables import exact_sums
from .thresholds import (
    CORE,
    FEWEST_MEMBERS,
    HIGHEST_STRENGTH,
    LEAST_COVER,
    MEMBER_COSINE,
    MEMBER_HEIGHT,
    MEMBER_MACH_RATIO,
    SPACING_STEPS,
)

PRIORITY_BITS = 20  # that each of SPACING_STEPS has of a priority

# A patch during a refresh. Those of fronts and of unresolved shocks are then kept as a PATCH.
DRAFT = np.dtype(
    [
        *((name, PATCH[name]) for name in PATCH.names or ()),
        ("count", "i8"),  # of its particles
        ("strength", "f8"),  # their mean Mach - 1, which is low on the faces of a host's layer
        ("sampling", "f8"),  # detections per h cubed
        ("roughness", "f8"),  # the mean squared difference of raw and smoothed normals
        ("cover", "f8"),  # a first estimate of its area, in h squared, for linking
        ("ancestor", "i8"),  # the live front that it continues, or -1
        ("group", "i8"),  # tells fronts apart before they have IDs; -1 for none
        ("first_key", "u8"),  # the lowest key in that, which does not depend on the ranks
    ],
    align=True,
)


class Peaks(NamedTuple):
    members: np.ndarray  # rows of the gas
    numbers: np.ndarray  # of each one's peak particle
    sampling: np.ndarray  # of the gas's rows that are peaks
    numbering: Numbering


def find_peaks(
    gas: Detections, layer: Layer, near: Neighbourhood, box: np.ndarray, ranks: Ranks
) -> Peaks:
    """Which particles are in patches, and in which. Collective.

    Each particle points to its linked neighbour of highest priority, and a patch is all that leads
    to one peak. Priorities look random, which bounds patches even on a uniform front. They come
    from coarse distances between particles, so that the patches stay the same under other IDs,
    units, origins or noise in the Mach numbers. Only a lattice has ties for positions to settle.
    """
    priority, spacing = hash_columns(*gas.position.T), np.log(layer.spacing.clip(1e-6, 10))
    for steps in SPACING_STEPS:
        coarse = hash_columns(*np.floor(steps * spacing + 0.5).T + 0.0)
        priority = coarse << np.uint64(64 - PRIORITY_BITS) | priority >> np.uint64(PRIORITY_BITS)
    numbering, uphill = Numbering(ranks, len(gas)), np.empty(len(gas), np.int64)
    over_rows(
        _point_uphill,
        len(gas),
        near.rows,
        near.extend(gas.position),
        near.extend(layer.normal),
        near.extend(layer.mach),
        near.extend(priority),
        near.extend(gas.id),
        plain(gas.smoothing_length, np.float32),
        np.inf if gas.area is None else MEMBER_MACH_RATIO,
        periods(box),
        uphill,
    )
    members = np.flatnonzero(layer.normal.any(1))
    peak = near.extend(numbering.own)[uphill]
    sampling = _sampling(near, gas, members[uphill[members] == members])
    del uphill
    climb(numbering, peak, members)
    return Peaks(members, peak[members], sampling, numbering)


@kernel
def _point_uphill(
    first: int,
    last: int,
    neighbours: np.ndarray,
    position: np.ndarray,
    normal: np.ndarray,
    mach: np.ndarray,
    priority: np.ndarray,
    ids: np.ndarray,
    hsml: np.ndarray,
    mach_ratio: float,
    period: Period,
    uphill: np.ndarray,
) -> None:
    for row in range(first, last):
        best, here, own = row, row_of(position, row), row_of(normal, row)
        for place in range(LAYER_NEIGHBOURS if dot(own, own) else 0):
            other = neighbours[row, place]
            if other < 0:
                break
            if priority[other] < priority[best] or (
                priority[other] == priority[best] and ids[other] >= ids[best]
            ):
                continue
            height = dot(own, offset(here, row_of(position, other), period))
            if (
                dot(own, row_of(normal, other)) > MEMBER_COSINE
                and abs(height) < MEMBER_HEIGHT * hsml[row]
                and max(mach[row], mach[other]) < mach_ratio * min(mach[row], mach[other])
            ):
                best = other
        uphill[row] = best


def _sampling(near: Neighbourhood, gas: Detections, rows: np.ndarray) -> np.ndarray:
    """Detections per h cubed around the particles at `rows`; 0 for the others."""
    sampling = np.zeros(len(gas), np.float32)
    reach = np.maximum(near.reach[rows] / gas.smoothing_length[rows], 0.01)
    sampling[rows] = (near.rows[rows] >= 0).sum(1) / (4 / 3 * np.pi * reach**3)
    return sampling


def patches_of(gas: Detections, layer: Layer, found: Peaks, box: np.ndarray) -> np.ndarray:
    """The DRAFT patches whose peak particle is on this rank. Collective."""
    members, peaks, sampling, numbering = found
    route = numbering.route(peaks)

    def send(values: np.ndarray) -> np.ndarray:
        return route.send(taken(values, members))

    arrived = replace(gas, obliquity=None, pressure_ratio=None).apply(send)
    peaks, patch, count = np.unique(route.send(peaks), return_inverse=True, return_counts=True)
    peak = gas.take(peaks - numbering.first)
    scale = peak.smoothing_length.astype(np.float64)

    def mean(values: np.ndarray) -> np.ndarray:
        return (exact_sums(patch, values, len(count)).T / count).T

    away = shortest(arrived.position - peak.position[patch], box) / scale[patch, None]
    mach, error = send(layer.mach), arrived.normal - send(layer.normal)
    patches = np.zeros(len(count), DRAFT)
    patches["key"], patches["count"] = peak.id, count
    patches["position"] = wrapped(peak.position + mean(away.clip(-100, 100)) * scale[:, None], box)
    patches["normal"] = unit_vectors(mean(arrived.normal))
    patches["smoothing_length"] = scale * mean(
        (arrived.smoothing_length / scale[patch]).clip(0.1, 10)
    )
    patches["strength"] = mean(np.minimum(mach - 1, HIGHEST_STRENGTH))
    patches["sampling"] = sampling[peaks - numbering.first]
    patches["roughness"] = mean(dots(error, error))
    patches["cover"] = np.nan
    if arrived.area is not None:
        relative = (
            arrived.area * (arrived.smoothing_length / patches["smoothing_length"][patch]) ** 2
        )
        patches["cover"] = count * mean(relative.clip(0, 10)) + LEAST_COVER
    _set_shock(patches, patch, arrived, mach)
    return patches[count >= FEWEST_MEMBERS]


def _set_shock(patches: np.ndarray, patch: np.ndarray, gas: Detections, mach: np.ndarray) -> None:
    """Geometric means: over a host's core, or by area where our finder has measured that."""
    if gas.area is None:
        highest = np.zeros(len(patches), np.float32)
        np.maximum.at(highest, patch, mach)
        weight = (mach - 1 >= CORE * (highest[patch] - 1)).astype(np.float64)
    else:
        weight = gas.area.clip(1e-3, 10).astype(np.float64)

    def mean(values: np.ndarray | None) -> np.ndarray | float:
        if values is None:
            return np.nan
        logarithm = np.log(values, dtype=np.float64)
        counted = weight * np.isfinite(logarithm)
        terms = np.where(counted, logarithm, 0) * counted, counted
        total, count = (exact_sums(patch, 2**8 * each, len(patches)) for each in terms)
        return np.exp(total / count)

    with np.errstate(all="ignore"):
        patches["mach"] = np.maximum(mean(mach), 1)
        # A host's outliers have too high a speed as well, but the right sound speed.
        patches["sound_speed"] = mean(
            None if gas.shock_speed is None else gas.shock_speed / gas.mach
        )
        patches["upstream_density"] = mean(gas.upstream_density)
        patches["magnetic_field"] = mean(gas.downstream_field)
