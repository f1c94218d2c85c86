"""Where `virgo-inline halos` gets each output from: a catalogue, or a snapshot's particles."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import VirgoError
from ..inputs.gas import box_sides, unsigned
from ..inputs.members import Members
from ..inputs.particle_types import DARK_MATTER
from ..parallel.ranks import Ranks, share
from ..settings import HaloSettings, Settings
from ..tables import joined_rows
from .ahf import ENDINGS, AhfCatalogue, open_ahf
from .number_lines import unpacked_name
from .snapshot import Snapshot, open_files
from .subfind import SubfindCatalogue, open_subfind

NO_GROUP = 2**31 - 1  # SWIFT's default

log = logging.getLogger("virgo_inline")


@dataclass(frozen=True)
class Particles(Snapshot):
    """A snapshot to find haloes in, or one of SWIFT's, which has them numbered."""

    def read_halos(self, settings: HaloSettings, ranks: Ranks) -> Members:
        """This rank's share of each type."""
        kinds, finds = self.kinds, settings.finder == "fof"
        needed = ("id", "position" if finds else "group")  # tracers, for one, have neither
        kinds = [kind for kind in kinds if all(self.has(kind, each) for each in needed)]
        rows = {kind: share(self.count(kind), ranks.rank, ranks.size) for kind in kinds}

        def column(field: str) -> list[np.ndarray]:
            return [self.column(kind, field, rows[kind]) for kind in kinds]

        if not kinds:
            return Members(np.empty(0, np.uint64), np.empty(0, np.int64))
        columns = {"id": [unsigned(ids) for ids in column("id")]}
        columns["type"] = [np.full(len(rows[kind]), kind, np.int8) for kind in kinds]
        if all(self.has(kind, "position") for kind in kinds):
            columns["position"] = column("position")
        masses = dict.fromkeys(kinds, 0.0) | dict(enumerate(self.header.masses))
        stored = [kind for kind in kinds if not masses[kind] and self.has(kind, "mass")]
        massless = [kind for kind in kinds if not masses[kind] and kind not in stored]
        if DARK_MATTER not in massless and len(massless) < len(kinds):
            if massless and ranks.rank == 0:
                log.warning(
                    "%s: type %d has no masses, and counts with none", self.path, massless[0]
                )
            columns["mass"] = [
                self.column(kind, "mass", own)
                if kind in stored
                else np.full(len(own), masses[kind])
                for kind, own in rows.items()
            ]
        if not finds:
            none = int(self.facts.get("no_group", NO_GROUP))
            groups = (each.astype(np.int64) for each in column("group"))
            columns["group"] = [np.where(each == none, -1, each) for each in groups]
        joined: dict[str, Any] = {name: joined_rows(parts) for name, parts in columns.items()}
        return Members(**joined)


HaloSource = AhfCatalogue | SubfindCatalogue | Particles


def open_halo_source(path: str, every_setting: Settings) -> HaloSource:
    """Tell the kind of source from the name, or else from the contents, and check it."""
    is_ahf = unpacked_name(path).endswith(ENDINGS)
    if ".AHF_" in Path(unpacked_name(path)).suffix and not is_ahf:
        raise VirgoError(f"{path}: lists no members; give the AHF_particles file")
    settings = every_setting.halos
    files = None if is_ahf else open_files(path, every_setting)
    if files is None or files.is_catalogue:
        if settings.finder == "fof":
            raise VirgoError(f"{path}: is a catalogue, but --finder fof needs snapshots")
        return (
            open_subfind(files)
            if files
            else replace(open_ahf(path), box=box_sides(every_setting.input.box_size or 0))
        )
    if settings.finder == "fof":
        if not files.count(DARK_MATTER):
            raise VirgoError(f"{path}: has no dark matter (type 1) to find haloes in")
    elif not any(files.has(kind, "group") for kind in files.kinds):
        raise VirgoError(
            f"{path}: is a snapshot without FOFGroupIDs; give its catalogue, or add --finder fof"
        )
    for kind in files.kinds:
        if settings.finder == "fof" and (kind == DARK_MATTER or files.has(kind, "position")):
            files.require(kind, ["id", "position"])
        elif files.has(kind, "group"):
            files.require(kind, ["id"])
    return Particles(**vars(files))
