"""Which halo each front belongs to: its host halo."""

from typing import NamedTuple

import numpy as np

from ..geometry.neighbours import nearest
from ..geometry.tree import build_tree
from ..geometry.vectors import dots, shortest, unit_vectors, wrapped

SAMPLE = 64  # patches that stand for a front
NEAREST = 4  # candidates from each range of masses, which spans a factor of 8
FARTHEST_RADII, FARTHEST_SPANS = 5, 5  # in the halo's R200m; without that, in the front's size
CLEAR_LEAD = 1.15  # in distance over radius, of the next halo


class Sketch(NamedTuple):
    """A few of a front's patches, each for an equal share of its area."""

    position: np.ndarray
    normal: np.ndarray
    span: float

    @staticmethod
    def of(patches: np.ndarray) -> Sketch:
        area = patches["area"].cumsum()
        rows = np.searchsorted(area, (np.arange(SAMPLE) + 0.5) / SAMPLE * area[-1])
        return Sketch(patches["position"][rows], patches["normal"][rows], np.sqrt(area[-1]))

    def seen_from(self, points: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The surface's mean distance from each point, and the mean cosine of its going away."""
        away = shortest(self.position - points[:, None], box)
        return np.sqrt(dots(away, away)).mean(1), dots(unit_vectors(away), self.normal).mean(1)


def weights(halos: np.ndarray) -> np.ndarray:
    """The masses, or the particle counts where any mass is not known."""
    return halos["mass"] if (halos["mass"] > 0).all() else np.maximum(halos["particles"], 1.0)


def r200m(mass: np.ndarray, density: float) -> np.ndarray:
    """The radius within which a mass has 200 times the mean density."""
    return np.cbrt(mass / (4 / 3 * np.pi * 200 * density))


def candidates(halos: np.ndarray, centres: np.ndarray, box: np.ndarray) -> np.ndarray:
    """For each centre, the rows of the nearest haloes of each size that have no host, or -1."""
    rows = np.flatnonzero((halos["host"] < 0) & np.isfinite(halos["position"]).all(1))
    tiers, found = np.floor(np.log2(weights(halos)[rows]) / 3), [np.full((len(centres), 1), -1)]
    for tier in np.unique(tiers):
        own = rows[tiers == tier]
        near = nearest(build_tree(wrapped(halos["position"][own], box), box), centres, NEAREST)[0]
        found.append(np.append(own, -1)[near])
    return np.hstack(found)


def choose_host_halo(
    sketch: Sketch, halos: np.ndarray, density: float, box: np.ndarray
) -> tuple[int, float, float, float]:
    """The candidate that is nearest in its own radii, or -1 if none is near or two are alike.

    Also its distance, that in R200m, and the mean cosine of the front's going away from it.
    """
    distance, outward = sketch.seen_from(halos["position"], box)
    density = density if (halos["mass"] > 0).all() else 0
    radii = distance / r200m(weights(halos), density or 1)
    order = np.argsort(radii)
    if len(order) and (len(order) == 1 or radii[order[1]] > CLEAR_LEAD * radii[order[0]]):
        best = order[0]
        if (
            radii[best] < FARTHEST_RADII
            if density
            else distance[best] < FARTHEST_SPANS * sketch.span
        ):
            return best, distance[best], radii[best] if density else np.nan, outward[best]
    return -1, np.nan, np.nan, np.nan
