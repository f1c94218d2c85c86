"""How neighbouring patches lie relative to each other."""

from typing import NamedTuple

import numpy as np

from ..geometry.compiled import kernel, plain
from ..geometry.tree import Period, periods
from ..geometry.vectors import dot, offset, plus, row_of, times, unit_vector
from .thresholds import LAYER_ANGLE, LAYER_HEIGHT, LINK_ACROSS, LINK_ANGLE, LINK_HEIGHT


class Pairs(NamedTuple):
    """`(patches, neighbours)` arrays, NaN where there is no neighbour."""

    angle: np.ndarray  # between the two normals, as a chord, beyond what their curvature explains
    height: np.ndarray  # of the neighbour along the mean normal: 0 on a plane or a sphere
    across: np.ndarray  # the distance at right angles to that

    def same_layer(self, scale: np.ndarray) -> np.ndarray:
        """Which are near enough, in place and direction, to be of one front, at this h."""
        return self._within(LAYER_ANGLE, LAYER_HEIGHT, scale)

    def linked(self, scale: np.ndarray) -> np.ndarray:
        """Which continue the patch's surface."""
        return self._within(LINK_ANGLE, LINK_HEIGHT, scale)

    def _within(self, angle: float, height: float, scale: np.ndarray) -> np.ndarray:
        is_near = (abs(self.height) < height * scale) & (self.across < LINK_ACROSS * scale)
        return is_near & (self.angle < angle)


def relate(patches: np.ndarray, others: np.ndarray, rows: np.ndarray, box: np.ndarray) -> Pairs:
    """Compare each patch with the `others` that `rows` lists for it."""
    pairs = np.full((3, *rows.shape), np.nan)
    _relate(*_columns(patches), *_columns(others), plain(rows, np.int32), periods(box), pairs)
    return Pairs(*pairs)


def _columns(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return plain(patches["position"]), plain(patches["normal"]), plain(patches["curvature"])


@kernel
def _relate(
    position: np.ndarray,
    normal: np.ndarray,
    curvature: np.ndarray,
    other_position: np.ndarray,
    other_normal: np.ndarray,
    other_curvature: np.ndarray,
    rows: np.ndarray,
    period: Period,
    pairs: np.ndarray,
) -> None:
    for row in range(len(rows)):
        for place in range(rows.shape[1]):
            other = rows[row, place]
            if other >= 0:
                own, theirs = row_of(normal, row), row_of(other_normal, other)
                gap = offset(row_of(position, row), row_of(other_position, other), period)
                middle = unit_vector(plus(own, theirs))
                height = dot(gap, middle)
                across = plus(gap, times(middle, -height))
                turn = times(across, (curvature[row] + other_curvature[other]) / 2)
                error = plus(plus(own, turn), times(theirs, -1.0))
                pairs[0, row, place] = np.sqrt(dot(error, error))
                pairs[1, row, place] = height
                pairs[2, row, place] = np.sqrt(dot(across, across))


def pick(values: np.ndarray, rows: np.ndarray, missing: float = np.nan) -> np.ndarray:
    """`values[rows]`, with `missing` where a row is -1."""
    return np.append(values, np.array(missing).astype(values.dtype)).take(rows)
