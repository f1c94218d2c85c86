"""From the input's numbers to physical ones, in Gadget's conventions. Nothing is guessed."""

from typing import Any

import numpy as np

from ..constants import CRITICAL_DENSITY, KILOPARSEC
from ..physics.frame import Frame
from ..settings import Settings, UnitSettings
from .cosmic_time import cosmic_times

# A unit's name in a column; its powers of length, mass and speed; and its size in cgs.
KPC, KPC2 = ("kpc", (1, 0, 0), KILOPARSEC), ("kpc2", (2, 0, 0), KILOPARSEC**2)
KM_S, G_CM3, ERG_S = ("km_s", (0, 0, 1), 1e5), ("g_cm3", (-3, 1, 0), 1), ("erg_s", (-1, 1, 3), 1)
UNIT_OF = {
    "area": KPC2,
    **dict.fromkeys(["extent", "thickness", "curvature_radius", "host_distance", "radius"], KPC),
    "position": KPC,
    "shock_speed": KM_S,
    **dict.fromkeys(["upstream_density", "downstream_density"], G_CM3),
    **dict.fromkeys(["kinetic_power", "dissipated_power", "proton_power", "electron_power"], ERG_S),
}
UNIT_OF |= {f"unresolved_{name}": unit for name, unit in UNIT_OF.items() if unit in (KPC2, ERG_S)}
BOTH_FIELDS = "the gas's shock speed and upstream density"
# These are given in physical units or not at all, since in comoving ones they mislead.
FIELDS_OF = {
    "shock_speed": "the gas's shock speed",
    **dict.fromkeys(["upstream_density", "downstream_density"], "the gas's upstream density"),
}
FIELDS_OF |= {name: BOTH_FIELDS for name, unit in UNIT_OF.items() if unit is ERG_S}


def physical_columns(
    columns: dict[str, np.ndarray], units: UnitSettings, has_times: bool, left_out: dict[str, str]
) -> dict[str, np.ndarray]:
    """The columns of a table with `time`, with physical ones. `left_out` gets what those lack."""
    time, result = columns["time"], {}
    scale = np.ones(len(time))
    if units.comoving:
        scale = time if has_times else scale * np.nan
    hubble = units.hubble or np.nan
    bases: dict[str, Any] = {
        "length_in_cm": units.length_in_cm * scale / hubble,
        "mass_in_g": units.mass_in_g / hubble,
        "velocity_in_cm_per_s": units.velocity_in_cm_per_s / scale,  # for a shock's speed
    }
    for name, values in columns.items():
        if name not in FIELDS_OF:
            result[name] = values
        if name not in UNIT_OF:
            continue
        ending, powers, size = UNIT_OF[name]
        needed = [base for base, power in zip(bases, powers, strict=True) if power]
        needed += ["hubble"] * any(powers[:2])
        lacks = [f"units.{each}" for each in needed if not getattr(units, each)]
        lacks += ["units.comoving"] * int(
            units.comoving is None and not (has_times and (time == 1).all())
        )
        lacks += ["input.times, at labelling"] * int(bool(units.comoving) and not has_times)
        if name in FIELDS_OF and len(values) and np.isnan(values).all():
            lacks.append(FIELDS_OF[name])
        if lacks:
            left_out[f"{name}_{ending}"] = ", ".join(lacks)
            continue
        for base, power in zip(bases.values(), powers, strict=True):
            values = (values.T * np.float64(base) ** power).T
        result[f"{name}_{ending}"] = values / size
    return result


def kiloparsecs(time: Any, units: UnitSettings, has_times: bool) -> np.ndarray:
    """The physical kpc in the input's unit of length, at some times; NaN where not known."""
    time = np.atleast_1d(time)
    columns = physical_columns({"time": time, "radius": np.ones(len(time))}, units, has_times, {})
    return columns.get("radius_kpc", np.full(len(time), np.nan))


def densities(time: float, units: UnitSettings, has_times: bool) -> tuple[str, float]:
    """The best unit of density that is known at a time, and how many of it the input's is."""
    columns = {"time": np.array([time]), "upstream_density": np.ones(1)}
    factor = physical_columns(columns, units, has_times, {}).get("upstream_density_g_cm3")
    return ("input units", 1.0) if factor is None else ("g cm⁻³", float(factor[0]))


def times_of(time: np.ndarray, units: UnitSettings, has_times: bool) -> dict[str, np.ndarray]:
    """The columns `redshift` and `age_gyr`, as far as they are known."""
    return cosmic_times(time, units) if has_times else {}


def motion_columns(
    fronts: dict[str, np.ndarray], units: UnitSettings, has_times: bool
) -> dict[str, np.ndarray]:
    """The fronts' places in kpc, and their peculiar speeds through the box in km/s, if known."""
    if "extent_kpc" not in fronts:
        return {}
    time, length = fronts["time"], kiloparsecs(fronts["time"], units, has_times)
    columns = {"centre_kpc": fronts["centre"] * length[:, None]}
    columns["smoothing_length_kpc"] = fronts["smoothing_length"] * length
    if has_times and units.velocity_in_cm_per_s and (units.omega_matter or not units.comoving):
        rate = np.ones(len(time))
        if units.comoving:  # its speeds are per scale factor
            times, rows = np.unique(time, return_inverse=True)
            rate = np.array([a * Frame.of(Settings(), units, a).expansion for a in times])[rows]
        columns["speed_km_s"] = fronts["speed"] * rate * units.velocity_in_cm_per_s / KM_S[2]
    return columns


def mean_density(units: UnitSettings) -> float:
    """That of all matter, in the input's comoving units; 0 where it is not known."""
    if not (units.comoving and units.mass_in_g):
        return 0.0
    return units.omega_matter * CRITICAL_DENSITY * units.length_in_cm**3 / units.mass_in_g
