"""Label particles by the patches of known shocks."""

from typing import NamedTuple

import numpy as np

from ..geometry.compiled import inlined, kernel, plain
from ..geometry.threads import over_rows
from ..geometry.tree import Period, periods
from ..geometry.vectors import dot, offset, plus, row_of, times, unit_vector
from ..inputs.gas import Detections
from ..inputs.labels import NO_FRONT, Shocks
from .thresholds import (
    ACCRETION_ANGLE_WIDTH,
    ACROSS_WIDTH,
    ANGLE_WIDTH,
    HEIGHT_WIDTH,
    INERTIA,
    MACH_WIDTH,
    NO_FRONT_VOTE,
    NO_SHOCK_VOTE,
    VOTERS,
    WEAKEST_ACCRETION,
)

# The web changes within one h, so its patches take any gas near them above this ln(Mach).
WEAKEST_IN_WEB = float(np.log(WEAKEST_ACCRETION / INERTIA))
NO_NORMALS, NO_MACHS = np.empty((0, 3), np.float32), np.empty(0, np.float32)


class Voters(NamedTuple):
    """The patches, as the kernels read them."""

    key: np.ndarray
    group: np.ndarray  # -1 for an unresolved shock
    position: np.ndarray
    normal: np.ndarray
    hsml: np.ndarray
    log_mach: np.ndarray
    is_accretion: np.ndarray
    slack: np.ndarray  # how far it may be from where it is thought to be, along its normal
    widening: np.ndarray
    curvature: np.ndarray
    middle: np.ndarray  # of the layer, as a height along the normal
    jump: np.ndarray  # (n, 3) the Mach number, shock speed and upstream density
    period: Period

    @staticmethod
    def of(
        patches: np.ndarray,
        group: np.ndarray,
        box: np.ndarray,
        slack: np.ndarray | float = 0.0,
        widening: np.ndarray | float = 0.0,
    ) -> Voters:
        """Each patch votes for its `group`."""
        mach = patches["mach"]
        return Voters(
            plain(patches["key"], np.uint64),
            plain(group, np.int64),
            plain(patches["position"]),
            plain(patches["normal"]),
            plain(patches["smoothing_length"]),
            np.log(mach),
            plain(patches["is_accretion"], bool),
            np.full(len(patches), slack),
            np.full(len(patches), widening),
            plain(patches["curvature"]),
            plain(patches["height"]),
            np.column_stack([mach, mach * patches["sound_speed"], patches["upstream_density"]]),
            periods(box),
        )


class Votes(NamedTuple):
    """The row of the patch that fits each particle best, or -1; and the share of its front."""

    patch: np.ndarray
    confidence: np.ndarray

    def shocks(self, gas: Detections, voters: Voters) -> tuple[Shocks, np.ndarray]:
        """Each particle's shock, and its height above the layer's middle in smoothing lengths."""
        shock_id, normal = np.full(len(gas), NO_FRONT), np.zeros((len(gas), 3), np.float32)
        values = np.zeros((4, len(gas)), np.float32)
        _place(self.patch, plain(gas.position), voters, shock_id, normal, values)
        mach, speed, density, height = values
        if gas.area is not None:  # our finder has measured each particle's own shock
            return Shocks.own(shock_id, self.confidence, gas), height
        return Shocks(shock_id, self.confidence, mach, normal, speed, density), height


def vote(gas: Detections, rows: np.ndarray, voters: Voters, is_shocked: bool = True) -> Votes:
    """The votes of the patches that `rows` lists for each particle, which need have no normal.

    Gas that is not known to be shocked must lie closer to them.
    """
    votes = Votes(np.empty(len(gas), np.int64), np.empty(len(gas), np.float32))
    over_rows(
        _vote,
        len(gas),
        rows,
        plain(gas.position),
        NO_NORMALS if gas.normal is None else plain(gas.normal, np.float32),
        NO_MACHS if gas.area is None else plain(np.log(gas.mach), np.float32),
        plain(gas.smoothing_length, np.float32),
        voters,
        NO_FRONT_VOTE if is_shocked else NO_SHOCK_VOTE,
        votes,
    )
    return votes


@kernel
def _vote(
    first: int,
    last: int,
    rows: np.ndarray,
    position: np.ndarray,
    normal: np.ndarray,
    log_mach: np.ndarray,
    hsml: np.ndarray,
    voters: Voters,
    least: float,
    result: Votes,
) -> None:
    patches, highest, votes = (
        np.empty(VOTERS, np.int64),
        np.empty(VOTERS),
        np.empty(VOTERS),
    )
    key, group = voters.key, voters.group
    for row in range(first, last):
        voted, total = 0, least
        for place in range(VOTERS):
            patch = rows[row, place]
            if patch < 0:
                break
            misfit = _misfit(voters, patch, row, position, normal, log_mach, hsml)
            # Rounded, so that sums do not depend on the order of the patches.
            vote, slot = np.rint(np.exp(-misfit / 2) * 2.0**48) / 2.0**48, 0
            while slot < voted and group[patches[slot]] != group[patch]:
                slot += 1
            if slot == voted:
                votes[slot], highest[slot], voted = 0.0, -1.0, voted + 1
            if vote > highest[slot] or (vote == highest[slot] and key[patch] < key[patches[slot]]):
                patches[slot], highest[slot] = patch, vote
            votes[slot] += vote
            total += vote * (group[patch] >= 0)
        winner, best, unresolved = -1, least, -1
        for slot in range(voted):
            patch = patches[slot]
            if group[patch] < 0:
                unresolved = patch if votes[slot] > NO_SHOCK_VOTE else -1
            elif votes[slot] > best or (votes[slot] == best > least and key[patch] < key[winner]):
                winner, best = patch, votes[slot]
        result.patch[row] = winner if winner >= 0 else unresolved
        result.confidence[row] = best / total if winner >= 0 else 0.0


@inlined
def _misfit(
    voters: Voters,
    patch: int,
    row: int,
    position: np.ndarray,
    normal: np.ndarray,
    log_mach: np.ndarray,
    hsml: np.ndarray,
) -> float:
    """The sum of the squares by which a particle differs from a patch, each in its width."""
    facing, own, theirs = row_of(voters.normal, patch), hsml[row], voters.hsml[patch]
    gap = offset(row_of(voters.position, patch), row_of(position, row), voters.period)
    height, scale = abs(dot(gap, facing)), min((own + theirs) / 2, 2 * min(own, theirs))
    is_web = voters.is_accretion[patch] and len(normal) > 0
    thickness = (ACROSS_WIDTH if is_web else HEIGHT_WIDTH) * scale
    misfit = (max(height - voters.slack[patch], 0.0) / thickness) ** 2
    misfit += (dot(gap, gap) - height**2) / (ACROSS_WIDTH * scale + voters.widening[patch]) ** 2
    if len(normal):
        width = ACCRETION_ANGLE_WIDTH if is_web else ANGLE_WIDTH
        misfit += (2 - 2 * dot(facing, row_of(normal, row))) / width**2
    if len(log_mach) and is_web:
        return misfit if log_mach[row] > WEAKEST_IN_WEB else np.inf
    if len(log_mach):
        misfit += ((log_mach[row] - voters.log_mach[patch]) / MACH_WIDTH) ** 2
    return misfit


@kernel
def _place(
    best_patch: np.ndarray,
    position: np.ndarray,
    voters: Voters,
    shock_id: np.ndarray,
    normal: np.ndarray,
    values: np.ndarray,
) -> None:
    """Follow each particle's patch, a piece of a sphere, to where the particle is."""
    for row, patch in enumerate(best_patch):
        if patch < 0:
            continue
        facing = row_of(voters.normal, patch)
        curvature, middle = voters.curvature[patch], voters.middle[patch]
        gap = offset(row_of(voters.position, patch), row_of(position, row), voters.period)
        above = dot(gap, facing)
        across = plus(gap, times(facing, -above))
        normal[row, 0], normal[row, 1], normal[row, 2] = unit_vector(
            plus(facing, times(across, curvature))
        )
        shock_id[row] = voters.group[patch]
        values[0, row], values[1, row], values[2, row] = row_of(voters.jump, patch)
        values[3, row] = (above + curvature * dot(across, across) / 2 - middle) / voters.hsml[patch]
