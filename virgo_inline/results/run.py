"""A run folder as arrays and tables. docs/python.md lists them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import AnyPath, VirgoError, about
from ..halos.histories import sort_pairs
from ..inputs.gas import box_sides
from ..physics.radio import at_frequency
from ..settings import Settings, UnitSettings
from ..settings.radio import require_frequency
from ..store.folder import (
    FRONTS,
    HALOS,
    KINDS,
    Output,
    finished_outputs,
    read_manifest,
    required_outputs,
    stacked,
)
from ..tables import table
from .accretion import parts_by_halo
from .emission import LOW_POWER, POWER, power_names, uses_own_field
from .forest import Forest
from .join import join_halos
from .lineage import Lineage
from .matching import ids_of, in_order_of
from .models import Models, choose_models
from .output import FrontOutput
from .physical import kiloparsecs, mean_density, motion_columns, physical_columns, times_of
from .reinjection import COSMIC_POWERS
from .relics import relic_table
from .surroundings import Surroundings
from .totals import output_totals


def open_run(path: AnyPath, settings: Settings | AnyPath | None = None) -> Run:
    """Open the outputs that are finished. What `settings` give replaces what the run has stored.

    Parameters
    ----------
    path : path
        A run folder. It may still be being written.
    settings : Settings or path, optional
        Its `units`, `radio` and `cosmic_rays` are used.

    Examples
    --------
    >>> run = open_run("run")
    >>> run.numbers()
    [0, 1, 2]
    """
    manifest = read_manifest(path)
    outputs = {kind: finished_outputs(path, kind) for kind in KINDS}
    if not any(outputs.values()):
        raise VirgoError(f"{path}: has no finished output yet")
    units = Settings.of(settings).units
    with about(path):
        last = outputs[FRONTS][-1].record() if outputs[FRONTS] else None
        return Run(
            path, manifest, outputs, units, {}, choose_models(last, settings) if last else Models()
        )


@dataclass(frozen=True)
class Run:
    """The outputs of a run folder, as NumPy structured arrays. `open_run` makes it.

    Columns with a unit in their name are physical, and the others are in the units of the input.
    docs/formats.md explains each. A `number` is an output's, and a `kind` is "fronts" or "halos".

    Attributes
    ----------
    left_out : for each column that the tables read so far lack, what it would need

    Examples
    --------
    >>> run = open_run("run")
    >>> last = run.fronts[run.fronts["output"] == 2]
    >>> last["mach"].round(1).tolist()
    [3.0, 3.0, 3.0]
    >>> bool((run.labels(2)["shock_id"] == 0).sum() == last["particles"][0])
    True
    """

    path: AnyPath
    manifest: dict[str, Any]
    outputs: dict[str, list[Output]]
    given_units: UnitSettings
    left_out: dict[str, str]
    models: Models = field(default_factory=Models)
    _latest: dict[int, FrontOutput] = field(default_factory=dict, repr=False, compare=False)

    def numbers(self, kind: str = FRONTS) -> list[int]:
        """The outputs of "fronts" or of "halos"."""
        return [output.number for output in self.outputs[kind]]

    def last_number(self) -> int:
        """The latest output of fronts."""
        return self._outputs(FRONTS)[-1].number

    def record(self, number: int, kind: str = FRONTS) -> dict[str, Any]:
        """An output's time, counts, cost and settings."""
        return (
            self.front_output(number).record
            if kind == FRONTS
            else self._output(number, kind).record()
        )

    def box(self, kind: str = FRONTS) -> np.ndarray:
        """The three sides; 0 where open."""
        return box_sides(self.manifest[kind]["box"])

    def units(self, kind: str = FRONTS) -> UnitSettings:
        """What is known of the input's units."""
        units = self._stored_units[kind]
        kept = ("length_in_cm", "mass_in_g", "velocity_in_cm_per_s") if kind == HALOS else ()
        own = {name: vars(units)[name] for name in kept}
        return units.updated(vars(self.given_units)).updated(own)  # a halo catalogue keeps its own

    @cached_property
    def fronts(self) -> np.ndarray:
        """The catalogue: a row for each front and output."""
        columns, (sums, _) = self._columns("fronts"), self._sums
        columns |= {name: sums[name] for name in COSMIC_POWERS}
        for name in ("centre", "normal"):  # also under the names that fronts.csv has
            columns |= {f"{name}_{axis}": columns[name][:, at] for at, axis in enumerate("xyz")}
        if around := self.surroundings:
            columns |= join_halos(columns, self._patches, around.forest, around.density, self.box())
            if not around.density:
                del columns["host_distance_r200m"]
                self.left_out["host_distance_r200m"] = "comoving units, and units.omega_matter"
        columns = self._physical(columns, self.left_out)
        columns |= motion_columns(columns, self.units(), self.has_times)
        columns |= around.host_masses(columns) if around else {}
        if lacks := self.radio_lacks:
            self.left_out.update(dict.fromkeys([LOW_POWER, POWER], lacks))
            return table(**columns)
        radio = self.models.radio
        if self._has_field and radio.magnetic_field == "auto" and not radio.field_unit:
            self.left_out["radio power from the run's own field"] = "radio.field_unit"
        return table(**columns | {name: sums[name] for name in sums if name not in COSMIC_POWERS})

    @cached_property
    def relics(self) -> np.ndarray:
        """What observers quote of each radio relic: a row for each relic and output."""
        self.require_radio()
        return relic_table(self, self.fronts)

    def relics_of(self, number: int) -> np.ndarray:
        """Those of one output."""
        self.require_radio()
        return relic_table(self, self.fronts[self.fronts["output"] == number])

    @cached_property
    def mach_bins(self) -> np.ndarray:
        """Each front's area and dissipation in bins of Mach number."""
        return table(**self._physical(self._columns("mach_bins"), self.left_out))

    @cached_property
    def events(self) -> np.ndarray:
        """Births, splits, mergers and deaths of fronts."""
        return table(**self._physical(self._columns("events"), {}))

    @cached_property
    def summary(self) -> np.ndarray:
        """A row for each output, with the totals of its fronts and its unresolved shocks."""
        radio = [] if self.radio_lacks else list(power_names(self.models.radio))
        sums, records = self._sums
        columns, sizes = output_totals(self._outputs(FRONTS), records, sums, radio)
        columns |= self._physical(sizes, {})
        if not self.radio_lacks:
            columns["radio_efficiency"] = np.full(len(records), self.models.radio.efficiency)
            columns["radio_field"] = np.full(len(records), self.radio_field)
        return table(**columns)

    @cached_property
    def accretion(self) -> np.ndarray:
        """Each halo's part of the accretion shocks: a row for each halo and output that has one."""
        around = self.surroundings
        if not (around and around.density):
            raise VirgoError(f"{self.path}: needs haloes, comoving units and units.omega_matter")
        times = {output.number: output.record()["time"] for output in self._outputs(FRONTS)}
        columns = parts_by_halo(times, self._patches, around.forest, around.density, self.box())
        return table(**self._physical(columns, self.left_out))

    @property
    def has_accretion(self) -> bool:
        """Whether the run has all that `accretion` needs."""
        return bool(self.surroundings and self.surroundings.density)

    @cached_property
    def forest(self) -> Forest:
        """The merger trees."""
        return Forest.of(self._outputs(HALOS), self.units(HALOS))

    @cached_property
    def lineage(self) -> Lineage:
        """The same, to be read an output at a time."""
        return Lineage(self._outputs(HALOS), self.units(HALOS))

    @cached_property
    def surroundings(self) -> Surroundings | None:
        """The haloes, if there are any whose positions can be compared with the fronts'."""
        if not self.outputs[HALOS]:
            return None
        own, theirs = (self.units(kind).length_in_cm for kind in KINDS)
        same_box = self.box().any() and np.array_equal(self.box(), self.box(HALOS))
        if bool(own) != bool(theirs) and not same_box:
            self.left_out["host_halo"] = "units.length_in_cm, to compare positions with the haloes'"
            return None
        density = mean_density(replace(self.units(), mass_in_g=self.units(HALOS).mass_in_g))
        return Surroundings(self.lineage, theirs / own if own and theirs else 1, density)

    def labels(self, number: int, order: Any = None) -> np.ndarray:
        """An output's detections in order of `id`, with the columns of `Labels`.

        With `order`, which is an array of particle IDs, a `Snapshot` or a snapshot's path, there
        is a row for each of its gas particles instead, shocked or not.
        """
        with about(self.path):
            if order is None:
                return self.front_output(number).labels()
            rows = self.front_output(number).kept_labels
        time = self._output(number, FRONTS).record()["time"] if self.has_times else None
        return in_order_of(ids_of(order, time), rows)

    def surface(self, number: int, unresolved: bool = False) -> np.ndarray:
        """An output's fronts as points in the middle of their layers, by `shock_id`.

        Each has the gas on both sides, its powers and its emission, as far as those are known.
        The `unresolved` shocks can be had too.
        """
        with about(self.path):
            columns = self.front_output(number).surface
        first = 0 if unresolved else np.searchsorted(columns["shock_id"], 0)
        return table(**{name: values[first:] for name, values in columns.items()})

    def radio_power(self, number: int, frequency: float, unresolved: bool = False) -> np.ndarray:
        """The W/Hz of each point of `surface`, at a frequency in Hz in the source's frame."""
        require_frequency(frequency)
        self.require_radio()
        rows = self.surface(number, unresolved)
        if POWER not in (rows.dtype.names or ()):
            raise VirgoError(f"{self.path}: output {number} has not kept what radio emission needs")
        return at_frequency(rows[POWER], rows["spectral_index"], frequency)

    def with_radio(self, **changes: Any) -> Run:
        """The same run under other radio settings."""
        models = self.models._replace(radio=replace(self.models.radio, **changes))
        return replace(self, models=models, left_out={}, _latest={})

    def front_output(self, number: int) -> FrontOutput:
        """All that is known of one output's shocks. Only the latest stays in memory."""
        if number not in self._latest:
            stored = self._output(number, FRONTS)
            self._latest.clear()
            self._latest[number] = FrontOutput(
                stored, self.units(), self.has_times, self.models, self._uses_own_field
            )
        return self._latest[number]

    def halos_at(self, number: int) -> np.ndarray | None:
        """The haloes at the time of an output of fronts, with positions in the fronts' unit."""
        time = self._output(number, FRONTS).record()["time"]
        return self.surroundings.at(number, time) if self.surroundings else None

    def kiloparsecs(self, number: int) -> float:
        """The physical kpc in the fronts' unit of length at an output; NaN if not known."""
        time = self._output(number, FRONTS).record()["time"]
        return float(kiloparsecs(time, self.units(), self.has_times)[0])

    def cosmic_times(self, time: np.ndarray) -> dict[str, np.ndarray]:
        """The `redshift` and `age_gyr` of some times, as far as they are known."""
        return times_of(time, self.units(FRONTS if self.outputs[FRONTS] else HALOS), self.has_times)

    @cached_property
    def radio_lacks(self) -> str:
        """What the run would need for radio emission; empty if it has all."""
        lacks, columns = dict[str, str](), self._columns("fronts")
        powers = {name: columns[name] for name in ("time", "kinetic_power")}
        if not len(columns["time"]):
            records = [output.record() for output in self._outputs(FRONTS)]
            powers["time"] = np.array([each["time"] for each in records])
            powers["kinetic_power"] = np.array(
                [each.get("unresolved_kinetic_power") for each in records], float
            )
        physical_columns(powers, self.units(), self.has_times, lacks)
        if not (lacks or self.front_output(self.numbers()[-1]).has_radio_gas):
            return "an adiabatic index of 5/3"
        return "".join(lacks.values())

    def require_radio(self) -> None:
        """Refuse a run whose radio emission cannot be told."""
        if self.radio_lacks:
            raise VirgoError(f"{self.path}: has no radio emission without {self.radio_lacks}")

    @property
    def radio_field(self) -> str:
        """The magnetic field that the radio powers assume, in words without a comma."""
        field, slope = self.models.radio.scaling
        return "own" if self._uses_own_field else f"{field:g} uG (ne / 1e-4 cm^-3)^{slope:.3g}"

    def members(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """An output's memberships: particle IDs and halo IDs, in order of both."""
        output = self._output(number, HALOS)
        particle, row = output.table("members"), output.table("member_codes") >> 1
        if (particle[1:] < particle[:-1]).any():
            particle, row = sort_pairs(particle.copy(), row)
        return particle, output.table("halos")["id"].copy()[row]

    def lacking(self) -> list[str]:
        """`left_out` in sentences."""
        columns = dict[str, list[str]]()
        for name, cause in self.left_out.items():
            columns.setdefault(cause, []).append(name)
        return [f"no {', '.join(names)} without {cause}" for cause, names in columns.items()]

    def _outputs(self, kind: str) -> list[Output]:
        return required_outputs(self.path, kind, self.outputs[kind])

    def _output(self, number: int, kind: str) -> Output:
        if number not in self._by_number[kind]:
            raise VirgoError(f"{self.path}: has no {kind} of output {number}")
        return self._by_number[kind][number]

    @cached_property
    def _by_number(self) -> dict[str, dict[int, Output]]:
        return {kind: {each.number: each for each in self.outputs[kind]} for kind in KINDS}

    @cached_property
    def has_times(self) -> bool:
        """Format 1 does not say, but has the numbers as times where its input had none."""
        records = {each.number: each.record() for each in self.outputs[FRONTS]}
        counted = all(each["time"] == number != 1 for number, each in records.items())
        return all(each.get("has_time", not counted) for each in records.values())

    def _physical(
        self, columns: dict[str, np.ndarray], left_out: dict[str, str]
    ) -> dict[str, np.ndarray]:
        physical = physical_columns(columns, self.units(), self.has_times, left_out)
        return physical | self.cosmic_times(columns["time"])

    def _columns(self, name: str) -> dict[str, np.ndarray]:
        return stacked(self._outputs(FRONTS), name)

    @cached_property
    def _stored_units(self) -> dict[str, UnitSettings]:
        units = dict.fromkeys(KINDS, UnitSettings())
        for kind, outputs in self.outputs.items():
            for output in outputs:
                units[kind] = units[kind].updated(output.record()["units"])
        return units

    @cached_property
    def _has_field(self) -> bool:
        """Releases that kept no gas sample kept no field either."""
        records = [
            each for output in self.outputs[FRONTS] if (each := output.record())["detections"]
        ]
        has = (each.get("gas_sample") and each["inputs"].get("magnetic_field") for each in records)
        return bool(records) and all(has)

    @cached_property
    def _uses_own_field(self) -> bool:
        with about(self.path):
            return uses_own_field(self.models.radio, self._has_field)

    @cached_property
    def _sums(self) -> tuple[dict[str, np.ndarray], list[dict[str, Any]]]:
        """What the models give each row of `fronts`, and each output's record."""
        parts, records = [], []
        for number in (output.number for output in self._outputs(FRONTS)):
            with about(self.path):
                output = self.front_output(number)
                radio = {} if self.radio_lacks else output.emission_by_front()
                cosmic = {name: output.fronts[name] for name in COSMIC_POWERS}
                parts.append(cosmic | {name: each[1:] for name, each in radio.items()})
                records.append(
                    output.record | {f"unresolved_{name}": radio[name][0] for name in radio}
                )
        return {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}, records

    def _patches(self, number: int) -> np.ndarray:
        """Those of an output's fronts, by `shock_id`, in the middle of their layers."""
        rows = self.front_output(number).patches
        return rows[rows["shock_id"] >= 0]
