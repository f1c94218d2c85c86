"""A job that goes on from its last checkpoint, and whose ranks all die after some seconds."""

import os
import signal
import sys
import threading
from pathlib import Path

from made_up import clumps, share_of, small_blast

from virgo_inline import Pipeline
from virgo_inline.parallel.world import world
from virgo_inline.store.folder import finished_outputs

OUTPUTS = 4


def job(folder, seconds=None, comm=None):
    first = max(len(finished_outputs(folder, "halos")) - 1, 0)  # so it also goes back
    first = comm.bcast(first) if comm else first
    if seconds is not None:
        threading.Timer(seconds, os.kill, [os.getpid(), signal.SIGKILL]).start()
    with Pipeline(comm, run=folder, box_size=60) as pipeline:
        for number in range(first, OUTPUTS):
            pipeline.output_fronts(number, number, share_of(small_blast(number), comm))
            pipeline.output_halos(number, number, share_of(clumps(number), comm))


if __name__ == "__main__":
    from virgo_inline.fronts.stage import warm_up

    warm_up()
    job(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else None, world())
