"""What a reader of a file format hands over, and the choice among a file's arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import polars as pl
import xarray as xr

from cocluster.data.formats.matrix import Matrix
from cocluster.data.formats.table import Table
from cocluster.errors import InputError, listing
from cocluster.tensor import shape_text

Grid: TypeAlias = pl.DataFrame
"""Every cell of a sheet as text, from A1 on, with no header taken. A blank cell is the empty text."""
Sheets: TypeAlias = dict[str, Grid]
Shape: TypeAlias = tuple[int, ...]

Content: TypeAlias = xr.DataArray | Matrix | Table

_N_SHOWN = 12


@dataclass(frozen=True, eq=False)
class Slices:
    """The sheets of a workbook or the files of an archive, by their names. `mode` is "sheet" or "file"."""

    name: str
    mode: str
    parts: dict[str, Content]


@dataclass(frozen=True, eq=False)
class Opened:
    """A file's content, before any layout is guessed.

    Attributes
    ----------
    format : str
        The format's name, for people.
    variables : tuple of str
        The sheets or arrays to choose among.
    variable : str or None
        The one that was read. None if all sheets were, or if there is nothing to choose.
    content : DataArray, Matrix, Table, Slices, dict of str to DataFrame, or None
        None if `problem` is set.
    problem : str
        Why `variable` has to be chosen first.
    encoding, doubt : str
        That of a text file and, if it was only assumed, words that say so.
    notes : tuple of str
    """

    format: str
    variables: tuple[str, ...]
    variable: str | None
    content: Content | Slices | Sheets | None
    problem: str = ""
    encoding: str = ""
    doubt: str = ""
    notes: tuple[str, ...] = ()


def check_variable(name: str, variable: str | None, variables: Sequence[str], kind: str) -> None:
    """Refuse the choice of a sheet or an array that the file lacks."""
    if variable is not None and variable not in variables:
        raise InputError(f"{name} has no {kind} {variable!r}. It has: {listing(variables, 30) or 'none'}.")


def shapes_text(shapes: Mapping[str, Shape]) -> str:
    """Name the first few arrays with their shapes.

    >>> shapes_text({"X": (5, 201, 61), "y": (5, 3)})
    "'X' (5 × 201 × 61), 'y' (5 × 3)"
    """
    shown = ", ".join(f"{key[:60]!r} ({shape_text(shapes[key]) or 'one value'})" for key in list(shapes)[:_N_SHOWN])
    return shown if len(shapes) <= _N_SHOWN else f"{shown} and {len(shapes) - _N_SHOWN:,} more"
