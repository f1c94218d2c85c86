"""The strength model's inputs: ratios of each particle's own fields, free of place and units."""

from typing import NamedTuple

import numpy as np

from ..errors import VirgoError
from ..fields import FIELDS
from ..geometry.vectors import dots
from ..inputs.gas import Gas, is_passed_over, require_range
from ..models.strength import ABSENT, COMPRESSION, CURL, FINDER, GRADIENT, HEATING, INPUTS
from ..physics.frame import Frame
from .domain import TINY
from .thresholds import LEAST_HEATING, WEAKEST_COMPRESSION

ALWAYS_NEEDED = ("density", "internal_energy", "velocity_divergence", "velocity_curl")
FINDER_FIELDS = ("mach", "shock_speed", "upstream_density")
CHUNK = 2**14  # particles at a time, which then stay in the cache


class Candidates(NamedTuple):
    """The gas that may be in a shock."""

    rows: np.ndarray
    inputs: np.ndarray  # (7, n) float64, in the order of INPUTS
    sound_speed: np.ndarray

    def heating(self, gas: Gas, with_rate: bool) -> np.ndarray:
        """Each one's power, in any unit. Without the host's rate, that of a plain viscosity."""
        rate = self.inputs[HEATING].clip(0) if with_rate else self.inputs[COMPRESSION].clip(0) ** 2
        mass, hsml = (each[self.rows].astype("f4") for each in (gas.mass, gas.smoothing_length))
        return rate * self.sound_speed**3 * mass / hsml


def find_candidates(gas: Gas, frame: Frame, with_rate: bool) -> Candidates:
    """Those that are being heated, or without the rate compressed, or that the host has flagged."""
    with np.errstate(all="ignore"):  # bad values are named below
        starts = range(0, max(len(gas), 1), CHUNK)
        parts = [_chunk(gas, slice(start, start + CHUNK), frame, with_rate) for start in starts]
    if len(parts) == 1:
        return parts[0]
    return Candidates(*(np.concatenate(each, -1) for each in zip(*parts, strict=True)))


def _chunk(gas: Gas, part: slice, frame: Frame, with_rate: bool) -> Candidates:
    assert gas.velocity_divergence is not None and gas.velocity_curl is not None
    gamma, a = frame.gamma, frame.scale_factor
    energy = np.maximum(gas.internal_energy[part], max(frame.energy_floor, TINY), dtype="f8")
    sound_speed = np.sqrt(gamma * (gamma - 1) * energy)
    crossing = gas.smoothing_length[part] / sound_speed
    compression = np.multiply(gas.velocity_divergence[part], -1 / a, dtype="f8")
    compression = (compression - 3 * frame.expansion) * crossing
    heating = None
    if with_rate:
        assert gas.entropy_rate is not None
        heating = np.multiply(gas.density[part], a**-3, dtype="f8") ** (gamma - 1)
        heating *= gas.entropy_rate[part] * crossing / energy
        heating *= (frame.expansion if frame.is_comoving else 1) / (gamma * (gamma - 1) ** 2)
    # NaN passes, to be named.
    is_quiet = compression <= WEAKEST_COMPRESSION if heating is None else heating <= LEAST_HEATING
    if gas.mach is not None:
        is_quiet &= ~(gas.mach[part] >= 1)
    is_quiet |= is_passed_over(gas, part)
    (own,) = (~is_quiet).nonzero()
    rows, sound_speed = own + part.start, sound_speed[own]

    inputs = np.full((len(INPUTS), len(rows)), ABSENT)
    inputs[COMPRESSION], inputs[CURL] = (
        compression[own],
        gas.velocity_curl[rows] * crossing[own] / a,
    )
    if heating is not None:
        inputs[HEATING] = heating[own]
    if gas.pressure_gradient is not None:
        gradient = gas.pressure_gradient[rows].astype(np.float64)
        inputs[GRADIENT] = np.sqrt(dots(gradient, gradient)) * gas.smoothing_length[rows]
    if gas.mach is not None and gas.shock_speed is not None and gas.upstream_density is not None:
        inputs[FINDER] = mach = gas.mach[rows]
        inputs[FINDER + 1] = gas.density[rows] / gas.upstream_density[rows]
        inputs[FINDER + 2] = sound_speed * a * mach / gas.shock_speed[rows]
        inputs[FINDER:] = np.where((mach >= 1) & np.isfinite(inputs[FINDER:]), inputs[FINDER:], 0)
    if not np.isfinite(inputs.sum()):
        _refuse(gas.take(rows))
    return Candidates(rows, inputs, sound_speed)


def _refuse(gas: Gas) -> None:
    for name, values in gas.columns.items():
        if FIELDS[name].values:
            require_range(name, values, gas.id)
    raise VirgoError("the gas's fields are too large for its sound speed")
