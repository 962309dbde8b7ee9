import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gmean

from cocluster import InputError, preprocess, read_tensor
from cocluster.prepare.settings import Preparation
from cocluster.prepare.suggest import suggest


def screen(seed=0):
    coords = {"gene": list("abcd"), "drug": ["DMSO", "x", "y"], "dose": ["0", "1", "10"], "line": ["p", "q"]}
    return xr.DataArray(np.random.default_rng(seed).uniform(1, 9, (4, 3, 3, 2)), coords)


@given(st.integers(0, 99))
def test_transformations_agree_with_their_definitions(seed):
    x = screen(seed)
    before = x.copy()
    np.testing.assert_allclose(preprocess(x, cpm="gene", log2=True), np.log2(x / x.sum("gene") * 1e6 + 1))
    np.testing.assert_allclose(preprocess(x, clr="gene"), np.log(x.values / gmean(x.values)))
    np.testing.assert_allclose(preprocess(x, center_within="gene"), x - x.mean(["drug", "dose", "line"]))
    assert x.equals(before)


def test_a_control_measured_everywhere_is_matched_cell_by_cell():
    x = screen()
    expected = x.sel(drug=["x", "y"]) - x.sel(drug="DMSO", drop=True)
    xr.testing.assert_allclose(preprocess(x, control={"drug": "DMSO"}), expected)


@pytest.mark.parametrize("others_have_dose_0", [False, True])
def test_a_control_with_one_dose_serves_every_dose_but_is_matched_by_line(others_have_dose_0):
    x = screen()
    x.loc[:, "DMSO", ["1", "10"]] = np.nan
    if not others_have_dose_0:
        x.loc[:, ["x", "y"], "0"] = np.nan
    expected = (x.sel(drug=["x"]) - x.sel(drug="DMSO", dose="0", drop=True)).dropna("dose", how="all")
    xr.testing.assert_allclose(preprocess(x, control=("drug", "DMSO"), keep={"drug": "x"}), expected)


def test_cells_without_a_control_become_missing_and_are_counted():
    x = screen()
    x.loc["a", "DMSO", "1", "p"] = np.nan
    result = preprocess(x, control=("drug", "DMSO"))
    assert int(result.isnull().sum()) == 2
    assert "2 cells have no DMSO" in result.attrs["notes"][0]


def test_labels_are_kept_and_dropped_in_their_order_with_their_annotations():
    x = screen().assign_coords(symbol=("gene", list("ABCD")))
    result = preprocess(x, keep={"gene": ["c", "a"]}, drop={"dose": 10})
    xr.testing.assert_identical(result, x.sel(gene=["a", "c"], dose=["0", "1"]))


def test_zeros_survive_the_log_ratio_and_counts_per_million():
    x = np.array([[0.0, 0, 4], [2, 0, 4]])
    np.testing.assert_allclose(preprocess(x, clr=0)[:, 0], np.log([1, 2]) - np.log(2) / 2)
    np.testing.assert_array_equal(preprocess(x, cpm=0), [[0, 0, 5e5], [1e6, 0, 5e5]])


@pytest.mark.parametrize(
    ("sign", "steps", "cause"),
    [
        (-1, {"log2": True}, "gene a, drug DMSO, dose 0, line p is -"),
        (-1, {"cpm": "gene"}, "0 or more"),
        (1, {"control": ("drug", "dmso")}, "closest are: 'DMSO'"),
        (1, {"drop": {"line": ["p", "q"]}}, "No label of line"),
        (1, {"log2": True, "clr": 0}, "not both"),
    ],
)
def test_impossible_steps_name_the_cause(sign, steps, cause):
    with pytest.raises(InputError, match=cause):
        preprocess(sign * screen(), **steps)


def test_suggestions_fit_the_data_and_close_once_taken():
    rng = np.random.default_rng(0)
    counts = xr.DataArray(rng.poisson(rng.lognormal(2, 2, (2000, 1)), (2000, 3)), dims=["gene", "drug"])
    suggestions = suggest(counts.assign_coords(gene=range(2000), drug=["DMSO", "x", "y"]).astype(float))
    assert [s.action for s in suggestions] == ["Use log2 counts per million", "Subtract DMSO", "Centre within gene"]
    for suggestion in suggestions:
        assert suggestion.is_open(Preparation())
        assert not suggestion.is_open(Preparation.of(**suggestion.changes))
    assert suggest(preprocess(rng.normal(size=(50, 8, 4)))) == []


@pytest.mark.parametrize("control_doses", [["0"], ["0", "1"], ["0", "1", "10"]])
@pytest.mark.parametrize("others_have_dose_0", [False, True])
@pytest.mark.parametrize(
    "chosen",
    [{"keep": {"dose": "1"}}, {"drop": {"dose": "0"}}, {"keep": {"dose": ["1", "10"], "line": "p", "drug": "y"}}],
)
def test_keeping_labels_changes_no_difference_from_the_control(control_doses, others_have_dose_0, chosen):
    x = screen().assign_attrs(notes=["read"])
    x.loc[:, "DMSO", ~x.dose.isin(control_doses)] = np.nan
    if not others_have_dose_0:
        x.loc[:, ["x", "y"], "0"] = np.nan
    subtracted = preprocess(x, log2=True, control=("drug", "DMSO"))
    result = preprocess(x, log2=True, control=("drug", "DMSO"), **chosen)
    xr.testing.assert_allclose(result, subtracted.sel({mode: result[mode] for mode in result.dims}))
    kept = preprocess(x, **chosen).drop_sel(drug="DMSO", errors="ignore")
    assert (result.shape, result.attrs["notes"][0]) == (kept.shape, "read")


def test_one_dose_of_the_l1000_plate_less_dmso(shared_data):
    x = read_tensor(shared_data / "l1000_plate" / "test_l1000.gct", aggregate="mean")
    result = preprocess(x, keep={"pert_idose": "10.0 um"}, control={"pert_iname": "DMSO"})
    dmso = x.sel(pert_iname="DMSO", pert_idose="(none)", drop=True)
    expected = (x.sel(pert_idose=["10.0 um"]) - dmso).dropna("pert_iname", how="all")
    assert result.shape == expected.shape
    np.testing.assert_allclose(result, expected)
