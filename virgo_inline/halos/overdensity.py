"""Masses and radii of the spheres around haloes that have a given mean density."""

import numpy as np

from ..geometry.compiled import kernel, plain
from ..geometry.curve import curve_tree
from ..geometry.spheres import leaves_touching
from ..geometry.tree import DEPTH, LEAF, Tree, gap_squared, leaf_distances
from ..parallel.domains import Domains, bounding_boxes, near_ranks
from ..parallel.ranks import Ranks
from ..parallel.route import Numbering, Route
from ..settings import UnitSettings
from ..store.halo_schemas import SPHERES
from ..tables import on_grid

BALL = 4 / 3 * np.pi
REACH = 2.0  # spheres are sought within so many times the R200m that the members' mass would have
SHELLS = 128  # of equal width up to there; R200c is then good to a fraction of a particle's mass
FEWEST = 5  # a sphere with less than so many members' mass is not known, as in Gadget-4
BATCH = 2**14  # haloes of a rank whose shells are held at a time


def overdensities(time: float, units: UnitSettings) -> dict[str, float]:
    """The density of each of the `SPHERES`, over the mean density of matter."""
    curvature = 1 - units.omega_matter - units.omega_lambda
    matter = units.omega_matter / (
        units.omega_matter + curvature * time + units.omega_lambda * time**3
    )
    top_hat = 18 * np.pi**2 + 82 * (matter - 1) - 39 * (matter - 1) ** 2  # Bryan & Norman (1998)
    of_critical = {"virial_mass": top_hat, "m200c": 200, "m500c": 500}
    return {name: each / matter for name, each in of_critical.items()} | {"m200m": 200}


def measure_spheres(
    halos: np.ndarray,
    position: np.ndarray,
    mass: np.ndarray,
    unit: float,
    densities: dict[str, float],
    box: np.ndarray,
    numbering: Numbering,
    ranks: Ranks,
) -> None:
    """Fill in the `SPHERES` of this rank's groups, from all ranks' particles. Collective.

    Positions are in the box, and `unit` is a mass near the particles'.
    """
    route = Domains(position, ranks).route(position)
    tree = curve_tree(route.send(position), box)
    weight = on_grid(route.send(mass).take(tree.rows) / unit)  # by slot; their sums are exact
    boxes = bounding_boxes(tree.bounds[:1].reshape(-1, 3), ranks)
    groups = np.flatnonzero((halos["level"] == 0) & (halos["mass"] > 0))
    for start in range(0, int(ranks.reduce(len(groups), "MAX")), BATCH):
        rows = groups[start : start + BATCH]
        centres = halos["position"][rows]
        reach = REACH * np.cbrt(halos["mass"][rows] / (BALL * densities["m200m"]))
        reach = np.minimum(reach, box[box > 0].min(initial=np.inf) / 2)
        asked = Route(ranks, *near_ranks(centres, reach, boxes, box))
        spheres = plain(asked.send(centres)), plain(asked.send(reach))
        shells = np.zeros((len(spheres[0]), SHELLS))
        _fill_shells(tree, weight, *spheres, shells)
        shells, owners = numbering.collect(asked.send(numbering.own[rows]), shells)
        cells = np.searchsorted(rows, owners)[:, None] * SHELLS + np.arange(SHELLS)
        totals = np.bincount(cells.ravel(), shells.ravel(), len(rows) * SHELLS)
        enclosed = totals.reshape(-1, SHELLS).cumsum(1) * unit
        least = FEWEST * halos["mass"][rows] / halos["particles"][rows]
        for name, density in densities.items():
            radius = _crossing(enclosed, reach, density, least)
            halos[name][rows], halos[SPHERES[name]][rows] = BALL * density * radius**3, radius


def _crossing(
    enclosed: np.ndarray, reach: np.ndarray, density: float, least: np.ndarray
) -> np.ndarray:
    """The first radius with over the `least` mass where the mean density falls to `density`."""
    width, rows = reach / SHELLS, np.arange(len(reach))
    excess = enclosed - np.outer(BALL * density * width**3, np.arange(1, SHELLS + 1) ** 3)
    falls = (excess[:, :-1] > 0) & (excess[:, 1:] <= 0) & (enclosed[:, 1:] >= least[:, None])
    shell = falls.argmax(1)
    inside, outside = excess[rows, shell], excess[rows, shell + 1]
    step = np.where(falls.any(1), inside - outside, np.nan)
    return width * (shell + 1 + inside / step)


@kernel
def _fill_shells(
    tree: Tree, weight: np.ndarray, centres: np.ndarray, reach: np.ndarray, shells: np.ndarray
) -> None:
    _, leaves, _, bounds, nodes, _, period = tree
    found, stack = np.empty(len(leaves), np.int64), np.empty(DEPTH, np.int64)
    cube, squared, centre = np.empty((1, 2, 3)), np.empty(LEAF), np.empty(3)
    for halo in range(len(centres)):
        for axis in range(3):
            centre[axis] = centres[halo, axis]
            cube[0, 0, axis], cube[0, 1, axis] = (
                centre[axis] - reach[halo],
                centre[axis] + reach[halo],
            )
        for place in range(leaves_touching(nodes, bounds, cube, 0, period, found, stack)):
            if gap_squared(bounds, found[place], centre, period) > reach[halo] ** 2:
                continue
            start, end = nodes[found[place], 0], nodes[found[place], 1]
            leaf_distances(leaves, start // LEAF, centre, period, squared)
            for slot in range(LEAF):
                squared[slot] = np.sqrt(squared[slot]) * (SHELLS / reach[halo])
            for slot in range(end - start):
                if squared[slot] < SHELLS:
                    shells[halo, np.uint64(squared[slot])] += weight[start + slot]
