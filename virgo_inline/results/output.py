"""One output of fronts, under the units and the models with which its run is read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..fronts.state import middles
from ..inputs.labels import NO_FRONT
from ..physics.frame import STATES, Frame
from ..physics.injection import shares_of_heat
from ..physics.powers import POWERS
from ..settings import CosmicRaySettings, Settings, ShockSettings, UnitSettings
from ..store.folder import Output
from ..store.schemas import GAS_SAMPLE
from ..tables import table
from .emission import NEEDS, emission, field_in_microgauss, power_names, summed_emission
from .models import Models
from .physical import physical_columns
from .reinjection import COSMIC_POWERS, cosmic_shares, efficiencies

GEOMETRY = "shock_id", "position", "normal", "area", "mach", "curvature", "smoothing_length"
SIDES = "downstream_density", "upstream_temperature", "downstream_temperature"
NOT_LABELS = "span", "pressure_ratio"
RADIO_GAMMA = 5 / 3  # for which the radio formula is made


@dataclass(frozen=True)
class FrontOutput:
    """It reads each table when that is first needed, and then keeps it."""

    stored: Output
    units: UnitSettings
    has_times: bool
    models: Models
    uses_own_field: bool

    @cached_property
    def record(self) -> dict[str, Any]:
        """The stored one, with the present model's name and the unresolved shocks' powers."""
        record = self.stored.record()
        if not self.models.injection:
            return record
        heat = record.get("unresolved_dissipated_power")
        for name, share in zip(COSMIC_POWERS, self._cosmic_shares[0][0], strict=True):
            record[f"unresolved_{name}"] = heat and heat * float(share)
        return record | {"cosmic_rays": self.models.injection.record()}

    @cached_property
    def fronts(self) -> np.ndarray:
        """The stored catalogue, in order of ID."""
        rows = self.stored.table("fronts")
        return self._reinjected(rows, self._cosmic_shares[0][1:]) if self.models.injection else rows

    @cached_property
    def patches(self) -> np.ndarray:
        """Those of all shocks by `shock_id`, in the middle of their layers."""
        rows = self._patches
        return self._reinjected(rows, self._cosmic_shares[1]) if self.models.injection else rows

    def labels(self) -> np.ndarray:
        """The detections in order of `id`, with the columns of `Labels`."""
        rows = self._particles()
        columns = {name: rows[name] for name in rows.dtype.names or () if name not in NOT_LABELS}
        shock = rows["mach"], rows["shock_speed"], rows["upstream_density"]
        with np.errstate(over="ignore"):  # one at a time, since they come as float64
            states = {
                name: self._frame.states(*shock, [name])[name].astype("f4") for name in STATES
            }
        return table(**columns | states)

    @cached_property
    def kept_labels(self) -> np.ndarray:
        """The same, for callers that ask a chunk at a time and do not change them."""
        return self.labels()

    def gas(self) -> np.ndarray:
        """The sample of the gas, which is empty unless our finder has measured the output."""
        if not self._facts.get("gas_sample"):
            return np.empty(0, GAS_SAMPLE)
        rows = self.stored.table("gas_sample")
        return rows[np.lexsort((rows["density"], *rows["position"].T))]

    @cached_property
    def surface(self) -> dict[str, np.ndarray]:
        """The patches with their physical state, powers and emission, as far as those are known."""
        rows, frame = self.patches, self._frame
        speed = rows["mach"] * rows["sound_speed"]
        states = frame.states(rows["mach"], speed, rows["upstream_density"], SIDES)
        columns = {name: rows[name] for name in (*GEOMETRY, "is_accretion")}
        columns |= {"shock_speed": speed, "upstream_density": rows["upstream_density"]}
        columns |= {"downstream_density": states.pop("downstream_density")}
        columns |= {name: rows[name] for name in POWERS}
        columns["time"] = np.array([self._facts["time"]])
        physical = physical_columns(columns, self.units, self.has_times, {})
        del physical["time"]
        physical = {name: physical[name] for name in GEOMETRY} | physical
        if "shock_speed_km_s" in physical:
            physical |= {f"{name}_k": values for name, values in states.items()}
        if not (set(NEEDS) <= set(physical) and self.has_radio_gas):
            return physical
        radio, field = self.models.radio, None
        if self.uses_own_field:
            unit = field_in_microgauss(radio.field_unit, self.units, frame.scale_factor)
            field = rows["magnetic_field"] * unit
        return physical | emission(physical, field, self._molecular_weight, self.redshift, radio)

    @property
    def has_radio_gas(self) -> bool:
        """Whether the gas has the adiabatic index that the radio formula assumes."""
        return abs(self._frame.gamma - RADIO_GAMMA) < 0.01

    @property
    def redshift(self) -> float:
        """That of the microwave background."""
        return 1 / self._frame.time - 1 if self.units.comoving else self.models.radio.redshift

    def emission_by_front(self) -> dict[str, np.ndarray]:
        """The radio columns of the unresolved shocks, and then of each front; NaN if unknown."""
        surface, settings = self.surface, self.models.radio
        unknown = dict.fromkeys(power_names(settings), np.full(len(self.patches), np.nan))
        place = np.searchsorted(self._ids, surface["shock_id"])
        return summed_emission(unknown | surface, place, len(self._ids), settings)

    @cached_property
    def _facts(self) -> dict[str, Any]:
        return self.stored.record()

    @property
    def _molecular_weight(self) -> float:
        return self._facts.get("molecular_weight", ShockSettings.molecular_weight)

    @cached_property
    def _frame(self) -> Frame:
        gamma = self._facts["cosmic_rays"]["adiabatic_index"]
        settings = Settings(
            cosmic_rays=CosmicRaySettings(adiabatic_index=gamma),
            shocks=ShockSettings(molecular_weight=self._molecular_weight),
        )
        return Frame.of(settings, self.units, self._facts["time"] if self.has_times else np.nan)

    @cached_property
    def _ids(self) -> np.ndarray:
        return np.r_[NO_FRONT, self.stored.table("fronts")["shock_id"]]

    @cached_property
    def _patches(self) -> np.ndarray:
        rows = self.stored.table("patches")
        kept = np.flatnonzero(np.isin(rows["shock_id"], self._ids))  # not those of missed fronts
        keys = *rows["position"][kept].T, rows["key"][kept], rows["shock_id"][kept]
        rows = rows.take(kept[np.lexsort(keys)])
        rows["position"] = middles(rows)
        return rows

    def _particles(self) -> np.ndarray:
        rows = self.stored.table("particles")
        rows = rows.take(np.argsort(rows["id"], kind="stable"))
        if (rows["id"][1:] == rows["id"][:-1]).any():  # their order must not be that of the ranks
            rows = np.sort(
                rows, order=[name for name in rows.dtype.names or () if name != "normal"]
            )
        if self.models.injection:
            new = efficiencies(rows, self._facts, self.models.injection)
            rows["proton_efficiency"], rows["electron_efficiency"] = new
        elif (stored := self._facts["cosmic_rays"])[
            "share_of"
        ] == "kinetic" and "efficiencies_of" not in self._facts:
            old = np.array([rows["proton_efficiency"], rows["electron_efficiency"]])
            new = shares_of_heat(old, rows["mach"], stored["adiabatic_index"])
            rows["proton_efficiency"], rows["electron_efficiency"] = np.where(
                rows["mach"] > 0, new, old
            )
        return rows

    @cached_property
    def _cosmic_shares(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.models.injection
        return cosmic_shares(self._ids, self._particles(), self._patches, self.models.injection)

    @staticmethod
    def _reinjected(rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
        rows = rows.copy()
        for name, share in zip(COSMIC_POWERS, shares.T, strict=True):
            rows[name] = rows["dissipated_power"] * share
        return rows
