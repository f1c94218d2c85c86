"""A rank's whole gas with its tree and ghosts, for passes over each particle's neighbours."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..geometry.threads import by_rows, taken
from ..geometry.tree import Tree, build_tree
from ..inputs.gas import Gas, unsigned, wrapped_positions
from ..parallel.domains import Domains
from ..parallel.ghosts import Border, Ghosts
from ..parallel.ranks import Ranks
from ..parallel.route import Route
from ..physics.frame import Frame
from .thresholds import FLOW_NEIGHBOURS, KERNEL_NEIGHBOURS, SCATTERED

TINY = 1e-30  # an internal energy of 0 has no logarithm

Radius = Callable[[Gas], np.ndarray]


class Domain(NamedTuple):
    """A rank's gas in the order of its tree, which keeps neighbours together in memory."""

    gas: Gas  # in its own order, and in the host's own memory if it has not been moved
    order: np.ndarray
    ghosts: Ghosts
    tree: Tree  # of the particles and their ghosts
    radius: np.ndarray  # likewise, of the sphere that is searched

    def column(self, name: str, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """A field of the rank's own particles, as float32."""
        return taken(self.gas.columns[name], self.order[rows], np.float32)

    def energy(self, frame: Frame) -> np.ndarray:
        """The internal energy, no lower than the temperature floor's."""
        return np.maximum(self.column("internal_energy"), max(frame.energy_floor, TINY))

    def velocity(self, frame: Frame) -> np.ndarray:
        """The physical, peculiar one."""
        return self.column("velocity") * np.float32(frame.scale_factor**0.5)


def flow_radius(gas: Gas) -> np.ndarray:
    """Of the sphere that holds the volume of FLOW_NEIGHBOURS particles."""
    volume = gas.mass.astype("f4") / gas.density.astype("f4").astype("f8")
    return np.cbrt(FLOW_NEIGHBOURS / (4 / 3 * np.pi) * volume).astype(np.float32)


def support_radius(hsml: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """The host's smoothing length, as far as a kernel with that `flow_radius` can have it."""
    low, high = (radius * (count / FLOW_NEIGHBOURS) ** (1 / 3) for count in KERNEL_NEIGHBOURS)
    return hsml.clip(low, high)


def make_domain(
    gas: Gas, radius: Radius, box: np.ndarray, ranks: Ranks
) -> tuple[Domain, Route | None]:
    """The domain; and the route to it, if the ranks' gas was so mixed that it moved. Collective."""
    if domain := _domain(gas, radius, box, ranks, may_move=True):
        return domain, None
    route = Domains(position := wrapped_positions(gas.position, box, gas.id), ranks).route(position)
    del position
    domain = _domain(_in_common_types(gas).apply(route.send), radius, box, ranks, may_move=False)
    assert domain
    return domain, route


def _in_common_types(gas: Gas) -> Gas:
    """Ranks exchange bytes, and the host's types need not be the same on all of them."""
    exact = {"id": unsigned(gas.id), "position": gas.position.astype(np.float64)}
    others = {name: values for name, values in gas.columns.items() if name not in exact}
    return Gas.of(exact | {name: each.astype("f4", copy=False) for name, each in others.items()})


def _domain(
    gas: Gas, radius_of: Radius, box: np.ndarray, ranks: Ranks, may_move: bool
) -> Domain | None:
    position = wrapped_positions(gas.position, box, gas.id)
    tree = build_tree(position, box)
    order, position = tree.rows.astype(np.int32), taken(position, tree.rows)
    tree = tree._replace(rows=np.arange(len(order)), keys=tree.keys[:0].copy())
    radius = taken(by_rows(lambda part: radius_of(gas.take(part)), len(gas)), order)
    border = Border(tree, radius, ranks)
    borders, leaves = ranks.reduce([len(border.ranks), len(tree.leaves)])
    if may_move and borders > SCATTERED * leaves:
        return None
    ghosts = Ghosts(tree, border, ranks)
    position, radius = ghosts.extend(position), ghosts.extend(radius)
    if len(position) > len(order):
        del tree
        tree = build_tree(position, box)
        tree = tree._replace(keys=tree.keys[:0].copy())
    return Domain(gas, order, ghosts, tree, radius)
