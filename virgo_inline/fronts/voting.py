"""Label particles by the patches of known shocks: at a refresh, and at any time after it."""

from typing import NamedTuple

import numpy as np

from ..geometry.compiled import inlined, kernel, plain
from ..geometry.neighbours import nearest
from ..geometry.tree import Period, build_tree, periods
from ..geometry.vectors import dot, offset, plus, row_of, times, unit_vector, unit_vectors
from ..inputs.gas import Detections
from ..inputs.labels import NO_FRONT, Shocks
from .pairs import pick
from .state import expected_travel, moved, reach_of, tracks_of
from .thresholds import (
    ACCRETION_ANGLE_WIDTH,
    ACROSS_WIDTH,
    ANGLE_WIDTH,
    HEIGHT_WIDTH,
    INERTIA,
    LONGEST_TREND,
    MACH_WIDTH,
    MOST_GROWTH,
    NO_FRONT_VOTE,
    NO_SHOCK_VOTE,
    SPEED_CHANGE,
    UNKNOWN_TRAVEL,
    VOTE_RADIUS,
    VOTERS,
    WEAKEST_ACCRETION,
    WIDENING,
)

# The web changes within one h, so its patches take any gas near them above this ln(Mach).
WEAKEST_IN_WEB = float(np.log(WEAKEST_ACCRETION / INERTIA))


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


class Votes(NamedTuple):
    """The row of the patch that fits each particle best, or -1; and the share of its front."""

    patch: np.ndarray
    confidence: np.ndarray

    def shocks(
        self, gas: Detections, patches: np.ndarray, box: np.ndarray
    ) -> tuple[Shocks, np.ndarray]:
        """Each particle's shock, and its height above the layer's middle in smoothing lengths."""
        normal, height = np.zeros((len(gas), 3), np.float32), np.zeros(len(gas), np.float32)
        shape = np.column_stack(
            [patches[name] for name in ("smoothing_length", "curvature", "height")]
        )
        places = plain(gas.position), plain(patches["position"]), plain(patches["normal"])
        _place(self.patch, *places, shape, periods(box), normal, height)
        shock_id = pick(patches["shock_id"], self.patch, NO_FRONT)
        if gas.area is not None:  # our finder has measured each particle's own shock
            return Shocks.own(shock_id, self.confidence, gas), height
        values = (
            patches["mach"],
            patches["mach"] * patches["sound_speed"],
            patches["upstream_density"],
        )
        mach, speed, density = (pick(each.astype(np.float32), self.patch, 0) for each in values)
        return Shocks(shock_id, self.confidence, mach, normal, speed, density), height


def vote(
    gas: Detections,
    rows: np.ndarray,
    patches: np.ndarray,
    group: np.ndarray,
    box: np.ndarray,
    slack: np.ndarray | float = 0.0,
    widening: np.ndarray | float = 0.0,
) -> Votes:
    """The votes of the `patches` that `rows` lists for each particle, which need have no normal."""
    voters = Voters(
        plain(patches["key"], np.uint64),
        plain(group, np.int64),
        plain(patches["position"]),
        plain(patches["normal"]),
        plain(patches["smoothing_length"]),
        np.log(patches["mach"]),
        plain(patches["is_accretion"], bool),
        np.full(len(patches), slack),
        np.full(len(patches), widening),
    )
    votes = Votes(np.full(len(gas), -1), np.zeros(len(gas), np.float32))
    _vote(
        rows,
        plain(gas.position),
        plain(np.empty((0, 3)) if gas.normal is None else gas.normal, np.float32),
        plain(np.empty(0) if gas.area is None else np.log(gas.mach), np.float32),
        plain(gas.smoothing_length, np.float32),
        voters,
        periods(box),
        votes,
    )
    return votes


def vote_later(
    gas: Detections, patches: np.ndarray, tracks: np.ndarray, time: float, box: np.ndarray
) -> Shocks:
    """The shocks of earlier patches, with their places and Mach numbers brought to `time`."""
    track = tracks_of(tracks, patches["shock_id"])
    travel, slack = _travel_range(patches["normal"], track, time)
    patches, longest = moved(patches, travel, box), LONGEST_TREND * track["window"]
    growth = track["growth"] * (time - track["seen"]).clip(-longest, longest)
    patches["mach"] = 1 + (patches["mach"] - 1) * np.exp(growth.clip(-MOST_GROWTH, MOST_GROWTH))
    # From the tracks, which all ranks have, so that it does not matter which patches are here.
    radius = VOTE_RADIUS * plain(gas.smoothing_length) + farthest_travel(tracks, time)[1].max(
        initial=0
    )
    tree = build_tree(patches["position"], box, patches["key"])
    rows, _ = nearest(tree, gas.position, VOTERS, radius, ordered=False)
    widening = WIDENING * (abs(travel) + slack)
    votes = vote(gas, rows, patches, patches["shock_id"], box, slack, widening)
    return votes.shocks(gas, patches, box)[0]


def farthest_travel(tracks: np.ndarray, time: float) -> tuple[np.ndarray, np.ndarray]:
    """The travel and its slack, for the fastest direction of each front."""
    fastest = unit_vectors(tracks["drift"]) * np.copysign(1, tracks["speed"])[:, None]
    return _travel_range(fastest, tracks, time)


def _travel_range(
    normal: np.ndarray, tracks: np.ndarray, time: float
) -> tuple[np.ndarray, np.ndarray]:
    """The middle and the half-width of where each patch may be by now, along its normal."""
    travel, error = expected_travel(normal, tracks, time)
    low, high = np.multiply.outer(UNKNOWN_TRAVEL, reach_of(tracks) * np.sign(time - tracks["seen"]))
    unknown = error > abs(high - low) / 2
    slack = np.where(unknown, abs(high - low) / 2, error + SPEED_CHANGE * abs(travel))
    return np.where(unknown, (low + high) / 2, travel), slack


@kernel
def _vote(
    rows: np.ndarray,
    position: np.ndarray,
    normal: np.ndarray,
    log_mach: np.ndarray,
    hsml: np.ndarray,
    voters: Voters,
    period: Period,
    result: Votes,
) -> None:
    patches, highest, votes = (
        np.empty(VOTERS, np.int64),
        np.empty(VOTERS),
        np.empty(VOTERS),
    )
    key, group, least = voters.key, voters.group, NO_FRONT_VOTE if len(normal) else NO_SHOCK_VOTE
    for row in range(len(rows)):
        voted, total = 0, least
        for place in range(VOTERS):
            patch = rows[row, place]
            if patch < 0:
                break
            misfit = _misfit(voters, patch, row, position, normal, log_mach, hsml, period)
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
    period: Period,
) -> float:
    """The sum of the squares by which a particle differs from a patch, each in its width."""
    facing, own, theirs = row_of(voters.normal, patch), hsml[row], voters.hsml[patch]
    gap = offset(row_of(voters.position, patch), row_of(position, row), period)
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
    patch_position: np.ndarray,
    patch_normal: np.ndarray,
    shape: np.ndarray,
    period: Period,
    normal: np.ndarray,
    height: np.ndarray,
) -> None:
    """Follow each particle's patch, a piece of a sphere, to where the particle is."""
    for row, patch in enumerate(best_patch):
        if patch < 0:
            continue
        facing, (hsml, curvature, middle) = row_of(patch_normal, patch), row_of(shape, patch)
        gap = offset(row_of(patch_position, patch), row_of(position, row), period)
        above = dot(gap, facing)
        across = plus(gap, times(facing, -above))
        normal[row, 0], normal[row, 1], normal[row, 2] = unit_vector(
            plus(facing, times(across, curvature))
        )
        height[row] = (above + curvature * dot(across, across) / 2 - middle) / hsml
