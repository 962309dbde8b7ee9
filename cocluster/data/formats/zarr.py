"""Zarr stores, of one array or written by xarray. A store is a folder, so it is never an upload."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from cocluster.data.formats.arrays import Axis, Stored, load_tensor, open_arrays
from cocluster.data.formats.netcdf import AS_STORED, variables_of
from cocluster.data.formats.opened import Opened
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits


def open_zarr(path: Path, options: ReadOptions, limits: Limits) -> Opened:
    """Read the store's array, or one variable from any group with its coordinates."""
    try:
        import zarr
    except ModuleNotFoundError:
        raise InputError(f'{path.name} is a Zarr store. To read it, run pip install ".[dask]" in the clone.') from None

    _check_codecs(path)
    if isinstance(root := zarr.open(path, mode="r"), zarr.Array):
        return Opened("Zarr", (), None, load_tensor(path.name, _stored(root), options, limits))
    with ExitStack() as stack:
        groups = xr.open_groups(path, engine="zarr", consolidated=False, **AS_STORED)
        return open_arrays("Zarr", path.name, variables_of(groups, stack), options, limits)


def _stored(array: Any) -> Stored:
    axes = [Axis(name or "") for name in getattr(array.metadata, "dimension_names", None) or ()]
    return Stored(array.shape, array.nbytes, lambda at=...: np.asarray(array[at]), axes=axes.copy, chunks=array.chunks)


def _check_codecs(path: Path) -> None:
    """Refuse the codec that would unpickle a chunk."""
    for file in (*path.rglob(".zarray"), *path.rglob("zarr.json")):
        fields = json.loads(file.read_bytes())
        if "pickle" in json.dumps([fields.get(key) for key in ("filters", "compressor", "codecs")]).lower():
            raise InputError(f"{path.name} holds Python objects, which are never loaded. Save numbers and text only.")
