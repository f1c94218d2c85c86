"""Write a run in which each rank's rows are enough for a file of their own."""

import sys

from made_up import clumps, share_of, small_blast
from mpi4py import MPI

from virgo_inline import Pipeline
from virgo_inline.store import writer

writer.PART_BYTES = 1000
comm = MPI.COMM_WORLD
with Pipeline(comm=comm, run=sys.argv[1], box_size=60) as pipeline:
    for time in range(2):
        pipeline.output_fronts(time, time, share_of(small_blast(time), comm))
        pipeline.output_halos(time, time, share_of(clumps(time), comm))
