"""Charts of the fronts, and of what the outputs cost."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..geometry.vectors import shortest
from ..results.run import Run
from ..store.folder import KINDS
from .drawing import COLOURS, legend, logarithmic, panels, shade, some

MOST_TRACKS = 10


def tracks(run: Run) -> Figure:
    """The largest fronts over time."""
    fronts = run.fronts[run.fronts["area"] > 0]
    area, unit = _area(fronts)
    figure, row = panels(
        ("time", f"area ({unit})"),
        ("time", "Mach number"),
        ("time", "path of the centre (input unit)"),
    )
    ids, place = np.unique(fronts["shock_id"], return_inverse=True)
    for shock_id in np.sort(ids[np.argsort(-np.bincount(place, fronts[area]))[:MOST_TRACKS]]):
        own, colour = fronts[fronts["shock_id"] == shock_id], COLOURS[shock_id % 10]
        steps = shortest(np.diff(own["centre"], axis=0, prepend=own["centre"][:1]), run.box())
        path = np.linalg.norm(steps, axis=1).cumsum()
        for axes, values in zip(row, (own[area], own["mach"], path), strict=True):
            axes.plot(own["time"], values, ".-", color=colour, label=str(shock_id))
        row[1].fill_between(
            own["time"], own["mach_p10"], own["mach_p90"], color=colour, alpha=0.12, lw=0
        )
    row[0].set_yscale("log")
    if len(ids):
        figure.legend(
            *row[0].get_legend_handles_labels(),
            title="front",
            loc="outside right upper",
            frameon=False,
        )
    return figure


def mach_distributions(run: Run) -> Figure:
    """Area and dissipation against Mach number, over all shocks of some outputs."""
    bins = run.mach_bins
    area, unit = _area(bins)
    columns = {
        area: f"area per dex ({unit})",
        "dissipated_power_erg_s": "dissipation per dex (erg/s)",
    }
    columns = {name: label for name, label in columns.items() if name in (bins.dtype.names or ())}
    figure, row = panels(*(("Mach number", label) for label in columns.values()))
    numbers = some(np.unique(bins["output"]), 6)
    for place, number in enumerate(numbers):
        own = bins[bins["output"] == number]
        edges = np.unique(np.r_[own["mach_low"], own["mach_high"]].round(9))
        middle = np.sqrt(own["mach_low"] * own["mach_high"])
        for axes, name in zip(row, columns, strict=True):
            totals = np.histogram(middle, edges, weights=np.nan_to_num(own[name]))[0] / np.diff(
                np.log10(edges)
            )
            axes.stairs(totals, edges, color=shade(place, len(numbers)), lw=1.5, label=str(number))
    for axes in row if numbers else ():
        logarithmic(axes, "x")
        axes.set(yscale="log", xlim=(1, 1.2 * bins["mach_high"].max()))
    legend(row[0], "output")
    return figure


def costs(run: Run) -> Figure:
    """Time and memory per output."""
    figure, row = panels(
        ("output", "wall time (s)"), ("output", "peak memory of a rank (MB)"), height=2.6
    )
    for kind in KINDS:
        records = [output.record() for output in run.outputs[kind]]
        for axes, name in zip(row, ("seconds", "peak_megabytes"), strict=True) if records else ():
            axes.plot(run.numbers(kind), [record[name] for record in records], ".-", label=kind)
    for axes in row:
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(row[0])
    return figure


def _area(rows: np.ndarray) -> tuple[str, str]:
    is_physical = "area_kpc2" in (rows.dtype.names or ())
    return ("area_kpc2", "kpc²") if is_physical else ("area", "input unit²")
