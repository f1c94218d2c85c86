"""Memberships spread over ranks by particle ID, and the particles that two outputs share.

A gas particle's ID changes when it spawns a star: a counter in its top bits goes up. So IDs are
ordered by their other bits first, which puts all generations of a particle, a family, in a row.
"""

from typing import NamedTuple

import numpy as np

from ..errors import VirgoError
from ..geometry.compiled import inlined, kernel, plain
from ..geometry.hashing import hash_values
from ..geometry.threads import sort_in_place
from ..parallel.ranks import Ranks
from ..parallel.route import Route
from ..tables import distinct_of

WIDE_BITS, NARROW_BITS = 4, 6  # of a key: the top 4 of a 64-bit ID, then the top 2 of a 32-bit one
MOST_HALOS = 64  # that a particle may be in at once; the work grows with its square


class Histories(NamedTuple):
    """One rank's memberships of one output, in order of key, as in a `Catalogue`."""

    particle: np.ndarray
    code: np.ndarray

    def take(self, rows: np.ndarray) -> Histories:
        return Histories(self.particle.take(rows), self.code.take(rows))


@inlined
def key_of(particle: np.uint64) -> np.uint64:
    low, middle = (
        particle & np.uint64(2**30 - 1),
        (particle >> np.uint64(32)) & np.uint64(2**28 - 1),
    )
    counters = (particle >> np.uint64(26)) & np.uint64(0x30) | particle >> np.uint64(60)
    return middle << np.uint64(36) | low << np.uint64(6) | counters


@inlined
def particle_of(key: np.uint64) -> np.uint64:
    low, middle = (key >> np.uint64(6)) & np.uint64(2**30 - 1), key >> np.uint64(36)
    counters = (key & np.uint64(0x30)) << np.uint64(26) | key << np.uint64(60)
    return middle << np.uint64(32) | low | counters


def arrange(particle: np.ndarray, code: np.ndarray, ranks: Ranks) -> Histories:
    """Send each membership to its family's rank, and sort. Repeated ones go. Collective."""
    key = np.empty(len(particle), np.uint64)
    _to_keys(plain(particle, np.uint64), key)
    if ranks.size > 1:
        owner = hash_values(key >> np.uint64(NARROW_BITS)) % np.uint64(ranks.size)
        route = Route(ranks, owner.view(np.int64), to_all=True)
        key, code = route.send(key), route.send(code)
    key, code = sort_pairs(key, code)
    kept = _tidy(key, code)
    if kept < 0:
        raise VirgoError(f"particle {key[-1 - kept]} is in over {MOST_HALOS} haloes of one output")
    return Histories(key[:kept], code[:kept])


def sort_pairs(key: np.ndarray, code: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort uint64 keys, which are used up, and then their int32 codes."""
    bits = int(code.max(initial=0)).bit_length()
    if int(key.max(initial=0)).bit_length() + bits > 64:
        order = np.argsort(code, kind="stable")
        order = order[np.argsort(key[order], kind="stable")]
        return key[order], code[order]
    # One word holds both, and sorts several times as fast as any index would.
    _pack(key, plain(code, np.int32), bits)
    sort_in_place(key)
    _unpack(key, code := np.empty(len(key), np.int32), bits)
    return key, code


@kernel
def _pack(key: np.ndarray, code: np.ndarray, bits: int) -> None:
    for row in range(len(key)):
        key[row] = key[row] << np.uint64(bits) | np.uint64(code[row])


@kernel
def _unpack(key: np.ndarray, code: np.ndarray, bits: int) -> None:
    for row in range(len(key)):
        key[row], code[row] = key[row] >> np.uint64(bits), key[row] & np.uint64((1 << bits) - 1)


@kernel
def _to_keys(particle: np.ndarray, key: np.ndarray) -> None:
    for row in range(len(key)):
        key[row] = key_of(particle[row])


@kernel
def _tidy(key: np.ndarray, code: np.ndarray) -> int:
    """Turn keys back into IDs and drop repeats. Returns how many stay, or -1 - a crowded row."""
    kept = 0
    for row in range(len(key)):
        particle = particle_of(key[row])
        if kept and key[kept - 1] == particle and code[kept - 1] >> 1 == code[row] >> 1:
            continue
        key[kept], code[kept] = particle, code[row]
        if kept >= MOST_HALOS and key[kept - MOST_HALOS] == particle:
            return -1 - kept
        kept += 1
    return kept


def shared_pairs(
    earlier: Histories, later: Histories, family_bits: int = 0
) -> tuple[np.ndarray, np.ndarray, int]:
    """Pairs of halo rows, earlier and later; the particles that each shares; and all in both.

    A gas particle that has gone also matches a new one whose key is higher in `family_bits`.
    """
    room, halos = len(later.code) // 2, int(later.code.max(initial=0)) // 2 + 1
    while True:
        pairs, usual = np.empty(room, np.int64), np.zeros((halos, 2), np.int64)
        found, in_both = _join(*earlier, *later, np.uint64(family_bits), usual, pairs)
        if found <= room:
            break
        room = found
    pairs = pairs[:found]
    pairs.sort()
    starts = np.flatnonzero(np.r_[found > 0, pairs[1:] != pairs[:-1]])
    rows = np.flatnonzero(usual[:, 1])
    keys = np.column_stack(np.divmod(np.r_[usual[rows, 0], pairs[starts]], 2**32))
    return keys, np.r_[usual[rows, 1], np.diff(starts, append=found)], in_both


def renumber(halo: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some halo rows, among which are all the given ones, and each given one's place in those."""
    count = int(halo.max(initial=-1)) + 1
    if _are_few(count, halo):
        return np.arange(count), halo
    met, places = distinct_of(halo)
    return met.astype(np.int64), places


def _are_few(halos: int, memberships: np.ndarray) -> bool:
    """Whether renumbering would cost more than it saves."""
    return halos <= len(memberships) // 8


def renumbered(histories: Histories) -> tuple[np.ndarray, Histories]:
    """Some halo rows, and the memberships with codes that count through those alone."""
    if _are_few(count := (int(histories.code.max(initial=-1)) >> 1) + 1, histories.code):
        return np.arange(count), histories
    met, places = renumber(histories.code >> 1)
    return met, histories._replace(code=(2 * places | histories.code & 1).astype(np.int32))


def count_members(code: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The halo rows that some memberships are of, and how many each has."""
    met, local = renumbered(Histories(code, code))
    counts = np.zeros(len(met), np.int64)
    _tally(plain(local.code, np.int32), counts)
    return met[counts > 0], counts[counts > 0]


@kernel
def _tally(code: np.ndarray, counts: np.ndarray) -> None:
    for each in code:
        counts[np.uint32(each >> 1)] += 1


def nesting_of(histories: Histories) -> tuple[int, np.ndarray]:
    """The number of distinct particles, and the rows of those that are in several haloes."""
    repeated = np.flatnonzero(histories.particle[1:] == histories.particle[:-1])
    rows = np.column_stack([repeated, repeated + 1]).ravel()
    return len(histories.particle) - len(repeated), rows[np.diff(rows, prepend=-1) > 0]


def overlapping_pairs(nested: Histories) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of haloes of one output, both ways round, and the particles that each shares."""
    pairs, shared, _ = shared_pairs(nested, nested)
    distinct = pairs[:, 0] != pairs[:, 1]
    return pairs[distinct], shared[distinct]


@kernel
def _join(
    old: np.ndarray,
    old_code: np.ndarray,
    new: np.ndarray,
    new_code: np.ndarray,
    family_bits: np.uint64,
    usual: np.ndarray,
    pairs: np.ndarray,
) -> tuple[int, int]:
    """Count each later halo's first pair in `usual`, and list other matches while there is room.

    Returns how many those are, and the matched particles.
    """
    found = in_both = place = 0
    for row in range(len(new)):
        particle = new[row]
        if place < len(old) and old[place] != particle:
            place = _seek(old, place, key_of(particle))
        match = place
        if place == len(old) or old[place] != particle:
            is_gas = new_code[row] & 1  # only gas takes a new ID
            match = _former_self(old, old_code, place, new, row, family_bits) if is_gas else -1
            if match < 0:
                continue
        in_both += row == 0 or new[row - 1] != particle
        for other in range(match, len(old)):
            if old[other] != old[match]:
                break
            halo = np.uint32(new_code[row] >> 1)
            pair = np.int64(old_code[other] >> 1) << 32 | np.int64(halo)
            if usual[halo, 0] == pair or not usual[halo, 1]:
                usual[halo, 0], usual[halo, 1] = pair, usual[halo, 1] + 1
                continue
            if found < len(pairs):
                pairs[found] = pair
            found += 1
    return found, in_both


@inlined
def _seek(particles: np.ndarray, low: int, key: np.uint64) -> int:
    """The first row from `low` whose key is not below `key`; quick whether near or far."""
    high, step = low, 1
    while high < len(particles) and key_of(particles[high]) < key:
        low, high, step = high + 1, high + step, 2 * step
    high = min(high, len(particles))
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if key_of(particles[middle]) < key else (low, middle)
    return low


@inlined
def _former_self(
    old: np.ndarray, old_code: np.ndarray, place: int, new: np.ndarray, row: int, bits: np.uint64
) -> int:
    """The first row of the gas particle that a new one was before it spawned a star, or -1."""
    if place == 0 or not old_code[place - 1] & 1:
        return -1
    former, first = old[place - 1], row
    if key_of(former) >> bits != key_of(new[row]) >> bits:
        return -1
    while first and new[first - 1] == new[row]:
        first -= 1
    if first and key_of(new[first - 1]) >= key_of(former):  # its star, or a nearer heir, has it
        return -1
    while place > 1 and old[place - 2] == former:
        place -= 1
    return place - 1
