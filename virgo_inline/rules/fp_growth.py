"""Frequent itemsets by FP-growth (Han, Pei & Yin 2000), over transactions with weights."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations

from ..errors import VirgoError

Itemset = tuple[int, ...]  # in rising order
Paths = list[tuple[Itemset, int]]


class TooManyError(VirgoError):
    """The answer would pass the limit."""

    @staticmethod
    def of(what: str, limit: int) -> TooManyError:
        return TooManyError(
            f"there are over {limit} {what}, and each further item can double them; raise the "
            "least support or confidence, lower the greatest length, or raise the limit"
        )


def frequent_itemsets(
    paths: Paths, min_count: int, max_length: int, limit: int
) -> dict[Itemset, int]:
    """Each set of up to `max_length` items whose transactions weigh `min_count` or more.

    The tree is smallest if the commonest items have the lowest numbers.
    """
    found: dict[Itemset, int] = {}

    def add(itemset: Itemset, count: int) -> None:
        found[itemset] = count
        # All subsets are frequent too, so one long itemset is enough to know.
        if len(found) > limit or 1 << len(itemset) > limit + 1:
            raise TooManyError.of("frequent itemsets", limit)

    def grow(paths: Paths, suffix: Itemset) -> None:
        room = max_length - len(suffix)
        if len(paths) == 1 and paths[0][1] >= min_count:
            items, weight = paths[0]
            for length in range(min(len(items), room), 0, -1):
                for chosen in combinations(items, length):
                    add(chosen + suffix, weight)
            return
        counts = item_counts(paths)
        frequent = {item for item, count in counts.items() if count >= min_count}
        for item in frequent:
            add((item, *suffix), counts[item])
        if room > 1 and len(frequent) > 1:
            for item, prefixes in _prefix_tree(paths, frequent):
                grow(prefixes, (item, *suffix))

    grow(paths, ())
    return found


def item_counts(paths: Paths) -> Counter[int]:
    """The weight of the transactions that hold each item."""
    counts = Counter[int]()
    for items, weight in paths:
        for item in items:
            counts[item] += weight
    return counts


def _prefix_tree(paths: Paths, frequent: set[int]) -> Iterable[tuple[int, Paths]]:
    """Each item's nodes in the FP-tree, as the path above each node and the weight through it."""
    nodes: defaultdict[int, defaultdict[Itemset, int]] = defaultdict(lambda: defaultdict(int))
    for items, weight in paths:
        kept = tuple(filter(frequent.__contains__, items))
        for depth in range(1, len(kept)):
            nodes[kept[depth]][kept[:depth]] += weight
    return ((item, list(prefixes.items())) for item, prefixes in nodes.items())
