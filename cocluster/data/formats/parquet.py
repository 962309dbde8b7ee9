"""Parquet files as tables."""

import json
from pathlib import Path

import polars as pl

from cocluster.data.formats.opened import Opened
from cocluster.data.formats.table import Column, NumberColumn, Table, TextColumn
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError, listing
from cocluster.limits import Limits

_CELL_BYTES = 8
_MAX_CELLS_AS_TEXT = 500_000
_SAMPLE_ROWS = 200_000
_MAX_FRACTIONAL_LABELS = 20_000


def open_parquet(path: Path, options: ReadOptions, limits: Limits) -> Opened:
    """Read every column that holds one value a row. Rows count from 1, as there is no header row."""
    scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
    schema = scan.collect_schema()
    unfit = [name for name, dtype in schema.items() if dtype.is_nested() or dtype == pl.Binary]
    # pandas writes its index last, though it stands first in the table.
    index = json.loads(pl.read_parquet_metadata(path.resolve()).get("pandas", "{}")).get("index_columns", [])
    names = sorted((name for name in schema if name not in unfit), key=lambda name: name not in index)
    n_rows = scan.select(pl.len()).collect().item()
    if not n_rows or not names:
        raise InputError(f"{path.name} has no rows, or no column of numbers or text.")
    limits.check_unpacked(path.name, n_rows * len(names) * _CELL_BYTES)
    text_bytes = scan.select(pl.col(pl.String).str.len_bytes().cast(pl.UInt64).sum()).collect(engine="streaming")
    limits.check_unpacked(path.name, sum(column.item() for column in text_bytes))
    frame = scan.select(pl.selectors.by_name(names)).collect()
    is_large = n_rows * len(names) > _MAX_CELLS_AS_TEXT
    columns = tuple(_column(cells, is_large, options) for cells in frame if cells.null_count() < n_rows)
    notes = (f"Columns of lists, records or bytes were not used: {listing(unfit)}.",) if unfit else ()
    return Opened("Parquet", (), None, Table(path.name, columns, n_rows, first_row=1, notes=notes))


def _column(cells: pl.Series, is_large: bool, options: ReadOptions) -> Column:
    """Keep a column as text, so that it can be a mode, unless it holds the measurements of a large table."""
    name, cells = cells.name, cells.alias("cells")  # Polars takes some names for patterns
    if is_large and name not in (options.modes or ()) and _is_measured(cells):
        return NumberColumn(name, cells.cast(pl.Float64).to_numpy())
    texts = _texts(cells).cast(pl.Categorical(pl.Categories.random()))
    return TextColumn.of(name, texts, "." if cells.dtype.is_numeric() else options.decimal)


def _is_measured(cells: pl.Series) -> bool:
    """Tell whether a column holds fractions too varied to be labels. Whole numbers may be ids."""
    if not cells.dtype.is_float():
        return False
    sample = cells.head(_SAMPLE_ROWS).drop_nans().drop_nulls()
    return bool((sample % 1 != 0).any()) and sample.n_unique() > min(len(sample) // 2, _MAX_FRACTIONAL_LABELS)


def _texts(cells: pl.Series) -> pl.Series:
    """Write cells as a person would, and numbers in full precision."""
    if cells.dtype == pl.Duration:
        return cells.dt.to_string("polars")
    if cells.dtype == pl.Datetime:
        return cells.dt.to_string("%Y-%m-%dT%H:%M:%S%.f").str.strip_suffix("T00:00:00")
    texts = cells.cast(pl.String)
    return texts.str.strip_suffix(".0") if cells.dtype.is_float() else texts
