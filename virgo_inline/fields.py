"""What each field of the gas is: its shape, who needs it, and what files call it.

The readers, the checks, the settings and the hooks all go by this table.
"""

from typing import NamedTuple

FINITE, NOT_NEGATIVE, POSITIVE = "finite", "0 or above", "above 0"
VECTOR = (3,)


class Field(NamedTuple):
    """One row of `FIELDS`.

    Attributes
    ----------
    by_host, by_gas : "needed" or "optional", with a host's finder and with our own; "" if unused;
        and "model" if only the strength model uses it
    datasets, blocks : its names in HDF5 and in Gadget's binary files; the first is the usual one
    values : what our finder requires of each value
    """

    by_host: str
    by_gas: str
    datasets: tuple[str, ...] = ()
    blocks: tuple[str, ...] = ()
    shape: tuple[int, ...] = ()
    values: str = ""
    is_whole: bool = False


# In the order of `Gas`, and of `virgo_gas` in C and Fortran. SWIFT's names are the plural ones.
FIELDS = {
    "id": Field("needed", "needed", ("ParticleIDs",), ("ID",), is_whole=True),
    "position": Field("needed", "needed", ("Coordinates",), ("POS",), VECTOR),
    "normal": Field("needed", "", ("ShockNormal",), ("SHNR",), VECTOR),
    "mach": Field("needed", "", ("MachNumber",), ("MACH",)),
    "smoothing_length": Field(
        "needed", "needed", ("SmoothingLength", "SmoothingLengths"), ("HSML",), values=POSITIVE
    ),
    "shock_speed": Field("optional", "", ("ShockSpeed",), ("SHSP",)),
    "upstream_density": Field(
        "optional", "", ("ShockUpstrDensity", "ShockUpstreamDensity"), ("SHRH", "RUP")
    ),
    "obliquity": Field("optional", "", ("ShockObliquity",), ("SHOB",)),
    "pressure_ratio": Field("optional", "optional"),
    "type": Field("", "", is_whole=True),
    "velocity": Field("", "needed", ("Velocities",), ("VEL",), VECTOR, FINITE),
    "density": Field("", "needed", ("Density", "Densities"), ("RHO",), values=POSITIVE),
    "internal_energy": Field(
        "", "needed", ("InternalEnergy", "InternalEnergies"), ("U",), values=NOT_NEGATIVE
    ),
    "mass": Field("", "needed", ("Masses",), ("MASS",), values=POSITIVE),
    "magnetic_field": Field("", "optional", ("MagneticField",), ("BFLD",), VECTOR, FINITE),
    "star_formation_rate": Field(
        "", "optional", ("StarFormationRate", "StarFormationRates"), ("SFR",), values=FINITE
    ),
    "velocity_divergence": Field("", "model", ("VelocityDivergence",), ("DIVV",), values=FINITE),
    "velocity_curl": Field("", "model", ("VelocityCurl",), ("ROTV",), values=NOT_NEGATIVE),
    "entropy_rate": Field("", "model", ("RateOfChangeOfEntropy",), ("ENDT",), values=FINITE),
    "pressure_gradient": Field("", "model", shape=VECTOR, values=FINITE),
}
NEEDED = tuple(name for name, field in FIELDS.items() if field.by_host == "needed")
OPTIONAL = tuple(name for name, field in FIELDS.items() if field.by_host == "optional")
WHOLE = tuple(name for name, field in FIELDS.items() if field.by_gas == "needed")
WHOLE_OPTIONAL = tuple(name for name, field in FIELDS.items() if field.by_gas == "optional")
BY_MODEL = tuple(name for name, field in FIELDS.items() if field.by_gas == "model")
PLACE = tuple(name for name in NEEDED if name in WHOLE)
