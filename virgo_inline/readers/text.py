"""Tables of particles as text: x, y, z, the normal, the Mach number and the smoothing length."""

import csv
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..errors import VirgoError
from ..settings import InputSettings
from ..storage import read_text
from .part import Header

COLUMNS = {
    "position": ("x", "y", "z"),
    "normal": ("nx", "ny", "nz"),
    "mach": ("mach",),
    "smoothing_length": ("hsml",),
}
ORDER = [name for names in COLUMNS.values() for name in names]  # of a table without a header
OTHER_NAMES = {
    **{f"{start}{axis}": axis for axis in "xyz" for start in ("pos", "position", "coordinates")},
    **{f"{start}{axis}": f"n{axis}" for axis in "xyz" for start in ("normal", "shocknormal")},
    **dict.fromkeys(["m", "machnumber"], "mach"),
    **dict.fromkeys(["h", "smoothinglength"], "hsml"),
    **dict.fromkeys(["particleid", "particleids"], "id"),
}
MOST_BYTES = 2**30  # every rank parses all of it
NUMBER = re.compile(r"[-+]?(\d|[.,]\d|nan$|inf$)", re.IGNORECASE)


class TextPart:
    """One table. Row numbers serve as IDs, unless it has a column of those."""

    is_catalogue = False

    def __init__(self, path: str, settings: InputSettings) -> None:
        if Path(path).stat().st_size > MOST_BYTES:
            raise VirgoError("is no Gadget snapshot, and as a text table it is over 1 GiB")
        self.path, self._settings = path, settings
        count = len(self._fields()["id"])
        self.header = Header((count,), (count,), 1, None, np.zeros(3))

    def lacks(self, kind: int, fields: list[str]) -> list[str]:
        """The fields that a table has no place for."""
        return [field for field in fields if field not in ("id", *COLUMNS)]

    def read(self, kind: int, fields: list[str], start: int, stop: int) -> dict[str, np.ndarray]:
        """Read a run of the particles."""
        return {field: self._fields()[field][start:stop].copy() for field in fields}

    def _fields(self) -> dict[str, np.ndarray]:
        return _parse(self.path, Path(self.path).stat().st_mtime_ns, self._settings)


@lru_cache(maxsize=1)
def _parse(path: str, changed: int, settings: InputSettings) -> dict[str, np.ndarray]:
    lines = dict(enumerate(read_text(path).replace("\u2212", "-").split("\n"), 1))
    lines = {number: line for number, line in lines.items() if line.strip(' \t,;|"\xa0\x1a')}
    last = next((line for line in reversed(lines.values()) if not _is_remark(line)), "")
    separator = next((each for each in ";\t|," if each in last.strip()), None)
    numeric = (number for number, line in lines.items() if _are_numbers(_cells(line, separator)))
    if (first := next(numeric, None)) is None:
        raise VirgoError("is not a Gadget snapshot, nor a table with rows of 8 numbers")
    above = [
        _cells(line.lstrip("#% "), separator) for number, line in lines.items() if number < first
    ]
    width = len(_cells(lines[first], separator))
    places = _places(above, width, settings)
    lines = {
        number: line for number, line in lines.items() if number >= first and not _is_remark(line)
    }
    kinds = {places[name]: "f8" for name in ORDER} | {places.get("id"): "u8"}
    layout, number = [(str(place), kinds.get(place, "U1")) for place in range(width)], first

    def tidied() -> Iterator[str]:
        nonlocal number  # for the message, since NumPy counts rows and not lines
        for number in lines:
            yield "\t".join(_cells(lines[number], separator)).replace(",", ".")

    try:
        rows = np.loadtxt(tidied(), layout, comments=None, delimiter="\t", ndmin=1)
    except ValueError as error:
        cause = re.sub(r" at row \d+.*", "", str(error)).replace("the dtype passed", "it")
        raise VirgoError(f"line {number} is not a row of the table: {cause}") from error
    fields = {
        field: np.column_stack([rows[str(places[name])] for name in names]).squeeze(
            () if len(names) > 1 else 1
        )
        for field, names in COLUMNS.items()
    }
    ids = rows[str(places["id"])] if "id" in places else np.arange(len(rows), dtype=np.uint64)
    return fields | {"id": ids}


def _is_remark(line: str) -> bool:
    """A spreadsheet's errors, such as #N/A and #REF!, are not."""
    return bool(re.match(r'[ "]*(%|#(?!N/A|[A-Z/0]+[!?]))', line))


def _cells(line: str, separator: str | None) -> list[str]:
    cells = line.split(separator)
    if '"' in line:
        cells = next(csv.reader([line.strip()], delimiter=separator or " ", skipinitialspace=True))
    return [text for cell in cells if (text := cell.strip())]


def _are_numbers(cells: list[str]) -> bool:
    return sum(bool(NUMBER.match(cell)) for cell in cells) > len(ORDER) // 2


def _places(above: list[list[str]], width: int, settings: InputSettings) -> dict[str, int]:
    """Each name's column, by the nearest line above the numbers that names any."""
    renamed = {
        _plain(name): COLUMNS.get(field, [field])[0] for field, name in settings.names.items()
    }
    for cells in reversed(above):
        names = [(OTHER_NAMES | renamed).get(_plain(cell), _plain(cell)) for cell in cells]
        is_header = len(names) == width and cells is above[-1]  # even if its names are unknown
        if len(set(names) & set(ORDER)) < 3 and not is_header:
            continue
        if unclear := [name for name in ORDER if names.count(name) != 1]:
            raise VirgoError(f"its header must name each of {', '.join(unclear)} once")
        if len(names) != width:
            raise VirgoError(f"its header has {len(names)} names, and its first row {width} values")
        return {name: place for place, name in enumerate(names)}
    if width != len(ORDER):
        raise VirgoError(f"has {width} columns; without a header it needs 8: {' '.join(ORDER)}")
    return {name: place for place, name in enumerate(ORDER)}


def _plain(name: str) -> str:
    """Without case, punctuation or a unit in brackets."""
    return re.sub(r"[(\[].*|[\W_]", "", name.lower())
