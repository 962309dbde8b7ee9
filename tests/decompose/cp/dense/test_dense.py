import h5py
import numpy as np
import pytest
import tensorly as tl
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import loadmat
from scipy.optimize import nnls
from tensorly.decomposition import non_negative_parafac_hals, parafac

from cocluster import ConvergenceWarning, InputError, cp, sparse_cp
from cocluster.data.examples.simulations import planted_blocks
from cocluster.decompose.cp.dense import als
from cocluster.decompose.cp.dense import fit as plain
from cocluster.decompose.cp.fit import fit_model
from cocluster.decompose.cp.settings import FitSettings


def planted(shape, n_layers=3, noise=0.0, nonnegative=(), seed=0):
    rng = np.random.default_rng(seed)
    factors = [rng.standard_normal((n, n_layers)) for n in shape]
    factors = [np.maximum(f + 0.3, 0) if m in nonnegative else f for m, f in enumerate(factors)]
    return tl.cp_to_tensor((None, factors)) + noise * rng.standard_normal(shape), factors


def rebuilt(model):
    return tl.cp_to_tensor((model.weights, model.factors))


def cosines(a, b):
    return (a / np.linalg.norm(a, axis=0)).T @ (b / np.maximum(np.linalg.norm(b, axis=0), 1e-300))


def worst_match(truth, model):
    return np.prod([cosines(a, b) for a, b in zip(truth, model.factors, strict=True)], axis=0).max(axis=1).min()


@pytest.mark.parametrize("shape", [(30, 20, 10), (9, 25, 8, 7), (6, 5, 7, 6, 5)])
@pytest.mark.parametrize("modes", [(), (0,), (1, 2), True])
def test_planted_layers_come_back(shape, modes):
    held = range(len(shape)) if modes is True else modes
    x, truth = planted(shape, noise=0.02, nonnegative=held)
    model = cp(x, 3, modes)
    assert worst_match(truth, model) > 0.99
    assert all(model.factors[m].min() >= 0 for m in held)
    assert model.noise == pytest.approx(0.02, rel=0.05)
    assert not model.notices


@pytest.mark.parametrize(("nonnegative", "peer"), [(False, parafac), (True, non_negative_parafac_hals)])
def test_the_fit_is_as_good_as_tensorlys(nonnegative, peer):
    x, _ = planted((20, 15, 10), noise=0.5, nonnegative=range(3))
    theirs = tl.cp_to_tensor(peer(x, 3, init="random", random_state=0, n_iter_max=40))
    assert np.linalg.norm(x - rebuilt(cp(x, 3, nonnegative))) <= np.linalg.norm(x - theirs) * (1 + 1e-7)


@pytest.mark.parametrize("shape", [(30, 12), (30, 1, 12)])
def test_a_matrix_gives_its_singular_values(shape):
    x, _ = planted(shape, noise=0.1)
    np.testing.assert_allclose(cp(x, 3).weights, np.linalg.svd(x.squeeze())[1][:3], rtol=1e-6)


def test_nmf_ends_where_exact_nonnegative_least_squares_would_stay():
    x = np.abs(planted((25, 15), noise=0.2, nonnegative=(0, 1))[0])
    model = cp(x, 3, True)
    exact = [nnls(model.factors[1], row)[0] for row in x]
    np.testing.assert_allclose(model.factors[0] * model.weights, exact, atol=2e-3)


@pytest.mark.parametrize("nonnegative", [False, True])
def test_hidden_cells_come_back(nonnegative):
    x, _ = planted((20, 15, 10), nonnegative=range(3))
    holed = np.where(np.random.default_rng(1).random(x.shape) < 0.4, np.nan, x)
    holed[3] = np.nan
    x[3] = 0
    np.testing.assert_allclose(rebuilt(cp(holed, 3, nonnegative)), x, atol=1e-3)


@pytest.mark.filterwarnings("ignore::cocluster.ConvergenceWarning")
@settings(max_examples=30)
@given(st.lists(st.integers(2, 6), min_size=2, max_size=4), st.integers(1, 5), st.sets(st.integers(0, 1)), st.data())
def test_any_small_tensor_gives_a_sound_model(shape, n_layers, modes, data):
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    x = rng.standard_normal(shape) * data.draw(st.sampled_from([1e-30, 1, 1e30]))
    x.flat[1:][rng.random(x.size - 1) < 0.1] = np.nan
    x.flat[-1] *= data.draw(st.sampled_from([1, np.nan]))
    x.setflags(write=False)
    model = cp(x, n_layers, sorted(modes), max_iter=30)
    assert all(model.factors[m].min() >= 0 for m in modes)
    assert np.all(np.diff(model.weights) <= 0)
    assert model.cpv[-1] >= 1 - np.nansum((x - rebuilt(model)) ** 2) / np.nansum(x**2) - 1e-6


def test_more_starts_escape_a_local_minimum():
    x = np.zeros((6, 6, 6))
    x[range(6), range(6), range(6)] = [1.2, 1, 1, 1, 1, 1]
    assert min(cp(x, 1, n_starts=1, random_state=seed).weights[0] for seed in range(5)) == pytest.approx(1)
    assert cp(x, 1, n_starts=32).weights[0] == pytest.approx(1.2)


def test_starts_in_batches_reach_the_same_fit(monkeypatch):
    x, _ = planted((20, 15, 10), noise=0.1)
    together, shares = cp(x), []
    monkeypatch.setattr(plain, "BATCH_NUMBERS", 1)
    np.testing.assert_allclose(cp(x, progress=lambda share, _: shares.append(share)).weights, together.weights, 1e-4)
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_starts_that_begin_on_a_sample_reach_the_same_fit(monkeypatch, nonnegative, missing):
    x, _ = planted((12, 400, 8), noise=0.1, nonnegative=range(3))
    x[np.random.default_rng(0).random(x.shape) < missing] = np.nan
    whole = cp(x, 3, nonnegative)
    monkeypatch.setattr(als, "LARGE_CELLS", 0)
    np.testing.assert_allclose(cp(x, 3, nonnegative).weights, whole.weights, 1e-3)


def test_many_layers_with_missing_cells_come_back():
    x, truth = planted((25, 20, 15), 10, noise=0.01, nonnegative=(0, 1))
    x[np.random.default_rng(0).random(x.shape) < 0.1] = np.nan
    assert worst_match(truth, cp(x, 10, (0, 1))) > 0.99


def test_a_tensor_with_no_best_fit_is_called_degenerate():
    x = np.zeros((2, 2, 2))
    x[0, 0, 1] = x[0, 1, 0] = x[1, 0, 0] = 1
    with pytest.warns(ConvergenceWarning, match="limit of 100"):
        model = cp(x, 2, max_iter=100)
    assert "layers 1 and 2 largely cancel" in model.notices[0]
    assert not model.converged


def test_a_layer_that_lives_in_missing_cells_is_called_degenerate():
    x = np.outer([1, 1, 100.0], [1, 1, 100.0])
    x[2, 2] = np.nan
    assert "missing cells" in cp(x, 1, True, max_iter=5000).notices[0]


@pytest.mark.parametrize("nonnegative", [False, True])
def test_nothing_to_fit_gives_empty_layers(nonnegative):
    model = cp(-np.ones((4, 3, 2)) * nonnegative, 2, nonnegative)
    assert not model.weights.any()
    assert "all layers are empty" in model.notices[0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [({"n_layers": 65}, "64"), ({"nonnegative": "age"}, "no mode 'age'"), ({"nonnegative": [3]}, "no mode 3")],
)
def test_bad_settings_are_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        cp(np.ones((3, 3, 3)), **arguments)


def test_too_many_layers_for_a_long_mode_with_missing_cells_are_refused():
    x = np.ones((40_000, 2))
    x[0, 0] = np.nan
    with pytest.raises(InputError, match="at most 57 layers"):
        cp(x, 64)


@pytest.mark.parametrize("function", [cp, sparse_cp])
def test_settings_choose_the_function_and_modes_go_by_name_or_position(function):
    x = xr.DataArray(planted((12, 10, 8), noise=0.1, nonnegative=(1,))[0], dims=["gene", "tissue", "time"])
    chosen = FitSettings.of(decomposition=function.__name__, nonnegative="tissue")
    model = fit_model(x, FitSettings.model_validate_json(chosen.model_dump_json()))
    for modes in (1, [1], np.int64(1)):
        np.testing.assert_array_equal(function(x, nonnegative=modes).weights, model.weights)


@pytest.mark.parametrize("modes", [(0,), (1, 2), (0, 1)])
def test_sparse_cp_finds_blocks_of_either_sign_with_nonnegative_modes(modes):
    x = 0.3 * np.random.default_rng(0).standard_normal((60, 30, 10))
    x[:15, :8, :4] += 3
    x[30:45, 15:25, 5:] -= 2
    model = sparse_cp(x, 2, nonnegative=modes)
    assert all(model.factors[m].min() >= 0 for m in modes)
    assert np.std(x - rebuilt(model)) == pytest.approx(0.3, rel=0.03)
    assert sorted(np.flatnonzero(v).tolist() for v in model.factors[0].T) == [[*range(15)], [*range(30, 45)]]


@pytest.mark.parametrize("refine", [True, False])
@pytest.mark.parametrize("shape", [(200, 40), (200, 40, 10)])
def test_wholly_nonnegative_sparse_cp_passes_over_a_stronger_negative_block(shape, refine):
    x, truth = planted_blocks(shape, np.array([-6.0, 4.0]))
    model = sparse_cp(x, 1, refine=refine, nonnegative=True)
    assert min(factor.min() for factor in model.factors) >= 0
    assert np.isin(np.argsort(-model.factors[0][:, 0])[: len(truth[1][0]) // 2], truth[1][0]).all()


@pytest.mark.parametrize("nonnegative", [False, True])
def test_amino_acids(shared_data, nonnegative):
    file = loadmat(shared_data / "amino_acids/claus.mat")
    model = cp(file["X"], 3, nonnegative)
    assert round(100 * model.cpv[-1], 2) == 99.94
    emission, excitation = file["EmAx"][0, model.factors[1].argmax(0)], file["ExAx"][0, model.factors[2].argmax(0)]
    np.testing.assert_allclose(
        sorted(zip(emission, excitation, strict=True)), [(286, 256), (305, 274), (358, 276)], atol=1
    )
    assert np.corrcoef(file["y"].T, model.factors[0].T)[:3, 3:].max(axis=1).min() >= 0.998


@pytest.mark.parametrize("seed", range(3))
def test_each_part_of_the_swimmer_is_matched(shared_data, seed):
    with h5py.File(shared_data / "swimmer/Swimmer.h5") as file:
        x = (file["Y"][()] > 1).astype(float)
    # A part is the pixels that are lit in the same images.
    parts = np.unique(x[x.any(axis=2)], axis=0).T
    assert parts.shape == (256, 17)
    assert cosines(parts, cp(x, 57, True, seed).factors[2]).max(axis=1).min() >= 0.95
