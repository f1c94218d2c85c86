"""Tables of all outputs' haloes, in temporary files, so that memory holds only a few outputs."""

import mmap
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

IN_MEMORY = 2**24  # bytes, up to which a table needs no file
CHUNK = 2**15  # rows that are regrouped at a time, but for the last group's


class Scratch:
    """A table of `count` rows, of which only those used since the last `release` are in memory."""

    def __init__(self, layout: np.dtype, count: int, folder: Path | None = None) -> None:
        size, self._map = count * layout.itemsize, None
        if size <= IN_MEMORY:
            self.rows = np.zeros(count, layout)
            return
        with tempfile.TemporaryFile(dir=folder) as file:
            # Written out, so that a full disk is an error here and no crash later.
            file.writelines([bytes(2**20)] * (size // 2**20 + 1))
            file.flush()
            self._map = mmap.mmap(file.fileno(), size)
        self.rows = np.frombuffer(self._map, layout)

    def release(self) -> None:
        """Leave the rows to the file."""
        if self._map is not None:
            self._map.madvise(mmap.MADV_DONTNEED)


class Regrouped:
    """Takes tables output by output, and gives their rows back by group, latest output first."""

    def __init__(self, groups: int, folder: Path) -> None:
        self.sizes = np.zeros(groups, np.int64)
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._runs: list[tuple[int, int]] = []  # each table's first byte, and its rows
        self._layout = np.dtype(np.int64)

    def __enter__(self) -> Regrouped:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def add(self, group: np.ndarray, rows: np.ndarray) -> None:
        """Keep a table. Rows of one group stay in order."""
        order, self._layout = np.argsort(group, kind="stable"), rows.dtype
        np.add.at(self.sizes, group, 1)
        self._runs.append((self._file.tell(), len(rows)))
        self._file.write(group[order].astype(np.int64).data)
        self._file.write(rows.take(order).view(np.uint8).data)

    def chunks(self) -> Iterator[np.ndarray]:
        """The rows of some whole groups at a time."""
        firsts = np.unique((self.sizes.cumsum() - self.sizes) // CHUNK, return_index=True)[1]
        edges, runs = np.append(firsts, len(self.sizes)), self._runs[::-1]
        cuts = [
            np.searchsorted(self._read(at, 0, count, np.dtype(np.int64)), edges)
            for at, count in runs
        ]
        for first, last in pairwise(range(len(edges))):
            groups, parts = [], []
            for (at, count), own in zip(runs, cuts, strict=True):
                if own[first] < own[last]:
                    groups.append(self._read(at, own[first], own[last], np.dtype(np.int64)))
                    parts.append(self._read(at + 8 * count, own[first], own[last], self._layout))
            if parts:
                rows = np.concatenate([each.view(np.uint8) for each in parts]).view(self._layout)
                yield rows.take(np.argsort(np.concatenate(groups), kind="stable"))

    def _read(self, at: int, start: int, stop: int, layout: np.dtype) -> np.ndarray:
        self._file.seek(at + start * layout.itemsize)
        return np.frombuffer(self._file.read((stop - start) * layout.itemsize), layout)
