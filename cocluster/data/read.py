"""From a file to a labelled tensor."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias

import pandas as pd
import polars as pl
import xarray as xr

from cocluster.data.inspection import inspect_file
from cocluster.data.plan import Plan
from cocluster.data.settings import Absent, Aggregate, BelowLimit, Layout, ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits

Table: TypeAlias = str | PathLike[str] | pd.DataFrame | pl.DataFrame


def read_tensor(
    path: Any,
    modes: Sequence[str] | None = None,
    value: str | None = None,
    samples: Table | None = None,
    split: str | None = None,
    variable: str | None = None,
    aggregate: Aggregate | None = None,
    *,
    annotations: Table | Sequence[Table] | None = (),
    layout: Layout | None = None,
    header: bool | None = None,
    ignore: Sequence[str] = (),
    describing: Sequence[str] = (),
    measured: Sequence[str] = (),
    decimal: str | None = None,
    encoding: str | None = None,
    rename: Mapping[str, str] | Sequence[tuple[str, str]] = (),
    order: Sequence[str] = (),
    where: Mapping[str, Any] | Sequence[Any] = (),
    bins: Mapping[str, int | Sequence[float]] | Sequence[Any] = (),
    min_samples: int | None = None,
    absent: Absent | None = None,
    below_limit: BelowLimit | None = None,
    pool: bool | None = None,
    header_rows: int | None = None,
    plan: Plan | Mapping[str, Any] | None = None,
    limits: Limits | None = None,
) -> xr.DataArray:
    """Read a table, a matrix, a workbook or an array. What is not given is guessed.

    Parameters
    ----------
    path : str, path, DataFrame or AnnData
        A path is that of a file, a Zarr store, or a folder with a file a slice or with 10x Genomics' three.
        An array that is past the limit on cells in memory is mapped from the disk.
    modes : sequence of str, optional
        What indexes the tensor, in order: columns of the table, of the sample sheet or of the file's own sample
        metadata. Other names go to the modes that the file leaves unnamed, such as an array's.
    value : str, optional
        The column of values in a long table.
    samples : str, path or DataFrame, optional
        A sample sheet, with a row for each sample of the matrix.
    split : str, optional
        The separator in column names such as ``IFNG_24``, or "none" to keep them whole.
    variable : str, optional
        The sheet or array to read.
    aggregate : {"mean", "median", "sum", "count"}, optional
        How to combine replicates. Without it, two values for one cell are an error that shows them. "count" counts
        the rows of a table that has no values.
    annotations : str, path, DataFrame or sequence of them
        Tables that describe the labels of a mode.
    layout : {"long", "wide", "slices"}, optional
    header : bool, optional
        Whether the first row names the columns.
    ignore, describing, measured : sequence of str
        Columns to leave out, columns that are neither modes nor values, and columns of a wide table that are values.
    decimal : {".", ","}, optional
        The decimal mark of the values.
    encoding : str, optional
        The encoding of the text, by Python's name for it.
    rename : dict or pairs of str
        New names for modes, by their names as read.
    order : sequence of str
        The modes, by their names as read, in the order wanted. Those that are not listed follow.
    where : dict
        For some columns, the label or labels of the samples (or a table's rows) to keep.
    bins : dict
        For some columns of numbers, the edges of the bins that replace them, or a number of bins of equal size.
    min_samples : int, optional
        A cell with fewer values is missing. By default 10 for single cells, and otherwise 1.
    absent : {"missing", "zero"}, optional
        What a combination of labels is that the file does not give. By default missing, but zero if rows are counted.
    below_limit : {"half", "limit", "zero", "missing"}, optional
        What cells such as ``<0.64`` become.
    pool : bool, optional
        Whether to combine replicates even if they differ in a column that describes their subject.
    header_rows : int, optional
        How many rows name the columns.
    plan : dict, optional
        The plan that a saved analysis stores. With it, nothing is guessed.
    limits : Limits, optional
        By default, those that the environment sets.

    Returns
    -------
    DataArray of order 2 to 6
        NaN marks a missing cell. Labels are text. Columns that describe a mode are further coordinates of it.
        ``attrs["notes"]`` lists what is worth knowing about how the file was read.

    Raises
    ------
    InputError
        If the file is unreadable, ambiguous or past a limit. The message names the file but not its folder.
    """
    given = {name: value for name, value in locals().items() if name in ReadOptions.model_fields}
    tables = (
        [annotations] if isinstance(annotations, str | PathLike | pd.DataFrame | pl.DataFrame) else annotations or ()
    )
    sides = {f"table {n}": table for n, table in enumerate(tables)}
    given |= {"samples": None if samples is None else "samples", "annotations": [*sides]}
    inspection = inspect_file(path, ReadOptions.of(**given), limits, side_files=sides | {"samples": samples})
    if inspection.tensor is None:
        raise InputError(inspection.problem)
    return inspection.tensor
