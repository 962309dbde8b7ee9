import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from cocluster import ConvergenceWarning, InputError, preprocess, robust_pca
from cocluster.decompose.robust.ranking import principal_part
from cocluster.decompose.robust.solver import shrink_singular_values


def planted(shape, rank=3, size=10.0):
    """Return a t-product with 5% gross errors, and the t-product."""
    rng, tubes = np.random.default_rng(0), tuple(range(2, len(shape)))
    left = np.fft.fftn(rng.normal(size=(shape[0], rank, *shape[2:])), axes=tubes)
    right = np.fft.fftn(rng.normal(size=(rank, *shape[1:])), axes=tubes)
    truth = np.fft.ifftn(np.einsum("ir...,rj...->ij...", left, right), axes=tubes).real
    return truth + (rng.random(shape) < 0.05) * rng.choice([-size, size], shape) * truth.std(), truth


def error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


def slow_shrink(stack, by):
    tubes = range(stack.ndim - 2)
    u, s, vh = np.linalg.svd(np.fft.fftn(stack, axes=tubes), full_matrices=False)
    return np.fft.ifftn(u * np.maximum(s - by, 0)[..., None, :] @ vh, axes=tubes).real


@pytest.mark.parametrize("shape", [(120, 90), (60, 50, 5), (50, 60, 8), (600, 60, 3), (50, 50, 3, 4)])
@pytest.mark.parametrize("size", [1.0, 10.0, 1e6])
def test_low_tubal_rank_with_gross_errors_is_recovered(shape, size):
    x, truth = planted(shape, size=size)
    model = robust_pca(x)
    assert error(model.low_rank, truth) < 1e-5
    assert error(model.sparse, x - truth) < 1e-5
    assert model.rank == 3
    assert np.array_equal(model.sparse != 0, x != truth)


@given(st.lists(st.integers(1, 5), min_size=2, max_size=6), st.floats(0.01, 8))
def test_shrinking_agrees_with_an_svd_of_every_slice(shape, by):
    stack = np.random.default_rng(0).normal(size=shape)
    np.testing.assert_allclose(shrink_singular_values(stack.copy(), by)[0], slow_shrink(stack, by), atol=1e-9)


def test_noisy_data_reaches_the_optimum_of_a_slow_solver():
    x = planted((30, 20, 3))[0] + np.random.default_rng(1).normal(size=(30, 20, 3))
    stack, weight = np.moveaxis(x, 2, 0), 1 / np.sqrt(30 * 3)
    sparse = dual = np.zeros_like(stack)
    for _ in range(1500):
        target = stack + dual - slow_shrink(stack - sparse + dual, 5.0)
        dual = np.clip(target, -5 * weight, 5 * weight)
        sparse = target - dual
    assert error(robust_pca(x).sparse, np.moveaxis(sparse, 0, 2)) < 0.01


def test_missing_cells_are_estimated_and_have_no_sparse_part():
    x, truth = planted((60, 50, 5))
    x[np.random.default_rng(1).random(x.shape) < 0.2] = np.nan
    model = robust_pca(x)
    assert error(model.low_rank, truth) < 1e-5
    assert np.array_equal(np.isnan(model.sparse), np.isnan(x))
    assert np.array_equal(np.isnan(preprocess(x, part="low_rank")), np.isnan(x))


@settings(max_examples=8)
@given(st.sampled_from([1e-200, -1e-6, 1e200]), st.permutations(range(3)))
def test_units_and_the_order_of_the_modes_do_not_matter(unit, axes):
    x = np.random.default_rng(0).normal(size=(12, 9, 4))
    changed = (x * unit).transpose(axes)
    changed.flags.writeable = False
    np.testing.assert_allclose(robust_pca(changed).sparse / unit, robust_pca(x).sparse.transpose(axes), atol=1e-8)


def test_the_slices_can_be_chosen():
    x, truth = planted((30, 30, 40), rank=2)
    assert error(robust_pca(x, modes=(0, 1)).low_rank, truth) < 1e-5


def test_ranking_by_slice_and_overall():
    x = xr.DataArray(np.ones((40, 20, 2)), {"gene": [f"g{n}" for n in range(40)], "s": range(20), "type": ["a", "b"]})
    x[3, 4, 0], x[3, 9, 1], x[7, 2, 1] = 6, -3, 8
    model = robust_pca(x)
    top = model.ranking().head(2)
    assert (list(top.index), list(top)) == (["g3", "g7"], ["rank", "score", "score: a", "score: b"])
    np.testing.assert_allclose(top, [[1, 9, 5, 4], [2, 7, 0, 7]], atol=1e-5)
    assert list(model.ranking("s").index[:3]) == [2, 4, 9]


@pytest.mark.parametrize("shape", [(30, 4, 3), (6, 5, 4)])
def test_plain_pca_agrees_with_an_svd(shape):
    x = np.random.default_rng(0).normal(size=shape)
    matrix = x.reshape(len(x), -1)
    u, s, vh = np.linalg.svd(matrix - matrix.mean(1, keepdims=True), full_matrices=False)
    np.testing.assert_allclose(principal_part(x, 0), (u[:, :3] * s[:3] @ vh[:3]).reshape(shape), atol=1e-10)


def test_progress_rises_and_can_stop_the_work():
    x, shares = planted((30, 20, 3))[0], []
    robust_pca(x, progress=lambda share, _: shares.append(share))
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    with pytest.raises(ZeroDivisionError):
        preprocess(x, part="sparse", progress=lambda *_: 1 / 0)


def test_an_unconverged_split_says_so():
    with pytest.warns(ConvergenceWarning, match="iteration 2"):
        assert robust_pca(planted((30, 20, 3))[0], max_iter=2).notices


def test_data_that_is_all_one_part():
    spike = np.zeros((20, 10, 3))
    assert not robust_pca(spike).low_rank.any()
    spike[1, 2, 0] = 4
    np.testing.assert_allclose(robust_pca(spike).sparse, spike)
    with pytest.raises(InputError, match="sparse part is zero everywhere"):
        preprocess(np.ones((20, 10, 3)), part="sparse")


@pytest.mark.parametrize(
    ("x", "keywords", "words"),
    [
        (np.full((3, 3), np.nan), {}, "missing"),
        (np.full((3, 3), -np.inf), {}, "infinite"),
        (np.ones((9, 1)), {}, "at least 2 × 2"),
        (np.ones((3, 3)), {"penalty": 0}, "penalty"),
        (np.ones((3, 3)), {"modes": (0, "mode 1")}, "two different"),
        (np.ones((3, 3)), {"modes": "gene"}, "no mode"),
    ],
)
def test_bad_input_is_named(x, keywords, words):
    with pytest.raises(InputError, match=words):
        robust_pca(x, **keywords)


@pytest.mark.parametrize("size", [1e3, 1e6, 2147483647, 1e10, -1e16, 1e38, 1e300])
@pytest.mark.parametrize("shape", [(120, 90), (60, 50, 5)])
def test_the_size_of_a_gross_cell_does_not_matter(shape, size):
    x, truth = planted(shape)
    x.flat[[77, 78]] = size, np.nan
    model = robust_pca(x)
    assert (model.rank, model.converged) == (3, True)
    assert error(model.low_rank, truth) < 1e-5
    assert model.sparse.flat[77] == pytest.approx(size - truth.flat[77])


def test_huge_cells_of_low_rank_stay_in_that_part():
    x = np.outer(np.repeat([1.0, 1e7], [40, 20]), np.random.default_rng(0).uniform(1, 2, 50))
    spoilt = x.copy()
    spoilt[3, 4] = 1e30
    assert error(robust_pca(spoilt).low_rank, x) < 1e-5
