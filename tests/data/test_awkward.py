"""Small files as other programs write them, against the answers that come with them."""

import shutil

import numpy as np
import pytest

from cocluster import InputError, read_tensor
from cocluster.data.inspection import inspect_file
from cocluster.data.settings import ReadOptions

DESIGN = {"treatment": ["ctrl", "drug"], "time": ["2h", "6h", "24h"]}
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
# The options, and then what is known: the shape, some labels, the number of missing cells, the sum.
CASES = {
    "nutrients.csv": ({}, {"shape": (50, 5)}),
    "named_like_ids.csv": ({}, {"shape": (50, 5)}),
    "column_called_all.csv": ({}, {"shape": (50, 4)}),
    "pivot_temp.xlsx": ({}, {"shape": (40, 3, 3), "labels": {"temperature": ["6", "24", "48"]}}),
    "htseq.tsv": ({"samples": "sheet_from_r.csv"}, {"shape": (12, 2, 3), "labels": DESIGN}),
    "metaphlan.tsv": ({}, {"shape": (6, 2, 3), "labels": {"genus": ["G0"] * 3 + ["G1"] * 3}, "sum": 600}),
    "months.csv": ({}, {"labels": {"month": MONTHS}}),
    "dates.csv": ({}, {"labels": {"date": ["28/11/2025", "15/12/2025", "03/01/2026", "20/01/2026", "07/02/2026"]}}),
    "visits.csv": ({}, {"labels": {"stage": ["baseline", "week 2", "week 12", "follow-up"]}}),
    "unwritten_missing_value.nc": ({}, {"missing": 20}),
    "valid_range.nc": ({}, {"missing": 1}),
    "fill.h5": ({}, {"missing": 20}),
    "m666.gct": ({}, {"missing": 1}),
    "datatree.nc": ({}, {"labels": {"dose": ["0", "10", "100"]}}),
    "set_index.parquet": ({}, {"shape": (5, 4), "labels": {"dose": ["0", "10", "20", "30", "40"]}}),
    "ttb_plus.mat": ({}, {"shape": (3, 4, 5), "sum": 1770}),
    "sptensor.txt": ({}, {"shape": (2, 2, 2), "sum": 6.5}),
    "two_headers.csv": ({}, {"shape": (12, 2, 3), "labels": {"tissue": ["liver", "lung", "skin"]}}),
    "featurecounts.txt": ({"samples": "sheet.csv"}, {"shape": (12, 2, 3), "labels": DESIGN}),
    "geo_series_matrix.txt": ({}, {"shape": (12, 2, 3), "labels": DESIGN}),
    "below_limit.csv": ({"below_limit": "missing"}, {"shape": (3, 3, 3), "missing": 3}),
    "events.csv": ({"aggregate": "count"}, {"shape": (5, 4, 3), "sum": 200}),
    "slices.zip": ({}, {"shape": (3, 12, 2), "labels": {"file": DESIGN["time"]}}),
    "tenx": ({}, {"shape": (12, 6)}),
    "long_sorted.parquet": ({}, {"shape": (40, 3, 3)}),
    "period.parquet": ({}, {"shape": (3, 2, 2), "labels": {"t": ["2020-01", "2020-02"]}}),
    "zstd.h5": ({}, {"shape": (30, 40, 5), "sum": 14_948}),
}
MISREAD_BY_0_1_0 = [*CASES][:17]


@pytest.fixture
def folder(shared_data, monkeypatch):
    monkeypatch.chdir(shared_data / "awkward")
    return shared_data / "awkward"


@pytest.mark.parametrize("name", CASES)
def test_the_right_answer(folder, name):
    options, known = CASES[name]
    x = read_tensor(name, **options)
    assert x.shape == known.get("shape", x.shape)
    assert x.isnull().sum() == known.get("missing", 0)
    assert {mode: x[mode].values.tolist() for mode in known.get("labels", ())} == known.get("labels", {})
    assert float(x.sum()) == pytest.approx(known.get("sum", float(x.sum())))


@pytest.mark.parametrize("name", CASES)
def test_the_plan_gives_the_same_tensor_again(folder, name):
    found = inspect_file(name, options := ReadOptions.of(**CASES[name][0]))
    plan = type(found.plan).model_validate_json(found.plan.model_dump_json())
    again = inspect_file(name, options.replace(plan=plan))
    assert again.tensor.drop_attrs().identical(found.tensor.drop_attrs())
    assert found.revisions or name not in MISREAD_BY_0_1_0


def test_one_matrix_in_five_forms(folder, tmp_path):
    zipped = shutil.make_archive(tmp_path / "tenx", "zip", folder, "tenx")
    expected = np.loadtxt("featurecounts.txt", skiprows=2, usecols=range(6, 12))
    for name in ("featurecounts.txt", "htseq.tsv", "tenx", zipped):
        np.testing.assert_array_equal(read_tensor(name, samples="sheet.csv").values.reshape(12, 6), expected)
    np.testing.assert_array_equal(read_tensor("two_headers.csv").values.reshape(12, 6), expected)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("uncomputed_xlsxwriter.xlsx", "no saved result"), ("below_limit.csv", "below a limit"), ("events.csv", "count")],
)
def test_refusals(folder, name, cause):
    with pytest.raises(InputError, match=cause):
        read_tensor(name)
