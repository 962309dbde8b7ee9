"""From a file to a labelled tensor: file, table of cells, roles of its columns, tensor."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import xarray as xr

from cocluster.data.arrays import read_npy
from cocluster.data.assemble import assemble
from cocluster.data.delimited import read_delimited
from cocluster.data.roles import guess_roles
from cocluster.data.settings import Aggregate, ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits

_OTHER_FORMATS = re.compile(
    r"\.(bz2|gct|gmt|h5|h5ad|hdf5|json|mat|nc|npz|ods|parquet|pdf|pickle|pkl|png|rds|tns|xls[mx]?|xz|zip)"
)


def read_tensor(
    path: str | PathLike[str],
    modes: Sequence[str] | None = None,
    value: str | None = None,
    *,
    aggregate: Aggregate | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    limits: Limits | None = None,
) -> xr.DataArray:
    """Read a long CSV or TSV file, which may be gzipped, or a NumPy ``.npy`` file. What is not given is guessed.

    Parameters
    ----------
    path : str or path
    modes : sequence of str, optional
        The columns that index the tensor, in order. For ``.npy``, names for its modes.
    value : str, optional
        The column of values.
    aggregate : {"mean", "median", "sum"}, optional
        How to combine replicates. Without it, two rows for one cell are an error that shows them.
    decimal : {".", ","}, optional
        The decimal mark of the values.
    encoding : str, optional
        The encoding of the text, by Python's name for it.
    limits : Limits, optional
        By default, those that the environment sets.

    Returns
    -------
    DataArray of order 2 to 6
        NaN marks a missing cell. Labels are text, in natural order. Columns that describe a mode are further
        coordinates of it. ``attrs["notes"]`` lists what is worth knowing about how the file was read.

    Raises
    ------
    InputError
        If the file is unreadable, ambiguous or past a limit. The message names the file but not its folder.
    """
    options = ReadOptions.of(modes=modes, value=value, aggregate=aggregate, decimal=decimal, encoding=encoding)
    path = Path(path)
    try:
        return _read(path, options, limits or Limits())
    except OSError as error:
        raise InputError(f"{path.name} cannot be opened: {error.strerror}.") from None


def _read(path: Path, options: ReadOptions, limits: Limits) -> xr.DataArray:
    """Choose the reader by the file's name."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".npy":
        return read_npy(path, options, limits)
    if _OTHER_FORMATS.fullmatch(suffix):
        raise InputError(f"{path.name} is a {suffix} file. Save it as a long CSV or TSV file, or as .npy.")
    table = read_delimited(path, options, limits)
    return assemble(table, guess_roles(table, options), options.aggregate, limits)
