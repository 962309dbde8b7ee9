"""A table of one column of labels and many of values."""

import numpy as np
import pytest

from cocluster.data.formats.text import delimited
from cocluster.data.read import read_tensor
from cocluster.errors import InputError
from tests.data.matrices import GENES, SAVED_AS, lines, matrix, with_cell


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_same_matrix(read, frame, way):
    x = read(SAVED_AS[way](frame.to_csv()))
    assert [x[dim].values.tolist() for dim in x.dims] == [GENES, list(frame)]
    np.testing.assert_array_equal(x, frame)


@pytest.mark.parametrize(
    "labels", [["NA", "nan", "None", "007", "1e5", "MARCH1"], ["007", "7", "1e5", "12"], ["a.b", "a b", "基因", "a,b"]]
)
def test_labels_stay_text(read, labels):
    frame = matrix(len(labels), labels).set_axis(labels, axis=1)
    x = read(frame.to_csv())
    np.testing.assert_array_equal(x.loc[labels, labels], frame)


@pytest.mark.parametrize("text", ["NA", "N/A", "NaN", "#N/A", "#VALUE!", ""])
def test_missing_values(read, frame, text):
    assert np.argwhere(np.isnan(read(with_cell(frame, text)).values)).tolist() == [[4, frame.shape[1] - 2]]


@pytest.mark.parametrize("column", [0, -1])
def test_a_blank_column_is_missing_and_not_dropped(read, frame, column):
    frame.iloc[:, column] = np.nan
    np.testing.assert_array_equal(read(frame.to_csv()), frame)


@pytest.mark.parametrize("column", [0, -2, -1])
@pytest.mark.parametrize("text", ["high", "1.5x", "2 3", "-inf"])
def test_other_text_and_infinities_are_placed(read, frame, text, column):
    with pytest.raises(InputError, match=f"row 6, column '{frame.columns[column]}'"):
        read(with_cell(frame, text, column=column))


@pytest.mark.parametrize("summary", ["sum", "mean"])
def test_totals_that_add_up_are_left_out(read, frame, summary):
    edged = frame.assign(Total=frame.agg(summary, axis=1))
    edged.loc["Total"] = edged.agg(summary)
    np.testing.assert_array_equal(read(edged.round(2).to_csv()), frame)
    np.testing.assert_array_equal(read(frame.rename({"EGFR": "Total"}).to_csv()), frame)


def test_one_column_settles_the_decimal_mark_for_all(read):
    assert read(lines("g\ta\tb", "x\t1,234\t0,5", "y\t2\t3"))[0, 0] == 1.234
    with pytest.raises(InputError, match="decimals or thousands"):
        read(lines("g\ta\tb", "x\t1,234\t5", "y\t2\t3"))


@pytest.mark.parametrize("aggregate", [None, "mean"])
def test_repeated_labels_keep_their_values(read, aggregate):
    frame = matrix(4, ["a", "b", "a", "c", "1-Mar"]).set_axis(["x", "x", "y", "x"], axis=1)
    x = read(frame.to_csv(), aggregate=aggregate)
    np.testing.assert_array_equal(x, frame)
    assert x.gene.values.tolist() == ["a", "b", "a (2)", "c", "1-Mar"]
    assert x["column name"].values.tolist() == list(frame)
    assert any("dates: '1-Mar'" in note for note in x.notes)


def test_a_matrix_without_header_or_labels(read, frame):
    np.testing.assert_array_equal(read(frame.to_csv(header=False, index=False)), frame)
    np.testing.assert_array_equal(read(frame.to_csv(header=False), header=False), frame)
    np.testing.assert_array_equal(read(frame.to_csv(index=False)), frame)


def test_a_first_row_that_could_be_either_is_asked_about(read):
    with pytest.raises(InputError, match="whether there is a header"):
        read(lines("TP53,1.5,2.5,7.1", "MYC,3.5,0.2,1.1"))


def test_numbers_as_labels(read):
    x = read(lines("gene,10,0.5,2", "7157,1,2,3", "4609,4,5,6"))
    assert x.column.values.tolist() == ["0.5", "2", "10"]
    assert x.loc["7157"].values.tolist() == [2, 3, 1]


@pytest.mark.parametrize("row", [3, 205, 590])
@pytest.mark.parametrize("cell", ["", "NA", "oops"])
def test_a_large_matrix_is_checked_beyond_its_first_rows(tmp_path, monkeypatch, row, cell):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 20_000)
    frame = matrix(60, [f"G{n}" for n in range(600)])
    path = tmp_path / "large.csv"
    path.write_text(with_cell(frame, cell, row))
    if cell == "oops":
        with pytest.raises(InputError, match=f"row {row + 2}, column 's59': 'oops'"):
            read_tensor(path)
    else:
        frame.iloc[row, -2] = np.nan
        np.testing.assert_array_equal(read_tensor(path), frame)
