"""The local shape of a front: a sphere fitted to each patch's neighbours.

Where fronts cross, some patches hold particles of both, and would link them in small steps. The
fit weighs down neighbours that disagree with it, so it settles on one front or on the other.
"""

import numpy as np

from ..geometry.compiled import kernel, plain
from ..geometry.tree import Period, periods
from ..geometry.vectors import dot, offset, plus, row_of, times, unit

WIDTH = 0.5  # normals further than this from the fit do not count
PASSES = 4
THICKNESS = 1.5  # in smoothing lengths, on either side
MOST_CONCAVE = -0.05  # per smoothing length: a sharper hollow is where two shells collide
STIFFNESS = 0.2  # in smoothing lengths squared: holds the fit flat where neighbours are close


def fit_shapes(
    patches: np.ndarray, others: np.ndarray, rows: np.ndarray, box: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's fitted `normal` and `curvature`, which is positive for an expanding shell."""
    normal, curvature = patches["normal"].copy(), np.zeros(len(patches))
    _fit(
        plain(patches["position"]),
        plain(patches["size"]),
        plain(others["position"]),
        plain(others["normal"]),
        plain(others["count"]),
        plain(rows, np.int32),
        periods(box),
        normal,
        curvature,
    )
    return normal, curvature


@kernel
def _fit(
    position: np.ndarray,
    size: np.ndarray,
    other_position: np.ndarray,
    other_normal: np.ndarray,
    other_count: np.ndarray,
    rows: np.ndarray,
    period: Period,
    normal: np.ndarray,
    curvature: np.ndarray,
) -> None:
    for row in range(len(rows)):
        own, bend = row_of(normal, row), 0.0
        for _ in range(PASSES):
            # A weighted straight line through the neighbours' normals, against their offsets.
            gaps, normals, total, squares, products = (
                (0.0, 0.0, 0.0),
                (0.0, 0.0, 0.0),
                0.0,
                0.0,
                0.0,
            )
            for place in range(rows.shape[1]):
                other = rows[row, place]
                if other < 0:
                    break
                gap = offset(row_of(position, row), row_of(other_position, other), period)
                gap, theirs = times(gap, 1 / size[row]), row_of(other_normal, other)
                height = dot(gap, unit(plus(own, theirs)))
                gap = plus(gap, times(unit(plus(own, theirs)), -height))
                error = plus(plus(own, times(gap, bend)), times(theirs, -1.0))
                weight = other_count[other] * max(1 - dot(error, error) / WIDTH**2, 0.0)
                weight *= abs(height) < THICKNESS
                gaps, normals = plus(gaps, times(gap, weight)), plus(normals, times(theirs, weight))
                total, squares = total + weight, squares + weight * dot(gap, gap)
                products += weight * dot(gap, theirs)
            if total > 0:
                spread = squares - dot(gaps, gaps) / total + STIFFNESS * total
                bend = max((products - dot(gaps, normals) / total) / spread, MOST_CONCAVE)
                own = unit(plus(normals, times(gaps, -bend)))
        normal[row, 0], normal[row, 1], normal[row, 2] = own
        curvature[row] = bend / size[row]
