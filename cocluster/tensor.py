"""What counts as a tensor, and how its labels are found."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from cocluster.errors import InputError, TooLargeError, listing

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Tensor: TypeAlias = NDArray[Any] | xr.DataArray | pd.DataFrame
Progress: TypeAlias = Callable[[float, str], None]
"""Called with the share of the work done and a few words on the step. An exception raised in it stops the work."""

MIN_ORDER, MAX_ORDER = 2, 6
TAXON_NAME = "taxon name"
_READ = "read_tensor makes a tensor from a file, a long table or an AnnData."


def values_of(x: Tensor) -> Floats:
    """Return the cells for a method that needs them all at hand."""
    check_loadable(cells := cells_of(x))
    return np.asarray(cells)


def check_loadable(cells: Any, what: str = "This method") -> None:
    """Refuse a mapped file or a Dask array that is past the limit on the cells in memory."""
    if is_in_memory(cells):
        return
    from cocluster.limits import Limits

    if cells.size > (most := Limits().max_cells):
        raise TooLargeError(
            f"{what} cannot work on the chunks of a tensor, and {shape_text(cells.shape)} is too large to load: the "
            f"limit is {most:,} cells (COCLUSTER_MAX_CELLS). Keep fewer labels, or raise the limit."
        )


def is_in_memory(cells: Any) -> bool:
    """Tell whether an array is neither mapped from a file nor Dask's."""
    return isinstance(cells, np.ndarray) and mapping_of(cells) is None


def mapping_of(cells: Any) -> np.memmap | None:
    """Return the whole mapped file of which an array is a view, if it is one."""
    mapping = None
    while isinstance(cells, np.ndarray):
        mapping, cells = cells, cells.base
    return mapping if isinstance(mapping, np.memmap) and cells is not None else None


def cells_of(x: Tensor) -> Floats:
    """Return the cells as float32 or float64, NaN where missing, without a copy where they already are.

    A Dask array stays one.
    """
    x = _unframed(x)
    values: Any = x.data if isinstance(x, xr.DataArray) else x
    is_lazy = hasattr(values, "dask")
    values = values if is_lazy else np.asanyarray(values)
    if values.dtype.kind not in "biuf":
        raise InputError(f"A tensor holds real numbers; this one holds values of type {values.dtype}.")
    if not MIN_ORDER <= values.ndim <= MAX_ORDER:
        raise InputError(f"A tensor needs {MIN_ORDER} to {MAX_ORDER} modes; this one has {values.ndim}.")
    if values.size == 0:
        raise InputError(f"The tensor is empty: its shape is {shape_text(values.shape)}.")
    if values.dtype not in (np.float32, np.float64):
        values = values.astype(np.float64)
    return values if is_lazy else np.asarray(np.ma.filled(values, np.nan))


def labelled(x: Tensor, *, lazy: bool = False) -> xr.DataArray:
    """Return the tensor with a name for every mode and a label for every index; the defaults count from 1.

    A Dask array is loaded, and a tensor that is too large for that refused, unless `lazy`.
    """
    values = (cells_of if lazy else values_of)(x := _unframed(x))
    if isinstance(x, xr.DataArray):
        tensor = x.copy(deep=False, data=values)
    else:
        tensor = xr.DataArray(values, dims=[f"mode {n + 1}" for n in range(values.ndim)])
    return tensor.assign_coords({m: np.arange(1, n + 1) for m, n in tensor.sizes.items() if m not in tensor.coords})


def _unframed(x: Any) -> Any:
    """Turn a data frame into a matrix with its labels, and leave an array or nested lists as they are."""
    # NumPy would walk through an AnnData for a minute, and then fail.
    if not (hasattr(x, "__array__") or isinstance(x, list | tuple)):
        raise InputError(f"A tensor is an array, a DataArray or a DataFrame; got {type(x).__name__}. {_READ}")
    if isinstance(x, xr.DataArray) or not hasattr(x, "columns"):
        return x
    frame = x if isinstance(x, pd.DataFrame) else pd.DataFrame({name: np.asarray(x[name]) for name in x.columns})
    frame = frame.infer_objects()
    if others := [str(name) for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]:
        raise InputError(
            f"A DataFrame is taken as a matrix, but not all its columns hold real numbers: {listing(others)}. "
            f"Move labels to its index with set_index. {_READ}"
        )
    axes = [_axis(index, f"mode {n + 1}") for n, index in enumerate(frame.axes)]
    # A correlation matrix has the same names on both axes.
    axes[1] = {f"{name} 2" if name in axes[0] else name: values for name, values in axes[1].items()}
    dims = [next(iter(axis)) for axis in axes]
    coords = {name: (dim, values) for dim, axis in zip(dims, axes, strict=True) for name, values in axis.items()}
    is_single = all(dtype == np.float32 for dtype in frame.dtypes)
    return xr.DataArray(frame.to_numpy(np.float32 if is_single else np.float64, na_value=np.nan), coords, dims)


def _axis(index: pd.Index, default: str) -> dict[str, NDArray[Any]]:
    """Return an axis's labels under its name. The levels of a MultiIndex are joined, and follow as annotations."""
    if index.nlevels == 1:
        return {default if index.name is None else str(index.name): index.to_numpy()}
    names = [f"level {n + 1}" if name is None else str(name) for n, name in enumerate(index.names)]
    labels = np.array([" / ".join(map(str, parts)) for parts in index], object)
    return {" / ".join(names): labels} | {name: index.get_level_values(n).to_numpy() for n, name in enumerate(names)}


def indexes_of(x: Tensor) -> tuple[pd.Index, ...]:
    """Return each mode's labels, under the mode's name."""
    tensor = labelled(x, lazy=True)
    return tuple(tensor.get_index(dim).to_flat_index().rename(str(dim)) for dim in tensor.dims)


def loadings_table(
    factors: Sequence[Floats], labels: Sequence[pd.Index], mode: str | int, columns: Callable[[int], pd.Index]
) -> pd.DataFrame:
    """Return one mode's loadings by label. `columns` names the components of the mode at a position."""
    labels = labels or indexes_of(np.broadcast_to(0.0, [len(factor) for factor in factors]))
    at = _position([str(index.name) for index in labels], mode)
    return pd.DataFrame(factors[at], labels[at].copy(), columns(at), copy=True)


def mode_names(x: xr.DataArray) -> tuple[str, ...]:
    """Return the names of the modes, in order."""
    return tuple(str(dim) for dim in x.dims)


def mode_index(x: xr.DataArray, mode: str | int) -> int:
    """Return the position of a mode that is given by its name or its position."""
    return _position(mode_names(x), mode)


def _position(names: Sequence[str], mode: str | int) -> int:
    if mode in names:
        return names.index(mode)
    if isinstance(mode, int | np.integer) and 0 <= mode < len(names):
        return int(mode)
    raise InputError(f"There is no mode {mode!r}. The modes are: {', '.join(names)}.")


def labels_of(x: xr.DataArray, mode: int) -> NDArray[Any]:
    """Return the labels of one mode as Python's strings, since NumPy's each take the room of the longest."""
    return _texts(x[x.dims[mode]].values)


def _texts(values: NDArray[Any]) -> NDArray[Any]:
    return np.array([*map(str, values)], object) if values.dtype.kind in "OT" else values.astype(str).astype(object)


def annotations_of(x: xr.DataArray, mode: int) -> dict[str, NDArray[Any]]:
    """Return the coordinates that describe one mode, other than its labels."""
    dim = x.dims[mode]
    return {str(name): coord.values for name, coord in x.coords.items() if coord.dims == (dim,) and name != dim}


def display_labels(x: xr.DataArray, mode: int) -> NDArray[Any]:
    """Return the labels to draw: gene symbols or names of taxa where the mode has them, since few people read ids."""
    labels = labels_of(x, mode)
    for name, values in annotations_of(x, mode).items():
        if name.lower().endswith("symbol") or name == TAXON_NAME:
            symbols = _texts(pd.Series(values).fillna("").to_numpy())
            return np.where(symbols == "", labels, symbols)
    return labels


def restricted(x: xr.DataArray, like: xr.DataArray) -> xr.DataArray:
    """Return the cells of `x` whose labels another tensor with the same modes has too."""
    kept = {dim: pd.Index(labels_of(x, mode)).isin(labels_of(like, mode)) for mode, dim in enumerate(x.dims)}
    return x.isel({dim: marks for dim, marks in kept.items() if not marks.all()})


def shape_text(shape: tuple[int, ...]) -> str:
    """Write a shape as people read it.

    >>> shape_text((17500, 123, 10))
    '17,500 × 123 × 10'
    """
    return " × ".join(f"{n:,}" for n in shape)


def noted(x: xr.DataArray, words: str) -> xr.DataArray:
    """Add to what an analyst should be told about a tensor."""
    return x.assign_attrs(notes=[*x.attrs.get("notes", ()), words])
