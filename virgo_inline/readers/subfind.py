"""SUBFIND's catalogues, in which each halo is a run of rows in a list of particles.

OpenGadget3 writes that list into the catalogue. For Gadget-4 it is the snapshot, type by type.
"""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import VirgoError, about
from ..halos.memberships import SUBHALO_IDS, Memberships, by_type, halo_table
from ..inputs.gas import unsigned
from ..inputs.particle_types import DARK_MATTER, GAS
from ..parallel.ranks import Ranks
from ..settings import HaloSettings
from ..store.halo_schemas import PROPERTIES
from . import names
from .binary import GROUPS, MEMBERS, SUBHALOS, BinaryPart
from .member_lists import MemberList, listed_members
from .snapshot import Snapshot, open_files

LEVELS = {GROUPS: "group", SUBHALOS: "subhalo"}
NOT_SNAPSHOTS = ("fof_", "subhalo_", "groups_", "sub_")

log = logging.getLogger("virgo_inline")


@dataclass(frozen=True)
class SubfindCatalogue(Snapshot):
    """A catalogue's files, and Gadget-4's snapshot that goes with them."""

    snapshot: Snapshot | None = None

    def read_halos(self, settings: HaloSettings, ranks: Ranks) -> Memberships:
        """This rank's share of the members. Collective."""
        with about(self.path):
            halos, starts, ends, most_bound = ranks.from_first(lambda: self._lay_out(settings))
            source = self.snapshot or self
            found = listed_members(halos, self._lists(halos, starts, ends), ranks)
            particle, code = found.particle, found.code
            if most_bound is not None:
                is_subhalo = halos["level"] == 1
                met = np.count_nonzero((particle == most_bound[code >> 1]) & is_subhalo[code >> 1])
                if ranks.total(int(met)) < is_subhalo.sum():
                    raise VirgoError(
                        f"does not match {source.path}, whose particles are in another order"
                    )
        return found.shared_out(ranks)

    @property
    def facts(self) -> dict[str, float]:
        """The units and the cosmology. Older catalogues of AREPO leave some to the snapshot."""
        return (self.snapshot.facts if self.snapshot else {}) | self.header.facts

    def _lists(
        self, halos: np.ndarray, starts: np.ndarray, ends: np.ndarray
    ) -> Iterator[MemberList]:
        source, field = (self.snapshot, "id") if self.snapshot else (self, "member")
        for column, (first, last) in enumerate(zip(starts.T, ends.T, strict=True)):
            kind, listed = column if self.snapshot else MEMBERS, int(last.max(initial=0))
            if listed > source.count(kind):
                raise VirgoError(
                    f"lists {listed} members, but {source.path} has {source.count(kind)}"
                )
            if listed:  # a type which is in no halo need have no IDs
                source.require(kind, [field])
                is_by_binding = (halos["level"] == 1) & (kind == DARK_MATTER or not self.snapshot)
                read = partial(source.column, kind, field)
                yield MemberList(read, first, last, kind == GAS or not self.snapshot, is_by_binding)

    def _lay_out(
        self, settings: HaloSettings
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray | None]:
        """The haloes, their first and end rows in each list, and their most bound particles."""
        lengths = self._lengths(GROUPS)
        halos, starts = self._halos(GROUPS), np.cumsum(lengths, 0) - lengths
        if settings.objects == "groups" or not self.count(SUBHALOS):
            rows = slice(0 if settings.objects == "subhalos" else None)
            return halos[rows], starts[rows], (starts + lengths)[rows], None

        # Offsets come from the lengths, since OpenGadget3's own are 32-bit and wrap.
        counts = self.column(GROUPS, "group_subhalos").astype(np.int64)
        subhalos, sizes = self._halos(SUBHALOS), self._lengths(SUBHALOS)
        if counts.sum() != len(subhalos) or counts.min(initial=0) < 0:
            raise VirgoError(f"is damaged: its groups do not count its {len(subhalos)} subhaloes")
        group, before = np.repeat(np.arange(len(halos)), counts), np.cumsum(sizes, 0) - sizes
        first = starts[group] + before - before[(np.cumsum(counts) - counts)[group]]
        if (first + sizes > (starts + lengths)[group]).any():
            raise VirgoError("is damaged: some subhaloes are larger than their group")
        most_bound = None
        if self.snapshot and self.has(SUBHALOS, "subhalo_most_bound"):
            most_bound = unsigned(self.column(SUBHALOS, "subhalo_most_bound"))
        if settings.objects == "subhalos":
            return subhalos, first, first + sizes, most_bound
        subhalos["id"] += SUBHALO_IDS
        first, sizes = np.vstack([starts, first]), np.vstack([lengths, sizes])
        most_bound = None if most_bound is None else np.pad(most_bound, (len(halos), 0))
        return np.concatenate([halos, subhalos]), first, first + sizes, most_bound

    def _lengths(self, level: int) -> np.ndarray:
        lengths = self.column(level, f"{LEVELS[level]}_lengths").astype(np.int64)
        if lengths.min(initial=0) < 0:
            raise VirgoError("is damaged: a halo has a negative length")
        return lengths if lengths.ndim == 2 else lengths[:, None]

    def _halos(self, level: int) -> np.ndarray:
        halos = halo_table(np.arange(self.count(level)), level=level)
        for name in ("mass", "position", "masses", *PROPERTIES):
            if not (len(halos) and self.has(level, field := f"{LEVELS[level]}_{name}")):
                continue
            try:
                values = self.column(level, field)
            except VirgoError as error:
                if name in ("mass", "position"):
                    raise
                log.warning("%s; it is left out", error)  # builds differ, and trees do not need it
                continue
            for column, each in (by_type(values) if name == "masses" else {name: values}).items():
                halos[column] = each
        scale = (self.time or 1) if self.facts.get("comoving") else 1
        if level == GROUPS:
            halos["velocity"] /= scale  # a group's is the peculiar one times the scale factor
        elif not getattr(self.parts[0], "is_arepos", False):
            for name in ("vmax_radius", "half_mass_radius"):  # Gadget's are physical
                halos[name] /= scale
        return halos


def open_subfind(files: Snapshot) -> SubfindCatalogue:
    """Check a catalogue, and find its snapshot if it needs one."""
    files.require(GROUPS, ["group_lengths"] + ["group_subhalos"] * (files.count(SUBHALOS) > 0))
    files.require(SUBHALOS, ["subhalo_lengths"])
    if isinstance(files.parts[0], BinaryPart):
        files.require(MEMBERS, ["member"])
        return SubfindCatalogue(**vars(files))
    with about(files.path):
        snapshot = open_files(_snapshot_beside(Path(files.files[0]), files.number))
        if snapshot.time is not None and not np.isclose(snapshot.time, files.time or 0, atol=0):
            raise VirgoError(
                f"is of time {files.time}, and does not match {snapshot.path}, of {snapshot.time}"
            )
    return SubfindCatalogue(**vars(files), snapshot=snapshot)


def _snapshot_beside(catalogue: Path, number: int | None) -> Path:
    folder = catalogue.parent
    if folder.resolve().name.startswith("groups_"):
        folder = folder.resolve().parent
    found = [
        path
        for path in sorted(folder.iterdir())
        if names.snapshot_number(str(path)) == number
        and not path.name.startswith(NOT_SNAPSHOTS)
        and (path.suffix == ".hdf5" or path.is_dir())
    ]
    found = [path for path in found if path.name.startswith("snap")] or found
    # Gadget-4 writes a few particles to a second file, whose name is the snapshot's and more.
    bases = {re.sub(r"_?\d+$", "", path.name.partition(".")[0]): path for path in found[::-1]}
    base = min(bases, key=len, default="")
    if not bases or not all(each.startswith(base) for each in bases):
        raise VirgoError(
            f"needs its snapshot, whose order gives the members, and {folder} has "
            f"{len(found) or 'none'} of that number"
        )
    return bases[base]
