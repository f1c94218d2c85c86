"""Gadget's binary snapshots, formats 1 and 2, in either precision."""

import re
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from ..errors import VirgoError
from ..fields import FIELDS
from ..inputs.gas import box_sides
from ..inputs.particle_types import GAS
from ..settings import InputSettings
from . import records
from .part import VECTORS, Header, comoving_fact, read_rows
from .records import GADGET4_TYPES, HEADER_BYTES, WRAP, Layout, Record
from .subfind_names import SUBFIND_FIELDS

TYPES = range(6)
GROUPS, SUBHALOS, MEMBERS = range(3)  # what the types stand for in a SUBFIND catalogue
# Each field's label, kind of number, and the particle types that its block holds, in order.
BLOCKS = {
    **{name: (each.blocks[0], "f", [GAS]) for name, each in FIELDS.items() if each.blocks},
    "id": ("ID", "u", TYPES),
    "position": ("POS", "f", TYPES),
    "velocity": ("VEL", "f", TYPES),
    "mass": ("MASS", "f", TYPES),
    **{
        field: (
            names[1],
            "u" if field.endswith(("_lengths", "_subhalos")) else "f",
            [GROUPS if field.startswith("group") else SUBHALOS],
        )
        for field, names in SUBFIND_FIELDS.items()
        if names[1:]
    },
    "member": ("PID", "u", [MEMBERS]),
}
ENTRY = "4s8s7i"  # of INFO: a label, a type, the dimension, and whether each particle type is there
ENTRY_BYTES, MOST_ENTRIES = 40, 1000
WIDTHS = {"FLOAT": 4, "DOUBLE": 8, "LONG": 4, "LLONG": 8, "FLOAT16": 2}
# Of every format-1 file; the rest depend on the build. Gadget-2 and 3 add NE and NH with cooling.
FIRST_BLOCKS, COOLING_BLOCKS = ("POS", "VEL", "ID", "MASS", "U", "RHO"), ("NE", "NH")
UNNAMED = " (format 1 without INFO does not name its blocks; list them in input.blocks)"
COOLING_FLAG = slice(120, 124)


class Entry(NamedTuple):
    """What INFO says of a block."""

    width: int | None
    types: list[int]


class BinaryPart:
    """One file of a snapshot or of a SUBFIND catalogue."""

    def __init__(self, path: str, layout: Layout, settings: InputSettings) -> None:
        self.path, self._order = path, layout.order
        self._blocks = BLOCKS | {
            field: (label, *BLOCKS.get(field, BLOCKS["mach"])[1:])
            for field, label in settings.names.items()
        }
        with Path(path).open("rb") as file:
            (label, head), *blocks = records.walk(file, layout)
            if label not in ("", "HEAD") or head.length not in (HEADER_BYTES, *GADGET4_TYPES):
                raise VirgoError("has no header of a length that Gadget-2, 3 or 4 writes")
            raw, is_classic = records.read(file, head), head.length == HEADER_BYTES
            self.header = (_parse_header if is_classic else _parse_gadget4_header)(raw, self._order)
            self._has_cooling = is_classic and any(raw[COOLING_FLAG])
            self._info = self._take_info(file, blocks)
        self._is_named = layout.has_labels or bool(self._info or settings.blocks)
        self._records = dict(blocks) if layout.has_labels else self._name(blocks, settings.blocks)
        for name in FIELDS.keys() - settings.names.keys():  # P-Gadget3 has labels of its own
            if found := [label for label in FIELDS[name].blocks if label in self._records]:
                self._blocks[name] = (found[0], *BLOCKS[name][1:])
        for field, names in SUBFIND_FIELDS.items():
            if names[2:] and names[2] in self._records:
                self._blocks[field] = (names[2], *BLOCKS[field][1:])
        self.is_catalogue = "POS" not in self._records and (
            "GLEN" in self._records or not any(self.header.counts)
        )

    def lacks(self, kind: int, fields: list[str]) -> list[str]:
        """The blocks that are missing."""
        labels = [self._blocks.get(field, [field])[0] for field in fields]
        missing = [f"block {label}" for label in labels if label not in self._records]
        if missing and not self._is_named:
            missing[-1] += UNNAMED
        return missing

    def read(self, kind: int, fields: list[str], start: int, stop: int) -> dict[str, np.ndarray]:
        """Read a run of this file's particles of one type."""
        columns = {
            each: read_rows(self.path, *self._find(kind, each), start, stop) for each in fields
        }
        for name in (each for each in ("id", "member") if np.ndim(columns.get(each, 0)) == 2):
            words = np.array([1, 2**16, 2**32], np.uint64)  # 48-bit IDs are read as three words
            columns[name] = columns[name] @ (words if self._order == "<" else words[::-1])
        if "mass" in columns and columns["mass"].dtype == np.float16:
            columns["mass"] = 10 ** columns["mass"].astype(np.float64)  # stored as its logarithm
        return columns

    def _take_info(self, file: BinaryIO, blocks: list[tuple[str, Record]]) -> dict[str, Entry]:
        """Take INFO out of the blocks. Without a label, it is the first or the last."""
        for place, (label, record) in enumerate(blocks):
            may_be = label == "INFO" or (not label and place in (0, len(blocks) - 1))
            if (
                may_be
                and record.length % ENTRY_BYTES == 0 < record.length <= ENTRY_BYTES * MOST_ENTRIES
            ):
                rows = list(struct.iter_unpack(self._order + ENTRY, records.read(file, record)))
                if all(re.match(rb"FLOAT|DOUBLE|L?LONG", row[1]) for row in rows):
                    del blocks[place]
                    return {
                        records.text_of(name): Entry(
                            WIDTHS.get(records.text_of(kind).removesuffix("N")),
                            [each for each in TYPES if present[each]],
                        )
                        for name, kind, _, *present in rows
                    }
        return {}

    def _name(self, blocks: list[tuple[str, Record]], listed: tuple[str, ...]) -> dict[str, Record]:
        """Give format 1's records their labels. Blocks without particles may be left out."""
        unnamed = [record for _, record in blocks if record.length]
        usual = [*FIRST_BLOCKS, *COOLING_BLOCKS * self._has_cooling, "HSML"]
        labels = [each.strip() for each in listed] or list(self._info) or usual
        labels = [label for label in labels if self._particles(label)]
        if self._is_named and len(labels) != len(unnamed):
            source = "input.blocks" if listed else "its INFO"
            raise VirgoError(f"has {len(unnamed)} blocks, but {source} gives it {len(labels)}")
        return dict(zip(labels, unnamed, strict=False))

    def _types(self, label: str) -> list[int]:
        usual = next((types for name, _, types in self._blocks.values() if name == label), None)
        types = self._info[label].types if label in self._info else usual or [GAS]
        return [each for each in types if not (label == "MASS" and self.header.masses[each])]

    def _particles(self, label: str, below: int = len(TYPES)) -> int:
        return sum(self.header.counts[each] for each in self._types(label) if each < below)

    def _find(self, kind: int, field: str) -> tuple[int, np.dtype]:
        """A field's offset and row type. Its precision follows from the block's length."""
        label, number, _ = self._blocks[field]
        (offset, length), particles = self._records[label], self._particles(label)
        if kind not in self._types(label):
            raise VirgoError(f"block {label} holds no particles of type {kind}")
        shape = (3,) if field in VECTORS else (len(TYPES),) if field.endswith("_masses") else ()
        width, rest = divmod(length, particles * max(shape, default=1))
        stated = self._info[label].width if label in self._info else None
        if rest or width not in ([stated] if stated else [4, 8] if number == "f" else [2, 4, 6, 8]):
            raise VirgoError(
                f"block {label} has {length} bytes, which does not fit "
                f"the header's {particles} particles{'' if self._is_named else UNNAMED}"
            )
        row = np.dtype(
            (f"{self._order}{number}{width}", shape) if width != 6 else (f"{self._order}u2", 3)
        )
        return offset + self._particles(label, kind) * row.itemsize, row


def _parse_header(raw: bytes, order: str) -> Header:
    def at(offset: int, layout: str) -> tuple:
        return struct.unpack_from(order + layout, raw, offset)

    files, side = at(124, "id")
    return Header(
        counts=at(0, "6I"),
        totals=tuple(
            low + high * WRAP for low, high in zip(at(96, "6I"), at(168, "6I"), strict=True)
        ),
        files=max(files, 1),
        time=at(72, "d")[0],
        box=box_sides(side),
        masses=at(24, "6d"),
        facts=dict(zip(("omega_matter", "omega_lambda", "hubble"), at(136, "3d"), strict=True))
        | comoving_fact(*at(72, "2d")),
    )


def _parse_gadget4_header(raw: bytes, order: str) -> Header:
    """It has as many particle types as the build, and no cosmology."""
    types = GADGET4_TYPES[len(raw)]
    *by_type, time, redshift, side, files = struct.unpack_from(
        f"{order}{2 * types}Q{types}d3di", raw
    )
    counts, totals, masses = (
        (*by_type[start : start + types], *[0] * (len(TYPES) - types))
        for start in range(0, 3 * types, types)
    )
    facts = comoving_fact(time, redshift)
    return Header(counts, totals, max(files, 1), time, box_sides(side), masses, facts)
