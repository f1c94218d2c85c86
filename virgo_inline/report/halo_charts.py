"""Charts of the merger trees, with the three figures of the merger-tree paper."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..results import tree_figures
from ..results.forest import Forest
from ..results.run import Run
from .drawing import COLOURS, legend, logarithmic, panels, shade, some

MOST_TREES, MOST_BRANCHES, MOST_HISTORIES = 3, 60, 8


def trees(run: Run) -> Figure:
    """The trees of the last output's largest haloes. A dot's area shows its particles."""
    forest = run.forest
    roots = _largest(forest, MOST_TREES)
    figure, row = panels(*[("", "output")] * max(len(roots), 1), height=4)
    for axes, root in zip(row, roots, strict=False):
        column = _columns(forest, root)
        rows, output = np.array(list(column)), forest.halos["output"]
        heirs = forest.halos["descendant"][rows]
        lines = [
            [(column[each], output[each]), (column[heir], output[heir])]
            for each, heir in zip(rows, heirs, strict=True)
            if each != root
        ]
        axes.add_collection(LineCollection(lines, colors="0.7", linewidths=0.8, zorder=0))
        places, sizes = np.array(list(column.values())), forest.halos["particles"][rows]
        colours = np.where(places == 0, COLOURS[3], COLOURS[0])
        axes.scatter(places, output[rows], s=3 + 160 * sizes / sizes.max(), c=colours, linewidths=0)
        axes.set(title=f"halo {forest.halos['id'][root]}", xticks=[])
        axes.margins(0.1)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines["bottom"].set_visible(False)
    return figure


def papers_figures(run: Run) -> Figure:
    """Confidence histograms, accretion histories, and rules between bins of size."""
    forest = run.forest
    figure, (first, second, third) = panels(
        ("confidence", "rules"),
        ("time", "share of the final mass"),
        ("particles of the first halo", "particles of the last halo"),
    )
    histograms = tree_figures.confidence_histograms(forest)
    numbers = some(np.unique(histograms["output"]), 4)
    for place, number in enumerate(numbers):
        own = histograms[histograms["output"] == number]
        label, colour = f"{own['earlier_output'][0]} to {number}", shade(place, len(numbers))
        first.stairs(own["rules"], np.r_[0, own["high"]], color=colour, lw=1.5, label=label)
    legend(first, "outputs")
    histories = tree_figures.accretion_histories(forest)
    for name in forest.halos["id"][_largest(forest, MOST_HISTORIES)]:
        own = histories[histories["final_halo"] == name]
        second.plot(own["time"], own["share_of_final"], ".-", lw=1)
    rules = tree_figures.binned_rules(run.path, forest)
    if len(rules):
        across, up = (
            np.sqrt(rules[f"{side}low"] * rules[f"{side}high"]) for side in ("earlier_", "")
        )
        dots = third.scatter(
            across, up, s=14, c=rules["confidence"], marker="s", cmap="viridis_r", vmin=0, vmax=1
        )
        logarithmic(third, "x", "y")
        figure.colorbar(dots, label="confidence")
    return figure


def _largest(forest: Forest, count: int) -> np.ndarray:
    halos = forest.halos
    rows = np.flatnonzero((halos["output"] == forest.outputs["number"][-1]) & (halos["host"] < 0))
    return rows[np.argsort(-halos["particles"][rows], kind="stable")[:count]]


def _columns(forest: Forest, root: int) -> dict[int, int]:
    """A column for each halo of a tree's largest branches, on either side of the main one."""
    column, pending = dict[int, int](), [root]
    for count in range(MOST_BRANCHES):
        if not pending:
            break
        pending.sort(key=lambda row: forest.halos["particles"][row])
        for row in forest.main_branch(pending.pop()).tolist():
            column[row] = (count + 1) // 2 * (-1) ** count
            pending += forest.progenitors(row)["earlier"][1:].tolist()
    return column
