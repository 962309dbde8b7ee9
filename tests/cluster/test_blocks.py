import pickle
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cocluster import InputError, msq, msr
from cocluster.cluster.boxes import Boxes


def cells(x, blocks, masks):
    labels = blocks.partition.labels
    return x[np.ix_(*(np.isin(own, np.flatnonzero(mask)) for own, mask in zip(labels, masks, strict=True)))]


def some_boxes(n_clusters, seed):
    rng = np.random.default_rng(seed)
    masks = tuple((rng.random((12, k)) < 0.5) | np.eye(k, dtype=bool)[rng.integers(k, size=12)] for k in n_clusters)
    return Boxes.chain([Boxes.of_blocks(n_clusters), Boxes(masks)])


def assert_scores_match(blocks, x, rtol=1e-7):
    boxes = some_boxes(blocks.partition.n_clusters, 0)
    for name, score in [("msr", msr), ("msq", msq)]:
        expected = [score(cells(x, blocks, masks)) for masks in zip(*boxes.masks, strict=True)]
        np.testing.assert_allclose(blocks.score_boxes(boxes, name).score, expected, rtol=rtol)
        np.testing.assert_allclose(blocks.scores(name).ravel(), expected[: blocks.count.size], rtol=rtol)


@settings(max_examples=120)
@given(st.integers(0, 10**6), st.integers(2, 6), st.sampled_from([0, 0.03, 0.5]), st.sampled_from([1, 2**17]))
def test_blocks_and_boxes_score_as_their_cells_do(random_case, blocks_of, seed, order, missing, chunk):
    x, _, model, cuts = random_case(seed, order, missing)
    x.flags.writeable = False
    with patch("cocluster.decompose.algebra.slabs.CHUNK_CELLS", chunk):
        blocks = blocks_of(x, model, cuts)
    assert_scores_match(blocks, x)
    for block, masks in enumerate(zip(*Boxes.of_blocks(blocks.count.shape).masks, strict=True)):
        values = cells(x, blocks, masks)
        values = values[~np.isnan(values)]
        assert blocks.count.flat[block] == len(values)
        np.testing.assert_allclose(blocks.mean.flat[block], values.mean() if len(values) else np.nan)


@given(st.integers(0, 10**6), st.integers(2, 6))
def test_scores_on_the_layer(random_case, blocks_of, seed, order):
    x, layer, model, cuts = random_case(seed, order)
    blocks = blocks_of(x, model, cuts, "layer")
    assert_scores_match(blocks, layer, rtol=1e-5)
    np.testing.assert_array_equal(blocks.mean, blocks_of(x, model, cuts).mean)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_a_mean_that_dwarfs_the_spread(random_case, blocks_of, missing):
    x, _, model, cuts = random_case(4, 3, missing)
    assert_scores_match(blocks_of(x + 1e9, model, cuts), x, rtol=1e-4)


def test_single_precision_in_fortran_order(random_case, blocks_of):
    x, _, model, cuts = random_case(4, 3)
    x = np.asfortranarray(x, dtype=np.float32)
    assert_scores_match(blocks_of(x, model, cuts), x)


def test_what_is_kept_grows_with_a_mode_only_by_its_labels(one_layer, blocks_of):
    rng = np.random.default_rng(0)
    cases = [one_layer([rng.normal(size=n), rng.normal(size=20), rng.normal(size=9)]) for n in (100, 10_000)]
    short, long = (len(pickle.dumps(blocks_of(x, model, (5, 5, 5)).data)) for x, model in cases)
    assert short == long


def test_bad_tensors(one_layer, blocks_of):
    x, model = one_layer([[1, 2], [1, 2, 3]])
    with pytest.raises(InputError, match="2 × 3 tensor; this one is 3 × 2"):
        blocks_of(x.T, model)
    with pytest.raises(InputError, match="infinite"):
        blocks_of(np.where(x == 6, np.inf, x), model)


def test_many_small_blocks(one_layer, blocks_of):
    rng = np.random.default_rng(0)
    layer, model = one_layer([rng.normal(size=n) for n in (3, 40, 30)])
    x = layer + rng.normal(size=layer.shape)
    assert_scores_match(blocks_of(x, model, (1, 20, 15)), x)
