"""The last refresh's shocks, brought to a later time."""

import math

import numpy as np

from ..geometry.compiled import plain
from ..geometry.neighbours import nearest
from ..geometry.threads import CACHED_ROWS, in_small_parts
from ..geometry.tree import build_tree
from ..geometry.vectors import unit_vectors
from ..inputs.gas import Detections
from ..inputs.labels import Shocks
from .state import FrontState, expected_travel, moved, reach_of, tracks_of
from .thresholds import (
    LONGEST_TREND,
    MOST_GROWTH,
    SPEED_CHANGE,
    STAGE_GROWTH,
    STAGE_TRAVEL,
    STAGES_PER_DOUBLING,
    UNKNOWN_TRAVEL,
    VOTE_RADIUS,
    VOTERS,
    WIDENING,
)
from .voting import Voters, vote


class Outlook:
    """Patches are moved in stages, so that most steps cost in proportion to their particles."""

    def __init__(self, state: FrontState, box: np.ndarray) -> None:
        self.time, self.tracks = state.time, state.live_tracks
        self._patches, self._box, self._stage = state.patches, box, math.nan
        # From the tracks, which all ranks have, so that it does not matter which patches are here.
        known = self.tracks[np.isfinite(self.tracks["speed_error"])]
        speed = abs(known["speed"]) + np.linalg.norm(known["drift"], axis=1) + known["speed_error"]
        rates = (
            speed / known["smoothing_length"] / STAGE_TRAVEL,
            abs(known["growth"]) / STAGE_GROWTH,
        )
        self._stages_per_time = float(np.max(rates, initial=0))

    def shocks(self, gas: Detections, time: float, is_shocked: bool) -> Shocks:
        """The shocks where the gas is. It must lie closer to them unless it `is_shocked`."""
        if (stage := self._staged(time)) != self._stage:
            self._move_to(stage)
        if len(gas) <= CACHED_ROWS:
            return self._voted(gas, is_shocked)
        shocks = Shocks.none(len(gas))  # in parts, since each particle's voters take much room
        in_small_parts(lambda at: shocks.put(at, self._voted(gas.take(at), is_shocked)), len(gas))
        return shocks

    def _voted(self, gas: Detections, is_shocked: bool) -> Shocks:
        radius = VOTE_RADIUS * plain(gas.smoothing_length) + self._slack
        rows, _ = nearest(self._tree, gas.position, VOTERS, radius, ordered=False)
        return vote(gas, rows, self._voters, is_shocked).shocks(gas, self._voters)[0]

    def _staged(self, time: float) -> float:
        """The time of the nearest stage. It depends on no earlier call, nor on the rank."""
        stages = (time - self.time) * self._stages_per_time
        stride = 2.0 ** max(math.frexp(stages / STAGES_PER_DOUBLING)[1] - 1, 0) if stages else 1
        if whole := round(stages / stride) * stride:
            return self.time + whole / self._stages_per_time
        return math.nextafter(self.time, time)  # a front of unknown speed may be anywhere by then

    def _move_to(self, time: float) -> None:
        track = tracks_of(self.tracks, self._patches["shock_id"])
        travel, slack = _travel_range(self._patches["normal"], track, time)
        patches, longest = moved(self._patches, travel, self._box), LONGEST_TREND * track["window"]
        growth = track["growth"] * (time - track["seen"]).clip(-longest, longest)
        patches["mach"] = 1 + (patches["mach"] - 1) * np.exp(growth.clip(-MOST_GROWTH, MOST_GROWTH))
        widening = WIDENING * (abs(travel) + slack)
        self._voters = Voters.of(patches, patches["shock_id"], self._box, slack, widening)
        self._tree = build_tree(patches["position"], self._box, patches["key"])
        self._slack, self._stage = farthest_travel(self.tracks, time)[1].max(initial=0), time


def farthest_travel(tracks: np.ndarray, time: float) -> tuple[np.ndarray, np.ndarray]:
    """The travel and its slack, for the fastest direction of each front."""
    fastest = unit_vectors(tracks["drift"]) * np.copysign(1, tracks["speed"])[:, None]
    return _travel_range(fastest, tracks, time)


def _travel_range(
    normal: np.ndarray, tracks: np.ndarray, time: float
) -> tuple[np.ndarray, np.ndarray]:
    """The middle and the half-width of where each patch may be by now, along its normal."""
    travel, error = expected_travel(normal, tracks, time)
    low, high = np.multiply.outer(UNKNOWN_TRAVEL, reach_of(tracks) * np.sign(time - tracks["seen"]))
    unknown = error > abs(high - low) / 2
    slack = np.where(unknown, abs(high - low) / 2, error + SPEED_CHANGE * abs(travel))
    return np.where(unknown, (low + high) / 2, travel), slack
