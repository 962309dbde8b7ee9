"""Frames of Polars and pandas as tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl

from cocluster.data.formats.table import Column, NumberColumn, Table, TextColumn
from cocluster.data.formats.text.dialect import unique_names
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError, listing

_MAX_CELLS_AS_TEXT = 500_000
_SAMPLE_ROWS = 200_000
_MAX_FRACTIONAL_LABELS = 20_000
_MAX_LABEL_COLUMNS = 60


def polars_table(name: str, frame: pl.DataFrame, options: ReadOptions, as_text: bool = False) -> Table:
    """Take every column that holds one value a row. Rows count from 1, as there is no header row."""
    unfit = [key for key, dtype in frame.schema.items() if dtype.is_nested() or dtype in (pl.Binary, pl.Object)]
    if not frame.height or len(unfit) == frame.width:
        raise InputError(f"{name} has no rows, or no column of numbers or text.")
    is_large = frame.height * frame.width > _MAX_CELLS_AS_TEXT and not as_text
    columns = tuple(
        _column(cells, is_large, n >= _MAX_LABEL_COLUMNS, options)
        for n, cells in enumerate(frame)
        if cells.name not in unfit
    )
    notes = (f"Columns of lists, records or bytes were not used: {listing(unfit)}.",) if unfit else ()
    return Table(name, columns, frame.height, first_row=1, notes=notes)


def pandas_table(name: str, frame: pd.DataFrame, options: ReadOptions, as_text: bool = False) -> Table:
    """Take a frame's index, unless it only numbers the rows, and its columns, which may have several levels."""
    index = _levels(frame.index)
    # Unnamed numbers label the rows of a matrix, and the samples of a sheet. Beside labels they are left from sorting.
    is_alone = as_text or all(dtype.kind in "iuf" for dtype in frame.dtypes)
    is_position = frame.index.equals(pd.RangeIndex(len(frame))) or not is_alone
    if list(frame.index.names) == [None] and frame.index.dtype.kind in "iu" and is_position:
        index = index.iloc[:, :0]
    levels = [_texts(_series(level)).fill_null("") for _, level in _levels(frame.columns).items()]
    headings = ["" if own is None else str(own) for own in frame.index.names][: index.shape[1]]
    headings += [" ".join(cells).strip() for cells in zip(*levels, strict=True)]
    names = unique_names(headings)
    cells = [_series(column) for part in (index, frame) for _, column in part.items()]
    table = polars_table(name, pl.DataFrame(dict(zip(names, cells, strict=True))), options, as_text)
    table = replace(table, headings=dict(zip(names, headings, strict=True)))
    table = replace(table, n_labels=index.shape[1])
    if len(levels) == 1:
        return replace(table, columns_name=str(frame.columns.name or "column"))
    about = {
        str(own or f"part {n}"): dict(zip(names[index.shape[1] :], level, strict=True))
        for n, (own, level) in enumerate(zip(frame.columns.names, levels, strict=True), start=1)
    }
    return replace(table, about=about)


def _levels(index: pd.Index) -> pd.DataFrame:
    """Return a column for each level, whatever their names."""
    return pd.DataFrame({n: index.get_level_values(n) for n in range(index.nlevels)})


def _series(column: pd.Series) -> pl.Series:
    """Convert a column without pyarrow, which is not a dependency."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufMm":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    codes, distinct = column.factorize()
    texts = pl.Series([str(label) for label in distinct], dtype=pl.String)
    return texts.gather(pl.Series(codes).replace(-1, None))


def _column(cells: pl.Series, is_large: bool, is_far: bool, options: ReadOptions) -> Column:
    """Keep a column as text, so that it can be a mode, unless it holds the measurements of a large table."""
    name, cells = cells.name, cells.alias("cells")  # Polars takes some names for patterns
    if is_large and name not in options.labels and (_is_measured(cells) or (is_far and cells.dtype.is_numeric())):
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
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:  # an hour recurs when the clocks go back
        return cells.dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z")
    if cells.dtype == pl.Datetime:
        return cells.dt.to_string("%Y-%m-%dT%H:%M:%S%.f").str.strip_suffix("T00:00:00")
    texts = cells.cast(pl.String)
    return texts.str.strip_suffix(".0") if cells.dtype.is_float() else texts
