"""Cells that a file marks as missing, and arrays that other toolboxes and compressors write."""

import h5netcdf
import h5py
import hdf5plugin
import numpy as np
import pytest
import xarray as xr
import xlsxwriter
from scipy.io import matlab, savemat

from cocluster import InputError, read_tensor

CELLS = np.arange(24).reshape(2, 3, 4)


@pytest.mark.parametrize(
    ("dtype", "attrs", "first", "missing"),
    [
        ("f4", {"missing_value": np.float32(5)}, 9.969209968386869e36, [0, 5]),
        ("u2", {}, 65535, [0]),
        ("u1", {}, 255, []),
        ("i2", {"valid_range": np.array([2, 22], "i2"), "scale_factor": 0.5}, 0, [0, 1, 23]),
        ("f8", {"valid_min": 1.0}, -9999, [0]),
    ],
)
def test_netcdf(tmp_path, dtype, attrs, first, missing):
    with h5netcdf.File(tmp_path / "x.nc", "w") as file:
        file.dimensions = dict(zip("abc", CELLS.shape, strict=True))
        variable = file.create_variable("v", tuple("abc"), dtype, data=np.where(CELLS, CELLS, first).astype(dtype))
        variable.attrs.update(attrs)
    assert np.flatnonzero(np.isnan(read_tensor(tmp_path / "x.nc"))).tolist() == missing


def test_a_group_takes_the_labels_of_those_above(tmp_path):
    groups = {"/": xr.Dataset(coords={"dose": [0, 10]}), "/a/b": xr.Dataset({"v": (("dose", "p", "q"), CELLS)})}
    xr.DataTree.from_dict(groups).to_netcdf(tmp_path / "x.nc", engine="h5netcdf")
    assert read_tensor(tmp_path / "x.nc").dose.values.tolist() == ["0", "10"]


@pytest.mark.parametrize(("fill", "n_missing"), [(-9, 12), (None, 0)])
@pytest.mark.parametrize("packing", [hdf5plugin.Zstd(), hdf5plugin.Blosc(), hdf5plugin.LZ4()])
def test_hdf5(tmp_path, fill, n_missing, packing):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("v", CELLS.shape, "i4", fillvalue=fill, **packing)[0] = CELLS[0]
    x = read_tensor(tmp_path / "x.h5")
    assert (x.isnull().sum(), x.sum()) == (n_missing, CELLS[0].sum())


def test_tensor_toolbox(tmp_path):
    subs = np.argwhere(CELLS % 5 == 1)
    listed = {"subs": subs + 1.0, "vals": CELLS[tuple(subs.T)][:, None] * 1.0, "size": np.array([CELLS.shape], float)}
    for kind, fields, expected in (
        ("tensor", {"data": CELLS * 1.0, "size": listed["size"]}, CELLS),
        ("sptensor", listed, CELLS * (CELLS % 5 == 1)),
    ):
        record = np.array([[tuple(fields.values())]], [(name, object) for name in fields])
        savemat(tmp_path / "x.mat", {"T": matlab.MatlabObject(record, kind), "C": np.ones((3, 2))})
        np.testing.assert_array_equal(read_tensor(tmp_path / "x.mat"), expected)
    (path := tmp_path / "x.txt").write_text("sptensor\n3\n2 3 2\n2\n1 1 1 1.5\n2 2 1 2\n")
    assert (read_tensor(path).shape, read_tensor(path).sum()) == ((2, 3, 2), 3.5)
    path.write_text(path.read_text().removesuffix("2 2 1 2\n"))
    with pytest.raises(InputError, match="cut short"):
        read_tensor(path)


def test_formulas_that_were_never_computed(tmp_path):
    def write(result):
        with xlsxwriter.Workbook(tmp_path / "x.xlsx") as book:
            sheet = book.add_worksheet()
            for n, row in enumerate([["gene", "a", "b"], ["x", 1.5], ["y", 0]]):
                sheet.write_row(n, 0, row)
            sheet.write_formula("C2", "=B2*2", value=result)
            sheet.write_formula("C3", "=B3*2")
        return tmp_path / "x.xlsx"

    assert read_tensor(write(3)).values.tolist() == [[1.5, 3], [0, 0]]
    with pytest.raises(InputError, match="no saved result, in cell C2"):
        read_tensor(write(0))
