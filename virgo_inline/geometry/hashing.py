"""Random-looking numbers that depend on a particle alone, not on its rank or row."""

from functools import cache

import numpy as np

from .compiled import kernel, plain
from .threads import by_rows

U = np.uint64


def hash_values(values: np.ndarray, offset: int = 0) -> np.ndarray:
    """Mix the bits of whole numbers plus an `offset`, as SplitMix64 does."""

    def hashed(part: slice) -> np.ndarray:
        words = plain(values[part], U)
        _mix_in(mixed := np.full(len(words), offset, U), words)
        return mixed

    return by_rows(hashed, len(values))


def hash_columns(*columns: np.ndarray) -> np.ndarray:
    """One uint64 per row from columns of floats."""

    def hashed(part: slice) -> np.ndarray:
        mixed = np.zeros(len(columns[0][part]), U)
        for column in columns:
            _mix_in(mixed, column[part].astype(np.float32).view(np.uint32).astype(U))
        return mixed

    return by_rows(hashed, len(columns[0]))


@kernel
def _mix_in(mixed: np.ndarray, words: np.ndarray) -> None:
    for row in range(len(mixed)):
        value = mixed[row] + words[row]
        value = (value ^ value >> U(30)) * U(0xBF58476D1CE4E5B9)
        value = (value ^ value >> U(27)) * U(0x94D049BB133111EB)
        mixed[row] = value ^ value >> U(31)


@cache
def warm_up() -> None:
    """Use the kernel once."""
    hash_values(np.zeros(1, U))
