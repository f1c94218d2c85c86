"""What the strength model learns from: a sample of the gas, with the full measurement's answers."""

from dataclasses import dataclass

import numpy as np

from virgo_inline.inputs.digests import tie_breakers
from virgo_inline.inputs.gas import Detections, Gas
from virgo_inline.models.strength import ABSENT, FINDER, GRADIENT, HEATING, INPUTS
from virgo_inline.parallel.ranks import Ranks
from virgo_inline.parallel.sums import Totals
from virgo_inline.physics.frame import Frame
from virgo_inline.shocks.dimensionless import find_candidates

from ..subset import lottery

# Of the weight, goes by heating, as cosmic rays do. The rest goes by particle, for the thin gas.
BY_HEATING = 0.8
HELD_OUT = 0.1
FEWEST_SHOCKED = 300  # lessons: fewer make no model

LESSON = np.dtype(
    [
        ("ticket", "f8"),  # from 0 to 1: its place in a shuffle
        ("inputs", "f8", len(INPUTS)),
        ("mach", "f8"),  # 0 outside shocks
        ("sound_speed", "f8"),  # upstream, over the particle's own; likewise the density
        ("density", "f8"),
        ("weight", "f8"),  # in training
        ("heating", "f8"),  # in scores
    ]
)


@dataclass(frozen=True)
class Teacher:
    """One snapshot's whole gas with its gradients, and the shocks that were found at some rows."""

    gas: Gas
    rows: np.ndarray
    shocked: Detections
    frame: Frame

    def lessons(self, count: int, with_rate: bool, seed: int, ranks: Ranks) -> np.ndarray:
        """Up to `count` LESSONs in random order, on rank 0. Collective."""
        gas, shocked = self.gas, self.shocked
        candidates = find_candidates(gas, self.frame, with_rate)
        heating, rows = candidates.heating(gas, with_rate), candidates.rows
        totals = Totals(np.zeros(len(rows), np.intp), 1, ranks)
        total, particles = totals.sums(heating, np.ones(len(rows)))[:, 0]
        heating /= total or 1
        weight = BY_HEATING * heating + (1 - BY_HEATING) / (particles or 1)
        chance = np.minimum(count * weight, 1)
        keys = tie_breakers(gas.id[rows], gas.position[rows])
        (chosen,) = (lottery(keys, seed) < chance).nonzero()

        answers = np.zeros((3, len(gas)), np.float32)
        if len(shocked):
            assert shocked.shock_speed is not None
            sound_speed = shocked.shock_speed / shocked.mach / self.frame.scale_factor
            answers[:, self.rows] = shocked.mach, sound_speed, shocked.upstream_density
        lessons = np.zeros(len(chosen), LESSON)
        lessons["mach"], lessons["sound_speed"], lessons["density"] = answers[:, rows[chosen]]
        lessons["sound_speed"] /= candidates.sound_speed[chosen]
        lessons["density"] /= gas.density[rows[chosen]].astype(np.float32)
        lessons["ticket"] = lottery(keys[chosen], seed + 1)
        lessons["inputs"] = candidates.inputs[:, chosen].T
        lessons["weight"], lessons["heating"] = (
            each[chosen] / chance[chosen] for each in (weight, heating)
        )
        lessons = ranks.gather(lessons)
        return lessons[np.argsort(lessons["ticket"])]


def split(lessons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those to train on, and those to test on."""
    is_held_out = lessons["ticket"] < HELD_OUT
    return lessons[~is_held_out], lessons[is_held_out]


def without(inputs: np.ndarray, *, finder: bool = False, gradient: bool = False) -> np.ndarray:
    """`(n, 7)` inputs as a host would give them that has no finder, or no pressure gradient."""
    inputs = inputs.copy()
    inputs[:, FINDER : None if finder else FINDER] = ABSENT
    inputs[:, GRADIENT : GRADIENT + gradient] = ABSENT
    return inputs


def has(lessons: np.ndarray, column: int) -> bool:
    """Whether any of them has one of the inputs that may be absent."""
    assert column >= HEATING
    return bool((lessons["inputs"][:, column] != ABSENT).any())
