"""From the rules between pairs of haloes to hosts, descendants and main progenitors.

Each rank has a run of the rows of each output's table of haloes. All functions that are given a
`Numbering` of those are collective.
"""

from typing import NamedTuple

import numpy as np

from ..parallel.ranks import Ranks
from ..parallel.route import Numbering
from ..settings import HaloSettings
from ..store.folder import Output
from ..store.halo_schemas import MAIN, NONE, PROGENITOR, RULE

# Beside the share of its core, so that a halo surely goes where over three quarters of that goes.
MERIT_WEIGHT = 0.5


class Past(NamedTuple):
    """This rank's share of an earlier output's haloes, and what has become of them since."""

    number: int
    halos: np.ndarray
    numbering: Numbering
    score: np.ndarray  # of each one's link to its descendant, 0 without; infinite if it is main


def past_of(output: Output, since: list[np.ndarray], ranks: Ranks) -> Past:
    """Look up an output's haloes in this rank's rules of the outputs that follow it, in order."""
    halos = output.share("halos", ranks)
    numbering, score = Numbering(ranks, len(halos)), np.zeros(len(halos))
    for rules in since:
        links = rules[(rules["earlier_output"] == output.number) & (rules["link"] != NONE)]
        values, rows = numbering.collect(
            links["earlier"], np.where(links["link"] == MAIN, np.inf, _score(links))
        )
        score[rows] = values
    return Past(output.number, halos, numbering, score)


def link(
    past: Past,
    halos: np.ndarray,
    numbering: Numbering,
    pairs: np.ndarray,
    counts: np.ndarray,
    settings: HaloSettings,
) -> tuple[np.ndarray, np.ndarray]:
    """The rules from this rank's earlier haloes, and its own rows that get a progenitor by them.

    `counts` has the particles that each pair shares, and those of them in the earlier one's core.
    Each earlier halo goes to the later one of highest score. One that has gone into another halo
    already is taken back from it only if it was not that one's main progenitor, and fits better
    here: the finder lost it in its host for a while. The later haloes get their `history`.
    """
    rules, earlier = np.zeros(len(pairs), RULE), pairs[:, 0] - past.numbering.first
    (shared, in_core), core = counts.T, past.halos["core"][earlier]
    rules["earlier_output"], rules["shared"] = past.number, shared
    rules["earlier"], rules["later"] = pairs.T
    particles, level = _sizes_and_levels(halos, numbering, pairs[:, 1])
    rules["merit"] = shared**2.0 / (past.halos["particles"][earlier] * particles)
    rules["core_share"] = in_core / np.where(core > 0, core, np.nan)
    rules = rules[(past.halos["level"][earlier] == level) & (_score(rules) > past.score[earlier])]
    links = best_of_each(rules["earlier"], -_score(rules), rules["later"])
    route, earlier = (
        numbering.route(rules["later"][links]),
        rules["earlier"][links] - past.numbering.first,
    )
    chosen, kind = route.send(rules[links]), np.full(len(route.sources), PROGENITOR)
    history = route.send(past.halos["history"][earlier] + past.halos["particles"][earlier])
    # Of two cores that have merged, the one with more behind it goes on, as in SubLink: just
    # before, a finder often gives the envelope of the larger to the smaller.
    claim = np.where(chosen["core_share"] > 0, history, 0)
    claim = chosen["shared"] if settings.main_progenitor == "count" else claim
    main = best_of_each(chosen["later"], -claim, -chosen["merit"], chosen["earlier"])
    kind[main], linked = MAIN, chosen["later"][main] - numbering.first
    rules["link"][links], halos["history"][linked] = route.reply(kind), history[main]
    return rules, linked


def _score(rules: np.ndarray) -> np.ndarray:
    """How well each rule's later halo continues its earlier one."""
    return np.fmax(rules["core_share"], 0) + MERIT_WEIGHT * rules["merit"]


def find_host_halos(
    halos: np.ndarray, numbering: Numbering, pairs: np.ndarray, shared: np.ndarray, least: float
) -> None:
    """Give each halo as `host` the smallest larger one that holds a share `least` of it."""
    inner, outer = pairs[:, 0] - numbering.first, pairs[:, 1]
    own, (particles, _) = halos["particles"][inner], _sizes_and_levels(halos, numbering, outer)
    # Of two equal ones the first is the host, and groups come before subhaloes.
    is_larger = (particles > own) | ((particles == own) & (outer < pairs[:, 0]))
    rows = np.flatnonzero(is_larger & (shared / own >= least))
    rows = rows[best_of_each(inner[rows], particles[rows], -outer[rows])]
    halos["host"][inner[rows]] = outer[rows]
    halos["host_confidence"][inner[rows]] = shared[rows] / own[rows]


def _sizes_and_levels(halos: np.ndarray, numbering: Numbering, rows: np.ndarray) -> np.ndarray:
    return numbering.fetch(rows, np.column_stack([halos["particles"], halos["level"]])).T


def best_of_each(groups: np.ndarray, *ranking: np.ndarray) -> np.ndarray:
    """For each group, the row that is lowest by the first ranking, then by the next."""
    order = np.lexsort((*reversed(ranking), groups))
    return order[np.flatnonzero(np.diff(groups[order], prepend=-1))]
