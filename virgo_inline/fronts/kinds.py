"""Accretion shocks, where the cosmic web takes in cold gas, and the internal shocks within it."""

import numpy as np

from ..physics.frame import Frame
from .state import tracks_of
from .thresholds import INERTIA, SURE_ACCRETION, WARMEST_ACCRETION, WEAKEST_ACCRETION

KINDS = ("internal", "accretion")  # by `is_accretion`


def are_accretion(
    mach: np.ndarray, sound_speed: np.ndarray, frame: Frame, bias: np.ndarray | float = 1.0
) -> np.ndarray:
    """Which shocks are accretion shocks. Only a comoving run has any."""
    temperature = frame.temperature(sound_speed)
    weakest = np.where(np.isnan(temperature), SURE_ACCRETION, WEAKEST_ACCRETION)
    return frame.is_comoving & (mach >= weakest * bias) & ~(temperature > WARMEST_ACCRETION)


def set_kinds(patches: np.ndarray, tracks: np.ndarray, frame: Frame) -> None:
    """Fill in the patches' `is_accretion`, from their state and their ancestors."""
    was_accretion = tracks_of(tracks, patches["ancestor"])["is_accretion"]
    bias = np.where(patches["ancestor"] < 0, 1, np.where(was_accretion, 1 / INERTIA, INERTIA))
    patches["is_accretion"] = are_accretion(patches["mach"], patches["sound_speed"], frame, bias)
