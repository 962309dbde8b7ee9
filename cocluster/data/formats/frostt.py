"""FROSTT's sparse text: a line for each cell that is not zero, with its indices from 1 and then its value."""

from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from cocluster.data.formats.arrays import Stored, check_cells, load_tensor, naming
from cocluster.data.formats.numerals import parse_numbers
from cocluster.data.formats.opened import Opened
from cocluster.data.formats.text.source import open_text
from cocluster.data.plan import Revision
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits
from cocluster.tensor import MAX_ORDER, MIN_ORDER

_BLOCK_CHARACTERS = 1 << 22
_N_SIZE_LINES = 4


def is_sptensor(head: list[str]) -> bool:
    """Tell whether these are the first lines of Tensor Toolbox's text, which has its size above lines like FROSTT's."""
    return bool(head) and head[0].strip() == "sptensor"


def open_frostt(path: Path, options: ReadOptions, limits: Limits) -> Opened:
    """Read a file that may be gzipped. Reading stops at the first block of lines that passes the limit on cells."""
    blocks, bounds = [], []
    with open_text(path, options.encoding, limits) as text:
        size = _size(path.name, text)
        for block in _blocks(path.name, text, _N_SIZE_LINES if size else 0):
            indices = block.drop("line", "value")
            blocks.append(block)
            bounds += [indices.min().row(0), indices.max().row(0)]
            bounds += [size[:-1]] if len(size) == indices.width + 1 else []
            first = min(1, *map(min, bounds))
            shape = tuple(max(mode) + 1 - first for mode in zip(*bounds, strict=True))
            with naming(path.name):
                check_cells(shape, limits)
    if not blocks:
        raise InputError(f"{path.name} lists no cells.")
    if size and (*shape, sum(map(len, blocks))) != size:
        raise InputError(f"{path.name} is cut short or damaged: its cells do not fit the size in its first lines.")
    cells = _combine(path.name, pl.concat(blocks), indices.columns, options)
    values = np.zeros(shape)
    values[tuple(cells[mode].to_numpy() - first for mode in indices.columns)] = cells["value"].to_numpy()
    x = load_tensor(path.name, Stored(shape, 0, lambda: values), options, limits)
    if first == 0:
        x.attrs["notes"].append("The file's indices count from 0. The labels count from 1.")
    if len(cells) < sum(map(len, blocks)):
        x.attrs["notes"].append(f"Lines for the same cell were combined by their {options.aggregate}.")
    if len(cells) < x.size:
        x.attrs["notes"].append(f"No line gives {x.size - len(cells):,} of the {x.size:,} cells. They are zero.")
    if size:
        x.attrs["notes"].append(Revision("The lines are the cells of a sparse tensor."))
    return Opened("Tensor Toolbox text" if size else "FROSTT", (), None, x)


def _size(name: str, text: TextIO) -> tuple[int, ...]:
    """Read the shape and the number of cells that Tensor Toolbox states, or else return to the start."""
    head = [text.readline(_BLOCK_CHARACTERS).lstrip("\ufeff") for _ in range(_N_SIZE_LINES)]
    if not is_sptensor(head):
        text.seek(0)
        return ()
    if not all(map(str.isdecimal, size := "".join(head[2:]).split())) or len(size) <= MIN_ORDER:
        raise InputError(f"Lines 3 and 4 of {name} should give its shape and its number of cells.")
    return tuple(map(int, size))


def _blocks(name: str, text: TextIO, n_read: int) -> Iterator[pl.DataFrame]:
    """Parse many lines at a time into their number, a column a mode, and the value."""
    order = 0
    while lines := text.readlines(_BLOCK_CHARACTERS):
        rows = pl.DataFrame({"text": lines}).with_row_index("line", n_read + 1)
        rows = rows.with_columns(fields=pl.col("text").str.replace("#.*|\ufeff", "").str.extract_all(r"\S+"))
        rows = rows.filter(pl.col("fields").list.len() > 0)
        n_read += len(lines)
        if len(rows):
            order = order or min(max(len(rows["fields"][0]) - 1, MIN_ORDER), MAX_ORDER)
            yield _parse(name, rows, order)


def _parse(name: str, rows: pl.DataFrame, order: int) -> pl.DataFrame:
    """Convert the fields, and refuse the first line that is not `order` indices and a finite or missing value."""
    fields = rows["fields"].list
    indices = {f"mode {n + 1}": fields.get(n, null_on_oob=True).cast(pl.Int64, strict=False) for n in range(order)}
    cells = pl.DataFrame({"line": rows["line"], **indices, "value": parse_numbers(fields.last(), ".")})
    valid = cells.select(pl.all_horizontal(pl.col(*indices) >= 0, ~pl.col("value").is_infinite())).to_series()
    for line, text, _ in rows.filter(~valid.fill_null(False) | (fields.len() != order + 1)).head(1).rows():
        raise InputError(f"{name}, line {line:,}: {text.strip()[:60]!r} is not {order} indices and a finite value.")
    return cells


def _combine(name: str, cells: pl.DataFrame, modes: list[str], options: ReadOptions) -> pl.DataFrame:
    """Leave one row for each cell."""
    if options.aggregate:
        value = getattr(pl.col("value").drop_nans(), options.aggregate)()
        return cells.group_by(modes).agg(pl.when(pl.col("value").is_not_nan().any()).then(value))
    repeats = cells.filter(pl.struct(modes).is_duplicated()).sort(*modes, "line")
    if len(repeats):
        raise InputError(
            f"{name}, lines {repeats['line'][0]:,} and {repeats['line'][1]:,} give the same cell. "
            "Choose how to aggregate replicates (mean, median or sum)."
        )
    return cells
