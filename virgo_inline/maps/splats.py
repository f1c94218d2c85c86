"""Blobs onto pixels. Each has the profile (1 - r²)³, which is near a Gaussian and ends."""

import numpy as np

from ..geometry.compiled import inlined, kernel, plain
from .view import REACH, Blobs

SMOOTH_SIGMA = 2.0  # in pixels: over a narrower blob, the pixels' sum is not its integral
# A point of a surface is a disc with these standard deviations, in smoothing lengths.
DISC_WIDTH, DISC_THICKNESS = 0.55, 0.15
# A sheet shows from the first to the second of these shares of a pixel, which gives it a rim.
FAINT_COVER, FULL_COVER = 0.25, 0.32

Form = tuple[float, float, float, float, float]


def disc_widths(surface: np.ndarray) -> np.ndarray:
    """Along the surface. A point with a large area must reach as far as that."""
    return DISC_WIDTH * np.fmax(surface["smoothing_length"], 0.8 * np.sqrt(surface["area"]))


def discs(surface: np.ndarray) -> np.ndarray:
    """The `(n, 3, 3)` covariances of a surface's points."""
    normal = surface["normal"][:, :, None] * surface["normal"][:, None]
    shape = np.eye(3) - (1 - (DISC_THICKNESS / DISC_WIDTH) ** 2) * normal
    return shape * disc_widths(surface)[:, None, None] ** 2


def balls(widths: np.ndarray) -> np.ndarray:
    """The covariances of round points."""
    return np.eye(3) * widths[:, None, None].astype(float) ** 2


def deposit(blobs: Blobs, shape: tuple[int, int], *values: np.ndarray) -> np.ndarray:
    """An image for each of the points' values, which keeps all of their sum that falls on it."""
    images = np.zeros((*shape, len(values)))
    columns = np.nan_to_num(np.column_stack([each[blobs.rows] for each in values]))
    _deposit(plain(blobs.centre), plain(blobs.covariance), plain(columns), images)
    return np.moveaxis(images, 2, 0)


def strongest(
    blobs: Blobs, shape: tuple[int, int], group: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """For each pixel, the group that puts the most weight on it; -1 where there is none."""
    best, winner = np.zeros(shape), np.full(shape, -1)
    order = np.argsort(group[blobs.rows], kind="stable")
    names, starts = np.unique(group[blobs.rows[order]], return_index=True)
    for name, own in zip(names, np.split(order, starts[1:]), strict=False):
        part = Blobs(*(each[own] for each in blobs))
        reach = REACH * np.sqrt(part.covariance[:, ::2])
        low = np.floor(part.centre - reach).min(0).clip(0, shape[::-1]).astype(int)
        high = np.ceil(part.centre + reach + 1).max(0).clip(0, shape[::-1]).astype(int)
        window = np.s_[low[1] : high[1], low[0] : high[0]]
        (image,) = deposit(part._replace(centre=part.centre - low), best[window].shape, weight)
        winner[window][image > best[window]] = name
        best[window] = np.maximum(best[window], image)
    return winner


def paint(
    blobs: Blobs, shape: tuple[int, int], cover: np.ndarray, colours: np.ndarray, opacity: float
) -> np.ndarray:
    """Points with RGB colours as an RGBA image of sheets, of which near ones hide far ones.

    Each point `cover`s so many pixels, and a whole sheet has the `opacity`.
    """
    order = np.argsort(-blobs.depth, kind="stable")
    rows, image = blobs.rows[order], np.zeros((*shape, 4))
    thickness = -np.log1p(-opacity)
    places = plain(blobs.centre[order]), plain(blobs.covariance[order])
    _paint(*places, plain(thickness * cover[rows]), plain(colours[rows]), image)
    image[..., :3] /= np.maximum(image[..., 3:], 1e-9)
    faint, full = -np.expm1(-thickness * np.array([FAINT_COVER, FULL_COVER]))
    rim = ((image[..., 3] - faint) / (full - faint)).clip(0, 1)
    image[..., 3] = rim * np.maximum(image[..., 3], opacity)
    return image.clip(0, 1)


@inlined
def _form(centre: np.ndarray, covariance: np.ndarray, row: int) -> tuple[Form, float]:
    """A blob's centre and its r² as a quadratic form; and its profile's integral."""
    xx, xy, yy = covariance[row, 0], covariance[row, 1], covariance[row, 2]
    scale = 1 / (REACH**2 * (xx * yy - xy * xy))
    form = centre[row, 0], centre[row, 1], yy * scale, -xy * scale, xx * scale
    return form, np.pi / 4 * REACH / np.sqrt(scale)


@inlined
def _lines(form: Form, variance: float) -> tuple[int, int]:
    reach = REACH * np.sqrt(variance)
    return int(np.ceil(form[1] - reach)), int(np.floor(form[1] + reach)) + 1


@inlined
def _chord(form: Form, line: int) -> tuple[int, int]:
    up = line - form[1]
    half = np.sqrt(max((form[3] * up) ** 2 - form[2] * (form[4] * up * up - 1), 0.0)) / form[2]
    middle = form[0] - form[3] * up / form[2]
    return int(np.ceil(middle - half)), int(np.floor(middle + half)) + 1


@inlined
def _profile(form: Form, line: int, column: int) -> float:
    across, up = column - form[0], line - form[1]
    return max(1 - (form[2] * across + 2 * form[3] * up) * across - form[4] * up * up, 0.0) ** 3


@kernel
def _deposit(
    centre: np.ndarray, covariance: np.ndarray, values: np.ndarray, images: np.ndarray
) -> None:
    for row in range(len(centre)):
        form, total = _form(centre, covariance, row)
        first, last = _lines(form, covariance[row, 2])
        if max(form[2], form[4]) * (REACH * SMOOTH_SIGMA) ** 2 > 1:
            total = 0.0
            for line in range(first, last):
                start, stop = _chord(form, line)
                for column in range(start, stop):
                    total += _profile(form, line, column)
        for line in range(max(first, 0), min(last, images.shape[0])):
            start, stop = _chord(form, line)
            for column in range(max(start, 0), min(stop, images.shape[1])):
                weight = _profile(form, line, column) / total
                for each in range(values.shape[1]):
                    images[line, column, each] += weight * values[row, each]


@kernel
def _paint(
    centre: np.ndarray,
    covariance: np.ndarray,
    thickness: np.ndarray,
    colours: np.ndarray,
    image: np.ndarray,
) -> None:
    """From near to far, each blob takes its share of the light that those before it have left."""
    for row in range(len(centre)):
        form, total = _form(centre, covariance, row)
        first, last = _lines(form, covariance[row, 2])
        for line in range(max(first, 0), min(last, image.shape[0])):
            start, stop = _chord(form, line)
            for column in range(max(start, 0), min(stop, image.shape[1])):
                own = thickness[row] * _profile(form, line, column) / total
                share = (1 - image[line, column, 3]) * -np.expm1(-own)
                for each in range(3):
                    image[line, column, each] += share * colours[row, each]
                image[line, column, 3] += share
