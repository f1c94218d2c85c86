"""Sharing loops between the threads of one rank. Kernels and NumPy release Python's lock.

The threads are our own and last for one call, so a host's OpenMP pool is left alone. No result may
depend on how the work is parted.
"""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import local
from typing import Any

import numpy as np

PARTS_PER_THREAD = 8  # so that threads finish together, though parts differ in cost
FEWEST_ROWS = 2**12  # of a part: fewer take less time than handing them over
CACHED_ROWS = 2**16  # of a part for NumPy, whose intermediate arrays then stay in the cache


class _Team(local):
    """That of the calling thread. A worker has none, so loops within loops run in turn."""

    size = 1
    pool: ThreadPoolExecutor | None = None


_team = _Team()


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Let loops within the block use so many threads."""
    if count == 1 or _team.pool:
        yield
        return
    with ThreadPoolExecutor(count, "virgo_inline", _prepare_worker) as pool:
        try:
            _team.size, _team.pool = count, pool
            yield
        finally:
            _team.size, _team.pool = 1, None


def _prepare_worker() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # they are the host's
    os.sched_setaffinity(0, own_cores())  # OpenMP may have pinned the caller to one of them


def own_cores() -> set[int]:
    """Those on which any thread of this process may run."""
    cores: set[int] = set()
    for thread in Path("/proc/self/task").iterdir():
        with suppress(ProcessLookupError):  # it has just ended
            cores |= os.sched_getaffinity(int(thread.name))
    return cores


def part_count(rows: int, per_thread: int = PARTS_PER_THREAD) -> int:
    """Into how many parts it pays to split some rows."""
    return max(min(per_thread * _team.size, rows // FEWEST_ROWS), 1) if _team.pool else 1


def for_each[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results of some work for each item, in order."""
    if len(items) < 2 or not _team.pool:
        return [work(item) for item in items]
    errors = np.geterr()

    def as_here(item: Item) -> Result:
        with np.errstate(**errors):
            return work(item)

    return list(_team.pool.map(as_here, items))


def in_parts[Result](
    work: Callable[[slice], Result], count: int, rows_each: int = 1
) -> list[Result]:
    """The results of a kernel's work on parts of `count` items, which may stand for more rows."""
    return for_each(work, _slices(count, part_count(count * rows_each)))


def over_rows(work: Callable[..., None], count: int, *arguments: Any, rows_each: int = 1) -> None:
    """`in_parts` for a kernel whose first two arguments are the ends of a range of rows."""
    in_parts(lambda part: work(part.start, part.stop, *arguments), count, rows_each)


def in_small_parts[Result](work: Callable[[slice], Result], count: int) -> list[Result]:
    """The results of NumPy's work on parts of `count` rows."""
    return for_each(work, _slices(count, max(-(-count // CACHED_ROWS), 1)))


def by_rows(work: Callable[[slice], Any], count: int) -> np.ndarray:
    """One array from NumPy's work on parts of `count` rows, which gives a row for each."""
    if count <= CACHED_ROWS:
        return work(slice(0, count))
    example = work(slice(0, 0))
    result = np.empty((count, *example.shape[1:]), example.dtype)

    def fill(part: slice) -> None:
        result[part] = work(part)

    in_small_parts(fill, count)
    return result


def taken(values: np.ndarray, rows: np.ndarray, dtype: Any = None) -> np.ndarray:
    """`values[rows]`, as a `dtype` if one is given."""
    # `take` is several times as fast, but would first copy all of a strided array.
    pick = (lambda at: values.take(at, 0)) if values.flags.c_contiguous else values.__getitem__
    dtype = dtype or values.dtype
    return by_rows(lambda part: pick(rows[part]).astype(dtype, copy=False), len(rows))


def sort_in_place(values: np.ndarray) -> None:
    """Halving at the median, which is quick, gives each thread a run of its own to sort."""

    def halves(run: np.ndarray) -> list[np.ndarray]:
        run.partition(len(run) // 2)
        return np.split(run, [len(run) // 2])

    runs = [values]
    while 2 * len(runs) <= part_count(len(values), 1):
        runs = [half for pair in for_each(halves, runs) for half in pair]
    for_each(np.ndarray.sort, runs)


def _slices(count: int, parts: int) -> list[slice]:
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
