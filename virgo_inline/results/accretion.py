"""Each halo's part of the accretion shocks, which in the cosmic web are mostly one front."""

from collections.abc import Callable

import numpy as np

from ..geometry.vectors import dots, shortest, unit_vectors, wrapped
from ..physics.powers import POWERS
from .forest import Forest
from .host_halos import candidates, r200m
from .join import same_output

FARTHEST = 5.0  # in R200m: beyond that, a shock is a filament's or a sheet's
LEAST_OUTWARD = 0.5  # the cosine of its going away from the halo; a filament's runs sideways
PART = np.dtype(
    [
        ("output", "i8"),
        ("time", "f8"),
        ("halo", "u8"),
        ("shock_id", "i8"),
        *((name, "f8") for name in ("radius", "radius_r200m", "coverage", "area", "mach", *POWERS)),
    ]
)


def parts_by_halo(
    times: dict[int, float],
    patches_of: Callable[[int], np.ndarray],
    forest: Forest,
    density: float,
    box: np.ndarray,
) -> dict[str, np.ndarray]:
    """The columns of PART, for the outputs at `times`. Lengths are in the fronts' unit."""
    parts, output_of = [np.empty(0, PART)], forest.halos["output"].copy()
    for number, time in times.items():
        if (output := same_output(forest, number, time)) is None:
            continue
        halos = forest.halos[slice(*np.searchsorted(output_of, [output, output + 1]))]
        patches = patches_of(number)
        parts.append(
            _parts(patches[patches["is_accretion"]], halos[halos["mass"] > 0], density, box)
        )
        parts[-1]["output"], parts[-1]["time"] = number, time
    rows = np.concatenate(parts)
    return {name: rows[name] for name in PART.names or ()}


def _parts(patches: np.ndarray, halos: np.ndarray, density: float, box: np.ndarray) -> np.ndarray:
    """A patch is that halo's which is nearest in its own radii, if it runs away from that."""
    if not (len(patches) and len(halos)):
        return np.empty(0, PART)
    radii, best = np.full(len(patches), np.inf), np.zeros(len(patches), np.int64)
    size = r200m(halos["mass"], density)
    for near in candidates(halos, wrapped(patches["position"], box), box).T:
        away = shortest(patches["position"] - halos["position"][near], box)
        distance = np.where(near < 0, np.inf, np.sqrt(dots(away, away)) / size[near])
        radii, best = np.fmin(radii, distance), np.where(distance < radii, near, best)
    away = shortest(patches["position"] - halos["position"][best], box)
    outward = dots(unit_vectors(away), patches["normal"])
    rows = np.flatnonzero((radii < FARTHEST) & (outward > LEAST_OUTWARD) & (patches["area"] > 0))
    rows = rows[np.lexsort((radii[rows], best[rows]))]
    patches, radii, away, outward = patches[rows], radii[rows], away[rows], outward[rows]
    owners, owner = np.unique(best[rows], return_inverse=True)

    def sums(values: np.ndarray) -> np.ndarray:
        return np.bincount(owner, values, len(owners))

    parts = np.zeros(len(owners), PART)
    for name in ("area", *POWERS):
        parts[name] = sums(patches[name])
    parts["halo"] = halos["id"][owners]
    parts["mach"] = sums(patches["area"] * patches["mach"]) / parts["area"]
    # The radius is the median over directions, as seen from the halo's centre.
    angle = patches["area"] * outward / dots(away, away) / (4 * np.pi)
    parts["coverage"] = sums(angle)
    middle = np.searchsorted(angle.cumsum(), parts["coverage"].cumsum() - parts["coverage"] / 2)
    parts["shock_id"], parts["radius_r200m"] = patches["shock_id"][middle], radii[middle]
    parts["radius"] = radii[middle] * size[owners]
    return parts
