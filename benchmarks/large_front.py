"""The peak memory of each rank while one front is found, measured and written.

mpiexec -n N python benchmarks/large_front.py --particles 10000000
"""

import argparse
import os
import resource
import shutil
import tempfile
from time import perf_counter

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
from mpi4py import MPI

from virgo_inline import Gas, Labels, Pipeline, open_run

PER_AREA = 20  # particles per smoothing length squared


def strip(count: int, side: float, comm: MPI.Intracomm) -> Gas:
    """This rank's part of a noisy square sheet."""
    random = np.random.default_rng(comm.rank)
    position = np.column_stack([random.uniform(0, side, (count, 2)), random.normal(0, 0.3, count)])
    position[:, 0] = (position[:, 0] + side * comm.rank) / comm.size
    normal = random.normal((0, 0, 1), 0.1, (count, 3)).astype("f4")
    mach = 1 + 2 * random.lognormal(0, 0.1, count).astype("f4")
    return Gas(np.arange(count) * comm.size + comm.rank, position, normal, mach, mach**0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--particles", type=int, default=10**7)
    total, comm = parser.parse_args().particles, MPI.COMM_WORLD
    gas = strip(total // comm.size, np.sqrt(total / PER_AREA), comm)
    run = comm.bcast(tempfile.mkdtemp() if comm.rank == 0 else None)
    with Pipeline(comm, run=run) as pipeline:
        started = perf_counter()
        pipeline.output_fronts(0, 0, gas, Labels.wanted())
    peaks = comm.gather(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)
    if comm.rank == 0:
        areas = open_run(run).fronts["area"] * PER_AREA / total
        print(f"{comm.size} ranks: {perf_counter() - started:.1f} s,", end=" ")
        print(f"{min(peaks):.0f} to {max(peaks):.0f} MB a rank; areas over the true one: {areas}")
        shutil.rmtree(run)


if __name__ == "__main__":
    main()
