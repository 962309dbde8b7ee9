"""A layer's core, its stretches and its descriptions, against slow versions and planted truths."""

import numpy as np
import pytest
import xarray as xr
from scipy.sparse import diags_array
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

from cocluster import find_coclusters, sparse_cp
from cocluster.cluster.core import automatic_effect, leading, with_core
from cocluster.cluster.dendrogram import dendrogram, stretches
from cocluster.cluster.describe import describe_coclusters, describe_layer


def clusters(tree, count):
    return np.searchsorted(np.sort(tree.splits(count)), np.arange(len(tree.values)))


def screen(seed):
    """Ten genes fall and six rise under three drugs from the fourth dose, amid a tail of faint responses."""
    rng = np.random.default_rng(seed)
    genes = np.r_[rng.uniform(-3.3, -2.7, 10), rng.uniform(2.1, 2.5, 6), rng.uniform(-0.6, 0.6, 184)]
    drugs = np.r_[1.2, 1.1, 1.0, rng.uniform(0, 0.3, 17)]
    values = np.einsum("i,j,k", genes, drugs, [0.1, 0.15, 0.2, 0.9, 1, 1]) + 0.1 * rng.normal(size=(200, 20, 6))
    doses = [f"{dose} uM" for dose in (0.1, 0.3, 1, 3, 10, 30)]
    return xr.DataArray(
        values, {"gene": [f"G{n}" for n in range(200)], "drug": [f"D{n}" for n in range(20)], "dose": doses}
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_continuum_opens_on_its_core_ranked_by_effect(seed):
    x = screen(seed)
    model = sparse_cp(x, 1)
    down, up = find_coclusters(x, model).coclusters
    assert [at.tolist() for at in down.indices] == [list(range(10)), [0, 1, 2], [3, 4, 5]]
    assert [at.tolist() for at in up.indices] == [list(range(10, 16)), [0, 1, 2], [3, 4, 5]]
    assert down.effect == pytest.approx(x[:10, :3, 3:].mean().item(), rel=0.02)
    assert len(find_coclusters(x, model, detail="grid").coclusters) > 6


def test_the_effect_line_keeps_exactly_the_blocks_that_reach_it():
    x = screen(0)
    model = sparse_cp(x, 1)
    sizes = find_coclusters(x, model).effects
    options = {"filter_threshold": None, "merge_threshold": None}
    for n_kept in (1, 3, 7):
        line = (sizes[-n_kept] + sizes[-n_kept - 1]) / 2
        found = find_coclusters(x, model, effect_threshold=line, **options).coclusters
        assert [abs(c.effect) for c in found] == pytest.approx(sizes[::-1][:n_kept])
    assert len(find_coclusters(x, model, effect_threshold=None, **options).coclusters) == len(sizes)


def test_descriptions_name_the_leaders_the_way_and_the_range():
    x = screen(0)
    model = sparse_cp(x, 1)
    down, up = describe_coclusters(x, find_coclusters(x, model))
    assert (down, up) == (
        "G0 to G9: down under D0, D1 and D2, from 3 uM",
        "G10 to G15: up under D0, D1 and D2, from 3 uM",
    )
    assert describe_layer(x, model, 0) == "G0 to G9 down, and G10 to G15 up, under D0, D1 and D2, from 3 uM"


@pytest.mark.parametrize("seed", range(20))
def test_the_automatic_cut_parts_the_leaders_of_each_sign_from_the_rest(seed):
    loadings = np.random.default_rng(seed).standard_t(3, 5 + 20 * seed)
    errors = np.full(len(loadings), 0.1)
    tree, leads = with_core(dendrogram(loadings), errors), leading(loadings, errors)
    assert adjusted_rand_score(clusters(tree, tree.n_parts), (np.sign(loadings) * leads)[tree.order]) == 1
    assert np.abs(loadings[leads]).min() > np.abs(loadings[~leads]).max()


def with_a_tail(rng, core):
    """Return noisy loadings that start with a core, and their uneven errors."""
    sizes = np.r_[core, np.minimum(rng.exponential(0.07, 8 * len(core)), 0.3)]
    errors = 0.03 * np.exp(0.5 * rng.normal(size=len(sizes)))
    return sizes * rng.choice([-1, 1], len(sizes)) + errors * rng.normal(size=len(sizes)), errors


@pytest.mark.parametrize(("least", "first"), [(1, 1), (0.6, 1), (0.7, 2.5)], ids=["level", "graded", "outlier"])
def test_a_planted_core_leads_whatever_its_noise_and_its_largest_member(least, first):
    overlaps = []
    for rng in map(np.random.default_rng, range(50)):
        found = leading(*with_a_tail(rng, np.r_[first, rng.uniform(least, 1, 49)]))
        overlaps.append(found[:50].sum() / (50 + found[50:].sum()))
    assert np.mean(overlaps) > 0.9


def test_a_continuum_ends_with_the_last_that_reaches_half_height_in_size_and_in_errors():
    sizes, errors = np.r_[np.ones(10), np.linspace(0.895, 0.005, 90)[::3], np.full(200, 0.05)], np.ones(240)
    assert sizes[leading(sizes, errors)].min() == pytest.approx(0.505)
    errors[[12, 22, 23]] = 3  # a noisy label amid the leaders stays, and those at their edge go
    assert np.flatnonzero(leading(sizes, errors)).tolist() == list(range(22))


@pytest.mark.parametrize(
    ("sizes", "n_kept"),
    [
        ([0.2, 0.3, 2.0, 2.3, 2.4, 2.5, 2.6, 2.7, 2.75, 3.1], 8),
        ([*np.linspace(1, 2.7, 30), 3.1], 6),
        ([0.1, 1.1, 1.2, 1.2, 1.3, 1.3, 1.4, 2.9, 3], 2),
    ],
)
def test_the_automatic_line_does_not_part_nearly_equal_blocks(sizes, n_kept):
    assert np.sum(np.array(sizes) > automatic_effect(np.array(sizes))) == n_kept


def test_nearly_equal_loadings_are_not_split():
    assert with_core(dendrogram(np.linspace(1, 2.4, 50)), np.ones(50)).n_parts == 1
    assert with_core(dendrogram(np.array([-1, -1.2, 0, 1.1, 1.5])), np.ones(5)).n_parts == 2


@pytest.mark.parametrize("seed", range(20))
def test_the_automatic_line_keeps_at_most_six_blocks_and_no_faint_one(seed):
    sizes = np.sort(np.random.default_rng(seed).lognormal(0, 0.1 + seed / 10, 1 + seed))
    kept = sizes[sizes >= automatic_effect(sizes)]
    assert 1 <= len(kept) <= 6
    assert kept[0] >= sizes[-1] / 3


@pytest.mark.parametrize("seed", range(10))
def test_stretches_are_scikit_learns_ward_on_a_chain(seed):
    rng = np.random.default_rng(seed)
    curve, order = 3 + np.cumsum(rng.normal(size=60)), rng.permutation(60)
    tree = stretches(curve[np.argsort(order)], order)
    chain = diags_array([np.ones(59), np.ones(59)], offsets=[-1, 1])
    assert tree.order.tolist() == order.tolist()
    for count in (2, 3, 6):
        theirs = AgglomerativeClustering(count, connectivity=chain).fit_predict(curve[:, None])
        assert adjusted_rand_score(clusters(tree, count), theirs) == 1


def test_two_peaks_of_a_long_ordered_mode_are_two_stretches():
    rng, hours = np.random.default_rng(0), np.arange(48)
    course = np.exp(-((hours - 10) ** 2) / 8) + np.exp(-((hours - 35) ** 2) / 8)
    values = np.outer(np.r_[np.full(10, 5), np.zeros(40)], course) + 0.1 * rng.normal(size=(50, 48))
    x = xr.DataArray(values, {"site": [f"S{n}" for n in range(50)], "hour": hours})
    found = find_coclusters(x, sparse_cp(x, 1), merge_threshold=None).coclusters
    assert sorted(c.indices[1].tolist() for c in found) == [list(range(8, 13)), list(range(33, 38))]
