"""However the gas is spread over ranks, every call gives exactly one process's labels."""

import numpy as np
from made_up import blasts
from mpi4py import MPI

from virgo_inline import Pipeline
from virgo_inline.fronts import prediction

comm = MPI.COMM_WORLD
OWNERS = {
    "scattered": lambda gas: gas.id % comm.size,
    "slabs": lambda gas: np.minimum(gas.position[:, 0] * comm.size // 60, comm.size - 1),
    "one has all": lambda gas: np.full(len(gas), comm.size - 1),
}

for shared_patches in (prediction.MOST_SHARED_PATCHES, 0):
    prediction.MOST_SHARED_PATCHES = shared_patches
    for name, owner in OWNERS.items():
        with Pipeline(box_size=60) as alone, Pipeline(comm, box_size=60) as together:
            for time, call in ((0, "refresh"), (2, "refresh"), (2.5, "classify")):
                gas, _ = blasts(time)
                rows = np.flatnonzero(owner(gas) == comm.rank)[::-1]
                expected = getattr(alone, call)(time, gas)
                found = getattr(together, call)(time, gas.take(rows))
                if together.needs_refresh or not (
                    expected.shock_id.max() > 0
                    and np.array_equal(found.shock_id, expected.shock_id[rows])
                    and np.array_equal(found.confidence, expected.confidence[rows])
                    and np.array_equal(found.mach, expected.mach[rows])
                ):
                    raise SystemExit(f"{name}: {call} at {time} differs on rank {comm.rank}")

# Ranks now keep only the fronts near their own gas, and must notice when other gas comes.
with Pipeline(comm, box_size=60) as pipeline:
    gas, _ = blasts(0)
    pipeline.refresh(0, gas.take(slice(0 if comm.rank else None)))
    pipeline.classify(0, gas)
    assert pipeline.needs_refresh == (comm.rank > 0)
