"""Nearest neighbours among the points of all ranks."""

import numpy as np

from ..geometry.neighbours import nearest
from ..geometry.tree import Tree, build_tree
from .domains import bounding_boxes, near_ranks
from .ranks import Ranks
from .route import Route


class Neighbourhood:
    """For each query, the `count` nearest points within its radius, on whichever rank. Collective.

    A query near another rank's points is asked there too, and only what it finds is copied here,
    as ghosts. So a long radius costs no more than `count` ghosts per rank that it reaches.

    Attributes
    ----------
    rows : (queries, count) rows of arrays that went through `extend`, as `nearest` gives them
    reach : (queries,) the distance of the last of them; the radius where there are too few
    """

    def __init__(
        self,
        ranks: Ranks,
        box: np.ndarray,
        points: np.ndarray,
        keys: np.ndarray,
        queries: np.ndarray,
        radius: np.ndarray,
        count: int,
        tree: Tree | None = None,
        ordered: bool = True,
    ) -> None:
        tree = tree or build_tree(points, box, keys)
        self.rows, self.reach = nearest(tree, queries, count, radius, ordered)
        reach = self.reach * (1 + 1e-12)  # it went through a square root, and must still hold ties
        boxes = bounding_boxes(tree.bounds[0] if len(points) else points, ranks)
        boxes[ranks.rank, 0] = np.inf
        others, asked = near_ranks(queries, reach, boxes, box)
        questions = Route(ranks, others, asked)
        found, _ = nearest(tree, questions.send(queries), count, questions.send(reach))
        wanted = np.unique((questions.sources[:, None] * len(points) + found)[found >= 0])
        self._ghosts = Route(ranks, *np.divmod(wanted, max(len(points), 1)))

        ghost_points, ghost_keys = self._ghosts.send(points), self._ghosts.send(keys)
        self.ghost_count, border = len(ghost_keys), np.unique(asked)
        own = np.unique(self.rows[border])
        own = own[own >= 0]
        tree = build_tree(np.vstack([points[own], ghost_points]), box, np.r_[keys[own], ghost_keys])
        candidates = np.r_[own, len(points) + np.arange(len(ghost_points)), -1]
        rows, self.reach[border] = nearest(tree, queries[border], count, radius[border])
        self.rows[border] = candidates[rows]

    def extend(self, values: np.ndarray) -> np.ndarray:
        """Append the ghosts' values to those of this rank's points. Collective."""
        ghosts = self._ghosts.send(values)
        return np.concatenate([values, ghosts]) if len(ghosts) else values
