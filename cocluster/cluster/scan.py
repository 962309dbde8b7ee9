"""The one pass over the tensor that a cut needs."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from cocluster.cluster.boxes import ratio
from cocluster.cluster.holes import Holes, distinct_rows
from cocluster.cluster.moments import Moments
from cocluster.cluster.partition import Partition
from cocluster.cluster.scores import INFINITE
from cocluster.errors import InputError
from cocluster.tensor import Floats, Ints

CHUNK_CELLS = 2**17
"""Few enough to stay in the processor's cache between the steps."""


def _starts(sizes: Ints) -> Ints:
    return np.cumsum(sizes) - sizes


def _grams(sums: Floats, sizes: Ints) -> Floats:
    """Return the Gram matrix of each cluster's rows."""
    grams = np.empty((len(sizes), sums.shape[1], sums.shape[1]))
    for rows, gram in zip(np.split(sums, _starts(sizes)[1:]), grams, strict=True):
        np.matmul(rows.T, rows, out=gram)
    return grams


class Scan:
    """Running sums over the non-zero box, unfolded along its tallest mode, with the columns of a block side by side.

    Cells are summed less a shift near their block's mean: the mean of the first of them to be read.
    """

    def __init__(self, values: Floats, partition: Partition) -> None:
        self.tall = int(np.argmax([sizes.sum() for sizes in partition.sizes]))
        modes = [self.tall, *(mode for mode in range(values.ndim) if mode != self.tall)]
        self.values, self.modes, self.partition = values.transpose(modes), modes, partition
        self.sizes = tuple(partition.sizes[mode] for mode in modes)
        self.rows, *indices = (partition.members(mode) for mode in modes)
        self.grid = tuple(len(index) for index in indices)
        labels = [np.repeat(np.arange(len(sizes)), sizes) for sizes in self.sizes]
        self.row_clusters = labels[0]
        self.groups = np.ravel_multi_index(np.ix_(*labels[1:]), [len(sizes) for sizes in self.sizes[1:]]).ravel()
        self.by_group = np.argsort(self.groups, kind="stable")
        self.columns = np.ravel_multi_index(np.ix_(*indices), self.values.shape[1:]).ravel()[self.by_group]
        self.widths = np.bincount(self.groups)
        n_rows, n_clusters, n_columns = len(self.rows), len(self.sizes[0]), len(self.columns)
        self.shift = np.full((n_clusters, len(self.widths)), np.nan)
        self.row_sums, self.row_missing = np.zeros((2, n_rows, len(self.widths)))
        self.column_sums, self.column_squares, self.column_missing = np.zeros((3, n_clusters, n_columns))
        self.missing = np.zeros((n_rows, -(-n_columns // 8)), dtype=np.uint8)

    def _by_block(self, columns: np.ndarray) -> Floats:
        return np.add.reduceat(columns, _starts(self.widths), axis=-1, dtype=np.float64)

    def chunks(self) -> Iterator[tuple[int, slice]]:
        """Yield the rows a few at a time, with the cluster that they share."""
        step = max(1, CHUNK_CELLS // self.values[0].size)
        for cluster, (start, size) in enumerate(zip(_starts(self.sizes[0]), self.sizes[0], strict=True)):
            for first in range(start, start + size, step):
                yield cluster, slice(first, min(first + step, start + size))

    def read(self, rows: slice) -> Floats:
        """Return a copy of some rows."""
        chunk = self.values[self.rows[rows]].reshape(rows.stop - rows.start, -1).take(self.columns, axis=1)
        return chunk.astype(np.float64, copy=False)

    def add(self, cluster: int, rows: slice, chunk: Floats) -> None:
        """Take in some rows of one cluster, using up `chunk`."""
        missing, shift = np.isnan(chunk), self.shift[cluster]
        if np.isnan(shift).any():
            first_mean = self._by_block(np.nansum(chunk, axis=0)) / self._by_block((~missing).sum(axis=0))
            np.copyto(shift, first_mean, where=np.isnan(shift))
        chunk -= np.repeat(np.nan_to_num(shift), self.widths)
        if missing.any():
            np.putmask(chunk, missing, 0.0)
            self.row_missing[rows] = self._by_block(missing)
            self.column_missing[cluster] += missing.sum(axis=0)
            self.missing[rows] = np.packbits(missing, axis=1)
        self.row_sums[rows] = self._by_block(chunk)
        self.column_sums[cluster] += chunk.sum(axis=0)
        self.column_squares[cluster] += np.einsum("ij,ij->j", chunk, chunk)

    def moments(self, least_squares: bool) -> Moments:
        """Move every sum from the shift to the block's mean, and fold the modes back into their order."""
        if not np.isfinite(self.column_squares).all():
            raise InputError(INFINITE)
        column_counts = self.sizes[0][:, None] - self.column_missing
        count = self._by_block(column_counts)
        excess = ratio(self._by_block(self.column_sums), count)
        mean = np.nan_to_num(self.shift) + excess
        squares = np.maximum(self._by_block(self.column_squares) - count * excess**2, 0.0)
        for cluster, rows in self.chunks():
            self.row_sums[rows] -= excess[cluster] * (self.widths - self.row_missing[rows])
        column_sums = self._on_grid(self.column_sums - column_counts * np.repeat(excess, self.widths, axis=1))
        grams = [self._column_grams(column_sums, axis) for axis in range(1, len(self.sizes))]
        grams.insert(self.tall, _grams(self.row_sums, self.sizes[0]))
        sizes = list(self.sizes[1:])
        sizes.insert(self.tall, self.sizes[0])
        holes = self._holes(mean, column_sums, column_counts, least_squares) if self.column_missing.any() else None
        precision = float(np.finfo(self.values.dtype).eps)
        return Moments(
            tuple(sizes), self._fold(count), self._fold(mean), self._fold(squares), tuple(grams), precision, holes
        )

    def of_blocks(self, columns: Floats) -> Floats:
        """Sum a value for each cluster of rows and each column over the blocks; shape n_clusters."""
        return self._fold(self._by_block(columns))

    def _fold(self, of_blocks: Floats) -> Floats:
        return np.moveaxis(of_blocks.reshape([len(sizes) for sizes in self.sizes]), 0, self.tall).copy()

    def _on_grid(self, columns: Floats) -> Floats:
        return columns[:, np.argsort(self.by_group)].reshape(-1, *self.grid)

    def _column_grams(self, column_sums: Floats, axis: int) -> Floats:
        """Return the Gram matrices of one of the modes that make up the columns."""
        others = [other for other in range(1, len(self.sizes)) if other != axis]
        sums = reduce(lambda s, other: np.add.reduceat(s, _starts(self.sizes[other]), axis=other), others, column_sums)
        mode = axis - 1 if axis <= self.tall else axis
        sums = np.moveaxis(np.moveaxis(sums, 0, self.tall), mode, 0)
        return _grams(sums.reshape(len(sums), -1), self.sizes[axis])

    def _holes(self, mean: Floats, column_sums: Floats, column_counts: Floats, least_squares: bool) -> Holes:
        patterns, row_patterns = distinct_rows(self.missing, len(self.columns), self.row_clusters)
        return Holes(
            tall=self.tall,
            sizes=self.sizes,
            mean=mean,
            row_sums=np.asfortranarray(self.row_sums),
            row_counts=np.asfortranarray(self.widths - self.row_missing),
            column_sums=column_sums,
            column_counts=self._on_grid(column_counts),
            patterns=patterns[np.argsort(self.by_group)],
            row_patterns=row_patterns,
            least_squares=least_squares,
        )
