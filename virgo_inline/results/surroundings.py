"""A run's haloes as its fronts see them: at their times, and in their unit of length."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .forest import Forest
from .host_halos import r200m
from .join import same_output
from .lineage import Lineage

HOST_MASSES = "mass_msun", "m200c_msun", "m500c_msun"


@dataclass(frozen=True)
class Surroundings:
    """`scale` takes the haloes' positions to the fronts' unit.

    `density` is the mean one of matter, in that and the haloes' unit of mass; 0 if not known.
    """

    lineage: Lineage
    scale: float
    density: float

    @cached_property
    def forest(self) -> Forest:
        """All haloes without their properties, and their mergers."""
        return Forest.outline(self.lineage.stored, self.scale)

    def at(self, number: int, time: float) -> np.ndarray | None:
        """The haloes at an output of fronts; None if there is no output of them at its time."""
        place = self._place(number, time)
        return None if place is None else self.forest.halos[self.lineage.rows(place)]

    def radii(self, halos: np.ndarray) -> np.ndarray:
        """The R200m of their masses; NaN where that is not known."""
        return r200m(halos["mass"], self.density or np.nan)

    def host_masses(self, fronts: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Those of the HOST_MASSES that are known, for each row of the catalogue."""
        names = [name for name in HOST_MASSES if name in self.lineage.halos(0)]
        masses = {name: np.full(len(fronts["time"]), np.nan) for name in names}
        hosted = np.flatnonzero(fronts["host_halo"] >= 0)[: None if names else 0]
        numbers, starts = np.unique(fronts["output"][hosted], return_index=True)
        for number, rows in zip(numbers, np.split(hosted, starts[1:]), strict=False):
            halos = self.lineage.halos(self._place(number, fronts["time"][rows[0]]) or 0)
            hosts = np.searchsorted(halos["id"], fronts["host_halo"][rows].astype(np.uint64))
            for name in names:
                masses[name][rows] = halos[name][hosts]
        return {f"host_{name}": values for name, values in masses.items()}

    def _place(self, number: int, time: float) -> int | None:
        output, numbers = same_output(self.forest, number, time), self.lineage.outputs["number"]
        return None if output is None else int(np.searchsorted(numbers, output))
