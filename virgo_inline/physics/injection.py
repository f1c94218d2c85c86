"""Each particle's efficiencies, from its shock's Mach number and its own field and cosmic rays."""

import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import VirgoError, explain
from ..inputs.labels import Labels, Shocks
from ..settings import CosmicRaySettings
from .efficiency_fits import ELECTRONS, PROTONS, Fit, constant
from .jumps import dissipated_share

# From the Mach number, the pressure ratio and the obliquity, to the protons' and the electrons'.
Efficiency = Callable[[np.ndarray, np.ndarray | None, np.ndarray | None], tuple[Any, Any]]

# Where the efficiency falls, for fresh acceleration and re-acceleration (Pais et al. 2018, eq. 7).
PROTON_ANGLES, ELECTRON_ANGLES = (np.pi / 4, np.pi / 3), (np.pi / 4, np.pi / 6)
WIDTH = np.pi / 18
RANDOM_ANGLES = np.arccos((np.arange(512) + 0.5) / 512)


class Injection:
    """Completes labels with the efficiencies of a published model, or of the user's function."""

    def __init__(self, settings: CosmicRaySettings, function: Efficiency | None = None) -> None:
        self.settings, self._function = settings, function
        if settings.function and function is None:
            try:
                self._function = pkgutil.resolve_name(settings.function)
            except Exception as error:
                cause = f"cosmic_rays.function {settings.function!r} cannot be imported"
                raise VirgoError(f"{cause}: {explain(error)}") from error

    def record(self) -> dict[str, Any]:
        """What an output says of its efficiencies."""
        own = {"model": "function", "function": getattr(self._function, "__name__", "")}
        return vars(self.settings) | (own if self._function else {})

    def labels(
        self, shocks: Shocks, ratio: np.ndarray | None, angle: np.ndarray | None, **more: np.ndarray
    ) -> Labels:
        """Labels, given each particle's shock, pressure ratio and obliquity. Mach 0 is no shock."""
        (rows,), values = shocks.mach.nonzero(), np.zeros((3, len(shocks.mach)), np.float32)
        ratio, angle = (
            None if each is None else each[rows].astype(float) for each in (ratio, angle)
        )
        values[:2, rows] = self.apply(shocks.mach[rows], ratio, angle)
        values[2, rows] = np.nan if angle is None else angle
        protons, electrons, obliquity = values
        return Labels(
            **vars(shocks),
            proton_efficiency=protons,
            electron_efficiency=electrons,
            obliquity=obliquity,
            **more,
        )

    def apply(
        self, mach: np.ndarray, ratio: np.ndarray | None, angle: np.ndarray | None
    ) -> np.ndarray:
        """The `(2, n)` shares of the heat for protons and electrons."""
        efficiencies, function = np.zeros((2, len(mach))), self._function or self.efficiencies
        if len(mach):
            angle = angle if self.settings.obliquity else None
            efficiencies[0], efficiencies[1] = function(mach.astype(float), ratio, angle)
        if self._function and not ((efficiencies >= 0) & (efficiencies <= 1)).all():
            raise VirgoError("the function for efficiencies gave values outside 0 to 1")
        if self.settings.share_of == "kinetic":
            return shares_of_heat(efficiencies, mach, self.settings.adiabatic_index)
        return efficiencies

    def efficiencies(
        self, mach: np.ndarray, ratio: np.ndarray | None = None, angle: np.ndarray | None = None
    ) -> tuple[Any, Any]:
        """Those of the model in the settings, for protons and for electrons."""
        name, mach = self.settings.model, mach.clip(1, 1e6)
        fit = PROTONS.get(name) or constant(self.settings.constant)
        protons = _mixed(fit, mach, ratio)
        electrons = _mixed(ELECTRONS[name], mach, ratio) if name in ELECTRONS else None
        electrons = electrons or [self.settings.electron_ratio * each for each in protons]
        if angle is None:
            return protons[0] + protons[1], electrons[0] + electrons[1]
        known = np.isfinite(angle)
        angle = np.where(known, np.arccos(abs(np.cos(np.where(known, angle, 0)))), np.nan)
        along = [_parallel(angle, limit) for limit in PROTON_ANGLES]
        across = [1 - _parallel(angle, limit) for limit in ELECTRON_ANGLES]
        return (
            protons[0] * along[0] + protons[1] * along[1],
            electrons[0] * across[0] + electrons[1] * across[1],
        )


def shares_of_heat(efficiencies: np.ndarray, mach: np.ndarray, gamma: float) -> np.ndarray:
    """From `(2, n)` shares of the kinetic flux. Together they take no more than the heat."""
    source = np.maximum(dissipated_share(mach, gamma), efficiencies.sum(0))
    return efficiencies / np.where(source > 0, source, 1)


def _mixed(fit: Fit, mach: np.ndarray, ratio: np.ndarray | None) -> list[Any]:
    """The fresh and the re-accelerated part, which together stay within the fit's limit."""
    if ratio is None:
        return [fit.fresh(mach).clip(0, fit.highest), 0.0]
    weight = np.nan_to_num(ratio / fit.pressure_ratio).clip(0, 1)
    parts = [(1 - weight) * fit.fresh(mach).clip(0), weight * fit.again(mach).clip(0)]
    excess = np.maximum(sum(parts) / (fit.highest or 1), 1)
    return [part / excess for part in parts]


def _parallel(angle: np.ndarray, limit: float) -> np.ndarray:
    """From 1 along the field to 0 across it. Without a field, the mean over directions."""
    own, random = (np.tanh((limit - each) / WIDTH) / 2 + 0.5 for each in (angle, RANDOM_ANGLES))
    return np.where(np.isnan(angle), random.mean(), own)
