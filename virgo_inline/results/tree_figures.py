"""The three figures of the merger-tree paper, as tables."""

import numpy as np

from ..geometry.compiled import kernel, plain
from ..halos.histories import Histories, nesting_of, shared_pairs
from ..halos.stage import MEMBERS, stored_histories
from ..parallel.ranks import Ranks
from ..store.folder import Output
from ..tables import table
from .branches import clocks, sizes_of
from .lineage import Lineage
from .long_rules import BINS, binned

CONFIDENCE_BINS = 20


def confidence_histogram(lineage: Lineage, place: int, rules: np.ndarray) -> np.ndarray:
    """How many of an output's rules from the one before have each confidence: figure 3."""
    confidence = rules["confidence"][rules["earlier"] >= lineage.first[place - 1]]
    slots = np.minimum(confidence * CONFIDENCE_BINS + 1e-9, CONFIDENCE_BINS - 1).astype(int)
    slot, numbers = np.arange(CONFIDENCE_BINS), lineage.outputs["number"]
    return table(
        earlier_output=np.full(CONFIDENCE_BINS, numbers[place - 1]),
        output=np.full(CONFIDENCE_BINS, numbers[place]),
        low=slot / CONFIDENCE_BINS,
        high=(slot + 1) / CONFIDENCE_BINS,
        rules=np.bincount(slots, minlength=CONFIDENCE_BINS),
    )[: None if place else 0]


def accretion_histories(
    lineage: Lineage, place: int, halos: dict[str, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """An output's haloes on the main branches of the last one's, and which those are: figure 4."""
    final = lineage.nodes["final"][lineage.rows(place)]
    rows = np.flatnonzero(final >= 0)
    more = [*clocks(lineage.outputs)[1:], *{"mass_msun"} & set(halos)]
    return final[rows] - lineage.first[-2], table(
        final_halo=lineage.nodes["id"][final[rows]],
        **{name: halos[name][rows] for name in ("output", "time")},
        halo=halos["id"][rows],
        **{name: halos[name][rows] for name in ("particles", "mass")},
        share_of_final=np.divide(
            *sizes_of(lineage.nodes, lineage.first[place] + rows, final[rows])
        ),
        **{name: halos[name][rows] for name in more},
    )


def binned_rules(lineage: Lineage) -> np.ndarray:
    """From the sizes of the first haloes to those of the last: figure 5.

    These are the rules of two items that `mine_histories` gives by particles, counted directly.
    """
    filled = np.flatnonzero(np.diff(lineage.first))
    ends = [lineage.stored[place] for place in filled[[0, -1]]] if len(filled) > 1 else []
    pairs, shared, total = np.empty((0, 2), int), np.empty(0, int), 1
    edges, counts = np.empty(0), np.empty((2, 0))
    if ends:
        edges, bins = binned([output.table("halos")["particles"].clip(1) for output in ends], BINS)
        both = [_in_bins(output, own) for output, own in zip(ends, bins, strict=True)]
        pairs, shared, in_both = shared_pairs(both[0], both[1])
        order, total = (
            np.lexsort(pairs.T[::-1]),
            sum(nesting_of(each)[0] for each in both) - in_both,
        )
        pairs, shared = pairs[order], shared[order]
        counts = np.array([np.bincount(each.code, minlength=2 * BINS)[::2] for each in both])
    (start, end), numbers = pairs.T, [output.number for output in ends] or [0, 0]
    return table(
        earlier_output=np.full(len(pairs), numbers[0]),
        earlier_low=edges[start],
        earlier_high=edges[start + 1],
        output=np.full(len(pairs), numbers[1]),
        low=edges[end],
        high=edges[end + 1],
        shared=shared,
        support=shared / total,
        confidence=shared / counts[0, start],
        lift=shared / counts[0, start] * total / counts[1, end],
    )


def _in_bins(output: Output, bins: np.ndarray) -> Histories:
    """An output's memberships, with bins in place of haloes."""
    particle, code = stored_histories(output, MEMBERS, output.record(), Ranks())
    ids, codes = np.empty_like(particle), np.repeat(2 * bins, 2).astype(np.int32)[code]
    kept = _each_bin_once(plain(particle, np.uint64), ids, codes)
    return Histories(ids[:kept], codes[:kept])


@kernel
def _each_bin_once(particle: np.ndarray, ids: np.ndarray, codes: np.ndarray) -> int:
    """Move the rows that stay to the front of `ids` and `codes`, and count them."""
    kept = met = 0
    for row in range(len(particle)):
        met *= row > 0 and particle[row] == particle[row - 1]  # a bit for each of the few BINS
        bit = 1 << (codes[row] >> 1)
        ids[kept], codes[kept] = particle[row], codes[row]
        kept, met = kept + (not met & bit), met | bit
    return kept
