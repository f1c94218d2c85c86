"""A snapshot in any format, of which each rank reads only its share."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import AnyPath, VirgoError, about
from ..fields import BY_MODEL, FIELDS, NEEDED, OPTIONAL, WHOLE, WHOLE_OPTIONAL
from ..inputs.gas import Gas, box_sides, detections
from ..inputs.particle_types import GAS
from ..parallel.ranks import share
from ..progress import doing
from ..settings import GAS_SHOCKS, HOST_SHOCKS, InputSettings, Settings, UnitSettings
from ..tables import joined_rows
from . import names
from .binary import BinaryPart
from .dat import DatPart
from .gas_fields import lacks_for_finder, read_gas
from .part import VECTORS, Header, Part
from .records import WRAP, layout_of
from .text import TextPart

HDF5_SIGNATURE = b"\x89HDF"
CHUNK = 2**20  # particles read at a time, so that memory follows the shocked gas alone

log = logging.getLogger("virgo_inline")


@dataclass(frozen=True)
class Snapshot:
    """The checked files of one snapshot. It holds no particles, and can be sent to other ranks.

    Attributes
    ----------
    path : as it was given
    number, time : None where the name or the header gives none
    box : (3,) sides; 0 where open

    Examples
    --------
    >>> snapshot = open_snapshot("snap_000.hdf5")
    >>> len(snapshot.read(0, 2)) + len(snapshot.read(1, 2)) == snapshot.count()
    True
    """

    path: str
    number: int | None
    time: float | None
    box: np.ndarray
    parts: tuple[Part, ...]

    @property
    def files(self) -> list[str]:
        """The path of each part, and of the files behind a virtual one."""
        behind = [path for part in self.parts for path in getattr(part, "sources", ())]
        return [part.path for part in self.parts] + behind

    @property
    def header(self) -> Header:
        """That of the first part."""
        return self.parts[0].header

    @property
    def facts(self) -> dict[str, float]:
        """The units and the cosmology, as far as the files give them."""
        return self.header.facts

    @property
    def is_catalogue(self) -> bool:
        """Whether the files list haloes, not particles."""
        return all(part.is_catalogue for part in self.parts)

    @property
    def kinds(self) -> list[int]:
        """The particle types that there are."""
        return [kind for kind in range(len(self.header.counts)) if self.count(kind)]

    def count(self, kind: int = GAS) -> int:
        """The particles of one type in all files."""
        return sum(part.header.count(kind) for part in self.parts)

    def has(self, kind: int, field: str) -> bool:
        """Whether every file with particles of a type has a field for them."""
        return not any(part.lacks(kind, [field]) for part in self.parts if part.header.count(kind))

    def require(self, kind: int, fields: list[str]) -> None:
        """Refuse a snapshot that lacks some fields, or whose counts do not fit them."""
        for part in self.parts:
            with about(self.path if len(self.parts) == 1 else part.path):
                if part.header.count(kind):
                    if missing := part.lacks(kind, fields):
                        raise VirgoError(f"lacks {', '.join(missing)}")
                    part.read(kind, fields, 0, 0)

    @property
    def has_whole_gas(self) -> bool:
        """Whether it has the fields that our own shock finder needs."""
        return not any(lacks_for_finder(part) for part in self.parts if part.header.count(GAS))

    @doing("reading")
    def read(self, rank: int = 0, ranks: int = 1) -> Gas:
        """Read one of `ranks` equal shares of the gas, in Gadget's conventions, with its units.

        Parameters
        ----------
        rank, ranks : int
            Which share, from 0, and how many there are. By default, all is read.
        """
        fields = self._host_fields()
        if self.has_whole_gas:
            fields += [*WHOLE, *(each for each in WHOLE_OPTIONAL if self.has(GAS, each))]
            fields += [each for each in BY_MODEL if self._has_usable(each)]
        parts = list(self._gas_chunks(fields, rank, ranks, self.count() or 1))
        return self._with_units(Gas.join(parts or [Gas.empty(fields)]))

    @doing("reading")
    def read_detections(self, rank: int = 0, ranks: int = 1) -> Gas:
        """Read the same share, and keep only the particles that the host's finder calls shocked."""
        with about(self.path):
            if self.count() and not self._host_fields():
                self.require(GAS, list(NEEDED))
            chunks = self._gas_chunks(self._host_fields(), rank, ranks, CHUNK)
            parts = [detections(each, self.box)[1] for each in chunks]
            return self._with_units(Gas.join(parts or [detections(Gas.join([]), self.box)[1]]))

    def _has_usable(self, field: str) -> bool:
        """Other codes give some names of a model's fields to other things, such as a vector."""
        try:
            self.require(GAS, [field])
        except VirgoError:
            return False
        return True

    def _with_units(self, gas: Gas) -> Gas:
        return replace(gas, units=UnitSettings().updated(self.facts))

    def _host_fields(self) -> list[str]:
        """Those of the host's finder. A part with no shocked gas may have been written without."""
        shocked = [part for part in self.parts if not part.lacks(GAS, ["mach"])]
        names = [
            name
            for name in (*NEEDED, *OPTIONAL)
            if not any(part.lacks(GAS, [name]) for part in shocked)
        ]
        return names if shocked and set(NEEDED) <= set(names) else []

    def _gas_chunks(self, fields: list[str], rank: int, ranks: int, size: int) -> Iterator[Gas]:
        for part, start, stop in self._runs(GAS, share(self.count(), rank, ranks), size):
            with about(part.path):
                yield read_gas(part, fields, start, stop)

    def _runs(self, kind: int, rows: range, size: int) -> Iterator[tuple[Part, int, int]]:
        """Some rows of one type, counted through all files, as short runs of each file's own."""
        start, stop = rows.start, rows.stop
        for part in self.parts:
            count = part.header.count(kind)
            for first in range(max(start, 0), min(stop, count), size):
                yield part, first, min(first + size, stop, count)
            start, stop = start - count, stop - count

    def chunks(
        self, kind: int, fields: list[str], rows: range, size: int
    ) -> Iterator[dict[str, np.ndarray]]:
        """Read some rows of one type, counted through all files, a piece at a time."""
        for part, start, stop in self._runs(kind, rows, size):
            with about(part.path):
                chunk = part.read(kind, fields, start, stop)
            yield chunk

    def column(self, kind: int, field: str, rows: range | None = None) -> np.ndarray:
        """One field of some rows of one type; by default, of all."""
        rows = range(self.count(kind)) if rows is None else rows
        pieces = [chunk[field] for chunk in self.chunks(kind, [field], rows, len(rows) or 1)]
        return joined_rows(pieces or [np.empty((0, 3) if field in VECTORS else 0, np.uint8)])


def open_snapshot(path: AnyPath, settings: Settings | None = None) -> Snapshot:
    """Open a snapshot of gas by its file, any part, its base name or its snapdir.

    Parameters
    ----------
    path : path
        An HDF5, format 1, format 2 or text file; see docs/labelling.md.
    settings : Settings, optional
        Its `input` gives a box or other names of datasets, and its `shocks` the fields needed.

    Returns
    -------
    Snapshot
        The checked files. No particle has been read yet.

    Examples
    --------
    >>> snapshot = open_snapshot("snap_000.hdf5")
    >>> snapshot.number, snapshot.box.tolist()
    (0, [60.0, 60.0, 60.0])
    """
    snapshot = open_files(path, settings)
    if snapshot.is_catalogue and snapshot.kinds:
        raise VirgoError(f"{path}: is a halo catalogue, or a snapshot without positions")
    settings = settings or Settings()
    source, with_gas = (
        settings.shocks.source,
        [each for each in snapshot.parts if each.header.count(GAS)],
    )
    unshocked = [part for part in with_gas if part.lacks(GAS, ["mach"])]
    has_mach = len(unshocked) < len(with_gas)
    uses_gas = source == GAS_SHOCKS or (source != HOST_SHOCKS and snapshot.has_whole_gas)
    for part in with_gas:
        if has_mach and part in unshocked and not uses_gas:
            log.warning("%s: has no Mach numbers, so its gas counts as unshocked", part.path)
            part.header = replace(part.header, counts=(0, *part.header.counts[1:]))
            continue
        with about(path if len(snapshot.parts) == 1 else part.path):
            missing = ", ".join(
                lacks_for_finder(part) if uses_gas else part.lacks(GAS, list(NEEDED))
            )
            if missing and source == "auto" and not has_mach:
                if not (others := ", ".join(lacks_for_finder(part))):
                    continue  # it is another part that lacks them
                missing += f" for a host's shocks, and {others} to find them in its gas"
            if missing:
                raise VirgoError(f"lacks {missing}")
            used = (name for name in FIELDS if name not in BY_MODEL)
            part.read(GAS, [name for name in used if not part.lacks(GAS, [name])], 0, 0)
    snapshot.require(GAS, list(settings.input.names))
    return snapshot


def open_files(path: AnyPath, settings: Settings | None = None) -> Snapshot:
    """Open a snapshot or a catalogue in the same way, whatever fields it has."""
    path, options = os.fspath(path), (settings or Settings()).input
    with about(path):
        if base := names.dat_base(path):
            parts: list[Part] = [DatPart(base)]
        else:
            named = _open_part(names.any_file(path), options)
            is_joined = any(named.header.counts) and all(
                (count - total) % WRAP == 0
                for count, total in zip(named.header.counts, named.header.totals, strict=False)
            )
            is_joined &= not names.is_part(named.path)  # parts that were joined keep their header
            paths = names.all_parts(named.path, 1 if is_joined else named.header.files)
            parts = [named if each == named.path else _open_part(each, options) for each in paths]
        header = parts[0].header
        box = box_sides(options.box_size) if options.box_size else header.box
        snapshot = Snapshot(
            path, names.snapshot_number(parts[0].path), header.time, box, tuple(parts)
        )
        if header.time is not None and not np.isfinite(header.time):
            raise VirgoError(f"its header gives the time as {header.time}")
        if any(part.header.time != header.time for part in parts):
            raise VirgoError("its parts are from different times")
        for kind, total in enumerate(header.totals[:3] if len(parts) > 1 else ()):
            # Some writers leave stray bits in the high word.
            if (snapshot.count(kind) - total) % WRAP:
                raise VirgoError(
                    f"its parts hold {snapshot.count(kind)} particles of type {kind}; "
                    f"its header says {total}"
                )
    return snapshot


def is_hdf5(path: str) -> bool:
    """Whether a path is that of an HDF5 file."""
    if not Path(path).is_file():
        return False
    with about(path), Path(path).open("rb") as file:
        return file.read(len(HDF5_SIGNATURE)) == HDF5_SIGNATURE


def _open_part(path: str, settings: InputSettings) -> Part:
    with about(path):
        with Path(path).open("rb") as file:
            start = file.read(64)
        if start.startswith(HDF5_SIGNATURE):
            from .hdf5 import Hdf5Part  # h5py must not load in a host that has its own HDF5

            return Hdf5Part(path, settings)
        if layout := layout_of(start[:4]):
            return BinaryPart(path, layout, settings)
        if not start or (b"\0" in start and not start.startswith((b"\xff\xfe", b"\xfe\xff"))):
            raise VirgoError(
                "is not a snapshot in HDF5, format 1 or format 2" if start else "is empty"
            )
        return TextPart(path, settings)
