"""Files that hold a tensor as it is."""

from pathlib import Path
from tokenize import TokenError

import numpy as np
import xarray as xr

from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits
from cocluster.tensor import labelled


def read_npy(path: Path, options: ReadOptions, limits: Limits) -> xr.DataArray:
    """Read a NumPy file. It is mapped first, which reads only its header and cannot unpickle anything."""
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError, TokenError):
        raise InputError(
            f"{path.name} is not a whole NumPy array of numbers: it is damaged or cut short, or holds Python objects. "
            "Save it again with numpy.save(name, array.astype(float))."
        ) from None
    names = options.modes or [f"mode {n + 1}" for n in range(mapped.ndim)]
    if len(names) != mapped.ndim:
        raise InputError(f"{path.name} has {mapped.ndim} modes, but {len(names)} names were given.")
    limits.check_shape(dict(zip(names, mapped.shape, strict=True)))
    limits.check_unpacked(path.name, mapped.nbytes)
    x = labelled(xr.DataArray(np.array(mapped, order="C"), dims=names, attrs={"notes": []}))
    if (infinite := np.isinf(x.values)).any():
        position = np.unravel_index(infinite.argmax(), x.shape)
        place = ", ".join(f"{name} = {i + 1}" for name, i in zip(names, position, strict=True))
        raise InputError(f"{path.name} has an infinite value at {place} (counting from 1). Use NaN if it is missing.")
    if np.isnan(x.values).all():
        raise InputError(f"Every value in {path.name} is missing.")
    return x.assign_coords({name: x[name].values.astype(str).astype(object) for name in names})
