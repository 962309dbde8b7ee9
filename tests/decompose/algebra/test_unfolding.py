import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorly.tenalg import multi_mode_dot

from cocluster.decompose.algebra import products, slabs
from cocluster.decompose.algebra import unfolding as contract
from cocluster.decompose.algebra.unfolding import Unfolding
from cocluster.decompose.cp.variance import cumulative_variance

shapes = st.lists(st.integers(1, 5), min_size=2, max_size=6)
seeds = st.integers(0, 10_000)


def random_case(shape, seed, missing):
    """A tensor in a random memory order, and sparse loadings."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(shape))
    x = rng.normal(size=[shape[m] for m in order]).transpose(np.argsort(order))
    x[rng.random(shape) < missing] = np.nan
    return x, [rng.normal(size=(n, 3)) * (rng.random((n, 1)) < 0.7) for n in shape]


@given(shapes, seeds, st.sampled_from([0, 0.3]), st.booleans())
def test_products_agree_with_sums_over_the_observed_cells(shape, seed, missing, in_blocks):
    x, factors = random_case(shape, seed, missing)
    filled, observed, modes = np.nan_to_num(x), 1.0 * ~np.isnan(x), list(range(x.ndim))
    with pytest.MonkeyPatch.context() as patch:
        if in_blocks:
            patch.setattr(slabs, "CHUNK_CELLS", 7)
            patch.setattr(slabs, "N_SLABS", 3)
            for module in (contract, products):
                patch.setattr(module, "MIN_ROWS", 2)
            patch.setattr(contract, "KEPT_CELLS", 0)
        data = Unfolding(x)
        assert data.n_observed == observed.sum()
        assert np.allclose(data.energy, np.einsum(filled**2, modes, [data.lead]))
        assert np.allclose(data.project(factors), multi_mode_dot(filled, factors, transpose=True))
        for mode in modes:
            r, s = ([item for m in modes if m != mode for item in (factors[m], [m, column])] for column in (6, 7))
            assert np.allclose(data.contract(factors, mode), np.einsum(filled, modes, *r, [mode, 6]))
            assert np.allclose(data.gram(factors, mode), np.einsum(observed, modes, *r, *s, [mode, 6, 7]))


@given(shapes, seeds, st.sampled_from([0, 0.3]), st.booleans())
def test_a_copy_of_some_slices_changes_no_product(shape, seed, missing, covers):
    x, factors = random_case(shape, seed, missing)
    data, plain = Unfolding(x), Unfolding(x)
    copied = np.arange(0, shape[data.lead], 2)
    if covers:
        factors[data.lead][1::2] = 0
    data.within(copied)
    assert np.allclose(data.project(factors), plain.project(factors))
    for mode in range(x.ndim):
        assert np.allclose(data.contract(factors, mode), plain.contract(factors, mode))
        assert np.allclose(data.gram(factors, mode), plain.gram(factors, mode))


@given(shapes, seeds)
def test_cpv_is_equation_2_23_even_with_dependent_loadings(shape, seed):
    x, _ = random_case(shape, seed, 0)
    factors = [np.random.default_rng(seed).normal(size=(n, 3)) for n in shape]
    factors[0][:, 1] = factors[0][:, 0]
    projectors = [[f[:, :r] @ np.linalg.pinv(f[:, :r], rtol=1e-10) for f in factors] for r in (1, 2, 3)]
    expected = [np.sum(multi_mode_dot(x, p) ** 2) / np.sum(x**2) for p in projectors]
    assert np.allclose(cumulative_variance(Unfolding(x), factors), expected)


@given(seeds)
def test_cpv_with_missing_cells_lies_between_the_best_cp_and_tucker_fits(seed):
    rng = np.random.default_rng(seed)
    factors = [rng.normal(size=(n, 2)) for n in (7, 6, 5)]
    x = np.einsum("ir,jr,kr->ijk", *factors) + rng.normal(size=(7, 6, 5))
    x[rng.random(x.shape) < 0.3] = np.nan
    seen = ~np.isnan(x)

    def share(design):
        return 1 - np.linalg.lstsq(design[seen].reshape(seen.sum(), -1), x[seen])[1][0] / np.sum(x[seen] ** 2)

    cpv = cumulative_variance(Unfolding(x), factors)
    assert cpv[0] == pytest.approx(share(np.einsum("i,j,k->ijk", *(f[:, 0] for f in factors))))
    assert share(np.einsum("ir,jr,kr->ijkr", *factors)) <= cpv[1] <= share(np.einsum("ir,js,kt->ijkrst", *factors))
