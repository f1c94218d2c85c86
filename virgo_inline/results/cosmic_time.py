"""An output's redshift and age, from its time. astropy does the cosmology."""

import numpy as np

from ..constants import GIGAYEAR
from ..settings import UnitSettings


def cosmic_times(time: np.ndarray, units: UnitSettings) -> dict[str, np.ndarray]:
    """The columns `redshift` and `age_gyr`, each as far as the units tell it.

    A run that is not comoving has no redshift, and its age is its own time.
    """
    if units.comoving is None:
        return {}
    if not units.comoving:
        if not (units.length_in_cm and units.velocity_in_cm_per_s and units.hubble):
            return {}
        seconds = units.length_in_cm / units.hubble / units.velocity_in_cm_per_s
        return {"age_gyr": time * seconds / GIGAYEAR}
    if not (units.hubble and units.omega_matter):
        return {"redshift": 1 / time - 1}
    from astropy.cosmology import LambdaCDM  # takes half a second

    cosmology = LambdaCDM(100 * units.hubble, units.omega_matter, units.omega_lambda)
    times, rows = np.unique(time, return_inverse=True)  # each age is an integral
    ages = cosmology.age(1 / times - 1).to_value("Gyr") if len(times) else times
    return {"redshift": 1 / time - 1, "age_gyr": ages[rows]}
