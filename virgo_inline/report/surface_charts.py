"""An output's fronts as lit surfaces in space."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from ..geometry.vectors import dots, shortest, unit_vectors
from ..maps.splats import discs, paint
from ..maps.view import View
from .drawing import GAS_COLOURS, MACH_COLOURS, WIDTH, as_text
from .overlays import (
    Picture,
    bars_below,
    column_density,
    gas_scale,
    has_cluster,
)
from .regions import OTHER_FRONTS, Region, Subject
from .scales import Length

SURFACE_PIXELS = 720
TURN, TILT = 0.3, 0.2  # in radians, of the view from the best line of sight
LIGHT = np.array([-0.45, 0.6, 0.66])  # from the top left, and from the viewer
SOLID, VEILED = 0.97, 0.45  # a sheet's opacity, and that of one to be seen through
SAME_COLOUR = 0.997  # the cosine between two RGB colours
FOG = 0.4  # by which the far side is darker
COLUMN_RANGE = 300  # the most that the gas's column densities span


def surfaces(subject: Subject, region: Region) -> Figure:
    """The fronts as lit sheets in the gas, by Mach number and by ID."""
    run, surface = subject.run, subject.surface
    corners = np.array(list(product((-0.5, 0.5), repeat=3))) * region.sides
    basis, has_edges = _turned(subject, region), run.box().any() or not region.is_whole
    size = np.ptp(corners @ basis.T, axis=0) if has_edges else region.sides * (0.9, 0.9, 2)
    size[:2] += np.array([0.08, 0.2 if has_edges else 0.08]) * size[:2].min()
    view = View.of(basis, np.zeros(3), size, np.zeros(3), SURFACE_PIXELS)
    rows = subject.inside(region, surface["position"])
    rows = rows[surface["shock_id"][rows] >= 0] if len(subject.fronts) else rows
    surface, position = (
        surface[rows],
        shortest(surface["position"][rows] - region.centre, run.box()),
    )
    figure = Figure((WIDTH, 0.9 + min(WIDTH / 2 * size[1] / size[0], 7)), layout="compressed")
    length = Length.of(run.kiloparsecs(subject.number), region.sides.max())
    left, right = (Picture(axes, view, length) for axes in figure.subplots(1, 2))
    column = column_density(_within(subject, region, subject.gas), view)
    scale = gas_scale([column], COLUMN_RANGE) if has_cluster(column) else None
    for picture in (left, right):
        picture.axes.set(xticks=[], yticks=[])
        if has_edges:
            _edges(picture, corners)
        _ruler(picture)

    colours, own = MACH_COLOURS(subject.mach_scale(surface["mach"]).filled(0)), np.arange(len(rows))
    if is_opened(subject, region):
        middle = shortest(region.through - region.centre, run.box())
        own = np.flatnonzero((position - middle) @ basis[2].round() < 0)
    left.show(_sheets(view, surface[own], position[own], colours[own], SOLID), zorder=2)
    left.caption(subject.moment)
    if scale:
        level = scale(column).filled(0).clip(0, 1)
        for picture in (left, right):
            picture.show(GAS_COLOURS(level), interpolation="bilinear")
        if is_opened(subject, region):  # the cluster's core lies before what is left
            glow = np.dstack([np.ones((*level.shape, 3)), 0.85 * level**4])
            left.show(glow, interpolation="bilinear", zorder=2)

    ids, place = np.unique(surface["shock_id"], return_inverse=True)
    colours = to_rgba_array([subject.colours.get(each, OTHER_FRONTS) for each in [*ids, -1]])[place]
    # The leading fronts must show through the many others, and through what encloses them.
    is_veil = surface["is_accretion"] | ~np.isin(surface["shock_id"], list(subject.colours))
    is_veil |= subject.is_isolated and region.is_whole
    offsets, is_seen = view.offsets(position), is_veil.copy()
    for own, opacity in ((is_veil, VEILED), (~is_veil, SOLID)):
        if own.any():
            image = _sheets(view, surface[own], position[own], colours[own], opacity)
            right.show(image, zorder=2)
    if not is_veil.all():  # a name must point to where its front's own colour shows
        shown = np.column_stack([view.look_up(image[..., each], offsets) for each in range(3)])
        is_seen |= dots(unit_vectors(shown), unit_vectors(colours[:, :3])) > SAME_COLOUR
    right.circle_halos(subject, _within(subject, region, subject.halos))
    right.name_fronts(subject, rows, offsets, surface["area"] * is_seen)
    bars_below(figure, [(ScalarMappable(subject.mach_scale, MACH_COLOURS), "Mach number"), None])
    return figure


def is_opened(subject: Subject, region: Region) -> bool:
    """Whether the picture of Mach numbers leaves out the near half, to look into a cluster."""
    return subject.is_isolated or not region.is_whole


def _turned(subject: Subject, region: Region) -> np.ndarray:
    """The basis of a view from a little above and beside a line of sight."""
    axis, turn = subject.sight_line(region), TURN * (1 + 0.4 * region.is_long)
    right, up, near = View.along(axis, np.zeros(3), np.ones(3), np.zeros(3), 1).basis
    right, near = (
        np.cos(turn) * right - np.sin(turn) * near,
        np.cos(turn) * near + np.sin(turn) * right,
    )
    return np.array(
        [right, np.cos(TILT) * up - np.sin(TILT) * near, np.cos(TILT) * near + np.sin(TILT) * up]
    )


def _within(subject: Subject, region: Region, rows: np.ndarray) -> np.ndarray:
    """Those in a region, with positions from its centre. An open box's gas is not cut off."""
    if subject.run.box().any() or not region.is_whole:
        rows = rows[subject.inside(region, rows["position"])]
    rows = rows.copy()
    rows["position"] = shortest(rows["position"] - region.centre, subject.run.box())
    return rows


def _sheets(
    view: View, surface: np.ndarray, position: np.ndarray, colours: np.ndarray, opacity: float
) -> np.ndarray:
    normal, depth = surface["normal"] @ view.basis.T, position @ view.basis[2] / view.size[2]
    facing = normal * np.where(normal[:, 2:] < 0, -1, 1)
    lit, fog = np.maximum(facing @ LIGHT, 0)[:, None], 1 - FOG * (-depth[:, None]).clip(0, 1)
    light = 0.68 + 0.24 * lit + 0.14 * facing[:, 2:]
    colours = fog * (colours[:, :3] * light + 0.2 * lit**12)  # the last is a gloss
    cover = surface["area"] * np.maximum(facing[:, 2], 0.4) / view.pixel.prod()
    return paint(view.project(position, discs(surface)), view.shape, cover, colours, opacity)


def _edges(picture: Picture, corners: np.ndarray) -> None:
    """Those of a cuboid: three behind the surfaces, and nine before them."""
    seen = picture.view.offsets(corners)
    pairs = [(low, low | bit) for low in range(8) for bit in (1, 2, 4) if not low & bit]
    for is_hidden in (True, False):
        ends = [list(pair) for pair in pairs if (seen[:, 2].argmin() in pair) == is_hidden]
        style: Any = {"colors": "#ffffff70", "linewidths": 0.7, "zorder": 1 if is_hidden else 3}
        picture.axes.add_collection(LineCollection(list(picture.place(seen[ends])), **style))


def _ruler(picture: Picture) -> None:
    """A round length, and the directions of the axes."""
    view, axes = picture.view, picture.axes
    width, height = view.size[:2] * picture.length.factor
    power = 10 ** np.floor(np.log10(width / 5))
    length = max(step * power for step in (1, 2, 5) if step * power <= width / 5)
    unit = min(width, height)
    left, bottom = 0.05 * unit - width / 2, 0.04 * unit - height / 2
    axes.plot([left, left + length], [bottom, bottom], color="white", lw=2.5, zorder=4)
    text = f"{as_text(length)} {picture.length.name}"
    axes.text(left, bottom + 0.02 * unit, text, color="white", size="small")
    origin = np.array([width / 2 - 0.11 * unit, 0.08 * unit - height / 2])
    for name, step in zip("xyz", 0.055 * unit * view.basis[:2].T, strict=True):
        axes.plot(*np.column_stack([origin, origin + step]), color="white", lw=0.9, zorder=4)
        tip = origin + step * (1 + 0.02 * unit / np.linalg.norm(step))
        axes.text(tip[0], tip[1], name, color="white", size="small", ha="center", va="center")
