"""A DataFrame given straight to a function is the matrix with its labels."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from scipy import sparse

import cocluster
from cocluster.tensor import labelled

GENES, DRUGS = pd.Index([f"g{n}" for n in range(60)], name="gene"), pd.Index([*"abcdefghijkl"], name="drug")


@pytest.fixture(scope="module")
def frame():
    values = np.random.default_rng(0).normal(size=(60, 12))
    values[5:15, 2:6] += 8
    return pd.DataFrame(values, GENES, DRUGS)


def test_members_plots_and_preparation_keep_the_labels(frame):
    model = cocluster.sparse_cp(frame, 1)
    result = cocluster.find_coclusters(frame, model)
    members = result.members().groupby("mode")["label"].agg(set).to_dict()
    assert members == {"gene": set(GENES[5:15]), "drug": set("cdef")}
    for figure in (result.plot(), result.plot(frame, "data"), result.coclusters[0].plot(frame)):
        assert "g14" in figure.to_json()
    assert "g14" in model.plot(frame, "layers").to_json()
    centred = cocluster.preprocess(frame, center="drug", drop={"gene": ["g0"]})
    xr.testing.assert_allclose(centred, xr.DataArray(frame.sub(frame.mean(axis=1), axis=0)[1:]))
    best = cocluster.enrichment(frame, "gene", range(5, 15), {"planted": GENES[5:15], "other": GENES[20:]}).iloc[0]
    assert (best["term"], best["hits"]) == ("planted", 10)


def test_the_other_methods_keep_the_labels(frame):
    assert set(cocluster.robust_pca(frame).ranking("gene").index) == set(GENES)
    modes = cocluster.correspondence_analysis(frame.abs()).modes
    assert [(mode.name, list(mode.labels)) for mode in modes] == [("gene", list(GENES)), ("drug", list(DRUGS))]
    assert "g14" in cocluster.tucker(frame, 2).plot(frame).to_json()
    same = [cocluster.stability(x, 1, snr=[3], repeats=1) for x in (frame, frame.to_numpy())]
    pd.testing.assert_frame_equal(*same)


@pytest.mark.parametrize("dtype", ["float32", "Float64", "Int64", object])
def test_columns_of_any_numeric_type_keep_their_values_and_gaps(dtype):
    x = labelled(pd.DataFrame({"a": [1, 2], "b": [None, 4]}, ["u", "v"]).astype(dtype))
    coords = {"mode 1": ["u", "v"], "mode 2": ["a", "b"]}
    xr.testing.assert_equal(x, xr.DataArray([[1, np.nan], [2, 4]], coords))
    assert (x.dtype == np.float32) == (dtype == "float32")


def test_levels_are_joined_and_annotate_and_equal_names_are_told_apart(frame):
    wells = pd.MultiIndex.from_product([["x", "y", "z"], [1, 2, 4, 8]], names=["drug", "dose"])
    x = labelled(frame.set_axis(wells, axis=1))
    assert (x.dims, x["drug / dose"].values[1], x["dose"].values[3]) == (("gene", "drug / dose"), "x / 2", 8)
    assert labelled(frame.corr()).dims == ("drug", "drug 2")
    assert labelled(pl.DataFrame({"a": [1, 2], "b": [None, 4.0]}))["mode 2"].values.tolist() == ["a", "b"]


def test_what_is_no_matrix_is_refused_with_the_way_out(frame):
    with pytest.raises(cocluster.InputError, match=r"'gene'.*set_index.*read_tensor"):
        cocluster.sparse_cp(frame.reset_index())
    for other in ("screen.csv", sparse.csr_array(frame.to_numpy())):
        with pytest.raises(cocluster.InputError, match=rf"got {type(other).__name__}\. read_tensor"):
            cocluster.sparse_cp(other)
