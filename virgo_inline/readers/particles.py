"""A snapshot's particles of all types, to find haloes in or with their groups' numbers."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..inputs.gas import unsigned
from ..inputs.members import Members
from ..inputs.particle_types import DARK_MATTER
from ..parallel.ranks import Ranks, share
from ..settings import HaloSettings
from ..tables import joined_rows
from .snapshot import Snapshot

NO_GROUP = 2**31 - 1  # SWIFT's default

log = logging.getLogger("virgo_inline")


@dataclass(frozen=True)
class Particles(Snapshot):
    """A snapshot to find haloes in, or one of SWIFT's, which has them numbered."""

    def read_halos(self, settings: HaloSettings, ranks: Ranks) -> Members:
        """This rank's share of each type."""
        finds = settings.finder == "fof"
        needed = ("id", "position" if finds else "group")  # tracers, for one, have neither
        kinds = [kind for kind in self.kinds if all(self.has(kind, each) for each in needed)]
        members = self.members(kinds, ranks)
        if finds or not kinds:
            return members
        groups = self.joined("group", kinds, ranks)
        return replace(members, group=self.numbered(groups))

    def numbered(self, groups: np.ndarray) -> np.ndarray:
        """SWIFT's group numbers, with -1 for none."""
        return np.where(
            groups == int(self.facts.get("no_group", NO_GROUP)), -1, groups.astype(np.int64)
        )

    def share(self, kind: int, ranks: Ranks) -> range:
        """This rank's rows of one type."""
        return share(self.count(kind), ranks.rank, ranks.size)

    def joined(self, field: str, kinds: list[int], ranks: Ranks) -> np.ndarray:
        """One field of this rank's share of some types."""
        return joined_rows([self.column(kind, field, self.share(kind, ranks)) for kind in kinds])

    def members(self, kinds: list[int], ranks: Ranks) -> Members:
        """This rank's share of some types, with all that the snapshot has but their groups."""
        if not kinds:
            return Members(np.empty(0, np.uint64), np.empty(0, np.int64))
        rows = {kind: self.share(kind, ranks) for kind in kinds}
        columns: dict[str, Any] = {
            "id": joined_rows([unsigned(self.column(kind, "id", rows[kind])) for kind in kinds]),
            "type": np.repeat(np.array(kinds, np.int8), [len(own) for own in rows.values()]),
        }
        for field in ("position", "velocity"):
            if all(self.has(kind, field) for kind in kinds):
                columns[field] = self.joined(field, kinds, ranks)
        if "velocity" in columns and "velocity" in self.header.factors:
            columns["velocity"] = columns["velocity"] * self.header.factors["velocity"]
        masses = dict.fromkeys(kinds, 0.0) | dict(enumerate(self.header.masses))
        stored = [kind for kind in kinds if not masses[kind] and self.has(kind, "mass")]
        massless = [kind for kind in kinds if not masses[kind] and kind not in stored]
        if DARK_MATTER not in massless and len(massless) < len(kinds):
            if massless and ranks.rank == 0:
                log.warning(
                    "%s: type %d has no masses, and counts with none", self.path, massless[0]
                )
            columns["mass"] = joined_rows(
                [
                    self.column(kind, "mass", own)
                    if kind in stored
                    else np.full(len(own), masses[kind])
                    for kind, own in rows.items()
                ]
            )
        return Members(**columns)
