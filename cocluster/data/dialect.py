"""How a delimited file is laid out: its separator and its header."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from cocluster.data.numerals import MISSING
from cocluster.errors import InputError

# In a tie the first wins: a comma inside fields is common, and a tab is not.
_SEPARATORS = "\t;,|"
_NUMBER = re.compile(r"[+\-−]?[\d.,]+([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Dialect:
    """A file's separator, a unique name for each field of its rows, and the lines above and through its header."""

    separator: str
    names: tuple[str, ...]
    n_title_lines: int
    n_head_lines: int


def guess_dialect(name: str, lines: list[str]) -> Dialect:
    """Find the separator and the header from the first lines of the file called `name`."""
    if not any(line.strip() for line in lines):
        raise InputError(f"{name} is empty.")
    separator = max(_SEPARATORS, key=lambda separator: _n_even_rows(lines, separator))
    if not _n_even_rows(lines, separator):
        separator = " "
    rows = [row for row in _split(lines, separator) if any(row.cells)]
    body = rows[len(rows) // 2 :]
    width = max((row.width for row in body), default=0)
    if width < 2:
        raise InputError(f"{name} is not a table: no commas, semicolons or tabs divide its rows into columns.")
    n_fields = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    width = min(width, n_fields)
    pairs = zip(rows, [*rows[1:], None], strict=True)
    header = next((row for row, below in pairs if _is_header(row, below, width)), rows[0])
    cells = header.cells
    if len(cells) == n_fields - 1 and header.width == width - 1:  # R writes no name over its row names
        cells = ["", *cells]
    cells = cells + [""] * (n_fields - len(cells))
    return Dialect(separator, _unique_names(cells), header.start, header.end)


@dataclass(frozen=True)
class _Row:
    """The cells of the lines from `start` up to `end`."""

    cells: list[str]
    start: int
    end: int

    @property
    def width(self) -> int:
        """The number of fields, up to the last that is filled."""
        return max((i + 1 for i, cell in enumerate(self.cells) if cell), default=0)

    @property
    def n_filled(self) -> int:
        """The number of fields that are not blank."""
        return sum(map(bool, self.cells))


def _split(lines: list[str], separator: str) -> list[_Row]:
    """Split lines into rows. A quoted field may span lines."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows: list[_Row] = []
    for cells in reader:
        rows.append(_Row([cell.strip() for cell in cells], rows[-1].end if rows else 0, reader.line_num))
    return rows


def _n_even_rows(lines: list[str], separator: str) -> int:
    """Count the rows that a separator cuts into the usual number of fields; 0 if that number is one."""
    widths = Counter(len(row.cells) for row in _split(lines, separator) if len(row.cells) > 1)
    return max(widths.values(), default=0)


def _is_header(row: _Row, below: _Row | None, width: int) -> bool:
    """Tell the header from a title. It names all columns but perhaps one, and no fuller row of words follows it."""
    if row.n_filled < max(2, width - 1) or row.cells[0].startswith("# "):
        return False
    if row.n_filled >= width or below is None:
        return True
    return any(_NUMBER.fullmatch(cell) or cell.lower() in MISSING for cell in below.cells[1:width])


def _unique_names(cells: list[str]) -> tuple[str, ...]:
    """Name a blank header cell by its position, and number those that repeat."""
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, start=1):
        name = cell or f"unnamed {position}"
        while name in names:
            name = f"{name} ({position})"
        names[name] = None
    return tuple(names)
