"""Published efficiencies of diffusive shock acceleration, against the Mach number.

The coefficients are those that DiffusiveShockAccelerationModels.jl (Böss) gives for each paper.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .jumps import dissipated_share

Curve = Callable[[np.ndarray], np.ndarray]


class Fit(NamedTuple):
    """Fresh acceleration, and re-acceleration as it is at `pressure_ratio` and above."""

    fresh: Curve
    again: Curve
    pressure_ratio: float
    highest: float


def _kang(mach: np.ndarray, *coefficients: float) -> np.ndarray:
    strength, total = mach - 1, coefficients[-1]
    for coefficient in coefficients[-2::-1]:  # np.polyval takes twice as long on few values
        total = total * strength + coefficient
    return total / np.square(mach * mach)


def _pieces(is_low: np.ndarray, low: Any, is_middle: np.ndarray, middle: Any, high: Any) -> Any:
    return np.where(is_low, low, np.where(is_middle, middle, high))


def _kang_2007(mach: np.ndarray) -> np.ndarray:
    return np.where(
        mach <= 2, 1.96e-3 * (mach**2 - 1), _kang(mach, 5.46, -9.78, 4.17, -0.334, 0.57)
    )


def _kang_2007_again(mach: np.ndarray) -> np.ndarray:
    strong = _kang(mach, 0.24, -1.56, 2.8, 0.512, 0.557)
    return np.where(mach <= 1.5, 1.025 * dissipated_share(mach), strong)


def _kang_ryu(mach: np.ndarray) -> np.ndarray:
    weak = -5.950569221922047e-4 + 1.880258286365841e-5 * mach**5.334076006529829
    strong = _kang(
        mach, -2.86969664986, 9.66756316651, -8.87713831232, 1.93838668826, 0.18061124383
    )
    return np.where(mach < 2, 0, _pieces(mach <= 5, weak, mach <= 15, strong, 0.21152))


def _between(low: float, high: float, above: float, *coefficients: float) -> Curve:
    return lambda mach: _pieces(mach < low, 0, mach <= high, _kang(mach, *coefficients), above)


def _kang_2024(mach: np.ndarray) -> np.ndarray:
    weak, strong = 0.01 * (mach / 2.3) ** 4.88, _kang(mach, 4.03, -8.8, 6.11, -1.44, 0.171)
    return _pieces(mach < 2.3, weak, mach < 3.5, strong, 0.03)


def _kang_2024_electrons(mach: np.ndarray) -> np.ndarray:
    weak = 8.36e-6 * (mach / 2.3) ** 14.1
    strong = _kang(mach, -2.85e-3, 1.12e-2, -1.32e-2, 4.37e-3, 4.05e-4)
    return _pieces(mach < 2.3, weak, mach < 10, strong, 4.871685e-4)


def constant(value: float) -> Fit:
    """The same at any Mach number."""

    def level(mach: np.ndarray) -> np.ndarray:
        return np.full(len(mach), value)

    return Fit(level, level, 0.05, value)


_kang_ryu_again = _between(2, 17.7, 0.2055, -0.722, 2.7307, -3.2854, 1.3428, 0.1901)

PROTONS = {
    "kang_2007": Fit(_kang_2007, _kang_2007_again, 0.3, 0.57),
    "kang_ryu_2013": Fit(_kang_ryu, _kang_ryu_again, 0.05, 0.2055),
    "caprioli_spitkovsky_2014": Fit(
        lambda mach: _kang_ryu(mach) / 2, lambda mach: _kang_ryu_again(mach) / 2, 0.05, 0.10275
    ),
    "ryu_2019": Fit(
        _between(2.25, 34, 0.0348, -1.5255, 2.4026, -1.2534, 0.2215, 0.0336),
        _between(2.25, 34, 0.0348, 0.3965, -0.21898, -0.2074, 0.1319, 0.0351),
        0.05,
        0.0348,
    ),
    "kang_2024": Fit(_kang_2024, _kang_2024, 1, 0.03),
}
ELECTRONS = {"kang_2024": Fit(_kang_2024_electrons, _kang_2024_electrons, 1, 4.871685e-4)}
