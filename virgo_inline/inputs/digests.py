"""Numbers that tell one input, or one particle, from another, in any order and on any ranks."""

from collections.abc import Mapping

import numpy as np

from ..geometry.hashing import hash_columns, hash_values, warm_up
from ..geometry.threads import in_small_parts
from ..parallel.ranks import Ranks
from .gas import unsigned

BITS = 53  # that JSON's numbers hold everywhere


def digest_fields(
    columns: Mapping[str, np.ndarray], anchor: str, names: list[str], ranks: Ranks
) -> dict[str, int]:
    """A digest for each of the `names`, tied to `anchor`, whose own comes first. Collective."""
    ranks.fill_cache(warm_up)
    names = sorted(names, key=lambda name: name != anchor)

    def digests(part: slice) -> np.ndarray:
        sums = np.zeros(len(names), np.uint64)
        if part.stop:
            odd = _hashed(columns[anchor][part]) | np.uint64(1)
            for place, name in enumerate(names):
                if name in columns:
                    sums[place] = (
                        odd.sum() if name == anchor else odd @ _hashed(columns[name][part])
                    )
        return sums

    sums = np.sum(in_small_parts(digests, len(columns[anchor])), 0)
    return dict(zip(names, (ranks.reduce(sums) >> np.uint64(64 - BITS)).tolist(), strict=True))


def _hashed(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f":
        return hash_columns(*values.reshape(len(values), -1).T)
    if values.ndim > 1:  # positions on a lattice
        return _hashed(values.astype(np.float64))
    return hash_values(values, 1)


def tie_breakers(ids: np.ndarray, position: np.ndarray) -> np.ndarray:
    """A uint64 for each particle that is its own, also where IDs repeat."""
    return unsigned(ids) + hash_columns(*position.T)
