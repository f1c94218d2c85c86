"""Splitting space between ranks, and telling which ranks are near a point."""

import numpy as np

from ..geometry.compiled import kernel, plain
from ..geometry.tree import Period, gap_squared, periods
from ..geometry.vectors import shortest
from .ranks import Ranks
from .route import Route

SAMPLE_PER_RANK = 256  # balances to about 6%
ROUNDING = 1e-12  # of the box's side
RUN = 256  # consecutive points that are tested against a rank's box as one


class Domains:
    """A box for each rank, each holding about as many of the given points. Collective."""

    def __init__(self, position: np.ndarray, ranks: Ranks) -> None:
        step = max(ranks.total(len(position)) // (SAMPLE_PER_RANK * max(ranks.size, 16)), 1)
        sample = ranks.gather(position[::step])
        self._planes = ranks.from_first(lambda: _bisect(sample, ranks.size))
        self._ranks = ranks

    def route(self, position: np.ndarray) -> Route:
        """From each point to the rank whose box it is in."""
        destination = np.empty(len(position), np.int64)
        _descend(plain(position), *self._planes, destination)
        return Route(self._ranks, destination)


def _bisect(sample: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """For each rank but 0, the plane that parts it from the one before."""
    axes, cuts = np.zeros(size, np.int64), np.zeros(size)
    pending = [(sample, 0, size)]
    while pending:
        points, low, high = pending.pop()
        if high - low > 1 and len(points):
            middle, axis = (low + high) // 2, np.ptp(points, axis=0).argmax()
            cut = np.quantile(points[:, axis], (middle - low) / (high - low))
            axes[middle], cuts[middle], below = axis, cut, points[:, axis] < cut
            pending += [(points[below], low, middle), (points[~below], middle, high)]
    return axes, cuts


@kernel
def _descend(position: np.ndarray, axes: np.ndarray, cuts: np.ndarray, rank: np.ndarray) -> None:
    for row in range(len(position)):
        low, high = 0, len(axes)
        while high - low > 1:
            middle = (low + high) // 2
            below = position[row, axes[middle]] < cuts[middle]
            low, high = (low, middle) if below else (middle, high)
        rank[row] = low


def bounding_boxes(points: np.ndarray, ranks: Ranks) -> np.ndarray:
    """The `(ranks, 2, dimensions)` bounds of each rank's points; inverted if none. Collective."""
    columns = points.T if len(points) else np.full((points.shape[1], 1), np.nan)
    low = [np.fmin.reduce(column, initial=np.inf) for column in columns]
    high = [np.fmax.reduce(column, initial=-np.inf) for column in columns]
    return ranks.from_each(np.array([low, high], np.float64))


def tight_corners(points: np.ndarray, bounds: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The points' `bounds`, or narrower ones that reach over a side of the periodic box.

    One point that has wrapped round would stretch them across it, and draw all ranks' queries.
    """
    corners = bounds.copy()
    for axis in np.flatnonzero((box > 0) & (bounds[1] - bounds[0] > box / 2)):
        along, side = points[:, axis], box[axis]
        middle = np.median(along[:: len(along) // RUN + 1])
        offsets = shortest(along - middle, side)
        ends = middle + np.array([offsets.min(), offsets.max()]) + ROUNDING * side * np.r_[-1, 1]
        if np.ptp(ends) < np.ptp(bounds[:, axis]):
            corners[:, axis] = ends
    return corners


def near_ranks(
    points: np.ndarray, radius: np.ndarray, boxes: np.ndarray, box: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ranks whose `boxes` lie within `radius` of a point, and that point's row for each."""
    arguments = plain(points), plain(radius), plain(boxes), periods(box)
    pairs = np.empty((_pair_up(*arguments, np.empty((0, 2), np.int64)), 2), np.int64)
    _pair_up(*arguments, pairs)
    return pairs[:, 0], pairs[:, 1]


@kernel
def _pair_up(
    points: np.ndarray, radius: np.ndarray, boxes: np.ndarray, period: Period, pairs: np.ndarray
) -> int:
    """Count the pairs, and list as many as there is room for."""
    found = 0
    for start in range(0, len(points), RUN):
        stop, spread = min(start + RUN, len(points)), 0.0
        for row in range(start, stop):
            squared = 0.0
            for axis in range(len(period)):
                squared += (points[row, axis] - points[start, axis]) ** 2
            spread = max(spread, 1.001 * (np.sqrt(squared) + radius[row]))
        for rank in range(len(boxes)):
            empty = boxes[rank, 0, 0] > boxes[rank, 1, 0]
            if empty or gap_squared(boxes, rank, points[start], period) > spread * spread:
                continue
            for row in range(start, stop):
                if gap_squared(boxes, rank, points[row], period) <= radius[row] * radius[row]:
                    if found < len(pairs):
                        pairs[found, 0], pairs[found, 1] = rank, row
                    found += 1
    return found
