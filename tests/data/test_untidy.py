import numpy as np
import pandas as pd
import pytest

from cocluster.data.inspection import inspect_file
from cocluster.data.read import read_tensor
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError

CELLS = np.random.default_rng(0).normal(0, 900, (3, 4, 5)).round(2)
LABELS = [["a", "b", "c"], [1, 4, 8, 24], ["EGFR", "IL6", "MYC", "TNF", "TP53"]]
LONG = pd.Series(CELLS.ravel(), pd.MultiIndex.from_product(LABELS, names=["drug", "hours", "gene"]), name="value")
WIDE = LONG.unstack().reset_index()


@pytest.fixture
def save(tmp_path):
    def save(content, encoding="utf-8"):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (tmp_path / "data.csv").write_text(text, encoding)
        return tmp_path / "data.csv"

    return save


@pytest.fixture
def workbook(tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx") as writer:
        pd.DataFrame({"item": ["version", "plates"], "entry": [1.2, 3]}).to_excel(
            writer, sheet_name="Read me", index=False
        )
        for drug in LABELS[0]:
            sheet = LONG[drug].unstack()
            pd.concat([sheet, sheet.sum().to_frame("Total").T]).rename_axis("hours").to_excel(writer, sheet_name=drug)
    return tmp_path / "data.xlsx"


def test_second_header(save):
    x = read_tensor(save(LONG.unstack([0, 1]).to_csv()))
    np.testing.assert_array_equal(x.transpose("drug", "hours", "gene"), CELLS)
    assert set(x.coords) == set(x.dims)
    x = read_tensor(save(LONG.unstack([0, 2]).to_csv()))
    np.testing.assert_array_equal(x.transpose("drug", "hours", "gene"), CELLS)


@pytest.mark.parametrize(
    "order", [[*LABELS[2], "hours", "drug"], [*LABELS[2], "drug", "hours"], ["drug", *LABELS[2], "hours"]]
)
def test_numeric_ids_on_the_right(save, order):
    np.testing.assert_array_equal(read_tensor(save(WIDE[order])).transpose("drug", "hours", "column"), CELLS)


@pytest.mark.parametrize("hours", ["", "111", "Total"])
def test_total_below_several_id_columns(save, hours):
    total = ",".join(["Total", hours, *map(str, CELLS.sum((0, 1)))])
    np.testing.assert_array_equal(read_tensor(save(WIDE.to_csv(index=False) + total)), CELLS)


def test_empty_columns(save):
    with pytest.raises(InputError, match="'drug', is empty"):
        read_tensor(save(WIDE.assign(drug="")))
    assert "'MYC'" in read_tensor(save(WIDE.assign(MYC=""))).attrs["notes"][0]


def test_sheets_with_remarks_totals_and_new_names(workbook):
    x = read_tensor(workbook, modes=["drug", "hours", "gene"])
    assert x.dims == ("drug", "hours", "gene")
    np.testing.assert_array_equal(x, CELLS)


@pytest.mark.parametrize("name", ["^gene.*$", "*"])
@pytest.mark.parametrize(("table", "old"), [(WIDE, "drug"), (WIDE, "TP53"), (LONG.reset_index(), "value")])
def test_names_are_not_patterns(save, name, table, old):
    np.testing.assert_array_equal(read_tensor(save(table.rename(columns={old: name}))), CELLS)


@pytest.mark.parametrize(
    ("word", "encoding"), [("Kočka", "cp1250"), ("ген", "cp1251"), ("基因", "gbk"), ("Müller", "cp1252")]
)
def test_text_that_is_not_unicode_is_quoted_beside_the_choice_of_encoding(save, word, encoding):
    path = save(WIDE.replace({"b": word, "c": word + "2"}), encoding)
    found, as_read = inspect_file(path, ReadOptions()), word.encode(encoding).decode("cp1252")
    (choice,) = (choice for choice in found.choices if choice.is_doubtful)
    assert (choice.field, choice.value) == ("encoding", "cp1252")
    assert repr(as_read) in choice.hint
    assert choice.hint in found.notes
    x = read_tensor(path, encoding=encoding)
    assert word in x.drug
    assert not x.notes


@pytest.mark.parametrize("word", ["Crème", "pièce", "Søren", "così", "où", "García"])
def test_western_text_is_read(save, word):
    assert word in read_tensor(save(WIDE.replace("a", word), "cp1252")).drug


def test_short_rows(save):
    text = WIDE.to_csv(index=False)[:-14]
    with pytest.raises(InputError, match="middle of row 13"):
        read_tensor(save(text))
    assert "Row 13 has fewer fields" in read_tensor(save(text + "\n")).attrs["notes"][0]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("gene,a_1,a_2,b_1,b_2\nx,1.5,2.5,3.5,4.5\ny,5.5,6.5,7.5,8.5\n", ("gene", "ligand", "hours")),
        (WIDE, ("drug", "hours", "gene")),
    ],
)
def test_modes_can_be_named_in_free_text(save, text, names):
    before = inspect_file(save(text), ReadOptions())
    assert before.modes != names
    after = inspect_file(save(text), ReadOptions(modes=names))
    assert after.modes == names
    np.testing.assert_array_equal(after.tensor, before.tensor)


@pytest.mark.parametrize("word", ["sample", "protein", "site"])
def test_values_named_like_ids(save, word):
    table = pd.DataFrame(CELLS[0], columns=[f"{word} {letter}" for letter in "ABCDE"])
    np.testing.assert_array_equal(read_tensor(save(table)), CELLS[0])
    np.testing.assert_array_equal(read_tensor(save(table.set_axis(list("wxyz")).to_csv())), CELLS[0])
