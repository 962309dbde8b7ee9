"""From a file to a labelled tensor."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import TypeAlias

import xarray as xr

from cocluster.data.inspection import inspect_file
from cocluster.data.settings import Aggregate, Layout, ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits

File: TypeAlias = str | PathLike[str]


def read_tensor(
    path: File,
    modes: Sequence[str] | None = None,
    value: str | None = None,
    samples: File | None = None,
    split: str | None = None,
    variable: str | None = None,
    aggregate: Aggregate | None = None,
    *,
    annotations: File | Sequence[File] | None = (),
    layout: Layout | None = None,
    header: bool | None = None,
    ignore: Sequence[str] = (),
    describing: Sequence[str] = (),
    measured: Sequence[str] = (),
    decimal: str | None = None,
    encoding: str | None = None,
    rename: Mapping[str, str] | Sequence[tuple[str, str]] = (),
    order: Sequence[str] = (),
    limits: Limits | None = None,
) -> xr.DataArray:
    """Read a table, a matrix, a workbook or an array. What is not given is guessed.

    Parameters
    ----------
    path : str or path
    modes : sequence of str, optional
        What indexes the tensor, in order: columns of the table, of the sample sheet or of the file's own sample
        metadata. Other names go to the modes that the file leaves unnamed, such as an array's.
    value : str, optional
        The column of values in a long table.
    samples : str or path, optional
        A sample sheet, with a row for each sample of the matrix.
    split : str, optional
        The separator in column names such as ``IFNG_24``, or "none" to keep them whole.
    variable : str, optional
        The sheet or array to read.
    aggregate : {"mean", "median", "sum"}, optional
        How to combine replicates. Without it, two values for one cell are an error that shows them.
    annotations : str, path or sequence of them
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
    tables = [annotations] if isinstance(annotations, str | PathLike) else annotations or ()
    options = ReadOptions.of(
        modes=modes,
        value=value,
        samples=None if samples is None else fspath(samples),
        split=split,
        variable=variable,
        aggregate=aggregate,
        annotations=[fspath(table) for table in tables],
        layout=layout,
        header=header,
        ignore=ignore,
        describing=describing,
        measured=measured,
        decimal=decimal,
        encoding=encoding,
        rename=rename,
        order=order,
    )
    inspection = inspect_file(path, options, limits)
    if inspection.tensor is None:
        raise InputError(inspection.problem)
    return inspection.tensor
