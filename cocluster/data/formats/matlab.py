"""MATLAB files. Arrays keep the shape that MATLAB shows, and a field of a struct is named ``s.field``."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from io import BytesIO
from math import prod
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.io import matlab

from cocluster.data.formats.arrays import Stored, open_arrays
from cocluster.data.formats.hdf5 import n_bytes, self_contained, text_attribute
from cocluster.data.formats.opened import Opened
from cocluster.data.plan import Revision
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits

_NUMERIC = {"double", "single", "logical", "sparse", *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64))}
_HEADER_BYTES, _TAG_BYTES, _BLOCK_BYTES = 128, 8, 1 << 14
_COMPRESSED = (b"\x0f\0\0\0", b"\0\0\0\x0f")
# From MathWorks' "MAT-File Format". An array has flags, a shape, a name and data; a sparse one also indices.
_DATA_CODES, _MATRIX_CODE = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}, 14
_SPARSE, _OPAQUE = 5, 17
_N_PARTS = dict.fromkeys(range(4, 16), 4) | {_SPARSE: 6}


def open_matlab(path: Path, options: ReadOptions, limits: Limits) -> Opened:
    """Read one array of a file of version 5 to 7.3."""
    if h5py.is_hdf5(path):
        with self_contained(path) as file:
            return open_arrays("MATLAB", path.name, dict(_hdf5_arrays(path.name, file, limits)), options, limits)
    with path.open("rb") as stream:
        if matlab.matfile_version(stream)[0] != 1:
            raise InputError(f"{path.name} is not a MATLAB file of version 5 or later. Save it with the -v7 option.")
        variables = matlab.varmats_from_mat(stream)
    arrays: dict[str, Stored] = {}
    n_unpacked = 0
    for key, variable in variables:
        # Objects, such as tables and strings, have no name at this level, and their contents are not documented.
        if key in ("None", ""):
            continue
        for size in _unpacked_sizes(variable):
            n_unpacked += size
            limits.check_unpacked(path.name, n_unpacked)
        arrays |= _v5_arrays(key, variable)
    return open_arrays("MATLAB", path.name, arrays, options, limits)


def _unpacked_sizes(variable: BytesIO) -> Iterator[int]:
    """Unpack a variable piece by piece, keeping only the sizes. This also tests its checksum."""
    variable.seek(_HEADER_BYTES)
    unpacker = zlib.decompressobj() if variable.read(_TAG_BYTES).startswith(_COMPRESSED) else None
    while block := variable.read(_BLOCK_BYTES):
        yield len(unpacker.decompress(block) if unpacker else block)


def _v5_arrays(key: str, variable: BytesIO) -> Iterator[tuple[str, Stored]]:
    """List a variable, or the fields of a struct."""

    def load() -> Any:
        whole = variable.getvalue()
        header, body = whole[:_HEADER_BYTES], memoryview(whole)[_HEADER_BYTES:]
        if body[:4] in _COMPRESSED:
            body = memoryview(zlib.decompressobj().decompress(body[_TAG_BYTES:]))
        _check_matrix(body[_TAG_BYTES:], "<" if header.endswith(b"IM") else ">")
        return matlab.loadmat(BytesIO(header + body), spmatrix=False)[key]

    ((_, shape, kind),) = matlab.whosmat(variable)
    if kind == "struct":
        yield from _fields(key, load())
    elif kind == "object" and (value := load()).classname == "tensor":
        yield (
            key,
            replace(
                dict(_fields(key, value))[f"{key}.data"], notes=(Revision(f"{key!r} is a Tensor Toolbox tensor."),)
            ),
        )
    elif kind == "object" and value.classname == "sptensor":
        subs, vals, size = (value.flat[0][field] for field in ("subs", "vals", "size"))
        shape = tuple(map(int, size.flat))
        cells = sparse.coo_array((vals.ravel(), tuple(subs.astype(np.int64).T - 1)), shape)
        yield key, Stored(shape, 0, cells.toarray, notes=(Revision(f"{key!r} is a sparse Tensor Toolbox tensor."),))
    elif kind in _NUMERIC or kind in ("char", "cell"):
        yield key, Stored(shape, 0, lambda: _plain(load()), kind in _NUMERIC)


def _check_matrix(body: memoryview, endian: str) -> None:
    """Refuse a damaged array. SciPy trusts the type codes of its parts, and a wrong one ends the process."""
    parts, at = [], 0
    while at < len(body):
        code, size = struct.unpack_from(f"{endian}II", body, at)
        size = 0 if code >> 16 else size  # a small part lies within its tag
        parts.append((code & 0xFFFF, body[at + _TAG_BYTES : at + _TAG_BYTES + size]))
        at += _TAG_BYTES + size + -size % 8
    if not parts:
        return
    flags, _ = struct.unpack(f"{endian}II", parts[0][1])
    kind, is_complex = flags & 0xFF, bool(flags & 0x800)
    if kind not in (_SPARSE, _OPAQUE) and prod(np.frombuffer(parts[1][1], f"{endian}u4").tolist()) > len(body):
        raise ValueError("An array is smaller than its shape.")
    if kind in _N_PARTS:
        is_whole = len(parts) == _N_PARTS[kind] + is_complex and len(parts[1][1]) >= 8
        if not is_whole or any(code not in _DATA_CODES for code, _ in parts):
            raise ValueError("An array has a wrong part.")
    for inner in (inner for code, inner in parts if code == _MATRIX_CODE):
        _check_matrix(inner, endian)


def _fields(key: str, value: Any) -> Iterator[tuple[str, Stored]]:
    """List the arrays in a loaded value."""
    if not value.dtype.names:
        yield key, Stored(value.shape, 0, partial(_plain, value), value.dtype.kind in "biufc")
    elif value.size == 1:
        for field in value.dtype.names:
            yield from _fields(f"{key}.{field}", value.flat[0][field])


def _plain(value: Any) -> NDArray[Any]:
    """Make a sparse matrix dense, and a cell array text."""
    if sparse.issparse(value):
        value.check_format()
        return value.toarray()
    if value.dtype == object:
        return np.array([" ".join(map(str, np.ravel(cell))) for cell in value.flat]).reshape(value.shape)
    return value


def _hdf5_arrays(name: str, group: h5py.Group, limits: Limits, prefix: str = "") -> Iterator[tuple[str, Stored]]:
    """List the arrays of a version 7.3 file, which stores their modes in reverse."""
    for key, item in group.items():
        kind = text_attribute(item, "MATLAB_class")
        if "MATLAB_sparse" in item.attrs and "data" in item:
            shape = int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
            yield prefix + key, Stored(shape, sum(map(n_bytes, item.values())), partial(_hdf5_sparse, item, shape))
        elif isinstance(item, h5py.Group):
            yield from _hdf5_arrays(name, item, limits, f"{prefix}{key}.") if kind in ("struct", "tensor") else ()
        elif "MATLAB_empty" in item.attrs:
            continue
        elif kind in _NUMERIC:
            yield prefix + key, Stored(item.shape[::-1], n_bytes(item), partial(np.transpose, item))
        elif kind == "char":
            yield prefix + key, Stored(item.shape[:0:-1], n_bytes(item), partial(_hdf5_text, item), False)
        elif kind == "cell":
            load = partial(_hdf5_cells, name, item, limits)
            yield prefix + key, Stored(item.shape[::-1], prod(item.shape) * 8, load, False)


def _hdf5_sparse(group: h5py.Group, shape: tuple[int, int]) -> NDArray[Any]:
    """Read a sparse matrix."""
    return _plain(sparse.csc_array((group["data"][()], group["ir"][()], group["jc"][()]), shape))


def _hdf5_text(data: h5py.Dataset) -> NDArray[np.str_]:
    """Read each row of a character matrix."""
    return np.array([row.astype("<u2").tobytes().decode("utf-16-le", "replace") for row in np.transpose(data)])


def _hdf5_cells(name: str, data: h5py.Dataset, limits: Limits) -> NDArray[np.str_]:
    """Read the texts of a cell array. Any other cell is blank."""
    cells = [data.file[reference] for reference in np.transpose(data).flat]
    texts = [text_attribute(c, "MATLAB_class") == "char" and "MATLAB_empty" not in c.attrs for c in cells]
    limits.check_unpacked(name, sum(n_bytes(cell) for cell, is_text in zip(cells, texts, strict=True) if is_text))
    labels = [" ".join(_hdf5_text(cell)) if is_text else "" for cell, is_text in zip(cells, texts, strict=True)]
    return np.reshape(labels, data.shape[::-1])
