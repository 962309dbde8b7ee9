"""Frames in memory, and what pandas writes beside a Parquet table."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from cocluster import InputError, read_tensor

CELLS = np.random.default_rng(0).normal(size=(3, 4, 5))
LABELS = {"drug": ["a", "b", "c"], "hours": [1, 4, 8, 24], "gene": ["EGFR", "IL6", "MYC", "NA", "TP53"]}
LONG = pd.Series(CELLS.ravel(), pd.MultiIndex.from_product(LABELS.values(), names=LABELS), name="value")
FRAMES = {
    "long": LONG.reset_index(),
    "a series": LONG,
    "sorted": LONG.reset_index().sort_values("value"),
    "indexed": LONG.to_frame(),
    "categories and masked numbers": LONG.reset_index().astype(
        {"drug": "category", "hours": "Int64", "value": "Float64"}
    ),
    "wide": LONG.unstack(),
    "columns of two levels": LONG.unstack([1, 2]),
    "polars": pl.DataFrame(LONG.reset_index().to_dict("list")),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_a_frame_gives_its_tensor(kind):
    x = read_tensor(FRAMES[kind])
    np.testing.assert_array_equal(x, CELLS)
    assert {mode: x[mode].values.tolist() for mode in x.dims} == {k: [*map(str, v)] for k, v in LABELS.items()}


def test_frames_as_side_tables():
    matrix = pd.DataFrame(CELLS.reshape(12, 5).T, LABELS["gene"], range(100, 112))
    sheet = LONG.unstack().index.to_frame().set_axis(matrix.columns)[::-1]
    sizes = pd.DataFrame({"size": [1.5, 2.5]}, ["MYC", "EGFR"])
    x = read_tensor(matrix, samples=sheet, annotations=sizes)
    np.testing.assert_array_equal(x.transpose("drug", "hours", "row"), CELLS)
    np.testing.assert_array_equal(x["size"], [2.5, np.nan, 1.5, np.nan, np.nan])


@pytest.mark.parametrize("shape", [(6, 4), (30_000, 20), (40, 15_000)])
def test_a_frame_of_numbers_alone(shape):
    values = np.random.default_rng(0).poisson(9, shape)
    np.testing.assert_array_equal(read_tensor(pd.DataFrame(values)), values)


@pytest.mark.parametrize(("source", "cause"), [(pd.DataFrame({"a": []}), "no rows"), (CELLS, "ndarray cannot be read")])
def test_what_is_no_table(source, cause):
    with pytest.raises(InputError, match=cause):
        read_tensor(source)


def test_a_range_index_of_pandas_labels_the_rows(tmp_path):
    index = {"kind": "range", "name": "dose", "start": 5, "stop": 20, "step": 5}
    frame = pl.DataFrame(CELLS[:, :, 0], list("wxyz"))
    frame.write_parquet(tmp_path / "x.parquet", metadata={"pandas": json.dumps({"index_columns": [index]})})
    assert read_tensor(tmp_path / "x.parquet").dose.values.tolist() == ["5", "10", "15"]


def test_instants_stay_distinct_when_the_clocks_go_back(tmp_path):
    times = pd.date_range("2025-10-26 00:00", periods=2, freq="h", tz="UTC").tz_convert("Europe/Paris")
    frame = pd.DataFrame({"t": times.repeat(2), "site": [*"abab"], "y": [1.5, 2.5, 3.5, 4.5]})
    pl.DataFrame(frame.to_dict("list")).write_parquet(tmp_path / "x.parquet")
    for source in (frame, tmp_path / "x.parquet"):
        assert read_tensor(source).values.tolist() == [[1.5, 2.5], [3.5, 4.5]]
