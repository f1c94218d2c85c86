"""HBT-HERONS's `SubSnap` files, and the `OrderedSubSnap` ones that its toolbox makes of them."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ..constants import KILOPARSEC, SOLAR_MASS
from ..errors import VirgoError, about
from ..halos.memberships import Memberships, by_type, halo_table
from ..inputs.gas import box_sides
from ..parallel.ranks import Ranks
from ..settings import HaloSettings
from ..storage import read_text
from . import names
from .hdf5_catalogues import lengths_of, number_in, opened, read_joined
from .member_lists import MemberList, largest_as_hosts, listed_members

KIND, NAME = "a catalogue of HBT-HERONS", re.compile(r"(Ordered)?SubSnap_\d+(\.\d+)?\.hdf5")
LISTS, ORDERED_LIST = "SubhaloParticles", "Particles/ParticleIDs"
NEEDED = ("TrackId", "Nbound", "HostHaloId", "Rank")
# Its BoundM200Crit counts bound particles alone, and so is not what others call M200c.
COLUMNS = {
    "mass": "Mbound",
    "position": "ComovingMostBoundPosition",
    "velocity": "PhysicalAverageVelocity",
    "vmax": "VmaxPhysical",
    "vmax_radius": "RmaxComoving",
    "half_mass_radius": "RHalfComoving",
    "spin": "SpecificAngularMomentum",
}
BY_TYPE = "MboundType"
# Each fact's dataset, and what a value of 1 in that is.
FACTS = {
    "omega_matter": ("Cosmology/OmegaM0", 1),
    "omega_lambda": ("Cosmology/OmegaLambda0", 1),
    "length_in_cm": ("Units/LengthInMpch", 1000 * KILOPARSEC),
    "mass_in_g": ("Units/MassInMsunh", SOLAR_MASS),
    "velocity_in_cm_per_s": ("Units/VelInKmS", 1e5),
}


@dataclass(frozen=True)
class HbtCatalogue:
    """One output. Its haloes are the subhaloes that are no orphans, by `TrackId`."""

    path: str
    files: list[str]
    number: int | None
    time: float | None
    box: np.ndarray
    facts: dict[str, float]
    is_ordered: bool

    def read_halos(self, settings: HaloSettings, ranks: Ranks) -> Memberships:
        """This rank's share of the members. Collective."""
        halos, rows, sizes, lengths = ranks.from_first(self._lay_out)
        ends = sizes.cumsum()
        read = partial(self._members, sizes, lengths)
        members = MemberList(read, (ends - sizes)[rows], ends[rows], is_by_binding=True)
        return listed_members(halos, [members], ranks).shared_out(ranks)

    def _lay_out(self) -> tuple[np.ndarray, ...]:
        """The haloes and their rows in the files; each row's members; and each list's length."""
        parts = [_subhalos(path) for path in self.files]
        stored = {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}
        sizes = stored["Nbound"].astype(np.int64)
        rows = np.flatnonzero(sizes > 1)  # an orphan has one particle or none
        rows = rows[np.argsort(stored["TrackId"][rows])]
        known = {name: stored[each][rows] for name, each in COLUMNS.items() if each in stored}
        known |= by_type(stored[BY_TYPE][rows]) if BY_TYPE in stored else {}
        host = largest_as_hosts(stored["HostHaloId"][rows], -stored["Rank"][rows].astype(np.int64))
        lengths = lengths_of(self.files, ORDERED_LIST if self.is_ordered else LISTS, KIND)
        if lengths.sum() != (sizes.sum() if self.is_ordered else len(sizes)):
            raise VirgoError(f"{self.path}: does not list the members of its subhaloes")
        return halo_table(stored["TrackId"][rows], host=host, **known), rows, sizes, lengths

    def _members(self, sizes: np.ndarray, lengths: np.ndarray, wanted: range) -> np.ndarray:
        if self.is_ordered or not wanted:
            return read_joined(self.files, lengths, ORDERED_LIST, KIND, wanted)
        first, last = np.searchsorted(sizes.cumsum(), [wanted.start, wanted.stop - 1], "right")
        lists = read_joined(self.files, lengths, LISTS, KIND, range(first, last + 1))
        with about(self.path):
            if [len(each) for each in lists] != sizes[first : last + 1].tolist():
                raise VirgoError(f"is damaged: {LISTS} does not match Nbound")
        return np.concatenate(list(lists))[wanted.start - sizes[:first].sum() :][: len(wanted)]


def open_hbt(path: str) -> HbtCatalogue:
    """Open by any of an output's files."""
    with opened(path, KIND) as file:
        count, time = (number_in(file[name]) for name in ("NumberOfFiles", "Cosmology/ScaleFactor"))
        facts = {
            fact: number_in(file[name]) * unit
            for fact, (name, unit) in FACTS.items()
            if name in file
        }
        files, is_ordered = names.all_parts(path, int(count)), "Subhalos/TrackId" in file
    number = names.snapshot_number(path)
    return HbtCatalogue(path, files, number, time, _box(path), facts | {"comoving": 1}, is_ordered)


def _box(path: str) -> np.ndarray:
    """From the parameters that HBT-HERONS writes above its outputs' folders; else open."""
    log = Path(path).resolve().parent.parent / "Parameters.log"
    with about(log):
        said = dict(re.findall(r"(?m)^(\w+) (\S+)$", read_text(log))) if log.is_file() else {}
        return box_sides(float(said.get("BoxSize", 0)) * (said.get("PeriodicBoundaryOn") != "0"))


def _subhalos(path: str) -> dict[str, np.ndarray]:
    """The columns of one file, which has them as a table or, once ordered, as a group."""
    with opened(path, KIND) as file:
        stored = file["Subhalos"]
        stored = stored[:] if hasattr(stored, "dtype") else stored
        there = stored.dtype.names if hasattr(stored, "dtype") else stored
        optional = [name for name in (*COLUMNS.values(), BY_TYPE) if name in there]
        return {name: np.array(stored[name]) for name in (*NEEDED, *optional)}
