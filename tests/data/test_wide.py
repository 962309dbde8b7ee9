import gzip
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cocluster.data.formats.text import delimited
from cocluster.data.read import read_tensor
from cocluster.errors import InputError
from cocluster.limits import Limits

GENES = ["TP53", "Café", "IL-2", "TNF µ", "MYC", "EGFR"]


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def matrix(n_columns, genes=GENES):
    values = np.random.default_rng(1).normal(0, 900, (len(genes), n_columns)).round(2)
    return pd.DataFrame(values, pd.Index(genes, name="gene"), [f"s{n + 1}" for n in range(n_columns)])


def with_cell(frame, text, row=4, column=-2):
    frame = frame.astype(object)
    frame.iloc[row, column] = text
    return frame.to_csv()


@pytest.fixture(params=[4, 30], ids=["narrow", "broad"])
def frame(request):
    return matrix(request.param)


@pytest.fixture(params=["one block", "many blocks"])
def read(request, tmp_path, monkeypatch):
    if request.param == "many blocks":
        monkeypatch.setattr(delimited, "BLOCK_CHARS", 60)
        monkeypatch.setattr(delimited, "HEAD_LINES", 12)

    def read(content, **options):
        for key in {"samples", "annotations"} & options.keys():
            (tmp_path / f"{key}.csv").write_text(options[key], encoding="utf-8")
            options[key] = tmp_path / f"{key}.csv"
        (tmp_path / "data.txt").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_tensor(tmp_path / "data.txt", **options)

    return read


SAVED_AS = {
    "clean": lambda text: text,
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "titles": lambda text: "Screen 4, final\n\n" + text,
    "empty rows": lambda text: text.replace("\nMYC", "\n\n,,\nMYC") + "\n",
    "trailing separators": lambda text: text.replace("\n", ",,\n"),
    "remark below": lambda text: text + "\nSource: the second screen\n",
    "header one field short": lambda text: text.removeprefix("gene,"),
    "unnamed labels": lambda text: text.removeprefix("gene"),
    "unnamed index": lambda text: lines(*(f"{n or ''},{row}" for n, row in enumerate(text.splitlines()))),
}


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


@pytest.mark.parametrize(
    ("word", "encoding"), [("ген", "cp1251"), ("遺伝子", "cp932"), ("基因", "gbk"), ("Café", "mac_roman")]
)
def test_other_encodings_are_asked_for(read, word, encoding):
    content = matrix(3, [word, "b"]).to_csv().encode(encoding)
    with pytest.raises(InputError, match="give its encoding"):
        read(content)
    assert word in read(content, encoding=encoding).gene


@given(st.lists(st.integers(2, 4), min_size=2, max_size=3), st.integers(3, 20), st.integers(0, 999), st.booleans())
def test_shuffled_id_columns_give_back_their_tensor(tmp_path_factory, shape, n_columns, seed, are_counts):
    rng = np.random.default_rng(seed)
    shape = [4, *shape[1:]]
    values = rng.poisson(3, (*shape, n_columns)) if are_counts else rng.normal(size=(*shape, n_columns))
    index = pd.MultiIndex.from_product([list("abcd"[:n]) for n in shape], names=list("uvw"[: len(shape)]))
    path = tmp_path_factory.mktemp("wide") / "data.csv"
    pd.DataFrame(values.reshape(-1, n_columns), index).add_prefix("g").sample(frac=1, random_state=seed).to_csv(path)
    np.testing.assert_array_equal(read_tensor(path), values)


def test_numeric_id_columns_and_their_annotations(read):
    ids = pd.DataFrame(product([30, 4, 100], [24, 2]), columns=["donor", "t"])
    frame = pd.concat([ids, matrix(20).reset_index(drop=True)], axis=1).assign(status=list("aabbaa"))
    x = read(frame.to_csv(index=False))
    assert x.sizes == {"donor": 3, "t": 2, "column": 20}
    assert x.status.values.tolist() == ["b", "a", "a"]
    assert x.loc["100", "2", "s20"] == frame.s20[5]
    assert read(frame.to_csv(index=False), modes=["protein", "t", "donor"]).dims == ("protein", "t", "donor")


@pytest.mark.parametrize("rows", ["gene", None])
def test_a_second_header_of_times_is_no_row_of_values(read, rows):
    frame = matrix(4).set_axis(pd.MultiIndex.from_product([["a", "b"], [1, 24]], names=["drug", "time"]), axis=1)
    x = read(frame.rename_axis(rows).to_csv())
    assert x.dims == (rows or "row", "drug", "time")
    np.testing.assert_array_equal(x, frame.to_numpy().reshape(6, 2, 2))


def test_a_column_below_the_limit_of_detection_is_not_taken_for_labels(read, frame):
    with pytest.raises(InputError, match="row 2, column 's1': '<LOD'"):
        read(frame.assign(s1="<LOD").to_csv())


def test_numeric_modes_beside_an_id_make_a_long_table(read):
    rows = (f"w{n},{i},{j},{n / 7}" for n, (i, j) in enumerate(product([5, 6, 7], [1, 2, 4])))
    assert read(lines("well,i,j,v", *rows)).dims == ("i", "j")


def test_modes_in_column_names(read):
    frame = matrix(7).set_axis(["a_24h", "a_2h", "b_24h", "b_2h", "TNF_a_24h", "TNF_a_2h", "ctrl"], axis=1)
    x = read(frame.to_csv(), split="_", modes=["ligand", "time"])
    assert x.dims == ("gene", "ligand", "time")
    assert x.time.values.tolist() == ["2h", "24h", "(none)"]
    np.testing.assert_array_equal(x.loc[:, "TNF_a", "2h"], frame.TNF_a_2h)
    np.testing.assert_array_equal(x.loc[:, "ctrl", "(none)"], frame.ctrl)
    assert read(frame.to_csv(), split="none").shape == frame.shape


DESIGN = pd.DataFrame(product(["NA", "007"], ["10 uM", "500 nM", "2 uM"], "12"), columns=["drug", "dose", "rep"])
SHEET = DESIGN.assign(id=[f"s{n + 1}" for n in range(12)], cost=DESIGN.drug.map({"NA": 1.5, "007": 2}))[::-1]


@pytest.mark.parametrize("aggregate", ["mean", "median", "sum"])
@pytest.mark.parametrize("shape", ["matrix", "transposed", "long"])
def test_a_sample_sheet_agrees_with_pandas(read, aggregate, shape):
    frame = matrix(12)
    frame.iloc[0, 0] = np.nan
    long = frame.melt(ignore_index=False, var_name="id").reset_index()
    text = {"matrix": frame.to_csv(), "transposed": frame.T.to_csv(), "long": long.to_csv(index=False)}[shape]
    x = read(text, samples=SHEET.to_csv(index=False), aggregate=aggregate)
    assert x.dims[1:] == ("drug", "dose")
    assert x.dose.values.tolist() == ["500 nM", "2 uM", "10 uM"]
    assert x.cost.values.tolist() == [2, 1.5]
    x = x.rename({x.dims[0]: "gene"})
    expected = long.merge(SHEET).groupby(["gene", "drug", "dose"]).value.agg(aggregate).to_xarray()
    np.testing.assert_allclose(x, expected.reindex_like(x))


@pytest.mark.parametrize("way", [way for way in SAVED_AS if way != "header one field short"])
def test_every_way_of_saving_a_sheet(tmp_path, way):
    matrix(12).to_csv(tmp_path / "data.csv")
    content = SAVED_AS[way](SHEET.to_csv(index=False).replace("uM", "µM"))
    (tmp_path / "sheet.txt").write_bytes(content.encode() if isinstance(content, str) else content)
    x = read_tensor(tmp_path / "data.csv", samples=tmp_path / "sheet.txt")
    assert x.dims == ("gene", "drug", "dose", "rep")
    np.testing.assert_array_equal(x.loc[:, "007", "2 µM", "1"], matrix(12).s11)


def test_samples_on_one_side_only_are_counted_and_named(read):
    x = read(matrix(14).drop(columns="s1").to_csv(), samples=SHEET.to_csv(), modes=["dose", "gene", "drug", "rep"])
    assert x.dims == ("dose", "gene", "drug", "rep")
    assert "2 samples are in data.txt but not in samples.csv, and left out: 's13', 's14'." in x.notes
    assert "1 sample is in samples.csv but not in data.txt, and left out: 's1'." in x.notes
    assert np.isnan(x.loc["10 uM", :, "NA", "1"]).all()


def test_names_that_r_rewrote_still_match(read):
    x = read(matrix(12).add_prefix("X1.").to_csv(), samples=SHEET.assign(id="1-" + SHEET.id).to_csv())
    assert x.shape == (6, 2, 3, 2)


@pytest.mark.parametrize(
    ("sheet", "options", "cause"),
    [
        (SHEET, {"modes": ["drug", "dose"]}, "columns 's9' and 's10' give two values"),
        (SHEET, {"modes": ["drug", "doze"]}, "no column 'doze'"),
        (SHEET, {"modes": ["drug", "dose", "rep"], "limits": Limits(max_cells=71)}, "makes 72 cells"),
        (SHEET.drop(columns="id"), {}, "No column of samples.csv holds the names"),
        (SHEET.replace({"s2": "s1"}), {}, "rows 12 and 13 both describe 's1'"),
        (SHEET.assign(dose=["2 UM", *SHEET.dose[1:]]), {}, "seem to be one label"),
    ],
)
def test_bad_sheets(read, sheet, options, cause):
    with pytest.raises(InputError, match=cause):
        read(matrix(12).to_csv(), samples=sheet.to_csv(index=False), **options)


def test_replicates_in_rows_and_columns_are_pooled(read):
    text = lines("u,v,s1,s2,s3", "a,x,1,2,0", "a,x,9,,0", "a,y,1,1,1", "b,x,1,1,1", "b,y,1,1,1")
    x = read(text, samples=lines("id,kind", "s1,k", "s2,k", "s3,m"), modes=["u", "v", "kind"], aggregate="mean")
    assert x.loc["a", "x", "k"] == 4


def test_annotations_are_joined_by_label(read):
    x = read(matrix(3).to_csv(), annotations=lines("size,symbol,code", "2.5,MYC,007", "1,TP53,12", "9,other,1"))
    np.testing.assert_array_equal(x["size"], [1, np.nan, np.nan, np.nan, 2.5, np.nan])
    assert x.code.values.tolist() == ["12", "", "", "", "007", ""]
    assert "no row for 4 of the labels of 'gene'" in x.notes[-1]


GCT = lines(
    "#1.3", "2\t5\t1\t2", "id\tgene_symbol\ta\tb\tc\td\te", "drug\tna\tDMSO\tx\tx\ty\ty",
    "dose\tna\t-666\t10\t2\t10\t2", "007\tNA\t1\t2\t3\t4\t5.5", "1e5\t-666\t6\t7\tNA\t9\t-666",
)  # fmt: skip


@pytest.mark.parametrize("text", [GCT, GCT.replace("\n", "\t\t\r\n"), GCT.replace("\t", ";").replace("5.5", "5,5")])
def test_gct(read, text):
    x = read(text)
    assert x.dims == ("gene", "drug", "dose")
    assert x.dose.values.tolist() == ["2", "10", "(none)"]
    assert x.gene_symbol.values.tolist() == ["NA", ""]
    np.testing.assert_array_equal(x.loc["1e5"], [[np.nan, np.nan, 6], [np.nan, 7, np.nan], [-666, 9, np.nan]])


def test_gct_1_2(read):
    text = lines("#1.2", "2\t2", "Name\tDescription\ta\tb", "g1\tone\t1\t2", "g2\ttwo\t3\t4")
    assert read(text, ignore=["gene", "Description"]).dims == ("row", "column")
    x = read(text)
    assert x.values.tolist() == [[1, 2], [3, 4]]
    assert x.Description.values.tolist() == ["one", "two"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2\t5\t1", "3\t5\t1", "has 3 rows and 5 samples, but it has 2 rows and 5"),
        ("2\t5\t1", "2\t4\t1", "has 2 rows and 4 samples, but it has 2 rows and 5"),
        ("2\t5\t1\t2", "two", "second line"),
        ("\t1\t2\n", "\t1\t99\n", "cut short"),
        ("\t9", "\tlow", "row 7, column 'd'"),
    ],
)
def test_bad_gct(read, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read(GCT.replace(old, new))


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


MOUSE = "mouse_flu_rnaseq/GSE96870_"


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("l1000_plate/test_l1000.gct", {"gene": 978, "pert_iname": 60, "pert_idose": 7}),
        ("mcf10a_ligands/MDD_RPPA_Level4.csv", {"antibody": 295, "part 1": 8, "part 2": 6}),
        ("meaudret/meaudret_species.derived.csv", {"season": 4, "site": 5, "column": 13}),
        ("lung200/lung200.derived.csv", {"probe": 200, "column": 56}),
        ("contact_matrices/MUestimates_all_locations_1.xlsx", {"sheet": 90, "row": 16, "column": 16}),
        ("format_only/10x_pbmc68k_reduced.h5ad", {"gene": 765, "bulk_labels": 10, "phase": 3}),
    ],
)
def test_real_files(shared_data, name, sizes):
    assert list(read_tensor(shared_data / name, aggregate="mean").sizes.items()) == list(sizes.items())


def test_real_counts_agree_with_pandas(shared_data):
    counts, sheet = (shared_data / f"{MOUSE}{name}.csv" for name in ("counts_cerebellum", "coldata_all"))
    x = read_tensor(counts, samples=sheet, aggregate="mean")
    assert x.sizes == {"gene": 41_786, "sex": 2, "time": 3}
    assert x.notes[0].startswith("23 samples")
    frame = pd.read_csv(counts, index_col=0).T
    design = pd.read_csv(sheet, index_col=0).loc[frame.index]
    np.testing.assert_allclose(x, frame.groupby([design.sex, design.time]).mean().T.to_numpy().reshape(x.shape))


@pytest.mark.parametrize(
    ("name", "cells"), [("gene count", [12, 7, 33, 7, 90, 4]), ("protein mass", [1.5, 0.2, 3.1, 2.7, 9.4, 4.8])]
)
def test_an_id_word_does_not_turn_values_into_labels(read, name, cells):
    frame = matrix(3).set_axis([name, "drug a", "drug b"], axis=1).assign(**{name: cells})
    np.testing.assert_array_equal(read(frame.to_csv()), frame)


@pytest.mark.parametrize(("name", "n_notes"), [("patient age", 1), ("entrez id", 0), ("dose (uM)", 0)])
def test_numbers_that_may_be_labels_or_values_are_pointed_out(read, name, n_notes):
    frame = matrix(4).set_axis([name, "a", "b", "c"], axis=1).assign(**{name: [61, 47, 33, 70, 59, 42]})
    x = read(frame.to_csv())
    np.testing.assert_array_equal(x, frame.iloc[:, 1:])
    assert sum("read as labels" in note for note in x.attrs["notes"]) == n_notes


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
