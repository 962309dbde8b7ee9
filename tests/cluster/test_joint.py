import numpy as np
import pytest
import tensorly as tl
import xarray as xr
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from cocluster import CPModel, InputError, association, cp, joint_clusters


def model_of(*factors):
    return CPModel(np.linspace(2, 1, factors[0].shape[1]), factors, np.ones(factors[0].shape[1]), 0.0)


# One age contrast runs through all layers, so they are not unique and may still be turning at the limit.
@pytest.mark.filterwarnings("ignore::cocluster.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("nonnegative", [False, "tissue"])
def test_the_groups_of_the_expression_table_come_back(seed, nonnegative):
    """Table 1 of Wang et al. (2019): the young have these means, and the elderly their opposites."""
    young = np.array([[1, -1, 0], [0, 0.5, 0.1], [0, 0, 0.5]])
    groups = genes, ages, tissues = np.repeat([0, 1, 2], 20), np.repeat([0, 1], 10), np.repeat([0, 1, 2], [3, 3, 4])
    means = young[genes][:, None, tissues] * (1 - 2 * ages)[:, None]
    x = xr.DataArray(
        means + 0.5 * np.random.default_rng(seed).standard_normal(means.shape),
        dims=["gene", "individual", "tissue"],
        coords={"age": ("individual", np.array(["young", "elderly"])[ages])},
    )
    model = cp(x, 3, nonnegative)
    assert [adjusted_rand_score(truth, joint_clusters(model, m)) for m, truth in enumerate(groups)] == [1, 1, 1]
    assert all(association(x, model, layer)["q"].iloc[0] < 1e-3 for layer in range(3))


@pytest.mark.parametrize("n_clusters", [1, 2, 7, 40])
def test_it_is_scipys_ward_on_the_models_slices(n_clusters):
    rng = np.random.default_rng(0)
    model = model_of(*(rng.random((n, 4)) for n in (6, 90, 5)))
    slices = tl.unfold(tl.cp_to_tensor((model.weights, model.factors)), 1)
    theirs = fcluster(linkage(slices, "ward"), n_clusters, "maxclust")
    assert adjusted_rand_score(theirs, joint_clusters(model, 1, n_clusters)) == 1


def test_a_long_mode_keeps_its_small_groups_and_the_strongest_comes_first():
    truth = np.repeat([2, 0, 1], [174_900, 40, 60])
    loadings = np.array([[50, 0], [0, 60], [0, 0]])[truth] + 0.1 * np.random.default_rng(0).normal(size=(175_000, 2))
    np.testing.assert_array_equal(joint_clusters(model_of(loadings, np.eye(2)), 0), truth)


def test_equal_labels_stay_together():
    assert joint_clusters(model_of(np.array([[1.0], [0], [1], [0]]), np.ones((2, 1))), 0, 3).tolist() == [0, 1, 0, 1]
    assert joint_clusters(model_of(np.zeros((3, 2)), np.zeros((2, 2))), 0).tolist() == [0, 0, 0]


@pytest.mark.parametrize("arguments", [(2,), (-1,), ("gene",), (0, 0), (0, 101), (0, "many")])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(InputError, match="must be"):
        joint_clusters(model_of(np.eye(2), np.eye(2)), *arguments)
