"""The radio emission of an output's surface, and its sums for each front."""

import numpy as np

from ..errors import VirgoError
from ..physics import radio
from ..settings import RadioSettings, UnitSettings
from ..settings.radio import OWN_FIELD

BANDS = radio.LOFAR_BAND, radio.L_BAND
NEEDS = "area_kpc2", "downstream_density_g_cm3", "downstream_temperature_k"


def power_name(frequency: float) -> str:
    """The column of the power at a frequency, such as `radio_power_144mhz_w_hz`."""
    return f"radio_power_{frequency / 1e6:.9g}mhz_w_hz".replace(".", "p")


LOW_POWER, POWER = map(power_name, BANDS)


def power_names(settings: RadioSettings) -> dict[str, float]:
    """The columns of powers, with their frequencies."""
    return {power_name(each): each for each in (*BANDS, *settings.frequencies)}


def uses_own_field(settings: RadioSettings, has_field: bool) -> bool:
    """Whether the field is the run's own. Its unit is never guessed."""
    if settings.magnetic_field != OWN_FIELD:
        has_numbers = (settings.field_microgauss, settings.field_slope) != (None, None)
        is_free = settings.magnetic_field == "auto" and not has_numbers
        return is_free and has_field and bool(settings.field_unit)
    if not has_field:
        raise VirgoError(
            "has kept no magnetic field, which needs gas with one and our own shock finder; "
            "choose another radio.magnetic_field"
        )
    if not settings.field_unit:
        raise VirgoError("needs radio.field_unit, for its own magnetic field")
    return True


def field_in_microgauss(unit: str, units: UnitSettings, scale_factor: float) -> float:
    """The size of one of the FIELD_UNITS."""
    if unit != "arepo":
        return {"gauss": 1e6, "microgauss": 1.0}[unit]
    density = units.mass_in_g / units.length_in_cm**3 * units.hubble**2
    return 1e6 * np.sqrt(density) * units.velocity_in_cm_per_s / scale_factor**2


def emission(
    surface: dict[str, np.ndarray],
    own_field: np.ndarray | None,
    molecular_weight: float,
    redshift: float,
    settings: RadioSettings,
) -> dict[str, np.ndarray]:
    """The radio columns of a surface that has the NEEDS. `own_field` is in µG."""
    area, density, temperature = (surface[name] for name in NEEDS)
    electrons, (field, slope) = radio.electron_density(density, molecular_weight), settings.scaling
    scaled = field * (electrons / radio.DENSITY_SCALE) ** slope
    strength = scaled if own_field is None else np.nan_to_num(own_field)  # NaN is no field at all
    state = electrons, temperature * radio.KEV_PER_KELVIN, strength
    with np.errstate(all="ignore"):
        power = radio.radio_power(
            area / 1e6, surface["mach"], *state, redshift, settings.efficiency
        )
    index = radio.spectral_index(surface["mach"])
    return {
        "electron_density_cm3": electrons,
        "magnetic_field_ug": strength,
        "spectral_index": index,
    } | {
        name: radio.at_frequency(power, index, frequency)
        for name, frequency in power_names(settings).items()
    }


def summed_emission(
    surface: dict[str, np.ndarray], place: np.ndarray, count: int, settings: RadioSettings
) -> dict[str, np.ndarray]:
    """The radio columns of `count` groups, in which each point has its `place`."""

    def sums(values: np.ndarray) -> np.ndarray:
        return np.bincount(place, np.nan_to_num(values), count)

    is_unknown = (sums(np.isfinite(surface[POWER])) == 0) & (sums(surface["area"]) > 0)
    powers = {
        name: np.where(is_unknown, np.nan, sums(surface[name])) for name in power_names(settings)
    }
    with np.errstate(all="ignore"):
        return powers | {
            "spectral_index": np.log(powers[LOW_POWER] / powers[POWER])
            / np.log(BANDS[1] / BANDS[0]),
            "radio_mach": sums(surface[POWER] * surface["mach"]) / powers[POWER],
        }
