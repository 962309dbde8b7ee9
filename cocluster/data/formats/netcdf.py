"""NetCDF 3 and 4, through xarray."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from cocluster.data.formats.arrays import Axis, Stored, open_arrays
from cocluster.data.formats.hdf5 import data_sets, n_bytes, self_contained
from cocluster.data.formats.opened import Opened
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits

# What NetCDF puts in a cell that was never written, where a variable states no fill value of its own.
_DEFAULT_FILL = {"f4": 9.969209968386869e36, "f8": 9.969209968386869e36, "i2": -32767, "i4": -2147483647}
_DEFAULT_FILL |= {"i8": -9223372036854775806, "u4": 4294967295, "u8": 18446744073709551614}
_AS_STORED: dict[str, Any] = dict.fromkeys(
    ("mask_and_scale", "decode_times", "decode_timedelta", "decode_coords", "create_default_indexes"), False
)


def open_netcdf(path: Path, options: ReadOptions, limits: Limits) -> Opened:
    """Read one variable, from any group, with its coordinates."""
    with ExitStack() as stack:
        stream = stack.enter_context(path.open("rb"))
        signature = stream.read(4)
        stream.seek(0)
        if signature == b"CDF\x05":
            raise InputError(f"{path.name} is in the CDF-5 format. Save it as NetCDF-4: nccopy -k nc4 old.nc new.nc")
        if signature.startswith(b"CDF"):
            groups = {"/": xr.open_dataset(path.resolve(), engine="scipy", **_AS_STORED)}
        else:
            with self_contained(path) as file:
                limits.check_unpacked(path.name, sum(map(n_bytes, data_sets(file).values())))
            groups = xr.open_groups(stream, engine="h5netcdf", phony_dims="sort", **_AS_STORED)
        arrays = {}
        for group, raw in groups.items():
            decoded = _decode(stack.enter_context(raw))
            for key, x in decoded.data_vars.items():
                stored = Stored(x.shape, x.nbytes, x.to_numpy, x.dtype.kind in "biufc", partial(_axes, x, decoded))
                arrays[f"{group}/{key}".lstrip("/")] = stored
        return open_arrays("NetCDF", path.name, arrays, options, limits)


def _decode(raw: xr.Dataset) -> xr.Dataset:
    """Apply fill values and packing."""
    for variable in raw.data_vars.values():
        fill = _DEFAULT_FILL.get(variable.dtype.str[1:])
        if fill and variable.ndim > 1 and not {"_FillValue", "missing_value"} & variable.attrs.keys():
            variable.attrs["_FillValue"] = variable.dtype.type(fill)
    return xr.decode_cf(raw, decode_times=False, decode_timedelta=False, decode_coords="all")


def _axes(x: xr.DataArray, group: xr.Dataset) -> list[Axis]:
    """Take a mode's coordinate as its labels, and the other vectors along it as annotations."""
    axes = []
    for mode in map(str, x.dims):
        vectors = {str(key): _vector(vector) for key, vector in group.variables.items() if vector.dims == (mode,)}
        axes.append(Axis("" if mode.startswith("phony_dim_") else mode, vectors.pop(mode, None), vectors))
    return axes


def _vector(vector: xr.Variable) -> NDArray[Any]:
    """Read a coordinate. Times become dates where their calendar is the usual one, and else stay numbers."""
    try:
        return np.asarray(xr.coders.CFDatetimeCoder(use_cftime=False).decode(vector).values)
    except (ValueError, OverflowError):
        return vector.values
