"""The divergence, curl and pressure gradient that an SPH host has, for gas that comes without.

They are SPH's own estimates within the smoothing length, so that a model which has learnt from
these can be given a host's.
"""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ..geometry.compiled import inlined, kernel
from ..geometry.spheres import Search, begin_leaf, find_within, point_at
from ..geometry.tree import Tree
from ..geometry.vectors import Vector, dot, offset, plus, row_of, times
from ..inputs.gas import Gas, given_anywhere, whole_gas
from ..parallel import ghosts
from ..parallel.ranks import Ranks
from ..physics.frame import Frame
from ..progress import doing
from .domain import flow_radius, make_domain, support_radius
from .flow import over_neighbours
from .thresholds import KERNEL_NEIGHBOURS, MOST_NEIGHBOURS

GRADIENTS: dict[str, Any] = {
    "velocity_divergence": 0,
    "velocity_curl": 1,
    "pressure_gradient": slice(2, 5),
}
GRID = 2.0**24  # terms are rounded to whole numbers, so that sums are the same in any order
MOST_IN_KERNEL = MOST_NEIGHBOURS + 4 * KERNEL_NEIGHBOURS[1]


@doing("computing gradients")
def with_gradients(gas: Gas, frame: Frame, box: np.ndarray, ranks: Ranks) -> Gas:
    """All ranks' whole gas, with those of the GRADIENTS that it lacks. Collective."""
    missing = GRADIENTS.keys() - given_anywhere(gas, list(GRADIENTS), "the gas's", ranks)
    if not missing:
        return gas
    ranks.fill_cache(warm_up)
    rows, whole = whole_gas(gas, ranks)
    domain, route = make_domain(whole, _kernel_radius, box, ranks)
    own = [
        domain.velocity(frame),
        domain.energy(frame),
        domain.column("density"),
        domain.column("mass"),
    ]
    fluid, tree = domain.ghosts.extend(np.column_stack(own)), domain.tree
    sums = np.empty((len(domain.order), 5), np.float32)
    radius = domain.radius
    over_neighbours(_measure, tree, radius, MOST_IN_KERNEL, radius, fluid, domain.order, sums)
    sums = route.reply(sums) if route else sums
    sums[:, :2] *= frame.scale_factor
    if rows is not None:
        sums, of_gas = np.zeros((len(gas), 5), np.float32), sums
        sums[rows] = of_gas
    found: dict[str, Any] = {name: sums[:, GRADIENTS[name]] for name in missing}
    return replace(gas, **found)


def _kernel_radius(gas: Gas) -> np.ndarray:
    return support_radius(gas.smoothing_length.astype(np.float32), flow_radius(gas))


@kernel
def _measure(
    tree: Tree,
    leaves: np.ndarray,
    spheres: np.ndarray,
    search: Search,
    allowance: int,
    radius: np.ndarray,
    fluid: np.ndarray,
    order: np.ndarray,
    sums: np.ndarray,
) -> int:
    nodes, met = tree.nodes, 0
    for node in leaves:
        near_count = begin_leaf(tree, spheres, node, search)
        for slot in range(nodes[node, 0], nodes[node, 1]):
            row = tree.rows[slot]
            if row < len(order):
                hsml = np.float64(radius[row])
                count = find_within(tree, near_count, point_at(tree, slot), hsml, search)
                met += count
                if met > allowance:
                    return met
                _sum_up(tree, slot, hsml, search.found, count, fluid, sums, order[row])
    return met


@inlined
def _sum_up(
    tree: Tree,
    slot: int,
    hsml: float,
    found: np.ndarray,
    count: int,
    fluid: np.ndarray,
    sums: np.ndarray,
    target: int,
) -> None:
    """`fluid` has a row of velocity, energy, density and mass for each particle."""
    row, here = tree.rows[slot], point_at(tree, slot)
    backwards, energy, density = times(row_of(fluid, row), -1.0), fluid[row, 3], fluid[row, 4]
    per_speed, per_pressure = 1 / np.sqrt(float(energy)), 1 / (float(energy) * density)
    norm, per_length = GRID * 8 / np.pi / hsml**3 / density, 1 / hsml
    divergence, curl, gradient = 0.0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    for place in range(count):
        other = np.uint64(tree.rows[np.uint64(found[place])])
        gap = times(offset(here, point_at(tree, found[place]), tree.period), per_length)
        reach = np.sqrt(dot(gap, gap))
        slope = 12 - 18 * reach if reach < 0.5 else 6 * (1 - reach) ** 2 / reach  # cubic spline
        x, y, z = arm = times(gap, slope * norm * fluid[other, 5])
        u, v, w = flow = times(plus(row_of(fluid, other), backwards), per_speed)
        divergence += np.rint(dot(arm, flow))
        curl = _added(curl, (y * w - z * v, z * u - x * w, x * v - y * u))
        rise = float(fluid[other, 3]) * fluid[other, 4] * per_pressure - 1
        gradient = _added(gradient, times(arm, rise))
    unit = per_length / GRID
    sums[target, 0] = divergence * unit / per_speed
    sums[target, 1] = np.sqrt(dot(curl, curl)) * unit / per_speed
    sums[target, 2], sums[target, 3], sums[target, 4] = times(gradient, unit)


@inlined
def _added(total: Vector, term: Vector) -> Vector:
    return plus(total, (np.rint(term[0]), np.rint(term[1]), np.rint(term[2])))


@cache
def warm_up() -> None:
    """Use the kernels once."""
    one, origin = np.ones(1), np.zeros((1, 3))
    gas = Gas(np.arange(1), origin, smoothing_length=one, velocity=origin)
    gas = replace(gas, density=one, internal_energy=one, mass=one)
    with_gradients(gas, Frame(), np.zeros(3), Ranks())
    ghosts.warm_up()
