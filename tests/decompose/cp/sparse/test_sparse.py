import inspect
import math
import tracemalloc
import warnings
from functools import reduce

import numpy as np
import pandas as pd
import pytest
import tensorly as tl
from tensorly import datasets

import cocluster
from cocluster import ConvergenceWarning, InputError, sparse_cp
from cocluster.data.examples.simulations import planted_blocks, thesis_simulation
from cocluster.decompose.algebra import slabs
from cocluster.decompose.cp.settings import FitSettings
from cocluster.decompose.cp.sparse import descent as layers
from cocluster.decompose.cp.sparse import starts

pytestmark = pytest.mark.filterwarnings("error")

REAL = {"covid": datasets.load_covid19_serology, "il2": datasets.load_IL2data, "pines": datasets.load_indian_pines}


def jaccards(model, truth):
    """Each planted block's cell Jaccard with the layer that matches it best."""

    def jaccard(block, loadings):
        both = math.prod(np.count_nonzero(v[i]) for v, i in zip(loadings, block, strict=True))
        return both / (math.prod(map(np.count_nonzero, loadings)) + math.prod(map(len, block)) - both)

    return [max(jaccard(block, model.loadings(r)) for r in range(model.n_layers)) for block in truth]


def assert_same_layers(model, factors, atol=1e-5):
    for found, expected in zip(model.factors, factors, strict=True):
        assert np.array_equal(found != 0, expected != 0)
        assert np.allclose(found, expected, atol=atol)


@pytest.fixture(scope="module")
def small():
    x, truth = planted_blocks((200, 40, 10), (6, 4, 3))
    x.flags.writeable = False
    return x, truth


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(
    ("kind", "cpv"), [("constant", 0.9999), ("slices", 0.9998), ("fibres", 0.9966), ("additive", 0.9987)]
)
def test_section_4_1(kind, cpv, shuffle):
    x = thesis_simulation(kind, shuffle).values
    model = sparse_cp(x, 1)
    assert model.cpv[0] >= cpv
    for mode, loadings in enumerate(model.loadings(0)):
        slices = np.moveaxis(x, mode, 0).reshape(len(loadings), -1)
        assert np.array_equal(loadings != 0, slices.any(axis=1))
        assert np.array_equal(loadings[:, None] == loadings, (slices[:, None] == slices).all(axis=2))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("strengths", [(1, 1, 1), (5, 5, 5), (20, 20, 20), (1, 5, 20)])
def test_overlapping_blocks_come_back_one_a_layer(strengths, seed):
    x, truth = planted_blocks((2000, 123, 10), strengths, random_state=seed)
    model = sparse_cp(x)
    assert min(jaccards(model, truth)) >= 0.95
    assert np.mean(jaccards(model, truth)) >= 0.98
    assert model.noise == pytest.approx(1, abs=0.01)
    assert model.converged and not model.notices


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("shape", "shares"), [((600, 300), (0.1, 0.2)), ((400, 123, 6), (0.1, 0.2, 1))])
def test_equal_blocks_that_differ_in_only_two_modes_are_told_apart(shape, shares, seed):
    x, truth = planted_blocks(shape, (20, 20, 20), shares, seed)
    assert min(jaccards(sparse_cp(x), truth)) >= 0.9


@pytest.mark.parametrize(("shape", "strength", "target"), [((2000, 123, 10), 0.5, 0.72), ((200, 123, 10), 0.75, 0.65)])
def test_weak_blocks_are_found(shape, strength, target):
    cases = (planted_blocks(shape, strength * np.array([1, 0.88, 0.76]), random_state=seed) for seed in range(3))
    assert np.mean([jaccards(sparse_cp(x), truth) for x, truth in cases]) >= target


@pytest.mark.parametrize("shape", [(30, 20, 10, 8), (12, 10, 8, 8, 6), (8, 8, 6, 6, 6, 6), (90, 1, 50, 10)])
def test_higher_orders(shape):
    x, truth = planted_blocks(shape, (6, 4), (0.4,))
    assert min(jaccards(sparse_cp(x, 2), truth)) >= 0.95


def test_noise_free_blocks_are_exact(small):
    x = np.zeros(small[0].shape)
    for strength, block in enumerate(small[1], start=1):
        x[np.ix_(*block)] += strength
    model = sparse_cp(x, 4)
    assert jaccards(model, small[1]) == [1, 1, 1]
    assert all(len(set(v)) == 2 for r in range(3) for v in model.loadings(r))
    assert np.allclose(tl.cp_to_tensor(model.to_cp_tensor()), x)
    assert model.noise == model.weights[3] == 0


def test_spare_layers_are_empty_and_last(small):
    model = sparse_cp(small[0], 6)
    assert np.all(np.diff(model.weights[:4]) < 0) and not model.weights[3:].any()
    for factor in model.factors:
        assert np.allclose(np.linalg.norm(factor, axis=0), [1, 1, 1, 0, 0, 0])
    assert np.all(model.cpv[3:] == model.cpv[2])
    assert model.suggested_layers == 3
    assert "Only 3 of 6" in model.notices[0]


def test_a_slight_layer_is_kept_but_not_suggested():
    model = sparse_cp(planted_blocks((500, 123, 10), (20, 1.2))[0])
    assert (np.count_nonzero(model.weights), model.suggested_layers) == (2, 1)


@pytest.mark.parametrize("options", [{}, {"refine": False}, {"bandwidth": 0}])
@pytest.mark.parametrize(
    "shape", [(2, 2), (5, 4), (300, 2), (100, 80), (3, 3, 3), (10, 10, 4), (200, 30, 10), (3,) * 6]
)
def test_noise_gives_only_empty_layers(shape, options):
    for seed in range(3):
        noise = "auto" if math.prod(shape) >= 500 else "equal"  # a smaller table shows its layers untested
        model = sparse_cp(np.random.default_rng(seed).normal(size=shape), noise=noise, **options)
        assert not model.weights.any() and not model.cpv.any() and model.suggested_layers == 0
        assert "No layer rises above the noise" in model.notices[0]


@pytest.mark.parametrize("name", REAL)
def test_the_dense_first_layer_of_uncentred_data_survives(name):
    x = np.asarray(REAL[name]().tensor, dtype=float)
    dense = tl.decomposition.parafac(np.nan_to_num(x), 1, init="random", random_state=0, mask=1.0 * ~np.isnan(x))
    share = 1 - np.nansum((x - tl.cp_to_tensor(dense)) ** 2) / np.nansum(x**2)
    assert sparse_cp(x, 1, noise="equal").cpv[0] == pytest.approx(share, abs=0.005)
    model = sparse_cp(x)
    assert model.cpv[0] > 0.8 * share
    assert all(np.mean(v != 0) > 0.8 for v in model.loadings(0))


@pytest.mark.parametrize("n_layers", [2, 3, 8])
@pytest.mark.parametrize("name", ["covid", "il2"])
def test_more_layers_leave_a_dense_first_layer_much_the_same(name, n_layers):
    x = REAL[name]().tensor
    alone, model = sparse_cp(x, 1, noise="equal"), sparse_cp(x, n_layers, noise="equal")
    assert math.prod(a @ b for a, b in zip(alone.loadings(0), model.loadings(0), strict=True)) > 0.98
    assert model.cpv[0] == pytest.approx(alone.cpv[0], abs=0.02)


@pytest.fixture(scope="module")
def plate(shared_data):
    """Gene × drug × dose, less each gene's mean in DMSO."""
    table = pd.read_csv(shared_data / "l1000_plate" / "test_l1000.gct", sep="\t", skiprows=2, index_col=0, dtype=str)
    wells, genes = table.iloc[:35, 11:].T, table.iloc[35:].set_index("pr_gene_symbol")
    values, control = genes[wells.index].T.astype(float), wells.pert_iname == "DMSO"
    changes = (values[~control] - values[control].mean()).groupby([wells.pert_iname, wells.pert_idose]).mean()
    return changes.stack().to_xarray().transpose("pr_gene_symbol", ...)


@pytest.mark.parametrize("options", [{}, {"n_layers": 1}, {"n_layers": 2}, {"n_layers": 6}, {"random_state": 1}])
def test_mek_inhibitors_lead_the_l1000_plate(plate, options):
    model = sparse_cp(plate, noise="equal", **options)
    genes, drugs, _ = (plate[m].values[np.argsort(-abs(v))] for m, v in zip(plate.dims, model.loadings(0), strict=True))
    assert plate.shape == (978, 59, 6)
    assert model.cpv[0] == pytest.approx(0.18, abs=0.005)
    assert set(drugs[:4]) == {"AZD-8330", "PD-0325901", "PD-184352", "trametinib"}
    assert {"PLK1", "CCNA2", "DUSP6"} <= set(genes[:4])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("shares", "baseline"), [((0.6,), 0), ((0.06, 0.2, 0.4), 1)])
@pytest.mark.parametrize("strength", [5, 20])
def test_a_dense_blend_of_blocks_still_comes_apart(strength, shares, baseline, seed):
    x, truth = planted_blocks((300, 60, 10), (strength,) * 3, shares, seed)
    assert min(jaccards(sparse_cp(x + baseline, 4), truth)) >= 0.95


@pytest.mark.parametrize("strength", [1, 5])
def test_wide_blocks_mostly_come_apart(strength):
    cases = (planted_blocks((300, 60, 10), (strength,) * 3, (0.7,), seed) for seed in range(6))
    assert np.median([np.mean(jaccards(sparse_cp(x), truth)) for x, truth in cases]) >= 0.95


@pytest.mark.parametrize("seed", range(4))
def test_strong_blocks_on_most_of_every_mode_come_apart(seed):
    x, truth = planted_blocks((300, 60, 10), (5, 5, 5), (0.85,), seed)
    assert min(jaccards(sparse_cp(x), truth)) >= 0.95


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("strength", "baseline"), [(1, 1), (1, 10), (2, -3), (20, 1)])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_blocks_on_a_baseline_in_a_matrix_come_back(missing, strength, baseline, seed):
    x, truth = planted_blocks((600, 300), (strength,) * 3, (0.1, 0.2), seed)
    x[np.random.default_rng(1).random(x.shape) < missing] = np.nan
    assert min(jaccards(sparse_cp(x + baseline, 4), truth)) >= 0.9


@pytest.mark.parametrize(("strength", "noise", "target"), [(2, "auto", 0.9), (1.5, "equal", 0.5)])
def test_tiny_blocks_in_a_large_tensor_are_found(strength, noise, target):
    cases = (planted_blocks((4000, 123, 10), (strength,) * 3, (0.003, 0.05, 0.3), seed) for seed in range(5))
    assert np.mean([jaccards(sparse_cp(x, noise=noise), truth) for x, truth in cases]) >= target


def test_dense_layers_turn_where_that_explains_far_more():
    rng = np.random.default_rng(0)
    x = np.einsum("ir,jr,kr->ijk", *(0.2 + rng.random((n, 2)) for n in (40, 30, 20)))
    assert sparse_cp(x + rng.normal(0, 1e-3, x.shape), 2).noise == pytest.approx(1e-3, rel=0.05)


def test_a_baseline_that_dwarfs_the_blocks_does_not_hide_them():
    x, truth = planted_blocks((300, 60, 10), (5, 4))
    assert min(jaccards(sparse_cp((x + 1e4).astype(np.float32)), truth)) >= 0.95


@pytest.mark.parametrize("name", ["planted", "covid", "il2"])
def test_units_sign_and_index_order_do_not_matter(name, small):
    x = small[0] if name == "planted" else np.asarray(REAL[name]().tensor)
    model = sparse_cp(x)
    for scale in (1e-6, 1e6):
        scaled = sparse_cp(x * scale)
        assert_same_layers(scaled, model.factors)
        assert np.allclose(scaled.weights / scale, model.weights) and np.allclose(scaled.cpv, model.cpv)
    assert_same_layers(sparse_cp(-x), [-model.factors[0], *model.factors[1:]])
    orders = [np.random.default_rng(0).permutation(n) for n in x.shape]
    assert_same_layers(sparse_cp(x[np.ix_(*orders)]), [f[o] for f, o in zip(model.factors, orders, strict=True)])


@pytest.mark.parametrize("missing", [0.1, 0.3])
def test_missing_cells_are_not_read_as_zero(missing):
    x, truth = planted_blocks((2000, 123, 10), (20, 5, 1.5))
    x[np.random.default_rng(1).random(x.shape) < missing] = np.nan
    model = sparse_cp(x)
    assert min(jaccards(model, truth)) >= 0.95
    assert model.weights == pytest.approx(np.array([20, 5, 1.5]) * math.sqrt(120 * 25 * 4), rel=0.03)
    assert model.noise == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("bandwidth", ["bic", 2])
def test_a_layer_does_not_hide_in_the_missing_cells_of_sparse_counts(bandwidth):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        growths = [growth(seed, bandwidth) for seed in range(300)]
    assert np.mean(np.array(growths) < 1.5) > 0.95 and max(growths) < 5


def growth(seed, bandwidth):
    """The first layer's weight, over the size that the whole tensor would have if its missing cells were typical."""
    rng = np.random.default_rng(seed)
    rates = reduce(np.multiply.outer, [rng.gamma(1, 1, n) for n in rng.integers(2, 9, rng.integers(2, 5))])
    x = rng.poisson(rng.choice([1, 5, 50]) * rates).astype(float)
    share = rng.choice([0, 0.2, 0.6])
    x[rng.random(x.shape) < share] = np.nan
    size = math.sqrt(np.nansum(x**2) / max(np.count_nonzero(x == x), 1) * x.size)
    return size and sparse_cp(x, 3, bandwidth, noise="equal").weights[0] / size


def test_a_missing_slice_is_as_good_as_absent(small):
    gone = small[1][0][1][0]
    x = small[0].copy()
    x[:, gone] = np.nan
    model, without = sparse_cp(x), sparse_cp(np.delete(x, gone, axis=1))
    first, second, third = without.factors
    assert_same_layers(model, [first, np.insert(second, gone, 0, axis=0), third], atol=1e-3)
    assert np.allclose(model.cpv, without.cpv, atol=1e-4)


@pytest.mark.parametrize("layout", ["fortran", "float32", "tall last", "missing"])
def test_no_layout_is_copied_or_read_often(layout, monkeypatch):
    x, truth = planted_blocks((8000, 123, 10), (2, 2, 2))
    if layout == "tall last":
        x, truth = x.T.copy(), [block[::-1] for block in truth]
    elif layout == "missing":
        x[::7, ::3, 1] = np.nan
    else:
        x = np.asfortranarray(x) if layout == "fortran" else x.astype(np.float32)
    passes, scanned = [], slabs.scanned

    def counted(cells, *work):
        passes.append(np.may_share_memory(cells, x))
        return scanned(cells, *work)

    monkeypatch.setattr(slabs, "scanned", counted)
    tracemalloc.start()
    model = sparse_cp(x, noise="equal")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert min(jaccards(model, truth)) >= 0.95
    assert peak < 0.75 * x.nbytes
    assert sum(passes) <= 7


@pytest.mark.parametrize("options", [{}, {"refine": False}, {"sparsity": (0.9, None, None)}])
@pytest.mark.parametrize("layout", ["plain", "fortran", "strided", "missing"])
def test_a_working_set_gives_the_fit_of_the_whole(small, layout, options, monkeypatch):
    x = (
        np.repeat(small[0], 2, axis=1)[:, ::2]
        if layout == "strided"
        else small[0].copy("F" if layout == "fortran" else "C")
    )
    if layout == "missing":
        x[::7, ::3, 1] = np.nan
    whole = sparse_cp(x, **options)
    monkeypatch.setattr(layers, "WORKING_CELLS", 0)
    narrowed = sparse_cp(x, **options)
    assert_same_layers(narrowed, whole.factors, atol=1e-3)
    assert narrowed.noise == pytest.approx(whole.noise, rel=1e-4)


@pytest.mark.parametrize("strength", [0.5, 1.0])
def test_the_short_cuts_of_a_large_tensor_leave_the_fit_as_it_is(strength, monkeypatch):
    x, _ = planted_blocks((4000, 123, 10), strength * np.array([1, 0.88, 0.76]))
    quick = sparse_cp(x)
    for module in (layers, starts):
        monkeypatch.setattr(module, "WORKING_CELLS", x.size)
    plain = sparse_cp(x)
    assert min(np.abs(np.vecdot(a.T, b.T)).min() for a, b in zip(quick.factors, plain.factors, strict=True)) > 0.99
    assert quick.noise == pytest.approx(plain.noise, rel=1e-5)


@pytest.mark.parametrize("refine", [True, False])
def test_sparsity_and_bandwidth_apply_a_mode_at_a_time(small, refine):
    model = sparse_cp(small[0], 1, ("bic", 0, "bic"), refine, sparsity=(0.9, None, 0.7))
    assert [np.count_nonzero(v) for v in model.loadings(0)] == [20, 40, 3]


def test_too_wide_a_bandwidth_is_named_as_the_cause(small):
    assert "bandwidth" in sparse_cp(small[0], bandwidth=1e9).notices[0]


def test_settings_pass_through_json_into_the_fit(small):
    settings = FitSettings.of(n_layers=2, bandwidth=["bic", 0, 1.5], sparsity=[0.5, None, None])
    assert FitSettings.model_validate_json(settings.model_dump_json()) == settings
    direct = sparse_cp(small[0], 2, ("bic", 0, 1.5), sparsity=(0.5, None, None))
    assert_same_layers(sparse_cp(small[0], **settings.arguments), direct.factors, 0)
    assert (
        FitSettings().arguments.items()
        <= {k: p.default for k, p in inspect.signature(sparse_cp).parameters.items()}.items()
    )


def test_zero_and_constant_tensors():
    zero = sparse_cp(np.zeros((4, 3, 2)))
    assert not zero.weights.any() and not zero.cpv.any() and "zero" in zero.notices[0]
    constant = sparse_cp(np.full((4, 3, 2), -2))
    assert np.allclose(constant.weights, [2 * math.sqrt(24), 0, 0]) and np.allclose(constant.cpv, 1)
    assert [set(np.sign(v)) for v in constant.loadings(0)] == [{-1}, {1}, {1}]


@pytest.mark.parametrize(
    ("x", "options", "cause"),
    [
        (np.full((3, 3), np.nan), {}, "missing"),
        (np.array([[1, np.inf], [np.nan, -np.inf]]), {}, "infinite"),
        (np.array([[1, np.inf], [2, 3]]), {}, "infinite"),
        (np.full((3, 3), 1e200), {}, "extreme"),
        (np.full((3, 3), 1e-200), {}, "extreme"),
        (np.ones((9, 1, 1)), {}, "two modes"),
        (np.ones(3), {}, "2 to 6"),
        (np.ones((3, 3)), {"n_layers": 0}, "n_layers"),
        (np.ones((3, 3)), {"n_layers": 21}, "20"),
        (np.ones((3, 3)), {"bandwidth": -1}, "bandwidth"),
        (np.ones((3, 3)), {"bandwidth": "aic"}, "bic"),
        (np.ones((3, 3)), {"bandwidth": (1, 1, 1)}, "2 modes"),
        (np.ones((3, 3)), {"sparsity": (1, 0)}, "less than 1"),
        (np.ones((3, 3)), {"sparsity": (0.5,)}, "2 modes"),
    ],
)
def test_bad_input_names_its_cause(x, options, cause):
    with pytest.raises(InputError, match=cause):
        sparse_cp(x, **options)


def test_the_iteration_limit_is_not_reached_in_silence():
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        model = sparse_cp(REAL["covid"]().tensor, max_iter=1)
    assert not model.converged and "did not converge" in model.notices[-1]


def test_progress_rises_from_0_to_1(small):
    reports = []
    sparse_cp(small[0], 4, progress=lambda share, text: reports.append((share, text)))
    shares, texts = zip(*reports, strict=True)
    assert (shares[0], shares[-1]) == (0, 1) and list(shares) == sorted(shares)
    assert "Fitting layer 2 of 4" in texts


def test_a_small_real_table_is_not_taken_for_noise(shared_data):
    x = cocluster.preprocess(
        cocluster.read_tensor(shared_data / "meaudret" / "meaudret_species.derived.csv"), center_within=2
    )
    assert np.count_nonzero(sparse_cp(x).weights) >= 2
