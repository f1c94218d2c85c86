"""The mean spacing of the dark matter, and the mean density of all matter."""

import numpy as np

from ..constants import CRITICAL_DENSITY, KILOPARSEC, SOLAR_MASS
from ..inputs.members import Members
from ..inputs.particle_types import DARK_MATTER
from ..parallel.ranks import Ranks
from ..settings import UnitSettings
from .finder import FOLLOWERS

GADGET_MASS = 1e10 * SOLAR_MASS
WHOLE_BOX = 0.02  # a box whose mass is this close to Omega's holds all of its particles


def mean_spacing(members: Members, box: np.ndarray, units: UnitSettings, ranks: Ranks) -> float:
    """From the particle mass and the mean density, or else the count; 0 if unknown. Collective."""
    kind = np.full(len(members.id), DARK_MATTER) if members.type is None else members.type
    is_dark = kind == DARK_MATTER
    count, volume = ranks.total(int(is_dark.sum())), float(box.prod())
    if not count:
        return 0.0
    spacing = np.cbrt(volume / count)
    if members.mass is not None:
        chosen = is_dark, np.isin(kind, FOLLOWERS), True
        sums = ranks.reduce([members.mass.sum(where=each, dtype=np.float64) for each in chosen])
        # Rounded, since a sum's last digits depend on the ranks.
        dark, baryons, total = (float(f"{each:.9g}") for each in sums)
        density = _density_by_omega(total, volume, units)
        if density and not (volume and abs(total / volume / density - 1) < WHOLE_BOX):
            # Part of a box: a cut-out, or a zoom region without its surroundings.
            share = units.omega_baryon / units.omega_matter or baryons / (dark + baryons)
            spacing = np.cbrt(dark / count / density / (1 - share * (baryons > 0)))
        elif density or not units.omega_matter:
            spacing *= np.cbrt((dark + baryons) / total if total else 1)
    return float(spacing) if spacing > 0 else 0.0


def mean_density(members: Members, box: np.ndarray, units: UnitSettings, ranks: Ranks) -> float:
    """In the input's units, or 0. Units that are not given must fit the box's mass. Collective."""
    assert members.mass is not None
    total, volume = float(ranks.reduce(members.mass.sum(dtype=np.float64))), float(box.prod())
    density = _density_by_omega(total, volume, units)
    is_whole = density * volume > 0 and abs(total / volume / density - 1) < WHOLE_BOX
    return density if is_whole or (units.length_in_cm and units.mass_in_g) else 0.0


def _density_by_omega(total: float, volume: float, units: UnitSettings) -> float:
    """The mean density in the input's units, or 0.

    Where those are not given, Gadget's kpc and Mpc differ by 10^9 in it, so one at most can fit.
    """
    density = units.omega_matter * CRITICAL_DENSITY / (units.mass_in_g or GADGET_MASS)
    if units.length_in_cm:
        return density * units.length_in_cm**3
    densities = [density * length**3 for length in (KILOPARSEC, 1000 * KILOPARSEC)]
    return next((each for each in densities if 1e-7 < total / (each * volume or np.inf) < 2), 0.0)
