"""Make every call that a host can, and print the modules that have then been imported."""

import sys

import numpy as np

import virgo_inline.hooks  # noqa: F401
from virgo_inline import DebugSettings, Gas, Members, Pipeline, Settings

position = np.indices((12, 12, 12)).reshape(3, -1).T + 0.5
ones, ids, velocity = (
    np.ones(len(position)),
    np.arange(len(position)),
    np.sign(6 - position) * (2, 0, 0),
)
heat = 1 + 3 * np.exp(-((position[:, 0] - 6) ** 2) / 4)
fields = {"velocity": velocity, "density": ones, "internal_energy": heat, "mass": ones}
gas = Gas(ids, position, smoothing_length=2.5 * ones, **fields)
for job in range(2):
    with Pipeline(
        run="run", box_size=12, settings=Settings(debug=DebugSettings("dump"))
    ) as pipeline:
        pipeline.refresh(job, gas)
        pipeline.classify(job, gas)
        pipeline.output_fronts(job, job, gas)
        pipeline.output_halos(job, job, Members(ids, position=position, mass=ones))
        if sys.argv[1:]:
            pipeline.load_model(sys.argv[1])
            pipeline.refresh(job, gas)
print(*sys.modules)
