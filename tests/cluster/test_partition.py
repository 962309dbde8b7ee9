import math

import numpy as np
import pytest
from scipy.cluster import hierarchy

from cocluster import InputError
from cocluster.cluster.partition import MAX_BLOCKS, MAX_CLUSTERS, layer_trees, partition


def cut(model, n_clusters="auto", method="hierarchical"):
    return partition(model, 0, layer_trees(model, 0), method, n_clusters)


def test_clusters_are_scipys_and_ascend_with_the_loading(one_layer):
    vector = np.random.default_rng(0).normal(size=200)
    labels = cut(one_layer([vector, [0, 1]])[1], (6, 4)).labels
    reference = hierarchy.fcluster(hierarchy.ward(vector[:, None]), 6, "maxclust")
    assert len(set(zip(labels[0], reference, strict=True))) == len(set(labels[0])) == 6
    assert (np.diff(labels[0][np.argsort(vector)]) >= 0).all()
    assert labels[1].tolist() == [-1, 0]


def test_signs(one_layer):
    result = cut(one_layer([[3, -1, 0, 1, -9], [1, 5, 0]])[1], method="sign")
    assert [labels.tolist() for labels in result.labels] == [[1, 0, -1, 1, 0], [0, 0, -1]]
    assert (result.n_clusters, result.shape) == ((2, 1), (5, 3))


@pytest.mark.parametrize("n_levels", [1, 2, 3, 6])
@pytest.mark.parametrize("length", [24, 5000])
@pytest.mark.parametrize("seed", range(3))
def test_automatic_cut_finds_the_levels_and_not_the_noise(one_layer, n_levels, length, seed):
    vector = 1 + np.arange(length) % n_levels + np.random.default_rng(seed).normal(0, 0.05, length)
    assert cut(one_layer([vector, [1]], noise=0.05)[1]).n_clusters == (n_levels, 1)


@pytest.mark.parametrize("order", range(2, 7))
def test_a_continuum_gives_a_handful(one_layer, order):
    counts = cut(one_layer(np.random.default_rng(0).normal(size=(order, 12)))[1]).n_clusters
    assert min(counts) >= 2
    assert max(counts) <= 4
    assert math.prod(counts) <= MAX_BLOCKS / 10


def test_setting_one_cut_leaves_the_automatic_ones_alone(one_layer):
    model = one_layer(np.random.default_rng(0).normal(size=(4, 12)))[1]
    assert cut(model, (9, "auto", "auto", "auto")).n_clusters == (9, *cut(model).n_clusters[1:])


def test_limits(one_layer):
    model = one_layer(np.random.default_rng(0).normal(size=(3, 60)))[1]
    assert cut(model, (10, 10, 10)).n_clusters == (10, 10, 10)
    assert math.prod(cut(model, (40, 40, "auto")).n_clusters) <= MAX_BLOCKS
    for n_clusters, message in [
        ((MAX_CLUSTERS + 1, 1, 1), f"at most {MAX_CLUSTERS} clusters"),
        ((20, 20, 20), f"at most {MAX_BLOCKS:,} blocks"),
        ((2, 2), "each of the 3 modes"),
        ((0, 2, 2), "n_clusters"),
    ]:
        with pytest.raises(InputError, match=message):
            cut(model, n_clusters)
    with pytest.raises(InputError, match="from 0 to 0"):
        layer_trees(model, 1)


def test_a_loading_within_noise_of_zero_is_no_level(one_layer):
    assert cut(one_layer([np.append(np.full(40, 100), 2), [1]], noise=1.0)[1]).n_clusters == (1, 1)
    assert cut(one_layer([np.append(np.full(40, 100), 20), [1]], noise=1.0)[1]).n_clusters == (2, 1)
