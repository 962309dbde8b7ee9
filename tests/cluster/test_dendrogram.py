import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from cocluster import InputError
from cocluster.cluster.dendrogram import dendrogram
from cocluster.figures.dendrogram import cut_height, cut_share

LINKAGES = ["ward", "average", "complete", "single"]


def scipy_heights(values, linkage):
    return np.diagonal(squareform(hierarchy.cophenet(hierarchy.linkage(values[:, None], linkage))), 1)


@pytest.mark.parametrize("linkage", LINKAGES)
@given(seed=st.integers(0, 10**6), n=st.integers(2, 150), copies=st.integers(1, 3))
def test_heights_are_scipys(linkage, seed, n, copies):
    rng = np.random.default_rng(seed)
    loadings = rng.permutation(np.append(np.repeat(rng.standard_t(3, n), rng.integers(1, copies + 1, n)), [0, 0]))
    tree = dendrogram(loadings, linkage)
    np.testing.assert_array_equal(loadings[tree.order], np.sort(loadings[loadings != 0]))
    np.testing.assert_allclose(tree.heights, scipy_heights(tree.values, linkage), rtol=1e-8)
    assert tree.max_clusters == n


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize("sign", [1, -1])
def test_ever_wider_gaps(linkage, sign):
    tree = dendrogram(sign * np.arange(1, 700) ** 1.7, linkage)
    np.testing.assert_allclose(tree.heights, scipy_heights(tree.values, linkage), rtol=1e-8)


@pytest.mark.parametrize("linkage", LINKAGES)
def test_a_height_gives_back_its_number_of_clusters(linkage):
    tree = dendrogram(np.random.default_rng(0).normal(size=30), linkage)
    assert [tree.n_clusters_at(cut_height(tree, cut_share(tree, k))) for k in range(1, 31)] == [*range(1, 31)]


def test_rounding_is_never_split():
    tree = dendrogram(np.array([0.3, 0.1 + 0.2, 1.0]))
    assert tree.max_clusters == tree.n_clusters_at(-1) == 2


@pytest.mark.parametrize(("loadings", "count"), [([0.0, 0.0], 0), ([0.0, 2.0], 1), ([2.0, 2.0], 1)])
def test_trees_with_nothing_to_split(loadings, count):
    tree = dendrogram(np.array(loadings))
    assert tree.max_clusters == tree.n_clusters_at(1.0) == count


def test_bad_input():
    with pytest.raises(InputError, match="linkage"):
        dendrogram(np.ones(3), "median")
    with pytest.raises(InputError, match="finite"):
        dendrogram(np.array([1, np.nan]))
