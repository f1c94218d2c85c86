"""Sums and extremes over all ranks, the same however the rows are spread."""

import numpy as np

from ..tables import sum_rows_by_key
from .ranks import Ranks

BITS = 32  # kept of each term, below its group's largest: int64 then holds 2^31 terms


def sum_by_key(keys: np.ndarray, values: np.ndarray, ranks: Ranks) -> np.ndarray:
    """`exact_sums` over all ranks for each distinct row of `(n, k)` whole-number keys. Collective.

    Returns a table of `key` and `sums`, in order of key, whose rows are on rank 0 only.
    """
    partial = ranks.gather(sum_rows_by_key(keys, values))
    return sum_rows_by_key(partial["key"], partial["sums"])


class Totals:
    """`group` gives each of this rank's rows a number below `count`. All is collective."""

    def __init__(self, group: np.ndarray, count: int, ranks: Ranks) -> None:
        self.group, self._count, self._ranks = group, count, ranks

    def highest(self, *columns: np.ndarray) -> np.ndarray:
        """The `(columns, count)` maxima; -inf without rows."""
        highest = np.full((len(columns), self._count), -np.inf)
        for row, values in zip(highest, columns, strict=True):
            np.maximum.at(row, self.group, values.astype(np.float64))
        return self._ranks.reduce(highest, "MAX")

    def sums(self, *columns: np.ndarray) -> np.ndarray:
        """The `(columns, count)` sums of values of any size; NaN where any term is."""
        largest = self.highest(
            *(np.nan_to_num(abs(each), nan=np.inf, posinf=np.inf) for each in columns)
        )
        is_known = largest < np.inf
        quantum = np.ldexp(1.0, np.frexp(np.where(is_known, largest.clip(1e-290), 1))[1] - BITS)
        sums = np.zeros(largest.shape, np.int64)
        for row, values, unit, known in zip(sums, columns, quantum, is_known, strict=True):
            terms = np.where(known[self.group], values, 0) / unit[self.group]
            np.add.at(row, self.group, np.rint(terms).astype(np.int64))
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
