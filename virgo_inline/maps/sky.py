"""A source as it is seen from Earth."""

from typing import NamedTuple

import numpy as np

from ..constants import KILOPARSEC
from ..settings import UnitSettings

JANSKY = 1e-26  # in W/m²/Hz
ARCSECOND = np.pi / (180 * 3600)


class Sky(NamedTuple):
    """Where a source is put: its redshift, and its luminosity distance in kpc."""

    redshift: float
    distance: float

    @staticmethod
    def at(redshift: float, units: UnitSettings) -> Sky:
        """In the run's cosmology, or in that of Planck 2018 if it has none."""
        from astropy.cosmology import LambdaCDM, Planck18

        cosmology = Planck18
        if units.comoving and units.omega_matter:
            cosmology = LambdaCDM(100 * units.hubble, units.omega_matter, units.omega_lambda)
        return Sky(redshift, float(cosmology.luminosity_distance(redshift).to_value("kpc")))

    @property
    def arcsecond(self) -> float:
        """In physical kpc."""
        return ARCSECOND * self.distance / (1 + self.redshift) ** 2

    @property
    def flux(self) -> float:
        """The Jy that arrive from 1 W/Hz, which is emitted at a frequency 1 + z times as high."""
        metres = self.distance * KILOPARSEC / 100
        return (1 + self.redshift) / (4 * np.pi * metres**2) / JANSKY
