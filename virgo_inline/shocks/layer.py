"""What each detection's nearest neighbours say of the layer that it lies in."""

from typing import NamedTuple

import numpy as np

from ..geometry.compiled import inlined, kernel, plain
from ..geometry.threads import in_parts
from ..geometry.tree import Period, Tree, periods
from ..geometry.vectors import dot, offset, plus, row_of, unit_vector
from ..inputs.gas import Detections
from ..parallel.neighbourhood import Neighbourhood
from ..parallel.ranks import Ranks
from .thresholds import (
    FEWEST_AGREEING,
    FEWEST_IN_SLAB,
    LAYER_NEIGHBOURS,
    LAYER_RADIUS,
    SLAB,
    SMOOTHING_COSINES,
)

GRID = np.float32(2**18)  # normals are rounded, so that their sums do not depend on order


class Layer(NamedTuple):
    """A row for each detection.

    Attributes
    ----------
    normal : (n, 3) smoothed over the neighbours that agree; zero where too few do
    mach : without a host finder's noise and outliers, but still low on the layer's faces
    spacing : (n, 2) the distances to the two nearest neighbours
    """

    normal: np.ndarray
    mach: np.ndarray
    spacing: np.ndarray


def neighbours_of(gas: Detections, tree: Tree, box: np.ndarray, ranks: Ranks) -> Neighbourhood:
    """The nearest detections, from a tree of this rank's. Collective."""
    radius = LAYER_RADIUS * gas.smoothing_length.astype(np.float64)
    return Neighbourhood(
        ranks,
        box,
        gas.position,
        gas.id,
        gas.position,
        radius,
        LAYER_NEIGHBOURS,
        tree,
        ordered=False,
    )


def smooth_layer(gas: Detections, near: Neighbourhood, box: np.ndarray) -> Layer:
    """Collective."""
    raw = near.extend(plain(np.rint(gas.normal * GRID) / GRID, np.float32))
    normal = raw[: len(gas)].copy()
    layer = Layer(normal, gas.mach.copy(), np.ones((len(gas), 2), np.float32))
    position, mach = near.extend(gas.position), near.extend(plain(gas.mach, np.float32))
    hsml, period, is_noisy = plain(gas.smoothing_length, np.float32), periods(box), gas.area is None

    def smooth(at: slice) -> None:
        for cosine in SMOOTHING_COSINES:
            _smooth(near.rows[at], raw, cosine, cosine == SMOOTHING_COSINES[-1], normal[at])
        _level(near.rows, at.start, at.stop, position, raw, mach, hsml, period, is_noisy, layer)

    in_parts(smooth, len(gas))
    return layer


@kernel
def _smooth(
    neighbours: np.ndarray, raw: np.ndarray, cosine: float, is_last: bool, normal: np.ndarray
) -> None:
    """Replace each normal by the mean of the neighbours' raw normals that agree with it."""
    for row in range(len(neighbours)):
        own, total, count = row_of(normal, row), (0.0, 0.0, 0.0), 0
        if neighbours[row, FEWEST_AGREEING - 1] >= 0:
            for place in range(LAYER_NEIGHBOURS):
                if neighbours[row, place] < 0:
                    break
                other = row_of(raw, neighbours[row, place])
                agrees = dot(own, other) > cosine
                total = plus(total, (agrees * other[0], agrees * other[1], agrees * other[2]))
                count += agrees
        if is_last and count < FEWEST_AGREEING:
            total = (0.0, 0.0, 0.0)
        normal[row, 0], normal[row, 1], normal[row, 2] = unit_vector(total)


@kernel
def _level(
    neighbours: np.ndarray,
    first: int,
    last: int,
    position: np.ndarray,
    raw: np.ndarray,
    mach: np.ndarray,
    hsml: np.ndarray,
    period: Period,
    is_noisy: bool,
    layer: Layer,
) -> None:
    in_slab, agreeing = (
        np.empty(LAYER_NEIGHBOURS, np.float32),
        np.empty(LAYER_NEIGHBOURS, np.float32),
    )
    normal, levelled, spacing = layer  # once, since threads contend for their reference counts
    for row in range(first, last):
        here, own = row_of(position, row), row_of(normal, row)
        if dot(own, own) == 0:
            continue
        nearest = second = np.inf
        level = alike = 0
        for place in range(LAYER_NEIGHBOURS):
            other = neighbours[row, place]
            if other < 0:
                break
            gap = offset(here, row_of(position, other), period)
            squared = dot(gap, gap) if other != row else np.inf
            nearest, second = min(nearest, squared), min(second, max(nearest, squared))
            in_slab[level] = agreeing[alike] = mach[other]
            agrees = dot(own, row_of(raw, other)) > SMOOTHING_COSINES[0]
            alike += agrees
            level += agrees & (abs(dot(gap, own)) < SLAB * hsml[row])
        spacing[row, 0] = np.sqrt(nearest) / hsml[row]
        spacing[row, 1] = np.sqrt(second) / hsml[row]
        if is_noisy:
            is_enough = level >= FEWEST_IN_SLAB
            levelled[row] = _median(in_slab, level) if is_enough else _median(agreeing, alike)


@inlined
def _median(values: np.ndarray, count: int) -> float:
    """Of at most NEIGHBOURS values. Counting those below each takes a few vector instructions."""
    for place in range(count, LAYER_NEIGHBOURS):
        values[place] = np.inf
    lower = upper = np.float32(1)
    for place in range(count):
        value, below = values[place], np.int32(0)
        for other in range(LAYER_NEIGHBOURS):
            below = np.int32(below + np.int32(values[other] < value))
        lower = max(lower, value if below <= (count - 1) // 2 else lower)
        upper = max(upper, value if below <= count // 2 else upper)
    return float(lower + upper) / 2
