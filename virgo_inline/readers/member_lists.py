"""Catalogues in which each halo's members are a run of rows in one or more long lists."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ..halos.memberships import CORE, Memberships, codes
from ..inputs.gas import unsigned
from ..parallel.ranks import Ranks, share


class MemberList(NamedTuple):
    """One list of particle IDs, with each halo's first and end row in it."""

    read: Callable[[range], np.ndarray]
    starts: np.ndarray
    ends: np.ndarray
    may_be_gas: bool = True
    is_by_binding: np.ndarray | bool = False  # whether each halo's most bound members come first


def listed_members(halos: np.ndarray, lists: Iterable[MemberList], ranks: Ranks) -> Memberships:
    """The whole table of haloes, with the members in this rank's share of each list."""
    particles, parts, in_core = (
        [np.empty(0, np.uint64)],
        [np.empty(0, np.int32)],
        [np.empty(0, bool)],
    )
    has_cores = False
    for each in lists:
        own = share(int(each.ends.max(initial=0)), ranks.rank, ranks.size)
        first, last = (ends.clip(own.start, own.stop) for ends in (each.starts, each.ends))
        halo = np.repeat(np.arange(len(halos)), last - first)
        rows = np.arange(len(halo)) + (last - np.cumsum(last - first))[halo]
        particles.append(unsigned(each.read(own))[rows - own.start])
        parts.append(codes(halo, each.may_be_gas))
        in_core.append(rows < (each.starts + CORE * each.is_by_binding)[halo])
        has_cores |= bool(np.any(each.is_by_binding))
    particle, code = np.concatenate(particles), np.concatenate(parts)
    core = np.flatnonzero(np.concatenate(in_core))
    return Memberships(halos, particle, code, (particle[core], code[core]) if has_cores else None)


def largest_as_hosts(family: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each halo, the row of the largest of its family; -1 for that one, and for no family."""
    order = np.lexsort((-sizes, family))
    largest = order[np.searchsorted(family[order], family)]
    return np.where((family < 0) | (largest == np.arange(len(family))), -1, largest)
