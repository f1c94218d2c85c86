"""Sorting the keys of all ranks, none of which holds them all."""

import numpy as np

from ..tables import distinct_of
from .ranks import Ranks
from .route import Route

SAMPLE_PER_RANK = 32


def places_of(keys: np.ndarray, ranks: Ranks) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each key's place among all ranks' distinct ones. Collective.

    Also returns a run of those distinct keys, which this rank is given, and their places.
    """
    own, place = distinct_of(keys)
    sample = np.sort(ranks.gather(own[:: len(own) // SAMPLE_PER_RANK + 1]))
    cuts = ranks.from_first(
        lambda: sample[np.arange(1, ranks.size if len(sample) else 0) * len(sample) // ranks.size]
    )
    route = Route(ranks, np.searchsorted(cuts, own))
    distinct, places = np.unique(route.send(own), return_inverse=True)
    first, _ = ranks.offset(len(distinct))
    return route.reply(first + places)[place], distinct, first + np.arange(len(distinct))


def as_one_key(*columns: np.ndarray) -> np.ndarray:
    """Bytes that sort as the rows of some unsigned columns do."""
    return (
        np.column_stack([each.astype(np.uint64) for each in columns])
        .astype(">u8")
        .view(f"S{8 * len(columns)}")[:, 0]
    )
