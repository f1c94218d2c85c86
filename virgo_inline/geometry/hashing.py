"""Random-looking numbers that depend on a particle alone, not on its rank or row."""

import numpy as np

from .threads import by_rows


def hash_values(values: np.ndarray) -> np.ndarray:
    """Mix the bits of uint64 values, as SplitMix64 does."""
    return by_rows(lambda part: _mix(np.array(values[part], np.uint64)), len(values))


def hash_columns(*columns: np.ndarray) -> np.ndarray:
    """One uint64 per row from columns of floats."""

    def hashed(part: slice) -> np.ndarray:
        mixed = np.zeros(len(columns[0][part]), np.uint64)
        for column in columns:
            mixed += column[part].astype(np.float32).view(np.uint32)
            _mix(mixed)
        return mixed

    return by_rows(hashed, len(columns[0]))


def _mix(values: np.ndarray) -> np.ndarray:
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values ^= values >> np.uint64(shift)
        values *= np.uint64(factor)
    values ^= values >> np.uint64(31)
    return values
