"""The three figures of the merger-tree paper, as tables."""

import numpy as np

from ..errors import AnyPath
from ..rules.mining import Thresholds
from ..tables import table
from .forest import Forest
from .long_rules import mine_histories

CONFIDENCE_BINS = 20


def confidence_histograms(forest: Forest) -> np.ndarray:
    """How many rules from each output to the next have each confidence: the paper's figure 3."""
    numbers, rules = forest.outputs["number"], forest.rules
    start, end = (
        np.searchsorted(numbers, forest.halos["output"][rules[side]])
        for side in ("earlier", "later")
    )
    slot = np.minimum(rules["confidence"] * CONFIDENCE_BINS + 1e-9, CONFIDENCE_BINS - 1).astype(int)
    cells = (len(numbers) - 1) * CONFIDENCE_BINS
    counts = np.bincount((start * CONFIDENCE_BINS + slot)[end == start + 1], minlength=cells)
    start, slot = np.divmod(np.arange(cells), CONFIDENCE_BINS)
    return table(
        earlier_output=numbers[start],
        output=numbers[start + 1],
        low=slot / CONFIDENCE_BINS,
        high=(slot + 1) / CONFIDENCE_BINS,
        rules=counts,
    )


def accretion_histories(forest: Forest) -> np.ndarray:
    """The main branch of each halo of the last output: the paper's figure 4."""
    halos, heir = forest.halos, np.full(len(forest.halos), -1)
    has_main = np.flatnonzero(halos["main_progenitor"] >= 0)
    heir[halos["main_progenitor"][has_main]] = has_main
    final = forest.follow(heir)
    rows = np.flatnonzero(halos["output"][final] == forest.outputs["number"][-1])
    rows = rows[np.lexsort((-rows, final[rows]))]
    branch, final = halos[rows], halos[final[rows]]
    by_mass = branch["mass"] / np.maximum(final["mass"], 1e-300)
    return table(
        final_halo=final["id"],
        output=branch["output"],
        time=branch["time"],
        halo=branch["id"],
        particles=branch["particles"],
        mass=branch["mass"],
        share_of_final=np.where(by_mass > 0, by_mass, branch["particles"] / final["particles"]),
    )


def binned_rules(run: AnyPath, forest: Forest) -> np.ndarray:
    """From the sizes of the first haloes to those of the last: the paper's figure 5."""
    ends = forest.halos["output"][[0, -1]].tolist() if len(forest.halos) else None
    rules = mine_histories(run, ends, Thresholds(min_confidence=0, max_length=2), "particles")
    rows = [
        (*start, *end, *rule[2:])
        for rule in rules
        for start in rule.antecedent
        for end in rule.consequent
        if start.output < end.output
    ]
    names = "earlier_output,earlier_low,earlier_high,output,low,high,shared,support,confidence,lift"
    return np.array(rows, list(zip(names.split(","), "lddlddlddd", strict=True)))
