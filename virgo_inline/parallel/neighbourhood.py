"""Nearest neighbours among the points of all ranks."""

import numpy as np

from ..geometry.neighbours import nearest
from ..geometry.tree import Tree, build_tree
from .domains import bounding_boxes, near_ranks, tight_corners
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
        is_asked = len(points) and ranks.size > 1
        corners = tight_corners(points, tree.bounds[0], box) if is_asked else points[:0]
        boxes = bounding_boxes(corners, ranks)
        boxes[ranks.rank, 0] = np.inf
        others, asked = near_ranks(queries, reach, boxes, box)
        questions = Route(ranks, others, asked)
        found, _ = nearest(tree, questions.send(queries), count, questions.send(reach))
        wanted = np.unique((questions.sources[:, None] * len(points) + found)[found >= 0])
        askers, self._sent = np.divmod(wanted, max(len(points), 1))
        self._route = Route(ranks, askers, answering=questions)

        ghost_points, ghost_keys = (self._route.send(each[self._sent]) for each in (points, keys))
        self.ghost_count, border = len(ghost_keys), np.unique(asked)
        own = np.unique(self.rows[border])
        own = own[own >= 0]
        tree = build_tree(np.vstack([points[own], ghost_points]), box, np.r_[keys[own], ghost_keys])
        candidates = np.r_[own, len(points) + np.arange(len(ghost_points)), -1]
        rows, self.reach[border] = nearest(tree, queries[border], count, radius[border])
        self.rows[border] = candidates[rows]

    def extend(self, values: np.ndarray) -> np.ndarray:
        """Append the ghosts' values to those of this rank's points. Collective."""
        ghosts = self._route.send(values[self._sent])
        return np.concatenate([values, ghosts]) if len(ghosts) else values

    def pick(self, rows: np.ndarray, values: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """`extend(values[origins])[rows]`, where many points share an origin. Collective."""
        ghosts = self._route.send(values[origins[self._sent]])
        origins = np.r_[origins, len(values) + np.arange(len(ghosts))]
        return np.concatenate([values, ghosts])[origins[rows]]
