"""The paper's general mining: each particle's history over some outputs is one transaction."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..errors import AnyPath, VirgoError
from ..geometry.hashing import hash_values
from ..halos.histories import sort_pairs
from ..parallel.ranks import Ranks
from ..parallel.route import Route
from ..progress import doing
from ..rules.fp_growth import TooManyError
from ..rules.mining import Rule, Thresholds, mine_rules
from ..store.folder import HALOS, Output, required_outputs

BINS = 40


class Halo(NamedTuple):
    """An item: the particle was in this halo."""

    output: int
    id: int

    def __str__(self) -> str:
        return f"{self.output}:{self.id}"


class Bin(NamedTuple):
    """An item: the particle was in a halo whose property was from `low` up to `high`."""

    output: int
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.output}:{self.low:.6g}..{self.high:.6g}"


@doing("mining rules")
def mine_histories(
    run: AnyPath,
    numbers: Sequence[int] | None,
    thresholds: Thresholds,
    by: str | None = None,
    bins: int = BINS,
    ranks: Ranks | None = None,
) -> list[Rule]:
    """The rules among the haloes of some outputs, or of all, on rank 0. Collective.

    With `by`, "particles" or "mass", the items are `bins` logarithmic bins of that property.
    """
    ranks = ranks or Ranks()
    outputs = ranks.from_first(lambda: _chosen(run, numbers))
    items, item_of = ranks.from_first(lambda: _items(outputs, by, bins))
    particle = np.concatenate([output.share("members", ranks) for output in outputs])
    item = np.concatenate(
        [
            known[output.share("member_codes", ranks) >> 1]
            for output, known in zip(outputs, item_of, strict=True)
        ]
    )
    route = Route(
        ranks, (hash_values(particle) % np.uint64(ranks.size)).view(np.int64), to_all=True
    )
    histories = _distinct(*sort_pairs(route.send(particle), route.send(item)))
    flat, lengths, weights = map(ranks.gather, histories)
    _require_few_enough(flat, lengths, weights, thresholds)
    named = [items[each] for each in flat.tolist()]
    baskets = (named[start:end] for start, end in pairwise([0, *np.cumsum(lengths).tolist()]))
    rules = mine_rules(baskets, thresholds, weights.tolist())
    return sorted(rules, key=lambda rule: (sorted(rule.antecedent), sorted(rule.consequent)))


def _require_few_enough(
    items: np.ndarray, lengths: np.ndarray, weights: np.ndarray, thresholds: Thresholds
) -> None:
    """Refuse at once where single histories have too many itemsets.

    Every part of a frequent history is frequent. Those with an item that no other history has are
    that history's alone, so their counts add up.
    """
    least = max(thresholds.min_count, thresholds.min_support * weights.sum())
    history = np.repeat(np.arange(len(lengths)), lengths)
    shared = np.bincount(history, np.bincount(items)[items] > 1, len(lengths)).astype(int)
    most = thresholds.max_length or lengths.max(initial=0)
    counts = {
        n: sum(math.comb(n, k) for k in range(1, min(n, most) + 1))
        for n in {*lengths.tolist(), *shared.tolist()}
    }
    pairs = np.column_stack([lengths, shared])[weights >= least].tolist()
    own = sum(counts[length] - counts[others] for length, others in pairs)
    if own + max((counts[others] for _, others in pairs), default=0) > thresholds.limit:
        raise TooManyError.of("itemsets", thresholds.limit)


def _chosen(run: AnyPath, numbers: Sequence[int] | None) -> list[Output]:
    stored = {output.number: output for output in required_outputs(run, HALOS)}
    if missing := set(numbers or ()) - set(stored):
        raise VirgoError(f"{run}: has no haloes of output {min(missing)}")
    return [stored[number] for number in sorted(set(numbers or stored))]


def _items(
    outputs: list[Output], by: str | None, bins: int
) -> tuple[list[Halo | Bin], list[np.ndarray]]:
    """All items, and for each output each halo's item."""
    values = [output.table("halos")[by or "id"] for output in outputs]
    items, item_of = list[Halo | Bin](), []
    numbers = [np.arange(len(own)) for own in values]
    if by:
        if bins < 1 or not all((own > 0).all() for own in values):
            raise VirgoError(f"bins by {by} need a count of 1 or more, and every halo's {by}")
        edges, numbers = binned(values, bins)
    for output, own, places in zip(outputs, values, numbers, strict=True):
        item_of.append((len(items) + places).astype(np.int32))
        if by:
            items += [Bin(output.number, *ends) for ends in pairwise(edges.tolist())]
        else:
            items += [Halo(output.number, name) for name in own.tolist()]
    return items, item_of


def binned(values: list[np.ndarray], bins: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """The edges of logarithmic bins that span some arrays, and each value's bin."""
    everything = np.concatenate(values)
    low, high = (everything.min(), everything.max()) if len(everything) else (1, 1)
    edges = np.geomspace(low, high * (1 + 1e-9), bins + 1)
    return edges, [np.searchsorted(edges[1:-1], own, "right") for own in values]


def _distinct(particle: np.ndarray, item: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The items of each distinct history in a row, and each one's length and particle count."""
    starts = np.flatnonzero(np.r_[len(particle) > 0, particle[1:] != particle[:-1]])
    # Histories are told apart by a 64-bit hash.
    hashes = np.add.reduceat(hash_values(item.astype(np.uint64) + np.uint64(1)), starts)
    _, first, weights = np.unique(hashes, return_index=True, return_counts=True)
    lengths = np.diff(starts, append=len(particle))[first]
    rows = np.repeat(starts[first] - np.cumsum(lengths) + lengths, lengths) + np.arange(
        lengths.sum()
    )
    return item[rows], lengths, weights
