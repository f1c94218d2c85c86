import numpy as np
from mpi4py import MPI

from virgo_inline.parallel.ranks import Ranks

COUNT = 2**31 + 9
with Ranks(MPI.COMM_WORLD) as ranks:
    rows = np.zeros(COUNT * ranks.rank, np.uint8)
    rows[-3:] = 7
    outgoing = np.array([len(rows), 0])
    arrived = ranks.exchange(rows, outgoing, ranks.transpose(outgoing, False)[0])
    assert ranks.rank or (len(arrived), arrived[-4:].tolist()) == (COUNT, [0, 7, 7, 7])
