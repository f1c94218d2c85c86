"""Association rules from transactions."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..toml import Checked, setting
from .fp_growth import Itemset, TooManyError, frequent_itemsets

ROUNDING = 1e-12  # so that 40% of 10 is 4, and 4 of 5 is 80%


@dataclass(frozen=True)
class Thresholds(Checked):
    """Which association rules are wanted. Values equal to a threshold pass it.

    Parameters
    ----------
    min_support, min_count : float, int
        The share and the number of transactions that must hold all of a rule's items.
    min_confidence : float
        The share of those with the antecedent that must hold the consequent too.
    max_length : int
        The most items on both sides together. 0 is any number.
    limit : int
        More itemsets or rules than this are refused.

    Examples
    --------
    >>> Thresholds(min_support=0.4).min_confidence
    0.8
    """

    min_support: float = setting(0.0, high=1)
    min_count: int = setting(1, low=1)
    min_confidence: float = setting(0.8, high=1)
    max_length: int = setting(0)
    limit: int = setting(2_000_000, low=1)


class Rule(NamedTuple):
    """Of the transactions that hold the antecedent, a share `confidence` hold the consequent."""

    antecedent: frozenset
    consequent: frozenset
    shared: int
    support: float
    confidence: float
    lift: float


def mine_rules(
    transactions: Iterable[Iterable[Hashable]],
    thresholds: Thresholds = Thresholds(),
    weights: Iterable[int] | None = None,
) -> list[Rule]:
    """Find all association rules that reach the thresholds, by FP-growth.

    Parameters
    ----------
    transactions : iterable of iterables
        The items of each transaction, which may be anything hashable.
    thresholds : Thresholds
    weights : iterable of int, optional
        How often each transaction occurs. By default, once.

    Returns
    -------
    list of Rule

    Examples
    --------
    >>> (rule,) = mine_rules(["ab", "ab", "b"], Thresholds(min_confidence=0.9))
    >>> set(rule.antecedent), set(rule.consequent), rule.shared
    ({'a'}, {'b'}, 2)
    """
    baskets, distinct = [frozenset(each) for each in transactions], Counter[frozenset]()
    for basket, weight in zip(
        baskets, [1] * len(baskets) if weights is None else weights, strict=True
    ):
        distinct[basket] += weight
    occurrences = Counter[Hashable]()
    for basket, weight in distinct.items():
        occurrences.update(dict.fromkeys(basket, weight))
    names, total = [name for name, _ in occurrences.most_common()], distinct.total()
    numbers = {name: number for number, name in enumerate(names)}
    counts = frequent_itemsets(
        [
            (tuple(sorted(map(numbers.__getitem__, each))), weight)
            for each, weight in distinct.items()
        ],
        max(thresholds.min_count, math.ceil(thresholds.min_support * total * (1 - ROUNDING))),
        thresholds.max_length or len(names),
        thresholds.limit,
    )
    sides: list[tuple[Itemset, Itemset, int]] = []
    for itemset, shared in counts.items():
        most = shared / max(thresholds.min_confidence, ROUNDING) * (1 + ROUNDING)
        for antecedent, consequent in _splits(itemset, (), 0, counts, most):
            sides.append((antecedent, consequent, shared))
            if len(sides) > thresholds.limit:
                raise TooManyError.of("rules", thresholds.limit)
    used = {side for rule in sides for side in rule[:2]}
    named = {side: frozenset(map(names.__getitem__, side)) for side in used}
    return [
        Rule(
            named[antecedent],
            named[consequent],
            shared,
            support=shared / total,
            confidence=shared / counts[antecedent],
            lift=shared * total / (counts[antecedent] * counts[consequent]),
        )
        for antecedent, consequent, shared in sides
    ]


def _splits(
    antecedent: Itemset, consequent: Itemset, first: int, counts: dict[Itemset, int], most: float
) -> Iterator[tuple[Itemset, Itemset]]:
    """Move items to the right while the left is rare enough. Each move lowers the confidence."""
    for place in range(first, len(antecedent) if len(antecedent) > 1 else 0):
        left = antecedent[:place] + antecedent[place + 1 :]
        if counts[left] <= most:
            right = (*consequent, antecedent[place])
            yield left, right
            yield from _splits(left, right, place, counts, most)
