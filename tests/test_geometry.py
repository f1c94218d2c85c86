import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from virgo_inline.geometry.friends import friends_of_friends
from virgo_inline.geometry.groups import number_by_size
from virgo_inline.geometry.neighbours import nearest
from virgo_inline.geometry.tree import build_tree
from virgo_inline.geometry.vectors import wrapped
from virgo_inline.geometry.voting import clearances, majority, vote
from virgo_inline.parallel.domains import near_ranks, tight_corners
from virgo_inline.tables import exact_sums


@st.composite
def clouds(draw):
    """Points on a coarse or a fine grid, so that ties and coincident points are common."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    count, dimensions = draw(st.integers(0, 300)), draw(st.sampled_from([1, 3, 6]))
    steps = draw(st.sampled_from([2, 16, 2**20]))
    box = random.integers(2, size=dimensions).astype(float)
    return random.integers(steps, size=(count, dimensions)) / steps, box


def squared_distances(points, box):
    gaps = abs(points[:, None] - points)
    return (np.where(box > 0, np.minimum(gaps, box - gaps), gaps) ** 2).sum(2)


def partition(labels):
    return {frozenset(np.flatnonzero(labels == each).tolist()) for each in np.unique(labels)}


@given(clouds(), st.integers(1, 40), st.sampled_from([0.125, 0.5, np.inf]))
def test_nearest_equals_brute_force(cloud, count, radius):
    points, box = cloud
    keys = np.random.default_rng(0).permutation(len(points))
    rows, _ = nearest(build_tree(points, box, keys), points, count, radius)
    unordered, _ = nearest(build_tree(points, box, keys), points, count, radius, ordered=False)
    assert np.array_equal(np.sort(rows), np.sort(unordered))
    for found, squared in zip(rows, squared_distances(points, box), strict=True):
        order = np.lexsort((keys, squared))
        assert found[found >= 0].tolist() == order[squared[order] <= radius**2][:count].tolist()


@given(clouds(), st.sampled_from([0.0, 0.0625, 0.25]))
def test_friends_of_friends_equals_brute_force(cloud, length):
    points, box = cloud
    _, expected = connected_components(squared_distances(points, box) <= length**2)
    assert partition(friends_of_friends(build_tree(points, box), length)) == partition(expected)


@pytest.mark.parametrize(("dimensions", "length"), [(3, 0.2), (6, 0.8)])
def test_friends_of_friends_equals_pyfof(random, dimensions, length):
    pyfof = pytest.importorskip("pyfof")
    points = random.normal(size=(3000, dimensions))
    expected = set(map(frozenset, pyfof.friends_of_friends(points, length)))
    assert 10 < len(expected) < 2900
    assert partition(friends_of_friends(build_tree(points), length)) == expected


def test_groups_are_numbered_by_size():
    groups = np.array([7, 3, 3, 3, 7, 9, -1, -1, -1, -1])
    assert number_by_size(groups, 2).tolist() == [1, 0, 0, 0, 1, -1, -1, -1, -1, -1]


def test_majority_takes_the_lowest_of_equals():
    winners, counts = majority(np.array([[5, 2, 5, 2], [1, 4, 4, 4]]))
    assert (winners.tolist(), counts.tolist()) == ([2, 4], [2, 3])


@given(st.integers(0, 2**32), st.integers(1, 12))
def test_votes_equal_those_of_a_full_search(seed, count):
    random = np.random.default_rng(seed)
    centres, classes = 3 * random.normal(size=(5, 6)), random.integers(5, size=900)
    points, queries = (centres[classes] + random.normal(size=(900, 6)) for _ in range(2))
    tree = build_tree(points)
    found = vote(tree, classes, clearances(points, classes, count), queries, count)
    assert np.array_equal(found, majority(classes[nearest(tree, queries, count)[0]]))


def test_exact_sums_do_not_depend_on_order(random):
    groups, values = random.integers(5, size=9999), random.normal(size=9999)
    sums = exact_sums(groups, values, 5)
    assert np.array_equal(sums, exact_sums(groups[::-1], values[::-1], 5))
    assert sums == pytest.approx(np.bincount(groups, values), abs=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_a_ranks_bounds_hold_its_points_and_stay_narrow_where_some_have_wrapped(seed):
    random, box = np.random.default_rng(seed), np.array([7.0, 0, 3])
    start, width = random.uniform(-0.3, 1, 3), random.uniform(0, [0.5, 1, 1])
    points = wrapped((start + width * random.random((600, 3))) * [7, 1, 3], box)
    bounds = np.array([points.min(0), points.max(0)])
    corners = tight_corners(points, bounds, box)
    assert len(near_ranks(points, np.zeros(600), corners[None], box)[1]) == 600
    assert (np.ptp(corners, axis=0) <= np.ptp(bounds, axis=0)).all()
    assert np.ptp(corners[:, 0]) <= 7 * width[0]
