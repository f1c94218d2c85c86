"""From the gas at a walk's start and its two ends to a shock, if that gas has crossed one."""

from typing import NamedTuple

import numpy as np

from ..physics import jumps
from .thresholds import (
    DISAGREEMENT,
    ENTROPY_SHARE,
    ENTROPY_SLACK,
    HIGHEST_MACH,
    LEAST_COMPRESSION,
    POLYTROPE,
    WEAKEST_MACH,
)


class Crossing(NamedTuple):
    """What some walks have met. Speeds are along the normal, against the upstream end."""

    speed: np.ndarray  # of the downstream end
    start_speed: np.ndarray
    energies: np.ndarray  # (2, n) of the upstream and the downstream end
    densities: np.ndarray  # likewise
    start_density: np.ndarray
    is_abrupt: np.ndarray  # the compression was fast, and ended within the walk
    is_confined: np.ndarray  # it began or ended within the walk


def measure_jump(crossing: Crossing, gamma: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The Mach number, or 0 for no shock; and the sound speed and density just ahead of it."""
    speed, (thin, dense) = np.maximum(crossing.speed, 0, dtype=np.float64), crossing.densities
    coldest = (speed / jumps.velocity_jump(np.array(HIGHEST_MACH), gamma)) ** 2
    cold, hot = np.maximum(gamma * (gamma - 1) * crossing.energies, coldest)  # sound speeds squared
    mach = _mach_number(speed, cold, hot, gamma)
    compression = jumps.density_ratio(mach, gamma)
    entropy = np.log(hot / cold) - (gamma - 1) * np.log(dense / thin)
    implied = np.log(jumps.pressure_ratio(mach, gamma)) - gamma * np.log(compression)
    # At a contact, the density falls where the temperature rises.
    is_shock = dense / thin > compression**LEAST_COMPRESSION
    least = ENTROPY_SHARE * implied - ENTROPY_SLACK * crossing.is_confined
    is_shock &= crossing.is_abrupt | (entropy > least)
    # In an atmosphere, the gas that meets the shock is denser and warmer than that at the walk's
    # end. The flux of mass is the same all through a shock, so the walk's start tells by how much.
    slowed = crossing.start_speed / (mach * np.sqrt(cold))
    density = crossing.start_density * (1 - slowed).clip(1 / compression, 1)
    # Where the two ends agree on it, there is no atmosphere, and they are the better measure.
    low, high = np.minimum(thin, dense / compression), np.maximum(thin, dense / compression)
    density = density.clip(low, high * (high / low) ** 2)
    cold *= np.maximum(density / thin, 1) ** POLYTROPE
    mach = _mach_number(speed, cold, hot, gamma)
    return np.where(is_shock & (mach > 1), mach, 0), np.sqrt(cold), density


def _mach_number(speed: np.ndarray, cold: np.ndarray, hot: np.ndarray, gamma: float) -> np.ndarray:
    """From the jumps in velocity and in temperature; 1 unless both show a shock."""
    # The first reads low where the gas expands behind the shock, the second high in an atmosphere.
    by_speed = jumps.mach_from_velocity(speed / np.sqrt(cold), gamma)
    by_heat = jumps.mach_from_temperature(hot / cold, gamma)
    lower = np.minimum(by_speed, by_heat)
    mach = np.minimum(np.sqrt(by_speed * by_heat), 1 + DISAGREEMENT * (lower - 1))
    return np.where(lower > WEAKEST_MACH, mach, 1)
