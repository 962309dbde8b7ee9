"""Strength, automatic choices and the order of members, against the other layers and the learnt noise."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cocluster import find_coclusters, msq, msr, sparse_cp
from cocluster.cluster.effects import FURTHEST
from cocluster.decompose.cp.model import CPModel
from cocluster.decompose.cp.noise import Scales

SHAPE, BOX = (120, 30, 6), np.s_[:24, :8, :3]
SEEDS = range(100, 110)


def model_of(layers, noise=1.0):
    factors = [np.column_stack(vectors).astype(float) for vectors in zip(*layers, strict=True)]
    norms = [np.linalg.norm(factor, axis=0) for factor in factors]
    return CPModel(np.prod(norms, axis=0), tuple(map(np.divide, factors, norms)), np.ones(len(layers)), noise)


def scales_of(rows, shape, mode=0, columns=None):
    columns = np.ones([1 if m == mode else n for m, n in enumerate(shape)]) if columns is None else columns
    return Scales(mode, rows, columns, np.zeros((0, len(shape)), int), 0)


def jaccard(cells, box):
    truth = np.zeros(cells.shape, bool)
    truth[box] = True
    return (cells & truth).sum() / (cells | truth).sum()


@given(st.integers(0, 10**6), st.integers(2, 4), st.booleans(), st.sampled_from(["fitted", "plain"]))
def test_strength_agrees_with_the_cells(seed, order, is_learnt, measures):
    rng = np.random.default_rng(seed)
    shape, mode = tuple(rng.integers(2, 7, order)), int(rng.integers(order))
    layers = [[rng.normal(size=n) * np.append(1, rng.random(n - 1) > 0.2) for n in shape] for _ in range(3)]
    parts, model = [reduce(np.multiply.outer, layer) for layer in layers], model_of(layers, 0.7)
    noise = 2 * rng.standard_t(2, shape) + np.where(rng.random(shape) < 0.2, np.nan, 0)
    x, sigma = sum(parts) + noise, np.full(shape, 0.7)
    if is_learnt:
        columns = rng.uniform(0.5, 2, [1 if m == mode else n for m, n in enumerate(shape)])
        model = replace(model, scales=scales_of(rng.uniform(0.5, 2, shape[mode]), shape, mode, columns))
        sigma = model.scales.of(tuple(map(np.arange, shape)))
        noise = np.clip(noise, -FURTHEST * sigma, FURTHEST * sigma)
    effect = noise + (parts[1] if measures == "fitted" else sum(parts))
    for found in find_coclusters(x, model, 1, "sign", merge_threshold=None, measures=measures).coclusters:
        at = np.ix_(*found.indices)
        weights = ~np.isnan(x[at]) / sigma[at] ** 2
        assert found.strength == pytest.approx(abs(np.nansum(weights * effect[at])) / np.sqrt(weights.sum()))
        assert (found.mean, found.msq) == pytest.approx((np.nanmean(x[at]), msq(x[at])))
        assert measures == "plain" or found.msr == pytest.approx(msr(x[at]))


@pytest.mark.parametrize("noise", ["auto", "equal"])
@pytest.mark.parametrize("seed", SEEDS[:3])
def test_on_a_baseline_strength_is_the_departure_from_it(seed, noise):
    x = np.random.default_rng(seed).normal(5, 1, SHAPE)
    x[BOX] -= 5
    x[60:84, 15:23, 3:] += 1
    model = sparse_cp(x, 3, noise=noise)
    strengths = sorted(find_coclusters(x, model, layer).coclusters[0].strength for layer in (1, 2))
    assert strengths == pytest.approx([24, 5 * 24], rel=0.2)  # a block has 24² cells


def test_on_a_baseline_up_and_down_stay_apart():
    layers = [[np.full(60, 9), np.ones(20)], [np.repeat([-2, 2], 30), np.ones(20)]]
    x = sum(np.outer(*layer) for layer in layers) + np.random.default_rng(0).normal(size=(60, 20))
    assert sorted(round(c.mean) for c in find_coclusters(x, model_of(layers), 1).coclusters) == [7, 11]


@pytest.mark.parametrize("score", ["msr", "msq"])
def test_a_block_in_very_uneven_rows_is_one_cocluster(score):
    overlaps = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        z = rng.normal(size=SHAPE)
        x = z * rng.lognormal(0, 1, (SHAPE[0], 1, 1))
        x[BOX] += 4
        result = find_coclusters(x, sparse_cp(x, 1), score=score)
        # The noise of one seed has a row that truly lies 5 standard errors out.
        flukes = np.flatnonzero(np.abs(z[:, :8, :3].sum((1, 2))) > 5 * 24**0.5)
        assert [c.indices[0].tolist() for c in result.coclusters[1:]] in ([], [flukes.tolist()])
        overlaps.append(jaccard(result.labels() == 1, BOX))
    assert np.mean(overlaps) > 0.9


@pytest.mark.parametrize("score", ["msr", "msq"])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_block_of_counts_is_one_cocluster_given_its_errors(seed, score):
    x = np.random.default_rng(seed).poisson(np.pad(np.full((24, 8, 3), 2), [(0, 96), (0, 22), (0, 3)]) + 0.05)
    means = [x[BOX].mean(axes) for axes in ((1, 2), (0, 2), (0, 1))]
    model = model_of([[np.pad(m, (0, n - len(m))) for m, n in zip(means, SHAPE, strict=True)]], noise=0.3)
    model = replace(model, weights=np.array([np.linalg.norm(x[BOX].mean() * np.ones(24**2))]))
    known = replace(model, errors=tuple(np.full((n, 1), 2**0.5 / model.weights[0]) for n in SHAPE))
    assert [c.shape for c in find_coclusters(x, known, score=score).coclusters] == [(24, 8, 3)]
    assert find_coclusters(x, model, score=score, detail="grid").blocks.count.size > 1


@pytest.mark.parametrize("score", ["msr", "msq"])
@pytest.mark.parametrize("gross", [2147483647, -999])
@pytest.mark.parametrize("seed", SEEDS[:5])
def test_a_gross_cell_neither_hides_a_block_nor_sets_its_strength(seed, gross, score):
    x = np.random.default_rng(seed).normal(size=SHAPE)
    x[BOX] += 3
    x[24:64, :8, :3] -= 3
    x[5, 2, 1] = gross
    down, up = find_coclusters(x, sparse_cp(x, 1), score=score).coclusters
    assert (down.shape, up.shape) == ((40, 8, 3), (24, 8, 3))
    assert up.strength == pytest.approx(3 * 24, rel=0.1)
    assert (up.msr, up.msq) == pytest.approx((msr(x[BOX]), msq(x[BOX])))


@pytest.mark.parametrize("seed", SEEDS)
def test_needless_cuts_are_undone_around_a_gross_cell(seed):
    """By MSR only: a cut sorts indices by their noise, which MSQ takes for levels with or without a gross cell."""
    x = np.random.default_rng(seed).normal(size=SHAPE)
    x[BOX] += 3
    x[5, 2, 1] = 2147483647
    result = find_coclusters(x, sparse_cp(x, 1), n_clusters=(3, 2, 2))
    assert len(result.coclusters) == 1
    assert jaccard(result.labels() == 1, BOX) > 0.9


@pytest.mark.parametrize("score", ["msr", "msq"])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_filter_tells_noisy_rows_from_an_incoherent_block(seed, score):
    rng, layer = np.random.default_rng(seed), [np.repeat([1, 2, 3], [30, 60, 90]), np.repeat([1, 2], [20, 40])]
    rows = np.repeat([8, 1, 1], [30, 60, 90])
    x = np.outer(*layer) + rows[:, None] * rng.normal(size=(180, 60))
    equal = model_of([layer])
    learnt = replace(equal, scales=scales_of(rows, x.shape))
    assert not find_coclusters(x, equal, n_clusters=(3, 2), score=score).block_labels[0].any()
    assert find_coclusters(x, learnt, n_clusters=(3, 2), score=score).block_labels.all()
    x[30:90, :20] += rng.normal(0, 30, (60, 20))
    labels = find_coclusters(x, learnt, n_clusters=(3, 2), score=score).block_labels
    assert np.argwhere(labels == 0).tolist() == [[1, 0]]


def test_members_are_ranked_against_their_own_noise(one_layer):
    x, model = one_layer([[9, -3, 0, 2], [1, 1]])
    assert find_coclusters(x, model).blocks.ranked(0, np.arange(4)).tolist() == [0, 1, 3, 2]
    model = replace(model, errors=(np.array([[9.0], [1], [0], [0.5]]), np.ones((2, 1))))
    assert find_coclusters(x, model).blocks.ranked(0, np.arange(4)).tolist() == [3, 1, 0, 2]
