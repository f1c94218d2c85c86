"""A run's trees, to be read an output at a time. Haloes have the rows of `Forest.halos`.

Only their pointers to each other, and the few numbers that are looked up by those, are kept for the
whole run, in a temporary file.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..halos.links import best_of_each
from ..settings import UnitSettings
from ..store.folder import Output
from ..store.halo_schemas import MAIN, NONE, PROPERTIES, SPHERES
from ..tables import table
from .branches import chain_ends, clocks, mergers_of, sizes_of
from .cosmic_time import cosmic_times
from .halo_units import physical_halo_columns
from .scratch import Scratch

FORMED = 0.5  # the share of its peak mass that a halo has at its formation
STORED = ("id", "level", "particles", "mass", "position")
POINTERS = ("host", "descendant", "main_progenitor", "peak")
# Each is the row of a halo on the main branch, or -1.
EVENTS = ("peak", "infall", "formation", "last_major_merger")
NODE = np.dtype(
    [
        *(("output", "i8"), ("time", "f8"), ("id", "u8"), ("level", "i8"), ("particles", "i8")),
        *(("mass", "f8"), ("position", "f8", 3)),
        *((name, "i8") for name in dict.fromkeys(POINTERS + EVENTS)),
        ("parent", "i8"),  # a satellite's host, with a group's central subhalo for that group
        ("tree", "i8"),  # from 0, latest roots first
        ("final", "i8"),  # the halo of the last output on whose main branch it is, or -1
    ]
)


class Lineage:
    """The trees of some outputs. A `place` counts through those from 0.

    Attributes
    ----------
    outputs : `number`, `time`, `transactions`, and `redshift` and `age_gyr` where they are known
    first : each output's first row, and then the count of all haloes
    nodes : a `NODE` for each halo
    known : the stored columns that any halo has a value in
    left_out : for each physical column that the tables read so far lack, what it would need
    """

    def __init__(
        self, stored: list[Output], units: UnitSettings | None = None, folder: Path | None = None
    ) -> None:
        """`units` replace the outputs' own, and `folder` is for the temporary file."""
        records, self.stored = [output.record() for output in stored], stored
        numbers = np.array([output.number for output in stored])
        times = np.array([record["time"] for record in records], np.float64)
        self.units = _usable(units or _stored_units(records), numbers, times)
        self.outputs = table(
            number=numbers,
            time=times,
            transactions=np.array([record["transactions"] for record in records]),
            **cosmic_times(times, self.units),
        )
        self.first = np.cumsum([0, *(output.length("halos") for output in stored)])
        self._scratch = Scratch(NODE, int(self.first[-1]), folder)
        self.nodes, self.known = self._scratch.rows, set[str]()
        self.left_out, self.trees, self.has_subhalos = dict[str, str](), 0, False
        for place in self.places():
            self._read(place)
        for place in self.places():
            self._follow_branches(place)
        for place in self.places(backwards=True):
            self._number_trees(place)
        is_measured = "group" in records[-1].get("inputs", ())  # and so not a catalogue's
        if (
            is_measured
            and self.known >= {"mass", "position"}
            and "m200c" not in self.known
            and self.units.comoving is not False
        ):
            self.left_out["m200c or other spheres"] = (
                "units.comoving and units.omega_matter, when the haloes are found"
            )

    def places(self, backwards: bool = False) -> Iterator[int]:
        """Each output's place. After each, memory is given back."""
        for place in range(len(self.stored))[:: -1 if backwards else 1]:
            yield place
            self._scratch.release()

    def rows(self, place: int) -> slice:
        """Those of an output's haloes."""
        return slice(*self.first[place : place + 2].tolist())

    def halos(self, place: int) -> dict[str, np.ndarray]:
        """An output's columns of `Forest.halos`."""
        stored, nodes = self.stored[place].table("halos"), self.nodes[self.rows(place)]
        centrals = np.flatnonzero((stored["host"] >= 0) & (nodes["parent"] < 0))
        for name in self.known & {*SPHERES, *SPHERES.values()}:  # a central has its group's
            stored[name][centrals] = stored[name][stored["host"][centrals]]
        columns = {name: nodes[name] for name in ("output", "time", *STORED, *POINTERS)}
        columns |= {
            "host_confidence": stored["host_confidence"],
            "is_satellite": nodes["parent"] >= 0,
        }
        columns |= {
            name: np.full(len(nodes), self.outputs[name][place]) for name in clocks(self.outputs)
        }
        columns |= {
            name: stored[name] for name in PROPERTIES if name in self.known | {"virial_mass"}
        }
        measured = {name: columns[name] for name in columns if name in self.known}
        for event in EVENTS:
            rows = np.ascontiguousarray(nodes[event])
            places = np.searchsorted(self.first, rows, "right") - 1  # -1 for none
            if event in ("peak", "infall") and "mass" in self.known:
                mass = np.where(rows < 0, np.nan, self.nodes["mass"][rows])
                columns[f"{event}_mass"] = measured[f"{event}_mass"] = mass
            for name in clocks(self.outputs):
                columns[f"{event}_{name}"] = np.append(self.outputs[name], np.nan)[places]
        time = self.outputs["time"][place]
        return columns | physical_halo_columns(measured, time, self.units, self.left_out)

    def rules(self, place: int) -> np.ndarray:
        """The rows of `Forest.rules` that end in an output."""
        stored, earlier, later = self._stored_rules(place)
        order = np.lexsort((earlier, -stored["merit"], stored["link"] != MAIN, later))
        stored, earlier, later = stored.take(order), earlier[order], later[order]
        shared, total, size = (
            stored["shared"],
            self.outputs["transactions"][place],
            self.nodes["particles"],
        )
        return table(
            earlier=earlier,
            later=later,
            shared=shared,
            support=shared / total,
            confidence=shared / size[earlier],
            reverse_confidence=shared / size[later],
            lift=shared / size[earlier] * total / size[later],
            merit=stored["merit"],
            core_share=stored["core_share"],
            **self._kinds(stored, earlier, later),
        )

    def _stored_rules(self, place: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """An output's table, and the rows of each rule's two haloes."""
        rules = self.stored[place].table("rules")
        start = self.first[np.searchsorted(self.outputs["number"], rules["earlier_output"])]
        return rules, start + rules["earlier"], self.first[place] + rules["later"]

    def _kinds(
        self, stored: np.ndarray, earlier: np.ndarray, later: np.ndarray
    ) -> dict[str, np.ndarray]:
        is_link = (stored["link"] != NONE) & (self.nodes["descendant"][earlier] == later)
        return {"is_link": is_link, "is_main": stored["link"] == MAIN}

    def _read(self, place: int) -> None:
        stored, nodes = self.stored[place].table("halos"), self.nodes[self.rows(place)]
        for name in STORED:
            nodes[name] = stored[name]
        unknown = {"mass", "position", *PROPERTIES} - self.known
        self.known |= {name for name in unknown if np.isfinite(stored[name]).any()}
        self.has_subhalos |= bool(stored["level"].any())
        nodes["output"], nodes["time"] = self.outputs[["number", "time"]][place]
        for name, rows in (("host", stored["host"]), ("parent", _parents(stored))):
            nodes[name] = np.where(rows < 0, -1, self.first[place] + rows)
        nodes["descendant"] = nodes["main_progenitor"] = -1
        # A bridge to this output takes the place of a link into the host that hid the halo.
        rules, earlier, later = self._stored_rules(place)
        is_link, is_main = rules["link"] != NONE, rules["link"] == MAIN
        self.nodes["descendant"][earlier[is_link]] = later[is_link]
        self.nodes["main_progenitor"][later[is_main]] = earlier[is_main]

    def _follow_branches(self, place: int) -> None:
        """Each halo's `EVENTS`, from those of its main progenitor."""
        every, nodes = self.nodes, self.nodes[self.rows(place)]
        own, before = np.arange(*self.first[place : place + 2]), nodes["main_progenitor"].copy()

        def inherited(event: str, otherwise: np.ndarray | int) -> np.ndarray:
            return np.where(before < 0, otherwise, every[event][before.clip(0)])

        peak = inherited("peak", own)
        nodes["peak"] = peak = np.where(np.greater_equal(*sizes_of(every, own, peak)), own, peak)
        was_central = (before >= 0) & (every["parent"][before.clip(0)] < 0)
        infall = np.where(was_central, before, inherited("infall", -1))
        nodes["infall"] = np.where(nodes["parent"] < 0, -1, infall)
        formation, going = inherited("formation", own), np.arange(len(own))
        while len(going):
            then, at_peak = sizes_of(every, formation[going], peak[going])
            going = going[(then < FORMED * at_peak) & (formation[going] < own[going])]
            formation[going] = every["descendant"][formation[going]]
        nodes["formation"], nodes["last_major_merger"] = (
            formation,
            inherited("last_major_merger", -1),
        )
        stored, earlier, later = self._stored_rules(place)
        links = table(earlier=earlier, later=later, **self._kinds(stored, earlier, later))
        mergers = mergers_of(every, links, self.outputs)
        merged = mergers["halo"][mergers["is_major"]]
        every["last_major_merger"][merged] = merged

    def _number_trees(self, place: int) -> None:
        every, nodes = self.nodes, self.nodes[self.rows(place)]
        own, heir = np.arange(*self.first[place : place + 2]), nodes["descendant"].copy()
        is_root, heir = heir < 0, np.where(heir < 0, own, heir)
        nodes["tree"] = np.where(is_root, self.trees + is_root.cumsum() - 1, every["tree"][heir])
        self.trees += int(is_root.sum())
        final = np.where(every["main_progenitor"][heir] == own, every["final"][heir], -1)
        nodes["final"] = own if place == len(self.stored) - 1 else final


def _parents(halos: np.ndarray) -> np.ndarray:
    """The hosts. A SUBFIND group's largest subhalo, its central, has none and hosts the others."""
    parent, group = halos["host"].copy(), chain_ends(halos["host"])
    inner = np.flatnonzero((halos["level"] == 1) & (halos["level"][group] == 0))
    central, first = (
        np.full(len(halos), -1),
        inner[best_of_each(group[inner], -halos["particles"][inner])],
    )
    central[group[first]] = first
    parent[inner] = central[group[inner]]
    parent[first] = -1
    return parent


def _stored_units(records: list[dict]) -> UnitSettings:
    units = UnitSettings()
    for record in records:
        units = units.updated(record["units"])
    return units


def _usable(units: UnitSettings, numbers: np.ndarray, times: np.ndarray) -> UnitSettings:
    """Times that only count the outputs are no scale factors; and with a cosmology, 1 is today."""
    if (times == 1).all():
        return (
            replace(units, comoving=True)
            if units.comoving is None and units.omega_matter
            else units
        )
    is_counted = (times == numbers).all() or times.min() <= 0
    return replace(units, comoving=None) if units.comoving and is_counted else units
