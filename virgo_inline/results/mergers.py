"""Which merger launched a front: one that it runs away from, and left at the right time."""

import numpy as np

from ..tables import extended
from .forest import Forest
from .host_halos import Sketch, weights

LEAST_RATIO = 0.05  # of the two masses
LEAST_OUTWARD = 0.8
# A front has travelled for between these multiples of distance over speed. A blast wave gives 0.4.
AGE_RANGE = (0.35, 1.5)
INFALL = 1.5  # cores meet within so many times their separation over the front's speed
LEAST_OVERLAP, CLEAR_LEAD = 0.1, 2.0


def major_mergers(forest: Forest) -> np.ndarray:
    """The mergers that can launch a front, with what `choose_merger` needs of each."""
    mergers, halos = forest.mergers(), forest.halos
    is_outermost = (halos["host"][mergers["halo"]] < 0) & (halos["host"][mergers["main"]] < 0)
    mergers = mergers[is_outermost & (mergers["mass_ratio"] >= LEAST_RATIO)]
    mass = weights(halos)
    return extended(
        mergers,
        before=halos["time"][mergers["minor"]],
        after=halos["time"][mergers["halo"]],
        apart=halos["position"][mergers["main"]] - halos["position"][mergers["minor"]],
        impact=np.cbrt(np.minimum(mass[mergers["main"]], mass[mergers["minor"]])),
    )


def carriers(forest: Forest, mergers: np.ndarray, output: int) -> np.ndarray:
    """The row of the halo that each merger has become by an output, or is about to be."""
    halos, carrier, rows = forest.halos, mergers["main"].copy(), np.arange(len(mergers))
    while len(rows):
        later = halos["descendant"][carrier[rows]]
        moves = (later >= 0) & (halos["output"][later] <= output)
        rows = rows[moves]
        carrier[rows] = later[moves]
    return carrier


def choose_merger(
    sketch: Sketch,
    time: float,
    speed: float,
    mergers: np.ndarray,
    places: np.ndarray,
    separations: np.ndarray,
    box: np.ndarray,
) -> int:
    """The row of the merger, now at `places`, that fits the front at `time` clearly best, or -1."""
    if not (len(mergers) and speed > 0):
        return -1
    distance, outward = sketch.seen_from(places, box)
    latest, earliest = (time - factor * distance / speed for factor in AGE_RANGE)
    # Finders join two haloes when they touch, which is well before their cores meet.
    first, last = mergers["before"], mergers["after"] + INFALL * separations / speed
    overlap = np.minimum(latest, last) - np.maximum(earliest, first)
    overlap /= np.maximum(np.minimum(latest - earliest, last - first), 1e-300)
    fits = (outward > LEAST_OUTWARD) & (overlap > LEAST_OVERLAP)
    score = np.where(fits, overlap * (outward - LEAST_OUTWARD) * mergers["impact"], 0)
    second, best = np.sort(np.append(score, 0))[-2:]
    return int(score.argmax()) if best > CLEAR_LEAD * second else -1
