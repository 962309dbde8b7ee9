"""From a tensor to its co-clusters, against the thesis's section 4.1 and against planted truths."""

import math

import numpy as np
import pytest

from cocluster import InputError, find_coclusters, sparse_cp
from cocluster.data.examples.simulations import planted_blocks, thesis_simulation


def analyse(x, n_layers=1, **options):
    model = sparse_cp(x, n_layers=n_layers)
    return [find_coclusters(x, model, layer, **options) for layer in range(n_layers)]


def jaccard(first, second):
    shared = math.prod(len(np.intersect1d(a, b)) for a, b in zip(first, second, strict=True))
    return shared / (math.prod(map(len, first)) + math.prod(map(len, second)) - shared)


@pytest.mark.parametrize("shuffle", [False, True])
def test_constant_data_gives_its_eight_coclusters(shuffle):
    x = np.asarray(thesis_simulation("constant", shuffle))
    (result,) = analyse(x, score="msq")
    assert sorted(c.mean for c in result.coclusters) == [1, 2, 2, 2, 4, 4, 4, 8]
    assert all(np.ptp(x[np.ix_(*c.indices)]) == 0 for c in result.coclusters)
    np.testing.assert_array_equal(result.labels() > 0, x != 0)


@pytest.mark.parametrize("kind", ["slices", "fibres", "additive"])
@pytest.mark.parametrize("seed", [None, 0, 1, 2])
def test_additive_data_gives_the_one_planted_cocluster(kind, seed):
    x = np.asarray(thesis_simulation(kind, shuffle=seed is not None, random_state=seed or 0))
    (result,) = analyse(x)
    assert [c.score for c in result.coclusters] == [0]
    np.testing.assert_array_equal(result.labels(), x != 0)


@pytest.mark.parametrize(
    ("kind", "percent", "cuts", "n_blocks"),
    [
        ("constant", 99.99, (2, 2, 2), 8),
        ("slices", 99.98, (1, 1, 3), 3),
        ("fibres", 99.66, (1, 3, 3), 9),
        ("additive", 99.87, (1, 3, 3), 9),
    ],
)
def test_the_thesis_fit_and_cuts(kind, percent, cuts, n_blocks):
    x = thesis_simulation(kind)
    model = sparse_cp(x, n_layers=1)
    assert 100 * model.cpv[0] >= percent
    assert len(find_coclusters(x, model, n_clusters=cuts, merge_threshold=None, detail="grid").coclusters) == n_blocks


def test_signs_find_one_cocluster_in_the_constant_data():
    (result,) = analyse(thesis_simulation("constant"), method="sign")
    assert [c.shape for c in result.coclusters] == [(4, 5, 3)]


@pytest.mark.parametrize("sigmas", [1, 5, 20])
@pytest.mark.parametrize("seed", [0, 1, 5, 12, 23, 27, 31])
def test_three_overlapping_blocks_come_back_as_one_cocluster_each(sigmas, seed):
    x, truth = planted_blocks((2000, 123, 10), (sigmas,) * 3, random_state=seed)
    results = analyse(x, 3)
    assert [len(result.coclusters) for result in results] == [1, 1, 1]
    for planted in truth:
        assert max(jaccard(planted, result.coclusters[0].indices) for result in results) >= 0.95


@pytest.mark.parametrize("seed", range(3))
def test_pure_noise_gives_none(seed):
    results = analyse(np.random.default_rng(seed).normal(size=(2000, 123, 10)), 3)
    assert [result.coclusters for result in results] == [(), (), ()]


@pytest.fixture(scope="module", params=["graded", "serology"])
def rich(request):
    """A tensor whose layers hold several co-clusters."""
    if request.param == "serology":
        from tensorly.datasets import load_covid19_serology

        return np.asarray(load_covid19_serology().tensor)
    rng = np.random.default_rng(0)
    vectors = [rng.choice([0, -1, 1, 3], n) for n in (80, 30, 12)]
    return np.einsum("i,j,k", *vectors) + rng.normal(size=(80, 30, 12))


@pytest.mark.parametrize("score", ["msr", "msq"])
@pytest.mark.parametrize("detail", ["core", "grid"])
def test_units_and_the_order_of_indices_do_not_matter(rich, score, detail):
    options = {"score": score, "detail": detail}
    (expected,) = analyse(rich, **options)
    assert len(expected.coclusters) > (detail == "grid")
    for unit in (1e-6, 1e6):
        np.testing.assert_array_equal(analyse(rich * unit, **options)[0].labels(), expected.labels())
    shuffle = np.ix_(*(np.random.default_rng(1).permutation(n) for n in rich.shape))
    np.testing.assert_array_equal(analyse(rich[shuffle], **options)[0].labels(), expected.labels()[shuffle])


def test_constant_input_is_one_cocluster():
    first, second = analyse(np.full((6, 5, 4), 0.1), 2)
    assert [(c.shape, c.msq) for c in first.coclusters] == [((6, 5, 4), 0)]
    assert second.coclusters == ()


def test_zero_input_has_no_coclusters():
    assert analyse(np.zeros((6, 5, 4)))[0].coclusters == ()


def test_all_missing_input_is_refused():
    with pytest.raises(InputError, match="missing"):
        analyse(np.full((6, 5, 4), np.nan))


def test_a_mode_of_length_one():
    x, (planted,) = planted_blocks((200, 1, 50), (8,), shares=(0.2, 1, 0.4))
    (found,) = analyse(x)[0].coclusters
    assert jaccard(found.indices, planted) >= 0.95
