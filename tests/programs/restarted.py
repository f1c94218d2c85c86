"""A host that saves its state between two outputs, and that may go on from there."""

import sys

import numpy as np
from made_up import blasts

from virgo_inline import DebugSettings, Pipeline, Settings
from virgo_inline.parallel.world import world

name, is_restart, comm = sys.argv[1], len(sys.argv) > 2, world()
settings, saved = Settings(debug=DebugSettings(f"{name}_dump")), 2.25
with Pipeline(comm, run=name, box_size=60, settings=settings) as pipeline:
    ranks = pipeline.ranks
    if is_restart:
        pipeline.load_state(f"{name}_state", saved)
    for time in np.arange(saved + 0.25 if is_restart else 0, 3.3, 0.25).tolist():
        gas = blasts(time)[0].take(slice(ranks.rank, None, ranks.size))
        if time in (0, 3.25):
            labels = pipeline.output_fronts(int(time > 0), time, gas)
        elif time % 0.5 == 0 and pipeline.refresh_is_due(time):
            labels = pipeline.refresh(time, gas)
        else:
            labels = pipeline.classify(time, gas)
        if time == saved:
            pipeline.save_state(f"{name}_state", time)
        sums = ranks.reduce([labels.shock_id.sum(), labels.mach.view("i4").sum(dtype=int)])
        if ranks.rank == 0:
            print(time, *sums)
