"""Walk from particle to particle along the normal, to the gas on either side of a shock.

Codes broaden a shock over several smoothing lengths, so states within one give too low a jump.
"""

import numpy as np

from ..geometry.compiled import kernel
from ..parallel.ranks import Ranks
from ..parallel.route import Numbering
from ..tables import table
from .flow import DOWNSTREAM, Flow

MOST_STEPS = 12  # each way: about 3 smoothing lengths of a kernel with 300 neighbours
EDGE = 0.2  # of the highest compression on the way: where the shock has ended
CORE = 0.3  # of that: gas with less is in a shock's wings, or falling towards it, and does not walk
FAILED = DONE = -1


def walk(
    starts: np.ndarray,
    side: int,
    flow: Flow,
    numbers: np.ndarray,
    numbering: Numbering,
    ranks: Ranks,
) -> np.ndarray:
    """The number of the particle at which each walk ends, or FAILED. Collective.

    `numbers` are those of the rank's particles and ghosts. A walk fails if it did not start in the
    shock's core, or if it meets gas whose compression is NaN, as that of star-forming gas is.
    """
    walkers = table(
        end=np.full(len(starts), FAILED),
        row=starts.astype(np.int32),
        steps=np.zeros(len(starts), np.int32),
        first=flow.compression[starts],
        peak=flow.compression[starts],
    )
    return _follow(walkers, side, flow, numbers, numbering, ranks)


def _follow(
    walkers: np.ndarray,
    side: int,
    flow: Flow,
    numbers: np.ndarray,
    numbering: Numbering,
    ranks: Ranks,
) -> np.ndarray:
    """A walker that steps on a ghost goes on where that particle is at home."""
    _advance(walkers, side, flow.compression, flow.onward, numbers)
    ends, leaving = walkers["end"].copy(), np.flatnonzero(walkers["row"] != DONE)
    if ranks.reduce(len(leaving)):
        route = numbering.route(ghosts := numbers[walkers["row"][leaving]])
        arrived = route.send(walkers[leaving])
        arrived["row"] = route.send(ghosts) - numbering.first
        ends[leaving] = route.reply(_follow(arrived, side, flow, numbers, numbering, ranks))
    return ends


@kernel
def _advance(
    walkers: np.ndarray, side: int, compression: np.ndarray, onward: np.ndarray, numbers: np.ndarray
) -> None:
    """Take each walker to its end, and then set its row to DONE, or as far as a ghost."""
    for walker in walkers:
        while DONE < walker.row < len(compression):
            here, is_last = compression[walker.row], walker.steps == MOST_STEPS
            walker.peak = max(walker.peak, here)
            is_calm, was_calm = here < EDGE * walker.peak, walker.end != FAILED
            # One calm particle may be noise, in the wake of a shock that lies further upstream.
            if was_calm and (is_calm or side == DOWNSTREAM):
                walker.row = DONE
            elif not CORE * here <= walker.first:
                walker.row, walker.end = DONE, FAILED
            else:
                walker.end = numbers[walker.row] if is_calm or is_last else FAILED
                walker.row = DONE if is_last else onward[walker.row, side]
                walker.steps += 1
