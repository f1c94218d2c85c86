"""From the gas at a walk's two ends to a Mach number, if that gas has crossed a shock."""

import numpy as np

from ..cosmic_rays import jumps

WEAKEST_MACH = 1.1  # noise in settled gas gives less
HIGHEST_MACH = 1e4  # for gas with no heat at all
DISAGREEMENT = 1.5  # Mach - 1 is at most this times the lower of its two estimates
LEAST_COMPRESSION = 0.5  # of ln(density ratio) that the Mach number implies; SPH blurs the rest
# Smooth infall is fast and heats too, but keeps its entropy. Unless the compression is abrupt, a
# shock must show this share of the implied rise in ln(entropy), less what an atmosphere hides.
ENTROPY_SHARE, ENTROPY_SLACK = 0.5, 0.3


def measure_jump(
    speed: np.ndarray,
    energies: np.ndarray,
    densities: np.ndarray,
    is_abrupt: np.ndarray,
    gamma: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The Mach number, or 0 for no shock, and the upstream sound speed and density.

    `speed` is that at which the two ends converge. `energies` and `densities` are `(2, n)`,
    upstream first. `is_abrupt` says that the compression was fast, and ended within the walk.
    """
    coldest = (np.maximum(speed, 0) / jumps.velocity_jump(np.float64(HIGHEST_MACH), gamma)) ** 2
    squares = np.maximum(gamma * (gamma - 1) * energies, coldest)
    sound_speed, heating = np.sqrt(squares[0]), squares[1] / squares[0]
    # The first reads low where the gas expands behind the shock, the second high in an atmosphere.
    by_speed = jumps.mach_from_velocity(speed / sound_speed, gamma)
    by_heat = jumps.mach_from_temperature(heating, gamma)
    lower = np.minimum(by_speed, by_heat)
    mach = np.minimum(np.sqrt(by_speed * by_heat), 1 + DISAGREEMENT * (lower - 1))
    mach = np.maximum(mach, 1)
    density_ratio, compression = densities[1] / densities[0], jumps.density_ratio(mach, gamma)
    entropy = np.log(heating) - (gamma - 1) * np.log(density_ratio)
    implied = np.log(jumps.pressure_ratio(mach, gamma)) - gamma * np.log(compression)
    # At a contact, the density falls where the temperature rises.
    is_shock = (lower > WEAKEST_MACH) & (density_ratio > compression**LEAST_COMPRESSION)
    is_shock &= is_abrupt | (entropy > ENTROPY_SHARE * implied - ENTROPY_SLACK)
    # A ratio beyond the shock's own is the atmosphere's, and half of that lies ahead of the shock.
    density = densities[0] * np.sqrt(np.maximum(density_ratio / compression, 1))
    return np.where(is_shock, mach, 0), sound_speed, density
