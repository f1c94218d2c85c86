"""What is remembered of the fronts between refreshes, and where that puts them at another time."""

from dataclasses import dataclass, field

import numpy as np

from ..geometry.vectors import dots, wrapped
from ..store.schemas import EVENT, PATCH, TRACK
from .thresholds import ACCRETION_REACH


@dataclass(frozen=True)
class FrontState:
    """The fronts as last seen. `patches` are spread over the ranks; the rest is on every rank."""

    time: float = -np.inf
    next_id: int = 0
    tracks: np.ndarray = field(default_factory=lambda: np.empty(0, TRACK))  # in order of ID
    patches: np.ndarray = field(default_factory=lambda: np.empty(0, PATCH))
    events: np.ndarray = field(default_factory=lambda: np.empty(0, EVENT))  # since `last_output`
    last_output: int = -1

    @property
    def live_tracks(self) -> np.ndarray:
        """The fronts that the last refresh found."""
        return self.tracks[self.tracks["missed_refreshes"] == 0]

    @property
    def missed_tracks(self) -> np.ndarray:
        """The fronts that it missed, and that may return."""
        return self.tracks[self.tracks["missed_refreshes"] > 0]

    def are_live(self, patches: np.ndarray) -> np.ndarray:
        """Which of some patches are of those fronts."""
        return np.isin(patches["shock_id"], self.live_tracks["shock_id"])


def tracks_of(tracks: np.ndarray, shock_id: np.ndarray) -> np.ndarray:
    """The track of each ID. One that has none, such as an unresolved shock's, is at rest."""
    rows = np.searchsorted(tracks["shock_id"], shock_id)
    tracks = np.concatenate([tracks, np.zeros(1, TRACK)])
    return tracks[np.where(tracks["shock_id"][rows] == shock_id, rows, -1)]


def reach_of(tracks: np.ndarray) -> np.ndarray:
    """The length in proportion to which each front may have moved, if its speed is not known."""
    longest = np.where(tracks["is_accretion"], ACCRETION_REACH * tracks["smoothing_length"], np.inf)
    return np.minimum(tracks["span"], longest)


def expected_travel(
    normal: np.ndarray, tracks: np.ndarray, time: float
) -> tuple[np.ndarray, np.ndarray]:
    """How far each patch should have gone along its normal, and the error of that.

    `tracks` has a row for each patch. The error is infinite where the speed is not known.
    """
    elapsed = time - tracks["seen"]
    travel = (tracks["speed"] + dots(tracks["drift"], normal)) * elapsed
    return travel, np.where(elapsed == 0, 0, tracks["speed_error"]) * abs(elapsed)


def middles(patches: np.ndarray) -> np.ndarray:
    """The middle of the layer at each patch."""
    return patches["position"] + patches["height"][:, None] * patches["normal"]


def moved(patches: np.ndarray, travel: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The patches, each moved along its normal."""
    result = patches.copy()
    result["position"] = wrapped(patches["position"] + patches["normal"] * travel[:, None], box)
    return result
