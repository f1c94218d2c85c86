"""Fail on one rank before each message or roll call of each call. No rank may hang or differ.

With a stride of 0 the same calls are made without failures.
"""

import errno
import itertools
import resource
import sys

from made_up import clumps, share_of, small_blast
from mpi4py import MPI

from virgo_inline import Pipeline, Settings, VirgoError
from virgo_inline.parallel.wire import Wire
from virgo_inline.settings import FrontSettings

FAULTS = [
    (MemoryError("made to fail"), 4),
    (OSError(errno.ENOSPC, "made to fail", "file"), 3),
    (SystemExit("made to fail"), 4),
]
folder, model, stride = sys.argv[1], sys.argv[2], int(sys.argv[3])
comm, countdown, fault = MPI.COMM_WORLD, -1, None


def failing(method):
    def call(self, *arguments, **options):
        global countdown
        # The roll call that ends a block or follows an alarm has no work of ours before it to fail.
        caller = sys._getframe(1)
        countdown -= caller.f_code.co_name != "_agree" and caller.f_locals["self"] is not self
        if countdown == 0:
            countdown = -1
            raise fault
        return method(self, *arguments, **options)

    return call


def failing_in_turn(call, fewest):
    """The result of the first try that gets through."""
    global countdown, fault
    for attempt in itertools.count(1, stride):
        fault, status = FAULTS[attempt % len(FAULTS)]
        countdown = attempt if stride and attempt % comm.size == comm.rank else -1
        try:
            result = call()
            break
        except VirgoError as error:
            assert len(set(comm.allgather((error.status, str(error))))) == 1
            assert "made to fail" in str(error)
            assert error.status in (status, 2)  # 2 while a model loads
    countdown = -1
    assert attempt > fewest or not stride
    return result


def gas(time):
    return share_of(small_blast(time), comm)


for name in ("roll_call", "exchange", "announce"):
    setattr(Wire, name, failing(getattr(Wire, name)))
options = {"run": folder, "box_size": 60, "settings": Settings(FrontSettings(classifier="knn"))}
with failing_in_turn(lambda: Pipeline(comm, model=model, **options), 10) as pipeline:
    pipeline.output_fronts(0, 0, gas(0))
    pipeline.output_halos(0, 0, share_of(clumps(0), comm))
    failing_in_turn(lambda: pipeline.load_model(model), 3)
    failing_in_turn(lambda: pipeline.refresh(0.5, gas(0.5)), 100)
    failing_in_turn(lambda: pipeline.output_fronts(1, 1, gas(1)), 100)
    failing_in_turn(lambda: pipeline.output_halos(1, 1, share_of(clumps(2), comm)), 50)
    if stride:  # a write that the system itself refuses
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limits[0] if comm.rank else 1000, limits[1]))
        try:
            pipeline.output_fronts(2, 2, gas(2))
            raise AssertionError("the output was written")
        except VirgoError as error:
            assert error.status == 3
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    pipeline.output_fronts(2, 2, gas(2))
    pipeline.output_halos(2, 2, share_of(clumps(3), comm))
