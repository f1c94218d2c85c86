"""Walk from particle to particle along the normal, to the gas on either side of a shock.

Codes broaden a shock over several smoothing lengths, so states within one give too low a jump.
"""

from typing import NamedTuple

import numpy as np

from ..geometry.compiled import kernel
from ..parallel.ranks import Ranks
from ..parallel.route import Numbering
from .flow import DOWNSTREAM
from .thresholds import CORE, EDGE, MOST_STEPS, PREHEATED

FAILED = DONE = -1

WALKER = np.dtype(
    [
        ("end", "i8"),  # the number of the particle that it would end at, or FAILED
        ("row", "i4"),  # where it is now, or DONE
        ("steps", "i4"),
        ("first", "f4"),  # the compression at its start
        ("peak", "f4"),
        ("energy", "f4"),  # at its last step
    ],
    align=True,
)


class Paths(NamedTuple):
    """What walkers go by, for each of this rank's particles. `numbers` has the ghosts' too."""

    compression: np.ndarray
    energy: np.ndarray
    onward: np.ndarray
    numbers: np.ndarray


def walk(
    starts: np.ndarray, side: int, paths: Paths, numbering: Numbering, ranks: Ranks
) -> np.ndarray:
    """The number of the particle at which each walk ends, or FAILED. Collective.

    A walk fails if it did not start in the shock's core, or if it meets gas whose compression is
    NaN, as that of star-forming gas is.
    """
    walkers = np.zeros(len(starts), WALKER)
    walkers["end"], walkers["row"], walkers["first"] = FAILED, starts, paths.compression[starts]
    return _follow(walkers, side, paths, numbering, ranks)


def _follow(
    walkers: np.ndarray, side: int, paths: Paths, numbering: Numbering, ranks: Ranks
) -> np.ndarray:
    """A walker that steps on a ghost goes on where that particle is at home."""
    _advance(walkers, side, paths)
    ends, leaving = walkers["end"].copy(), np.flatnonzero(walkers["row"] != DONE)
    if ranks.reduce(len(leaving)):
        route, rows = numbering.locate(paths.numbers[walkers["row"][leaving]])
        arrived = route.send(walkers[leaving])
        arrived["row"] = rows
        ends[leaving] = route.reply(_follow(arrived, side, paths, numbering, ranks))
    return ends


@kernel
def _advance(walkers: np.ndarray, side: int, paths: Paths) -> None:
    """Take each walker to its end, or as far as a ghost."""
    for walker in walkers:
        while DONE < walker.row < len(paths.compression):
            here, energy = paths.compression[walker.row], paths.energy[walker.row]
            walker.peak, is_last = max(walker.peak, here), walker.steps == MOST_STEPS
            is_calm, was_calm = here < EDGE * walker.peak, walker.end != FAILED
            # One calm particle may be noise, in the wake of a shock that lies further upstream.
            is_confirmed = side == DOWNSTREAM or (is_calm and walker.energy < PREHEATED * energy)
            if was_calm and is_confirmed:
                walker.row = DONE
            elif not CORE * here <= walker.first:
                walker.row, walker.end = DONE, FAILED
            else:
                walker.end = paths.numbers[walker.row] if is_calm or is_last else FAILED
                walker.row = DONE if is_last else paths.onward[walker.row, side]
                walker.steps, walker.energy = walker.steps + 1, energy
