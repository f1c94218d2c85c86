"""A run folder's merger trees as two tables: all haloes, and the rules between pairs of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import AnyPath, VirgoError
from ..settings import UnitSettings
from ..store.folder import HALOS, Output, required_outputs
from ..tables import table
from .branches import chain_ends, mergers_of, splits_of
from .lineage import POINTERS, Lineage
from .tree_quality import tree_quality


@dataclass(frozen=True)
class Forest:
    """The trees of a run. Haloes point to each other by their rows in `halos`; -1 is none.

    Columns with a unit in their name are physical, and the others are in the units of the halo
    finder. docs/merger-trees.md explains each.

    Attributes
    ----------
    halos : `output`, `time`, `id`, `level`, `particles`, `mass`, `position`, the pointers `host`,
        `descendant`, `main_progenitor` and `peak`, and all else that is known of each halo, in
        order of output and ID
    rules : `earlier` and `later` halo, `shared`, `support`, `confidence` (from earlier to later),
        `reverse_confidence`, `lift`, `merit`, `core_share`, and whether it `is_link` and `is_main`
    outputs : `number`, `time` and `transactions`; `redshift` and `age_gyr` where they are known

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
    def read(run: AnyPath) -> Forest:
        """Read the outputs that are finished."""
        return Forest.of(required_outputs(run, HALOS))

    @staticmethod
    def of(stored: list[Output], units: UnitSettings | None = None) -> Forest:
        """The trees of a run's first outputs, in their own units unless others are given."""
        lineage = Lineage(stored, units)
        halos = np.empty(lineage.first[-1], table(**lineage.halos(0)).dtype)
        rules = []
        for place in lineage.places():
            halos[lineage.rows(place)] = table(**lineage.halos(place))
            rules.append(lineage.rules(place))
        return Forest(halos, np.concatenate(rules), lineage.outputs)

    @staticmethod
    def around(lineage: Lineage, rows: Sequence[int] | np.ndarray) -> Forest:
        """Just the trees that some of a lineage's haloes are in. Hosts outside them are none."""
        trees, kept, halos, rules = lineage.nodes["tree"], [], [], []
        wanted = trees[np.array(rows, np.int64)]
        for place in lineage.places():
            own, every = (
                np.flatnonzero(np.isin(trees[lineage.rows(place)], wanted)),
                lineage.rules(place),
            )
            kept.append(lineage.first[place] + own)
            halos.append(table(**{name: each[own] for name, each in lineage.halos(place).items()}))
            rules.append(
                every[np.isin(trees[every["earlier"]], wanted) & np.isin(every["later"], kept[-1])]
            )
        forest, former = (
            Forest(np.concatenate(halos), np.concatenate(rules), lineage.outputs),
            np.concatenate(kept),
        )
        for pointers in (
            *(forest.halos[name] for name in POINTERS),
            forest.rules["earlier"],
            forest.rules["later"],
        ):
            pointers[:] = np.where(np.isin(pointers, former), np.searchsorted(former, pointers), -1)
        return forest

    @staticmethod
    def of_largest(lineage: Lineage, count: int) -> Forest:
        """Just the trees of the largest haloes without a host, in the last output that has any."""
        first = lineage.first[lineage.first < lineage.first[-1]].max(initial=0)
        return Forest.around(lineage, first + largest(lineage.nodes[first:], count))

    @staticmethod
    def outline(stored: list[Output], scale: float = 1) -> Forest:
        """All haloes, in a temporary file and without their properties; of the rules, the mergers.

        Positions are multiplied by `scale`.
        """
        lineage, rules = Lineage(stored), []
        for place in lineage.places():
            lineage.nodes["position"][lineage.rows(place)] *= scale
            every = lineage.rules(place)
            rules.append(every[every["is_link"] & ~every["is_main"]])
        return Forest(lineage.nodes, np.concatenate(rules), lineage.outputs)

    def row(self, output: int, halo: int | None = None) -> int:
        """Where a halo is in `halos`; by default, the output's largest."""
        return find_halo(self.halos, np.flatnonzero(self.halos["output"] == output), output, halo)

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
        return chain_ends(pointer)

    def mergers(self) -> np.ndarray:
        """Each progenitor but the main ones: `halo`, `main`, `minor`, and the merger's time.

        `mass_ratio`, up to 1, is that of `minor_at_peak` and `main_at_peak`: the two branches when
        the minor one had its peak mass. From 1/4 on, the merger `is_major`.
        """
        return mergers_of(self.halos, self.rules, self.outputs)

    def splits(self) -> np.ndarray:
        """The rules by which a halo is mostly made of an earlier one that went on elsewhere."""
        return splits_of(self.halos, self.rules)

    def quality(self) -> np.ndarray:
        """How steady the main branches are: the table of `tree_quality.csv`."""
        first = np.append(
            np.searchsorted(self.halos["output"], self.outputs["number"]), len(self.halos)
        )
        return tree_quality(self.halos, self.outputs, first, reversed(range(len(self.outputs))))


def find_halo(halos: np.ndarray, rows: np.ndarray, output: int, halo: int | None) -> int:
    """Among the `rows` of an output, that of a halo; by default, of the largest."""
    rows = rows if halo is None else rows[halos["id"][rows] == halo]
    if not len(rows):
        raise VirgoError(f"output {output} has no halo {'at all' if halo is None else halo}")
    return int(rows[halos["particles"][rows].argmax()])


def largest(halos: np.ndarray, count: int) -> np.ndarray:
    """The rows of the largest of some haloes that have no host."""
    rows = np.flatnonzero(halos["host"] < 0)
    return rows[np.argsort(-halos["particles"][rows], kind="stable")[:count]]
