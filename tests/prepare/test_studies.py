"""The steps and suggestions for sums of cells and for taxa."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cocluster
from cocluster import InputError, preprocess
from cocluster.decompose.algebra.samples import Samples, samples_of, with_samples
from cocluster.prepare.settings import Preparation
from cocluster.prepare.suggest import suggest
from cocluster.prepare.summing import as_read
from tests.cells import N_ACTIVE_TYPES, summed_study

DESIGNS = {
    "usual": {},
    "shallow, donors alike": {"depth": 500, "variation": 0},
    "few donors": {"n_types": 6, "n_donors": 12, "depth": 3000, "variation": 0.05},
    "donors far apart": {"n_donors": 30, "variation": 0.3},
}


def one_click(x):
    (suggestion,) = suggest(x)
    assert not suggestion.is_open(Preparation.of(**suggestion.changes))
    x = preprocess(x, **suggestion.changes)
    return x, cocluster.sparse_cp(x, "auto")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("design", DESIGNS)
def test_one_click_finds_a_programme_and_nothing_without_it(design, seed):
    counts, planted = summed_study(seed, 2.8, **DESIGNS[design])
    x, model = one_click(counts)
    genes, types, donors = model.loadings(0)
    found = set(x["gene"].values[genes != 0])
    assert len(found & planted) / len(found | planted) > 0.8
    assert set(np.flatnonzero(types)) == set(range(N_ACTIVE_TYPES))
    raised, is_planted = donors * np.sign(genes.sum() * types.sum()), np.arange(len(donors)) < len(donors) // 3
    assert raised[is_planted & (donors != 0)].min() > raised[~is_planted].max()
    assert not one_click(summed_study(seed, 1, **DESIGNS[design])[0])[1].weights.any()


def test_pseudobulk_gives_the_fold_change_whatever_the_depth_and_the_share_of_the_programme():
    counts = np.outer(np.linspace(1e4, 1e5, 50), [1, 30, 0.5, 4])
    counts[-10:, 0] *= 8
    values = preprocess(counts, pseudobulk=(0, 1)).values
    np.testing.assert_allclose(values[-10:, :1] - values[-10:, 1:], 3, atol=0.01)
    np.testing.assert_allclose(values[:-10], 0, atol=0.01)


def test_pseudobulk_leaves_out_what_a_sample_is_too_shallow_to_count_but_not_a_telling_zero():
    counts = np.array([[1e4, 1e4, 1e4, 100, np.nan], [1e4, 1e4, 1e4, 100, np.nan], [0, 100, 100, 1, np.nan]])
    x = preprocess(counts, pseudobulk=(0, 1))
    assert np.argwhere(np.isnan(x.values[:, :4])).tolist() == [[2, 3]]
    assert x.values[2, 0] < -4
    assert np.isnan(x.values[:, 4]).all()
    assert "8% of the values (1)" in x.attrs["notes"][0]


def test_the_donors_are_found_by_their_likeness_whatever_they_are_called():
    x = summed_study(0, 2.8)[0].rename(gene="a", type="b", donor="c")
    for order in ("abc", "cab"):
        assert suggest(x.transpose(*order))[0].changes["pseudobulk"] == ("a", "c")


def test_means_of_cells_and_bulk_counts_are_not_taken_for_pseudobulk():
    x = summed_study(0, 1)[0]
    for other in ((x / 7).assign_attrs(kind="cells"), np.rint(1e6 * x / x.sum("gene"))):
        assert suggest(other)[0].action == "Use log2 counts per million"


def taxa():
    values = np.array([[1, 0, np.nan, 0], [2, np.nan, np.nan, 0], [4, 4, 4, 4], [8, 0, 0, 0], [0, 16, 0, 1.0]])
    described = {"genus": ["B", "B", "A", "", None], "family": [*"FFGHH"], "confidence": [0.1, 0.2, 0.3, 0.4, 0.5]}
    coords = {name: ("feature", np.array(entries)) for name, entries in described.items()}
    return xr.DataArray(values, {"feature": [*"abcde"], "day": [*"1234"]} | coords, ["feature", "day"])


@pytest.mark.parametrize("order", [("feature", "day"), ("day", "feature")])
def test_a_sum_by_an_annotation_is_that_of_pandas(order):
    raw = taxa().transpose(*order)
    x = preprocess(raw, sum_by={"feature": "genus"})
    wanted = pd.DataFrame(taxa().values).groupby(np.array(["B", "B", "A", "no genus", "no genus"]), sort=False)
    np.testing.assert_array_equal(x.transpose("feature", "day"), wanted.sum(min_count=1))
    assert x["feature"].values.tolist() == ["B", "A", "no genus"]
    assert (set(x.coords), x["family"].values.tolist()) == ({"feature", "day", "family"}, [*"FGH"])
    later = preprocess(raw, sum_by={"feature": "genus"}, drop={"feature": "A"}, log2=True)
    np.testing.assert_array_equal(as_read(raw, later), x.sel(feature=["B", "no genus"]))
    xr.testing.assert_equal(raw, taxa().transpose(*order))


def test_samples_are_summed_and_filtered_with_their_cells():
    x = taxa().fillna(0)
    singles = np.repeat(x.values, 2, axis=1) * np.tile([0.5, 1.5], 4)
    x = with_samples(x, Samples(0, singles, np.repeat(np.arange(4), 2), tuple("abcdefgh")))
    x = preprocess(x, sum_by={"feature": "family"}, min_mean={"feature": 1})
    np.testing.assert_allclose(samples_of(x).values, [singles[2], singles[3] + singles[4]])


@pytest.mark.parametrize(
    ("steps", "left"),
    [
        ({"min_prevalence": {"feature": 0.5}}, "bce"),
        ({"min_prevalence": {"feature": 0.3}}, "abce"),
        ({"min_mean": {"feature": 2}}, "cde"),
        ({"min_mean": {"feature": 2}, "min_prevalence": {0: 0.5}}, "ce"),
        ({"min_prevalence": {"feature": 0.5}, "keep": {"day": ["3", "4"]}}, "ce"),
    ],
)
def test_rare_and_weak_labels_are_judged_on_their_observed_cells(steps, left):
    assert "".join(preprocess(taxa(), **steps)["feature"].values) == left


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ({"sum_by": {"feature": "order"}}, "no annotation 'order'.*genus"),
        ({"min_mean": {"feature": 50}}, "No feature would be left.*highest is 4.25"),
        ({"min_prevalence": {"feature": 10}}, "less than or equal to 1"),
        ({"pseudobulk": ("feature", "feature")}, "two different modes"),
        ({"pseudobulk": ("feature", "day"), "log2": True}, "no other transform"),
    ],
)
def test_a_step_that_cannot_be_taken_says_why(steps, cause):
    with pytest.raises(InputError, match=cause):
        preprocess(taxa(), **steps)


def test_pseudobulk_of_means_asks_for_sums():
    with pytest.raises(InputError, match="by their sum"):
        preprocess(taxa() / 100, pseudobulk={"feature": "day"})
