"""Sums and extremes for each front over all ranks, the same however its patches are spread."""

import numpy as np

from ..parallel.ranks import Ranks

BITS = 32  # kept of each term, below its front's largest: int64 then holds 2^31 terms


class Totals:
    """`front` gives each of this rank's rows a number below `count`. All is collective."""

    def __init__(self, front: np.ndarray, count: int, ranks: Ranks) -> None:
        self.front, self._count, self._ranks = front, count, ranks

    def highest(self, *columns: np.ndarray) -> np.ndarray:
        """The `(columns, count)` maxima; -inf without rows."""
        highest = np.full((len(columns), self._count), -np.inf)
        for row, values in zip(highest, columns, strict=True):
            np.maximum.at(row, self.front, values.astype(np.float64))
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
            terms = np.where(known[self.front], values, 0) / unit[self.front]
            np.add.at(row, self.front, np.rint(terms).astype(np.int64))
        return np.where(is_known, self._ranks.reduce(sums) * quantum, np.nan)

    def farthest(self, offsets: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """Of the `(n, 3)` offsets, each front's farthest from its row of `origin`."""
        x, y, z = (offsets - origin[self.front]).T
        squared = x * x + y * y + z * z
        is_best = squared == self.highest(squared)[0][self.front]
        for column in offsets.T[:2]:  # a lattice has ties
            candidates = np.where(is_best, column, -np.inf)
            is_best &= candidates == self.highest(candidates)[0][self.front]
        return np.nan_to_num(self.highest(*np.where(is_best, offsets.T, -np.inf)).T, neginf=0)
