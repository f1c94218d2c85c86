"""Charts of the merger trees, with the three figures of the merger-tree paper."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..constants import SOLAR_MASS
from ..results import tree_figures
from ..results.forest import Forest, largest
from ..results.run import Run
from .drawing import COLOURS, legend, logarithmic, panels, shade, some

MOST_TREES, MOST_BRANCHES, MOST_HISTORIES = 3, 24, 8
REDSHIFTS = np.array([0, 0.2, 0.5, 1, 2, 3, 5, 10, 20])
LABEL_GAP = 0.07  # between marks of redshift, as a share of their axis
# What a halo's size is shown by: the first of these that is known.
SIZES = {"mass_msun": r"mass ($M_\odot$)", "mass": "mass (input unit)", "particles": "particles"}


def trees(run: Run) -> Figure:
    """The trees of the last output's largest haloes. A dot's area shows its size."""
    forest = Forest.of_largest(run.lineage, MOST_TREES)
    roots, (clock, label) = _roots(forest, MOST_TREES), _clock(forest)
    figure, row = panels(*[("", "")] * max(len(roots), 1), height=4.4)
    halos, mergers = forest.halos, forest.mergers()
    time, size, majors = halos[clock], _size(forest), mergers[mergers["is_major"]]
    for axes, root in zip(row, roots, strict=False):
        column = _columns(forest, root)
        rows, places = np.array(list(column)), np.array(list(column.values()))
        lines = [
            [(column[each], time[each]), (column[heir], time[heir])]
            for each, heir in zip(rows[1:], halos["descendant"][rows[1:]], strict=True)
        ]
        is_major = np.isin(rows[1:], majors["minor"])
        shades, widths = np.where(is_major, "0.15", "0.75"), np.where(is_major, 1.6, 0.8)
        axes.add_collection(LineCollection(lines, colors=shades, linewidths=widths, zorder=0))
        areas = 3 + 200 * halos[size][rows] / halos[size][roots].max()
        colours = np.where(places == 0, COLOURS[3], COLOURS[0])
        axes.scatter(places, time[rows], s=areas, c=colours, linewidths=0)
        axes.set(title=f"halo {halos['id'][root]}\n{_in_words(halos[root], size)}", xticks=[])
        axes.margins(0.1, 0.06)
        axes.sharey(row[0])
        axes.spines["bottom"].set_visible(False)
        axes.spines["left"].set_visible(axes is row[0])
        axes.yaxis.set_visible(axes is row[0])
    row[0].set_ylabel(label)
    if len(majors):
        row[0].plot([], color="0.15", lw=1.6, label="major merger")
        figure.legend(loc="outside lower center", frameon=False)
    _mark_redshifts(row[-1], forest, "right")
    return figure


def papers_figures(run: Run) -> Figure:
    """Confidence histograms, accretion histories, and rules between bins of size."""
    lineage = run.lineage
    forest = Forest.of_largest(lineage, MOST_HISTORIES)
    (clock, label), size, rules = _clock(forest), _size(forest), tree_figures.binned_rules(lineage)
    unit, size_label = 1.0, SIZES[size]
    if size == "mass" and lineage.units.mass_in_g:  # it is little h that is not known
        unit, size_label = lineage.units.mass_in_g / SOLAR_MASS, r"mass ($M_\odot / h$)"
    ends = [
        _moment(forest, each[0]) for each in (rules["earlier_output"], rules["output"]) if len(each)
    ]
    figure, (first, second, third) = panels(
        ("confidence", "rules"),
        (label, size_label),
        (f"particles at {ends[0]}", f"particles at {ends[1]}") if ends else ("", ""),
        height=3.7,
    )
    places = some(range(1, len(forest.outputs)), 4)
    for order, place in enumerate(places):
        own = tree_figures.confidence_histogram(lineage, place, lineage.rules(place))
        name, colour = _moment(forest, own["output"][0]), shade(order, len(places))
        first.stairs(own["rules"], np.r_[0, own["high"]], color=colour, lw=1.5, label=name)
    legend(first, "that end at")
    for root in _roots(forest, MOST_HISTORIES):
        branch = forest.halos[forest.main_branch(root)]
        second.semilogy(branch[clock], branch[size] * unit, ".-", lw=1.2, ms=4)
    _mark_redshifts(second, forest, "top")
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


def _roots(forest: Forest, count: int) -> np.ndarray:
    last = np.flatnonzero(forest.halos["output"] == forest.halos["output"].max(initial=0))
    return last[largest(forest.halos[last], count)]


def _clock(forest: Forest) -> tuple[str, str]:
    """The column that time is shown by, and its label."""
    known = forest.outputs.dtype.names or ()
    if "age_gyr" in known:
        return "age_gyr", "age of the universe (Gyr)" if "redshift" in known else "time (Gyr)"
    return "time", "scale factor" if "redshift" in known else "time"


def _size(forest: Forest) -> str:
    known = [name for name in SIZES if name in (forest.halos.dtype.names or ())]
    return next((name for name in known if (forest.halos[name] > 0).all()), "particles")


def _in_words(halo: np.void, size: str) -> str:
    if size != "mass_msun":
        return f"{halo['particles']:,} particles"
    digits, power = f"{halo[size]:.1e}".split("e")
    return rf"${digits} \times 10^{{{int(power)}}}\,M_\odot$"


def _moment(forest: Forest, number: int) -> str:
    if "redshift" not in (forest.outputs.dtype.names or ()):
        return f"output {number}"
    return (
        f"z = {round(forest.outputs['redshift'][forest.outputs['number'] == number][0], 2) + 0:g}"
    )


def _mark_redshifts(axes: Axes, forest: Forest, side: Literal["top", "right"]) -> None:
    """A second axis along that of time."""
    outputs = forest.outputs
    if "redshift" not in (outputs.dtype.names or ()) or not np.ptp(outputs["time"]):
        return
    time, redshift = outputs[_clock(forest)[0]], outputs["redshift"]
    low, high = redshift[-1] - 1e-6, redshift[0] + 1e-6
    marks = REDSHIFTS[(low <= REDSHIFTS) & (high >= REDSHIFTS)]
    marks = marks if len(marks) > 2 else np.array(MaxNLocator(4).tick_values(low, high))
    marks = marks[(low <= marks) & (marks <= high)]
    places = np.exp(np.interp(-np.log1p(marks), np.log(outputs["time"]), np.log(time)))
    kept: dict[float, str] = {}
    for mark, place in zip(marks, places, strict=True):
        if min(kept, default=np.inf) - place > LABEL_GAP * np.ptp(time):
            kept[place] = f"{mark:.4g}"
    other = axes.secondary_xaxis(side) if side == "top" else axes.secondary_yaxis(side)
    other.set_ticks(list(kept), list(kept.values()))
    (other.set_xlabel if side == "top" else other.set_ylabel)("redshift")


def _columns(forest: Forest, root: int) -> dict[int, int]:
    """A column for each halo of a tree's largest branches, so that no lines cross."""
    halos, pending = forest.halos, [root]
    branches: dict[int, list[int]] = {}  # by their last haloes
    while pending and len(branches) < MOST_BRANCHES:
        pending.sort(key=lambda row: halos["particles"][halos["peak"][row]])
        last = pending.pop()
        branches[last] = forest.main_branch(last).tolist()
        for row in branches[last]:
            pending += forest.progenitors(row)["earlier"][1:].tolist()

    def joining(last: int) -> list[int]:
        """The branches that merge into one, earliest first, and so nearest."""
        merging = (each for each in branches if halos["descendant"][each] in branches[last])
        return sorted(merging, key=lambda row: halos["descendant"][row])

    def outwards(last: int) -> list[int]:
        return [last, *(each for other in joining(last) for each in outwards(other))]

    sides: tuple[list[int], list[int]] = ([], [])
    for other in joining(root):
        min(sides, key=len).extend(outwards(other))
    places = {root: 0} | {
        last: way * place
        for way, side in zip((-1, 1), sides, strict=True)
        for place, last in enumerate(side, 1)
    }
    return {row: place for last, place in places.items() for row in branches[last]}
