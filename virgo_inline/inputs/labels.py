"""What comes out of the pipeline, per particle."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, Self

import numpy as np

from ..errors import VirgoError
from .gas import ABSENT, Gas

NO_FRONT = -1
FLOAT32_LARGEST = float(np.finfo(np.float32).max)
CHUNK = 2**12  # particles written at a time, so that each struct leaves memory once only


@dataclass(frozen=True)
class FrontIds:
    """Each particle's front, as a classifier gives it."""

    shock_id: np.ndarray
    confidence: np.ndarray

    @staticmethod
    def none(count: int) -> FrontIds:
        """For particles that are on no front."""
        return FrontIds(np.full(count, NO_FRONT, np.int64), np.zeros(count, np.float32))


@dataclass(frozen=True)
class Shocks(FrontIds):
    """Each particle's front and its shock, as in `Labels`."""

    mach: np.ndarray
    normal: np.ndarray
    shock_speed: np.ndarray
    upstream_density: np.ndarray

    @staticmethod
    def none(count: int) -> Shocks:
        """For particles that are in no shock."""
        floats = [np.zeros(each, np.float32) for each in (count, count, (count, 3), count, count)]
        return Shocks(np.full(count, NO_FRONT, np.int64), *floats)

    @staticmethod
    def own(shock_id: np.ndarray, confidence: np.ndarray, gas: Gas) -> Shocks:
        """With the shocks that a finder gave the particles themselves."""
        unknown = np.full(len(gas), np.nan, np.float32)
        given = [
            unknown if each is None else each for each in (gas.shock_speed, gas.upstream_density)
        ]
        return Shocks(shock_id, confidence, gas.mach, gas.normal, *given)

    def named(self, ids: FrontIds, gas: Gas) -> Shocks:
        """With a model's fronts. Where that alone knows of a shock, it is the particle's own."""
        result = replace(self.apply(np.copy), shock_id=ids.shock_id, confidence=ids.confidence)
        rows = np.flatnonzero((ids.shock_id >= 0) & (self.mach == 0))
        result.put(rows, Shocks.own(ids.shock_id[rows], ids.confidence[rows], gas.take(rows)))
        return result

    def put(self, rows: np.ndarray | slice, shocks: Shocks) -> None:
        """Replace some rows, in place."""
        for name, values in vars(shocks).items():
            vars(self)[name][rows] = values

    def apply(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        """These with each array changed in the same way."""
        return replace(self, **{name: change(each) for name, each in self.columns.items()})

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """The arrays that there are."""
        return {name: values for name, values in vars(self).items() if values is not None}


@dataclass(frozen=True)
class Labels(Shocks):
    """A row for each particle of the `Gas` that was given.

    A particle is on a front; or in an unresolved shock, with a `mach` but no ID; or not shocked,
    and then all floats are 0. They are float32, and NaN where the input does not tell.

    Attributes
    ----------
    shock_id : (n,) int64, the particle's front, or -1
    confidence : (n,) from 0 to 1, that the particle is on that front
    mach, normal : (n,) and (n, 3), of the whole jump at that place
    shock_speed : (n,) against the upstream gas; in a comoving run, times the scale factor
    upstream_density, downstream_density : (n,) in the unit of the gas's density
    upstream_temperature, downstream_temperature : (n,) in K
    proton_efficiency, electron_efficiency : (n,)
    obliquity : (n,) the angle between the upstream magnetic field and the normal, in radians
    compression, momentum_slope : (n,) the ratio r of the densities, and 3 r / (r - 1)
    shock_probability : (n,) a model's, also for gas that it takes to be in no shock; else 0 or 1
    mach_uncertainty : (n,) a model's standard deviation of ln(Mach)

    Examples
    --------
    To have a call fill an array of your own, and nothing else, give it as `out`:

    >>> efficiency = np.zeros(len(gas), np.float32)
    >>> with Pipeline(box_size=60) as pipeline:
    ...     _ = pipeline.refresh(0.0, gas, out=Labels.wanted(proton_efficiency=efficiency))
    >>> print(f"{efficiency.max():.2f}")
    0.01
    """

    proton_efficiency: np.ndarray
    electron_efficiency: np.ndarray
    obliquity: np.ndarray
    downstream_density: np.ndarray = ABSENT
    upstream_temperature: np.ndarray = ABSENT
    downstream_temperature: np.ndarray = ABSENT
    compression: np.ndarray = ABSENT
    momentum_slope: np.ndarray = ABSENT
    shock_probability: np.ndarray = ABSENT
    mach_uncertainty: np.ndarray = ABSENT

    @staticmethod
    def empty(count: int) -> Labels:
        """Room for the labels of some particles."""
        floats = {each.name: np.zeros(count, np.float32) for each in fields(Labels)}
        return Labels(**floats | vars(Shocks.none(count)))

    @staticmethod
    def wanted(**arrays: np.ndarray) -> Labels:
        """Some arrays to write labels to, by name; the others are None."""
        return Labels(**NONE_WANTED | arrays)

    def completed(self, target: Self, states: Callable[..., dict[str, Any]]) -> dict[str, Any]:
        """The columns that `target` wants, if its arrays can hold them.

        `states` gives those of some names that follow from the shock.
        """
        wanted, columns = target.columns, self.columns
        if missing := wanted.keys() - columns.keys():
            columns |= states(self.mach, self.shock_speed, self.upstream_density, missing)
            if "shock_probability" in missing:
                columns["shock_probability"] = self.mach > 0
            if "mach_uncertainty" in missing:
                columns["mach_uncertainty"] = np.where(self.mach > 0, np.nan, 0)
        for name, values in wanted.items():
            if (largest := _largest(values.dtype, name == "shock_id")) < FLOAT32_LARGEST:
                highest = np.fmax.reduce(columns[name], axis=None, initial=0)
                if largest < highest < np.inf:
                    raise VirgoError(f"{name} reaches {highest}, which does not fit {values.dtype}")
        return columns

    def fill(self, rows: np.ndarray, columns: dict[str, np.ndarray]) -> None:
        """Put `completed` labels at some rows of these arrays, and no shock elsewhere."""
        wanted = self.columns
        count = max(map(len, wanted.values()), default=0)
        with np.errstate(all="ignore"):  # the arrays may hold any bits
            for start in range(0, count, CHUNK):
                for name, values in wanted.items():
                    part, blank = values[start : start + CHUNK], NO_FRONT * (name == "shock_id")
                    if count <= CHUNK:
                        part.fill(blank)
                    else:  # most is blank from the last step, and reading is faster than writing
                        np.copyto(part, blank, where=part != blank)
            for name, values in wanted.items():
                values[rows] = columns[name]


NONE_WANTED: dict[str, Any] = dict.fromkeys(each.name for each in fields(Labels))


@cache
def _largest(dtype: np.dtype, is_whole: bool) -> float:
    """The largest value that a type holds; of whole numbers, without a gap."""
    if dtype.kind != "f":
        return np.iinfo(dtype).max
    return 2.0 ** (np.finfo(dtype).nmant + 1) if is_whole else float(np.finfo(dtype).max)
