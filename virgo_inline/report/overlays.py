"""What pictures of space share: their axes, the gas, haloes, and names that do not overlap."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from ..geometry.vectors import unit_vectors
from ..maps.splats import balls, deposit
from ..maps.view import View
from .drawing import NIGHT
from .regions import Subject
from .scales import Length

GAS_PIXELS = 160  # the sample is smooth on fewer
MOST_HALOS = 40
CLUSTER_CONTRAST = 8  # of the highest column density to a usual one
LEAST_RANGE = 100  # of a scale of densities, which then has two numbers
# In shares of the picture: the room that a name needs, and the places around its point to try.
NAME_ROOM, NAME_DISTANCES, NAME_ANGLES = np.array([0.1, 0.07]), (0.11, 0.17, 0.24), 12
CAPTION_SPOTS = np.array([[0.1, 0.95], [0.2, 0.95], [0.3, 0.95], [0.4, 0.95]])
CAPTION: Any = {"color": "white", "va": "top", "bbox": {"color": NIGHT, "alpha": 0.6, "lw": 0}}


class Picture:
    """Axes that show a view, in `length`. The view's centre lies at `origin`."""

    def __init__(
        self, axes: Axes, view: View, length: Length, origin: np.ndarray | float = 0.0
    ) -> None:
        self.axes, self.view, self.length, self._origin = axes, view, length, origin
        self._low, self._high = (self.place(way * view.size[:2] / 2) for way in (-1, 1))
        axes.set(xlim=(self._low[0], self._high[0]), ylim=(self._low[1], self._high[1]))
        axes.set(facecolor=NIGHT, aspect="equal", autoscale_on=False)

    @staticmethod
    def along(axes: Axes, view: View, length: Length, is_relative: bool = False) -> Picture:
        """Of a view along an axis, with the box's coordinates or with those from its centre."""
        names = ["Δ" * is_relative + "xyz"[each] for each in view.basis[:2].argmax(1)]
        axes.set(xlabel=f"{names[0]} ({length.name})", ylabel=f"{names[1]} ({length.name})")
        for axis, size in zip((axes.xaxis, axes.yaxis), view.size, strict=False):
            axis.set_major_locator(
                MaxNLocator(2 + round(3 * size / view.size[:2].max()), steps=[1, 2, 5])
            )
        return Picture(axes, view, length, 0.0 if is_relative else view.basis[:2] @ view.centre)

    def place(self, offsets: np.ndarray) -> np.ndarray:
        """The coordinates of offsets from the view's centre."""
        return (offsets[..., :2] + self._origin) * self.length.factor

    def show(self, image: np.ndarray, **style: Any) -> ScalarMappable:
        """Lay an image over what is there."""
        extent = self._low[0], self._high[0], self._low[1], self._high[1]
        return self.axes.imshow(image, extent=extent, origin="lower", **style)

    def contours(self, image: np.ndarray, levels: np.ndarray, **style: Any) -> None:
        """Draw those levels that the image reaches."""
        extent = self._low[0], self._high[0], self._low[1], self._high[1]
        levels = levels[(levels > image.min()) & (levels < image.max())]
        if len(levels) and min(image.shape) > 1:
            self.axes.contour(image, levels, extent=extent, origin="lower", **style)

    def caption(self, text: str) -> None:
        """In the top left corner."""
        shift: Any = {"xycoords": "axes fraction", "textcoords": "offset points"}
        self.axes.annotate(text, (0, 1), (7, -7), **shift, **CAPTION)

    def circle_halos(self, subject: Subject, halos: np.ndarray, is_cut: bool = False) -> None:
        """The heaviest in the view, at their R200m; of a cut, where they meet its plane."""
        away, radius = self.view.offsets(halos["position"]), subject.radii(halos)
        radius = np.where(radius > 0, radius, self.view.size[0] / 150)
        if is_cut:
            radius = np.sqrt(np.maximum(radius**2 - away[:, 2] ** 2, 0))
        smallest = max(self.view.size[0] / 200, radius.max(initial=0) / 4)
        is_seen = (abs(away) < self.view.size / 2).all(1) & (radius > smallest)
        rows = np.flatnonzero(is_seen)[:MOST_HALOS]
        sizes, style = (
            2 * radius[rows] * self.length.factor,
            {"linewidths": 0.8, "linestyles": "--", "zorder": 3},
        )
        circles = EllipseCollection(
            sizes,
            sizes,
            0 * sizes,
            units="xy",
            offsets=self.place(away[rows]),
            offset_transform=self.axes.transData,
            facecolors="none",
            edgecolors="#ffffffb0",
            **style,
        )
        self.axes.add_collection(circles, autolim=False)

    def name_fronts(
        self, subject: Subject, rows: np.ndarray, offsets: np.ndarray, weight: np.ndarray
    ) -> None:
        """Point to each leading front among some rows of the surface, where there is room."""
        ids, span = subject.surface["shock_id"][rows], self._high - self._low
        points, room = (self.place(offsets) - self._low) / span, span.max() / span
        is_seen = (abs(points - 0.5) < 0.48).all(1) & (weight > 0)
        parts = {each: np.flatnonzero((ids == each) & is_seen) for each in subject.colours}
        anchors, is_free = dict[int, np.ndarray](), is_seen.copy()
        for shock_id, own in sorted(parts.items(), key=lambda part: len(part[1])):
            if len(own):  # a large front is named where it is clear of the small ones
                own = own[is_free[own]] if is_free[own].any() else own
                anchors[shock_id] = _anchor(points[own], weight[own])
                is_free &= np.linalg.norm(points - anchors[shock_id], axis=1) > NAME_ROOM[1]
        taken = [*anchors.values(), *CAPTION_SPOTS]
        for shock_id, point in anchors.items():
            colour = subject.colours[shock_id]
            if (spot := free_spot(point, taken, room)) is not None:
                taken.append(spot)
                self.axes.annotate(
                    str(shock_id),
                    tuple(point),
                    tuple(spot),
                    "axes fraction",
                    ha="center",
                    va="center",
                    color="black",
                    weight="bold",
                    size="small",
                    bbox={"boxstyle": "round,pad=0.25", "fc": colour, "ec": "white", "lw": 0.8},
                    arrowprops={"arrowstyle": "-", "color": "white", "lw": 0.9, "shrinkB": 0},
                )


def _anchor(points: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The point of a front to name it at: a weighty one, on the side away from the middle."""
    points = points[weight >= np.median(weight)]
    middle = np.median(points, axis=0)
    spread = np.median(np.linalg.norm(points - middle, axis=1))
    beyond = middle + min(spread, 0.15) * unit_vectors(np.r_[middle - 0.5, 0])[:2]
    return points[np.linalg.norm(points - beyond, axis=1).argmin()]


def free_spot(point: np.ndarray, taken: list[np.ndarray], room: np.ndarray) -> np.ndarray | None:
    """A place for a point's name, away from the picture's middle if that is free."""
    turns = np.array([(step + 1) // 2 * (-1) ** step for step in range(NAME_ANGLES)])
    angles = np.arctan2(*(point - 0.5)[::-1]) + 2 * np.pi * turns / NAME_ANGLES
    for distance in NAME_DISTANCES:
        for spot in point + distance * room * np.column_stack([np.cos(angles), np.sin(angles)]):
            is_inside = (abs(spot - 0.5) < 0.5 - NAME_ROOM * room / 2).all()
            if is_inside and (abs(spot - np.array(taken)) > NAME_ROOM * room).any(1).all():
                return spot
    return None


def coarse(view: View) -> View:
    """The same with GAS_PIXELS."""
    return View.of(view.basis, view.centre, view.size, view.box, GAS_PIXELS)


def column_density(gas: np.ndarray, view: View) -> np.ndarray:
    """Of a sample of gas, in any unit."""
    view, mass = coarse(view), gas["density"] * gas["spacing"].astype(float) ** 3
    return deposit(view.project(gas["position"], balls(gas["spacing"])), view.shape, mass)[0]


def has_cluster(column: np.ndarray) -> bool:
    """Whether a column density shows more than the sample's noise, and its box's shape."""
    return bool(
        column.any() and column.max() > CLUSTER_CONTRAST * np.quantile(column[column > 0], 0.6)
    )


def colour_bar(
    figure: Figure, shown: ScalarMappable, axes: Any, label: str, **style: Any
) -> Colorbar:
    """With plain numbers if it is logarithmic over a short range."""
    bar = figure.colorbar(shown, ax=axes, label=label, **style)
    axis = bar.ax.xaxis if bar.orientation == "horizontal" else bar.ax.yaxis
    low, high = shown.get_clim()
    axis.set_minor_formatter(NullFormatter())
    if axis.get_scale() == "log" and 0.1 <= low < high < min(500 * low, 1000):
        steps = (1, 2, 5) if high > 12 * low else (1, 1.5, 2, 3, 4, 6)
        axis.set_major_locator(LogLocator(subs=steps))
        axis.set_major_formatter("{x:g}")
    return bar


def bars_below(figure: Figure, bars: Sequence[tuple[ScalarMappable, str] | None]) -> None:
    """Side by side, in room that the layout leaves free."""
    inch = 1 / figure.get_figheight()
    figure.set_layout_engine("compressed", rect=(0, 0.8 * inch, 1, 1 - 0.8 * inch))
    for place, bar in enumerate(bars):
        if bar:
            room = figure.add_axes(
                ((place + 0.5) / len(bars) - 0.19, 0.56 * inch, 0.38, 0.14 * inch)
            )
            colour_bar(figure, bar[0], None, bar[1], cax=room, orientation="horizontal")


def gas_scale(images: list[np.ndarray], widest: float) -> LogNorm | None:
    """For the densities of some images, over a ratio of `widest` at most; None without any."""
    values = np.concatenate([np.empty(0), *(each[each > 0] for each in images)])
    if not len(values):
        return None
    low = max(np.quantile(values, 0.03), values.max() / widest)
    high = np.quantile(values, 0.9997)
    widening = max(LEAST_RANGE * low / high, 1) ** 0.5
    return LogNorm(low / widening, high * widening)
