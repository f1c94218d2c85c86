"""One file's gas in Gadget's conventions, with the fields that it need not store filled in."""

import numpy as np

from ..fields import WHOLE
from ..inputs.gas import Gas, zeros_of
from ..inputs.particle_types import GAS
from .part import Part

CELL_NEIGHBOURS = 64  # a mesh has no smoothing length: a cell gets that of SPH with so many


def lacks_for_finder(part: Part) -> list[str]:
    """What the file calls the fields that our shock finder needs, and that cannot be filled in."""
    spared = {"smoothing_length"} | ({"mass"} if _common_mass(part) else set())
    return part.lacks(GAS, [name for name in WHOLE if name not in spared])


def read_gas(part: Part, fields: list[str], start: int, stop: int) -> Gas:
    """Read a run of the file's gas. Where it lacks a host finder's fields, nothing is shocked."""
    stored = [name for name in dict.fromkeys(fields) if not part.lacks(GAS, [name])]
    if _common_mass(part) and "mass" in stored:  # the block then holds the other types only
        stored.remove("mass")
    columns = part.read(GAS, stored, start, stop)
    for name in set(part.header.factors) & set(columns):
        columns[name] = columns[name] * part.header.factors[name]
    for name in set(fields) - set(stored):
        columns[name] = zeros_of(name, stop - start) + (_common_mass(part) if name == "mass" else 0)
    if "smoothing_length" not in stored and "density" in stored:
        with np.errstate(all="ignore"):  # a bad mass or density is named later
            volume = CELL_NEIGHBOURS * columns["mass"].astype(np.float64) / columns["density"]
            radius = np.cbrt(volume / (4 / 3 * np.pi)).astype(np.float32)
        columns["smoothing_length"] = np.where(np.isfinite(radius) & (radius > 0), radius, 1)
    return Gas.of(columns)


def _common_mass(part: Part) -> float:
    return part.header.masses[GAS] if part.header.masses else 0.0
