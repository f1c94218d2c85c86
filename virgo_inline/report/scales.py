"""Axes in physical units, as far as a run knows them."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..results.run import Run

LONGEST_IN_KPC = 2000


class Length(NamedTuple):
    """A unit for axes, and how many of it the input's unit is."""

    name: str
    factor: float

    @staticmethod
    def of(kiloparsecs: float, size: float) -> Length:
        """For something of a size in the input's unit, which is so many kpc or NaN."""
        if math.isnan(kiloparsecs):
            return Length("input units", 1.0)
        is_long = size * kiloparsecs > LONGEST_IN_KPC
        return Length("Mpc", kiloparsecs / 1000) if is_long else Length("kpc", kiloparsecs)


def when(facts: dict[str, float]) -> str:
    """An output's `redshift`, `age_gyr` or `time`, whichever it has first."""
    if "redshift" in facts:
        return f"z = {abs(round(facts['redshift'], 2)):.2f}"
    return f"t = {facts['age_gyr']:.3g} Gyr" if "age_gyr" in facts else f"t = {facts['time']:.4g}"


def moments(run: Run, time: np.ndarray) -> list[str]:
    """`when` for each of some times."""
    columns = {"time": time} | run.cosmic_times(time)
    return [when({name: each[row] for name, each in columns.items()}) for row in range(len(time))]


def clock(run: Run, time: np.ndarray) -> np.ndarray:
    """Where times lie on a `time_axis`."""
    return run.cosmic_times(time).get("age_gyr", time)


def time_axis(axes: Axes, run: Run, time: np.ndarray) -> None:
    """Name an axis of `clock`, and put the redshift above it. `time` spans what it shows."""
    grid = np.linspace(time.min(), time.max(), 32)
    known = run.cosmic_times(grid)
    if "redshift" not in known:
        axes.set_xlabel("time (Gyr)" if "age_gyr" in known else "time (input units)")
        return
    axes.set_xlabel("age of the universe (Gyr)" if "age_gyr" in known else "scale factor")
    low, high = known["redshift"][[-1, 0]]
    ticks = np.array([0, 0.2, 0.5, 1, 2, 5, 20])
    if (1 + high) / (1 + low) < 2.5:
        ticks = np.asarray(MaxNLocator(4, steps=[1, 2, 5]).tick_values(low, high))
    ticks = ticks[(ticks >= low - 1e-6) & (ticks <= high + 1e-6)]
    above = axes.secondary_xaxis("top")
    places = np.interp(1 / (1 + ticks), grid, known.get("age_gyr", grid))
    above.set_xticks(places, [f"{each:.4g}" for each in ticks])
    above.set_xlabel("redshift")
