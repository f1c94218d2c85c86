"""The labelled subset that classifiers learn from, and how it is drawn from all ranks."""

from dataclasses import dataclass

import numpy as np

from virgo_inline.fields import NEEDED
from virgo_inline.geometry.hashing import hash_values
from virgo_inline.inputs.gas import Gas
from virgo_inline.parallel.ranks import Ranks


@dataclass(frozen=True)
class Subset:
    """Labelled detections in random order.

    Attributes
    ----------
    gas, front : the particles, and each one's front or -1
    rejected : particles set aside before labelling; they teach "no front", and are never tested on
    hsml, length_in_cm : the snapshot's typical smoothing length, and its unit where that is known
    """

    gas: Gas
    front: np.ndarray
    rejected: Gas
    hsml: float | None = None
    length_in_cm: float | None = None


def raw_rows(gas: Gas) -> np.ndarray:
    """The `(n, 6)` input of the models, rounded as the runtime rounds it."""
    return np.hstack([gas.position, gas.normal]).astype(np.float32).astype(np.float64)


def lottery(ids: np.ndarray, seed: int) -> np.ndarray:
    """A number in [0, 1) for each ID, the same on whichever rank and row the particle lies."""
    mixed = hash_values(ids + np.random.default_rng(seed).integers(2**64, dtype=np.uint64))
    return (mixed >> np.uint64(11)) / 2.0**53


def draw(
    gas: Gas, chance: np.ndarray | float, seed: int, ranks: Ranks, *extra: np.ndarray
) -> tuple[Gas, list[np.ndarray]]:
    """Collect each particle with its `chance` on rank 0, shuffled, with `extra` columns."""
    tickets = lottery(gas.id, seed)
    chosen = np.flatnonzero(tickets < chance)
    sample = Gas.of({name: ranks.gather(gas.columns[name][chosen]) for name in NEEDED})
    order = np.lexsort((*sample.position.T, lottery(sample.id, seed + 1)))
    return sample.take(order), [ranks.gather(values[chosen])[order] for values in extra]
