"""Moving rows between ranks, and bringing answers back."""

from collections.abc import Callable

import numpy as np

from .ranks import Ranks, share


class Route:
    """Takes row `rows[i]` to rank `destination[i]`; by default, each row once. Collective."""

    def __init__(self, ranks: Ranks, destination: np.ndarray, rows: np.ndarray | None = None):
        self._ranks, self._rows = ranks, rows
        self._outgoing = np.array([len(destination)])
        if ranks.size > 1:
            order = np.argsort(destination.astype(np.min_scalar_type(ranks.size)), kind="stable")
            self._rows = order if rows is None else rows[order]
            self._outgoing = np.bincount(destination, minlength=ranks.size)
        self._incoming = ranks.transpose(self._outgoing)

    @property
    def sources(self) -> np.ndarray:
        """The rank that each arriving row comes from."""
        return np.repeat(np.arange(self._ranks.size), self._incoming)

    def send(self, values: np.ndarray) -> np.ndarray:
        """The rows of `values` that arrive here. On one rank, that may be `values` itself."""
        leaving = values if self._rows is None else values.take(self._rows, 0)
        return self._ranks.exchange(leaving, self._outgoing, self._incoming)

    def reply(self, answers: np.ndarray) -> np.ndarray:
        """Return an answer for each arrived row to where it came from, if each row went once."""
        returned = self._ranks.exchange(answers, self._incoming, self._outgoing)
        if self._rows is None:
            return returned
        ordered = np.empty_like(returned)
        ordered[self._rows] = returned
        return ordered


class Numbering:
    """Numbers the rows of all ranks consecutively. Collective."""

    def __init__(self, ranks: Ranks, count: int) -> None:
        self._ranks = ranks
        self._ends = np.cumsum(ranks.counts(count))
        self.first, self.total = int(self._ends[ranks.rank]) - count, int(self._ends[-1])
        self.own = np.arange(self.first, self.first + count)

    @staticmethod
    def in_shares(ranks: Ranks, total: int) -> "Numbering":
        """Of some rows that are shared out equally."""
        return Numbering(ranks, len(share(total, ranks.rank, ranks.size)))

    def route(self, numbers: np.ndarray) -> Route:
        """From each of some row numbers to the rank that has that row."""
        return Route(self._ranks, np.searchsorted(self._ends, numbers, side="right"))

    def locate(self, numbers: np.ndarray) -> tuple[Route, np.ndarray]:
        """That route, and the own rows that it arrives at."""
        route = self.route(numbers)
        return route, route.send(numbers) - self.first

    def fetch(self, numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The `values` of the numbered rows, wherever they are."""
        return self.fetcher(numbers)(values)

    def fetcher(self, numbers: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """A collective function that does `fetch` for the same rows of any values."""
        route, rows = self.locate(numbers)
        return lambda values: route.reply(values.take(rows, 0))

    def collect(self, numbers: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Send values to their numbered rows. Returns those that arrive, and their own rows."""
        route, rows = self.locate(numbers)
        return route.send(values), rows
