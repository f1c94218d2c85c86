"""Collective operations that cannot be left waiting for a rank that has failed.

Every operation starts with a roll call. A rank that raises anywhere inside `Ranks.together`
answers the next roll call with its failure, in place of whatever it would have done, and then
all ranks raise that same error. So code between operations needs no error handling of its own.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..errors import VirgoError, explain

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

Value = TypeVar("Value")

MESSAGE_BYTES = 2**30  # MPI counts are 32-bit


class Ranks:
    """A private duplicate of a communicator; with None, one rank and no MPI."""

    def __init__(self, comm: Intracomm | None = None) -> None:
        self._comm: Any = None
        self.rank, self.size = 0, 1
        if comm is not None and comm.size > 1:
            self._comm = comm.Dup()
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
        if self._comm is not None:
            self._comm.free()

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
        self._roll_call(None if error is None else explain(error))

    def _roll_call(self, failure: VirgoError | None = None) -> None:
        if self._comm is not None:
            from mpi4py import MPI

            first = np.array([self.size if failure is None else self.rank])
            self._comm.Allreduce(MPI.IN_PLACE, first, MPI.MIN)
            if first[0] < self.size:
                failure = self._comm.bcast(failure, root=int(first[0]))
        if failure is not None:
            failure.agreed = True
            raise failure

    def barrier(self) -> None:
        """Wait until all ranks have come this far without an error."""
        self._roll_call()

    def from_first(self, work: Callable[[], Value]) -> Value:
        """Do the work on rank 0 alone, and give its result to all."""
        result: Any = work() if self.rank == 0 else None
        if self._comm is None:
            return result
        packed = _pack(result)
        length = np.array([len(packed)])
        self._roll_call()
        self._comm.Bcast(length)
        if self.rank:
            packed = np.empty(length[0], np.uint8)
        self._roll_call()
        for piece in _pieces(packed):
            self._comm.Bcast(piece)
        return pickle.loads(packed.data) if self.rank else result

    def fill_cache(self, warm_up: Callable[[], object]) -> None:
        """Compile kernels by a small trial, unless this rank is alone and has no one to race."""
        if self.size > 1:
            self.first_then_rest(warm_up)

    def first_then_rest(self, work: Callable[[], Value]) -> Value:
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
        if self._comm is not None:
            from mpi4py import MPI

            self._roll_call()
            self._comm.Allreduce(MPI.IN_PLACE, result, getattr(MPI, operation))
        return result

    def require_same(self, values: Any, name: str) -> None:
        """Refuse numbers that are not finite, or that differ between ranks."""
        numbers = np.array(values, np.float64).reshape(-1)
        if not np.isfinite(numbers).all():
            raise VirgoError(f"{name} is {values}; it must be finite")
        low, high = self.reduce([numbers, -numbers], "MIN")
        if (low != -high).any():
            raise VirgoError(f"{name} must be the same on all ranks")

    def counts(self, count: int) -> np.ndarray:
        """Every rank's `count`."""
        counts = np.zeros(self.size, np.int64)
        counts[self.rank] = count
        return self.reduce(counts)

    def offset(self, count: int) -> tuple[int, int]:
        """The sum of `count` over lower ranks, and over all."""
        counts = self.counts(count)
        return int(counts[: self.rank].sum()), int(counts.sum())

    def gather(self, rows: np.ndarray) -> np.ndarray:
        """All ranks' rows on rank 0, in rank order; none elsewhere. For small tables only."""
        counts = np.zeros(self.size, np.int64)
        counts[0] = len(rows)
        return self.exchange(rows, counts, self.transpose(counts))

    def gather_everywhere(self, rows: np.ndarray) -> np.ndarray:
        """All ranks' rows on every rank, in rank order. For small tables only."""
        gathered = self.gather(rows)
        return self.from_first(lambda: gathered)

    def transpose(self, counts: np.ndarray) -> np.ndarray:
        """From how many rows go to each rank, how many come from each."""
        incoming = counts.copy()
        if self._comm is not None:
            self._roll_call()
            self._comm.Alltoall(counts, incoming)
        return incoming

    def exchange(self, rows: np.ndarray, outgoing: np.ndarray, incoming: np.ndarray) -> np.ndarray:
        """Send consecutive runs of `outgoing[r]` rows to each rank r; return what arrives."""
        if self._comm is None:
            return rows
        from mpi4py import MPI

        received = np.empty((incoming.sum(), *rows.shape[1:]), rows.dtype)
        receives = _messages(received, incoming)
        sends = _messages(np.ascontiguousarray(rows), outgoing)
        # What stays here is copied, which is several times as fast as a message to oneself.
        for target, source in zip(
            receives.pop(self.rank, []), sends.pop(self.rank, []), strict=True
        ):
            target[:] = source
        self._roll_call()
        requests = [self._comm.Irecv(piece, peer) for peer in receives for piece in receives[peer]]
        requests += [self._comm.Isend(piece, peer) for peer in sends for piece in sends[peer]]
        MPI.Request.Waitall(requests)
        return received


def share(count: int, rank: int, ranks: int) -> range:
    """One rank's equal share of some rows."""
    return range(count * rank // ranks, count * (rank + 1) // ranks)


def _pack(value: object) -> np.ndarray:
    return np.frombuffer(bytearray(pickle.dumps(value, pickle.HIGHEST_PROTOCOL)), np.uint8)


def _pieces(array: np.ndarray) -> list[np.ndarray]:
    raw = array.reshape(-1).view(np.uint8)
    return [raw[start : start + MESSAGE_BYTES] for start in range(0, len(raw), MESSAGE_BYTES)]


def _messages(rows: np.ndarray, counts: np.ndarray) -> dict[int, list[np.ndarray]]:
    ends, peers = np.cumsum(counts), np.flatnonzero(counts).tolist()
    return {peer: _pieces(rows[ends[peer] - counts[peer] : ends[peer]]) for peer in peers}
