"""Random-looking numbers that depend on a particle alone, not on its rank or row."""

import numpy as np

CHUNK = 2**14  # values mixed at a time, which then stay in the cache


def hash_values(values: np.ndarray) -> np.ndarray:
    """Mix the bits of uint64 values, as SplitMix64 does."""
    mixed = np.array(values, np.uint64)
    for start in range(0, len(mixed), CHUNK):
        _mix(mixed[start : start + CHUNK])
    return mixed


def hash_columns(*columns: np.ndarray) -> np.ndarray:
    """One uint64 per row from columns of floats."""
    mixed = np.zeros(len(columns[0]), np.uint64)
    for start in range(0, len(mixed), CHUNK):
        part = mixed[start : start + CHUNK]
        for column in columns:
            part += column[start : start + CHUNK].astype(np.float32).view(np.uint32)
            _mix(part)
    return mixed


def _mix(values: np.ndarray) -> None:
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values ^= values >> np.uint64(shift)
        values *= np.uint64(factor)
    values ^= values >> np.uint64(31)
