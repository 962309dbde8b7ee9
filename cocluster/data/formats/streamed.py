"""Sums the samples of a matrix by groups, a block at a time, so that it is never dense and never loaded whole."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise, repeat
from typing import Any, Self, TypeAlias

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cocluster.cores import n_cores
from cocluster.data.formats.arrays import naming, real_values
from cocluster.errors import InputError
from cocluster.tensor import Floats, Ints

Stored: TypeAlias = h5py.Dataset | NDArray[Any]
Part: TypeAlias = tuple[Any, Floats, Floats | None]
"""Where in the totals some sums belong, the sums, and how many missing values each left out if any did."""

BLOCK_VALUES = 1 << 24
"""Read at once. The more cells of a group a block has, the fewer dense rows are added up."""
PIECE_VALUES = 1 << 18
"""Summed at once, within the processor's cache."""
_GLANCE = 100_000
_MAX_THREADS = 4


@dataclass(frozen=True, eq=False)
class Streamed:
    """A matrix of samples × features, in a file that is open or in memory.

    A dense one has only `data`. A sparse one is compressed by sample (CSR) or, with `by_feature`, by feature (CSC).
    """

    shape: tuple[int, int]
    data: Stored
    indices: Stored | None = None
    indptr: Stored | None = None
    by_feature: bool = False

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """Wrap an array or a sparse matrix in memory, without a copy if it is dense, CSR or CSC."""
        if not sparse.issparse(matrix):
            return cls(matrix.shape, matrix)
        matrix = matrix if matrix.format == "csc" else matrix.tocsr()
        return cls(matrix.shape, matrix.data, matrix.indices, matrix.indptr, matrix.format == "csc")

    def holds_counts(self) -> bool:
        """Tell whether the first values are whole numbers, none of them negative and not all zero."""
        first = np.asarray(self.data[: _GLANCE if self.indptr is not None else 1 + _GLANCE // max(self.shape[1], 1)])
        return first.dtype.kind in "iuf" and bool(first.any() and (first == np.abs(np.rint(first))).all())

    def sums(self, name: str, features: Sequence[str], groups: Ints, n_groups: int) -> tuple[Floats, Ints]:
        """Return the totals of shape (n_features, n_groups), and how many values each has. Group -1 is left out."""
        with naming(name):
            real_values(np.zeros((1, 1), self.data.dtype))
        try:
            totals, missing = self._totals(groups, n_groups)
        except (ValueError, OSError) as error:
            raise InputError(f"{name} is damaged or cut short: its values cannot all be read.") from error
        if not (finite := np.isfinite(totals).all(0)).all():
            raise InputError(
                f"{name} has an infinite value of {features[int(finite.argmin())]}. Use NaN if it is missing."
            )
        counts = np.bincount(groups[groups >= 0], minlength=n_groups)
        return totals.T, counts if missing is None else counts - missing.T

    def _totals(self, groups: Ints, n_groups: int) -> tuple[Floats, Ints | None]:
        """Return the totals as groups × features and, if any value is missing, how many each left out."""
        totals, missing = np.zeros((n_groups, self.shape[1])), None
        split = _by_feature if self.by_feature else _by_sample
        with ThreadPoolExecutor(min(n_cores(), _MAX_THREADS)) as pool:
            for start, block in self._blocks():
                for place, sums, n_missing in split(pool, block, start, groups, n_groups):
                    totals[place] += sums
                    if n_missing is not None:
                        missing = np.zeros(totals.shape, np.int32) if missing is None else missing
                        missing[place] += n_missing.astype(np.int32)
        return totals, missing

    def _blocks(self) -> Iterator[tuple[int, sparse.csr_array]]:
        """Yield runs of samples, or of features, with the first one's position. Each overwrites the one before."""
        n_rows, width = self.shape[::-1] if self.by_feature else self.shape
        if self.indices is None or self.indptr is None:
            for start in range(0, n_rows, step := max(1, BLOCK_VALUES // 4 // width)):
                yield start, sparse.csr_array(real_values(np.asarray(self.data[start : start + step])))
            return
        if self.indptr.shape != (n_rows + 1,) or self.indices.dtype.kind not in "iu":
            raise ValueError("The indices do not fit the matrix.")
        ends = np.asarray(self.indptr[()], np.int64)
        lengths = np.diff(ends)
        if ends[0] or lengths.min() < 0 or lengths.max() > max(width, BLOCK_VALUES) or ends[-1] > len(self.data):
            raise ValueError("The rows do not fit the matrix.")
        runs = _runs(ends, BLOCK_VALUES)
        size = max(ends[stop] - ends[start] for start, stop in runs)
        # Fresh memory costs more than reading does, so one buffer serves all blocks. Wide indices that do not fit
        # are clipped by HDF5, and so stay out of range.
        data = np.empty(size, np.result_type(self.data.dtype, np.float32))
        indices = np.empty(size, np.int32)
        for start, stop in runs:
            run = slice(ends[start], ends[stop])
            parts = _read(self.data, run, data), _read(self.indices, run, indices)
            yield start, _rows(*parts, ends[start : stop + 1] - ends[start], width)


def _read(stored: Stored, run: slice, buffer: NDArray[Any]) -> NDArray[Any]:
    if isinstance(stored, np.ndarray):
        return stored[run].astype(buffer.dtype, copy=False)
    if run.stop > run.start:
        stored.read_direct(buffer, run, slice(run.stop - run.start))
    return buffer[: run.stop - run.start]


def _runs(ends: Ints, size: int) -> list[tuple[int, int]]:
    """Cut rows into runs of about `size` values, given where each row's values start and the last one's end."""
    cuts = np.searchsorted(ends, np.arange(size, ends[-1], size))
    return list(pairwise(np.unique([0, *cuts, len(ends) - 1]).tolist()))


def _rows(data: NDArray[Any], indices: Ints, ends: Ints, width: int) -> sparse.csr_array:
    return sparse.csr_array((data, indices, ends.astype(indices.dtype, copy=False)), (len(ends) - 1, width))


def _by_sample(
    pool: ThreadPoolExecutor, block: sparse.csr_array, start: int, groups: Ints, n_groups: int
) -> Iterator[Part]:
    """Put the samples in order of group. The rows of a group then make one long row, with repeated indices."""
    groups = groups[start : start + block.shape[0]]
    order = np.argsort(groups.astype(np.min_scalar_type(-n_groups - 1)), kind="stable")[np.count_nonzero(groups < 0) :]

    def parts(run: tuple[int, int]) -> Iterator[Part]:
        piece, own = block[rows := order[slice(*run)]], groups[rows]
        firsts = np.flatnonzero(np.diff(own, prepend=-1))
        _check_indices(piece.indices, block.shape[1])
        sums, missing = _dense(piece.data, piece.indices, piece.indptr[[*firsts, -1]], block.shape[1])
        return zip(own[firsts], sums, repeat(None) if missing is None else missing, strict=False)

    return chain.from_iterable(
        pool.map(parts, _runs(np.append(0, np.diff(block.indptr)[order].cumsum()), PIECE_VALUES))
    )


def _by_feature(
    pool: ThreadPoolExecutor, block: sparse.csr_array, start: int, groups: Ints, n_groups: int
) -> Iterator[Part]:
    """Replace each sample's index by its group's. Those that are left out go to a spare group."""
    columns = np.where(groups < 0, n_groups, groups).astype(np.int32)

    def part(run: tuple[int, int]) -> Part:
        ends = block.indptr[run[0] : run[1] + 1]
        data, indices = block.data[ends[0] : ends[-1]], block.indices[ends[0] : ends[-1]]
        _check_indices(indices, len(groups))
        sums, missing = _dense(data, columns.take(indices), ends - ends[0], n_groups + 1)
        place = slice(None), slice(start + run[0], start + run[1])
        return place, sums.T[:-1], None if missing is None else missing.T[:-1]

    return pool.map(part, _runs(block.indptr, PIECE_VALUES))


def _check_indices(indices: Ints, width: int) -> None:
    """SciPy trusts the indices, and would write outside its array. Seen as unsigned, a negative one is large."""
    if indices.view(f"u{indices.itemsize}").max(initial=0) >= width:
        raise ValueError("An index lies outside the matrix.")


def _dense(data: Floats, indices: Ints, ends: Ints, width: int) -> tuple[Floats, Floats | None]:
    """Add up the values that share an index in each row, in double precision, and count those that are missing."""
    added = partial(_rows, indices=indices, ends=ends, width=width)
    if not np.isnan(data.max(initial=0)):
        return added(data.astype(np.float64, copy=False)).toarray(), None
    missing = np.isnan(data)
    return added(np.where(missing, np.float64(0), data)).toarray(), added(missing.astype(np.float64)).toarray()
