"""Workbooks, Parquet and AnnData."""

import datetime as dt
import zipfile

import numpy as np
import openpyxl
import polars as pl
import xlwt

from cocluster.data.formats.table import NumberColumn


def write_xlsx(path, sheets, merged=()):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(path)
    return path


def write_ods(path, rows):
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    table = f'<office:spreadsheet><table:table table:name="s">{rows}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content {spaces}>{table}</office:document-content>")
    return path


def ods_row(*cells, repeats=1):
    return f'<table:table-row table:number-rows-repeated="{repeats}">{"".join(cells)}</table:table-row>'


def ods_cell(number, more=""):
    return f'<table:table-cell office:value-type="float" office:value="{number}" {more}/>'


def test_cells_become_text_from_a1(opened, tmp_path):
    cells = {"007": "007", "NA": "NA", 3: "3", 1 / 3: repr(1 / 3), 1e-20: "1e-20", "#N/A": "#N/A", True: "TRUE"}
    cells |= {dt.datetime(2020, 3, 1): "2020-03-01", dt.datetime(2020, 3, 1, 8): "2020-03-01T08:00:00"}
    file = opened(write_xlsx(tmp_path / "x.xlsx", {"a": [[], [None, *cells]], "b": [[1]]}))
    assert file.variables == tuple(file.content) == ("a", "b")
    assert file.content["a"].rows() == [("",) * 10, ("", *cells.values())]


def test_one_sheet(opened, refused, tmp_path):
    path = write_xlsx(tmp_path / "x.xls", {"a": [[1]], "b": [[2]]})
    assert {name: grid.item() for name, grid in opened(path, variable="b").content.items()} == {"b": "2"}
    refused(path, "no sheet 'c'. It has: 'a', 'b'", variable="c")
    refused(write_xlsx(path, {}), "is empty")


def test_merged_labels_are_filled_and_a_title_is_not(opened, tmp_path):
    rows = [["Title"], [None, "IFNG"], ["id", 1, 2], [7, 1, 2], [None, 3, 4]]
    grid = opened(write_xlsx(tmp_path / "x.xlsx", {"a": rows}, ["A1:C1", "B2:C2", "A4:A5"])).content["a"]
    assert grid.rows() == [("Title", "", ""), ("", "IFNG", "IFNG"), ("id", "1", "2"), ("7", "1", "2"), ("7", "3", "4")]


def test_xls(opened, refused, tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("s")
    sheet.write_merge(0, 1, 0, 0, "é")
    sheet.write(0, 1, 0.1 + 0.2)
    sheet.write(1, 1, 2)
    book.save(tmp_path / "x.xls")
    assert opened(tmp_path / "x.xls").content["s"].rows() == [("é", "0.30000000000000004"), ("é", "2")]
    whole = (tmp_path / "x.xls").read_bytes()
    # The record that sets the code page becomes the one that announces a password.
    (tmp_path / "x.xls").write_bytes(whole.replace(b"\x42\x00\x02\x00\xb0\x04", b"\x2f\x00\x02\x00\x01\x00"))
    refused(tmp_path / "x.xls", "password")


def test_ods(opened, refused, tmp_path):
    rows = ods_row(ods_cell(7, 'table:number-rows-spanned="2"'), ods_cell(0.5))
    rows += ods_row("<table:covered-table-cell/>", ods_cell(2))
    rows += ods_row('<table:table-cell table:number-columns-repeated="1024"/>', repeats=1_000_000)
    assert opened(write_ods(tmp_path / "x.ods", rows)).content["s"].rows() == [("7", "0.5"), ("7", "2")]
    refused(write_ods(tmp_path / "x.ods", rows + ods_row(ods_cell(1) * 90)), "row 1,000,003 and column 90")


def test_a_far_off_cell_is_refused_and_a_far_off_style_is_not(opened, refused, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = 1
    book.active["XFD1048576"].number_format = "0.00"
    book.save(tmp_path / "x.xlsx")
    assert opened(tmp_path / "x.xlsx").content["Sheet"].shape == (1, 1)
    book.active["XFD1048576"] = 1
    book.save(tmp_path / "x.xlsx")
    refused(tmp_path / "x.xlsx", "row 1,048,576 and column 16,384")


def test_bad_workbooks(refused, tmp_path):
    path = write_xlsx(tmp_path / "x.xlsx", {"a": [[1] * 50] * 50, "b": [[1] * 50] * 50})
    refused(path, "MAX_UNPACKED_BYTES", max_unpacked_bytes=2 * path.stat().st_size)
    refused(path, "2,500 cells", max_cells=2_499)
    refused(path, "5,000 cells", max_cells=4_999)
    path.write_bytes(path.read_bytes()[:-99])
    refused(path, "cut short")
    refused(write_xlsx(path, {"a": [[1, "=A1*2"]]}), "no saved result, in cell B1")


def test_parquet(opened, tmp_path):
    columns = {"^gene.*$": ["NA", "007"], "dose": [1.0, None], "day": [dt.datetime(2020, 3, 1)] * 2, "list": [[1], [2]]}
    frame = pl.DataFrame(columns | {"value": [1 / 3, 1.234]})
    frame.write_parquet(tmp_path / "x[1].parquet", metadata={"pandas": '{"index_columns": ["day"]}'})
    table = opened(tmp_path / "x[1].parquet").content
    assert [(column.name, column.text_at(0), column.text_at(1)) for column in table.columns[:3]] == [
        ("day", "2020-03-01", "2020-03-01"),
        ("^gene.*$", "NA", "007"),
        ("dose", "1", ""),
    ]
    assert table.column("value").numbers().values.tolist() == [1 / 3, 1.234]
    assert "'list'" in table.notes[0]


def test_large_parquet(opened, refused, tmp_path):
    path, values = tmp_path / "x.parquet", np.random.default_rng(0).normal(size=300_000)
    pl.DataFrame({"dose": np.arange(300_000) % 3 / 2, "value": values}).write_parquet(path)
    dose, value = opened(path).content.columns
    assert dose.texts.to_list() == ["0", "0.5", "1"]
    assert isinstance(value, NumberColumn)
    np.testing.assert_array_equal(value.values, values)
    pl.DataFrame({"text": ["a" * 1000] * 1000}).write_parquet(path)
    refused(path, "MAX_UNPACKED_BYTES", max_unpacked_bytes=100_000)
    path.write_bytes(path.read_bytes()[:-9])
    refused(path, "cut short")
