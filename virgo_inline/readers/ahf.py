"""AHF's text catalogues. Each rank parses only its share of the list of members."""

import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from ..constants import KILOPARSEC, SOLAR_MASS
from ..errors import VirgoError, about
from ..geometry.compiled import kernel
from ..halos.memberships import Memberships, halo_table
from ..parallel.ranks import Ranks
from ..settings import HaloSettings
from ..tables import joined_rows
from .number_lines import ABSENT, opened, packed_file, parse, read_lines, unpacked_name

ENDINGS = PARTICLES, HALOS = ".AHF_particles", ".AHF_halos"
NAME = re.compile(r"(?P<prefix>.*?)(?:\.(?P<rank>\d{4}))?\.z(?P<redshift>-?\d+\.\d+)\.AHF_\w+")
HEAD, COUNT = 1, 2  # the roles of lines that are no members
UNITS = {"length_in_cm": KILOPARSEC, "mass_in_g": SOLAR_MASS, "velocity_in_cm_per_s": 1e5}
# Where every version has these in `AHF_halos`. Its mass is that within its radius.
COLUMNS = {
    "particles": [4],
    "mass": [3],
    "position": [5, 6, 7],
    "velocity": [8, 9, 10],
    "virial_mass": [3],
    "virial_radius": [11],
    "vmax_radius": [12],
    "vmax": [16],
    "spin_parameter": [19],
}
NEEDED_COLUMNS = 8
NAMED_COLUMNS = {"gas_mass": b"M_gas", "star_mass": b"M_star"}  # whose places depend on the build


@dataclass(frozen=True)
class AhfCatalogue:
    """One output: an `AHF_particles` file, or one from each rank of an MPI build."""

    path: str
    files: list[str]
    number: int | None
    time: float | None
    facts: dict[str, float]
    box: np.ndarray = field(default_factory=lambda: np.zeros(3))

    def read_halos(self, settings: HaloSettings, ranks: Ranks) -> Memberships:
        """This rank's share of the members. Collective."""
        parts, before = [], 0
        for path in self.files:
            with about(path):
                parts.append(_read_file(path, self.files[0], before, ranks))
            before += len(parts[-1].halos)
        halos, particle, code = (
            joined_rows(column)
            for column in zip(
                *((part.halos, part.particle, part.code) for part in parts), strict=True
            )
        )
        if (halos["id"][1:] <= halos["id"][:-1]).any():
            order = np.argsort(halos["id"])
            halos, code = (
                halos[order],
                (2 * np.argsort(order).astype(np.int32))[code >> 1] | code & 1,
            )
            if (twice := halos["id"][1:][np.diff(halos["id"]) == 0]).size:
                raise VirgoError(f"{self.path}: lists halo {twice[0]} twice")
        return Memberships(halos, particle, code).shared_out(ranks)


def open_ahf(path: str) -> AhfCatalogue:
    """Open by the `AHF_particles` file, or by the `AHF_halos` file beside it."""
    file = Path(unpacked_name(path)).with_suffix(PARTICLES)
    typed = Path(path) if unpacked_name(path).endswith(PARTICLES) else packed_file(file)
    if not (typed and typed.is_file()):
        raise VirgoError(f"{typed or file}: no such file")
    name, files = NAME.fullmatch(file.name), [path if typed == Path(path) else str(typed)]
    prefix, time = file.stem, None
    if name and float(name["redshift"]) > -1:
        prefix, time = name["prefix"], 1 / (1 + float(name["redshift"]))
        names = {unpacked_name(each.name) for each in file.parent.glob(f"*{PARTICLES}*")}
        others = [NAME.fullmatch(each) for each in sorted(names) if each.endswith(PARTICLES)]
        same = name.group("prefix", "redshift")
        found = [
            each
            for each in others
            if each and each["rank"] and each.group("prefix", "redshift") == same
        ]
        if name["rank"] and len(found) > 1:
            files = [str(packed_file(file.with_name(each.string))) for each in found]
            if [int(each["rank"]) for each in found] != list(range(len(found))):
                raise VirgoError(f"{path}: the files of some of AHF's ranks are missing")
        elif name["rank"] not in (None, "0000"):
            prefix += f".{name['rank']}"  # alone, so it is the snapshot's number
    digits = re.search(r"(?:[_.]|snap|snapshot)(\d+)[._]?$", prefix)
    facts = UNITS | ({"comoving": 1} if time and time != 1 else {})
    return AhfCatalogue(path, files, int(digits[1]) if digits else None, time, facts)


def _read_file(path: str, leader: str, before: int, ranks: Ranks) -> Memberships:
    """The haloes on all ranks, in the file's order, and the members in this rank's bytes."""
    ranks.fill_cache(warm_up)
    first, second = read_lines(path, ranks)
    start, total = ranks.offset(len(first))
    if not total:
        raise VirgoError("is empty")
    # A halo's line looks like a member's, so the ranks follow the counts one after another.
    roles, state = np.zeros(len(first), np.int8), np.zeros(2, np.int64)
    for rank in range(ranks.size):
        if rank == ranks.rank:
            state[:] = _find_heads(first, start, int(state[0]), int(state[1]), total, roles)
        state = ranks.reduce(state * (rank == ranks.rank))
    heads = np.flatnonzero(roles == HEAD)
    (rows, count), (following, missing) = ranks.offset(len(heads)), state
    # Only where files have been joined is there a further count, and that has a line of its own.
    are_counts = not ranks.reduce(int((second[roles == COUNT] != ABSENT).sum()))
    if following != total or missing or not are_counts:
        raise VirgoError(
            "is truncated or damaged: it does not list the haloes that it counts"
            + (", and the last has too few members" if following > total else "")
        )
    ids, sizes = (ranks.gather(column[heads], everywhere=True) for column in (second, first))
    if (ids == ABSENT).all():  # older versions give no IDs
        ids = before + np.arange(count)
    halos = ranks.from_first(lambda: _describe(path, leader, halo_table(ids, particles=sizes)))
    kept, untyped = _to_members(first, second, roles, before + rows - 1)
    if 0 < ranks.total(untyped) < ranks.total(kept):
        raise VirgoError("is truncated or damaged: some members have a type, and some have none")
    return Memberships(halos, first[:kept], second[:kept].astype(np.int32))


@kernel
def _find_heads(
    first: np.ndarray, start: int, line: int, left: int, total: int, roles: np.ndarray
) -> tuple[int, int]:
    """Mark the rows here that count haloes or head one, from `line` on, with `left` haloes to come.

    Returns the next such line after them, and the haloes that are then still to come.
    """
    while line < start + len(first):
        number = int(np.int64(min(first[line - start], np.uint64(total))))
        roles[line - start] = HEAD if left else COUNT
        line, left = (min(line + 1 + number, total + 1), left - 1) if left else (line + 1, number)
    return line, left


@kernel
def _to_members(
    first: np.ndarray, second: np.ndarray, roles: np.ndarray, halo: int
) -> tuple[int, int]:
    """Keep the members' lines, with a code for a type. Counts them, and those without a type."""
    kept = untyped = 0
    for line in range(len(first)):
        if roles[line]:
            halo += roles[line] == HEAD
        else:
            kind = second[line]
            first[kept], second[kept] = first[line], 2 * halo + (kind == 0 or kind == ABSENT)
            kept, untyped = kept + 1, untyped + (kind == ABSENT)
    return kept, untyped


@cache
def warm_up() -> None:
    """Use every kernel of the reader once."""
    none = np.empty(0, np.uint64)
    parse(np.empty(0, np.uint8), 0, none, none, 0)
    _find_heads(none, 0, 0, 0, 0, np.empty(0, np.int8))
    _to_members(none, none, np.empty(0, np.int8), 0)


def _describe(path: str, leader: str, halos: np.ndarray) -> np.ndarray:
    """Add the properties in the `AHF_halos` file, if there is one."""
    if not (table := _table_beside(path)):
        return halos
    with opened(_table_beside(leader) or table) as file:  # only the first rank's has a header
        header = [each.partition(b"(")[0] for each in file.readline().lstrip(b"# ").split()]
    with opened(table) as file:
        row = next((line.split() for line in file if line.lstrip()[:1] not in b"#"), [])
    columns = COLUMNS | {
        name: [header.index(each)] for name, each in NAMED_COLUMNS.items() if each in header
    }
    width = max(len(row), NEEDED_COLUMNS)
    columns = {name: places for name, places in columns.items() if places[-1] < width}
    used = sorted({place for places in columns.values() for place in places})
    try:
        with opened(table) as file:
            values = np.loadtxt(file, usecols=used, ndmin=2) if row else np.empty((0, len(used)))
    except ValueError as error:
        raise VirgoError(f"{table.name} beside it is truncated or damaged") from error
    if not np.array_equal(values[:, used.index(COLUMNS["particles"][0])], halos["particles"]):
        raise VirgoError(f"does not match {table.name}, which has other haloes or is truncated")
    for name, places in columns.items():
        halos[name] = values[:, np.searchsorted(used, places)].reshape(halos[name].shape)
    return halos


def _table_beside(path: str) -> Path | None:
    return packed_file(Path(unpacked_name(path)).with_suffix(HALOS))
