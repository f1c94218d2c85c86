"""The records of Gadget's binary files, with or without labels, in either byte order."""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from ..errors import VirgoError

LABEL_BYTES, HEADER_BYTES = 8, 256
GADGET4_TYPES = {24 * types + 48: types for types in range(1, 7)}  # by the length of its header
WRAP = 2**32  # record lengths are 32-bit, and wrap without a word
MOST_RECORDS = 10_000


class Record(NamedTuple):
    offset: int
    length: int


class Layout(NamedTuple):
    order: str
    has_labels: bool


def layout_of(first_word: bytes) -> Layout | None:
    """That of a file in format 1 or 2; None for any other."""
    for order in "<>":
        for length in (LABEL_BYTES, HEADER_BYTES, *GADGET4_TYPES):
            if first_word == struct.pack(order + "I", length):
                return Layout(order, length == LABEL_BYTES)
    return None


def walk(file: BinaryIO, layout: Layout) -> Iterator[tuple[str, Record]]:
    """Each block's label, which is empty in format 1, and its place."""
    size, position = os.fstat(file.fileno()).st_size, 0
    for count in range(MOST_RECORDS):
        if position == size:
            return
        label, name = "", f"record {count}"
        if layout.has_labels:
            record = _record(file, layout.order, position, size, "a block's label")
            if record.length != LABEL_BYTES:
                raise VirgoError(f"is damaged: there is no block label at byte {position}")
            label, position = text_of(read(file, record)[:4]), sum(record) + 4
            name = f"block {label!r}"
        record = _record(file, layout.order, position, size, name)
        yield label, record
        position = sum(record) + 4
    raise VirgoError(f"is damaged: it has over {MOST_RECORDS} records")


def read(file: BinaryIO, record: Record) -> bytes:
    """A small record's contents."""
    file.seek(record.offset)
    return file.read(record.length)


def text_of(raw: bytes) -> str:
    return raw.decode("latin-1").strip(" \0")


def _record(file: BinaryIO, order: str, position: int, size: int, name: str) -> Record:
    marker, start = read(file, Record(position, 4)), position + 4
    length = struct.unpack(order + "I", marker)[0] if len(marker) == 4 else size
    if start + length + 4 > size:
        raise VirgoError(f"is truncated: it ends at byte {size}, inside {name}")
    for true_length in range(length, size - start - 3, WRAP):
        if read(file, Record(start + true_length, 4)) == marker:
            return Record(start, true_length)
    raise VirgoError(f"is truncated or damaged: {name} does not end as it begins")
