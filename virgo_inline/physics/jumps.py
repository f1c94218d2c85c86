"""The Rankine-Hugoniot conditions of an ideal gas. Ratios are of downstream over upstream."""

import numpy as np


def density_ratio(mach: np.ndarray, gamma: float) -> np.ndarray:
    """The compression, which tends to 4 in a monatomic gas."""
    return (gamma + 1) / (gamma - 1 + 2 / mach**2)


def pressure_ratio(mach: np.ndarray, gamma: float) -> np.ndarray:
    """That of the thermal pressure."""
    return (2 * gamma * mach**2 - (gamma - 1)) / (gamma + 1)


def momentum_slope(compression: np.ndarray) -> np.ndarray:
    """The q of test particles' spectrum f(p) ~ p^-q, which tends to 4 in a strong shock."""
    return 3 * compression / np.maximum(compression - 1, 1e-6)


def velocity_jump(mach: np.ndarray, gamma: float) -> np.ndarray:
    """The change of the velocity along the normal, in upstream sound speeds."""
    return 2 / (gamma + 1) * (mach - 1 / mach)


def mach_from_velocity(jump: np.ndarray, gamma: float) -> np.ndarray:
    """The inverse of `velocity_jump`."""
    half = (gamma + 1) / 4 * jump
    return half + np.sqrt(half**2 + 1)


def mach_from_temperature(ratio: np.ndarray, gamma: float) -> np.ndarray:
    """The Mach number that raises the temperature by a ratio. It is quadratic in Mach squared."""
    linear = ((gamma + 1) ** 2 * ratio + (gamma - 1) ** 2 - 4 * gamma) / (4 * gamma * (gamma - 1))
    return np.sqrt(linear + np.sqrt(linear**2 + 1 / gamma))


def dissipated_share(mach: np.ndarray, gamma: float = 5 / 3) -> np.ndarray:
    """The share of the kinetic flux, half of density times speed cubed, that becomes heat."""
    mach = np.maximum(mach, 1, dtype=np.float64)
    compression = density_ratio(mach, gamma)
    excess = pressure_ratio(mach, gamma) - compression**gamma
    return np.maximum(2 * excess / (gamma * (gamma - 1) * mach**2 * compression), 0)
