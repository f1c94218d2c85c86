"""Maps as pictures: one by itself, and those of the report."""

import io
from pathlib import Path

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from ..errors import AnyPath
from ..export.targets import text_output
from ..geometry.vectors import shortest
from ..maps.images import Map, make_map
from ..physics.radio import L_BAND, LOFAR_BAND
from ..results.emission import POWER
from ..results.run import Run
from .drawing import MACH_COLOURS, STYLE, WIDTH
from .overlays import Picture, colour_bar, column_density, has_cluster
from .regions import OTHER_FRONTS, Region, Subject
from .scales import Length, when

MAKER = "virgo_inline map"
RADIO_RANGE = 200  # from the peak to the faintest that shows
PIXELS = 400
GAS_LEVELS = 2.0 ** -np.arange(7, 0, -1)  # of the peak's column density
BRIGHT_SHARE, BRIGHT_MARGIN = 0.97, 1.2  # a cluster is shown so far around so much of its power


def write_picture(run: Run, image: Map, path: AnyPath) -> None:
    """Write a map as PNG or SVG, whole or not at all."""
    kind, subject = Path(path).suffix.lower()[1:], Subject(run, image.facts["output"])
    with rc_context(STYLE):
        height = 1.4 + 4.8 * min(image.view.size[1] / image.view.size[0], 1.3)
        figure = Figure((7.2, height), layout="compressed")
        axes = figure.subplots()
        picture, shown = _draw(subject, axes, image, _brightness(image).max())
        picture.caption(f"{_title(image)}, {when(image.facts)}")
        if image.options.quantity != "front":
            side = "right" if height > 4.5 else "top"
            colour_bar(figure, shown, axes, _label(image), location=side)
        figure.savefig(contents := io.BytesIO(), format=kind, dpi=170, metadata={"Creator": MAKER})
    with text_output(path, MAKER.encode()) as file:
        file.buffer.write(contents.getbuffer())


def radio_maps(subject: Subject, region: Region) -> Figure:
    """The emission along each axis; and along the best one, another band and what shapes it."""
    run, length = subject.run, subject.run.kiloparsecs(subject.number)
    region = _bright_part(subject, region)
    place = {"centre": tuple(region.centre * length), "width": region.sides.max() * length}
    if region.is_whole and run.box().any():
        place = {}

    def made(axis: str, **options: object) -> Map:
        return make_map(
            run, subject.number, axis=axis, pixels=PIXELS, unresolved=True, **place | options
        )

    best = subject.sight_line(region)
    above = [made(axis, frequency=L_BAND) for axis in "zyx"]
    below = [
        made(best, frequency=LOFAR_BAND),
        made(best, quantity="spectral_index"),
        made(best, quantity="mach", weight="radio"),
    ]
    if region.is_long:
        return _long_maps(subject, [above["zyx".index(best)], *below[1:]])
    figure = Figure((WIDTH, 8.7), layout="compressed")
    top, bottom = figure.subplots(2, 3)
    peak, bar = max(_brightness(each).max() for each in above), {"location": "top", "pad": 0.02}
    for axes, image in zip(top, above, strict=True):
        picture, shown = _draw(subject, axes, image, peak, region.is_whole)
        picture.caption(_title(image) + f", {subject.moment}" * (image is above[0]))
    colour_bar(figure, shown, list(top), _label(image), shrink=0.45, aspect=30, **bar)
    for axes, image in zip(bottom, below, strict=True):
        picture, shown = _draw(subject, axes, image, _brightness(image).max(), region.is_whole)
        picture.caption(_title(image))
        colour_bar(figure, shown, axes, _label(image), **bar)
    return figure


def _long_maps(subject: Subject, images: list[Map]) -> Figure:
    shape = min(images[0].view.size[1] / images[0].view.size[0], 0.5)
    figure = Figure((WIDTH, len(images) * (0.6 + 8.5 * shape)), layout="compressed")
    for axes, image in zip(figure.subplots(len(images)), images, strict=True):
        picture, shown = _draw(subject, axes, image, _brightness(image).max())
        picture.caption(_title(image))
        label = _label(image).replace(" (", "\n(").replace(" Mach", "\nMach")
        colour_bar(figure, shown, axes, label, aspect=12, pad=0.02)
    return figure


def _bright_part(subject: Subject, region: Region) -> Region:
    """Around a cluster, faint shocks reach far beyond what shines."""
    rows = subject.inside(region, subject.surface["position"])
    surface, box = subject.surface[rows], subject.run.box()
    power = np.nan_to_num(surface[POWER])
    if (box.any() and region.is_whole) or not power.any():
        return region
    reach = abs(shortest(surface["position"] - region.through, box)).max(1)
    order = np.argsort(reach)
    last = order[np.searchsorted(power[order].cumsum(), BRIGHT_SHARE * power.sum())]
    side = 2 * BRIGHT_MARGIN * (reach[last] + surface["smoothing_length"][last])
    return region._replace(centre=region.through, sides=np.full(3, min(side, region.sides.max())))


def _brightness(image: Map) -> np.ndarray:
    """On the sky as it is in the FITS file, and otherwise per kpc²."""
    if image.sky and image.options.quantity == "radio":
        return 1000 * image.values
    return image.weight / (image.view.pixel.prod() * np.nan_to_num(image.kiloparsecs, nan=1) ** 2)


def _title(image: Map) -> str:
    if image.options.weighted_by != "radio":
        return "front IDs" if image.options.quantity == "front" else "Mach number"
    frequency = image.frequency
    return f"{frequency / 1e9:g} GHz" if frequency >= 1e9 else f"{frequency / 1e6:g} MHz"


def _label(image: Map) -> str:
    unit = f"m{image.unit}" if image.sky else "W Hz⁻¹ kpc⁻²"
    return {
        "radio": f"brightness ({unit})",
        "spectral_index": "spectral index",
        "mach": f"{image.options.weighted_by}-weighted Mach number",
    }[image.options.quantity]


def _draw(
    subject: Subject, axes: Axes, image: Map, peak: float, is_whole: bool = True
) -> tuple[Picture, ScalarMappable]:
    view, quantity = image.view, image.options.quantity
    length = Length.of(image.kiloparsecs, view.size[:2].max())
    if image.sky:
        length = Length("arcmin", image.kiloparsecs / image.sky.arcsecond / 60)
    is_relative = bool(image.sky) or image.options.halo is not None or not is_whole
    picture, brightness = Picture.along(axes, view, length, is_relative), _brightness(image)
    faintest = (peak or 1) / RADIO_RANGE
    if quantity == "radio":
        shown = ScalarMappable(LogNorm(faintest, peak or 1), colormaps["inferno"])
        picture.show(shown.to_rgba(np.maximum(brightness, faintest)))
    elif quantity == "front":
        ids, place = np.unique(image.values, return_inverse=True)
        colours = [subject.colours.get(each, OTHER_FRONTS) if each >= 0 else "none" for each in ids]
        picture.show(to_rgba_array(colours)[place.reshape(view.shape)])
        shown = ScalarMappable()
    else:
        is_faint = (brightness < faintest) & (image.options.weighted_by == "radio")
        values = np.where(is_faint, np.nan, image.values)
        shown = _mean_scale(values[np.isfinite(values)], quantity)
        picture.show(shown.to_rgba(values))
    column = column_density(subject.gas, view)
    if has_cluster(column):
        levels = column.max() * GAS_LEVELS
        levels = levels[levels > 2 * np.quantile(column, 0.25)]
        picture.contours(column, levels, colors="#b8dcff", linewidths=0.6, alpha=0.55)
    picture.circle_halos(subject, subject.halos)
    if quantity in ("radio", "front"):
        _name_fronts(subject, picture, image, brightness > faintest * 2)
    if image.beam:
        corner = picture.place(image.beam / 2 + 0.04 * view.size[:2].min() - view.size[:2] / 2)
        axes.add_patch(Circle(tuple(corner), image.beam / 2 * length.factor, color="white"))
    return picture, shown


def _mean_scale(values: np.ndarray, quantity: str) -> ScalarMappable:
    low, high = np.quantile(values, [0.01, 0.99]) if len(values) else (1, 2)
    if quantity == "mach":
        return ScalarMappable(LogNorm(max(low / 1.2, 1), max(1.2 * high, 2)), MACH_COLOURS)
    return ScalarMappable(Normalize(1, max(high, 1.2 * low - 0.1)), colormaps["turbo_r"])


def _name_fronts(subject: Subject, picture: Picture, image: Map, is_bright: np.ndarray) -> None:
    """Those that the map shows."""
    view, surface = image.view, subject.surface
    offsets = view.offsets(surface["position"])
    rows = np.flatnonzero((abs(offsets) < view.size / 2).all(1))
    if image.options.quantity == "front":
        rows = rows[view.look_up(image.values, offsets[rows]) == surface["shock_id"][rows]]
        weight = subject.power[rows]
    else:
        weight = np.nan_to_num(surface[POWER][rows])
        _, place = np.unique(surface["shock_id"][rows], return_inverse=True)
        weight *= view.look_up(is_bright, offsets[rows]) & (
            np.bincount(place, weight)[place] > weight.sum() / 200
        )
    picture.name_fronts(subject, rows, offsets[rows], weight)
