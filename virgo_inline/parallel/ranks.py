"""Collective operations that cannot be left waiting for a rank that has failed.

A rank may raise anywhere inside `Ranks.together`, and then all ranks raise that same error; the
`Wire` sees to that. So code between operations needs no error handling of its own.
"""

from __future__ import annotations

import math
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import VirgoError, explain

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from .wire import Wire


MOST_ROWS = 2**31 - 1  # MPI's counts are 32-bit
# If any rank sends to more than both of these, all use MPI's own all-to-all.
MOST_PEERS, MOST_PEER_SHARE = 64, 0.25


class Ranks:
    """A private duplicate of a communicator; with None, one rank and no MPI."""

    def __init__(self, comm: Intracomm | None = None) -> None:
        self._wire: Wire | None = None
        self._warm: set[object] = set()
        self.rank, self.size = 0, 1
        if comm is not None and comm.size > 1:
            from . import wire

            self._wire = wire.Wire(comm)
            self.rank, self.size = comm.rank, comm.size

    def __enter__(self) -> Ranks:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """Agree on the outcome as `together` does, and close."""
        try:
            self._agree(error)
        finally:
            self.close()

    def close(self) -> None:
        """Free the duplicate. Collective."""
        if self._wire:
            self._wire.comm.free()

    @contextmanager
    def together(self) -> Iterator[None]:
        """Leave the block in the same way on all ranks: normally, or with one `VirgoError`."""
        try:
            yield
        except BaseException as error:
            self._agree(error)
            raise
        self._agree(None)

    def _agree(self, error: BaseException | None) -> None:
        if isinstance(error, VirgoError) and error.agreed:
            return
        if isinstance(error, KeyboardInterrupt) and self.size == 1:
            return
        failure = None if error is None else explain(error)
        if self._wire:
            self._wire.roll_call(failure=failure)
        elif failure:
            failure.agreed = True
            raise failure

    def barrier(self) -> None:
        """Wait until all ranks have come this far without an error."""
        if self._wire:
            self._wire.roll_call()

    def from_first[Value](self, work: Callable[[], Value]) -> Value:
        """Do the work on rank 0 alone, and give its result to all."""
        result: Any = work() if self.rank == 0 else None
        if not self._wire:
            return result
        packed = np.frombuffer(pickle.dumps(result, pickle.HIGHEST_PROTOCOL), np.uint8)
        length = self._wire.roll_call([0 if self.rank else len(packed)])[0]
        room = self._room(length, self.rank > 0)
        for start in range(0, length, MOST_ROWS):
            self._wire.comm.Bcast((room if self.rank else packed)[start : start + MOST_ROWS])
        return pickle.loads(room.data) if self.rank else result

    def _room(self, length: int, is_needed: bool) -> np.ndarray:
        """Bytes for an operation that follows a roll call. A rank that lacks them can say so."""
        assert self._wire
        if length <= len(self._wire.spare):
            return self._wire.spare[:length]
        room = np.empty(length * is_needed, np.uint8)
        self.barrier()
        return room

    def fill_cache(self, warm_up: Callable[[], object]) -> None:
        """Compile kernels by a small trial, unless this rank is alone and has no one to race."""
        if self.size > 1 and warm_up not in self._warm:
            self.first_then_rest(warm_up)
            self.barrier()
            self._warm.add(warm_up)

    def first_then_rest[Value](self, work: Callable[[], Value]) -> Value:
        """Let rank 0 fill numba's cache before the others read it: writers race on shared disks."""
        if self.rank:
            self.barrier()
        result = work()
        if self.rank == 0:
            self.barrier()
        return result

    def reduce(self, values: Any, operation: str = "SUM") -> np.ndarray:
        """Combine equally shaped arrays by SUM, MIN or MAX. Float sums may vary with order."""
        result = np.array(values, order="C")
        if not self._wire:
            return result
        from mpi4py import MPI

        from .wire import TERMS

        if operation == "SUM" and result.dtype == np.int64 and result.size <= TERMS:
            return self._wire.roll_call(result.flat)[: result.size].reshape(result.shape)
        self.barrier()
        self._wire.comm.Allreduce(MPI.IN_PLACE, result, getattr(MPI, operation))
        return result

    def total(self, count: int) -> int:
        """The sum of all ranks' counts."""
        return int(self.reduce(np.int64(count)))

    def require_same(self, values: Any, name: str) -> None:
        """Refuse numbers that are not finite, or that differ between ranks."""
        numbers = np.array(values, np.float64).reshape(-1)
        if not np.isfinite(numbers).all():
            raise VirgoError(f"{name} is {values}; it must be finite")
        low, high = self.reduce([numbers, -numbers], "MIN")
        if (low != -high).any():
            raise VirgoError(f"{name} must be the same on all ranks")

    def from_each(self, values: np.ndarray) -> np.ndarray:
        """All ranks' small, equally shaped arrays, stacked."""
        result = np.repeat(values[None], self.size, 0)
        if self._wire:
            from mpi4py import MPI

            self.barrier()
            self._wire.comm.Allgather(MPI.IN_PLACE, result.reshape(-1).view(np.uint8))
        return result

    def on_this_node[Value](self, value: Value) -> list[Value]:
        """The small values of the ranks that share this one's memory."""
        if not self._wire:
            return [value]
        from mpi4py import MPI

        self.barrier()
        node = self._wire.comm.Split_type(MPI.COMM_TYPE_SHARED)
        values = node.allgather(value)
        node.Free()
        return values

    def counts(self, count: int) -> np.ndarray:
        """Every rank's `count`."""
        return self.from_each(np.array(count, np.int64))

    def offset(self, count: int) -> tuple[int, int]:
        """The sum of `count` over lower ranks, and over all."""
        counts = self.counts(count)
        return int(counts[: self.rank].sum()), int(counts.sum())

    def gather(self, rows: np.ndarray, everywhere: bool = False) -> np.ndarray:
        """All ranks' rows in rank order, on rank 0 or `everywhere`. For small tables only."""
        if not self._wire:
            return rows
        rows, counts = np.ascontiguousarray(rows), self.counts(len(rows))
        is_needed, comm = everywhere or self.rank == 0, self._wire.comm
        _require_countable(total := int(counts.sum()))
        room = self._room(total * _row_bytes(rows), is_needed)
        with _row_type(rows) as row:
            own, theirs = [_bytes(rows), len(rows), row], [room, counts, row]
            if everywhere:
                comm.Allgatherv(own, theirs)
            else:
                comm.Gatherv(own, theirs if is_needed else None)
        if not is_needed:
            return rows[:0].copy()
        return room.view(rows.dtype).reshape(total, *rows.shape[1:]).copy()

    def transpose(self, counts: np.ndarray, to_all: bool) -> tuple[np.ndarray, int, bool]:
        """From how many rows go to each rank, how many come from each.

        Also returns all ranks' total, and whether they go `to_all`, as told or as it turns out.
        """
        incoming = counts * (np.arange(self.size) == self.rank)
        if not self._wire:
            return incoming, int(counts.sum()), False
        peers = np.flatnonzero(counts - incoming).tolist()
        to_all |= len(peers) > max(MOST_PEERS, MOST_PEER_SHARE * self.size)
        notices = {} if to_all else {peer: counts[peer] for peer in peers}
        heard, (total, wide, *_) = self._wire.announce(notices, [counts.sum(), to_all])
        incoming[list(heard)] = list(heard.values())
        if wide:
            self._wire.comm.Alltoall(counts, incoming)
        return incoming, int(total), bool(wide)

    def exchange(
        self, rows: np.ndarray, outgoing: np.ndarray, incoming: np.ndarray, to_all: bool = False
    ) -> np.ndarray:
        """Send consecutive runs of `outgoing[r]` rows to each rank r; return what arrives.

        Only the ranks that have rows for each other wait for each other, unless they go `to_all`.
        """
        if not self._wire:
            return rows
        rows = np.ascontiguousarray(rows)
        received = np.empty((incoming.sum(), *rows.shape[1:]), rows.dtype)
        if to_all:
            _require_countable(max(len(rows), len(received)))
            with _row_type(rows) as row:
                ends = [_bytes(rows), outgoing, row], [_bytes(received), incoming, row]
                self.barrier()
                self._wire.comm.Alltoallv(*ends)
            return received
        sends, receives = _runs(rows, outgoing), _runs(received, incoming)
        if self.rank in sends:  # a copy is several times as fast as a message to oneself
            _bytes(receives.pop(self.rank))[:] = _bytes(sends.pop(self.rank))
        self._wire.exchange(sends, receives)
        return received


def share(count: int, rank: int, ranks: int) -> range:
    """One rank's equal share of some rows."""
    return range(count * rank // ranks, count * (rank + 1) // ranks)


def _runs(rows: np.ndarray, counts: np.ndarray) -> dict[int, np.ndarray]:
    ends, peers = np.cumsum(counts), np.flatnonzero(counts).tolist()
    return {peer: rows[ends[peer] - counts[peer] : ends[peer]] for peer in peers}


def _bytes(rows: np.ndarray) -> np.ndarray:
    return rows.reshape(-1).view(np.uint8)


def _row_bytes(rows: np.ndarray) -> int:
    return rows.itemsize * math.prod(rows.shape[1:])


@contextmanager
def _row_type(rows: np.ndarray) -> Iterator[Any]:
    from mpi4py import MPI

    row = MPI.BYTE.Create_contiguous(_row_bytes(rows)).Commit()
    try:
        yield row
    finally:
        row.Free()


def _require_countable(rows: int) -> None:
    if rows > MOST_ROWS:
        raise VirgoError(f"one rank has {rows} rows to exchange; the limit is 2^31, so add ranks")
