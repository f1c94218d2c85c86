"""Copies of other ranks' points, for searches within a radius. No rank's own points move."""

from functools import cached_property

import numpy as np

from ..geometry.compiled import kernel, plain
from ..geometry.spheres import leaves_touching, sphere_bounds
from ..geometry.tree import DEPTH, LEAF, Tree, build_tree, gap_squared
from .ranks import Ranks
from .route import Route

OUTLINE_LEVELS = 5  # 32 boxes outline a rank's points, since hosts give each several domains


class Border:
    """This rank's leaves whose spheres may hold another rank's points. Collective.

    Attributes
    ----------
    ranks, boxes : for each such pair of a leaf and a rank, the rank and the box around the spheres
    """

    def __init__(self, tree: Tree, radius: np.ndarray, ranks: Ranks) -> None:
        top = np.arange(min(len(tree.nodes), 1))
        for _ in range(OUTLINE_LEVELS):
            right = tree.nodes[top, 2]
            top = np.r_[top + (right > 0), right[right > 0]]
        own = np.full((2**OUTLINE_LEVELS, 2, 3), np.nan)
        own[: len(top)] = tree.bounds[top]
        outlines = ranks.from_each(own)
        outlines[ranks.rank] = np.nan
        owner, place = np.nonzero(np.isfinite(outlines[:, :, 0, 0]))
        spheres = tree._replace(bounds=sphere_bounds(tree, radius)) if len(owner) else tree
        self.ranks, leaves = _touched(spheres, outlines[owner, place], owner, False)
        self.boxes = spheres.bounds[leaves]


class Ghosts:
    """The other ranks' points that lie in the spheres around this rank's. Collective."""

    def __init__(self, tree: Tree, border: Border, ranks: Ranks) -> None:
        questions = Route(ranks, border.ranks)
        wanted_by, rows = _touched(tree, questions.send(border.boxes), questions.sources, True)
        self._route = Route(ranks, wanted_by, answering=questions)
        self._ranks, self._sent, self._count = ranks, rows, len(tree.rows)

    def extend(self, values: np.ndarray) -> np.ndarray:
        """Append the ghosts' values to those of this rank's points. Collective."""
        ghosts = self._route.send(values.take(self._sent, 0))
        return np.concatenate([values, ghosts]) if len(ghosts) else values

    def to_owners(self, ghosts: np.ndarray) -> tuple[Route, np.ndarray]:
        """From some rows of ghosts to their ranks, and their rows there. Collective."""
        owners = self._route.sources[ghosts - self._count]
        return Route(self._ranks, owners, answering=self._route), self._homes[ghosts - self._count]

    @cached_property
    def _homes(self) -> np.ndarray:
        return self._route.send(self._sent)

    def add_back(self, sums: np.ndarray) -> np.ndarray:
        """The own rows of extended sums, with what was added to their ghosts. Collective."""
        own = sums[: self._count]
        np.add.at(own, self._sent, self._route.reply(sums[self._count :]))
        return own


def _touched(
    tree: Tree, boxes: np.ndarray, asker: np.ndarray, by_point: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each rank that asks, with each leaf node or row that its boxes touch. They are in order."""
    if not len(boxes):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    arguments = tree, plain(boxes), plain(asker, np.int64), by_point
    pairs = np.empty((_list_touched(*arguments, np.empty((0, 2), np.int64)), 2), np.int64)
    _list_touched(*arguments, pairs)
    return pairs[:, 0], pairs[:, 1]


@kernel
def _list_touched(
    tree: Tree, boxes: np.ndarray, asker: np.ndarray, by_point: bool, pairs: np.ndarray
) -> int:
    """Count the pairs, and list as many as there is room for."""
    rows, leaves, _, bounds, nodes, _, period = tree
    last_asker = np.full(len(rows) if len(boxes) else 0, -1, np.int32)
    found, stack = np.empty(len(leaves), np.int64), np.empty(DEPTH, np.int64)
    point, count = np.empty(len(period)), 0
    for box in range(len(boxes)):
        for place in range(leaves_touching(nodes, bounds, boxes, box, period, found, stack)):
            node = found[place]
            start = nodes[node, 0]
            for slot in range(start, nodes[node, 1] if by_point else start + 1):
                if last_asker[slot] == asker[box]:
                    continue
                for axis in range(len(period)):
                    point[axis] = leaves[slot // LEAF, axis, slot % LEAF]
                if by_point and gap_squared(boxes, box, point, period) > 0:
                    continue
                if count < len(pairs):
                    pairs[count, 0], pairs[count, 1] = asker[box], rows[slot] if by_point else node
                last_asker[slot], count = asker[box], count + 1
    return count


def warm_up() -> None:
    """Use the kernel once, which a rank on its own has no need of."""
    _touched(build_tree(np.zeros((1, 3))), np.zeros((1, 2, 3)), np.zeros(1), True)
