"""How a delimited file is laid out: its separator and its header."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from cocluster.data.formats.numerals import MISSING
from cocluster.data.formats.text.headers import has_header, number_in
from cocluster.data.formats.text.levels import Levels, find_levels
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError

# In a tie the first wins: a comma inside fields is common, and a tab is not.
_SEPARATORS = "\t;,|"


@dataclass(frozen=True)
class Dialect:
    """A file's separator, the heading of each field of its rows, and the lines above and through its header.

    `levels` are those of a header of several rows.
    """

    separator: str
    headings: tuple[str, ...]
    n_title_lines: int
    n_head_lines: int
    levels: Levels | None = None

    @property
    def has_header(self) -> bool:
        """Whether the headings come from the file. Otherwise they count from 1."""
        return self.n_head_lines > self.n_title_lines

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A unique name for each field."""
        return unique_names(self.headings if self.has_header else [f"column {n}" for n in self.headings])

    @cached_property
    def keyed_names(self) -> dict[str, str]:
        """Each name under a key that is safe for a frame's column: Polars takes names such as ^a.*$ for patterns."""
        return {str(position): name for position, name in enumerate(self.names)}


def guess_separator(lines: list[str]) -> str:
    """Return the mark that cuts the most lines into equally many fields."""
    counts = {mark: _n_even_rows(lines, mark) for mark in _SEPARATORS if any(mark in line for line in lines)}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else " "


def guess_dialect(name: str, lines: list[str], options: ReadOptions, separator: str | None = None) -> Dialect:
    """Find the header, if there is one, and the separator from the first lines of the file called `name`."""
    if not any(line.strip() for line in lines):
        raise InputError(f"{name} is empty.")
    separator = separator or guess_separator(lines)
    rows = [row for row in _split(lines, separator) if any(row.cells)]
    body = rows[len(rows) // 2 :]
    width = max((row.width for row in body), default=0)
    if width < 2:
        raise InputError(f"{name} is not a table: no commas, semicolons or tabs divide its rows into columns.")
    n_fields = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    width = min(width, n_fields)
    pairs = zip(rows, [*rows[1:], None], strict=True)
    header = next((row for row, below in pairs if _is_header(row, below, width)), rows[0])
    cells, headed = header.cells, options.header
    if headed is not False and options.header_rows != 1:
        at, grid = rows.index(header), [(row.cells + [""] * width)[:width] for row in rows]
        # Names of groups, each above the first of its columns, pass for a title.
        for top in (at, at - 1)[: at + 1]:
            if levels := find_levels(name, grid[top:], options.header_rows):
                headings = (*levels.headings, *[""] * (n_fields - width))
                return Dialect(separator, headings, rows[top].start, rows[top + levels.n_lines - 1].end, levels)
    n_fields = max(n_fields, header.width)
    # R writes no name over its row names.
    if len(cells) == n_fields - 1 and header.width == width - 1 and headed is not False:
        cells, headed = ["", *cells], True
    cells = (cells + [""] * n_fields)[:n_fields]
    if headed is None:
        headed = has_header(name, cells[:width], [row.cells for row in rows if row.start > header.start])
    if not headed:
        return Dialect(separator, tuple(str(n + 1) for n in range(n_fields)), header.start, header.start)
    return Dialect(separator, tuple(cells), header.start, header.end)


@dataclass(frozen=True)
class _Row:
    """The cells of the lines from `start` up to `end`."""

    cells: list[str]
    start: int
    end: int

    @cached_property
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
    # A title is short. A row that spans the table, or holds numbers, is part of it even if it has gaps.
    is_part = row.width >= width or sum(number_in(cell) is not None for cell in row.cells) > 1
    n_needed = width // 2 + 1 if is_part else width - 1
    if row.n_filled < max(2, n_needed) or row.cells[0].startswith("# "):
        return False
    if row.n_filled >= width or below is None or (not row.cells[0] and row.n_filled == width - 1):
        return True
    return any(number_in(cell) is not None or cell.lower() in MISSING for cell in below.cells[1:width])


def unique_names(cells: Sequence[str]) -> tuple[str, ...]:
    """Name a blank header cell by its position, and number those that repeat."""
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, start=1):
        name = cell or f"unnamed {position}"
        while name in names:
            name = f"{name} ({position})"
        names[name] = None
    return tuple(names)
