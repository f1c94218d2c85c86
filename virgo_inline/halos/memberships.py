"""One output's haloes with their members, from a halo catalogue, a host or our own finder."""

from dataclasses import dataclass

import numpy as np

from ..parallel.ranks import Ranks, share
from ..store.schemas import HALO

SUBHALO_IDS = 10**12  # where a catalogue counts groups and subhaloes apart, subhaloes start here


@dataclass(frozen=True)
class Memberships:
    """One output's haloes, with one rank's share of their members.

    Attributes
    ----------
    halos : this rank's run of the rows of a `HALO` table of all haloes, in order of ID
    particle : (n,) uint64 IDs
    code : (n,) int32, twice the halo's row in the whole table, plus 1 if the particle may be gas
    """

    halos: np.ndarray
    particle: np.ndarray
    code: np.ndarray

    def shared_out(self, ranks: Ranks) -> "Memberships":
        """From one whose whole table is on every rank."""
        own = share(len(self.halos), ranks.rank, ranks.size)
        return Memberships(self.halos[own.start : own.stop].copy(), self.particle, self.code)

    def checksum(self) -> np.uint64:
        """The sum by which runs of format 1 tell inputs apart."""
        return np.array([self.particle.sum(), self.code.view(np.uint32).sum()], np.uint64).sum()


def halo_table(ids: np.ndarray, **columns: np.ndarray | int) -> np.ndarray:
    """A `HALO` table in which all is unknown but the given columns."""
    halos = np.zeros(len(ids), HALO)
    halos["id"], halos["mass"], halos["position"], halos["host"] = ids, np.nan, np.nan, -1
    halos["virial_mass"] = np.nan
    for name, values in columns.items():
        halos[name] = values
    return halos


def codes(rows: np.ndarray, is_gas: np.ndarray | bool) -> np.ndarray:
    """The `Memberships.code` of some memberships."""
    return (2 * rows + is_gas).astype(np.int32)
