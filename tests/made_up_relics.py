"""A cluster with two relics whose state is known, in kpc, 1e10 solar masses and km/s."""

from dataclasses import replace

import numpy as np
from made_up import cap
from made_up_gas import KPC, MASS_UNIT

from virgo_inline import Gas, Members, Pipeline, Settings, UnitSettings

UNITS = UnitSettings(KPC, MASS_UNIT, 1e5, hubble=1, comoving=False)
HSML, BOX, SOUND_SPEED, DENSITY = 100.0, 6000.0, 800.0, 1e-7
CENTRE = np.array([500.0, 3000, 3000])  # so that one relic lies across the box's edge
OPENINGS = {3.0: 0.8, 4.0: 0.6}  # by Mach number


def radius(time):
    return 600 + 2000 * time


def relics(time):
    random = np.random.default_rng(round(100 * time))
    caps = [
        cap(random, CENTRE / HSML, radius(time) / HSML, (way, 0, 0), opening, mach=mach)
        for way, (mach, opening) in zip((1, -1), OPENINGS.items(), strict=True)
    ]
    gas = Gas.join(caps)
    return replace(
        gas,
        id=np.arange(len(gas)),
        position=gas.position * HSML % BOX,
        smoothing_length=gas.smoothing_length * HSML,
        shock_speed=gas.mach * SOUND_SPEED,
        upstream_density=np.full(len(gas), DENSITY),
    )


def two_clumps(time):
    """They are one halo from time 0 on."""
    second = np.arange(700) >= 400
    position = CENTRE + np.outer(second * (time < 0), (0, 0, 200))
    return Members(
        np.arange(700), 1 * second * (time < 0), position=position, mass=np.full(700, 100.0)
    )


def write_relics(folder, **settings):
    """Outputs 1 to 3 have fronts."""
    with Pipeline(run=folder, box_size=BOX, settings=Settings(units=UNITS, **settings)) as pipeline:
        for number, time in enumerate([-0.4, 0.0, 0.1, 0.2]):
            pipeline.output_halos(number, time, two_clumps(time))
            if number:
                pipeline.output_fronts(number, time, relics(time))
    return folder
