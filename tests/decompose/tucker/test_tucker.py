import numpy as np
import pytest
import tensorly
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorly.decomposition import tucker as peer

import cocluster
from cocluster import ConvergenceWarning, InputError, tucker
from cocluster.decompose.tucker import algebra as tucker_algebra


def low_rank(shape, ranks, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    factors = [rng.normal(size=pair) for pair in zip(shape, ranks, strict=True)]
    x = tensorly.tucker_to_tensor((rng.normal(size=ranks), factors))
    return x / x.std() + noise * rng.normal(size=shape)


def error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


CASES = [((40, 25), (3, 3)), ((30, 20, 10), (4, 3, 2)), ((6, 300, 5), (2, 4, 3)), ((9, 8, 7, 12), (2, 3, 2, 3))]


@pytest.mark.parametrize(("shape", "ranks"), CASES)
def test_a_complete_fit_agrees_with_tensorlys(shape, ranks):
    x = low_rank(shape, ranks, noise=0.5)
    theirs, model = tensorly.tucker_to_tensor(peer(x, ranks, tol=1e-13)), tucker(x, ranks, tol=1e-13)
    assert error(model.to_tensor(), theirs) < 1e-4
    assert model.explained == pytest.approx(1 - error(theirs, x) ** 2, abs=1e-8)
    assert tucker(x, ranks).explained >= 1 - error(tensorly.tucker_to_tensor(peer(x, ranks)), x) ** 2 - 1e-8


@pytest.mark.parametrize(("shape", "ranks"), CASES)
def test_hosvd_projects_on_each_unfoldings_singular_vectors(shape, ranks):
    x = low_rank(shape, ranks, noise=0.5)
    bases = [np.linalg.svd(tensorly.unfold(x, m), full_matrices=False)[0][:, :r] for m, r in enumerate(ranks)]
    projected = tensorly.tucker_to_tensor((x, [u @ u.T for u in bases]))
    np.testing.assert_allclose(tucker(x, ranks, method="hosvd").to_tensor(), projected, atol=1e-9)


@pytest.mark.parametrize("limits", [{"_FULL_EIGH": 5}, {"_MAX_GRAM": 5}, {"_TILE": 3}])
def test_the_routes_for_large_tensors_give_the_same_fit(monkeypatch, limits):
    x = low_rank((40, 35, 30), (2, 2, 2), noise=0.5)
    expected = tucker(x, 2, method="hosvd").core
    monkeypatch.setattr(tucker_algebra, *limits.popitem())
    np.testing.assert_allclose(tucker(x, 2, method="hosvd").core, expected, atol=1e-8)


@pytest.mark.parametrize(("shape", "ranks"), CASES)
def test_hidden_cells_come_back_within_one_percent(shape, ranks):
    truth = low_rank(shape, ranks)
    hidden = np.random.default_rng(1).random(shape) < 0.3
    x = np.where(hidden, np.nan, truth)
    x.flags.writeable = False
    completed = tucker(x, ranks).complete(x)
    assert error(completed[hidden], truth[hidden]) < 0.01
    assert np.array_equal(completed[~hidden], truth[~hidden])


def test_only_observed_cells_count_and_an_unseen_slice_is_not_invented():
    x = low_rank((30, 20, 10), (2, 2, 2), noise=0.5)
    x[np.random.default_rng(1).random(x.shape) < 0.2] = x[4] = np.nan
    model = tucker(x, 2)
    assert model.explained == pytest.approx(1 - np.nansum((x - model.to_tensor()) ** 2) / np.nansum(x**2))
    assert np.isnan(model.complete(x)).sum(axis=(1, 2)).tolist() == [200 * (i == 4) for i in range(30)]
    assert "no observed cell" in model.notices[0]


def test_variance_by_rank_is_what_a_truncated_model_explains():
    x = low_rank((30, 20, 10), (4, 3, 2), noise=0.3)
    model = tucker(x, (4, 3, 2))
    for rank, explained in model.variance_by_rank().query("mode == 'mode 1'")[["rank", "explained"]].to_numpy():
        part = tensorly.tucker_to_tensor(
            (model.core[: int(rank)], [model.factors[0][:, : int(rank)], *model.factors[1:]])
        )
        assert explained == pytest.approx(1 - error(part, x) ** 2)


@settings(max_examples=25, deadline=None)
@given(st.lists(st.integers(2, 5), min_size=2, max_size=5), st.sampled_from(["hooi", "hosvd"]))
def test_full_ranks_give_the_tensor_back_with_orthonormal_loadings(shape, method):
    x = np.asfortranarray(np.random.default_rng(0).normal(size=shape), np.float32)
    model = tucker(x, shape, method=method)
    np.testing.assert_allclose(model.to_tensor(), x, atol=1e-9)
    for factor in model.factors:
        np.testing.assert_allclose(factor.T @ factor, np.eye(len(factor)), atol=1e-10)


def planted_sets(hidden=0.0):
    """Four overlapping sets in the middle mode. The file given to the fit leaves g0 out of set 0."""
    rng = np.random.default_rng(0)
    members = np.array([[20 * s <= g < 20 * s + 25 for s in range(4)] for g in range(120)])
    loadings = members * rng.uniform(1, 2, members.shape)
    x = tensorly.tucker_to_tensor(
        (rng.normal(size=(3, 4, 3)), [rng.normal(size=(15, 3)), loadings, rng.normal(size=(8, 3))])
    )
    x = np.where(rng.random(x.shape) < hidden, np.nan, x + 0.2 * x.std() * rng.normal(size=x.shape))
    sets = {f"set {s}": [f"G{g}" for g in np.flatnonzero(members[:, s]) if g] for s in range(4)}
    return xr.DataArray(x, {"gene": [f"g{g}" for g in range(120)]}, ("drug", "gene", "line")), sets, loadings


@pytest.mark.parametrize("hidden", [0, 0.3])
@pytest.mark.parametrize("guide", ["gift", "silenced"])
def test_a_guided_fit_recovers_planted_sets(guide, hidden):
    x, sets, truth = planted_sets(hidden)
    model = tucker(x, 3, gene_sets=sets | {"absent": ["nothing"]}, guide=guide)
    assert (model.guided_mode, sorted(model.sets)) == (1, list(sets))
    found = model.factors[1][:, np.argsort(model.sets)]
    assert np.diag(found.T @ truth / np.linalg.norm(truth, axis=0)).min() > 0.96
    assert np.array_equal(np.abs(found[1:]) > 0.06, truth[1:] > 0)
    assert model.explained == pytest.approx(1 - np.nansum((x - model.to_tensor()) ** 2) / np.nansum(x**2))
    outside = np.flatnonzero(truth[:, 0] == 0)
    if guide == "silenced":
        assert not found[[0, *outside], 0].any()
    else:
        assert found[0, 0] > np.abs(found[outside, 0]).max()


def test_the_penalty_does_not_depend_on_the_units():
    x, sets, _ = planted_sets()
    small, large = (tucker(x * scale, 3, gene_sets=sets).factors[1] for scale in (1e-4, 1e6))
    np.testing.assert_allclose(small, large, atol=1e-8)


@pytest.mark.parametrize(
    ("fill", "arguments", "words"),
    [
        (1, {"ranks": (2, 2)}, "each of the 3 modes"),
        (1, {"ranks": (2, 9, 2)}, "mode 2 can be at most its length, 3"),
        (1, {"ranks": 0}, "ranks"),
        (1, {"ranks": 2, "gene_sets": {"a": ["TP53"]}}, "No label or annotation matches"),
        (0, {"ranks": 2}, "zero"),
        (np.nan, {"ranks": 2}, "missing"),
        (np.inf, {"ranks": 2}, "infinite"),
    ],
)
def test_bad_input_is_named(fill, arguments, words):
    with pytest.raises(InputError, match=words):
        tucker(np.full((4, 3, 2), fill), **arguments)


def test_an_unsettled_fit_and_idle_components_are_reported():
    x = low_rank((9, 8, 7), (3, 3, 3), noise=2)
    with pytest.warns(ConvergenceWarning):
        assert not tucker(x, 2, max_iter=2).converged
    assert "only 2 of the 5" in tucker(x, (5, 2, 1)).notices[0]


def test_seronegative_samples_lie_opposite_the_antibodies():
    x = cocluster.load_example("covid")
    samples, antigens, receptors = (points[:, 0] for points in tucker(x, 3).coordinates)
    assert min(antigens.min(), receptors.min()) > 0
    assert samples[x["status"] == "Negative"].max() < 0 < samples[x["status"] == "Severe"].mean()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("shape", "ranks"), CASES)
def test_labels_on_the_same_side_of_an_axis_go_with_high_values(shape, ranks, sign):
    x = sign * low_rank(shape, ranks, noise=0.1)
    factors, lead = tucker(x, ranks).factors, np.argmax(shape)
    assert all(factor[:, 0].sum() > 0 for m, factor in enumerate(factors) if m != lead)
    for mode in set(range(x.ndim)) - {lead}:
        for axis in range(min(ranks[lead], ranks[mode])):
            vectors = [factor[:, axis * (m in (lead, mode))] for m, factor in enumerate(factors)]
            assert tensorly.tenalg.multi_mode_dot(x, vectors) > 0


def test_other_modes_lie_at_the_models_mean_over_each_set():
    x, sets, _ = planted_sets()
    model = tucker(x, 3, gene_sets=sets)
    drugs, _, lines = model.coordinates
    for axis, name in enumerate(model.sets):
        mean = model.to_tensor()[:, [int(gene[1:]) for gene in sets[name]]].mean(axis=1)
        np.testing.assert_allclose(drugs[:, axis], mean @ model.factors[2][:, 0], atol=1e-9)
        np.testing.assert_allclose(lines[:, axis], model.factors[0][:, 0] @ mean, atol=1e-9)


@pytest.mark.parametrize("guide", ["gift", "silenced"])
def test_l1000_drugs_lie_by_their_effect_on_each_set(shared_data, guide):
    x = cocluster.read_tensor(shared_data / "l1000_plate" / "test_l1000.gct", aggregate="mean")
    x = cocluster.preprocess(x, control={"pert_iname": "DMSO"})
    sets = cocluster.read_gmt(shared_data / "gene_sets" / "h.all.v7.0.symbols.gmt")
    model = tucker(x, 3, gene_sets=sets, guide=guide)
    effects = [np.nanmean(x[np.isin(x["pr_gene_symbol"], list(sets[name]))], axis=(0, 2)) for name in model.sets]
    agreement = [np.corrcoef(pair)[0, 1] for pair in zip(effects, model.coordinates[1].T, strict=True)]
    assert agreement[model.sets.index("HALLMARK_E2F_TARGETS")] > 0.9
    assert min(agreement) > 0
