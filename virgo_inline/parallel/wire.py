"""Messages and roll calls between ranks, which cannot be left waiting for a rank that has failed.

A roll call is the one collective operation that a failed rank makes, in place of whatever it would
have done, and so it precedes each of MPI's others. Messages between some ranks need none: a failed
rank sounds an alarm, which all hand on along a binary tree. Who hears it stops waiting, and goes to
the roll call. There all learn of the failure, clear away the messages under way, and raise it.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from mpi4py import MPI

from ..errors import VirgoError

PIECE_BYTES = 2**22  # of one message, so that there is always room to take it in and drop it
TERMS = 32  # whole numbers that a roll call can sum
ALARM, DATA, NOTICE = 0, 1, 2  # tags; notices take turns between that one and the next


class Wire:
    """A private duplicate of a communicator of several ranks.

    Attributes
    ----------
    spare : PIECE_BYTES of room, for small results and for dropped messages
    """

    def __init__(self, comm: MPI.Intracomm) -> None:
        self.comm: Any = comm.Dup()
        self.spare, self._rank = np.empty(PIECE_BYTES, np.uint8), comm.rank
        relatives = (comm.rank - 1) // 2, 2 * comm.rank + 1, 2 * comm.rank + 2
        self._relatives = [each for each in relatives if 0 <= each < comm.size]
        self._sent, self._received = np.zeros(comm.size, np.int64), 0  # counts of messages
        self._sends: list[MPI.Request] = []
        self._receives: list[MPI.Request] = []
        self._calls, self._is_alarmed = 0, False

    def roll_call(self, terms: Iterable[int] = (), failure: VirgoError | None = None) -> np.ndarray:
        """The sums of all ranks' terms, unless any rank has failed."""
        sums, call = self._answer(terms, failure)
        while call:
            self._wait([call])
        return self._outcome(sums, failure)

    def exchange(self, sends: Mapping[int, np.ndarray], receives: Mapping[int, np.ndarray]) -> None:
        """Send arrays to some ranks, and fill others from some. Only those ranks take part."""
        pending = [
            self._receive(piece, peer, DATA)
            for peer, room in receives.items()
            for piece in pieces(room)
        ]
        for peer, rows in sends.items():
            pending += [self._send(self.comm.Isend, each, peer, DATA) for each in pieces(rows)]
        while (pending := list(filter(None, pending))) and not self._is_alarmed:
            self._wait(pending)
        if self._is_alarmed:
            self.roll_call()
        self._sends, self._receives = [], []

    def announce(
        self, counts: Mapping[int, int], terms: Iterable[int]
    ) -> tuple[dict[int, int], np.ndarray]:
        """Tell some ranks a count each. Returns what others told this one, and a roll call's sums.

        A rank answers the roll call once its notices are taken, so all are when that ends
        (Hoefler et al. 2010). No rank needs to hear from all the others.
        """
        tag, heard, notice = NOTICE + self._calls % 2, dict[int, int](), np.empty(2, np.int64)
        pending = [
            self._send(self.comm.Issend, np.array([self._rank, count], np.int64), peer, tag)
            for peer, count in counts.items()
        ]
        listener = self._receive(notice, MPI.ANY_SOURCE, tag)

        def listen(requests: list[MPI.Request]) -> None:
            nonlocal listener
            self._wait([listener, *requests])
            if not listener:
                heard[notice[0]] = notice[1]
                listener = self._receive(notice, MPI.ANY_SOURCE, tag)

        while (pending := list(filter(None, pending))) and not self._is_alarmed:
            listen(pending)
        sums, call = self._answer(terms, None)
        while call:
            listen([call])
        if self._withdraw(listener):
            heard[notice[0]] = notice[1]
        return heard, self._outcome(sums, None)

    def _answer(self, terms: Iterable[int], failure: VirgoError | None) -> tuple[np.ndarray, Any]:
        sums, terms = np.zeros(1 + TERMS, np.int64), list(terms)
        sums[: 1 + len(terms)] = failure is not None, *terms
        if failure is not None:
            self._sound_alarm()
        self._calls += 1
        return sums, self.comm.Iallreduce(MPI.IN_PLACE, sums)

    def _outcome(self, sums: np.ndarray, failure: VirgoError | None) -> np.ndarray:
        if not sums[0]:
            self._sends, self._receives = list(filter(None, self._sends)), []
            return sums[1:]
        self._clear()
        first = np.array([len(self._sent) if failure is None else self._rank])
        self.comm.Allreduce(MPI.IN_PLACE, first, MPI.MIN)  # none goes on before all are clear
        failure = self.comm.bcast(failure, root=int(first[0]))
        assert failure
        failure.agreed = True
        raise failure

    def _clear(self) -> None:
        """Take in every message that was sent and not received, alarms too."""
        self._sound_alarm()
        for request in filter(None, self._receives):
            self._withdraw(request)
        self.comm.Allreduce(MPI.IN_PLACE, self._sent)
        for _ in range(self._sent[self._rank] - self._received):
            self.comm.Recv(self.spare)
        MPI.Request.Waitall(self._sends)
        self._sends, self._receives, self._is_alarmed = [], [], False
        self._sent[:] = self._received = 0

    def _wait(self, requests: list[MPI.Request]) -> None:
        """Until some of the requests are done, or the alarm is heard."""
        alarm = self._receive(self.spare[:0], MPI.ANY_SOURCE, ALARM)
        MPI.Request.Waitsome([alarm, *requests])
        if not alarm or self._withdraw(alarm):
            self._sound_alarm()

    def _sound_alarm(self) -> None:
        for peer in () if self._is_alarmed else self._relatives:
            self._send(self.comm.Isend, self.spare[:0], peer, ALARM)
        self._is_alarmed = True

    def _send(self, method: Any, values: np.ndarray, peer: int, tag: int) -> MPI.Request:
        self._sends.append(method(values.view(np.uint8), peer, tag))
        self._sent[peer] += 1
        return self._sends[-1]

    def _receive(self, room: np.ndarray, peer: int, tag: int) -> MPI.Request:
        self._receives.append(self.comm.Irecv(room.view(np.uint8), peer, tag))
        self._received += 1
        return self._receives[-1]

    def _withdraw(self, receive: MPI.Request) -> bool:
        """Stop listening, and tell whether a message came all the same."""
        receive.Cancel()
        receive.Wait(status := MPI.Status())
        self._received -= status.Is_cancelled()
        return not status.Is_cancelled()


def pieces(array: np.ndarray) -> list[np.ndarray]:
    """The bytes of a contiguous array, as messages."""
    raw = array.reshape(-1).view(np.uint8)
    return [raw[start : start + PIECE_BYTES] for start in range(0, len(raw), PIECE_BYTES)]
