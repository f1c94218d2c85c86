"""An output's cosmic-ray efficiencies and powers under another model than it was labelled with."""

from typing import Any

import numpy as np

from ..errors import VirgoError
from ..physics.injection import Injection
from ..physics.powers import POWERS, flux_shares, kinetic_flux

COSMIC_POWERS = POWERS[2:]


def efficiencies(particles: np.ndarray, record: dict[str, Any], injection: Injection) -> np.ndarray:
    """The `(2, n)` efficiencies of an output's particles; NaN where it kept no Mach number."""
    mach, inputs = particles["mach"], record.get("inputs", {})
    rows = np.flatnonzero(mach > 0)
    ratio, angle = (particles[name][rows].astype(float) for name in ("pressure_ratio", "obliquity"))
    if inputs.get("pressure_ratio") and len(rows) and np.isnan(particles["span"]).all():
        raise VirgoError(
            "is from a release that did not keep the gas's pressure_ratio, which another "
            "cosmic-ray model needs; label it again"
        )
    has_angle = inputs.get("obliquity") or inputs.get("magnetic_field")
    result = np.tile(0 * mach, (2, 1))
    result[:, rows] = injection.apply(
        mach[rows], ratio if inputs.get("pressure_ratio") else None, angle if has_angle else None
    )
    return result


def cosmic_shares(
    ids: np.ndarray, particles: np.ndarray, patches: np.ndarray, injection: Injection
) -> tuple[np.ndarray, np.ndarray]:
    """The COSMIC_POWERS over the dissipated one: `(m, 2)` for the sorted `ids`, and for patches.

    The particles have their new efficiencies. Sums are over them, as they were in labelling. An
    earlier release did not keep their areas, and there the patches stand in.
    """
    settings, mach = injection.settings, patches["mach"]
    protons, electrons = injection.apply(mach, None, None)
    local = flux_shares(mach, protons, electrons, settings)
    power = np.nan_to_num(patches["kinetic_power"])
    coarse = _ratios(ids, patches["shock_id"], local, power if power.any() else patches["area"])
    particles = particles[np.isin(particles["shock_id"], ids) & (particles["span"] > 0)]
    own = particles["proton_efficiency"], particles["electron_efficiency"]
    power = kinetic_flux(particles["shock_speed"], particles["upstream_density"])
    power = np.nan_to_num(power * np.square(particles["span"], dtype="f8"))
    fine = _ratios(
        ids, particles["shock_id"], flux_shares(particles["mach"], *own, settings), power
    )
    fine = np.nan_to_num(np.where(np.isnan(fine), coarse, fine))
    # Within a front, the power is shared out by the patches' own Mach numbers.
    place = np.searchsorted(ids, patches["shock_id"])
    with np.errstate(all="ignore"):
        relative = np.nan_to_num(local[:, 2:] / local[:, 1:2]) / coarse[place]
    return fine, fine[place] * np.where(np.isfinite(relative), relative, 1)


def _ratios(
    ids: np.ndarray, shock_id: np.ndarray, shares: np.ndarray, kinetic: np.ndarray
) -> np.ndarray:
    place = np.searchsorted(ids, shock_id)
    _, heat, *cosmic = (np.bincount(place, kinetic * each, len(ids)) for each in shares.T)
    with np.errstate(all="ignore"):
        return np.column_stack(cosmic) / heat[:, None]
