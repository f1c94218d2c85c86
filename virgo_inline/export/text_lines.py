"""Columns of numbers as lines of text, some ten times as fast as Python formats them."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..geometry.compiled import inlined, kernel

CELLS = 2**16  # turned into text at a time
FLOAT, SIGNED, UNSIGNED, TEXT = range(4)
DIGITS = 10  # floats are written as by %.10g
WIDEST = 24  # bytes of any number
LEAST_POWER, SMALLEST = -330, 1e-298  # anything smaller is written as 0
POWERS = np.array([float(f"1e{power}") for power in range(LEAST_POWER, 331)])
NAN, INFINITY = (np.frombuffer(word, np.uint8) for word in (b"nan", b"inf"))
PAIRS = np.array([list(b"%02d" % each) for each in range(100)], np.uint8)
U = np.uint64


def as_lines(
    columns: Sequence[np.ndarray], separators: Sequence[str], shows_nan: bool
) -> Iterator[memoryview]:
    """The rows as UTF-8, some at a time. Each cell is followed by its column's separator."""
    kinds = np.array(
        [
            {"f": FLOAT, "i": SIGNED, "b": SIGNED, "u": UNSIGNED}.get(each.dtype.kind, TEXT)
            for each in columns
        ]
    )
    ends = np.array([each.encode() for each in separators], "S2").view(np.uint8).reshape(-1, 2)
    step = CELLS // len(columns) + 1
    for start in range(0, len(columns[0]), step):
        parts = [each[start : start + step] for each in columns]
        cells, words, widths = np.empty((len(parts), len(parts[0])), U), bytearray(), 0
        for row, values, kind in zip(cells, parts, kinds, strict=True):
            if kind == TEXT:  # the cell tells where its word starts, and a zero byte ends that
                text = values if values.dtype.kind == "S" else np.char.encode(values.astype(str))
                row[:] = len(words) + (text.itemsize + 1) * np.arange(len(text))
                words += text.astype(f"S{text.itemsize + 1}").tobytes()
                widths += text.itemsize
            else:
                row.view((np.float64, np.int64, U)[kind])[:] = values
        room = np.empty(cells.size * (WIDEST + 2) + widths * cells.shape[1], np.uint8)
        pool = np.frombuffer(words + b"\0", np.uint8)
        yield room[: _write(cells, cells.view(np.float64), kinds, pool, ends, shows_nan, room)].data


@kernel
def _write(
    cells: np.ndarray,
    floats: np.ndarray,
    kinds: np.ndarray,
    words: np.ndarray,
    ends: np.ndarray,
    shows_nan: bool,
    text: np.ndarray,
) -> int:
    at = U(0)
    for row in range(cells.shape[1]):
        for column in range(len(kinds)):
            cell = cells[column, row]
            if kinds[column] == FLOAT:
                if shows_nan or not np.isnan(floats[column, row]):
                    at = _float(floats[column, row], cell, text, at)
            elif kinds[column] == TEXT:
                while words[cell]:
                    text[at], at, cell = words[cell], at + U(1), cell + U(1)
            else:
                if kinds[column] == SIGNED and cell >> U(63):
                    text[at], at, cell = ord("-"), at + U(1), U(0) - cell
                at = _digits(cell, _count(cell), text, at)
            text[at], text[at + U(1)] = ends[column, 0], ends[column, 1]
            at += U(ends[column, 0] > 0) + U(ends[column, 1] > 0)
    return int(np.int64(at))


@inlined
def _count(value: np.uint64) -> int:
    count, limit = 1, U(10)
    while count < 20 and value >= limit:
        count, limit = count + 1, limit * U(10)
    return count


@inlined
def _digits(value: np.uint64, count: int, text: np.ndarray, at: np.uint64) -> np.uint64:
    """Write the last `count` digits of a number."""
    end = at + U(count)
    for pair in range(count // 2):
        _two_digits(value % U(100), text, end - U(2 * pair + 2))
        value //= U(100)
    if count % 2:
        text[at] = U(ord("0")) + value
    return end


@inlined
def _two_digits(value: np.uint64, text: np.ndarray, at: np.uint64) -> None:
    text[at], text[at + U(1)] = PAIRS[value, 0], PAIRS[value, 1]


@inlined
def _float(value: float, bits: np.uint64, text: np.ndarray, at: np.uint64) -> np.uint64:
    text[at], at, value = ord("-"), at + U(value < 0), abs(value)
    if not np.isfinite(value):
        for place in range(3):
            text[at + U(place)] = NAN[place] if np.isnan(value) else INFINITY[place]
        return at + U(3)
    if value < SMALLEST:
        return _digits(U(0), 1, text, at)
    # The power of two gives that of ten, or one less.
    power = ((np.int64(bits >> U(52) & U(0x7FF)) - 1023) * 78913) >> 18
    power += value >= POWERS[U(power + 1 - LEAST_POWER)]
    shift = DIGITS - 1 - power
    scale = POWERS[U(abs(shift) - LEAST_POWER)]
    digits = U(np.int64(np.rint(value * scale if shift > 0 else value / scale)))
    if digits >= U(10**DIGITS):
        digits, power = digits // U(10), power + 1
    is_plain, start = -4 <= power < DIGITS, at + U(1)
    whole = U(power + 1 if is_plain and power > 0 else 1)  # digits before the point
    if is_plain and power < 0:
        for place in range(4):
            text[start + U(place)] = ord("0")
        start += U(-power)
    # All digits go one place to the right, and those before the point then move back.
    end = _digits(digits, DIGITS, text, start)
    for place in range(whole):
        text[at + place] = text[at + place + U(1)]
    text[at + whole] = ord(".")
    while text[end - U(1)] == ord("0"):
        end -= U(1)
    end -= U(text[end - U(1)] == ord("."))
    if is_plain:
        return end
    text[end], text[end + U(1)] = ord("e"), ord("-") if power < 0 else ord("+")
    return _digits(U(abs(power)), 2 + (abs(power) > 99), text, end + U(2))
