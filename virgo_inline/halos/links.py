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
from ..store.schemas import MAIN, NONE, PROGENITOR, RULE


class Past(NamedTuple):
    """This rank's share of an earlier output's haloes, and what has become of them since."""

    number: int
    halos: np.ndarray
    numbering: Numbering
    merit: np.ndarray  # of each one's link to its descendant, 0 without; infinite if it is main


def past_of(output: Output, since: list[np.ndarray], ranks: Ranks) -> Past:
    """Look up an output's haloes in this rank's rules of the outputs that follow it, in order."""
    halos = output.share("halos", ranks)
    numbering, merit = Numbering(ranks, len(halos)), np.zeros(len(halos))
    for rules in since:
        links = rules[(rules["earlier_output"] == output.number) & (rules["link"] != NONE)]
        values, rows = numbering.collect(
            links["earlier"], np.where(links["link"] == MAIN, np.inf, links["merit"])
        )
        merit[rows] = values
    return Past(output.number, halos, numbering, merit)


def link(
    past: Past,
    halos: np.ndarray,
    numbering: Numbering,
    pairs: np.ndarray,
    shared: np.ndarray,
    settings: HaloSettings,
) -> tuple[np.ndarray, np.ndarray]:
    """The rules from this rank's earlier haloes, and its own rows that get a progenitor by them.

    Each earlier halo goes to the later one of highest merit. One that has gone into another halo
    already is taken back from it only if it was not that one's main progenitor, and fits better
    here: the finder lost it in its host for a while.
    """
    rules, earlier = np.zeros(len(pairs), RULE), pairs[:, 0] - past.numbering.first
    rules["earlier_output"], rules["shared"] = past.number, shared
    rules["earlier"], rules["later"] = pairs.T
    particles, level = _sizes_and_levels(halos, numbering, pairs[:, 1])
    rules["merit"] = shared**2.0 / (past.halos["particles"][earlier] * particles)
    rules = rules[(past.halos["level"][earlier] == level) & (rules["merit"] > past.merit[earlier])]
    links = best_of_each(rules["earlier"], -rules["merit"], rules["later"])
    route = numbering.route(rules["later"][links])
    chosen, kind = route.send(rules[links]), np.full(len(route.sources), PROGENITOR)
    count = -chosen["shared"] * (settings.main_progenitor == "count")
    main = best_of_each(chosen["later"], count, -chosen["merit"], chosen["earlier"])
    kind[main] = MAIN
    rules["link"][links] = route.reply(kind)
    return rules, chosen["later"][main] - numbering.first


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
