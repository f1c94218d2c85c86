"""From group and subhalo numbers on particles to each halo's members."""

import numpy as np

from ..errors import VirgoError
from ..inputs.members import NO_SUBHALO, Members
from ..inputs.particle_types import GAS
from ..parallel.ranks import Ranks
from ..parallel.route import Numbering
from ..parallel.sorting import places_of
from ..tables import exact_sums
from .memberships import SUBHALO_IDS, Memberships, codes, halo_table


def memberships_of(members: Members, objects: str, box: np.ndarray, ranks: Ranks) -> Memberships:
    """The groups and subhaloes of checked members. Collective."""
    assert members.group is not None
    inside = members.group >= members.first_group
    if members.no_group:
        inside &= members.group < members.no_group
    rows = np.flatnonzero(inside)
    halo, ids, places = places_of(members.group[rows].astype(np.uint64), ranks)
    halos = halo_table(ids - np.array(members.first_group).astype(np.uint64))
    if members.subhalo is not None and objects != "groups":
        rank = members.subhalo[rows].astype(np.int64)
        bound = (rank >= 0) & (rank < NO_SUBHALO)
        # In order of group and rank, as SUBFIND's catalogue lists them.
        subhalo, _, more = places_of(halo[bound] * NO_SUBHALO + rank[bound], ranks)
        if objects == "subhalos":
            halos, places, rows, halo = halo_table(more, level=1), more, rows[bound], subhalo
        elif halos["id"].max(initial=0) >= SUBHALO_IDS:
            raise VirgoError("with subhaloes, group numbers must be below 10^12")
        else:
            count = ranks.offset(len(halos))[1]
            halos = np.concatenate([halos, halo_table(SUBHALO_IDS + more, level=1)])
            places, rows, halo = (
                np.r_[places, count + more],
                np.r_[rows, rows[bound]],
                np.r_[halo, count + subhalo],
            )
    numbering = Numbering.in_shares(ranks, ranks.offset(len(halos))[1])
    halos, order = numbering.collect(places, halos)
    halos = halos[np.argsort(order)]
    _measure(halos, numbering, members, rows, halo, box, ranks)
    is_gas = False if members.type is None else members.type[rows] == GAS
    return Memberships(halos, members.id[rows], codes(halo, is_gas))


def _measure(
    halos: np.ndarray,
    numbering: Numbering,
    members: Members,
    rows: np.ndarray,
    halo: np.ndarray,
    box: np.ndarray,
    ranks: Ranks,
) -> None:
    """Fill in the masses and centres of mass, where the members have what that needs."""
    own, place = np.unique(halo, return_inverse=True)
    route, arrived = numbering.locate(own)

    def totals(values: np.ndarray) -> np.ndarray:
        return exact_sums(arrived, route.send(exact_sums(place, values, len(own))), len(halos))

    weight = np.ones(len(rows))
    if members.mass is not None:
        mass = members.mass[rows].astype(np.float64)
        if not (np.isfinite(mass) & (mass >= 0)).all():
            raise VirgoError("a halo's member has a mass that is negative or not finite")
        # A power of two near the typical mass, since the sums are exact for values of order 1.
        exponents, count = ranks.reduce([np.frexp(mass)[1].sum(), len(mass)])
        unit = 2.0 ** (exponents // max(count, 1) - 4)
        weight = mass / unit
        halos["mass"] = totals(weight) * unit
    if members.position is None:
        return
    for axis, side in enumerate(box):
        # The mean on a circle, which is periodic. An open side is a small arc of a large one.
        values = members.position[rows, axis].astype(np.float64)
        if not np.isfinite(values).all():
            row = rows[np.isfinite(values).argmin()]
            raise VirgoError(f"particle {members.id[row]} has position {members.position[row]}")
        low, high = ranks.reduce([values.min(initial=np.inf), -values.max(initial=-np.inf)], "MIN")
        start, period = (0, side) if side else (low + high + low, 32 * (-high - low) or 1)
        angle = (values - start) * (2 * np.pi / period)
        mean = np.arctan2(totals(weight * np.sin(angle)), totals(weight * np.cos(angle)))
        halos["position"][:, axis] = start + mean % (2 * np.pi) * period / (2 * np.pi)
