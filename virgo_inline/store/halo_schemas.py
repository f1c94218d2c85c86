"""The layout of a run folder's tables of haloes. Like those of `schemas`, they may gain columns."""

import numpy as np

# What a halo's number is a measure of, in the input's units. Lengths are comoving, speeds peculiar,
# and a spin, which is angular momentum per mass, is a physical length times a speed.
MASS, LENGTH, SPEED, SPIN, NUMBER = "mass", "length", "speed", "spin", "number"
# The mass and the radius of each sphere of a given overdensity.
SPHERES = {
    "virial_mass": "virial_radius",  # the top-hat's overdensity, or else the catalogue's own
    "m200c": "r200c",
    "m500c": "r500c",
    "m200m": "r200m",
}
# The Gadget types of particles that each of the masses by type counts.
MASS_TYPES = {
    "gas_mass": (0,),
    "dark_matter_mass": (1,),
    "other_mass": (2, 3),  # in a zoom run, the heavy particles that contaminate a halo
    "star_mass": (4,),
    "black_hole_mass": (5,),
}
# Each is NaN where it is not known. An output stores only those that it knows.
PROPERTIES = {
    **dict.fromkeys([*SPHERES, *MASS_TYPES], MASS),
    **dict.fromkeys([*SPHERES.values(), "half_mass_radius", "vmax_radius"], LENGTH),
    **dict.fromkeys(["velocity", "vmax"], SPEED),
    "spin": SPIN,
    "spin_parameter": NUMBER,  # Bullock's
}
VECTORS = ("position", "velocity", "spin")

# A halo of one output.
HALO = np.dtype(
    [
        ("id", "u8"),
        ("level", "i8"),  # 1 for SUBFIND's subhaloes, else 0; trees stay within a level
        ("particles", "i8"),
        ("mass", "f8"),  # NaN where not known, like the position
        ("position", "f8", 3),
        ("host", "i8"),  # a row of the same table, or -1
        ("host_confidence", "f8"),
        ("core", "i8"),  # how many of its most bound particles are followed
        ("history", "i8"),  # the particles of its main progenitors, added up
        *(
            (name, "f8" if name == "virial_mass" else "f4", (3,) if name in VECTORS else ())
            for name in PROPERTIES
        ),
    ]
)
# An association rule between a halo and an earlier one that shares particles with it.
NONE, PROGENITOR, MAIN = range(3)  # what a rule's earlier halo is to its later one
RULE = np.dtype(
    [
        ("earlier_output", "i8"),
        ("earlier", "i8"),  # rows in the two outputs' tables of haloes
        ("later", "i8"),
        ("shared", "i8"),
        ("merit", "f8"),  # the product of the two confidences
        ("link", "i8"),
        ("core_share", "f8"),  # of the earlier halo's core, in the later halo; NaN without a core
    ]
)
HALO_LAYOUTS = {"halos": HALO, "rules": RULE}
