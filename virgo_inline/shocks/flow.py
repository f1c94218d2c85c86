"""One pass over each particle's neighbours: how the gas is compressed, and which way is upstream.

No files and no MPI. Terms are rounded to whole numbers, so sums are the same in any order.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..errors import VirgoError
from ..geometry.compiled import inlined, kernel
from ..geometry.spheres import Search, begin_leaf, find_within, over_leaves, point_at
from ..geometry.tree import Tree
from ..geometry.vectors import Vector, dot, offset, plus, row_of, times, unit_vector
from .thresholds import FIT_STIFFNESS, FLOW_NEIGHBOURS, MOST_NEIGHBOURS, STEP

LENGTH_GRID, WEIGHT_GRID, VALUE_GRID = 2.0**11, 2.0**9, 2.0**18
KERNEL_NORM = 105 / (32 * np.pi)  # of (1 - r²)² in a unit sphere
UPSTREAM, DOWNSTREAM = 0, 1
CROWDED = (
    "the gas's density is far too low for its masses and positions: are they in one system of "
    "units?"
)


class Fluid(NamedTuple):
    """The gas of one rank, and then its ghosts. All but `id` are float32."""

    id: np.ndarray
    velocity: np.ndarray  # physical and peculiar
    log_pressure: np.ndarray
    radius: np.ndarray  # of the sphere that holds NEIGHBOURS particles' volume


class Flow(NamedTuple):
    """A row for each of the rank's own particles. All but `onward` are float32."""

    compression: np.ndarray  # -div v with the Hubble flow, as physical speed per comoving length
    normal: np.ndarray  # down the pressure gradient
    mean_velocity: np.ndarray
    filling: np.ndarray  # the share of the sphere that the particles' volumes fill
    onward: np.ndarray  # (n, 2) int32: the next row upstream and downstream; its own where none


def measure_flow(tree: Tree, fluid: Fluid, count: int, expansion: float) -> Flow:
    """The flow around the first `count` particles. The rest are ghosts."""
    flow = Flow(
        compression=np.empty(count, np.float32),
        normal=np.empty((count, 3), np.float32),
        mean_velocity=np.empty((count, 3), np.float32),
        filling=np.empty(count, np.float32),
        onward=np.empty((count, 2), np.int32),
    )
    over_neighbours(_measure, tree, fluid.radius, MOST_NEIGHBOURS, fluid, float(expansion), flow)
    return flow


def over_neighbours(work: Callable, tree: Tree, radius: np.ndarray, most: int, *more: Any) -> None:
    """`over_leaves`, for work that counts its neighbours, and stops once they pass an allowance."""
    allowance = most * len(tree.rows)

    def within_allowance(count: int) -> int:
        if count > allowance:
            raise VirgoError(CROWDED)
        return count

    counts = over_leaves(
        lambda *each: within_allowance(work(*each)), tree, radius, allowance, *more
    )
    within_allowance(sum(counts))


@kernel
def _measure(
    tree: Tree,
    leaves: np.ndarray,
    spheres: np.ndarray,
    search: Search,
    allowance: int,
    fluid: Fluid,
    expansion: float,
    flow: Flow,
) -> int:
    nodes, found = tree.nodes, search.found
    gaps, met = np.empty((4 * FLOW_NEIGHBOURS, 3)), 0
    for node in leaves:
        near_count = begin_leaf(tree, spheres, node, search)
        for slot in range(nodes[node, 0], nodes[node, 1]):
            row = tree.rows[slot]
            if row >= len(flow.compression):
                continue
            here, radius = point_at(tree, slot), np.float64(fluid.radius[row])
            count = find_within(tree, near_count, here, radius, search)
            met += count
            if met > allowance:
                return met
            if count > len(gaps):
                gaps = np.empty((2 * count, 3))
            for place in range(count):
                gap = offset(here, point_at(tree, found[place]), tree.period)
                gap = _rounded(times(gap, LENGTH_GRID / radius))
                gaps[place, 0], gaps[place, 1], gaps[place, 2] = gap
                found[place] = tree.rows[np.uint64(found[place])]
            _fit(fluid, row, found, count, expansion, gaps, flow)
            _point_onward(fluid.id, row, found, count, gaps, flow)
    return met


@inlined
def _fit(
    fluid: Fluid,
    row: int,
    found: np.ndarray,
    count: int,
    expansion: float,
    gaps: np.ndarray,
    flow: Flow,
) -> None:
    """Fit gradients by least squares, which are exact for shear and for a Hubble flow."""
    backwards = times(row_of(fluid.velocity, row), -1.0)
    radius, fastest = np.float64(fluid.radius[row]), 1e-30
    for place in range(count):
        x, y, z = plus(row_of(fluid.velocity, np.uint64(found[place])), backwards)
        fastest = max(fastest, abs(x) + abs(y) + abs(z))
    per_length, per_speed = LENGTH_GRID / radius, VALUE_GRID / fastest
    squares = products = along_x = along_y = along_z = pressure = drift = (0.0, 0.0, 0.0)
    total = volume = 0.0
    for place in range(count):
        other = np.uint64(found[place])
        x, y, z = gap = row_of(gaps, place)
        weight = np.rint(WEIGHT_GRID * (1 - dot(gap, gap) * (1 / LENGTH_GRID**2)) ** 2)
        arm = times(gap, weight)
        speed = _rounded(times(plus(row_of(fluid.velocity, other), backwards), per_speed))
        rise = np.rint((fluid.log_pressure[other] - fluid.log_pressure[row]) * VALUE_GRID)
        squares = plus(squares, (arm[0] * x, arm[1] * y, arm[2] * z))
        products = plus(products, (arm[1] * z, arm[2] * x, arm[0] * y))
        along_x = plus(along_x, times(arm, speed[0]))
        along_y = plus(along_y, times(arm, speed[1]))
        along_z = plus(along_z, times(arm, speed[2]))
        pressure, drift = plus(pressure, times(arm, rise)), plus(drift, times(speed, weight))
        total += weight
        volume += np.rint(weight * (fluid.radius[other] * per_length * (1 / LENGTH_GRID)) ** 3)
    stiffness = FIT_STIFFNESS * total * LENGTH_GRID**2
    first, second, third = _inverse(plus(squares, (stiffness, stiffness, stiffness)), products)
    divergence = dot(first, along_x) + dot(second, along_y) + dot(third, along_z)
    flow.compression[row] = -divergence * per_length / per_speed - 3 * expansion
    gradient = dot(first, pressure), dot(second, pressure), dot(third, pressure)
    normal = times(unit_vector(gradient), -1.0)
    mean = plus(times(drift, 1 / (total * per_speed)), times(backwards, -1.0))
    for axis in range(3):
        flow.normal[row, axis], flow.mean_velocity[row, axis] = normal[axis], mean[axis]
    flow.filling[row] = KERNEL_NORM * 4 / 3 * np.pi / FLOW_NEIGHBOURS * volume / WEIGHT_GRID


@inlined
def _point_onward(
    ids: np.ndarray, row: int, found: np.ndarray, count: int, gaps: np.ndarray, flow: Flow
) -> None:
    """Choose the neighbours that are nearest to a step upstream, and to a step downstream."""
    step = times(row_of(flow.normal, row), 2 * STEP * LENGTH_GRID)
    upstream = downstream = (np.inf, row)
    for place in range(count):
        gap = row_of(gaps, place)
        ahead = dot(gap, step)
        miss = dot(gap, gap) - abs(ahead)
        upstream = _better(upstream, miss if ahead > 0 else np.inf, found[place], ids)
        downstream = _better(downstream, miss if ahead < 0 else np.inf, found[place], ids)
    flow.onward[row, UPSTREAM], flow.onward[row, DOWNSTREAM] = upstream[1], downstream[1]


@inlined
def _better(best: tuple[float, int], miss: float, row: int, ids: np.ndarray) -> tuple[float, int]:
    """The lower miss with its row. IDs settle the ties that a lattice has."""
    if (miss == best[0]) & (miss < np.inf) and ids[row] < ids[best[1]]:
        return miss, int(np.int64(row))
    return min(miss, best[0]), int(np.int64(row)) if miss < best[0] else best[1]


@inlined
def _rounded(vector: Vector) -> Vector:
    return np.rint(vector[0]), np.rint(vector[1]), np.rint(vector[2])


@inlined
def _inverse(diagonal: Vector, others: Vector) -> tuple[Vector, Vector, Vector]:
    """The rows of a symmetric matrix's inverse. `others` are its yz, zx and xy."""
    (xx, yy, zz), (yz, zx, xy) = diagonal, others
    first = yy * zz - yz * yz, yz * zx - xy * zz, xy * yz - yy * zx
    second = first[1], xx * zz - zx * zx, xy * zx - xx * yz
    third = first[2], second[2], xx * yy - xy * xy
    scale = 1 / dot((xx, xy, zx), first)
    return times(first, scale), times(second, scale), times(third, scale)
