"""Text whose lines begin with one or two unsigned numbers, of which each rank parses a share."""

import bz2
import gzip
import lzma
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..errors import VirgoError
from ..geometry.compiled import inlined, kernel
from ..parallel.ranks import Ranks, share

CHUNK = 2**18  # bytes parsed at a time
ABSENT = 2**64 - 1  # in place of a line's second number
EACH_BYTE = 0x0101010101010101
U = np.uint64
OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def unpacked_name(path: str) -> str:
    """The path without the ending of a compressed file."""
    return path.removesuffix(Path(path).suffix) if Path(path).suffix in OPENERS else path


def packed_file(path: Path) -> Path | None:
    """The file of that name, or a compressed one."""
    names = (path.with_name(path.name + ending) for ending in ("", *OPENERS))
    return next((each for each in names if each.is_file()), None)


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """A file's bytes, unpacked. Of a compressed file, each rank unpacks all up to its own share."""
    try:
        with OPENERS.get(path.suffix, open)(path, "rb") as file:
            yield file
    except (EOFError, lzma.LZMAError, zlib.error) as error:
        raise VirgoError(f"{path.name} is truncated or damaged: {error}") from error


def read_lines(path: str, ranks: Ranks) -> tuple[np.ndarray, np.ndarray]:
    """The one or two numbers of each line that starts in this rank's share of the bytes."""
    with opened(Path(path)) as file:
        own = share(file.seek(0, os.SEEK_END), ranks.rank, ranks.size)
        # Room for the most lines that there can be. Pages that are never touched cost nothing.
        first, second, lines = np.empty(len(own) // 2 + 1, U), np.empty(len(own) // 2 + 1, U), 0
        file.seek(max(own.start - 1, 0))
        if own.start:
            file.readline()
        while (place := file.tell()) < own.stop:
            text = bytearray(file.read(min(CHUNK, own.stop - place)))
            text += (b"" if text.endswith(b"\n") else file.readline()) + b"\n" * 9
            lines, fault = parse(np.frombuffer(text, np.uint8), len(text) - 8, first, second, lines)
            if fault >= 0:
                line = text[text.rfind(b"\n", 0, fault) + 1 :].partition(b"\n")[0]
                raise VirgoError(
                    f"is damaged at byte {place + fault}: {line[:40].decode(errors='replace')!r} "
                    "is not one or two whole numbers of up to 64 bits"
                )
    return first[:lines], second[:lines]


@kernel
def parse(
    text: np.ndarray, end: int, first: np.ndarray, second: np.ndarray, lines: int
) -> tuple[int, Any]:
    """Add the lines up to `end`, which 8 newlines follow. Also gives a bad byte's place, or -1."""
    place, numbers, line = U(0), 0, U(lines)
    while place < U(end):
        value, length = _digits(text, place)
        # The usual line, in one step: up to 8 digits, a blank, a digit and the line's end.
        after = place + length
        if numbers == 0 and length:
            kind = U(text[after + U(1)]) - U(48)
            if (
                (kind <= U(9))
                & (text[after + U(2)] == 10)
                & ((text[after] == 9) | (text[after] == 32))
            ):
                first[line], second[line], line, place = value, kind, line + U(1), after + U(3)
                continue
        if length:
            digit = U(text[after]) - U(48)
            while digit <= U(9):
                if after - place >= U(19) and value > (U(ABSENT) - digit) // U(10):
                    return lines, np.int64(after)
                value, after = value * U(10) + digit, after + U(1)
                digit = U(text[after]) - U(48)
            if numbers == 0:
                first[line], second[line] = value, ABSENT
            else:
                second[line] = value
            numbers += 1
            if numbers == 2 and (text[after] == 9 or text[after] == 32):
                while text[after] != 10:  # some builds write more columns
                    after += U(1)
        if text[after] == 10:
            line, numbers = line + U(numbers > 0), 0
        elif text[after] != 9 and text[after] != 13 and text[after] != 32:
            return lines, np.int64(after)
        place = after + U(1)
    return int(np.int64(line)), -1


@inlined
def _digits(text: np.ndarray, place: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The value of up to 8 digits, and how many there are: all at once, in one word."""
    word = U(0)
    for byte in range(8):
        word |= U(text[place + U(byte)]) << U(8 * byte)
    word ^= U(0x30 * EACH_BYTE)
    others = ((word + U(0x76 * EACH_BYTE)) | word) & U(0x8080808080808080)
    length = trailing_zeros(others) >> U(3) if others else U(8)
    word = word << (U(64) - U(8) * length) if length else U(0)
    word = (word * U(10) + (word >> U(8))) & U(0x00FF00FF00FF00FF)
    word = (word * U(100) + (word >> U(16))) & U(0x0000FFFF0000FFFF)
    return (word * U(10000) + (word >> U(32))) & U(0xFFFFFFFF), length
