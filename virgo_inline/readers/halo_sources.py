"""Where `virgo-inline halos` gets each output from: a catalogue, or a snapshot's particles."""

from dataclasses import replace
from pathlib import Path

from ..errors import VirgoError
from ..inputs.gas import box_sides
from ..inputs.particle_types import DARK_MATTER
from ..settings import Settings
from . import hbt, velociraptor
from .ahf import ENDINGS, AhfCatalogue, open_ahf
from .number_lines import unpacked_name
from .particles import Particles
from .snapshot import Snapshot, is_hdf5, open_files
from .soap import SoapMembership, is_membership, open_soap
from .subfind import SubfindCatalogue, open_subfind

NamedCatalogue = AhfCatalogue | hbt.HbtCatalogue | velociraptor.VelociraptorCatalogue
HaloSource = NamedCatalogue | SubfindCatalogue | Particles


def open_halo_source(path: str, settings: Settings) -> HaloSource:
    """Tell the kind of source from the name, or else from the contents, and check it."""
    source: HaloSource
    if named := _open_by_name(path):
        box = settings.input.box_size
        source = replace(named, box=box_sides(box)) if box else named
    elif is_hdf5(path) and is_membership(path):
        source = open_soap(path, settings)
    elif (files := open_files(path, settings)).is_catalogue:
        source = open_subfind(files)
    else:
        return _open_particles(files, settings)
    if settings.halos.finder == "fof":
        raise VirgoError(f"{path}: is a catalogue, but --finder fof needs snapshots")
    return source


def _open_by_name(path: str) -> NamedCatalogue | None:
    if unpacked_name(path).endswith(ENDINGS):
        return open_ahf(path)
    if ".AHF_" in Path(unpacked_name(path)).suffix:
        raise VirgoError(f"{path}: lists no members; give the AHF_particles file")
    if hbt.NAME.fullmatch(Path(path).name):
        return hbt.open_hbt(path)
    return velociraptor.open_velociraptor(path) if velociraptor.NAME.fullmatch(path) else None


def _open_particles(files: Snapshot, every_setting: Settings) -> Particles:
    settings, path = every_setting.halos, files.path
    has_groups, has_subhalos = (
        any(files.has(kind, field) for kind in files.kinds) for field in ("group", "bound_to")
    )
    if settings.finder == "fof":
        if not files.count(DARK_MATTER):
            raise VirgoError(f"{path}: has no dark matter (type 1) to find haloes in")
    elif has_subhalos and (settings.objects == "subhalos" or not has_groups):
        return SoapMembership(**vars(files), lists=tuple(part.path for part in files.parts))
    elif not has_groups:
        raise VirgoError(
            f"{path}: is a snapshot without FOFGroupIDs; give its catalogue, or add --finder fof"
        )
    for kind in files.kinds:
        if settings.finder == "fof" and (kind == DARK_MATTER or files.has(kind, "position")):
            files.require(kind, ["id", "position"])
        elif files.has(kind, "group"):
            files.require(kind, ["id"])
    return Particles(**vars(files))
