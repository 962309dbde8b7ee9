"""Parquet files as tables."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import polars as pl

from cocluster.data.formats.frames import polars_table
from cocluster.data.formats.opened import Opened
from cocluster.data.plan import Revision
from cocluster.data.settings import ReadOptions
from cocluster.limits import Limits

_CELL_BYTES = 8


def open_parquet(path: Path, options: ReadOptions, limits: Limits) -> Opened:
    """Read a table, with the index and the periods that pandas describes beside it."""
    scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
    limits.check_unpacked(path.name, scan.select(pl.len()).collect().item() * len(scan.collect_schema()) * _CELL_BYTES)
    text_bytes = scan.select(pl.col(pl.String).str.len_bytes().cast(pl.UInt64).sum()).collect(engine="streaming")
    limits.check_unpacked(path.name, sum(column.item() for column in text_bytes))
    columns = {cells.name: cells for cells in scan.collect() if cells.null_count() < len(cells)}
    pandas = json.loads(pl.read_parquet_metadata(path.resolve()).get("pandas", "{}"))
    for about in pandas.get("columns", ()):
        if about["numpy_type"].startswith("period[") and (key := about["field_name"]) in columns:
            columns[key] = _periods(columns[key], about["numpy_type"])
    index, notes = {}, []
    for level in pandas.get("index_columns", ()) if columns else ():
        if isinstance(level, dict) and level["name"] not in (None, *columns):  # equal steps are stored as a range
            steps = range(level["start"], level["stop"], level["step"])
            if len(steps) == len(next(iter(columns.values()))):
                index[str(level["name"])] = pl.Series(steps)
                notes.append(Revision(f"The rows are labelled by pandas' index, {level['name']!r}."))
        elif isinstance(level, str) and level in columns:
            index[f"unnamed {len(index) + 1}" if level.startswith("__index_level_") else level] = columns.pop(level)
    table = polars_table(path.name, pl.DataFrame(index | columns), options)
    return Opened("Parquet", (), None, replace(table, n_labels=len(index)).noted(*notes))


def _periods(cells: pl.Series, dtype: str) -> pl.Series:
    """Write periods, which are stored as counts since 1970."""
    counts = cells.ext.storage() if isinstance(cells.dtype, pl.BaseExtension) else cells
    distinct = counts.drop_nulls().unique()
    periods = pd.PeriodIndex.from_ordinals(distinct.to_numpy(), freq=dtype.removeprefix("period[")[:-1])
    return counts.replace_strict(distinct, periods.astype(str).tolist(), return_dtype=pl.String)
