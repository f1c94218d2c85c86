"""A picture of each of the trainer's four steps."""

import io
from typing import NamedTuple

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from virgo_inline.models.classifiers import ArraySvdkl, TreeKnn
from virgo_inline.models.forward import Arrays
from virgo_inline.report.drawing import COLOURS

from .subset import Subset

MOST_POINTS, PIXELS = 15_000, 150
PLANES = ((0, 1), (0, 2), (1, 2))
FRONTS_NAMED = 9  # in a legend; further ones share their colours
MACH_SCALE = ScalarMappable(LogNorm(1, 10, clip=True), "viridis")
GREY = "0.75"


class Panel(NamedTuple):
    """Points with their colours, and what those mean; Mach numbers where there is no legend."""

    position: np.ndarray
    colours: np.ndarray
    legend: dict[str, str]


def step_pictures(subset: Subset, arrays: dict[str, Arrays]) -> dict[str, bytes]:
    """PNG files by name."""
    gas, front = subset.gas.take(slice(MOST_POINTS)), subset.front[:MOST_POINTS]
    rejected = subset.rejected.take(
        slice(len(subset.rejected) * len(gas) // max(len(subset.gas), 1))
    )
    position = np.vstack([rejected.position, gas.position])
    kept = np.r_[
        np.full(len(rejected), -1), np.zeros(len(gas), int) if len(rejected) else front.clip(-1, 0)
    ]
    classifiers = {
        "SV-DKL": ArraySvdkl(arrays["region"], arrays["svdkl"]),
        "k-NN": TreeKnn(arrays["region"], arrays["knn"]),
    }
    shades = np.asarray(MACH_SCALE.to_rgba(np.r_[rejected.mach, gas.mach]))
    denoised = _by_front(position, kept)._replace(legend={"kept": COLOURS[0], "dropped": GREY})
    steps = {
        "1_detections": {"A sample of the detections": Panel(position, shades, {})},
        "2_denoised": {"Denoising": denoised},
        "3_labels": {"The subset's fronts": _by_front(gas.position, front)},
        "4_classifiers": {
            name: _by_front(gas.position, each.predict(gas.position, gas.normal).shock_id)
            for name, each in classifiers.items()
        },
    }
    on_fronts = gas.position[front >= 0] if (front >= 0).any() else position
    return {
        f"step_{name}.png": _draw(panels, position if name < "3" else on_fronts)
        for name, panels in steps.items()
    }


def _by_front(position: np.ndarray, front: np.ndarray) -> Panel:
    order = np.argsort(front >= 0, kind="stable")  # clutter is drawn first
    colours = to_rgba_array([*COLOURS, GREY])[np.where(front < 0, -1, front % len(COLOURS))[order]]
    named = np.unique(front[front >= 0])[:FRONTS_NAMED]
    legend = {f"front {each}": COLOURS[each % len(COLOURS)] for each in named}
    return Panel(position[order], colours, legend | {"no front": GREY})


def _draw(panels: dict[str, Panel], shown: np.ndarray) -> bytes:
    low, high = (shown.min(0), shown.max(0)) if len(shown) else (np.zeros(3), np.ones(3))
    middle, half = (low + high) / 2, 0.55 * (high - low).max() or 1
    figure = Figure(figsize=(13.5, 4.2 * len(panels)), dpi=90)
    # Fixed margins, since matplotlib's own layout would double the time that this takes.
    margins = {"left": 0.06, "right": 0.89, "bottom": 0.12 / len(panels), "wspace": 0.3}
    margins["top"] = 1 - 0.08 / len(panels)
    grid = figure.subplots(len(panels), 3, squeeze=False, gridspec_kw=margins)
    for row, (title, (position, colours, legend)) in zip(grid, panels.items(), strict=True):
        row[1].set_title(title)
        pixel = np.floor((position - middle + half) / (2 * half) * PIXELS).astype(int)
        is_shown = ((pixel >= 0) & (pixel < PIXELS)).all(1)
        for axes, (across, up) in zip(row, PLANES, strict=True):
            image, own = np.ones((PIXELS, PIXELS, 4)), pixel[:, [up, across]]
            image[*own[is_shown].T] = colours[is_shown]
            extent = middle[[across, across, up, up]] + half * np.array([-1, 1, -1, 1])
            axes.imshow(image, origin="lower", extent=tuple(extent), interpolation="nearest")
            axes.set(xlabel="xyz"[across], ylabel="xyz"[up])
            axes.locator_params(nbins=4)
        if legend:
            keys = [Patch(color=colour, label=name) for name, colour in legend.items()]
            row[-1].legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        else:
            bar = figure.colorbar(MACH_SCALE, row[-1].inset_axes((1.05, 0, 0.05, 1)), extend="max")
            bar.set_ticks([1, 2, 3, 5, 10], labels=["1", "2", "3", "5", "10"])
            bar.minorticks_off()
            bar.set_label("Mach number")
    return as_png(figure)


def as_png(figure: Figure) -> bytes:
    """The contents of its file."""
    figure.savefig(picture := io.BytesIO(), format="png", pil_kwargs={"compress_level": 2})
    return picture.getvalue()
