"""From group and subhalo numbers on particles to each halo's members."""

import numpy as np

from ..errors import VirgoError
from ..inputs.members import NO_SUBHALO, Members
from ..inputs.particle_types import DARK_MATTER, GAS
from ..parallel.ranks import Ranks
from ..parallel.route import Numbering
from ..parallel.sorting import places_of
from ..settings import Settings
from .memberships import CORE, SUBHALO_IDS, Memberships, codes, halo_table
from .properties import measure
from .selection import Lowest


def memberships_of(
    members: Members, time: float, box: np.ndarray, settings: Settings, ranks: Ranks
) -> Memberships:
    """The groups and subhaloes of checked members, with their properties. Collective."""
    assert members.group is not None
    inside, objects = members.group >= members.first_group, settings.halos.objects
    if members.no_group:
        inside &= members.group < members.no_group
    rows = np.flatnonzero(inside)
    halo, ids, places = places_of(members.group[rows].astype(np.uint64), ranks)
    halos = halo_table(ids - np.array(members.first_group).astype(np.uint64))
    # The memberships from here on are those that a binding energy is of.
    first_bound = 0 if members.subhalo is None else len(rows)
    if members.subhalo is not None and objects != "groups":
        rank = members.subhalo[rows].astype(np.int64)
        bound = (rank >= 0) & (rank < NO_SUBHALO)
        # In order of group and rank, as SUBFIND's catalogue lists them.
        subhalo, keys, more = places_of(halo[bound] * NO_SUBHALO + rank[bound], ranks)
        if objects == "subhalos":
            halos, places, rows, halo = halo_table(more, level=1), more, rows[bound], subhalo
            first_bound = 0
        elif halos["id"].max(initial=0) >= SUBHALO_IDS:
            raise VirgoError("with subhaloes, group numbers must be below 10^12")
        else:
            count, host = (
                ranks.total(len(halos)),
                np.where(keys % NO_SUBHALO, -1, keys // NO_SUBHALO),
            )
            halos = np.concatenate([halos, halo_table(SUBHALO_IDS + more, level=1, host=host)])
            places, rows, halo = (
                np.r_[places, count + more],
                np.r_[rows, rows[bound]],
                np.r_[halo, count + subhalo],
            )
    numbering = Numbering.in_shares(ranks, ranks.total(len(halos)))
    halos, order = numbering.collect(places, halos)
    halos = halos[np.argsort(order)]
    measure(halos, members, rows, halo, time, box, settings, ranks)
    is_gas = False if members.type is None else members.type[rows] == GAS
    cores = _cores(members, rows[first_bound:], halo[first_bound:], numbering, ranks)
    return Memberships(halos, members.id[rows], codes(halo, is_gas), cores)


def _cores(
    members: Members, rows: np.ndarray, halo: np.ndarray, numbering: Numbering, ranks: Ranks
) -> tuple[np.ndarray, np.ndarray] | None:
    """Of dark matter alone, since a snapshot orders each type by itself."""
    if members.binding is None:
        return None
    is_candidate = ~np.isnan(members.binding[rows])
    if members.type is not None:
        is_candidate &= members.type[rows] == DARK_MATTER
    rows, halo = rows[is_candidate], halo[is_candidate]
    ids = members.id[rows]
    chosen = Lowest(halo, members.binding[rows].astype(np.float64), ids, CORE, numbering, ranks)
    return chosen.values(ids), codes(numbering.first + chosen.halo, False)
