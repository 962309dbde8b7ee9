import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import cocluster
from cocluster.cluster.partition import Partition
from cocluster.cluster.settings import LayerSettings
from cocluster.decompose.cp.settings import FitSettings
from cocluster.evaluate.agreement import Labelling, adjusted_rand, best_jaccard, contingency, match_layers
from cocluster.evaluate.settings import StabilitySettings
from cocluster.evaluate.stability import plan, study


def planted(noise=0.1):
    """Two layers of equal weight, which swap places from refit to refit."""
    x = np.random.default_rng(0).normal(0, noise, (40, 20, 6))
    x[:8, :6, :3] += 3
    x[8:16, :6, :3] -= 3
    x[20:36, 10:16, 3:] += 3
    return x


def studied(x, lines, n_layers=2, snr=(2,), repeats=4, **more):
    fit, settings = FitSettings(n_layers=n_layers), StabilitySettings(snr=snr, repeats=repeats)
    return study(x, cocluster.sparse_cp(x, n_layers), fit, [lines] * n_layers, settings, **more)


def random_labelling(rng, shape):
    labels = tuple(np.unique(rng.integers(3, size=n), return_inverse=True)[1] - rng.integers(2) for n in shape)
    counts = tuple(int(part.max()) + 1 for part in labels)
    blocks = np.unique(np.append(0, rng.integers(4, size=counts)), return_inverse=True)[1][1:].reshape(counts)
    return Labelling(Partition(labels, counts), blocks, blocks.max(initial=0)), np.pad(blocks, (0, 1))[np.ix_(*labels)]


@given(st.integers(0, 10_000), st.lists(st.integers(2, 7), min_size=2, max_size=4))
def test_overlaps_agree_with_the_label_tensors(seed, shape):
    rng = np.random.default_rng(seed)
    (a, ours), (b, theirs) = random_labelling(rng, shape), random_labelling(rng, shape)
    table = contingency(a, b)
    assert adjusted_rand(table) == pytest.approx(adjusted_rand_score(ours.ravel(), theirs.ravel()))
    for i, best in enumerate(best_jaccard(table), start=1):
        pairs = [(ours == i, theirs == j) for j in range(1, b.n_coclusters + 1)]
        assert best == pytest.approx(max(((p & q).sum() / (p | q).sum() for p, q in pairs), default=0))


def test_layers_are_matched_whatever_their_order_and_signs():
    model = cocluster.sparse_cp(planted(), 2)
    swapped = replace(model, factors=tuple(f[:, ::-1] * s for f, s in zip(model.factors, (-1, -1, 1), strict=True)))
    assert match_layers(model, swapped).tolist() == [1, 0]


def test_planted_blocks_come_back_and_an_empty_layer_has_no_ari():
    x = planted()
    x[::7, ::5, 0] = np.nan
    x.flags.writeable = False
    result = pickle.loads(pickle.dumps(studied(x, LayerSettings(), n_layers=3, snr=(0.02, 2))))
    table = result.table.set_index(["snr", "layer"])[["ari_msr", "ari_msq"]]
    assert (table.loc[2].loc[:2] > 0.95).all(axis=None)
    assert (table.loc[0.02].loc[:2] < 0.1).all(axis=None)
    assert table.xs(3, level="layer").isna().all(axis=None)
    assert result.recurrence.groupby("snr")["share"].mean().tolist() == [0, 1]


def test_lines_below_the_added_variance_still_part_the_same_blocks():
    x = planted(noise=0.01)
    x[8:16, :6, :3] += np.random.default_rng(1).normal(size=(8, 6, 3))
    lines = LayerSettings(method="sign", msr_filter=0.001, msq_filter=0.001, msr_merge=0.001, msq_merge=0.001)
    result = studied(x, lines)
    assert len(result.recurrence) == 4  # in each score, one block of three is filtered
    assert (result.table[["ari_msr", "ari_msq"]] > 0.95).all(axis=None)


def test_the_noise_follows_equation_3_3():
    x = np.full((4, 4), 6.0)
    x[0, 0] = np.nan
    trials = plan(x, cocluster.sparse_cp(x, 1), FitSettings(n_layers=1), [LayerSettings()], StabilitySettings(snr=[3]))
    assert [trial.sigma for trial in trials] == pytest.approx([2] * 10)
    table = cocluster.stability(np.full((40, 40), 6.0), 1, snr=2, repeats=2)
    assert table["cpv"][0] == pytest.approx(4 / 5, abs=0.02)


def test_repeats_are_independent():
    def backwards(run, trials):
        return [pickle.loads(pickle.dumps(run))(pickle.loads(pickle.dumps(t))) for t in trials[::-1]][::-1]

    both = studied(planted(1), LayerSettings(), snr=(0.5, 1), repeats=2, map_=backwards).table
    alone = cocluster.stability(planted(1), 2, snr=[1], repeats=2)
    pd.testing.assert_frame_equal(both[both["snr"] == 1].reset_index(drop=True), alone)


@pytest.mark.parametrize("bad", [{"snr": [0]}, {"snr": []}, {"repeats": 0}, {"colour": 1}, {"n_layers": 0}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(cocluster.InputError, match=next(iter(bad))):
        cocluster.stability(planted(), **bad)
