"""The Sussing comparison's measures of how steady main branches are, and massive transients."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from .branches import sizes_of

LEAST_PARTICLES = (0, 100, 200, 1000)
TRANSIENT = 200  # particles: a branch that begins with so many has lost its past
QUALITY = np.dtype(
    [
        *((name, "i8") for name in ("level", "least_particles", "halos")),
        *((name, "f8") for name in ("branch_length", "transients")),
        ("links", "i8"),
        *((name, "f8") for name in ("mass_growth", "mass_growth_spread", "mass_fluctuation")),
    ]
)


def tree_quality(
    halos: np.ndarray, outputs: np.ndarray, first: np.ndarray, backwards: Iterable[int]
) -> np.ndarray:
    """A row for each level and least size. docs/merger-trees.md defines the measures.

    `first` has each output's first row, and `backwards` gives their places from the last.
    """
    age = outputs["age_gyr" if "age_gyr" in (outputs.dtype.names or ()) else "time"]
    classes, pointer = list(product((0, 1), LEAST_PARTICLES)), halos["main_progenitor"]
    sums = np.zeros((len(classes), 5))
    last = halos[first[-2] :][["level", "particles"]].copy()
    start = np.arange(first[-2], first[-1])  # of each last halo's branch, as far as it is traced
    born_with = last["particles"].copy()

    def place_of(rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(first, rows, "right") - 1

    def growth(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Beta from each halo's main progenitor, and the particles of the smaller of the two."""
        before = pointer[rows]
        (now, then), (end, begin) = (
            sizes_of(halos, rows, before),
            age[[place_of(rows), place_of(before)]],
        )
        beta = 2 / np.pi * np.arctan2((end + begin) * (now - then), (end - begin) * (now + then))
        return beta, np.minimum(halos["particles"][rows], halos["particles"][before])

    for place in backwards:
        rows = first[place] + np.flatnonzero(pointer[first[place] : first[place + 1]] >= 0)
        (beta, size), level = growth(rows), halos["level"][rows]
        longer = np.flatnonzero(pointer[pointer[rows]] >= 0)
        former_beta, former_size = growth(pointer[rows[longer]])
        xi = (beta[longer] - former_beta) / 2
        for row, (kind, least) in zip(sums, classes, strict=True):
            chosen = (level == kind) & (size >= least)
            steps, turns = beta[chosen], xi[chosen[longer] & (former_size >= least)]
            row += len(steps), steps.sum(), (steps**2).sum(), len(turns), (turns**2).sum()
        here = np.flatnonzero(place_of(start) == place)
        born_with[here], before = halos["particles"][start[here]], pointer[start[here]]
        start[here] = np.where(before < 0, start[here], before)
    length = len(outputs) - place_of(start)
    is_transient, found = (born_with >= TRANSIENT) & (length < len(outputs)), []
    for (links, total, squares, turns, turn_squares), (kind, least) in zip(
        sums, classes, strict=True
    ):
        chosen = (last["level"] == kind) & (last["particles"] >= least)
        if links or chosen.any():
            count, mean = chosen.sum() or np.nan, total / (links or np.nan)
            spread = np.sqrt(np.maximum(squares / (links or np.nan) - mean**2, 0))
            ends = chosen.sum(), length[chosen].sum() / count, is_transient[chosen].sum() / count
            found.append(
                (kind, least, *ends, links, mean, spread, np.sqrt(turn_squares / (turns or np.nan)))
            )
    return np.array(found, QUALITY)
