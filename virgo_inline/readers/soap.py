"""SOAP's membership files, which give each particle of a SWIFT snapshot its subhalo."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import VirgoError, about
from ..halos.memberships import Memberships
from ..halos.numbers import memberships_of
from ..halos.selection import Lowest
from ..parallel.ranks import Ranks
from ..parallel.route import Numbering
from ..settings import HaloSettings, Settings, UnitSettings
from . import names
from .hdf5_catalogues import lengths_of, number_in, opened, read_joined
from .member_lists import largest_as_hosts
from .particles import Particles
from .snapshot import open_files

KIND = "a membership file of SOAP"
SUBHALO, RANK, GROUP = "GroupNr_bound", "Rank_bound", "FOFGroupIDs"


@dataclass(frozen=True)
class SoapMembership(Particles):
    """A snapshot, with the files that have its particles' subhaloes. Those may be its own."""

    lists: tuple[str, ...] = ()

    @property
    def files(self) -> list[str]:
        """The membership files, and the snapshot's."""
        return [*self.lists, *super().files]

    def read_halos(self, settings: HaloSettings, ranks: Ranks) -> Memberships:  # type: ignore[override]
        """This rank's share of the members. Collective."""
        lengths = ranks.from_first(self._lengths)
        kinds = [kind for kind in self.kinds if (kind, SUBHALO) in lengths]

        def column(name: str) -> np.ndarray | None:
            if not all((kind, name) in lengths for kind in kinds):
                return None
            return np.concatenate(
                [
                    read_joined(
                        self.lists,
                        lengths[kind, name],
                        f"PartType{kind}/{name}",
                        KIND,
                        self.share(kind, ranks),
                    )
                    for kind in kinds
                ]
            )

        with about(self.path):
            members = replace(
                self.members(kinds, ranks), group=column(SUBHALO), binding=column(RANK)
            )
            # Without a cosmology no spheres are measured, which mean nothing around satellites.
            units = UnitSettings(comoving=bool(self.facts.get("comoving")))
            found = memberships_of(
                members.checked(ranks),
                self.time or 0,
                self.box,
                Settings(halos=settings, units=units),
                ranks,
            )
            group = column(GROUP)
            if group is None and all(self.has(kind, "group") for kind in kinds):
                group = self.joined("group", kinds, ranks)
        if group is not None and members.group is not None:
            inside = members.group >= 0  # the memberships are of these rows, in order
            binding = members.id if members.binding is None else members.binding
            _set_hosts(found, self.numbered(group[inside]), binding[inside], ranks)
        return found

    def _lengths(self) -> dict[tuple[int, str], np.ndarray]:
        """The rows of each dataset in each file. Every header has the first file's counts."""
        lengths = {}
        for kind, name in ((kind, name) for kind in self.kinds for name in (SUBHALO, RANK, GROUP)):
            rows = lengths_of(self.lists, f"PartType{kind}/{name}", KIND)
            if rows.sum() not in (0, self.count(kind)):
                raise VirgoError(
                    f"{self.path}: has {rows.sum()} particles of type {kind}, and does not match "
                    f"{self.parts[0].path}, which has {self.count(kind)}"
                )
            if rows.any():
                lengths[kind, name] = rows
        if not any(name == SUBHALO for _, name in lengths):
            raise VirgoError(f"{self.path}: has no {SUBHALO}")
        return lengths


def _set_hosts(found: Memberships, group: np.ndarray, binding: np.ndarray, ranks: Ranks) -> None:
    """A subhalo's host is the largest one of the group that its most bound particle is in."""
    halos, numbering = found.halos, Numbering(ranks, len(found.halos))
    first = Lowest(found.code >> 1, binding.astype(np.float64), found.particle, 1, numbering, ranks)
    family, sizes = (
        ranks.gather(each, everywhere=True) for each in (first.values(group), halos["particles"])
    )
    halos["host"] = largest_as_hosts(family, sizes)[numbering.own]


def is_membership(path: str) -> bool:
    """Whether an HDF5 file is one of SOAP's own, which have no particle IDs."""
    with opened(path, "a snapshot") as file:
        return (
            "Header" in file
            and "swift_filename" in file["Header"].attrs
            and any(
                SUBHALO in file[name] and "ParticleIDs" not in file[name]
                for name in file
                if name.startswith("PartType")
            )
        )


def open_soap(path: str, settings: Settings) -> SoapMembership:
    """Open by any of an output's membership files, and find the snapshot that they name."""
    with opened(path, KIND) as file:
        header = file["Header"].attrs
        lists = names.all_parts(path, int(number_in(header["NumFilesPerSnapshot"])))
        named = Path(
            str(np.asarray(header["swift_filename"]).astype(str)).replace("{file_nr}", "0")
        )
        number = int(number_in(header["snapshot_nr"]))
    # Where the run has been moved, some last parts of that path lead to it from a folder above.
    folder = Path(path).resolve().parent
    places = [
        above.joinpath(*named.parts[-depth:])
        for above in (folder, *folder.parents[:3])
        for depth in (3, 2, 1)
    ]
    with about(path):
        if not (found := next((each for each in (named, *places) if each.is_file()), None)):
            raise VirgoError(
                f"needs its snapshot for the particles' IDs; put {named.name} beside it"
            )
        snapshot = open_files(found, settings)
    return SoapMembership(**vars(replace(snapshot, path=path, number=number)), lists=tuple(lists))
