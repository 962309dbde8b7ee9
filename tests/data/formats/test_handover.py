import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cocluster
from cocluster.data.formats.handover import write_tensor
from cocluster.decompose.algebra.samples import Samples, samples_of, with_samples


@pytest.fixture
def replicated():
    values = np.random.default_rng(0).normal(size=(30, 12)).astype(np.float32)
    coords = {"gene": [f"g{n}" for n in range(30)], "sex": ["M", "F"], "stage": ["egg", "larva", "adult"]}
    x = xr.DataArray(values.reshape(30, 2, 3, 2).mean(-1), coords, attrs={"ordered": ["stage"], "notes": ["Logged."]})
    return with_samples(x, Samples(0, values, np.arange(12) // 2, tuple(f"s{n}" for n in range(12))))


@pytest.mark.parametrize("modes", [None, ["stage", "gene", "sex"]])
def test_replicates_notes_and_ordered_modes_come_back(replicated, tmp_path, modes):
    write_tensor(replicated, tmp_path / "x.nc")
    x = cocluster.read_tensor(tmp_path / "x.nc", modes).transpose(*replicated.dims)
    xr.testing.assert_equal(x, replicated)
    assert (x.attrs["ordered"], x.attrs["notes"][0]) == (["stage"], "Logged.")
    np.testing.assert_equal(vars(samples_of(x)), vars(samples_of(replicated)))


def test_any_labels_and_annotations_come_back_as_text(tmp_path):
    wells = pd.MultiIndex.from_tuples([("Δ", 0.5), (None, 2.0)], names=["value", "dose"])
    write_tensor(pd.DataFrame([[1, 2], [3, None]], pd.date_range("2020-01-01", periods=2), wells), tmp_path / "x.nc")
    x = cocluster.read_tensor(tmp_path / "x.nc")
    assert x.dims == ("mode 1", "value \N{DIVISION SLASH} dose")
    assert [x[name].values.tolist() for name in ("mode 1", "value", "dose")] == [
        ["2020-01-01", "2020-01-02"],
        ["Δ", ""],
        ["0.5", "2"],
    ]
    np.testing.assert_array_equal(x, [[1, 2], [3, np.nan]])


def test_samples_that_point_outside_the_tensor_are_refused(replicated, tmp_path):
    write_tensor(replicated, tmp_path / "x.nc")
    with h5py.File(tmp_path / "x.nc", "r+") as file:
        file["cocluster/columns"][0] = 6
    with pytest.raises(cocluster.InputError, match="do not belong"):
        cocluster.read_tensor(tmp_path / "x.nc")
