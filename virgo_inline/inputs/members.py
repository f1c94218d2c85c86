"""What goes into `output_halos`: a host's particles, with their groups if it has any."""

from dataclasses import dataclass

import numpy as np

from ..errors import VirgoError
from ..parallel.ranks import Ranks
from .gas import checked_column, given_anywhere, unsigned

MEMBER_FIELDS = ("id", "group", "subhalo", "type", "position", "mass", "velocity", "binding")
WHOLE_FIELDS, VECTOR_FIELDS = MEMBER_FIELDS[:4], ("position", "velocity")
NO_SUBHALO = 2**30  # OpenGadget3's mark


@dataclass(frozen=True)
class Members:
    """One rank's particles, of any types. The arrays may be strided views, and are never changed.

    Attributes
    ----------
    id : (n,) integers. A particle that is in several groups has a row for each.
    group : (n,) the host's group numbers; negative is none. Without them, friends-of-friends runs.
    subhalo : (n,) each one's subhalo's rank in its group; negative, or 2^30 and above, is none
    type : (n,) Gadget's particle types; without them, all is dark matter
    position : (n, 3) needed by friends-of-friends; it also gives the haloes' centres
    mass : (n,) for the haloes' masses, and the mean spacing in a zoom run. Overdensity masses also
        need the positions, the cosmology, and the particles that are in no group.
    first_group : the number that stands for halo 0, which is 1 in OpenGadget3
    no_group : this and all higher numbers are none, as OpenGadget3's TotNgroups + 1; 0 for no such
    velocity : (n, 3) as a Gadget snapshot has it, for the haloes' velocities
    binding : (n,) any number that is lower for the more bound particles of a subhalo, or of a group
        where no subhaloes are given. Trees then follow each one's most bound dark matter.

    Examples
    --------
    Three particles are in group 0, and one is in none:

    >>> members = Members(id=np.arange(4), group=np.array([0, 0, 0, -1]))
    >>> with Pipeline(run="with_halos") as pipeline:
    ...     pipeline.output_halos(0, 1.0, members)
    >>> open_run("with_halos").forest.halos["particles"].tolist()
    [3]
    """

    id: np.ndarray
    group: np.ndarray | None = None
    subhalo: np.ndarray | None = None
    type: np.ndarray | None = None
    position: np.ndarray | None = None
    mass: np.ndarray | None = None
    first_group: int = 0
    no_group: int = 0
    velocity: np.ndarray | None = None
    binding: np.ndarray | None = None

    def checked(self, ranks: Ranks) -> Members:
        """The same, as arrays of the right shapes. An empty rank may leave any out. Collective."""
        count, names = np.size(self.id), MEMBER_FIELDS
        columns = {}
        for name in given_anywhere(self, names, "the members'", ranks) or names:
            shape = (count, 3) if name in VECTOR_FIELDS else (count,)
            values = getattr(self, name) if count else np.empty(shape, np.int64)
            whole = name in WHOLE_FIELDS
            columns[name] = checked_column(values, f"the members' {name}", shape, whole)
        if "group" not in columns and "position" not in columns:
            raise VirgoError("the members need group numbers, or positions to find groups from")
        ids = unsigned(columns.pop("id"))
        return Members(ids, **columns, first_group=self.first_group, no_group=self.no_group)
