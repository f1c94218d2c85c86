"""The settings of haloes and trees."""

from dataclasses import dataclass

from ..toml import Checked, setting

FINDERS = ("catalogue", "fof")
MAIN_PROGENITORS = ("merit", "count")


@dataclass(frozen=True)
class HaloSettings(Checked):
    """How haloes are found, and linked into trees.

    Parameters
    ----------
    finder : "catalogue" takes the input's groups where it has any; "fof" always finds them
    linking_length, spacing : in mean spacings; and that spacing, in the unit of the positions
    min_size, min_shared : the particles that a group needs, and that a rule does
    objects : "both", or only SUBFIND's "groups" or "subhalos"
    max_gap : the outputs that a link may skip
    main_progenitor : by "merit", or by the "count" of shared particles
    containment : the share of a subhalo that its host halo holds
    generations : whether to match gas whose ID has changed by star formation
    cores : whether links follow the most bound particles, where the input tells which those are
    softening : the run's, as a Plummer length in mean spacings, for the centres that we find

    Examples
    --------
    >>> HaloSettings(finder="fof").linking_length
    0.2
    """

    finder: str = setting("catalogue", among=FINDERS)
    linking_length: float = setting(0.2, low=1e-6, high=10)
    spacing: float = setting(0.0)
    min_size: int = setting(20, low=1)
    objects: str = setting("both", among=("both", "groups", "subhalos"))
    min_shared: int = setting(10, low=1)
    max_gap: int = setting(3, high=100)
    main_progenitor: str = setting("merit", among=MAIN_PROGENITORS)
    containment: float = setting(0.1, low=1e-3, high=1)
    generations: bool = setting(True)
    cores: bool = setting(True)
    softening: float = setting(1 / 40, low=1e-4, high=1)
