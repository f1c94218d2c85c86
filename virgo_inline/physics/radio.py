"""The synchrotron power of a shock's electrons, by Hoeft & Brüggen (2007). See docs/radio.md."""

import numpy as np

from ..constants import BOLTZMANN, PROTON_MASS

# Their equation 32 is this many W/Hz for 1 Mpc², at the values below.
POWER_SCALE, DENSITY_SCALE, EFFICIENCY_SCALE, TEMPERATURE_SCALE = 6.4e27, 1e-4, 0.05, 7.0
L_BAND, LOFAR_BAND = 1.4e9, 1.44e8  # in Hz
BACKGROUND_FIELD = 3.24  # in µG: a field with the energy density of today's microwave background
KEV_PER_KELVIN, ELECTRON_KEV = BOLTZMANN / 1.602177e-9, 511.0
INJECTION, HIGHEST_ENERGY = 10, 1e7  # the spectrum runs from so many kT to this Lorentz factor
PSI_FIT = (-0.0584, 0.7027, -8.1902, 3.7016)  # to the tabulated Ψ, in powers of the slope - 2
WEAKEST_RADIO = 1.5  # the fit fails below this Mach number, where Ψ is under 1e-11


def spectral_index(mach: np.ndarray) -> np.ndarray:
    """That of the power summed behind the front, which goes as frequency^-index."""
    return np.where(mach >= WEAKEST_RADIO, 1 + _steepness(mach) / 2, np.nan)


def radio_power(
    area: np.ndarray,
    mach: np.ndarray,
    electrons: np.ndarray,
    temperature: np.ndarray,
    field: np.ndarray,
    redshift: float,
    efficiency: float,
) -> np.ndarray:
    """In W/Hz at L_BAND, from Mpc² and the downstream electrons per cm³, keV and µG."""
    background = BACKGROUND_FIELD * (1 + redshift) ** 2
    return (
        POWER_SCALE
        * area
        * (electrons / DENSITY_SCALE)
        * (efficiency / EFFICIENCY_SCALE)
        * (temperature / TEMPERATURE_SCALE) ** 1.5
        * field ** (2 + _steepness(mach) / 2)
        / (field**2 + background**2)
        * _psi(mach, temperature)
    )


def at_frequency(power: np.ndarray, index: np.ndarray, frequency: float) -> np.ndarray:
    """Powers at L_BAND, at another frequency in the source's frame."""
    return power * (frequency / L_BAND) ** -np.nan_to_num(index)


def electron_density(density: np.ndarray, molecular_weight: float) -> np.ndarray:
    """Per cm³, from g/cm³ of ionised hydrogen and helium."""
    hydrogen = np.clip((4 / molecular_weight - 3) / 5, 0, 1)
    return density * (1 + hydrogen) / (2 * PROTON_MASS)


def _steepness(mach: np.ndarray) -> np.ndarray:
    """The slope of the electrons' spectrum, less the 2 of a strong shock."""
    return 4 / (np.maximum(mach, WEAKEST_RADIO) ** 2 - 1)


def _psi(mach: np.ndarray, temperature: np.ndarray) -> np.ndarray:
    """All that depends on the shock's strength: near 1 for a strong one."""
    squared, steepness = np.maximum(mach, WEAKEST_RADIO) ** 2, _steepness(mach)
    entropy_ratio = (5 * squared - 1) / 4 * ((squared + 3) / (4 * squared)) ** (5 / 3)
    lowest = np.minimum(INJECTION * temperature / ELECTRON_KEV, HIGHEST_ENERGY / 10)
    energy = lowest**-steepness * -np.expm1(steepness * np.log(lowest / HIGHEST_ENERGY)) / steepness
    inflow = (1 - 1 / entropy_ratio) * np.sqrt((squared + 3) / (5 * squared - 1))
    psi = inflow / energy * np.exp(np.polyval(PSI_FIT, steepness))
    return np.where(mach < WEAKEST_RADIO, 0, psi)
