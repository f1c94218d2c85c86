"""A run folder as arrays and tables. docs/python.md lists them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import AnyPath, VirgoError
from ..fronts.state import middles
from ..halos.histories import sort_pairs
from ..inputs.gas import box_sides
from ..physics.frame import Frame
from ..physics.powers import POWERS
from ..settings import CosmicRaySettings, Settings, ShockSettings, UnitSettings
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
from ..tables import columns_of, extended, table
from ..toml import read_table
from .accretion import parts_by_halo
from .forest import Forest
from .join import join_halos
from .physical import mean_density, physical_columns


def open_run(path: AnyPath, settings: Settings | AnyPath | None = None) -> "Run":
    """Open the outputs that are finished. Units that `settings` give replace the stored ones.

    Parameters
    ----------
    path : path
        A run folder. It may still be being written.
    settings : Settings or path, optional
        Only its `units` are used. Other `cosmic_rays` than the run's are refused.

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
    if outputs[FRONTS]:
        _require_same_efficiencies(path, settings, outputs[FRONTS][-1].record()["cosmic_rays"])
    return Run(path, manifest, outputs, Settings.of(settings).units, {})


def _require_same_efficiencies(
    path: AnyPath, settings: Settings | AnyPath | None, stored: dict[str, Any]
) -> None:
    """They were applied to each particle, and cannot be changed afterwards."""
    given, default = vars(Settings.of(settings).cosmic_rays), vars(CosmicRaySettings())
    named = {name for name in given if given[name] != default[name]}
    if settings is not None and not isinstance(settings, Settings):
        named |= set(read_table(settings).get("cosmic_rays", ()))
    if stored["model"] == "function":  # of which only the name is kept
        given, named = given | {"function": given["function"].rpartition(":")[2]}, named - {"model"}
    if changed := sorted(name for name in named if given[name] != stored[name]):
        raise VirgoError(
            f"{path}: was labelled with cosmic_rays.{changed[0]} = {stored[changed[0]]!r}; "
            "for another, label it again"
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

    def numbers(self, kind: str = FRONTS) -> list[int]:
        """The outputs of "fronts" or of "halos"."""
        return [output.number for output in self.outputs[kind]]

    def record(self, number: int, kind: str = FRONTS) -> dict[str, Any]:
        """An output's time, counts, cost and settings."""
        return self._output(number, kind).record()

    def box(self, kind: str = FRONTS) -> np.ndarray:
        """The three sides; 0 where open."""
        return box_sides(self.manifest[kind]["box"])

    def units(self, kind: str = FRONTS) -> UnitSettings:
        """What is known of the input's units."""
        units = self._stored_units[kind]
        own = {name: vars(units)[name] for name in ("length_in_cm", "mass_in_g") if kind == HALOS}
        return units.updated(vars(self.given_units)).updated(own)  # a halo catalogue keeps its own

    @cached_property
    def fronts(self) -> np.ndarray:
        """The catalogue: a row for each front and output."""
        columns = self._columns("fronts")
        for name in ("centre", "normal"):  # also under the names that fronts.csv has
            columns |= {f"{name}_{axis}": columns[name][:, at] for at, axis in enumerate("xyz")}
        if forest := self._forest_among_fronts():
            density = self._halo_density()
            columns |= join_halos(columns, self.surface, forest, density, self.box())
            if not density:
                del columns["host_distance_r200m"]
                self.left_out["host_distance_r200m"] = "comoving units, and units.omega_matter"
        return table(**self._physical(columns, self.left_out))

    @cached_property
    def mach_bins(self) -> np.ndarray:
        """Each front's area and dissipation in bins of Mach number."""
        return table(**self._physical(self._columns("mach_bins"), self.left_out))

    @cached_property
    def events(self) -> np.ndarray:
        """Births, splits, mergers and deaths of fronts."""
        return table(**self._columns("events"))

    @cached_property
    def summary(self) -> np.ndarray:
        """A row for each output, with the totals of its fronts and its unresolved shocks."""
        outputs = self._outputs(FRONTS)
        records = [output.record() for output in outputs]
        fronts = [output.table("fronts") for output in outputs]
        columns = {
            "output": np.array(self.numbers()),
            **{name: np.array([each[name] for each in records]) for name in ("time", "detections")},
            "fronts": np.array([len(each) for each in fronts]),
            "on_fronts": np.array([each["particles"].sum() for each in fronts]),
            "rejected_dissipation": np.array(
                [each["rejected_dissipation"] for each in records], float
            ),
        }
        for name in ("model", "share_of"):
            columns[f"efficiency_{name}"] = np.array(
                [each["cosmic_rays"][name] for each in records]
            )
        columns["shocks"] = np.array([each.get("shocks", "host") or "" for each in records])
        columns["unresolved"] = np.array([each.get("unresolved", 0) for each in records])
        sizes = {"time": columns["time"]}
        for name in ("area", *POWERS):
            sizes[name] = np.array([each[name].sum() for each in fronts])
            sizes[f"unresolved_{name}"] = np.array(
                [each.get(f"unresolved_{name}") for each in records], float
            )
        return table(**columns | self._physical(sizes, {}))

    @cached_property
    def accretion(self) -> np.ndarray:
        """Each halo's part of the accretion shocks: a row for each halo and output that has one."""
        forest = self._forest_among_fronts()
        if forest is None or not self._halo_density():
            raise VirgoError(f"{self.path}: needs haloes, comoving units and units.omega_matter")
        times = {output.number: output.record()["time"] for output in self._outputs(FRONTS)}
        columns = parts_by_halo(times, self._patches, forest, self._halo_density(), self.box())
        return table(**self._physical(columns, self.left_out))

    @property
    def has_accretion(self) -> bool:
        """Whether the run has all that `accretion` needs."""
        return bool(self._forest_among_fronts() and self._halo_density())

    @cached_property
    def forest(self) -> Forest:
        """The merger trees."""
        return Forest.of(self._outputs(HALOS))

    def labels(self, number: int) -> np.ndarray:
        """An output's detections in order of `id`, with the columns of `Labels`."""
        output = self._output(number, FRONTS)
        rows, record = output.table("particles"), output.record()
        rows = rows.take(np.argsort(rows["id"], kind="stable"))
        if (rows["id"][1:] == rows["id"][:-1]).any():  # their order must not be that of the ranks
            rows = np.sort(
                rows, order=[name for name in rows.dtype.names or () if name != "normal"]
            )
        settings = Settings(
            cosmic_rays=CosmicRaySettings(adiabatic_index=record["cosmic_rays"]["adiabatic_index"]),
            shocks=ShockSettings(
                molecular_weight=record.get("molecular_weight", ShockSettings.molecular_weight)
            ),
        )
        frame = Frame.of(settings, self.units(), record["time"] if self._has_times else np.nan)
        states = frame.states(rows["mach"], rows["shock_speed"], rows["upstream_density"])
        with np.errstate(over="ignore"):
            return extended(rows, **{name: each.astype("f4") for name, each in states.items()})

    def surface(self, number: int) -> np.ndarray:
        """An output's fronts as points in the middle of their layers, by `shock_id`."""
        rows = self._patches(number)
        names = "shock_id", "position", "normal", "area", "mach", "curvature"
        return columns_of(rows, [*names, "smoothing_length"])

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
    def _has_times(self) -> bool:
        """Format 1 does not say, but has the numbers as times where its input had none."""
        records = {each.number: each.record() for each in self.outputs[FRONTS]}
        counted = all(each["time"] == number != 1 for number, each in records.items())
        return all(each.get("has_time", not counted) for each in records.values())

    def _physical(
        self, columns: dict[str, np.ndarray], left_out: dict[str, str]
    ) -> dict[str, np.ndarray]:
        return physical_columns(columns, self.units(), self._has_times, left_out)

    def _columns(self, name: str) -> dict[str, np.ndarray]:
        return stacked(self._outputs(FRONTS), name)

    @cached_property
    def _stored_units(self) -> dict[str, UnitSettings]:
        units = dict.fromkeys(KINDS, UnitSettings())
        for kind, outputs in self.outputs.items():
            for output in outputs:
                units[kind] = units[kind].updated(output.record()["units"])
        return units

    def _halo_density(self) -> float:
        """The mean density of matter, in the haloes' unit of mass and the fronts' of length."""
        return mean_density(replace(self.units(), mass_in_g=self.units(HALOS).mass_in_g))

    def _patches(self, number: int) -> np.ndarray:
        """Those of an output's fronts, by `shock_id`, in the middle of their layers."""
        output = self._output(number, FRONTS)
        rows = output.table("patches")
        rows = rows[np.isin(rows["shock_id"], output.table("fronts")["shock_id"])]
        rows = rows[np.lexsort((*rows["position"].T, rows["key"], rows["shock_id"]))]
        rows["position"] = middles(rows)
        return rows

    def _forest_among_fronts(self) -> Forest | None:
        """The trees with positions in the unit of the fronts', if that can be told."""
        if not self.outputs[HALOS]:
            return None
        own, theirs = (self.units(kind).length_in_cm for kind in KINDS)
        same_box = self.box().any() and np.array_equal(self.box(), self.box(HALOS))
        if bool(own) != bool(theirs) and not same_box:
            self.left_out["host_halo"] = "units.length_in_cm, to compare positions with the haloes'"
            return None
        position = self.forest.halos["position"] * (theirs / own if own and theirs else 1)
        return replace(self.forest, halos=extended(self.forest.halos, position=position))
