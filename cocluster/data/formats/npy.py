"""NumPy's ``.npy`` and ``.npz`` files. Nothing in them is unpickled."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import xarray as xr
from numpy.lib import format as npy
from numpy.typing import NDArray

from cocluster.data.formats.arrays import Stored, load_tensor, open_arrays
from cocluster.data.formats.opened import Opened
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits


def open_npy(path: Path, options: ReadOptions, limits: Limits) -> Opened:
    """Read a file of one array."""
    array = _stored(lambda: path.open("rb"))
    if array is None:
        raise InputError(
            f"{path.name} holds Python objects, which are never loaded. "
            "Save it again with numpy.save(name, array.astype(float))."
        )
    if prod(array.shape) > limits.max_cells and array.is_numeric:
        array = replace(
            array, load=lambda at=...: npy.open_memmap(path.resolve(), "r")[at], chunks=(1,) * len(array.shape)
        )
    return Opened("NumPy", (), None, load_tensor(path.name, array, options, limits))


def open_npz(path: Path, options: ReadOptions, limits: Limits) -> Opened:
    """Read one array of an archive."""
    with ZipFile(path) as archive:
        members = [member for member in archive.namelist() if member.endswith(".npy")]
        found = {member.removesuffix(".npy"): _stored(partial(archive.open, member)) for member in members}
        arrays = {key: array for key, array in found.items() if array is not None}
        pickled = [key for key in found if key not in arrays]
        remark = "{!r} holds Python objects, which are never loaded. Save it with .astype(float) or .astype(str)."
        if pickled and (not arrays or options.variable in pickled):
            raise InputError(f"{path.name}: {remark.format(options.variable or pickled[0])}")
        if {"format", "shape", "data"} <= arrays.keys() and arrays["data"].order < 2:
            raise InputError(f"{path.name} holds a sparse matrix. Save it with numpy.save(name, matrix.toarray()).")
        opened = open_arrays("NumPy", path.name, arrays, options, limits)
    if isinstance(opened.content, xr.DataArray):
        opened.content.attrs["notes"] += map(remark.format, pickled)
    return opened


def _stored(open_bytes: Callable[[], IO[bytes]]) -> Stored | None:
    """Read an array's header alone. None stands for an array of Python objects."""

    def load() -> NDArray[Any]:
        with open_bytes() as stream:
            return npy.read_array(stream, allow_pickle=False)

    with open_bytes() as stream:
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
    return None if dtype.hasobject else Stored(shape, prod(shape) * dtype.itemsize, load, dtype.kind in "biufc")
