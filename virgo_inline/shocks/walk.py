"""Walk from particle to particle along the normal, to the gas on either side of a shock.

Codes broaden a shock over several smoothing lengths, so states within one give too low a jump.
"""

from typing import NamedTuple

import numpy as np

from ..geometry.compiled import kernel
from ..geometry.threads import in_parts
from ..parallel.ghosts import Ghosts
from .flow import DOWNSTREAM, UPSTREAM
from .thresholds import CORE, EDGE, MOST_STEPS, PREHEATED

FAILED = DONE = -1
UNDER_WAY = -2

WALKER = np.dtype(
    [
        ("end", "i8"),  # the number of the particle that it would end at, or FAILED
        ("row", "i4"),  # where it is now, or DONE
        ("steps", "i2"),
        ("side", "i2"),  # UPSTREAM or DOWNSTREAM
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


def walk(starts: np.ndarray, paths: Paths, ghosts: Ghosts) -> np.ndarray:
    """The `(2, n)` numbers of the particles at which the walks end, upstream first. Collective.

    A walk has FAILED if it did not start in the shock's core, or if it meets gas whose compression
    is NaN, as that of star-forming gas is.
    """
    ends = np.empty((2, len(starts)), np.int64)

    def set_out(part: slice) -> list[np.ndarray]:
        walkers, left = np.zeros(part.stop - part.start, WALKER), []
        walkers["end"], walkers["row"] = FAILED, starts[part]
        walkers["first"] = paths.compression[starts[part]]
        for side in (UPSTREAM, DOWNSTREAM):
            walkers["side"] = side
            _advance(going := walkers.copy(), paths)
            ends[side, part] = np.where(going["row"] == DONE, going["end"], UNDER_WAY)
            left.append(going[going["row"] != DONE])
        return left

    parts = in_parts(set_out, len(starts))
    leaving = np.concatenate([part[side] for side in (UPSTREAM, DOWNSTREAM) for part in parts])
    ends[ends == UNDER_WAY] = _hand_over(leaving, paths, ghosts, MOST_STEPS)
    return ends


def _hand_over(walkers: np.ndarray, paths: Paths, ghosts: Ghosts, rounds: int) -> np.ndarray:
    """The ends of walkers that stand on ghosts, and go on where those particles are at home.

    Each round is at least a step, so no rank need ask all others whether any walker is left.
    """
    if not rounds:
        return walkers["end"]
    route, walkers["row"] = ghosts.to_owners(walkers["row"])
    arrived = route.send(walkers)
    _advance(arrived, paths)
    leaving = np.flatnonzero(arrived["row"] != DONE)
    arrived["end"][leaving] = _hand_over(arrived[leaving], paths, ghosts, rounds - 1)
    return route.reply(arrived["end"])


@kernel
def _advance(walkers: np.ndarray, paths: Paths) -> None:
    """Take each walker to its end, or as far as a ghost."""
    for walker in walkers:
        side = walker.side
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
