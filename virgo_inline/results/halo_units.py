"""From a halo's numbers to physical ones. Nothing is guessed."""

from typing import NamedTuple

import numpy as np

from ..constants import KILOPARSEC, SOLAR_MASS
from ..settings import UnitSettings
from ..store.halo_schemas import LENGTH, MASS, PROPERTIES, SPEED, SPIN

PLACE = "place"  # a length that stays comoving
MEASURES = {"mass": MASS, "position": PLACE, **PROPERTIES, "peak_mass": MASS, "infall_mass": MASS}


class Unit(NamedTuple):
    """A physical unit: its name in a column, and its powers of length, mass, speed and of a."""

    ending: str
    powers: tuple[int, int, int, int]

    @property
    def needs(self) -> list[str]:
        """The settings of `units` that it depends on."""
        names = "length_in_cm", "mass_in_g", "velocity_in_cm_per_s", "comoving"
        needed = [name for name, power in zip(names, self.powers, strict=True) if power]
        return needed + ["hubble"] * any(self.powers[:2])


UNITS = {
    MASS: Unit("msun", (0, 1, 0, 0)),
    LENGTH: Unit("kpc", (1, 0, 0, 1)),
    PLACE: Unit("ckpc", (1, 0, 0, 0)),
    SPEED: Unit("km_s", (0, 0, 1, 0)),
    SPIN: Unit("kpc_km_s", (1, 0, 1, 0)),
}


def physical_halo_columns(
    columns: dict[str, np.ndarray], time: float, units: UnitSettings, left_out: dict[str, str]
) -> dict[str, np.ndarray]:
    """The physical columns for some of one output's. `left_out` gets what the others lack."""
    hubble, result = units.hubble or np.nan, {}
    bases = (
        units.length_in_cm / hubble / KILOPARSEC,
        units.mass_in_g / hubble / SOLAR_MASS,
        units.velocity_in_cm_per_s / 1e5,
        time if units.comoving else 1.0,
    )
    for name, values in columns.items():
        if unit := UNITS.get(MEASURES.get(name, "")):
            if lacks := [f"units.{each}" for each in unit.needs if each not in units.known]:
                left_out[f"{name}_{unit.ending}"] = ", ".join(lacks)
            else:
                result[f"{name}_{unit.ending}"] = values * np.prod(np.power(bases, unit.powers))
    return result
