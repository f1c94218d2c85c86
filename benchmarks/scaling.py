"""What one output costs each rank, as ranks and particles are added.

    mpiexec -n N python benchmarks/scaling.py --scale 0.1 --per-rank --counts
    mpiexec -n N python benchmarks/scaling.py --web SNAPSHOT --per-rank --counts
    mpiexec -n N python benchmarks/scaling.py --scale 10 [--copies 8]

The box holds copies of the merger scene, and of clumpy dark matter, or of a periodic snapshot's
whole gas. With --per-rank there is one for each rank; otherwise the ranks share them, in slabs.
--counts gives bytes, messages and peak memory: times say nothing where ranks share cores.
"""

import argparse
import os
import resource
import shutil
import tempfile
import tracemalloc
from time import perf_counter

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import inputs
import numpy as np
import scenes
from mpi4py import MPI

from virgo_inline import Gas, Labels, Members, Pipeline, open_snapshot

CELL = 100_000.0
comm = MPI.COMM_WORLD


class Counting:
    """Stands in for a communicator. It counts messages sent, collective calls and bytes."""

    def __init__(self, inner) -> None:
        self.inner, self.bytes, self.messages, self.collectives = inner, 0, 0, 0

    def __getattr__(self, name: str):
        def call(*arguments, **options):
            buffers = [each[0] if isinstance(each, list) else each for each in arguments]
            self.bytes += sum(each.nbytes for each in buffers if isinstance(each, np.ndarray))
            self.messages += name in ("Isend", "Issend")
            self.collectives += name not in ("Isend", "Issend", "Irecv")
            return getattr(self.inner, name)(*arguments, **options)

        return call


def lattice(copies: int) -> np.ndarray:
    """Three sides whose product is `copies`, as alike as can be."""
    return np.array(MPI.Compute_dims(copies, 3))


def own_rows(position: np.ndarray, options: argparse.Namespace) -> tuple[np.ndarray, np.ndarray]:
    """The corners of this rank's copies, and its rows of each."""
    corners = CELL * np.indices(lattice(options.copies)).reshape(3, -1).T
    if options.per_rank:
        return corners[[comm.rank]], np.arange(len(position))
    return corners, np.array_split(np.argsort(position[:, 0]), comm.size)[comm.rank]


def tiled(
    position: np.ndarray, options: argparse.Namespace
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    corners, rows = own_rows(position, options)
    places = np.vstack([(position[rows] + corner).astype("f4") for corner in corners])
    return np.arange(len(places)) * comm.size + comm.rank, places, np.tile(rows, len(corners))


def gas_at(number: int, options: argparse.Namespace) -> Gas:
    if web := options.web:
        corners, rows = own_rows((gas := web.read()).position, options)
        return inputs.tiled_gas(gas.take(rows), web.box, corners / CELL)
    position, *fields = scenes.snapshot(options.scene, 1, number, scale=options.scale)[:4]
    ids, places, rows = tiled((position + CELL / 2) % CELL, options)
    return Gas(ids, places, *(each[rows] for each in fields))


def dark_matter(options: argparse.Namespace) -> Members:
    count = int(options.scale * inputs.SCENE_PARTICLES)
    ids, places, _ = tiled(inputs.clumps(1, count) * CELL / np.cbrt(count), options)
    return Members(ids, position=places)


def measure(name: str, call, particles, pipeline: Pipeline, counts: bool) -> None:
    wire, counter = pipeline.ranks._wire, None
    if wire:
        counter = wire.comm = Counting(wire.comm)
    if counts:
        tracemalloc.start()
    comm.Barrier()
    started = perf_counter()
    call(particles)
    seconds, total = (
        comm.allreduce(perf_counter() - started, MPI.MAX),
        comm.allreduce(len(particles.id)),
    )
    if counts:
        own = [
            tracemalloc.get_traced_memory()[1] / 1e6,
            *(
                (counter.bytes / 1e6, counter.messages, counter.collectives)
                if counter
                else (0, 0, 0)
            ),
        ]
        tracemalloc.stop()
        rows = np.array(comm.allgather(own))
        names = "MB held", "MB moved", "messages", "collectives"
        text = ", ".join(
            f"{each} {column.max():.4g} (rank 0: {column[0]:.4g})"
            for each, column in zip(names, rows.T, strict=True)
        )
    else:
        peak = comm.allreduce(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, MPI.MAX) * 1024
        text = f"{seconds:.2f} s, {peak / 1e6:.0f} MB a rank; "
        text += f"{1e6 * seconds / total:.2f} us and {peak * comm.size / total:.0f} bytes each"
    if wire:
        wire.comm = counter.inner
    if comm.rank == 0:
        print(f"{name} on {comm.size}: {total} particles, {text}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scene", choices=scenes.KINDS, default="merger")
    parser.add_argument("--web", type=open_snapshot, metavar="SNAPSHOT")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--only", choices=("fronts", "halos"))
    parser.add_argument("--per-rank", action="store_true")
    parser.add_argument("--counts", action="store_true")
    options = parser.parse_args()
    options.copies = comm.size if options.per_rank else options.copies
    run = comm.bcast(tempfile.mkdtemp() if comm.rank == 0 else None)
    side, time = (options.web.box, options.web.time) if options.web else (CELL, 1.0)
    with Pipeline(comm, run=run, box_size=side * lattice(options.copies)) as pipeline:
        if options.only != "halos":
            pipeline.output_fronts(0, 0.99 * time, gas_at(0, options), none := Labels.wanted())
            calls = {
                "refresh": lambda gas: pipeline.refresh(time, gas, none),
                "fronts": lambda gas: pipeline.output_fronts(1, time, gas, none),
            }
            for name, call in calls.items():
                measure(name, call, gas_at(1, options), pipeline, options.counts)
        if options.only != "fronts" and not options.web:
            pipeline.output_halos(0, 0, members := dark_matter(options))
            measure(
                "halos",
                lambda each: pipeline.output_halos(1, 1, each),
                members,
                pipeline,
                options.counts,
            )
    if comm.rank == 0:
        shutil.rmtree(run)


if __name__ == "__main__":
    main()
