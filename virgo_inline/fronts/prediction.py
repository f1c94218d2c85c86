"""What `classify` uses between refreshes: the model while it is right, and then moved patches."""

from dataclasses import dataclass, replace

import numpy as np

from ..geometry.hashing import hash_columns
from ..inputs.gas import Detections, Gas
from ..inputs.labels import NO_FRONT, FrontIds, Labels, Shocks
from ..models.folder import Model
from ..parallel.domains import bounding_boxes, near_ranks
from ..parallel.ranks import Ranks
from ..parallel.route import Route
from ..parallel.sums import sum_by_key
from .outlook import Outlook, farthest_travel
from .state import FrontState, reach_of, tracks_of
from .thresholds import FARTHEST_TRAVEL, LEAST_AGREEMENT, LEAST_RECALL, VOTE_RADIUS

SAMPLE, SAMPLE_VALUES = 2**17, 2**24  # the model is checked on so many particles, or probabilities
MOST_SHARED_PATCHES = 2**17  # up to here every rank keeps all: 19 MB


@dataclass(frozen=True)
class Verdict:
    """How well a model gives the linked fronts."""

    agreement: float
    ids: np.ndarray | None  # the front of each of its classes; None if it may not be used


def judge(model: Model, gas: Gas, labels: Labels, state: FrontState, ranks: Ranks) -> Verdict:
    """Apply the model to a sample of each rank's detections, and compare. Collective."""
    chance = min(SAMPLE, SAMPLE_VALUES / (model.fronts + 1)) / max(ranks.total(len(gas)), 1)
    rows = np.flatnonzero(hash_columns(gas.mach, gas.normal[:, 0]) / 2.0**64 < chance)
    guess = model.classifier.predict(gas.position[rows], gas.normal[rows]).shock_id
    pairs = sum_by_key(
        np.column_stack([guess, labels.shock_id[rows]]), np.ones((len(rows), 1)), ranks
    )
    return ranks.from_first(lambda: _verdict(pairs, model.fronts, state.live_tracks["shock_id"]))


def _verdict(pairs: np.ndarray, classes: int, fronts: np.ndarray) -> Verdict:
    pairs = pairs[np.argsort(pairs["sums"][:, 0], kind="stable")]
    (guess, linked), count = pairs["key"].T, pairs["sums"][:, 0]
    ids = np.full(classes + 1, NO_FRONT)
    for each, front in zip(guess, linked, strict=True):  # the commonest comes last
        ids[each] = front if each >= 0 else NO_FRONT
    right, counted = count * (ids[guess] == linked), (guess >= 0) | (linked >= 0)
    agreement = right[counted].sum() / count[counted].sum() if counted.any() else 1.0
    slot = np.searchsorted(fronts, linked[linked >= 0])
    found, total = (np.bincount(slot, each[linked >= 0], len(fronts)) for each in (right, count))
    is_right = agreement >= LEAST_AGREEMENT and (found > LEAST_RECALL * total).all()
    return Verdict(round(float(agreement), 4), ids if is_right else None)


@dataclass(frozen=True)
class Predictor:
    """Labels one rank's detections at any time, without communication."""

    box: np.ndarray
    model: Model | None = None
    model_ids: np.ndarray | None = None
    outlook: Outlook | None = None  # with the patches that are near this rank
    covered: np.ndarray | None = None  # the bounds that those cover; None for everywhere
    is_calm: bool = False  # the last refresh found no shock on any rank

    @staticmethod
    def of_model(model: Model | None, box: np.ndarray) -> Predictor:
        """The model alone, as before the first refresh and in a frozen run."""
        return Predictor(box, model, np.r_[np.arange(model.fronts if model else 0), NO_FRONT])

    @staticmethod
    def of_fronts(
        state: FrontState, corners: np.ndarray, box: np.ndarray, ranks: Ranks
    ) -> Predictor:
        """The fronts near the `corners_of` all of this rank's gas. Collective."""
        missed = state.missed_tracks["shock_id"]
        patches, covered = state.patches[~np.isin(state.patches["shock_id"], missed)], None
        total = ranks.total(len(patches))
        if ranks.size == 1 or total <= MOST_SHARED_PATCHES:
            patches = ranks.gather(patches, everywhere=True)
        else:
            boxes = bounding_boxes(corners, ranks)
            # Once a front has gone further than its own size, old patches say little anyway.
            reach = reach_of(tracks_of(state.tracks, patches["shock_id"]))
            pairs = near_ranks(patches["position"], reach, boxes, box)
            patches, covered = Route(ranks, *pairs).send(patches), boxes[ranks.rank]
        outlook = Outlook(replace(state, patches=patches), box)
        return Predictor(box, outlook=outlook, covered=covered, is_calm=not total)

    def label(self, gas: Detections, time: float) -> tuple[Shocks, str, float]:
        """The shocks, what gave them, and the age of that; NaN where it is not known."""
        shocks, name, age = Shocks.none(len(gas)), "nothing", np.nan
        if self.outlook:
            shocks = self.outlook.shocks(gas, time, is_shocked=gas.normal is not None)
            name, age = "references", time - self.outlook.time
        may_guess = self.model_ids is not None and gas.normal is not None
        if self.model and may_guess and not self._has_moved(time):
            assert self.model_ids is not None
            guess = self.model.classifier.predict(gas.position, gas.normal)
            shock_id, name = self.model_ids[guess.shock_id], self.model.classifier.name
            shocks = shocks.named(FrontIds(shock_id, guess.confidence * (shock_id >= 0)), gas)
            age = np.nan if self.model.time is None else time - self.model.time
        return shocks, name, age

    def covers(self, gas: Gas) -> bool:
        """Whether the detections are where this rank's gas was at the refresh."""
        if self.covered is None:
            return True
        inside = near_ranks(gas.position, gas.smoothing_length, self.covered[None], self.box)[1]
        return len(inside) == len(gas)

    def _has_moved(self, time: float) -> bool:
        if self.outlook is None:
            return False
        travel, slack = farthest_travel(tracks := self.outlook.tracks, time)
        return bool((abs(travel) + slack > FARTHEST_TRAVEL * tracks["smoothing_length"]).any())


def corners_of(gas: Gas) -> np.ndarray:
    """Two opposite corners of a box around all that the gas's particles can reach."""
    if not len(gas):
        return np.empty((0, 3))
    margin = 2 * VOTE_RADIUS * np.fmax.reduce(gas.smoothing_length, initial=0)
    low, high = (
        np.array([each.reduce(along) for along in gas.position.T], np.float64)
        for each in (np.fmin, np.fmax)
    )
    return np.array([low - margin, high + margin])
