"""NetCDF 3 and 4, through xarray."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from cocluster.data.formats import handover
from cocluster.data.formats.arrays import Axis, Stored, open_arrays, ruled_out
from cocluster.data.formats.hdf5 import data_sets, n_bytes, self_contained
from cocluster.data.formats.opened import Opened
from cocluster.data.plan import Revision
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits

# What NetCDF puts in a cell that was never written, where a variable states no fill value of its own.
_DEFAULT_FILL = {"f4": 9.969209968386869e36, "f8": 9.969209968386869e36, "i2": -32767, "i4": -2147483647}
_DEFAULT_FILL |= {"i8": -9223372036854775806, "u2": 65535, "u4": 4294967295, "u8": 18446744073709551614}
AS_STORED: dict[str, Any] = dict.fromkeys(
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
            groups = {"/": xr.open_dataset(path.resolve(), engine="scipy", **AS_STORED)}
        else:
            with self_contained(path) as file:
                limits.check_unpacked(path.name, sum(map(n_bytes, data_sets(file).values())))
            groups = xr.open_groups(stream, engine="h5netcdf", phony_dims="sort", **AS_STORED)
        carried = stack.enter_context(groups.pop(handover.GROUP, xr.Dataset()))
        return handover.restored(
            open_arrays("NetCDF", path.name, variables_of(groups, stack), options, limits), carried
        )


def variables_of(groups: dict[str, xr.Dataset], stack: ExitStack) -> dict[str, Stored]:
    """Describe the variables of groups that were opened `AS_STORED`. They can be read until the `stack` closes."""
    decoded = {group: _decode(stack.enter_context(raw)) for group, raw in groups.items()}
    return {
        f"{group}/{key}".lstrip("/"): _stored(x, groups[group][key], _inherited(group, decoded), own)
        for group, own in decoded.items()
        for key, x in own.data_vars.items()
    }


def _decode(raw: xr.Dataset) -> xr.Dataset:
    """Apply packing, and the fill values that are stated."""
    return xr.decode_cf(raw, decode_times=False, decode_timedelta=False, decode_coords="all")


def _inherited(group: str, groups: dict[str, xr.Dataset]) -> dict[Any, xr.Variable]:
    """Return the coordinates of the groups above one, the nearest last."""
    above = (groups[str(parent)] for parent in reversed(PurePosixPath(group).parents) if str(parent) in groups)
    return {key: parent.variables[key] for parent in above for key in parent.coords}


def _stored(x: xr.DataArray, raw: xr.DataArray, inherited: dict[Any, xr.Variable], group: xr.Dataset) -> Stored:
    """Describe a variable. With no fill value stated, NetCDF's own marks what was never written; not so in Zarr."""
    fill = None if "_FillValue" in raw.attrs or "chunks" in raw.encoding else _DEFAULT_FILL.get(raw.dtype.str[1:])

    def invalid(at: Any = ...) -> NDArray[np.bool_] | bool:
        return ruled_out(partial(_cells, raw, at), raw.attrs, fill and raw.dtype.type(fill))

    own = {key: v for key, v in inherited.items() if v.ndim == 1 and x.sizes.get(v.dims[0]) == v.size}
    notes = tuple(
        Revision(f"{key!r} is labelled by a group above.") for key in x.dims if key in own and key not in group
    )
    axes = partial(_axes, x, own | dict(group.variables))
    chunks = raw.encoding.get("chunksizes") or raw.encoding.get("chunks") or (1,) * x.ndim
    return Stored(x.shape, x.nbytes, partial(_cells, x), x.dtype.kind in "biufc", axes, invalid, notes, chunks)


def _cells(x: xr.DataArray, at: Any = ...) -> NDArray[Any]:
    return x.variable[at].to_numpy()


def _axes(x: xr.DataArray, variables: dict[Any, xr.Variable]) -> list[Axis]:
    """Take a mode's coordinate as its labels, and the other vectors along it as annotations."""
    axes = []
    for mode in map(str, x.dims):
        vectors = {str(key): _vector(vector) for key, vector in variables.items() if vector.dims == (mode,)}
        axes.append(Axis("" if mode.startswith("phony_dim_") else mode, vectors.pop(mode, None), vectors))
    return axes


def _vector(vector: xr.Variable) -> NDArray[Any]:
    """Read a coordinate. Times become dates where their calendar is the usual one, and else stay numbers."""
    try:
        return np.asarray(xr.coders.CFDatetimeCoder(use_cftime=False).decode(vector).values)
    except (ValueError, OverflowError):
        return vector.values
