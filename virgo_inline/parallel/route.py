"""Moving rows between ranks, and bringing answers back."""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple

import numpy as np

from ..geometry.threads import taken
from .ranks import Ranks, share


class Route:
    """Takes row `rows[i]` to rank `destination[i]`; by default, each row once. Collective.

    Rows that are scattered, as by particle ID, go `to_all`. Those `answering` another route go only
    to ranks that sent on that, which needs no word with the rest.

    Attributes
    ----------
    total : the rows of all ranks; -1 when answering
    """

    def __init__(
        self,
        ranks: Ranks,
        destination: np.ndarray,
        rows: np.ndarray | None = None,
        *,
        to_all: bool = False,
        answering: Route | None = None,
    ) -> None:
        self._ranks, self._rows = ranks, rows
        self._outgoing = np.array([len(destination)])
        if ranks.size > 1:
            order = np.argsort(destination.astype(np.min_scalar_type(ranks.size)), kind="stable")
            self._rows = order if rows is None else rows[order]
            self._outgoing = np.bincount(destination, minlength=ranks.size)
        if answering is None:
            self._incoming, self.total, self._to_all = ranks.transpose(self._outgoing, to_all)
            return
        askers, asked = answering._incoming > 0, answering._outgoing > 0
        self._incoming, self.total = np.zeros_like(self._outgoing), -1
        self._to_all = answering._to_all
        self._incoming[asked] = ranks.exchange(
            self._outgoing[askers], askers.astype(int), asked.astype(int), self._to_all
        )

    @property
    def sources(self) -> np.ndarray:
        """The rank that each arriving row comes from."""
        return np.repeat(np.arange(self._ranks.size), self._incoming)

    def send(self, values: np.ndarray) -> np.ndarray:
        """The rows of `values` that arrive here. On one rank, that may be `values` itself."""
        leaving = values if self._rows is None else taken(values, self._rows)
        return self._ranks.exchange(leaving, self._outgoing, self._incoming, self._to_all)

    def reply(self, answers: np.ndarray) -> np.ndarray:
        """Return an answer for each arrived row to where it came from, if each row went once."""
        returned = self._ranks.exchange(answers, self._incoming, self._outgoing, self._to_all)
        if self._rows is None:
            return returned
        ordered = np.empty_like(returned)
        ordered[self._rows] = returned
        return ordered


class Fetcher(NamedTuple):
    """Brings values of some rows, which `Numbering.locate` has found. Each use is collective."""

    route: Route
    rows: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self.of(lambda rows: taken(values, rows))

    def of(self, values_at: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The same for values that each rank works out only for the wanted rows."""
        return self.route.reply(values_at(self.rows))


class Numbering:
    """Numbers the rows of all ranks consecutively. Collective."""

    def __init__(self, ranks: Ranks, count: int) -> None:
        self._ranks = ranks
        self._ends = np.cumsum(ranks.counts(count))
        self.first, self.total = int(self._ends[ranks.rank]) - count, int(self._ends[-1])
        self.count = count

    @property
    def own(self) -> np.ndarray:
        """The numbers of this rank's rows."""
        return np.arange(self.first, self.first + self.count)

    @staticmethod
    def in_shares(ranks: Ranks, total: int) -> Numbering:
        """Of some rows that are shared out equally."""
        return Numbering(ranks, len(share(total, ranks.rank, ranks.size)))

    def repeated(self, times: int) -> Numbering:
        """That of rows which are each repeated."""
        other = copy(self)
        other._ends, other.first = self._ends * times, self.first * times
        other.count, other.total = self.count * times, self.total * times
        return other

    def route(self, numbers: np.ndarray) -> Route:
        """From each of some row numbers to the rank that has that row."""
        if self._ranks.size == 1:
            return Route(self._ranks, np.broadcast_to(0, len(numbers)))
        return Route(self._ranks, np.searchsorted(self._ends, numbers, side="right"))

    def locate(self, numbers: np.ndarray) -> tuple[Route, np.ndarray]:
        """That route, and the own rows that it arrives at."""
        route = self.route(numbers)
        arrived = route.send(numbers)
        return route, arrived - self.first if self.first else arrived

    def fetch(self, numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The `values` of the numbered rows, wherever they are."""
        return self.fetcher(numbers)(values)

    def fetcher(self, numbers: np.ndarray) -> Fetcher:
        """To `fetch` the same rows of several arrays."""
        return Fetcher(*self.locate(numbers))

    def collect(self, numbers: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Send values to their numbered rows. Returns those that arrive, and their own rows."""
        route, rows = self.locate(numbers)
        return route.send(values), rows
