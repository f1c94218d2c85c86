"""A row for each front, and for each bin of Mach number, in the units of the input.

All is summed where the patches lie, so no rank ever holds a whole front.
"""

from functools import partial
from typing import Any

import numpy as np

from ..geometry.threads import in_small_parts
from ..geometry.vectors import dots, shortest, wrapped
from ..inputs.gas import Detections
from ..inputs.labels import NO_FRONT, Shocks
from ..parallel.ranks import Ranks
from ..parallel.sums import Totals, sum_by_key, sum_by_owner
from ..physics.jumps import dissipated_share
from ..physics.powers import POWERS, kinetic_flux
from ..store.schemas import FRONT, MACH_BIN
from ..tables import sum_rows_by_key
from .kinds import KINDS
from .state import middles, tracks_of
from .thresholds import HEAVIEST, SHARP_RADIUS, SMALL_AREA, SPARSE_SAMPLING

BINS_PER_DECADE = 20
FINE_BINS = 100  # in each of those, for the percentiles
PERCENTILES = {"mach_p10": 0.1, "mach_p50": 0.5, "mach_p90": 0.9}
WHOLE = 2.0**32  # what a front's bins add up to


def catalogue(
    surfaces: tuple[np.ndarray, np.ndarray],
    shocks: Shocks,
    height: np.ndarray,
    tracks: np.ndarray,
    box: np.ndarray,
    ranks: Ranks,
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The tables `fronts` and `mach_bins` on rank 0, and the unresolved shocks' totals. Collective.

    `surfaces` are all shocks as patches, and as ELEMENTs. `height` is each particle's above its
    layer's middle, in smoothing lengths. What is not known is NaN.
    """
    counted = _count_particles(shocks, height, ranks)
    ids, (particles, confidence, mach, variance) = counted["key"][:, 0], counted["sums"].T
    # A front that has won no particle is left out.
    patches, elements = surfaces
    patches = patches[np.isin(patches["shock_id"], ids)]
    if not (is_listed := np.isin(elements["shock_id"], [NO_FRONT, *ids])).all():
        elements = elements[is_listed]
    with np.errstate(all="ignore"):  # a frozen model's front may have no patches
        totals = Totals(np.searchsorted(ids, patches["shock_id"]), len(ids), ranks)
        fronts = _measured(patches, totals, box)
        fronts["shock_id"] = ids
        fronts, unresolved, bins = _distribution(elements, fronts, ranks)
    hsml, track = fronts["smoothing_length"], tracks_of(tracks, ids)
    fronts["particles"], fronts["confidence"] = particles, confidence / particles
    fronts["mach"] = np.where(np.isnan(fronts["mach"]), mach / particles, fronts["mach"])
    fronts["thickness"] = np.sqrt(12 * variance / particles) * hsml  # of an even layer
    speed = track["speed"] + dots(track["drift"], fronts["normal"])
    fronts["speed"] = np.where(track["window"] > 0, speed, np.nan)
    fronts["is_small"] = ~(fronts["area"] > SMALL_AREA * hsml**2)
    fronts["is_sharply_curved"] = abs(fronts["curvature_radius"]) < SHARP_RADIUS * hsml
    fronts["is_sparse"] = particles * hsml**2 < SPARSE_SAMPLING * fronts["area"]
    sums = {name: unresolved[name].sum() for name in ("area", *POWERS)}
    facts = {f"unresolved_{name}": None if np.isnan(each) else each for name, each in sums.items()}
    return {"fronts": fronts[: 0 if ranks.rank else None], "mach_bins": bins}, facts


def _count_particles(shocks: Shocks, height: np.ndarray, ranks: Ranks) -> np.ndarray:
    """Each front's particles, and their sums of confidence, Mach and height squared."""
    rows = np.flatnonzero(shocks.shock_id >= 0)
    terms = np.ones(len(rows), "f4"), shocks.confidence[rows], shocks.mach[rows], height[rows] ** 2
    values = np.column_stack(terms).clip(0, 1e3)
    return sum_by_key(shocks.shock_id[rows, None], values, ranks, everywhere=True)


def _sizes(rows: np.ndarray, totals: Totals) -> dict[str, np.ndarray]:
    """Each front's area and POWERS. Where a host gives no density, the mean flux stands in."""
    (area,) = totals.sums(rows["area"])
    fluxes = totals.means(rows["area"], *(rows[name] / rows["area"] for name in POWERS))
    return {"area": area} | dict(zip(POWERS, np.where(area > 0, fluxes * area, 0), strict=True))


def _measured(patches: np.ndarray, totals: Totals, box: np.ndarray) -> np.ndarray:
    """Each front's sums, and its means by area."""
    sizes, means = _sizes(patches, totals), partial(totals.means, patches["area"])
    area, speed = sizes["area"], patches["mach"] * patches["sound_speed"]
    fronts = np.zeros(len(area), FRONT)
    for name, values in sizes.items():
        fronts[name] = values
    columns = {"smoothing_length": patches["smoothing_length"], "shock_speed": speed}
    columns |= {name: patches[name] for name in ("upstream_density", "curvature", "is_accretion")}
    averaged = dict(zip(columns, means(*columns.values()), strict=True))
    fronts["curvature_radius"] = 1 / averaged.pop("curvature")
    fronts["kind"] = np.take(KINDS, averaged.pop("is_accretion") > 0.5)
    for name, values in averaged.items():
        fronts[name] = values
    # The centre is taken around the mean on a circle, which a periodic box does not disturb.
    position = middles(patches)
    angle = position * (2 * np.pi / np.where(box > 0, box, np.inf))
    sine, cosine, normal = np.split(
        means(*np.hstack([np.sin(angle), np.cos(angle), patches["normal"]]).T), 3
    )
    start = np.arctan2(sine, cosine).T * box / (2 * np.pi)
    centre = start + means(*shortest(position - start[totals.group], box).T).T
    fronts["centre"], fronts["normal"] = wrapped(centre, box), normal.T
    away = np.nan_to_num(shortest(position - centre[totals.group], box))
    end = totals.farthest(away, np.zeros(centre.shape))
    for _ in range(2):
        before, end = end, totals.farthest(away, end)
    fronts["extent"] = np.where(area > 0, np.sqrt(dots(end - before, end - before)), np.nan)
    return fronts


def _distribution(
    elements: np.ndarray, fronts: np.ndarray, ranks: Ranks
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The fronts with Mach numbers; the unresolved shocks by kind; and the bins, on rank 0."""
    count, unresolved = len(fronts), np.zeros(len(KINDS), FRONT)
    unresolved["shock_id"], unresolved["kind"] = NO_FRONT, KINDS
    front = np.searchsorted(fronts["shock_id"], elements["shock_id"])
    np.copyto(front, count + elements["is_accretion"], where=elements["shock_id"] < 0)
    totals, fronts = Totals(front, count + len(KINDS), ranks), np.concatenate([fronts, unresolved])
    sums = _sizes(elements, totals)
    for name, values in sums.items():
        fronts[name][count:] = values[count:]
    fronts["mach"] = totals.means(elements["area"], elements["mach"])[0]

    names, steps = ("area", "dissipated_power"), BINS_PER_DECADE * FINE_BINS

    def binned(part: slice) -> np.ndarray:
        some, own = elements[part], front[part]
        slot = np.floor(steps * np.log10(some["mach"])).astype(np.int64)
        # As shares of their front's sums, which are then exact.
        terms = np.column_stack([some[name] / sums[name][own] for name in names])
        return sum_rows_by_key(np.column_stack([own, slot]), WHOLE * np.nan_to_num(terms))

    fine = np.concatenate(in_small_parts(binned, len(elements)))
    fine = sum_by_owner(fine["key"], fine["sums"], ranks)
    for name, values in zip(PERCENTILES, _percentiles(fine, len(fronts), ranks), strict=True):
        fronts[name] = np.where(fronts["area"] > 0, 10 ** ((values + 0.5) / steps), np.nan)
    (front, slot), shares = fine["key"].T, fine["sums"] / WHOLE
    keys, place = np.unique(
        np.column_stack([front, slot // FINE_BINS]), axis=0, return_inverse=True
    )
    (front, slot), bins = keys.T, np.zeros(len(keys), MACH_BIN)
    bins["shock_id"], bins["kind"] = fronts["shock_id"][front], fronts["kind"][front]
    bins["mach_low"], bins["mach_high"] = 10 ** ((slot + np.array([[0], [1]])) / BINS_PER_DECADE)
    for name, values in zip(names, shares.T, strict=True):
        bins[name] = np.bincount(place, values, len(bins)) * fronts[name][front]
    bins, front = ranks.gather(bins), ranks.gather(front)
    bins = bins[np.argsort(front, kind="stable")]
    return fronts[:count], fronts[count:], bins[bins["area"] > 0]


def _percentiles(fine: np.ndarray, count: int, ranks: Ranks) -> np.ndarray:
    """For each of the PERCENTILES and each front, the fine bin that it is in. Collective."""
    (front, slot), slots = fine["key"].T, np.zeros((len(PERCENTILES), count), np.int64)
    own, starts = np.unique(front, return_index=True)
    # Whole numbers, so that it does not matter which other fronts are here.
    below = np.r_[0, np.rint(fine["sums"][:, 0]).astype(np.int64).cumsum()]
    for row, share in zip(slots, PERCENTILES.values(), strict=True):
        row[own] = slot.take(
            np.searchsorted(below[1:], below[starts] + int(share * WHOLE)), mode="clip"
        )
    return ranks.reduce(slots)


def rejected_share(gas: Detections, shocks: Shocks, gamma: float, ranks: Ranks) -> float | None:
    """The share of all detections' dissipation that is clutter's, on rank 0. Collective.

    Clutter has no area to measure, so here every particle counts with its smoothing length squared.
    """
    if gas.shock_speed is None or gas.upstream_density is None:
        return None
    with np.errstate(all="ignore"):
        power = dissipated_share(gas.mach, gamma) * np.square(gas.smoothing_length, dtype="f8")
        power *= kinetic_flux(gas.shock_speed, gas.upstream_density)
    # Summed apart for each power of two, which is exact over any range.
    rows = np.flatnonzero(np.isfinite(power) & (power > 0))
    mantissa, exponent = np.frexp(power[rows])
    keys = 2 * exponent.astype(np.int64) + (shocks.mach[rows] == 0)
    sums = sum_by_key(keys[:, None], np.column_stack([mantissa, np.ones(len(rows))]), ranks)
    if not len(sums):
        return None
    (exponent, is_rejected), (mantissa, count) = np.divmod(sums["key"][:, 0], 2), sums["sums"].T
    highest = exponent[np.searchsorted(count.cumsum(), HEAVIEST * count.sum())]
    totals = np.ldexp(mantissa, np.minimum(exponent, highest))
    return float((totals * is_rejected).sum() / totals.sum())
