"""Connected components of a graph whose nodes are spread over ranks."""

import numpy as np

from ..geometry.compiled import kernel
from .route import Numbering


def components(
    numbering: Numbering, part: np.ndarray, rows: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """The lowest node number in each own node's component. Collective.

    `part` is the lowest row that each node is connected to on this rank. Further edges join the
    own `rows` to the nodes numbered `others`. Each round hooks roots under lower ones.
    """
    first, parent = numbering.first, part + numbering.first
    ends = np.column_stack([parent[rows], numbering.fetch(others, parent)])
    hooked = np.empty(0, np.int64)
    while True:
        ends = np.unique(np.sort(ends[ends[:, 0] != ends[:, 1]]), axis=0)
        if not (route := numbering.route(ends[:, 1])).total:
            return parent[part] if len(hooked) else parent
        low, high = route.send(ends).T
        np.minimum.at(parent, high - first, low)
        hooked = np.union1d(hooked, high - first)
        climb(numbering, parent, hooked)
        ends = numbering.fetch(ends.ravel(), parent).reshape(-1, 2)


def climb(numbering: Numbering, parent: np.ndarray, rows: np.ndarray) -> None:
    """Point the own `rows` at the ends of their chains of node numbers. Collective."""
    _climb_here(parent, numbering.first, rows)
    rows = rows[(parent[rows] < numbering.first) | (parent[rows] >= numbering.first + len(parent))]
    while (route := numbering.route(parent[rows])).total:
        higher = route.reply(parent[route.send(parent[rows]) - numbering.first])
        has_moved = higher != parent[rows]
        parent[rows], rows = higher, rows[has_moved]


@kernel
def _climb_here(parent: np.ndarray, first: int, rows: np.ndarray) -> None:
    """As far as each chain stays on this rank. Skipping every other link keeps that short."""
    for row in rows:
        node, above = row, parent[row] - first
        while 0 <= above < len(parent) and above != node:
            parent[node] = parent[above]
            node, above = above, parent[above] - first
        parent[row] = parent[node]
