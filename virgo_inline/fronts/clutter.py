"""Tell a host finder's clutter from small fronts and unresolved shocks, and name its mistakes."""

import logging

import numpy as np

from ..parallel.ranks import Ranks
from ..parallel.sums import sum_by_key
from .thresholds import (
    FEWEST_COMPANIONS,
    FEWEST_IN_KERNEL,
    FULL_SAMPLING,
    MOST_REVERSED,
    ROUGHEST,
    SURE_AREA,
    THINNEST,
)

EDGES = 2.0 ** np.arange(-2, 14, 1 / 16)

log = logging.getLogger("virgo_inline")


def full_sampling(patches: np.ndarray, ranks: Ranks) -> float:
    """Detections per h cubed where all of the gas is detected. Collective."""
    counts = np.bincount(np.searchsorted(EDGES[:-1], patches["sampling"]), minlength=len(EDGES))
    below = np.cumsum(ranks.reduce(counts))
    return float(EDGES[np.searchsorted(below, FULL_SAMPLING * below[-1])])


def drop_thin_groups(patches: np.ndarray, min_area: float, sampling: float, ranks: Ranks) -> None:
    """Dissolve small groups of too few particles: clutter that happens to line up. Collective."""
    members = patches[patches["group"] >= 0]
    values = np.column_stack([members["cover"], members["count"]])
    totals = sum_by_key(members["group"][:, None], values, ranks, everywhere=True)
    area, count = totals["sums"].T
    thin = (area < SURE_AREA * min_area) & (count < THINNEST * min_area * sampling)
    patches["group"][np.isin(patches["group"], totals["key"][thin, 0])] = -1


def are_clutter(patches: np.ndarray, companions: np.ndarray) -> np.ndarray:
    """Which patches are neither on a front nor in an unresolved shock."""
    is_smooth = (patches["roughness"] < ROUGHEST) & (companions >= FEWEST_COMPANIONS)
    return (patches["group"] < 0) & ~is_smooth


def flag_small_kernels(fronts: np.ndarray, sampling: float) -> None:
    """Mark the catalogue's fronts as sparse, and say why, if smoothing lengths hold too few."""
    if len(fronts) and (held := 4 / 3 * np.pi * sampling) < FEWEST_IN_KERNEL:
        fronts["is_sparse"] = True
        log.warning(
            "a smoothing length holds at most %d detections. Unless the host's finder marks one "
            "layer of cells, it is not the kernel's support radius, and fronts may be joined",
            held,
        )


def warn_of_reversed_normals(fronts: np.ndarray) -> None:
    """A shell that grows against its normals, which point to its centre, is no shock."""
    is_reversed = (fronts["speed"] < 0) & (fronts["curvature_radius"] < 0)
    is_reversed &= fronts["kind"] == "internal"  # accretion shocks fall inwards, in a comoving box
    if fronts["area"][is_reversed].sum() > MOST_REVERSED * fronts["area"].sum():
        log.warning(
            "the fronts move against their normals, which must point the way a shock travels"
        )
