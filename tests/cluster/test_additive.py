"""The MSR with missing cells."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cocluster import find_coclusters, msr, sparse_cp
from cocluster.cluster.boxes import Boxes


def some_boxes(blocks, rng):
    masks = ((rng.random((6, k)) < 0.6) | np.eye(k, dtype=bool)[rng.integers(k, size=6)] for k in blocks.count.shape)
    boxes = Boxes(tuple(masks))
    for masks in zip(*boxes.masks, strict=True):
        pairs = zip(blocks.partition.labels, masks, strict=True)
        at = np.ix_(*(np.isin(labels, np.flatnonzero(mask)) for labels, mask in pairs))
        yield at, blocks.score_boxes(Boxes(tuple(mask[None] for mask in masks)), "msr")


@settings(max_examples=120)
@given(st.integers(0, 10**6), st.integers(2, 5), st.sampled_from([0.05, 0.5, 0.85]), st.sampled_from([0, 100]))
def test_boxes_agree_with_the_design_matrix(random_case, blocks_of, slow_fit, seed, order, missing, factored):
    x, _, model, cuts = random_case(seed, order, missing)
    with patch("cocluster.cluster.additive.MAX_FACTORED", factored):
        for at, found in some_boxes(blocks_of(x, model, cuts), np.random.default_rng(seed)):
            if found.count[0]:
                score, freedom = slow_fit(x[at])
                assert (found.score[0], msr(x[at])) == pytest.approx((score, score), abs=1e-9)
                # Iterating does not see effects that are confounded in a linked design, which takes three modes.
                assert found.freedom[0] == freedom if factored or order == 2 else found.freedom[0] <= freedom


@pytest.mark.parametrize("shape", [(30, 12), (20, 8, 5), (6, 5, 4, 3), (150, 130), (120, 70, 40)])
@pytest.mark.parametrize("missing", [0.1, 0.3, 0.8])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_additive_block_scores_zero_and_stays_whole(one_layer, shape, missing, dtype):
    rng = np.random.default_rng(0)
    effects = [rng.uniform(1, 9, n) for n in shape]
    x = sum(np.ix_(*effects)).astype(dtype)
    x[rng.random(shape) < missing] = np.nan
    assert msr(x) == 0
    result = find_coclusters(x, one_layer(effects)[1], n_clusters=[2] * len(shape), detail="grid")
    assert [(c.shape, c.msr) for c in result.coclusters] == [(shape, 0)]


def test_plain_measures_take_the_observed_means():
    rng = np.random.default_rng(0)
    x = sum(np.ix_(rng.uniform(1, 9, 12), rng.uniform(1, 9, 9)))
    x[rng.random(x.shape) < 0.2] = np.nan
    (whole,) = find_coclusters(x, sparse_cp(x, 1, 0), n_clusters=(1, 1), measures="plain").coclusters
    residues = x - np.nanmean(x, 0) - np.nanmean(x, 1, keepdims=True) + np.nanmean(x)
    assert whole.msr == pytest.approx(np.nanmean(residues**2))
    assert whole.msr > 0.01
