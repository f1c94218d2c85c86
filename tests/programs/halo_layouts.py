"""Write the same haloes from one process, and from particles spread over ranks in two ways."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from made_up import HALO_COSMOS, HALO_SIDE, isothermal_halos
from mpi4py import MPI

from virgo_inline import Pipeline, Settings
from virgo_inline.settings import DebugSettings

comm, folder = MPI.COMM_WORLD, Path(sys.argv[1])
OWNERS = {
    "alone": lambda ids: np.zeros(len(ids)),
    "scattered": lambda ids: ids % comm.size,
    "lopsided": lambda ids: np.where(ids < 100, 1, 2),
}

for name, owner in OWNERS.items():
    if name == "alone" and comm.rank:
        continue
    debug = DebugSettings(str(folder / "dump") * (name == "scattered"))
    with Pipeline(
        None if name == "alone" else comm,
        run=folder / name,
        box_size=HALO_SIDE,
        settings=Settings(units=HALO_COSMOS, debug=debug),
    ) as pipeline:
        for number in range(2):
            members, _ = isothermal_halos(number)
            subhalo, binding = members.id % 3 - 1, members.velocity[:, 0].round(-2)  # with ties
            members = replace(members, subhalo=subhalo, binding=binding)
            rows = np.flatnonzero(owner(members.id) == comm.rank)[:: 1 if name == "alone" else -1]
            own = {key: each[rows] for key, each in vars(members).items() if np.ndim(each)}
            pipeline.output_halos(number, 0.5 + number / 10, replace(members, **own))
