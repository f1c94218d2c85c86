"""What the readers of HBT-HERONS, SOAP and VELOCIraptor share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import VirgoError, about

if TYPE_CHECKING:
    import h5py


@contextmanager
def opened(path: str, kind: str) -> Iterator[h5py.File]:
    """A file of some `kind` of catalogue, whose faults become messages."""
    from .hdf5 import open_hdf5  # h5py takes long to load

    with about(path):
        if not Path(path).is_file():
            raise VirgoError("no such file")
        with open_hdf5(path, kind) as file:
            yield file


def lengths_of(paths: Sequence[str], name: str, kind: str) -> np.ndarray:
    """The rows of a dataset in each file; 0 where it is absent."""
    lengths = []
    for path in paths:
        with opened(path, kind) as file:
            lengths.append(len(file[name]) if name in file else 0)
    return np.array(lengths, np.int64)


def read_joined(
    paths: Sequence[str], lengths: np.ndarray, name: str, kind: str, rows: range
) -> np.ndarray:
    """Some rows of a dataset of integers that runs on through several files."""
    from .hdf5 import read_dataset

    pieces = []
    for path, length, first in zip(paths, lengths, lengths.cumsum() - lengths, strict=True):
        start, stop = max(rows.start - first, 0), min(rows.stop - first, length)
        if start < stop:
            with opened(path, kind) as file:
                pieces.append(read_dataset(file[name], start, stop))
    return np.concatenate(pieces or [np.empty(0, np.int64)])


def number_in(stored: object) -> float:
    """An attribute or a dataset that holds one number, also as text."""
    return float(np.ravel(np.asarray(stored))[0])
