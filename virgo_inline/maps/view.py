"""A flat image's place in the box, and how points with a size fall on it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..geometry.vectors import shortest

# For each line of sight, the axes that run to the right and upwards.
AXES = {"x": (1, 2), "y": (0, 2), "z": (0, 1)}
REACH = 10**0.5  # where a blob ends, in its standard deviations
LEAST_VARIANCE = 0.2  # in pixels squared, so that the smallest blob still meets a pixel's centre


class Blobs(NamedTuple):
    """Ellipses on an image, in pixels."""

    rows: np.ndarray  # of the point that each is from; one at a periodic edge has several
    centre: np.ndarray  # (n, 2) to the right and up, from the first pixel's centre
    covariance: np.ndarray  # (n, 3) xx, xy and yy
    depth: np.ndarray  # towards the viewer, in the unit of the positions


@dataclass(frozen=True)
class View:
    """Lengths are in the unit of the positions.

    Attributes
    ----------
    basis : (3, 3) unit vectors to the right, upwards and towards the viewer
    centre, box : (3,)
    size : (3,) along those vectors; what lies beyond the last is left out
    shape : the image's rows and columns
    """

    basis: np.ndarray
    centre: np.ndarray
    size: np.ndarray
    box: np.ndarray
    shape: tuple[int, int]

    @staticmethod
    def along(
        axis: str, centre: np.ndarray, sides: np.ndarray, box: np.ndarray, pixels: int
    ) -> View:
        """Of a cuboid with `sides` along x, y and z. It holds a periodic box once at most."""
        right, up = np.eye(3)[list(AXES[axis])]
        basis = np.array([right, up, np.cross(right, up)])
        sides = np.where(box > 0, np.minimum(sides, box), sides)
        return View.of(basis, centre, sides[abs(basis).argmax(1)], box, pixels)

    @staticmethod
    def of(
        basis: np.ndarray, centre: np.ndarray, size: np.ndarray, box: np.ndarray, pixels: int
    ) -> View:
        """With `pixels` along the longer side, which are as nearly square as fits."""
        across, up = np.maximum(np.rint(pixels * size[:2] / size[:2].max()), 1)
        return View(basis, centre, size, box, (int(up), int(across)))

    def widened(self, rim: np.ndarray) -> View:
        """With so many more pixels at each side, and at the top and the bottom."""
        shape = self.shape[0] + 2 * int(rim[1]), self.shape[1] + 2 * int(rim[0])
        return replace(self, size=self.size + np.r_[2 * rim * self.pixel, 0], shape=shape)

    @property
    def pixel(self) -> np.ndarray:
        """Its width and height."""
        return self.size[:2] / self.shape[::-1]

    def offsets(self, position: np.ndarray) -> np.ndarray:
        """Points as seen from the centre: to the right, upwards and towards the viewer."""
        return shortest(position - self.centre, self.box) @ self.basis.T

    def look_up(self, image: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The image's values at some offsets; 0 beside it."""
        place = np.floor((offsets[:, :2] + self.size[:2] / 2) / self.pixel).astype(int)
        across, up = place.clip(-1, self.shape[::-1]).T
        return np.pad(image, (0, 1))[up, across]

    def project(self, position: np.ndarray, spread: np.ndarray) -> Blobs:
        """Points with `(n, 3, 3)` covariances, seen through the view's depth."""
        place = self.offsets(position)
        rows = np.flatnonzero(abs(place[:, 2]) <= self.size[2] / 2)
        return self._blobs(rows, place[rows], self.basis @ spread[rows] @ self.basis.T)

    def cut(self, position: np.ndarray, widths: np.ndarray) -> tuple[Blobs, np.ndarray]:
        """Round points where they meet the plane through the centre; and their shares per depth."""
        place, widths = self.offsets(position), widths.astype(float)
        rows = np.flatnonzero(abs(place[:, 2]) < REACH * widths)
        share = np.exp(-((place[:, 2] / widths) ** 2) / 2) / (np.sqrt(2 * np.pi) * widths)
        return self._blobs(rows, place[rows], np.eye(3) * widths[rows, None, None] ** 2), share

    def _blobs(self, rows: np.ndarray, place: np.ndarray, spread: np.ndarray) -> Blobs:
        spread = spread[:, :2, :2] / np.outer(self.pixel, self.pixel) + LEAST_VARIANCE * np.eye(2)
        centre, own = (place[:, :2] + self.size[:2] / 2) / self.pixel - 0.5, np.arange(len(rows))
        for axis, count in enumerate(self.shape[::-1]):
            period = abs(self.basis[axis]) @ self.box / self.pixel[axis]
            reach = REACH * np.sqrt(spread[own, axis, axis])
            # A blob at a periodic edge also shows at the other, and in a narrow box many times.
            turns = int(min((reach.max(initial=0) + count / 2) / period + 0.5, 20)) if period else 0
            shifts = period * np.arange(-turns, turns + 1)
            copies = [
                np.flatnonzero(abs(centre[:, axis] + shift - count / 2) < count / 2 + reach + 1)
                for shift in shifts
            ]
            centre, own = centre[np.concatenate(copies)], own[np.concatenate(copies)]
            centre[:, axis] += np.repeat(shifts, [len(each) for each in copies])
        covariance = spread.reshape(-1, 4)[:, [0, 1, 3]]
        return Blobs(rows[own], centre, covariance[own], place[own, 2])
