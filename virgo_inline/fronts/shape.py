"""The local shape of a front: a sphere fitted to each patch's neighbours.

Where fronts cross, some patches hold particles of both, and would link them in small steps. The
fit weighs down neighbours that disagree with it, so it settles on one front or on the other.
"""

import numpy as np

from ..geometry.compiled import kernel, plain
from ..geometry.threads import over_rows
from ..geometry.tree import Period, periods
from ..geometry.vectors import dot, offset, plus, row_of, times, unit_vector
from .thresholds import FIT_ANGLE, FIT_PASSES, FIT_STIFFNESS, FIT_THICKNESS, MOST_CONCAVE


def fit_shapes(
    patches: np.ndarray, others: np.ndarray, rows: np.ndarray, box: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's fitted `normal` and `curvature`, which is positive for an expanding shell."""
    normal, curvature = patches["normal"].copy(), np.zeros(len(patches))
    over_rows(
        _fit,
        len(patches),
        plain(patches["position"]),
        plain(patches["smoothing_length"]),
        plain(others["position"]),
        plain(others["normal"]),
        plain(others["count"]),
        plain(rows, np.int32),
        periods(box),
        normal,
        curvature,
        rows_each=rows.shape[1],
    )
    return normal, curvature


@kernel
def _fit(
    first: int,
    last: int,
    position: np.ndarray,
    hsml: np.ndarray,
    other_position: np.ndarray,
    other_normal: np.ndarray,
    other_count: np.ndarray,
    rows: np.ndarray,
    period: Period,
    normal: np.ndarray,
    curvature: np.ndarray,
) -> None:
    for row in range(first, last):
        own, bend = row_of(normal, row), 0.0
        for _ in range(FIT_PASSES):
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
                gap, theirs = times(gap, 1 / hsml[row]), row_of(other_normal, other)
                height = dot(gap, unit_vector(plus(own, theirs)))
                gap = plus(gap, times(unit_vector(plus(own, theirs)), -height))
                error = plus(plus(own, times(gap, bend)), times(theirs, -1.0))
                weight = other_count[other] * max(1 - dot(error, error) / FIT_ANGLE**2, 0.0)
                weight *= abs(height) < FIT_THICKNESS
                gaps, normals = plus(gaps, times(gap, weight)), plus(normals, times(theirs, weight))
                total, squares = total + weight, squares + weight * dot(gap, gap)
                products += weight * dot(gap, theirs)
            if total > 0:
                spread = squares - dot(gaps, gaps) / total + FIT_STIFFNESS * total
                bend = max((products - dot(gaps, normals) / total) / spread, MOST_CONCAVE)
                own = unit_vector(plus(normals, times(gaps, -bend)))
        normal[row, 0], normal[row, 1], normal[row, 2] = own
        curvature[row] = bend / hsml[row]
