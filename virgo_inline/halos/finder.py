"""Friends-of-friends over all ranks, on dark matter; gas and stars follow their nearest."""

from dataclasses import replace

import numpy as np

from ..errors import VirgoError
from ..geometry.curve import curve_tree
from ..geometry.friends import friends_of_friends
from ..geometry.threads import taken
from ..inputs.digests import tie_breakers
from ..inputs.gas import wrapped_positions
from ..inputs.members import Members
from ..inputs.particle_types import BLACK_HOLES, DARK_MATTER, GAS, STARS
from ..parallel.components import components
from ..parallel.domains import Domains, bounding_boxes, near_ranks
from ..parallel.neighbourhood import Neighbourhood
from ..parallel.ranks import Ranks
from ..parallel.route import Numbering, Route
from ..parallel.sorting import as_one_key, places_of
from ..progress import doing

FOLLOWERS = (GAS, STARS, BLACK_HOLES)  # each joins the group of its nearest dark matter


@doing("finding groups")
def find_groups(
    members: Members, length: float, min_size: int, box: np.ndarray, ranks: Ranks
) -> Members:
    """The members with group numbers: from 0, by falling size, then by lowest ID. Collective.

    Sizes count dark matter alone, so the groups do not depend on how finely the gas is resolved.
    """
    assert members.position is not None
    dark: np.ndarray | slice = slice(None)
    kind, others = members.type, np.empty(0, np.int64)
    if kind is not None and not (kind == DARK_MATTER).all():
        dark, others = np.flatnonzero(kind == DARK_MATTER), np.flatnonzero(np.isin(kind, FOLLOWERS))
    position = wrapped_positions(members.position, box, members.id)
    if length >= box[box > 0].min(initial=np.inf) / 2:
        raise VirgoError(f"the linking length is {length:g}, which is over half of the box")

    domains = Domains(points := position[dark], ranks)
    route, other_route = domains.route(points), domains.route(position[others])
    points, queries = route.send(points), other_route.send(position[others])
    del position
    ids, numbering = route.send(members.id[dark]), Numbering(ranks, len(points))
    root = _link(points, length, numbering, box, ranks)
    number = _number_by_size(root, ids, points, min_size, numbering, ranks)
    group = np.full(len(members.id), -1)
    group[dark] = route.reply(number)
    if numbering.total and ranks.total(len(queries)):
        order = curve_tree(queries, box).rows  # in order of place, the search is twice as fast
        everywhere, keys = np.full(len(queries), np.inf), tie_breakers(ids, points)
        near = Neighbourhood(ranks, box, points, keys, queries[order], everywhere, 1)
        followed = np.empty(len(queries), np.int64)
        followed[order] = near.extend(number)[near.rows[:, 0]]
        group[others] = other_route.reply(followed)
    return replace(members, group=group, subhalo=None, binding=None, first_group=0, no_group=0)


def _link(
    points: np.ndarray, length: float, numbering: Numbering, box: np.ndarray, ranks: Ranks
) -> np.ndarray:
    """The lowest particle number in each point's group."""
    shared = points[: None if ranks.size > 1 else 0]
    boxes = bounding_boxes(shared, ranks)
    boxes[: ranks.rank + 1, 0] = np.inf  # one side of each border is enough
    ghosts = Route(ranks, *near_ranks(shared, np.full(len(shared), length), boxes, box))
    arrived, numbers = ghosts.send(points), ghosts.send(numbering.own)
    tree = curve_tree(np.vstack([points, arrived]) if len(arrived) else points, box)
    root = friends_of_friends(tree, length)
    # A group's lowest row is an own one, unless it holds ghosts alone.
    own, joined = root[: len(points)], root[len(points) :] < len(points)
    return components(numbering, own, root[len(points) :][joined], numbers[joined])


def _number_by_size(
    root: np.ndarray,
    ids: np.ndarray,
    points: np.ndarray,
    min_size: int,
    numbering: Numbering,
    ranks: Ranks,
) -> np.ndarray:
    """Count each group where its root is, and sort the large ones."""
    (route, row), count = numbering.locate(root), numbering.count
    size, lowest = np.bincount(row, minlength=count), np.full(count, 2**64 - 1, np.uint64)
    np.minimum.at(lowest, row, route.send(ids))
    large = np.flatnonzero(size >= min_size)
    tie = np.zeros(count, np.uint64)  # for groups of one size whose lowest ID is the same
    distinct = places_of(as_one_key(size[large], lowest[large]), ranks)[1]
    if ranks.reduce(len(large) - len(distinct)):
        np.add.at(tie, row, route.send(tie_breakers(ids, points)))
    number = np.full(count, -1)
    number[large] = places_of(
        as_one_key(
            numbering.total - size[large], lowest[large], tie[large], large + numbering.first
        ),
        ranks,
    )[0]
    return route.reply(taken(number, row))
