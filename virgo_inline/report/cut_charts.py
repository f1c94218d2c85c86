"""Planes through an output's gas, with its shocks as lines."""

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from ..maps.splats import deposit, disc_widths
from ..maps.view import View
from ..results.physical import densities
from .drawing import GAS_COLOURS, MACH_COLOURS, WIDTH
from .overlays import Picture, bars_below, coarse, gas_scale
from .regions import Region, Subject
from .scales import Length

CUT_PIXELS = 500
LINE_COVER = 0.15  # the share of a whole sheet from which a cut shows it
LINE_POINTS = 0.85  # and the points that must be near: a lone one gives 0.8 at most
LINE_WIDTH = 0.014  # as a share of the picture
GAS_RANGE = 1e5  # the most that its densities span


def cuts(subject: Subject, region: Region) -> Figure:
    """Three planes through the gas, with the shocks that cross them."""
    run, views = subject.run, []
    for axis in "zyx":
        is_across = np.arange(3) == "xyz".index(axis)
        centre = np.where(is_across, region.through, region.centre)
        views.append(View.along(axis, centre, region.sides, run.box(), CUT_PIXELS))
    if region.is_long:
        views = [max(views, key=lambda view: (view.size[:2].prod(), view.size[0]))]
    width, height = np.array([view.size[0] / view.size[1] for view in views]), 1.55
    figure = Figure((WIDTH, height + min(0.8 * WIDTH / width.sum(), 6)), layout="compressed")
    row = figure.subplots(1, len(views), squeeze=False, width_ratios=list(width))[0]
    length = Length.of(run.kiloparsecs(subject.number), region.sides.max())
    time = run.record(subject.number)["time"]
    unit, factor = densities(time, run.units(), run.has_times)
    slices = [factor * _density_slice(subject.gas, view) for view in views if len(subject.gas)]
    scale = gas_scale(slices, GAS_RANGE)
    for place, (axes, view) in enumerate(zip(row, views, strict=True)):
        picture = Picture.along(axes, view, length, region.is_relative)
        if scale:
            picture.show(slices[place], cmap=GAS_COLOURS, norm=scale, interpolation="bilinear")
        rows = _cut_shocks(subject, picture)
        if region is subject.regions[-1]:  # in a whole box, the names would hide the shocks
            own = subject.surface[rows]
            picture.name_fronts(subject, rows, view.offsets(own["position"]), own["area"])
        picture.circle_halos(subject, subject.halos, is_cut=True)
        if not place:
            picture.caption(subject.moment)
    bars = [(ScalarMappable(subject.mach_scale, MACH_COLOURS), "Mach number")]
    bars += [(ScalarMappable(scale, GAS_COLOURS), f"gas density ({unit})")] * bool(scale)
    bars_below(figure, bars)
    return figure


def _density_slice(gas: np.ndarray, view: View) -> np.ndarray:
    """Means of the sampled particles' own densities, which have none of the sample's noise."""
    view = coarse(view)
    blobs, share = view.cut(gas["position"], gas["spacing"])
    share *= gas["spacing"].astype(float) ** 2
    total, weight = deposit(blobs, view.shape, share * np.log(gas["density"]), share)
    with np.errstate(invalid="ignore"):
        return np.exp(total / weight)


def _cut_shocks(subject: Subject, picture: Picture) -> np.ndarray:
    """Draw each kind by itself, or wide kernels would swamp the rest. Gives the rows that show."""
    surface, view, drawn = subject.surface, picture.view, []
    offsets = view.offsets(surface["position"])
    for rows in map(np.flatnonzero, (surface["is_accretion"], ~surface["is_accretion"])):
        if len(rows):
            picture.show(image := _cut_lines(surface[rows], view, subject.mach_scale))
            rows = rows[abs(offsets[rows, 2]) < disc_widths(surface[rows])]
            drawn.append(rows[view.look_up(image[..., 3], offsets[rows]) > 0.5])
    return np.concatenate(drawn)


def _cut_lines(surface: np.ndarray, view: View, scale: LogNorm) -> np.ndarray:
    """An RGBA image of where the mean height above the nearby points' planes is zero."""
    widths = disc_widths(surface)
    blobs, share = view.cut(surface["position"], widths)
    rows, normal = blobs.rows, surface["normal"][blobs.rows] @ view.basis.T
    # This sums to 1 in the middle of a sheet.
    cover = (share * surface["area"] * widths)[rows] * np.sqrt(2 * np.pi) / view.pixel.prod()
    level = (normal[:, :2] * blobs.centre).sum(1) + normal[:, 2] * blobs.depth / view.pixel[0]
    terms = cover * np.array([np.log(surface["mach"][rows]), *normal.T[:2], level])
    count = cover * 2 * np.pi * (widths**2 / np.maximum(surface["area"], 1e-300))[rows]
    blobs = blobs._replace(rows=np.arange(len(rows)))
    count, cover, *sums = deposit(blobs, view.shape, count, cover, *terms)
    mach, right, up, level = np.array(sums) / np.maximum(cover, 1e-30)
    line, column = np.indices(view.shape)
    height = right * column + up * line - level
    rise, run = np.gradient(height) if min(view.shape) > 1 else (0 * height, 0 * height)
    distance = abs(height) / np.maximum(np.hypot(rise, run), 1e-9)
    width = min(LINE_WIDTH * view.size[:2].prod() ** 0.5, 2 * np.median(widths)) / view.pixel[0]
    image = MACH_COLOURS(scale(np.exp(mach)).filled(0))
    image[..., 3] = (max(width, 2.5) / 2 + 0.5 - distance).clip(0, 1)
    image[..., 3] *= count > LINE_POINTS
    # Between two sheets the height also passes zero, but falls along their normal.
    image[..., 3] *= (5 * (cover / LINE_COVER - 1)).clip(0, 1) * (rise * up + run * right > 0.1)
    return image
