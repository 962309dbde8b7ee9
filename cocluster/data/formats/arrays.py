"""From the named arrays of a file to one labelled tensor."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from cocluster.data.formats.opened import Opened, Shape, check_variable, shapes_text
from cocluster.data.labels import label_notes, numbered_apart
from cocluster.data.plan import Revision
from cocluster.data.settings import ReadOptions
from cocluster.decompose.algebra import streams
from cocluster.decompose.algebra.slabs import room_on_disk
from cocluster.errors import InputError, listing
from cocluster.limits import Limits
from cocluster.tensor import MAX_ORDER, MIN_ORDER, Floats, shape_text, values_of

PIECE_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Axis:
    """What a file says about one mode: its name, its labels and further vectors that describe it."""

    name: str = ""
    labels: NDArray[Any] | None = None
    annotations: Mapping[str, NDArray[Any]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Stored:
    """An array that is not yet in memory.

    Attributes
    ----------
    shape : tuple of int
    n_bytes : int
        What loading it takes.
    load : callable
    is_numeric : bool
    axes : callable
        Gives an `Axis` a mode, or nothing if the file does not tie vectors to modes.
    invalid : callable
        Marks the cells that the file's attributes rule out, though `load` gives them.
    notes : tuple of str
    chunks : tuple of int
        The shape of the pieces in which it is stored, if `load` and `invalid` can be given slices to read.
    """

    shape: Shape
    n_bytes: int
    load: Callable[..., NDArray[Any]]
    is_numeric: bool = True
    axes: Callable[[], Sequence[Axis]] = tuple
    invalid: Callable[..., NDArray[np.bool_] | bool] = lambda *_: False
    notes: tuple[str, ...] = ()
    chunks: Shape = ()

    @property
    def order(self) -> int:
        """The number of modes that are not of length 1."""
        return sum(n != 1 for n in self.shape)


def open_arrays(format: str, name: str, arrays: Mapping[str, Stored], options: ReadOptions, limits: Limits) -> Opened:
    """Read the array that the options name, or the only one that can be meant."""
    shapes = {key: array.shape for key, array in arrays.items()}
    tensors = {key: a.shape for key, a in arrays.items() if a.is_numeric and a.order >= MIN_ORDER and all(a.shape)}
    check_variable(name, options.variable, list(arrays), "array")
    variable = options.variable or _evident(arrays, list(tensors))
    if variable is None and not tensors:
        found = f" It has: {shapes_text(shapes)}." if shapes else ""
        raise InputError(f"{name} holds no array of real numbers with {MIN_ORDER} to {MAX_ORDER} modes.{found}")
    if variable is None:
        problem = f"{name} holds several arrays: {shapes_text(tensors)}. Choose one as the variable."
        return Opened(format, tuple(tensors), None, None, problem)
    x = load_tensor(name, arrays[variable], options, limits, arrays)
    if options.variable is None and (others := {key: shape for key, shape in tensors.items() if key != variable}):
        x.attrs["notes"].insert(0, f"{variable!r} was read. The file also holds {shapes_text(others)}.")
    return Opened(format, tuple(tensors), variable, x)


def load_tensor(
    name: str, array: Stored, options: ReadOptions, limits: Limits, neighbours: Mapping[str, Stored] | None = None
) -> xr.DataArray:
    """Load an array that is within the limits, or map it. Vectors among its `neighbours` may label it."""
    is_mapped = bool(array.chunks) and prod(array.shape) > limits.max_cells
    with naming(name):
        if options.modes and len(options.modes) != len(array.shape):
            raise InputError(f"The array has {len(array.shape)} modes, but {len(options.modes)} names were given.")
        check_cells(array.shape, limits, is_mapped)
        values_of(np.broadcast_to(0.0, array.shape))  # checks the order without loading
    limits.check_unpacked(name, array.n_bytes)
    axes, notes = array.axes(), list(array.notes)
    if not axes:
        others = {key: other for key, other in (neighbours or {}).items() if other is not array}
        axes, matched = _match_vectors(name, array.shape, others, limits)
        notes += matched
    with naming(name):
        own = numbered_apart([axis.name or f"mode {n + 1}" for n, axis in enumerate(axes)])
        order = _order(own, options.modes or ())
        values, n_invalid = _mapped(array, order) if is_mapped else _loaded(array, order)
        if n_invalid:
            notes.append(
                Revision(f"Cells that hold the fill value or are not valid are missing: {n_invalid:,} in all.")
            )
    axes = [axes[n] for n in order]
    x = xr.DataArray(values, dims=options.modes or own, attrs={"notes": notes})
    for mode, axis in zip(map(str, x.dims), axes, strict=True):
        labels = as_text(np.arange(1, x.sizes[mode] + 1) if axis.labels is None else axis.labels)
        x.coords[mode] = np.array(numbered_apart(labels), object)
        if axis.labels is not None:
            notes += _remarks(mode, labels)
        for key in (key for key in axis.annotations if key not in x.dims):
            x.coords[key] = mode, np.array(as_text(axis.annotations[key]), object)
    check_values(name, values, {str(mode): x[mode].values for mode in x.dims})
    return x


def _loaded(array: Stored, order: Sequence[int], *at: tuple[slice, ...]) -> tuple[Floats, int]:
    """Return the cells, or those `at` some slices, with their modes in `order`; and how many were not valid."""
    values = real_values(array.load(*at))
    if n_invalid := np.count_nonzero(invalid := array.invalid(*at) & ~np.isnan(values)):
        values = np.where(invalid, np.nan, values)
    return np.ascontiguousarray(values.transpose(order)), int(n_invalid)


def _mapped(array: Stored, order: Sequence[int]) -> tuple[Floats, int]:
    """Return the same as `_loaded`, mapped from the file itself where it holds plain floats, and else from a copy."""
    corner = array.load((slice(1),) * len(order))
    real_values(corner)
    if isinstance(corner, np.memmap) and corner.dtype in (np.float32, np.float64):
        return np.asarray(array.load()).transpose(order), 0
    dtype = np.float32 if np.can_cast(corner.dtype, np.float32) else np.float64
    values, n_invalid = room_on_disk([array.shape[mode] for mode in order], dtype), 0
    for at in _pieces(array.shape, array.chunks):
        values[tuple(at[mode] for mode in order)], n = _loaded(array, order, at)
        n_invalid += n
    return values, n_invalid


def _pieces(shape: Shape, chunks: Shape) -> Iterator[tuple[slice, ...]]:
    """Cover an array with boxes of whole chunks, so that none is unpacked twice."""
    box = list(chunks)
    for mode in reversed(range(len(shape))):
        box[mode] = min(shape[mode], box[mode] * max(1, PIECE_CELLS // prod(box)))
    return product(*([slice(at, at + step) for at in range(0, n, step)] for n, step in zip(shape, box, strict=True)))


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the file's name before the message of a check that does not know it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def real_values(values: NDArray[Any]) -> Floats:
    """Return numbers as float32 or float64, and refuse the rest in plain words."""
    if values.dtype.kind == "c" or set(values.dtype.names or ()) == {"real", "imag"}:
        raise InputError("A tensor holds real numbers; these are complex. Save their real part or their magnitude.")
    if values.dtype.kind in "SUT":
        raise InputError("A tensor holds real numbers; this array holds text.")
    return values_of(values)


def ruled_out(load: Callable[[], NDArray[Any]], attrs: Mapping[Any, Any], fill: Any) -> NDArray[np.bool_] | bool:
    """Mark the stored numbers that equal a `fill`, or lie outside the valid range that the attributes state."""
    low, high = np.ravel(attrs.get("valid_range", [attrs.get("valid_min"), attrs.get("valid_max")]))[[0, -1]]
    tests = [(np.less, low), (np.greater, high), (np.equal, fill)]
    tests = [(test, bound) for test, bound in tests if np.asarray(bound).dtype.kind in "iuf"]
    if not tests or "_Unsigned" in attrs:
        return False
    stored = load()
    # A range that is given as fractions for packed whole numbers is not in their units.
    is_packed = stored.dtype.kind in "iu" and "scale_factor" in attrs
    return np.any([test(stored, b) for test, b in tests if not (is_packed and np.asarray(b).dtype.kind == "f")], axis=0)


def check_values(name: str, values: Floats, labels: Mapping[str, Any]) -> None:
    """Refuse an infinity, with its place among the `labels` of each mode, and an array with no value."""
    if streams.count(values, np.isfinite) == values.size:
        return
    if position := streams.first(values, np.isinf):
        place = ", ".join(f"{mode} = {labels[mode][int(i)]}" for mode, i in zip(labels, position, strict=True))
        raise InputError(f"{name} has an infinite value at {place}. Use NaN if it is missing.")
    if streams.count(values, np.isnan) == values.size:
        raise InputError(f"Every value in {name} is missing.")


def check_cells(shape: Shape, limits: Limits, is_mapped: bool = False) -> None:
    """Refuse a shape with too many cells."""
    limits.check_shape({f"mode {n + 1}": length for n, length in enumerate(shape)}, is_mapped)


def as_text(vector: NDArray[Any]) -> list[str]:
    """Write labels as a person would.

    >>> as_text(np.array([250.0, 0.1], np.float32)), as_text(np.array([b"IL-6 "]))
    (['250', '0.1'], ['IL-6'])
    """
    vector = vector.ravel()
    if vector.dtype.kind == "M":
        return list(map(str, np.datetime_as_string(vector, unit="auto")))
    if vector.dtype.kind == "f":
        return [str(number).removesuffix(".0") for number in vector]
    return [(item.decode(errors="replace") if isinstance(item, bytes) else str(item)).strip() for item in vector]


def _order(own: Sequence[str], given: Sequence[str]) -> list[int]:
    """Put the modes in the order given, if the file's `own` names are. A name never moves to another mode."""
    if set(given) == set(own):
        return [own.index(name) for name in given]
    if any(name in own and name != own[n] for n, name in enumerate(given)):
        raise InputError(f"The modes are {listing(own)}. Give all these names in any order, or new names in this one.")
    return list(range(len(own)))


def _evident(arrays: Mapping[str, Stored], tensors: Sequence[str]) -> str | None:
    """Return the only array, the only candidate, or the largest if all the others are matrices and it is not."""
    if len(arrays) == 1 or len(tensors) == 1:
        return next(iter(tensors or arrays))
    higher = [key for key in tensors if arrays[key].order > MIN_ORDER]
    largest = max(tensors, key=lambda key: prod(arrays[key].shape), default=None)
    return largest if higher == [largest] else None


def _match_vectors(
    name: str, shape: Shape, arrays: Mapping[str, Stored], limits: Limits
) -> tuple[list[Axis], list[str]]:
    """Tie each vector to the only mode of its length. It gives the labels if no other vector could."""
    axes, notes = [], []
    for length in shape:
        fitting = {key: a for key, a in arrays.items() if a.order == 1 and prod(a.shape) == length}
        if fitting and shape.count(length) > 1:
            notes.append(f"Not used, since several modes of {shape_text(shape)} fit: {listing(list(fitting))}.")
            fitting = {}
        limits.check_unpacked(name, sum(array.n_bytes for array in fitting.values()))
        loaded = {key: array.load().ravel() for key, array in fitting.items()}
        vectors = {key: vector for key, vector in loaded.items() if len(vector) == length}
        keys = [key for key, vector in vectors.items() if _can_label(vector)]
        if len(keys) == 1:
            notes.append(f"{keys[0]!r} gives the labels of the only mode of length {length:,}.")
            axes.append(Axis(keys[0], vectors.pop(keys[0]), vectors))
        else:
            axes.append(Axis(annotations=vectors))
    return axes, list(dict.fromkeys(notes))


def _can_label(vector: NDArray[Any]) -> bool:
    """Tell whether a vector is an axis, such as wavelengths, or distinct names."""
    if vector.dtype.kind in "biuf":
        return bool((vector[1:] > vector[:-1]).all() or (vector[1:] < vector[:-1]).all())
    return vector.dtype.kind in "SUTOM" and len(set(as_text(vector))) == len(vector)


def _remarks(mode: str, labels: Sequence[str]) -> list[str]:
    """Point out repeated and doubtful labels."""
    counts = Counter(labels)
    repeated = [label for label, count in counts.items() if count > 1]
    notes = [f"In {mode!r}, repeated labels are kept apart and numbered: {listing(repeated)}."] if repeated else []
    return notes + label_notes(mode, list(counts))
