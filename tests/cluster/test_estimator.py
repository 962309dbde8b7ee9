import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from cocluster import InputError, TensorCoclustering
from tests.capped import capped

GENES, TYPES = [f"g{n}" for n in range(120)], ["B", "NK", "T", "mono"]
NOISE = np.exp(0.7 * np.random.default_rng(0).normal(size=120))


def cohort(seed, n=60):
    """Return donors in whom the ill raise 15 genes in two cell types, and others lower 20 in one; and who is ill."""
    rng = np.random.default_rng(seed)
    is_ill, values = rng.permutation(n) < n // 3, rng.normal(size=(n, 120, 4)) * NOISE[:, None]
    values[is_ill, :15, :2] += 2
    values[rng.random(n) < 0.5, 10:30, 3] -= 2
    return xr.DataArray(values, {"donor": [f"{seed}-{k}" for k in range(n)], "gene": GENES, "type": TYPES}), is_ill


@pytest.fixture(scope="module")
def fitted():
    return TensorCoclustering(3).fit(cohort(1)[0])


@parametrize_with_checks([TensorCoclustering(2)])
@pytest.mark.filterwarnings("ignore::cocluster.ConvergenceWarning")
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(3))
def test_a_pipeline_finds_the_ill_in_a_second_cohort(seed):
    (first, was_ill), (second, is_ill) = cohort(10 + seed), cohort(20 + seed, 90)
    pipeline = make_pipeline(TensorCoclustering("auto"), LogisticRegression()).fit(first, was_ill)
    assert pipeline.score(second, is_ill) > 0.97
    found = [result.members().groupby("mode")["label"].agg(set) for result in pipeline[0].coclusterings_]
    (programme,) = [members for members in found if members["type"] == {"B", "NK"}]
    assert programme["donor"] == set(first["donor"].values[was_ill])
    assert len(programme["gene"] ^ set(GENES[:15])) <= 2


def test_it_can_be_cross_validated_and_gives_frames():
    x, is_ill = cohort(2)
    pipeline = make_pipeline(TensorCoclustering(2), LogisticRegression())
    assert cross_val_score(pipeline, x, is_ill, cv=2, error_score="raise").min() > 0.9
    frame = x.sel(type="B").to_pandas()
    estimator = TensorCoclustering(1).set_output(transform="pandas")
    scores = estimator.fit_transform(frame)
    assert (scores.index.tolist(), [*scores], [*estimator.feature_names_in_]) == (
        frame.index.tolist(),
        ["tensorcoclustering0"],
        GENES,
    )
    pd.testing.assert_frame_equal(estimator.transform(frame.iloc[:, ::-1]), scores)


def test_scores_are_weighted_least_squares_on_the_observed_cells(fitted):
    new = cohort(3, 5)[0].values
    new[np.random.default_rng(0).random(new.shape) < 0.2] = np.nan
    new[4, :, 3] = np.nan
    noise = np.median(fitted.model_.scales.of(tuple(map(np.arange, fitted.model_.shape))), axis=0)
    scores, patterns = fitted.transform(new), fitted.components_[:2]
    for sample, score in zip(new[:4], scores, strict=False):
        seen = ~np.isnan(sample)
        expected = np.linalg.lstsq((patterns / noise)[:, seen].T, (sample / noise)[seen])[0]
        np.testing.assert_allclose(score, [*expected, 0], rtol=1e-5)
    assert np.isnan(scores[4]).tolist() == [*(~patterns[:, :, :3].any(axis=(1, 2))), False]
    assert np.isnan(scores[4]).sum() == 1


@pytest.mark.parametrize("order", [("gene", "type", "donor"), ("type", "donor", "gene")])
def test_the_samples_may_be_any_mode(fitted, order):
    estimator = TensorCoclustering(3, sample_mode="donor").fit(cohort(1)[0].transpose(*order))
    new, is_ill = cohort(5)
    scores = estimator.transform(new.transpose(*order).values)
    np.testing.assert_allclose(np.abs(scores), np.abs(fitted.transform(new)), atol=0.1)
    # 30 cells that are raised by 2 make a layer of this size.
    gaps = np.abs(scores[is_ill].mean(axis=0) - scores[~is_ill].mean(axis=0))
    assert gaps.max() == pytest.approx(2 * 30**0.5, rel=0.1)


def test_a_second_cohort_is_matched_by_names(fitted):
    x = cohort(4)[0]
    other = x.reindex(gene=["new", *GENES[:2:-1]], fill_value=99).rename(donor="patient").transpose("type", ...)
    with pytest.warns(UserWarning, match="absent, and count as missing: 'g0', 'g1', 'g2'"):
        scores = fitted.transform(other)
    np.testing.assert_allclose(scores, fitted.transform(x.where(~x["gene"].isin(GENES[:3])).values))
    with pytest.raises(InputError, match="No label of type was fitted"):
        fitted.transform(x.assign_coords(type=[*"abcd"]))
    with pytest.raises(InputError, match="a sample is 4 × 120, and a fitted one 120 × 4"):
        fitted.transform(x.values.swapaxes(1, 2))


def test_scikit_learn_is_loaded_only_for_the_estimator():
    capped("import sys, cocluster, app; cocluster.sparse_cp, cocluster.explore; assert 'sklearn' not in sys.modules")
