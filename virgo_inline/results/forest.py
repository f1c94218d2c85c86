"""A run folder's merger trees as two tables: all haloes, and the rules between pairs of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import AnyPath, VirgoError
from ..halos.links import best_of_each
from ..store.folder import HALOS, Output, required_outputs
from ..store.schemas import MAIN, NONE
from ..tables import extended, table


@dataclass(frozen=True)
class Forest:
    """The trees of a run. Haloes point to each other by their rows in `halos`; -1 is none.

    Masses and positions are in the units of the halo finder.

    Attributes
    ----------
    halos : `output`, `time`, `id`, `level`, `particles`, `mass`, `position`, `host`,
        `host_confidence`, `descendant` and `main_progenitor`, in order of output and ID
    rules : `earlier` and `later` halo, `shared`, `support`, `confidence` (from earlier to later),
        `reverse_confidence`, `lift`, `merit`, and whether the rule `is_link` and `is_main`
    outputs : `number`, `time` and `transactions`

    Examples
    --------
    >>> forest = Forest.read("run")
    >>> forest.halos["particles"][forest.main_branch(forest.row(output=2))].tolist()
    [400, 250, 250]
    >>> forest.mergers()["mass_ratio"].tolist()
    [0.6]
    """

    halos: np.ndarray
    rules: np.ndarray
    outputs: np.ndarray

    @staticmethod
    def read(run: AnyPath) -> "Forest":
        """Read the outputs that are finished."""
        return Forest.of(required_outputs(run, HALOS))

    @staticmethod
    def of(stored: list[Output]) -> "Forest":
        """The trees of a run's first outputs."""
        records = [output.record() for output in stored]
        outputs = table(
            number=np.array([output.number for output in stored]),
            time=np.array([record["time"] for record in records], np.float64),
            transactions=np.array([record["transactions"] for record in records]),
        )
        (halos, own), (rules, end) = (
            _joined([output.table(name) for output in stored]) for name in ("halos", "rules")
        )
        first = np.searchsorted(own, np.arange(len(stored)))
        earlier = (
            first[np.searchsorted(outputs["number"], rules["earlier_output"])] + rules["earlier"]
        )
        later, shared, total = (
            first[end] + rules["later"],
            rules["shared"],
            outputs["transactions"][end],
        )
        # A bridge to a later output takes the place of a link into the host that hid the halo.
        links = np.flatnonzero(rules["link"] != NONE)
        links = links[best_of_each(earlier[links], -end[links])]
        is_link, is_main = np.isin(np.arange(len(rules)), links), rules["link"] == MAIN
        descendant, main_progenitor = np.full((2, len(halos)), -1)
        descendant[earlier[links]], main_progenitor[later[is_main]] = later[links], earlier[is_main]
        size = halos["particles"]
        return Forest(
            extended(
                halos,
                output=outputs["number"][own],
                time=outputs["time"][own],
                host=np.where(halos["host"] < 0, -1, first[own] + halos["host"]),
                descendant=descendant,
                main_progenitor=main_progenitor,
            ),
            table(
                earlier=earlier,
                later=later,
                shared=shared,
                support=shared / total,
                confidence=shared / size[earlier],
                reverse_confidence=shared / size[later],
                lift=shared / size[earlier] * total / size[later],
                merit=rules["merit"],
                is_link=is_link,
                is_main=is_main,
            )[np.lexsort((earlier, -rules["merit"], ~is_main, later))],
            outputs,
        )

    def row(self, output: int, halo: int | None = None) -> int:
        """Where a halo is in `halos`; by default, the output's largest."""
        rows = np.flatnonzero(self.halos["output"] == output)
        rows = rows if halo is None else rows[self.halos["id"][rows] == halo]
        if not len(rows):
            raise VirgoError(f"output {output} has no halo {'at all' if halo is None else halo}")
        return int(rows[self.halos["particles"][rows].argmax()])

    def progenitors(self, row: int) -> np.ndarray:
        """The links that end in a halo: the main one, then the others by merit."""
        rules = self.rules[slice(*np.searchsorted(self._later, [row, row + 1]))]
        return rules[rules["is_link"]]

    @cached_property
    def _later(self) -> np.ndarray:
        return self.rules["later"].copy()  # contiguous, or every search would copy it

    def main_branch(self, row: int) -> np.ndarray:
        """A halo's row and those of its main progenitors, back in time."""
        rows = []
        while row >= 0:
            rows.append(row)
            row = self.halos["main_progenitor"][row]
        return np.array(rows, np.int64)

    def follow(self, pointer: np.ndarray) -> np.ndarray:
        """Where each halo's chain of pointers ends: its tree's root, say, or its outermost host."""
        end = np.where(pointer < 0, np.arange(len(pointer)), pointer)
        while (end[end] != end).any():
            end = end[end]
        return end

    def mergers(self) -> np.ndarray:
        """Each progenitor but the main ones: `halo`, `main`, `minor`, and `mass_ratio` up to 1."""
        links = self.rules[self.rules["is_link"] & ~self.rules["is_main"]]
        main, minor = self.halos["main_progenitor"][links["later"]], links["earlier"]
        ratio = self.halos["mass"][minor] / np.maximum(self.halos["mass"][main], 1e-300)
        ratio = np.where(
            ratio > 0, ratio, self.halos["particles"][minor] / self.halos["particles"][main]
        )
        return table(
            halo=links["later"], main=main, minor=minor, mass_ratio=np.minimum(ratio, 1 / ratio)
        )

    def splits(self) -> np.ndarray:
        """The rules by which a halo is mostly made of an earlier one that went on elsewhere."""
        rules, inherited = self.rules, np.zeros(len(self.halos))
        inherited[rules["later"][rules["is_main"]]] = rules["shared"][rules["is_main"]]
        apart = self.halos["descendant"][rules["earlier"]] != rules["later"]
        rules = rules[apart & (rules["reverse_confidence"] >= 0.5)]
        return rules[2 * inherited[rules["later"]] < rules["shared"]]


def _joined(parts: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """All rows, and the part that each is from."""
    return np.concatenate(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])
