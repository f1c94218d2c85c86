"""`classify` by the strength model: its Mach numbers, with the IDs of the last refresh's fronts."""

from collections.abc import Callable

import numpy as np

from ..geometry.vectors import dots, unit_vectors
from ..inputs.gas import Gas, detections
from ..inputs.labels import NO_FRONT, Shocks
from ..models.strength import StrengthModel
from ..physics.frame import Frame
from ..shocks.audit import shocked_mach
from ..shocks.dimensionless import find_candidates
from ..shocks.thresholds import UNKNOWN_ERROR, VAGUE_ERROR

# From rows of the gas, and whether they are known to be shocked, to the shocks at their places.
Lookup = Callable[[np.ndarray, bool], Shocks]


def estimate_shocks(
    model: StrengthModel, gas: Gas, frame: Frame, lookup: Lookup | None, wants_fronts: bool
) -> tuple[np.ndarray, Shocks, dict[str, np.ndarray]]:
    """The rows that may be in a shock, their shocks, and the `Labels` that only a model gives.

    Outside what the model has learnt, the last refresh's shocks count, and then the host finder's.
    Only where there is neither does the model's guess stand. A vague estimate gives way to the
    last refresh alone.
    """
    rows, inputs, sound_speed = find_candidates(gas, frame, model.with_rate)
    estimates = model.estimate(inputs)
    mach = shocked_mach(estimates)
    speed = mach * estimates.sound_speed * sound_speed * frame.scale_factor
    density = (mach > 0) * estimates.density * gas.density[rows]
    values = np.array(
        [0 * mach, mach, speed, density, estimates.probability, estimates.error], "f4"
    )
    confidence, mach, speed, density, probability, error = values
    shock_id, normal = np.full(len(rows), NO_FRONT), _own_normals(gas, rows)
    shocks = Shocks(shock_id, confidence, mach, normal, speed, density)

    is_vague = error > VAGUE_ERROR
    if lookup and len(
        own := (mach * (estimates.is_learnt & (is_vague | wants_fronts))).nonzero()[0]
    ):
        found = lookup(rows[own], True)
        shock_id[own], confidence[own] = found.shock_id, found.confidence
        is_found = found.mach > 0
        normal[own[is_found]] = found.normal[is_found]
        if len(vague := (is_found & is_vague[own]).nonzero()[0]):
            shocks.put(own[vague], found.apply(lambda values: values[vague]))
    if len(new := (~estimates.is_learnt).nonzero()[0]):
        error[new] = np.maximum(error[new], UNKNOWN_ERROR)
        if lookup or gas.mach is not None:
            shocks.put(new, _fallback(gas, rows[new], lookup))
            probability[new] = mach[new] > 0
    is_shocked = mach > 0
    normal[~is_shocked] = 0
    return rows, shocks, {"shock_probability": probability, "mach_uncertainty": error * is_shocked}


def _own_normals(gas: Gas, rows: np.ndarray) -> np.ndarray:
    if gas.pressure_gradient is not None:
        return -unit_vectors(gas.pressure_gradient[rows].astype(np.float32))
    if gas.normal is not None:
        return gas.normal[rows].astype(np.float32)
    return np.full((len(rows), 3), np.nan, np.float32)


def _fallback(gas: Gas, rows: np.ndarray, lookup: Lookup | None) -> Shocks:
    shocks = lookup(rows, False) if lookup else Shocks.none(len(rows))
    if gas.mach is not None and len(rest := (shocks.mach == 0).nonzero()[0]):
        flagged, found = detections(gas.take(rows[rest]), np.zeros(3))
        blank = Shocks.none(len(flagged))
        shocks.put(rest[flagged], Shocks.own(blank.shock_id, blank.confidence, found))
    return shocks


def obliquity_of(gas: Gas, rows: np.ndarray, shocks: Shocks) -> np.ndarray | None:
    """Of the upstream field, from the one that the shock has bent. NaN without a normal."""
    if gas.magnetic_field is None:
        return None if gas.obliquity is None else gas.obliquity[rows]
    field = gas.magnetic_field[rows].astype(np.float64)
    along = abs(dots(field, shocks.normal))
    across = np.sqrt((dots(field, field) - along**2).clip(0))
    if gas.density is not None:  # the field across the normal is compressed with the gas
        across *= np.fmin(shocks.upstream_density / gas.density[rows], 1)
    return np.where(field.any(1), np.arctan2(across, along), np.nan)
