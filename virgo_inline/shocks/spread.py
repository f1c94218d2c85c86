"""Share what the walks have measured with the gas around their starts.

That averages away each walk's noise, and reaches the shock's wings, where a fifth of its heat goes.
"""

import numpy as np

from ..geometry.compiled import kernel
from ..geometry.spheres import Search, begin_leaf, find_within, point_at, sphere_bounds
from ..geometry.threads import for_each
from ..geometry.tree import Tree, apart_squared, branches_of
from ..geometry.vectors import dot, offset
from .thresholds import FLOW_NEIGHBOURS, LEAST_SHARE

WEIGHT_GRID, VALUE_GRID = 2**8, 2**16
LEAST_WEIGHT = (
    LEAST_SHARE * 0.4 * FLOW_NEIGHBOURS * WEIGHT_GRID
)  # 0.4 is the mean of 1 - r² in a sphere


def spread(tree: Tree, radius: np.ndarray, starts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, the int64 sums of the weights, and of the starts' weighted `(n, m)` values."""
    source = np.full(len(radius), -1, np.int32)
    source[starts] = np.arange(len(starts))
    terms = np.ones((len(starts), 1 + values.shape[1]), np.int32)
    terms[:, 1:] = np.rint(values * VALUE_GRID)
    sums = np.zeros((len(radius), terms.shape[1]), np.int64)
    spheres = sphere_bounds(tree, radius * (source >= 0))
    # Each thread adds to one branch's rows, from all the starts that reach those.
    for_each(
        lambda run: _spread(tree, run[0], spheres, Search.of(tree), radius, source, terms, sums),
        branches_of(tree.nodes, 2)[1] if len(radius) else [],
    )
    return sums


@kernel
def _spread(
    tree: Tree,
    branch: int,
    spheres: np.ndarray,
    search: Search,
    radius: np.ndarray,
    source: np.ndarray,
    terms: np.ndarray,
    sums: np.ndarray,
) -> None:
    nodes, top = tree.nodes, np.uint64(branch)
    first, last = nodes[top, 0], nodes[top, 1]
    for node in range(len(nodes)):
        if nodes[node, 2] or apart_squared(spheres, np.uint64(node), tree.bounds, top, tree.period):
            continue
        near_count = 0
        for slot in range(nodes[node, 0], nodes[node, 1]):
            row = tree.rows[slot]
            if source[row] < 0:
                continue
            near_count = near_count or begin_leaf(tree, spheres, node, search)
            here, reach, own = point_at(tree, slot), np.float64(radius[row]), np.uint64(source[row])
            for place in range(find_within(tree, near_count, here, reach, search)):
                if not first <= search.found[place] < last:
                    continue
                gap = offset(here, point_at(tree, search.found[place]), tree.period)
                weight = np.int64(WEIGHT_GRID * (1 - dot(gap, gap) * (1 / reach**2)) + 0.5)
                other = np.uint64(tree.rows[np.uint64(search.found[place])])
                for column in range(terms.shape[1]):
                    sums[other, column] += weight * terms[own, column]
