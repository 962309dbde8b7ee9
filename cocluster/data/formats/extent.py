"""How far the sheets of a workbook reach. Calamine fills that whole rectangle, so it is measured beforehand."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import IO, TypeAlias
from xml.parsers import expat
from zipfile import ZipFile

import polars as pl

from cocluster.errors import InputError
from cocluster.limits import Limits

Merge: TypeAlias = tuple[tuple[int, int], tuple[int, int]]
"""The first and the last (row, column) of merged cells, from 0."""

_BLOCK_BYTES = 1 << 22
_ALWAYS_ADMITTED = 5_000_000
# A filled cell takes 6 bytes or more, so a sheet with more cells than this to a byte is almost all blank.
_CELLS_PER_BYTE = 2
_FILLED_CELL = r"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["'][A-Za-z]+\d+["'](?:[^<>]*[^/<>])?>"""
_UNCOMPUTED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_PLACEHOLDER = re.compile(rb'<c r="(\w+)"[^>]*><f[^>]*>[^<]*</f><v>0</v>')
_RESULT = re.compile(rb"</f><v>(?!0?<)")


def check_extent(name: str, n_rows: int, n_columns: int, n_bytes: int, limits: Limits) -> None:
    """Refuse a sheet, stored in `n_bytes`, that is too large or that a stray cell has stretched."""
    n_cells = n_rows * n_columns
    reach = f"{name} has a sheet that reaches row {n_rows:,} and column {n_columns:,}"
    if n_cells > max(_ALWAYS_ADMITTED, _CELLS_PER_BYTE * n_bytes):
        raise InputError(f"{reach}, but is almost empty. Delete the far-off cells (Ctrl+End finds the last).")
    if n_cells > limits.max_cells:
        raise InputError(f"{reach}: {n_cells:,} cells. The limit is {limits.max_cells:,} (COCLUSTER_MAX_CELLS).")


def survey(name: str, archive: ZipFile, limits: Limits) -> dict[str, list[Merge]] | None:
    """Check a zipped workbook. For OpenDocument, return each sheet's merged cells, which calamine does not give."""
    limits.check_unpacked(name, sum(member.file_size for member in archive.infolist()))
    if "xl/workbook.bin" in archive.namelist():
        raise InputError(f"{name} is a binary workbook (.xlsb). Save it as .xlsx.")
    merges = None
    # Libraries that compute no formulas write 0 for each result, and ask for them all to be computed on opening.
    is_stale = "xl/workbook.xml" in archive.namelist() and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    for member in archive.infolist():
        with archive.open(member) as stream:
            if member.filename == "content.xml":
                sheets = _OpenDocument()
                sheets.scan(stream)
                extents, merges = list(sheets.extents.values()), sheets.merges
            else:
                extents = [_excel_extent(name, stream, is_stale)]
        for n_rows, n_columns in extents:
            check_extent(name, n_rows, n_columns, member.file_size, limits)
    return merges


def _excel_extent(name: str, stream: IO[bytes], is_stale: bool) -> tuple[int, int]:
    """Find the last filled row and column. The size that a sheet declares also counts cells with only a style."""
    n_rows, n_columns, rest = 0, 0, b""
    while block := stream.read(_BLOCK_BYTES):
        text, rest = rest + block, block[-1000:]
        pattern = _PLACEHOLDER if is_stale and not _RESULT.search(text) else _UNCOMPUTED
        if b"</f>" in text and (formula := pattern.search(text) or _UNCOMPUTED.search(text)):
            raise InputError(
                f"{name} has a formula with no saved result, in cell {formula[1].decode()}. "
                "Open the workbook in a spreadsheet program and save it again."
            )
        cells = pl.Series([text.decode("latin-1")]).str.extract_all(_FILLED_CELL)[0]
        places = cells.str.extract_groups(r"""\sr=["']([A-Za-z]+)(\d+)""").struct.unnest()
        n_rows = max(n_rows, 0, *map(int, places["2"].unique()))
        n_columns = max(n_columns, 0, *map(_column_number, places["1"].unique()))
    return n_rows, n_columns


def _column_number(letters: str) -> int:
    """Turn A into 1 and AA into 27."""
    return sum(26**power * (int(letter, 36) - 9) for power, letter in enumerate(reversed(letters)))


@dataclass
class _OpenDocument:
    """A walk over the rows and cells of an OpenDocument workbook, which may each stand for many."""

    extents: dict[str, tuple[int, int]] = field(default_factory=dict)
    merges: dict[str, list[Merge]] = field(default_factory=lambda: defaultdict(list))
    sheet: str = ""
    n_rows: int = 0
    n_columns: int = 0

    def scan(self, stream: IO[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._enter
        parser.ParseFile(stream)

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        def count(what: str) -> int:
            return int(attributes.get(f"table:number-{what}", 1))

        if tag == "table:table":
            self.sheet, self.n_rows = attributes.get("table:name", ""), 0
        elif tag == "table:table-row":
            self.n_rows, self.n_columns = self.n_rows + count("rows-repeated"), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            self.n_columns += count("columns-repeated")
            if any(key.startswith("office:") for key in attributes):
                self.extents[self.sheet] = self.n_rows, max(self.n_columns, self.extents.get(self.sheet, (0, 0))[1])
            first = self.n_rows - 1, self.n_columns - 1
            last = first[0] + count("rows-spanned") - 1, first[1] + count("columns-spanned") - 1
            if last != first:
                self.merges[self.sheet].append((first, last))
