"""Charts of the shocks against time and Mach number, and of what the outputs cost."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..results.emission import POWER
from ..results.run import Run
from ..store.folder import KINDS
from .drawing import legend, logarithmic, panels
from .regions import Subject
from .scales import clock, time_axis

KIND_STYLES: dict[str, dict[str, Any]] = {
    "accretion": {"color": "#1b5e9e", "ls": "-"},
    "internal": {"color": "#111111", "ls": "-"},
    "unresolved": {"color": "#8c6d62", "ls": "--"},
}
POWER_LABELS = {
    "dissipated_power_erg_s": "dissipated power (erg s⁻¹)",
    "proton_power_erg_s": "cosmic-ray protons (erg s⁻¹)",
    POWER: "radio power at 1.4 GHz (W Hz⁻¹)",
}
MOST_IN_POWERS, MOST_TRACKS, MOST_BANDS, MOST_DOTS = 4, 6, 2, 30
DEEPEST = 1e-3  # the least that a logarithmic axis shows, as a share of the most


def powers(subject: Subject) -> Figure | None:
    """The heat, cosmic rays and emission over time of each kind, and of the leading fronts."""
    run = subject.run
    fronts, outputs = run.fronts, run.summary
    names = [name for name in POWER_LABELS if name in (fronts.dtype.names or ())]
    if len(outputs) < 2 or not names:
        return None
    figure, row = panels(*(("", POWER_LABELS[name]) for name in names), height=4.3)
    time, place = clock(run, outputs["time"]), np.searchsorted(outputs["output"], fronts["output"])
    is_accretion, dots = fronts["kind"] == "accretion", _dots(len(outputs))
    leading = subject.fronts["shock_id"][subject.fronts["kind"] != "accretion"][:MOST_IN_POWERS]
    for axes, name in zip(row, names, strict=True):
        values = np.nan_to_num(fronts[name])
        totals = {
            "accretion": np.bincount(place, values * is_accretion, len(outputs)),
            "internal": np.bincount(place, values * ~is_accretion, len(outputs)),
        }
        if f"unresolved_{name}" in (outputs.dtype.names or ()):
            totals["unresolved"] = outputs[f"unresolved_{name}"]
        for kind, total in totals.items():
            if (total > 0).any():
                label = f"all {kind}"
                axes.plot(
                    time, _positive(total), lw=2.6, marker=dots, label=label, **KIND_STYLES[kind]
                )
        for shock_id in leading:
            own, colour = fronts["shock_id"] == shock_id, subject.colours.get(shock_id)
            style: Any = {"color": colour, "lw": 1.4, "marker": dots, "label": f"front {shock_id}"}
            axes.plot(time[place[own]], _positive(values[own]), **style)
        _log_range(axes)
        for line in axes.lines:  # rather a gap than a plunge out of the chart
            heights = np.asarray(line.get_ydata())
            line.set_ydata(np.where(heights < axes.get_ylim()[0], np.nan, heights))
        time_axis(axes, run, outputs["time"])
    _legend_below(figure, row[0])
    return figure


def tracks(subject: Subject) -> Figure | None:
    """The leading fronts' size, strength and speed over time."""
    run = subject.run
    fronts, times = run.fronts[run.fronts["area"] > 0], run.summary["time"]
    if len(times) < 2 or not len(subject.fronts):
        return None
    names = fronts.dtype.names or ()
    columns = {"area": ("area (input units)", 1.0), "mach": ("Mach number", 1.0)}
    if "area_kpc2" in names:
        columns = {"area_kpc2": ("area (Mpc²)", 1e-6), "mach": columns["mach"]}
    if "shock_speed_km_s" in names:
        columns["shock_speed_km_s"] = "speed into the gas (km s⁻¹)", 1.0
    else:
        columns["speed"] = "speed (input units)", 1.0
    figure, row = panels(*(("", label) for label, _ in columns.values()), height=4.1)
    for shock_id, colour in list(subject.colours.items())[:MOST_TRACKS]:
        own = fronts[fronts["shock_id"] == shock_id]
        time = own["age_gyr"] if "age_gyr" in names else own["time"]
        label = f"front {shock_id}" + " (accretion)" * bool((own["kind"][-1:] == "accretion").any())
        for axes, (name, (_, factor)) in zip(row, columns.items(), strict=True):
            axes.plot(
                time, own[name] * factor, marker=_dots(len(own)), color=colour, lw=2, label=label
            )
        if len(row[1].lines) <= MOST_BANDS:
            row[1].fill_between(
                time, own["mach_p10"], own["mach_p90"], color=colour, alpha=0.13, lw=0
            )
    _log_range(row[0], 0)
    row[1].set_ylim(1, max(1.1 * row[1].get_ylim()[1], 2.1))
    logarithmic(row[1], "y")
    row[2].set_ylim(min(row[2].get_ylim()[0], 0), 1.05 * row[2].get_ylim()[1])
    for axes in row:
        time_axis(axes, run, times)
    _legend_below(figure, row[0])
    return figure


def mach_distributions(subject: Subject) -> Figure | None:
    """Dissipation and area against Mach number, for each kind of shock."""
    stored = subject.run.front_output(subject.number).stored.table("mach_bins")
    bins = subject.run.mach_bins[subject.run.mach_bins["output"] == subject.number]
    if not len(bins):
        return None
    names, columns = bins.dtype.names or (), {}
    if "dissipated_power_erg_s" in names:
        columns["dissipated power per dex (erg s⁻¹)"] = bins["dissipated_power_erg_s"]
    elif (total := np.nansum(stored["dissipated_power"])) > 0:
        columns["share of the dissipation per dex"] = stored["dissipated_power"] / total
    if "area_kpc2" in names:
        columns["area per dex (Mpc²)"] = bins["area_kpc2"] / 1e6
    else:
        columns["area per dex (input units)"] = bins["area"]
    figure, row = panels(*(("Mach number", label) for label in columns), height=4.2)
    kinds = np.where(bins["kind"] == "accretion", "accretion", "internal")
    kinds = np.where(bins["shock_id"] < 0, "unresolved", kinds)
    step = np.log10(bins["mach_high"][0] / bins["mach_low"][0])
    slot = np.rint(np.log10(bins["mach_low"]) / step).astype(int).clip(0)
    edges = 10 ** (step * np.arange(slot.max() + 2))
    for axes, values in zip(row, columns.values(), strict=True):
        highest = 0.0
        for kind, style in KIND_STYLES.items():
            totals = np.bincount(slot, np.nan_to_num(values) * (kinds == kind)) / step
            if totals.any():
                axes.stairs(totals, edges, lw=2, label=kind, **style)
                axes.stairs(totals, edges, fill=True, alpha=0.08, color=style["color"])
                highest = max(highest, totals.max())
        axes.set_xlim(1, max(1.3 * edges[-1], 5))
        logarithmic(axes, "x")
        if highest:
            axes.set(yscale="log", ylim=(highest * 2e-4, highest * 3))
    row[0].set_title(subject.moment, loc="left")
    _legend_below(figure, row[0])
    return figure


def costs(run: Run) -> Figure:
    """Time and memory per output."""
    figure, row = panels(("output", "wall time (s)"), ("output", "peak memory (MB)"), height=2.6)
    for kind in KINDS:
        records = [output.record() for output in run.outputs[kind]]
        for axes, name in zip(row, ("seconds", "peak_megabytes"), strict=True) if records else ():
            values = [record[name] for record in records]
            axes.plot(run.numbers(kind), values, marker=_dots(len(values)), label=kind)
    for axes in row:
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend(row[0])
    return figure


def _dots(count: int) -> str:
    return "." if count <= MOST_DOTS else ""


def _positive(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, values, np.nan)


def _log_range(axes: Axes, deepest: float = DEEPEST) -> None:
    """Logarithmic, with at least two powers of ten on it, and down to `deepest` at most."""
    values = np.concatenate([np.empty(0), *(np.asarray(line.get_ydata()) for line in axes.lines)])
    if len(values := values[values > 0]):
        high, low = 1.6 * values.max(), max(values.min(), deepest * values.max()) / 1.6
        first, last = np.ceil(np.log10(low)), np.floor(np.log10(high))
        if last <= first:
            middle = np.floor(np.log10(low * high) / 2)
            low, high = min(low, 10**middle), max(high, 10 ** (middle + 1))
        axes.set(yscale="log", ylim=(low, high))
        axes.tick_params(axis="y", which="minor", labelleft=False)


def _legend_below(figure: Figure, axes: Axes) -> None:
    lines, labels = axes.get_legend_handles_labels()
    if lines:
        figure.legend(
            lines,
            labels,
            loc="outside lower center",
            ncols=7,
            frameon=False,
            columnspacing=1.2,
            fontsize="small",
        )
