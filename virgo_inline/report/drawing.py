"""What all charts share."""

import io
from base64 import b64encode
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap, to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

# None is grey, and all show on white and on the gas.
COLOURS = [
    *("#2f8fe0", "#ff8c1a", "#35b44a", "#e6394a", "#a36be0"),
    *("#e6c419", "#f272c0", "#19c7c7", "#b5733c", "#9ccc2e"),
]
SHADES = [to_hex(colormaps["viridis"](each / 31)) for each in range(32)]
MACH_COLOURS = ListedColormap(colormaps["plasma"](np.linspace(0.12, 1, 256)))
GAS_COLOURS = LinearSegmentedColormap.from_list("gas", ["#05070d", "#1c2b3d", "#5b7a91", "#eef5f8"])
NIGHT = to_hex(GAS_COLOURS(0))
WIDTH = 11  # of a figure, in inches
STYLE: Any = {
    "font.size": 11.5,
    "axes.titlesize": "medium",
    "lines.markersize": 7,
    "axes.formatter.use_mathtext": True,
    "axes.formatter.useoffset": False,
    "figure.constrained_layout.wspace": 0.04,
    "svg.hashsalt": "",  # the same run then gives the same page
}
RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def panels(*labels: tuple[str, str], height: float = 3.3) -> tuple[Figure, list[Axes]]:
    """A row of axes, one for each pair of x and y labels."""
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    row = list(figure.subplots(1, len(labels), squeeze=False)[0])
    for axes, (across, up) in zip(row, labels, strict=True):
        axes.set(xlabel=across, ylabel=up)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def logarithmic(axes: Axes, *names: str) -> None:
    """Make the "x" or "y" axis logarithmic, with plain numbers at 1, 2 and 5 if those fit."""
    for name in names:
        axes.set(**{f"{name}scale": "log"})
        axis = getattr(axes, f"{name}axis")
        low, high = axis.get_view_interval()
        if high < min(150 * low, 1e4):
            axis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
            axis.set_major_formatter("{x:g}")


def legend(axes: Axes, title: str | None = None) -> None:
    """Name the lines, if there are any."""
    if axes.get_legend_handles_labels()[0]:
        axes.legend(title=title, fontsize="small", title_fontsize="small", frameon=False)


def some(values: Iterable[int], count: int) -> list[int]:
    """At most `count` of them, evenly spread, ending with the last."""
    every = list(values)
    return every[:: -(max(len(every) - 1, 0) // count + 1)][::-1]


def shade(place: int, count: int) -> str:
    """From light to dark, as time goes on."""
    return SHADES[round(27 * (1 - (place + 1) / count))]


def as_text(value: float) -> str:
    """Three digits, with a power of ten where that is shorter; nothing for NaN."""
    if not np.isfinite(value):
        return ""
    if value == 0 or 0.01 <= abs(value) < 1e5:
        return f"{float(f'{value:.3g}'):g}"
    digits, power = f"{value:.1e}".split("e")
    return f"{digits}\N{MULTIPLICATION SIGN}10{str(int(power)).translate(RAISED)}"


def as_address(figure: Figure) -> str:
    """The figure as the `src` of an image."""
    figure.savefig(text := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(text.getvalue()).decode()}"
