"""The one pass over the tensor that a cut needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np

from cocluster.cluster.boxes import Flags, ratio
from cocluster.cluster.holes import Holes, distinct_rows
from cocluster.cluster.moments import Moments
from cocluster.cluster.partition import Partition
from cocluster.cluster.scores import INFINITE
from cocluster.decompose.algebra.slabs import Sums, settled
from cocluster.decompose.algebra.streams import scanned_at
from cocluster.errors import InputError
from cocluster.tensor import Floats, Ints

Derive: TypeAlias = Callable[[Floats, Floats | None, Ints], tuple[list[Floats], Floats]]
"""Given some rows with 0 where missing, 1 for each observed cell unless all are, and the rows' indices, returns other
versions of those cells, and (n, M) sums over the rows."""

_SAMPLED_ROWS, _LEAST_ROWS = 16, 4


def _starts(sizes: Ints) -> Ints:
    return np.cumsum(sizes) - sizes


def _grams(sums: Floats, sizes: Ints) -> Floats:
    """Return the Gram matrix of each cluster's rows."""
    grams = np.empty((len(sizes), sums.shape[1], sums.shape[1]))
    for rows, gram in zip(np.split(sums, _starts(sizes)[1:]), grams, strict=True):
        np.matmul(rows.T, rows, out=gram)
    return grams


@dataclass(frozen=True, eq=False)
class _Tally:
    """What one cluster of I rows adds up to, in V versions of its cells, each less a `shift` near its block's mean."""

    shift: Floats  # (V, B')
    row_sums: Floats  # (I, V, B')
    column_sums: Floats  # (V, M)
    column_squares: Floats  # (V, M)
    row_counts: Floats  # (I, B')
    column_counts: Floats  # (M,)
    missing: np.ndarray  # (I, M / 8) bits
    derived: Floats  # (n, M)


class Scan:
    """The non-zero box, unfolded along its tallest mode into M columns, those of each of B' blocks side by side.

    It holds no cells, so that it can be sent to a cluster.
    """

    def __init__(self, partition: Partition) -> None:
        self.tall = int(np.argmax([sizes.sum() for sizes in partition.sizes]))
        modes = [self.tall, *(mode for mode in range(len(partition.sizes)) if mode != self.tall)]
        self.partition, self.across = partition, tuple(partition.shape[mode] for mode in modes[1:])
        self.sizes = tuple(partition.sizes[mode] for mode in modes)
        self.rows, *indices = (partition.members(mode) for mode in modes)
        self.grid = tuple(len(index) for index in indices)
        labels = [np.repeat(np.arange(len(sizes)), sizes) for sizes in self.sizes]
        self.row_clusters = labels[0]
        groups = np.ravel_multi_index(np.ix_(*labels[1:]), [len(sizes) for sizes in self.sizes[1:]]).ravel()
        self.by_group = np.argsort(groups, kind="stable")
        self.columns = np.ravel_multi_index(np.ix_(*indices), self.across).ravel()[self.by_group]
        self.widths = np.bincount(groups)
        self._firsts = _starts(self.widths)

    def read(self, values: Any, derive: Derive, least_squares: bool) -> tuple[list[Moments], list[Floats]]:
        """Return the moments of the cells and of their other versions, and the derived sums of each block."""
        cells, held = np.moveaxis(values, self.tall, 0), np.arange(values.shape[self.tall])
        if not isinstance(cells, np.ndarray):  # or Dask would work out its chunks again for every cluster
            held = np.sort(self.rows)
            cells = settled(cells[held], 0)
        clusters = np.split(self.rows, _starts(self.sizes[0])[1:])
        tallies = [self._cluster(cells, np.searchsorted(held, rows), rows, derive) for rows in clusters]
        if not all(np.isfinite(tally.column_squares).all() for tally in tallies):
            raise InputError(INFINITE)
        moments = self._moments(tallies, float(np.finfo(values.dtype).eps), least_squares)
        return moments, [self.of_blocks(sums) for sums in np.stack([tally.derived for tally in tallies], axis=1)]

    def _by_block(self, columns: np.ndarray) -> Floats:
        return np.add.reduceat(columns, self._firsts, axis=-1)

    def _cluster(self, cells: Any, at: Ints, rows: Ints, derive: Derive) -> _Tally:
        """Sum around the means of a few rows, and again if some block has none of its observed cells among those."""

        def tally(some: slice, shift: Floats) -> tuple[_Tally, Floats, Flags]:
            work = partial(self._sums, derive, rows[some], np.repeat(shift, self.widths, axis=1))
            by_row, (sums, squares, counts, missing, derived) = scanned_at(cells, at[some], work, _LEAST_ROWS)
            found = _Tally(shift, by_row[:, 1:], sums, squares, by_row[:, 0], counts, np.vstack(missing), derived)
            count = self._by_block(counts)
            return found, shift + ratio(self._by_block(sums), count), count > 0

        _, shift, is_sampled = tally(slice(None, None, -(-len(rows) // _SAMPLED_ROWS)), np.zeros((1, len(self.widths))))
        found, mean, is_observed = tally(slice(None), shift)
        return tally(slice(None), mean)[0] if (is_observed & ~is_sampled).any() else found

    def _sums(self, derive: Derive, rows: Ints, shift: Floats, chunk: Floats, at: slice) -> tuple[Floats, Sums]:
        with np.errstate(invalid="ignore", over="ignore"):
            chunk = chunk.reshape(len(chunk), -1).take(self.columns, axis=1).astype(np.float64, copy=False)
            missing, seen, ones = np.isnan(chunk), None, np.ones(len(chunk))
            if missing.any():
                seen = (~missing).astype(np.float64)
                np.fmax(chunk, np.finfo(np.float64).min, out=chunk)  # several times as fast as writing through a mask
                chunk *= seen
            others, derived = derive(chunk, seen, rows[at])
            versions = [chunk, *others]
            by_row = np.empty((len(chunk), 1 + len(versions), len(self.widths)))
            by_row[:, 0] = self.widths if seen is None else self._by_block(seen)
            sums, squares = np.empty((2, len(versions), len(self.columns)))
            for n, version in enumerate(versions):
                version -= shift[n % len(shift)]
                if seen is not None:
                    version *= seen
                by_row[:, 1 + n], sums[n] = self._by_block(version), ones @ version
                squares[n] = np.einsum("ij,ij->j", version, version)
        counts = np.full(len(self.columns), float(len(chunk))) if seen is None else ones @ seen
        return by_row, (sums, squares, counts, [np.packbits(missing, axis=1)], derived)

    def _moments(self, tallies: list[_Tally], precision: float, least_squares: bool) -> list[Moments]:
        """Move every sum from the shift to the block's mean, and fold the modes back into their order."""
        column_counts = np.array([tally.column_counts for tally in tallies])
        count, sizes, found = self._by_block(column_counts), self.partition.sizes, []
        is_whole = count.sum() == len(self.rows) * len(self.columns)
        holes = None if is_whole else self._holes(tallies, column_counts, least_squares)
        for n in range(len(tallies[0].shift)):
            shift, sums, squares = (
                np.array(parts)
                for parts in zip(*((t.shift[n], t.column_sums[n], t.column_squares[n]) for t in tallies), strict=True)
            )
            excess = ratio(self._by_block(sums), count)
            mean, squares = shift + excess, np.maximum(self._by_block(squares) - count * excess**2, 0.0)
            row_sums = np.vstack([t.row_sums[:, n] - e * t.row_counts for t, e in zip(tallies, excess, strict=True)])
            sums = self._on_grid(sums - column_counts * np.repeat(excess, self.widths, axis=1))
            grams = [self._column_grams(sums, axis) for axis in range(1, len(self.sizes))]
            grams.insert(self.tall, _grams(row_sums, self.sizes[0]))
            own = holes(mean=mean, row_sums=np.asfortranarray(row_sums), column_sums=sums) if holes else None
            folded = self._fold(count), self._fold(mean), self._fold(squares)
            found.append(Moments(sizes, *folded, tuple(grams), precision, own))
        return found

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

    def _holes(self, tallies: list[_Tally], column_counts: Floats, least_squares: bool) -> Callable[..., Holes]:
        """Fill in what all versions of the cells share."""
        missing = np.vstack([tally.missing for tally in tallies])
        patterns, row_patterns = distinct_rows(missing, len(self.columns), self.row_clusters)
        return partial(
            Holes,
            tall=self.tall,
            sizes=self.sizes,
            row_counts=np.asfortranarray(np.vstack([tally.row_counts for tally in tallies])),
            column_counts=self._on_grid(column_counts),
            patterns=patterns[np.argsort(self.by_group)],
            row_patterns=row_patterns,
            least_squares=least_squares,
        )
