"""How well found labels give true ones. Truth -1 is no front, and -2 is not scored."""

from dataclasses import dataclass, field

import numpy as np


def match_fronts(truth: np.ndarray, found: np.ndarray) -> tuple[float, dict[int, int]]:
    """The panoptic quality, and the found front of each true one that has a match.

    Two fronts match if they share over half of their union. The quality is the sum of those
    shares, over the mean of the numbers of true and of found fronts.
    """
    scored = truth != -2
    pairs, shared = np.unique((truth[scored] + 1) * 2**32 + found[scored] + 1, return_counts=True)
    true, guess = np.divmod(pairs, 2**32)
    true_sizes, all_sizes = np.bincount(true, shared), np.bincount(found + 1)
    sizes = np.bincount(guess, shared, len(all_sizes))
    overlap = shared / (true_sizes[true] + sizes[guess] - shared)
    matched = (overlap > 0.5) & (true > 0) & (guess > 0)
    counts = (sizes > 0) & (2 * sizes >= all_sizes)  # not one that lies mostly where truth is -2
    counts[guess[matched]] = True
    fronts = np.count_nonzero(true_sizes[1:]) + np.count_nonzero(counts[1:])
    quality = 2 * overlap[matched].sum() / fronts if fronts else 1.0
    matches = zip((true[matched] - 1).tolist(), (guess[matched] - 1).tolist(), strict=True)
    return float(quality), dict(matches)


@dataclass
class SeriesScore:
    """The quality of each output, and how often a front's ID has changed or passed to another."""

    qualities: list[float] = field(default_factory=list)
    injecting: list[float] = field(default_factory=list)  # the share of the clutter, by output
    switches: int = 0
    id_of: dict[int, int] = field(default_factory=dict)
    front_of: dict[int, int] = field(default_factory=dict)

    def add(self, truth: np.ndarray, found: np.ndarray) -> None:
        quality, matches = match_fronts(truth.astype(np.int64), found.astype(np.int64))
        self.qualities.append(quality)
        for front, shock_id in matches.items():
            before = self.id_of.get(front, shock_id), self.front_of.get(shock_id, front)
            self.switches += before != (shock_id, front)
            self.id_of[front], self.front_of[shock_id] = shock_id, front
