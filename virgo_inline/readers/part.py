"""What every file format offers."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ..fields import FIELDS

VECTORS = [name for name, each in FIELDS.items() if each.shape]
VECTORS += [
    "group_position",
    "group_velocity",
    "subhalo_position",
    "subhalo_velocity",
    "subhalo_spin",
]
TODAY = 1e-4  # a time this near to 1 may be a scale factor, although the redshift is 0


@dataclass(frozen=True)
class Header:
    """What one file says of itself and of its snapshot. Tuples have an entry per particle type."""

    counts: tuple[int, ...]  # in this file
    totals: tuple[int, ...]  # in the snapshot
    files: int
    time: float | None
    box: np.ndarray
    masses: tuple[float, ...] = ()  # 0 where particles carry their own
    facts: dict[str, float] = field(default_factory=dict)  # units and cosmology, where given
    factors: dict[str, float] = field(default_factory=dict)  # from its gas's numbers to Gadget's

    def count(self, kind: int) -> int:
        return self.counts[kind] if kind < len(self.counts) else 0


class Part(Protocol):
    """One file of a snapshot. Opening it checks that it is whole, and reads no particles."""

    path: str
    header: Header
    is_catalogue: bool

    def lacks(self, kind: int, fields: list[str]) -> list[str]:
        """What the file calls those fields of a particle type that it does not have."""

    def read(self, kind: int, fields: list[str], start: int, stop: int) -> dict[str, np.ndarray]:
        """Read a run of this file's particles of one type."""


def comoving_fact(time: float | None, redshift: float | None) -> dict[str, float]:
    """Whether the time is a scale factor, where a header shows it: Gadget's redshift is else 0."""
    if time is None or redshift is None or abs(time - 1) < TODAY:
        return {}
    if redshift == 0:
        return {"comoving": 0}
    return {"comoving": 1} if abs(time * (1 + redshift) - 1) < 1e-4 else {}


def read_rows(path: str, offset: int, row: np.dtype, start: int, stop: int) -> np.ndarray:
    """Rows of a raw array that begins at byte `offset`, in this machine's byte order."""
    values = np.fromfile(path, row, stop - start, offset=offset + start * row.itemsize)
    return values.astype(values.dtype.newbyteorder("="), copy=False)
