"""Sums and extremes over all ranks, the same however the rows are spread."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ..tables import sum_rows_by_key
from .ranks import Ranks
from .route import Route

BITS = 32  # kept of each term, below its group's largest: int64 then holds 2^31 terms


def sum_by_key(
    keys: np.ndarray, values: np.ndarray, ranks: Ranks, everywhere: bool = False
) -> np.ndarray:
    """`exact_sums` over all ranks for each distinct row of `(n, k)` whole-number keys. Collective.

    Returns a table of `key` and `sums`, in order of key, on rank 0 or `everywhere`.
    """
    partial = ranks.gather(sum_rows_by_key(keys, values), everywhere)
    return sum_rows_by_key(partial["key"], partial["sums"])


def sum_by_owner(keys: np.ndarray, values: np.ndarray, ranks: Ranks) -> np.ndarray:
    """Like `sum_by_key`, but each first key has its own rank, so none holds all. Collective."""
    rows = sum_rows_by_key(keys, values)
    for columns in (slice(None), slice(1)):  # the first round merges what many ranks have
        route = Route(ranks, rows["key"][:, columns].sum(1) % ranks.size, to_all=True)
        rows = route.send(rows)
        rows = sum_rows_by_key(rows["key"], rows["sums"])
    return rows


class Totals:
    """`group` gives each of this rank's rows a number below `count`. All is collective."""

    def __init__(self, group: np.ndarray, count: int, ranks: Ranks) -> None:
        self.group, self._count, self._ranks = group, count, ranks

    def highest(self, *columns: np.ndarray) -> np.ndarray:
        """The `(columns, count)` maxima; -inf without rows."""
        return self._highest(columns)

    def sums(self, *columns: np.ndarray) -> np.ndarray:
        """The `(columns, count)` sums of values of any size; NaN where any term is."""
        return self._sums(lambda: columns)

    def means(self, weight: np.ndarray, *columns: np.ndarray) -> np.ndarray:
        """The `(columns, count)` weighted means, over the rows where each value is known."""

        def terms() -> Iterator[np.ndarray]:
            for values in columns:
                is_known = np.isfinite(values)
                yield weight * np.where(is_known, values, 0)
                yield weight * is_known

        sums = self._sums(terms)
        return sums[::2] / sums[1::2]

    def _highest(self, columns: Iterable[np.ndarray]) -> np.ndarray:
        highest = []
        for values in columns:
            highest.append(np.full(self._count, -np.inf))
            np.maximum.at(highest[-1], self.group, values.astype(np.float64, copy=False))
        return self._ranks.reduce(highest, "MAX")

    def _sums(self, columns: Callable[[], Iterable[np.ndarray]]) -> np.ndarray:
        """The columns are gone through twice, and only one need be in memory at a time."""
        largest = self._highest(np.fmin(abs(each), np.inf) for each in columns())  # NaN is endless
        is_known = largest < np.inf
        quantum = np.ldexp(1.0, np.frexp(np.where(is_known, largest.clip(1e-290), 1))[1] - BITS)
        sums = np.zeros(largest.shape, np.int64)
        for row, values, unit, known in zip(sums, columns(), quantum, is_known, strict=True):
            terms = values if known.all() else np.where(known[self.group], values, 0)
            np.add.at(row, self.group, np.rint(terms / unit.take(self.group)).astype(np.int64))
        return np.where(is_known, self._ranks.reduce(sums) * quantum, np.nan)

    def farthest(self, offsets: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """Of the `(n, 3)` offsets, each group's farthest from its row of `origin`."""
        x, y, z = (offsets - origin[self.group]).T
        squared = x * x + y * y + z * z
        is_best = squared == self.highest(squared)[0][self.group]
        for column in offsets.T[:2]:  # a lattice has ties
            candidates = np.where(is_best, column, -np.inf)
            is_best &= candidates == self.highest(candidates)[0][self.group]
        return np.nan_to_num(self.highest(*np.where(is_best, offsets.T, -np.inf)).T, neginf=0)
