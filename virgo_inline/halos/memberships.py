"""One output's haloes with their members, from a halo catalogue, a host or our own finder."""

from dataclasses import dataclass, replace

import numpy as np

from ..parallel.ranks import Ranks, share
from ..store.halo_schemas import HALO, MASS_TYPES
from ..tables import conformed, copied, table

SUBHALO_IDS = 10**12  # where a catalogue counts groups and subhaloes apart, subhaloes start here
CORE = 16  # a halo's most bound particles, which tell where it goes; as many as in Gadget-4


@dataclass(frozen=True)
class Memberships:
    """One output's haloes, with one rank's share of their members.

    Attributes
    ----------
    halos : this rank's run of the rows of a `HALO` table of all haloes, in order of ID
    particle : (n,) uint64 IDs
    code : (n,) int32, twice the halo's row in the whole table, plus 1 if the particle may be gas
    cores : the same two for a share of each halo's `CORE` most bound members, where those are known
    """

    halos: np.ndarray
    particle: np.ndarray
    code: np.ndarray
    cores: tuple[np.ndarray, np.ndarray] | None = None

    def shared_out(self, ranks: Ranks) -> Memberships:
        """From one whose whole table is on every rank."""
        own = share(len(self.halos), ranks.rank, ranks.size)
        return replace(self, halos=copied(self.halos[own.start : own.stop]))


def halo_table(ids: np.ndarray, **columns: np.ndarray | int) -> np.ndarray:
    """A `HALO` table in which all is unknown but the given columns."""
    halos = np.repeat(
        conformed(table(host=np.array([-1]), host_confidence=np.zeros(1)), HALO), len(ids)
    )
    halos["id"] = ids
    for name, values in columns.items():
        halos[name] = values
    return halos


def by_type(masses: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of `MASS_TYPES`, from a row of masses by Gadget's types for each halo."""
    present = {name: kinds for name, kinds in MASS_TYPES.items() if kinds[0] < masses.shape[1]}
    return {name: masses[:, kinds[0] : kinds[-1] + 1].sum(1) for name, kinds in present.items()}


def codes(rows: np.ndarray, is_gas: np.ndarray | bool) -> np.ndarray:
    """The `Memberships.code` of some memberships."""
    return (2 * rows + is_gas).astype(np.int32)
