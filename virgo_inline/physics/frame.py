"""How the gas's numbers, in the conventions of a Gadget snapshot, become physical at one time."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..constants import BOLTZMANN, HUBBLE_RATE, PROTON_MASS
from ..errors import VirgoError
from ..settings import Settings, UnitSettings
from .jumps import density_ratio, momentum_slope, pressure_ratio

STATES = (
    "downstream_density",
    "upstream_temperature",
    "downstream_temperature",
    "compression",
    "momentum_slope",
)
COSMIC_FLOOR = 1e4  # in K: reionisation keeps the voids this warm, also where a run leaves it out


class UnknownUnitsError(VirgoError):
    """The gas cannot be measured without a unit that neither it nor the settings give."""


@dataclass(frozen=True)
class Frame:
    """Speeds are in the input's unit of velocity, and lengths in its comoving unit of length.

    Attributes
    ----------
    time : as the host gives it
    is_comoving : whether that is the scale factor
    expansion : the Hubble flow, as speed per length
    gamma : the adiabatic index
    kelvin : the temperature of gas with an internal energy of 1; NaN without a unit of velocity
    """

    time: float = 0.0
    is_comoving: bool = False
    expansion: float = 0.0
    gamma: float = 5 / 3
    kelvin: float = math.nan
    temperature_floor: float = 0.0

    @staticmethod
    def of(settings: Settings, units: UnitSettings, time: float) -> Frame:
        """That of a run at a time. What the units do not tell is NaN."""
        gamma, shocks = settings.cosmic_rays.adiabatic_index, settings.shocks
        speed = units.velocity_in_cm_per_s or math.nan
        kelvin = (gamma - 1) * shocks.molecular_weight * PROTON_MASS / BOLTZMANN * speed**2
        floor = shocks.temperature_floor
        if not units.comoving:
            return Frame(time, False, 0.0, gamma, kelvin, floor or 0.0)
        a, matter = time if time > 0 else math.nan, units.omega_matter or math.nan
        density = matter / a**3 + (1 - matter - units.omega_lambda) / a**2 + units.omega_lambda
        # Little h cancels, since the unit of length is divided by it.
        rate = HUBBLE_RATE * (units.length_in_cm or math.nan) / speed * math.sqrt(abs(density))
        floor = COSMIC_FLOOR if floor is None else floor
        return Frame(time, True, a * rate, gamma, kelvin, floor)

    @property
    def scale_factor(self) -> float:
        """1 in a run that is not comoving."""
        return self.time if self.is_comoving else 1.0

    @property
    def length_per_time(self) -> float:
        """How far a shock with a speed of 1 goes in a unit of the host's time."""
        return 1 / (self.time**2 * self.expansion) if self.is_comoving else 1.0

    def temperature(self, sound_speed: np.ndarray) -> np.ndarray:
        """In K, from a sound speed that is, like a shock's speed, times the scale factor."""
        with np.errstate(all="ignore"):
            squared = np.square(sound_speed / np.float64(self.scale_factor))
        return squared * (self.kelvin / (self.gamma * (self.gamma - 1)))

    def states(
        self,
        mach: np.ndarray,
        shock_speed: np.ndarray,
        upstream_density: np.ndarray,
        names: Collection[str] = STATES,
    ) -> dict[str, np.ndarray]:
        """Those STATES that the jump conditions give of the gas; 0 where the Mach number is."""
        is_shocked, mach = mach != 0, np.maximum(mach, 1, dtype=np.float64)
        compression = density_ratio(mach, self.gamma)
        formulae = {
            "downstream_density": lambda: upstream_density * compression,
            "upstream_temperature": lambda: self.temperature(shock_speed / mach),
            "downstream_temperature": lambda: (
                self.temperature(shock_speed / mach)
                * pressure_ratio(mach, self.gamma)
                / compression
            ),
            "compression": lambda: compression,
            "momentum_slope": lambda: momentum_slope(compression),
        }
        return {name: np.where(is_shocked, formulae[name](), 0) for name in STATES if name in names}

    @property
    def energy_floor(self) -> float:
        """The internal energy that colder gas is taken to have."""
        return self.temperature_floor and self.temperature_floor / self.kelvin


def require_units(settings: Settings, units: UnitSettings, time: float) -> None:
    """Refuse to measure gas whose Hubble flow or temperature floor would have to be guessed."""
    needed = ["velocity_in_cm_per_s"] if settings.shocks.temperature_floor else []
    if units.comoving:
        needed = ["length_in_cm", "velocity_in_cm_per_s", "omega_matter"]
        if not time > 0:
            raise VirgoError(f"the time is {time:g}, which is no scale factor")
    missing = [name for name in needed if not getattr(units, name)]
    if units.comoving is None and units.omega_matter:
        missing.append("comoving")
    if missing:
        names = ", ".join(f"units.{name}" for name in missing)
        raise UnknownUnitsError(
            f"to find shocks in this gas, the settings must give {names}, "
            "for the Hubble flow and the temperature floor"
        )
