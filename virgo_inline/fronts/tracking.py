"""Give this refresh's groups their IDs, and record what became of the earlier fronts.

This works on tables with a row per front, on one rank.
"""

from typing import NamedTuple

import numpy as np

from ..store.schemas import EVENT, TRACK
from .state import FrontState
from .thresholds import (
    DRIFT_PENALTY,
    LEAST_OVERLAP,
    MEMORY,
    MOST_MISSED_OUTPUTS,
    MOST_MISSED_REFRESHES,
    POSITION_ERROR,
)

SOURCES = LIVE, MISSED, MODEL = range(3)  # where a candidate ID is from, in order of preference

Event = tuple[float, str, int, int]


class Groups(NamedTuple):
    """This refresh's fronts before they have IDs, largest first."""

    area: np.ndarray  # in smoothing lengths squared
    hsml: np.ndarray
    strength: np.ndarray  # Mach - 1
    is_accretion: np.ndarray


class Overlaps(NamedTuple):
    """A row for each group and each ID that some of its patches point to."""

    group: np.ndarray
    source: np.ndarray
    shock_id: np.ndarray
    area: np.ndarray
    # Sums over those patches of m x m and of m * travel, where m is (1, normal): a linear fit.
    products: np.ndarray
    travel: np.ndarray


def track(
    state: FrontState, groups: Groups, overlaps: Overlaps, time: float, is_output: bool
) -> tuple[np.ndarray, FrontState]:
    """Each group's ID, and the new state without its patches."""
    before = {int(each["shock_id"]): each for each in state.tracks}
    order = np.lexsort((overlaps.shock_id, overlaps.group, -overlaps.area, overlaps.source))
    strong = [row for row in order if _is_strong(row, groups, overlaps, before)]
    ids, inherited = np.full(len(groups.area), -1), {}
    for row in strong:
        group, shock_id = overlaps.group[row], int(overlaps.shock_id[row])
        if ids[group] < 0 and shock_id not in inherited:
            ids[group], inherited[shock_id] = shock_id, row
    fresh = np.flatnonzero(ids < 0)
    ids[fresh] = state.next_id + np.arange(len(fresh))

    # Reversed, so that the largest overlap of each is the one that stays.
    live = [row for row in reversed(strong) if overlaps.source[row] == LIVE]
    parent = {overlaps.group[row]: int(overlaps.shock_id[row]) for row in live}
    heir = {int(overlaps.shock_id[row]): int(ids[overlaps.group[row]]) for row in live}
    found, events = np.zeros(len(ids), TRACK), list[Event]()
    found["shock_id"], found["seen"], found["speed_error"] = ids, time, np.inf
    found["span"], found["smoothing_length"] = np.sqrt(groups.area) * groups.hsml, groups.hsml
    found["strength"], found["is_accretion"] = groups.strength, groups.is_accretion
    for group, (shock_id, new) in enumerate(zip(ids.tolist(), found, strict=True)):
        if shock_id in before:
            _update_motion(new, before[shock_id], overlaps, inherited[shock_id])
            if before[shock_id]["missed_refreshes"]:
                events.append((time, "return", shock_id, -1))
        elif group in parent:
            _copy_motion(new, before[parent[group]])
            events.append((time, "split", shock_id, parent[group]))
        else:
            events.append((time, "birth", shock_id, -1))
    missed = state.tracks[~np.isin(state.tracks["shock_id"], ids)]
    tracks = np.concatenate([found, _remember(missed, heir, time, is_output, events)])
    return ids, FrontState(
        time=time,
        next_id=state.next_id + len(fresh),
        tracks=tracks[np.argsort(tracks["shock_id"])],
        events=np.concatenate([state.events, np.array(events, EVENT)]),
        last_output=state.last_output,
    )


def _is_strong(row: int, groups: Groups, overlaps: Overlaps, before: dict) -> bool:
    area = groups.area[overlaps.group[row]]
    if overlaps.source[row] == MODEL:
        return bool(overlaps.area[row] > area / 2)
    old = before[int(overlaps.shock_id[row])]
    return bool(
        overlaps.area[row] > LEAST_OVERLAP * min(area, (old["span"] / old["smoothing_length"]) ** 2)
    )


def _remember(
    missed: np.ndarray, heir: dict[int, int], time: float, is_output: bool, events: list[Event]
) -> np.ndarray:
    """The missed tracks that may still return. What happens to them is added to `events`."""
    for old in missed:
        if not old["missed_refreshes"]:
            shock_id = int(old["shock_id"])
            old["merged"] = shock_id in heir
            event = "merger" if old["merged"] else "missed"
            events.append((time, event, shock_id, heir.get(shock_id, -1)))
    missed["missed_refreshes"] += 1
    missed["missed_outputs"] += is_output
    forgotten = missed["missed_outputs"] > MOST_MISSED_OUTPUTS
    forgotten |= missed["missed_refreshes"] > MOST_MISSED_REFRESHES
    dead = missed[forgotten & (missed["merged"] == 0)]
    events += [(old["seen"], "death", old["shock_id"], -1) for old in dead]
    return missed[~forgotten]


def _copy_motion(new: np.void, old: np.void) -> None:
    for name in ("speed", "drift", "speed_error", "growth", "window"):
        new[name] = old[name]


def _update_motion(new: np.void, old: np.void, overlaps: Overlaps, row: int) -> None:
    """Take the means of speed and growth over the time in which the front went its last MEMORY.

    One short interval is mostly noise. But the errors of consecutive ones cancel in such a mean.
    """
    _copy_motion(new, old)
    elapsed = float(new["seen"] - old["seen"])
    if elapsed <= 0:
        return
    products = overlaps.products[row]
    penalty = np.diag([0, 1, 1, 1]) * (DRIFT_PENALTY[0] * products[0, 0] + DRIFT_PENALTY[1])
    fit = (
        np.linalg.solve(products + penalty, overlaps.travel[row])
        * old["smoothing_length"]
        / elapsed
    )
    travelled = max(abs(old["speed"]), abs(fit[0])) * elapsed / new["smoothing_length"]
    new["window"] = old["window"] * np.exp(-travelled / MEMORY) + elapsed
    weight = elapsed / new["window"]
    new["speed"] += weight * (fit[0] - old["speed"])
    new["drift"] += weight * (fit[1:] - old["drift"])
    new["speed_error"] = POSITION_ERROR * new["smoothing_length"] / new["window"]
    if old["strength"] > 0 and not new["is_accretion"]:  # the web has no one trend
        growth = np.log(new["strength"] / old["strength"]) / elapsed
        new["growth"] += weight * (growth - old["growth"])
