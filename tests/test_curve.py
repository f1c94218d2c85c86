"""The tree that friends-of-friends and overdensities search."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from virgo_inline.geometry.curve import CROWD, curve_tree
from virgo_inline.geometry.friends import friends_of_friends


def test_the_curve_goes_from_neighbour_to_neighbour():
    lattice = np.indices((16, 16, 16)).reshape(3, -1).T * 1.0
    path = lattice[curve_tree(lattice, np.zeros(3)).rows]
    assert (abs(np.diff(path, axis=0)).sum(1) == 1).all()


@given(
    st.integers(0, 2**32), st.integers(0, 1500), st.sampled_from([0.01, 0.05, 0.3]), st.booleans()
)
def test_groups_equal_scipys(seed, count, length, periodic):
    random = np.random.default_rng(seed)
    centres, spread = random.random((8, 3)), random.choice([0, 0.003, 0.03, 1], (count, 1))
    points = (centres[random.integers(8, size=count)] + spread * random.normal(size=(count, 3))) % 1
    pairs = cKDTree(points, boxsize=periodic or None).query_pairs(length, output_type="ndarray")
    group = connected_components(coo_array((np.ones(len(pairs)), pairs.T), (count, count)))[1]
    found = friends_of_friends(curve_tree(points, np.full(3, float(periodic))), length)
    assert found.tolist() == np.unique(group, return_index=True)[1][group].tolist()


@pytest.mark.parametrize("size", [1e-7, 1])
def test_a_zoom_region_gets_small_leaves(random, size):
    points = np.vstack([random.random((4 * CROWD, 3)) * size, np.ones((1, 3))])
    tree = curve_tree(points, np.zeros(3))
    assert np.median(np.ptp(tree.bounds[tree.nodes[:, 2] == 0], axis=1)) < size / 3
