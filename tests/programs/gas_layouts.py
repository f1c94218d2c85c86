"""However whole gas is spread over ranks, every call gives exactly one process's labels."""

from dataclasses import replace

import numpy as np
from made_up_gas import COSMOLOGY, SIDE, SPACING, TUBE, in_cosmos, shock_tube
from mpi4py import MPI

from virgo_inline import Pipeline, Settings, VirgoError

comm = MPI.COMM_WORLD
OWNERS = {
    "scattered": lambda gas: gas.id % comm.size,
    "along the shock": lambda gas: gas.position[:, 1] % SIDE * comm.size // SIDE,
    "through the shock": lambda gas: (
        (gas.position[:, 0] + comm.size / 2).clip(0, comm.size - 1) // 1
    ),
    "one has all": lambda gas: np.full(len(gas), comm.size - 1),
}
options = {"box_size": np.multiply(TUBE, SPACING), "settings": Settings(units=COSMOLOGY)}

for name, owner in OWNERS.items():
    with Pipeline(**options) as alone, Pipeline(comm, **options) as together:
        for time, call in ((0.5, "refresh"), (0.51, "refresh"), (0.515, "classify")):
            tube = shock_tube(5, place=50 * (time - 0.5))
            rows = np.flatnonzero(owner(tube) == comm.rank)[::-1]
            gas = replace(in_cosmos(tube, time), magnetic_field=tube.position)
            expected = getattr(alone, call)(time, gas)
            found = getattr(together, call)(time, gas.take(rows))
            assert expected.shock_id.max() == 0
            for column, values in vars(expected).items():
                if not np.array_equal(vars(found)[column], values[rows], equal_nan=True):
                    raise SystemExit(f"{name}: {column} of {call} differs on rank {comm.rank}")

with Pipeline(comm, **options) as pipeline:
    gas.density[7] = -1
    try:
        pipeline.refresh(0.5, gas.take(slice(comm.rank, None, comm.size)))
        raise SystemExit("a negative density was accepted")
    except VirgoError as error:
        assert "particle 7 has density" in str(error)
