"""How well the strength model gives what the full measurement does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..inputs.gas import Gas
from ..models.strength import Estimates, StrengthModel
from ..parallel.ranks import Ranks
from ..parallel.sums import Totals
from ..physics.frame import Frame
from .dimensionless import find_candidates
from .thresholds import (
    FAIR_ERROR,
    FEWEST_SCORED,
    LEAST_COVERED,
    LEAST_PROBABILITY,
    MOST_ERROR_GROWTH,
    MOST_FALSE,
    MOST_OUTSIDE,
    STRONG,
    WEAKEST_SCORED,
)


class Score(NamedTuple):
    """Of some Mach numbers against the measured ones, all by heating.

    Attributes
    ----------
    covered : the share of the shocked gas that is given any
    error : the mean of |ln(given / measured)| over that share
    false : the share of the gas given a STRONG one that is in no shock
    """

    covered: float
    error: float
    false: float

    @staticmethod
    def of(given: np.ndarray, measured: np.ndarray, heating: np.ndarray, ranks: Ranks) -> Score:
        """Over all ranks. Collective."""
        is_scored, is_strong = measured >= WEAKEST_SCORED, given > STRONG
        is_covered = is_scored & (given >= 1)
        miss = abs(np.log(np.maximum(given, 1) / np.maximum(measured, 1))) * is_covered
        terms = is_covered, miss, is_strong & (measured == 0), is_scored, is_covered, is_strong
        return Score(*_shares(heating, terms[:3], terms[3:], ranks))

    def __str__(self) -> str:
        return f"covered {self.covered:.2f}, error {self.error:.2f}, false {self.false:.2f}"


class Audit(NamedTuple):
    """What a refresh finds of the model."""

    model: Score
    finder: Score | None
    outside: float  # the share of the shocked gas that is outside what the model has learnt
    fault: str  # why it needs training again; empty if it does not

    def __str__(self) -> str:
        finder = f"; the host's finder has {self.finder}" if self.finder else ""
        return f"the model has {self.model}, and {self.outside:.0%} is new to it{finder}"


def shocked_mach(estimates: Estimates) -> np.ndarray:
    """The model's Mach numbers where it takes the gas to be shocked, and 0 elsewhere."""
    return np.maximum(estimates.mach, 1) * (estimates.probability > LEAST_PROBABILITY)


def finder_mach(gas: Gas, rows: np.ndarray) -> np.ndarray:
    """The host finder's Mach numbers of some rows, and 0 where it has found no shock."""
    mach = gas.mach[rows].astype(np.float32)
    return np.where((mach >= 1) & (mach < np.inf), mach, 0)


def audit(
    model: StrengthModel, gas: Gas, measured: np.ndarray, frame: Frame, ranks: Ranks
) -> Audit | None:
    """Compare with each particle's `measured` Mach number; None if few are shocked. Collective."""
    candidates = find_candidates(gas, frame, model.with_rate)
    measured, heating = measured[candidates.rows], candidates.heating(gas, model.with_rate)
    estimates = model.estimate(candidates.inputs)
    guessed, is_scored = shocked_mach(estimates), measured >= WEAKEST_SCORED
    counts = is_scored.sum(), (guessed > STRONG).sum(), bool(len(gas)) and gas.mach is not None
    scored, claimed, finders = ranks.reduce(counts)
    if max(scored, claimed) < FEWEST_SCORED:
        return None
    score, finder = Score.of(guessed, measured, heating, ranks), None
    (outside,) = _shares(heating, [is_scored & ~estimates.is_learnt], [is_scored], ranks)
    if finders:
        given = finder_mach(gas, candidates.rows) if len(gas) else measured
        finder = Score.of(given, measured, heating, ranks)
    faults = {
        "much of the shocked gas is unlike any that it has learnt": outside > MOST_OUTSIDE,
        "it finds shocks where there are none": score.false > MOST_FALSE,
        "it misses much of the shocked gas": score.covered < LEAST_COVERED,
        "its error has grown": score.error > max(FAIR_ERROR, MOST_ERROR_GROWTH * model.error),
        "the host's finder is better": bool(
            finder and finder.error < score.error and finder.covered >= score.covered
        ),
    }
    return Audit(score, finder, outside, next((each for each in faults if faults[each]), ""))


def _shares(
    heating: np.ndarray, parts: Sequence[np.ndarray], wholes: Sequence[np.ndarray], ranks: Ranks
) -> list[float]:
    totals = Totals(np.zeros(len(heating), np.intp), 1, ranks)
    above, below = totals.sums(*(heating * each for each in (*parts, *wholes))).reshape(2, -1)
    return (above / np.where(below > 0, below, np.inf)).round(4).tolist()
