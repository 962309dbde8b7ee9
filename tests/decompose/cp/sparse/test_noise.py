"""No findings from nothing, and none missed. benchmarks/noise.py is the long version."""

import numpy as np
import pytest
import xarray as xr

import cocluster
from cocluster import find_coclusters, sparse_cp
from cocluster.data.examples.simulations import planted_blocks
from cocluster.decompose.algebra.unfolding import Unfolding
from cocluster.decompose.algebra.weighted import Weighted
from cocluster.tensor import display_labels
from tests.noises import NOISES, mechanisms, mouse, plate, recovery, with_blocks

pytestmark = pytest.mark.filterwarnings("error")


def leaders(x, model, layer, mode, n):
    return display_labels(x, mode)[np.argsort(-np.abs(model.loadings(layer)[mode]))[:n]].tolist()


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("shape", [(30, 7), (20, 5, 4), (9, 4, 3, 5)])
def test_weighted_products_are_those_of_a_full_tensor_of_weights(shape, missing):
    rng = np.random.default_rng(0)
    y, root = rng.normal(size=shape), rng.uniform(0.3, 3, (1, *shape[1:]))
    y[rng.random(shape) < missing] = np.nan
    data, weights = Weighted(y * root**2, root, tuple(map(np.ones, shape))), root**2 * (y == y)
    factors = [rng.normal(size=(n, 2)) for n in shape]
    assert data.total == pytest.approx(np.nansum(weights * y**2))
    for mode in range(len(shape)):
        pairs = [(f[:, :, None] * f[:, None]).reshape(-1, 4) for f in factors]
        products, gram = (
            Unfolding(np.nan_to_num(y) * weights).contract(factors, mode),
            Unfolding(weights).contract(pairs, mode),
        )
        np.testing.assert_allclose(data.contract(factors, mode), products, rtol=1e-6)
        np.testing.assert_allclose(data.gram(factors, mode).reshape(-1, 4), gram, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("kind", NOISES)
def test_noise_alone_seldom_gives_a_layer(kind):
    alarms = []
    for seed in range(5):
        for shape, missing in (((300, 60), 0), ((200, 20, 6), 0.1), ((100, 8, 6, 4), 0), ((100, 8, 6, 4), 0.1)):
            rng = np.random.default_rng(seed)
            x = np.where(rng.random(shape) < missing, np.nan, NOISES[kind](rng, shape))
            alarms.append(sparse_cp(x, "auto").weights.any())
    assert sum(alarms) <= 2


@pytest.mark.parametrize("length", [2, 3])
def test_centring_across_a_short_mode_makes_no_layer(length):
    noises = (np.random.default_rng(seed).normal(size=(300, 20, length)) for seed in range(10))
    assert sum(sparse_cp(cocluster.preprocess(x, center=2)).weights.any() for x in noises) <= 1


@pytest.mark.parametrize("kind", [*NOISES][:7])
def test_blocks_come_back_from_each_kind_of_noise(kind):
    rngs = [np.random.default_rng(seed) for seed in range(3)]
    cases = [with_blocks(NOISES[kind](rng, (978, 59, 6)), rng) for rng in rngs]
    assert np.mean([recovery(sparse_cp(x), truth) for x, truth in cases]) >= 0.75


@pytest.mark.parametrize("n_layers", [0, 1, 2, 5, 8])
def test_auto_finds_the_number_of_layers(n_layers):
    for seed in range(2):
        rng = np.random.default_rng(seed)
        x, _ = with_blocks(NOISES["uneven modes, t"](rng, (978, 59, 6)), rng, 1.5 * (-0.95) ** np.arange(n_layers))
        model = sparse_cp(x, "auto")
        assert (len(model.standings), model.n_layers) == (n_layers, max(n_layers, 1))
        assert np.all(np.diff(np.diff(model.cpv, prepend=0)) <= 0)


def test_the_scales_and_the_weights_are_in_the_datas_units():
    rng = np.random.default_rng(0)
    rows, columns = np.exp(0.4 * rng.normal(size=(1, 1, 400))), np.exp(0.3 * rng.normal(size=(30, 8, 1)))
    x = 50 * rows * columns * rng.normal(size=(30, 8, 400))
    x[:8, :4, :40] += 150
    model = sparse_cp(x)
    ratios = model.scales.of(tuple(map(np.arange, x.shape))) / (50 * rows * columns)
    assert (model.scales.mode, *np.quantile(ratios, [0.05, 0.95])) == pytest.approx((2, 0.9, 1.1), abs=0.05)
    assert model.weights[0] == pytest.approx(150 * (8 * 4 * 40) ** 0.5, rel=0.03)
    assert np.std((model.loadings(0)[2] - 40**-0.5)[:40] / model.errors[2][:40, 0]) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("values", [[2147483647], [-999] * 3, [1e30]])
def test_gross_cells_hide_no_block_and_are_named(values, seed):
    x, truth = planted_blocks((400, 40, 8), (3, -2.5, 2), random_state=seed)
    places = [tuple(at[0] for at in truth[0]), (7, 7, 7), (7, 9, 1)][: len(values)]
    for place, value in zip(places, values, strict=True):
        x[place] = value
    model = sparse_cp(x, "auto")
    assert (model.n_layers, {*map(tuple, model.scales.gross)}) == (3, {*places})
    assert recovery(model, truth) >= 0.97 and model.cpv[-1] > 0.05


@pytest.mark.parametrize("offset", [1e7, -1e7, 900])
def test_an_offset_is_one_layer_and_hides_none(offset):
    x, truth = planted_blocks((400, 40, 8), (3, -2.5, 2))
    model = sparse_cp(x + offset, "auto")
    fitted = np.einsum("r,ir,jr,kr->ijk", model.weights, *model.factors)
    assert (model.n_layers, recovery(model, truth) >= 0.97) == (4, True)
    assert np.std(x + offset - fitted) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("strength", [30, 1000])
def test_a_very_strong_tiny_block_is_not_taken_for_gross_cells(strength):
    x, truth = planted_blocks((400, 40, 8), (strength,), (0.02, 0.1, 0.25))
    model = sparse_cp(x, "auto")
    assert (model.n_layers, recovery(model, truth), model.scales.n_gross) == (1, 1, 0)
    assert model.weights[0] == pytest.approx(strength * 64**0.5, rel=0.02)


@pytest.mark.parametrize(("shape", "sizes"), [((200, 30, 8), (20, 6, 4)), ((120, 30, 6), (24, 8, 3))])
def test_a_poisson_block_is_one_co_cluster_without_background(shape, sizes):
    whole = []
    for seed in range(10):
        rng, rates = np.random.default_rng(seed), np.full(shape, 0.05)
        block = [np.sort(rng.choice(n, k, replace=False)) for n, k in zip(shape, sizes, strict=True)]
        rates[np.ix_(*block)] = 2
        x = rng.poisson(rates)
        found = find_coclusters(x, sparse_cp(x)).coclusters
        whole.append(len(found) == 1 and all(map(np.array_equal, found[0].indices, block)))
    assert sum(whole) >= 9


def test_layers_that_fail_are_shown_on_request_and_marked():
    x, _ = planted_blocks((200, 30, 8), (3,))
    passed, model = sparse_cp(x, 3), sparse_cp(x, 3, keep_failed=True)
    assert [one.verdict for one in model.standings] == ["passed", "failed", "failed"]
    assert model.standings[0].ratio > 1 >= model.standings[1].ratio and model.weights.all()
    np.testing.assert_allclose(model.loadings(0)[0], passed.loadings(0)[0], atol=1e-6)


def test_a_table_too_small_to_test_says_so_and_shows_its_layers():
    model = sparse_cp(np.random.default_rng(0).normal(size=(6, 5, 4)), "auto")
    assert ({one.verdict for one in model.standings}, model.weights.all()) == ({"untested"}, True)
    assert "too small to test" in model.notices[0]


def replicated(tmp_path, values, n):
    """Read a matrix of genes by 4 × 3 cells of `n` samples each."""
    cells = xr.DataArray(values.reshape(-1, 4, 3, n), dims=["gene", "drug", "time", "replicate"])
    cells.to_series().to_csv(tmp_path / "long.csv", header=["value"])
    return cocluster.read_tensor(tmp_path / "long.csv", modes=cells.dims[:3], aggregate="mean")


def test_genes_that_vary_together_from_sample_to_sample_make_no_layer(tmp_path):
    alarms = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = replicated(tmp_path, rng.normal(size=(300, 2)) @ rng.normal(size=(2, 36)) + rng.normal(size=(300, 36)), 3)
        alarms.append([sparse_cp(cells).weights.any() for cells in (x, x.values)])
    with_samples, without = np.sum(alarms, axis=0)
    assert with_samples <= 2 < 10 <= without


def test_a_layer_that_rests_on_one_sample_says_so(tmp_path):
    values = np.random.default_rng(0).normal(size=(300, 36))
    values[:100, 4] += 12
    values[200:, 18:] += 3
    standings = sparse_cp(replicated(tmp_path, values, 3), 2, keep_failed=True).standings
    assert [(one.verdict, len(one.rests_on)) for one in standings] == [("passed", 0), ("failed", 1)]


def test_the_mouse_has_a_time_layer_and_a_small_sex_layer(shared_data, tmp_path):
    model = sparse_cp(x := mouse(shared_data, tmp_path), "auto")
    (_, by_sex, by_time), (genes, sexes, times) = model.loadings(0), model.loadings(1)
    assert (model.n_layers, np.ptp(by_sex) < 0.2, np.ptp(by_time) > 1) == (2, True, True)
    assert (np.count_nonzero(genes) <= 150, np.ptp(sexes) > 1.3, np.ptp(times) < 0.1) == (True, True, True)
    assert set(leaders(x, model, 1, 0, 5)) == {"Xist", "Ddx3y", "Eif2s3y", "Kdm5d", "Uty"}


@pytest.mark.parametrize("null", ["sheet", "Poisson"])
def test_the_mouse_without_its_design_has_none(shared_data, tmp_path, null):
    assert sum(sparse_cp(mouse(shared_data, tmp_path, null, seed), "auto").weights.any() for seed in range(10)) <= 1


def test_l1000_keeps_its_mechanisms(shared_data):
    x = plate(shared_data)
    assert min(mechanisms(x, sparse_cp(x, "auto")).values()) >= 0.75


def test_mcf10a_has_a_layer_for_ifng_with_irf_1_and_its_shares_fall(shared_data):
    x = cocluster.read_tensor(shared_data / "mcf10a_ligands" / "MDD_RPPA_Level4.csv")
    model = sparse_cp(x := cocluster.preprocess(x, control={1: "ctrl"}), "auto")
    assert (["IRF-1"], ["IFNG"]) in [
        (leaders(x, model, r, 0, 1), leaders(x, model, r, 1, 1)) for r in range(model.n_layers)
    ]
    assert np.all(np.diff(np.diff(model.cpv, prepend=0)) <= 0)


@pytest.mark.parametrize(
    ("file", "options"),
    [("amino_acids/claus.mat", {"variable": "X"}), ("contact_matrices/MUestimates_all_locations_1.xlsx", {})],
)
def test_where_signal_dwarfs_noise_the_fit_explains_as_much_as_under_equal_noise(shared_data, file, options):
    x = cocluster.read_tensor(shared_data / file, **options)
    assert sparse_cp(x, 8).cpv[-1] > sparse_cp(x, 8, noise="equal").cpv[-1] - 0.02


@pytest.mark.parametrize("top", [500, 3000])
def test_effects_that_fill_the_most_variable_genes_do_not_raise_their_own_bar(shared_data, tmp_path, top):
    real, shuffled = (cocluster.preprocess(mouse(shared_data, tmp_path, null), top={0: top}) for null in ("", "sheet"))
    for seed in range(3):
        model = sparse_cp(real, "auto", random_state=seed)
        assert model.n_layers >= 2
        assert "Xist" in real[real.dims[0]].values[np.abs(model.factors[0]).argmax(axis=0)]
        assert not sparse_cp(shuffled, "auto", random_state=seed).weights.any()
