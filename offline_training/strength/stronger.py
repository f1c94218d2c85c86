"""Lessons in stronger shocks than a snapshot has, made from its own by the jump conditions.

Shocks strengthen as they run into thin gas, so a model soon meets stronger ones than it has learnt.
A shock with the same jump in velocity, in colder gas, has much the same profile and a higher Mach
number. Each particle keeps its place between the upstream and the downstream temperature.
"""

from collections.abc import Callable

import numpy as np

from virgo_inline.models.strength import ABSENT, COMPRESSION, CURL, FINDER, GRADIENT, HEATING
from virgo_inline.physics import jumps

MOST_FACTOR = 3.0  # on Mach - 1
WEAKEST = 0.4  # a quantile: weaker shocks would only blur the real lessons above them
WEIGHT = 0.5  # of a made lesson, against the real one


def stronger(lessons: np.ndarray, gamma: float, random: np.random.Generator) -> np.ndarray:
    """One more lesson for each that is in one of the stronger shocks."""
    made = lessons[lessons["mach"] > 1]
    weakest = np.quantile(made["mach"], WEAKEST, weights=made["weight"], method="inverted_cdf")
    made = made[made["mach"] >= weakest]
    old = made["mach"].copy()
    new = 1 + (old - 1) * MOST_FACTOR ** random.random(len(made))

    def ratio(of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return of(new) / of(old)

    def heating(mach: np.ndarray) -> np.ndarray:
        return jumps.pressure_ratio(mach, gamma) / jumps.density_ratio(mach, gamma) - 1

    # Temperatures are over the particle's own, as it was.
    cooling = ratio(lambda mach: jumps.velocity_jump(mach, gamma)) ** -2
    cold, slope = made["sound_speed"] ** 2, cooling * ratio(heating)

    def cooled(temperature: np.ndarray | float) -> np.ndarray:
        excess = temperature - cold
        return np.where(excess > 0, cooling * cold + slope * excess, cooling * temperature)

    own, inputs = cooled(1.0), made["inputs"].T
    squeezing = ratio(lambda mach: np.log(jumps.density_ratio(mach, gamma)))
    dissipation = ratio(lambda mach: jumps.dissipated_share(mach, gamma) * mach**3) * cooling**1.5
    steepening = ratio(lambda mach: np.log(jumps.pressure_ratio(mach, gamma)))
    inputs[[COMPRESSION, CURL]] /= np.sqrt(own)
    for row, factor in ((HEATING, dissipation / own**1.5), (GRADIENT, steepening * slope / own)):
        inputs[row] *= np.where(inputs[row] == ABSENT, 1, factor)
    # A host's finder takes its upstream state from within the layer.
    is_flagged = (inputs[FINDER:] > 0).all(0)
    mach, density, sound_speed = np.where(is_flagged, inputs[FINDER:], 1)
    sampled = cooled(sound_speed**-2)
    flagged = mach / sound_speed / np.sqrt(sampled), density**squeezing, np.sqrt(own / sampled)
    inputs[FINDER:] = np.where(is_flagged, flagged, inputs[FINDER:])

    made["mach"], made["sound_speed"] = new, np.sqrt(cooling * cold / own)
    made["density"] **= squeezing
    made["weight"] *= WEIGHT
    return made
