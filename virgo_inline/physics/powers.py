"""What a shock's surface takes in and gives off, in the input's units."""

import numpy as np

from ..settings import CosmicRaySettings
from .jumps import dissipated_share

POWERS = ("kinetic_power", "dissipated_power", "proton_power", "electron_power")
# A part of a shock's surface that has one Mach number.
ELEMENT = np.dtype(
    [
        ("shock_id", "i8"),
        *((name, "f8") for name in ("mach", "area", *POWERS)),
        ("is_accretion", "?"),
    ]
)


def kinetic_flux(shock_speed: np.ndarray, upstream_density: np.ndarray) -> np.ndarray:
    """The power per area that flows into the shock."""
    return upstream_density.astype(np.float64) * shock_speed.astype(np.float64) ** 3 / 2


def flux_shares(
    mach: np.ndarray, protons: np.ndarray, electrons: np.ndarray, settings: CosmicRaySettings
) -> np.ndarray:
    """The `(n, 4)` POWERS as shares of the kinetic one, from efficiencies that are of the heat."""
    whole, dissipated = np.ones(len(mach)), dissipated_share(mach, settings.adiabatic_index)
    return np.column_stack([whole, dissipated, protons * dissipated, electrons * dissipated])
