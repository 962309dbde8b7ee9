"""A sheet or a file a slice."""

import numpy as np
import pandas as pd
import pytest

from cocluster.data.read import read_tensor
from cocluster.errors import InputError
from tests.data.matrices import SHEET, matrix


def save_workbook(path, sheets, **options):
    with pd.ExcelWriter(path) as writer:
        for name, sheet in sheets.items():
            sheet.to_excel(writer, sheet_name=name, **options)
    return path


@pytest.mark.parametrize(
    "options", [{}, {"startrow": 2, "startcol": 1}, {"index": False}, {"index": False, "header": False}]
)
def test_sheets_are_slices(tmp_path, options):
    sheets = {"24 h": matrix(5), "2 h": matrix(5) * 2, "4 h": matrix(5) + 1}
    remarks = {"Read me": pd.DataFrame({"About": ["Made in May"]})}
    x = read_tensor(save_workbook(tmp_path / "x.xlsx", remarks | sheets, **options))
    assert x.sheet.values.tolist() == ["2 h", "4 h", "24 h"]
    np.testing.assert_allclose(x, [sheets[name] for name in x.sheet.values])


def test_slices_are_aligned_by_label(tmp_path):
    path = save_workbook(tmp_path / "x.xlsx", {"b": matrix(4), "a": matrix(4).iloc[:0:-1, ::-1]})
    x = read_tensor(path, modes=["line", "protein", "drug"])
    assert x.dims == ("line", "protein", "drug")
    np.testing.assert_array_equal(x[1, 1:], x[0, 1:])
    assert np.isnan(x[1, 0]).all()


def test_unlike_sheets_are_asked_about(tmp_path):
    path = save_workbook(tmp_path / "x.xlsx", {"values": matrix(12), "design": SHEET.set_index("id")})
    with pytest.raises(InputError, match="'values', 'design'"):
        read_tensor(path)
    assert read_tensor(path, variable="values", samples=path).shape == (6, 2, 3, 2)
