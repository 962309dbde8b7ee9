from functools import partial
from itertools import combinations, pairwise

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from cocluster import InputError, msq, msr
from cocluster.cluster import find
from cocluster.cluster.find import select
from cocluster.cluster.merge import merge_tree
from cocluster.cluster.settings import LayerSettings

find_coclusters = partial(find.find_coclusters, detail="grid")  # test_core.py has the core

cases = given(
    seed=st.integers(0, 10**6),
    order=st.integers(2, 5),
    score=st.sampled_from(["msr", "msq"]),
    missing=st.sampled_from([0, 0, 0.3]),
    share=st.sampled_from([0.4, 0.8, 1]),
)


def filter_keeping(blocks, score, share):
    return float(np.quantile(np.nan_to_num(blocks.scores(score)), share))


@cases
def test_coclusters_are_disjoint_boxes_that_obey_both_lines(random_case, blocks_of, seed, order, score, missing, share):
    x, _, model, cuts = random_case(seed, order, missing)
    blocks = blocks_of(x, model, cuts)
    result = select(blocks, score, filter_keeping(blocks, score, share), 1.0)
    expected = np.zeros(x.shape, dtype=int)
    for number, cocluster in enumerate(result.coclusters, 1):
        box = np.ix_(*cocluster.indices)
        expected[box] += number
        assert (cocluster.shape, cocluster.size) == (x[box].shape, x[box].size)
        assert (cocluster.msr, cocluster.msq) == pytest.approx((msr(x[box]), msq(x[box])))
        assert cocluster.mean == pytest.approx(np.nanmean(x[box]))
        assert cocluster.score == getattr(cocluster, score)
        assert cocluster.score <= 1 or all(len(clusters) == 1 for clusters in cocluster.clusters)
    np.testing.assert_array_equal(result.labels(), expected)
    observed = blocks.count > 0
    assert ((result.block_labels > 0) == (blocks.scores(score) <= result.filter_threshold))[observed].all()
    assert all(a.strength >= b.strength * (1 - 1e-6) for a, b in pairwise(result.coclusters))


@cases
def test_raising_the_merge_line_only_merges_more(random_case, blocks_of, seed, order, score, missing, share):
    x, _, model, cuts = random_case(seed, order, missing)
    blocks = blocks_of(x, model, cuts)
    line = filter_keeping(blocks, score, share)
    unmerged = select(blocks, score, line, None)
    results = [unmerged, *(select(blocks, score, line, level) for level in unmerged.merge_scores)]
    for lower, higher in pairwise(results):
        np.testing.assert_array_equal(lower.merge_scores, higher.merge_scores)
        for cocluster in lower.coclusters:
            assert len(np.unique(higher.block_labels[np.ix_(*cocluster.clusters)])) == 1
    # Merges whose score has no degrees of freedom are never made, which can leave their parts side by side.
    tree = merge_tree(blocks, score, blocks.scores(score) > line)
    if not np.isposinf(tree.born).any():
        for first, second in combinations(results[-1].coclusters, 2):
            assert sum(a != b for a, b in zip(first.clusters, second.clusters, strict=True)) > 1
    assert (tree.scores.freedom[np.isposinf(tree.born)] <= 0).all()
    if share == 1 and not np.isposinf(tree.born[:1]).any():
        assert len(results[-1].coclusters) == min(blocks.count.sum(), 1)


@cases
def test_the_automatic_lines_give_the_same_when_typed(random_case, blocks_of, seed, order, score, missing, share):
    x, _, model, cuts = random_case(seed, order, missing)
    automatic = find_coclusters(share * x, model, n_clusters=cuts, score=score)
    typed = select(blocks_of(share * x, model, cuts), score, automatic.filter_threshold, automatic.merge_threshold)
    np.testing.assert_array_equal(automatic.block_labels, typed.block_labels)


def test_msr_parts_the_mode_that_leaves_additive_halves(one_layer):
    x, model = one_layer([[1, 5, 9, 13], [1, 1, 1.1, 1.1]])
    assert [c.shape for c in find_coclusters(x, model, n_clusters=(4, 2)).coclusters] == [(4, 2), (4, 2)]


def test_an_msr_that_is_zero_whatever_the_cells_hold_merges_nothing(one_layer):
    x, model = one_layer([[5, 5, -4, -4], [1, -1]])
    result = find_coclusters(x, model, n_clusters=(2, 2))
    assert sorted(c.mean for c in result.coclusters) == pytest.approx([-5, -4, 4, 5])


def test_boxes_merge_across_a_filtered_cluster(one_layer):
    x, model = one_layer([np.repeat([1, 2, 3], 4), np.repeat([1, 2], 3), np.repeat([1, 2], 2)])
    x[4:8] += np.random.default_rng(0).normal(size=x[4:8].shape)
    (only,) = find_coclusters(x, model, filter_threshold=1e-9, merge_threshold=1e9).coclusters
    assert only.clusters == ((0, 2), (0, 1), (0, 1))


def test_a_block_with_no_observed_cell_does_not_break_a_box(one_layer):
    x, model = one_layer([[1, 1, 2, 2], [1, 1, 2, 2]])
    x[:2, :2] = np.nan
    assert len(find_coclusters(x, model, merge_threshold=None).coclusters) == 3
    assert [c.shape for c in find_coclusters(x, model, merge_threshold=1e9).coclusters] == [(4, 4)]


@pytest.mark.parametrize("score", ["msr", "msq"])
def test_the_automatic_filter_drops_an_incoherent_block_and_nothing_else(one_layer, score):
    rng = np.random.default_rng(0)
    layer, model = one_layer([np.repeat([1, 2, 3], [2, 30, 300]), np.repeat([1, 2, 30], [2, 9, 20])], noise=0.3)
    x = layer + rng.normal(0, 0.3, layer.shape)
    even = find_coclusters(x, model, score=score)
    assert even.block_labels.shape == (3, 3)
    assert even.block_labels.all()
    assert even.filter_threshold > even.found_scores[-1]
    assert find_coclusters(layer * rng.normal(1, 0.3, x.shape), model, score=score).block_labels.all()
    x[2:32, 2:11] += rng.normal(0, 10, (30, 9))
    assert np.argwhere(find_coclusters(x, model, score=score).block_labels == 0).tolist() == [[1, 1]]


def test_automatic_merging_undoes_needless_cuts_in_noise(one_layer):
    rng = np.random.default_rng(0)
    _, model = one_layer([rng.normal(1, 0.01, n) for n in (60, 20, 6)], noise=1.0)
    x = rng.normal(5, 1, model.shape)
    for score in ("msr", "msq"):
        assert [c.shape for c in find_coclusters(x, model, n_clusters=(5, 4, 3), score=score).coclusters] == [x.shape]


def test_tables_use_the_labels(one_layer):
    x, model = one_layer([[3, 0, 4], [1, 1]])
    result = find_coclusters(xr.DataArray(x, {"gene": ["a", "b", "c"], "dose": [0.5, 2.0]}), model, score="msq")
    frame, members = result.to_frame(), result.members()
    assert frame[["cocluster", "n_gene", "n_dose", "size", "mean"]].values.tolist() == [
        [1, 1, 2, 2, 4],
        [2, 1, 2, 2, 3],
    ]
    assert list(members) == ["cocluster", "mode", "label", "loading"]
    assert members.values[[0, 1, 3]].tolist() == [
        [1, "gene", "c", pytest.approx(0.8)],
        [1, "dose", 0.5, pytest.approx(0.5**0.5)],
        [2, "gene", "a", pytest.approx(0.6)],
    ]


@pytest.mark.parametrize(
    "options", [{}, {"method": "sign"}, {"score": "msq", "score_on": "layer", "n_clusters": [2, 2]}]
)
def test_an_empty_layer_has_no_coclusters(one_layer, options):
    x, model = one_layer([np.zeros(4), np.zeros(3)])
    result = find_coclusters(x + 1, model, **options)
    assert result.coclusters == ()
    np.testing.assert_array_equal(result.labels(), x)
    assert len(result.to_frame()) == len(result.members()) == len(result.found_scores) == len(result.merge_scores) == 0


@pytest.mark.parametrize(
    "bad", [{"score": "mse"}, {"filter_threshold": -1}, {"merge_threshold": np.nan}, {"method": "k"}, {"layer": -1}]
)
def test_bad_settings_are_named(one_layer, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        find_coclusters(*one_layer([[1, 2], [1, 2]]), **bad)


def test_settings_survive_json():
    settings = LayerSettings.of(n_clusters=[2, "auto"], msq_filter=None, msq_merge=0.5)
    assert LayerSettings.model_validate_json(settings.model_dump_json()) == settings
    assert settings.thresholds("msq") == (None, 0.5)


def test_automatic_merging_keeps_up_and_down_apart(one_layer):
    layer, model = one_layer([np.repeat([-2, 2], 30), np.ones(20)], noise=1.0)
    x = layer + np.random.default_rng(0).normal(size=layer.shape)
    assert sorted(round(c.mean) for c in find_coclusters(x, model).coclusters) == [-2, 2]


def test_a_stray_row_of_noise_is_no_cocluster_of_its_own(one_layer):
    layer, model = one_layer([np.append(np.full(120, 20), -0.4), np.ones(100)], noise=1.0)
    x = layer + np.random.default_rng(0).normal(size=layer.shape)
    assert len(find_coclusters(x, model).coclusters) == 1


def test_strength_is_the_z_score_of_the_mean(one_layer):
    x, model = one_layer([np.append(np.ones(100), 5), np.ones(4)], noise=0.5)
    result = find_coclusters(x, model, merge_threshold=None)
    assert [(c.mean, c.strength) for c in result.coclusters] == [(1, pytest.approx(40)), (5, pytest.approx(20))]


def test_automatic_lines_stand_above_scores_of_zero(one_layer):
    result = find_coclusters(*one_layer([[1, 1, 2, 2], [1, 1]]))
    assert result.filter_threshold > result.found_scores[-1] == 0
    assert result.merge_threshold > result.merge_scores[-1] == 0
