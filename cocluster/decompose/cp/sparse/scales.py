"""How noisy each row and each column is, and the copy of a tensor that a fit under that noise works on.

Everything here sees the tensor as a matrix: its rows by all the combinations of the other modes' labels.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse, special

from cocluster.decompose.algebra.products import zero_filled
from cocluster.decompose.algebra.slabs import Sums, derived, scanned
from cocluster.decompose.algebra.unfolding import khatri_rao
from cocluster.decompose.algebra.weighted import Weighted
from cocluster.decompose.cp.layers import Layers
from cocluster.tensor import Floats, Ints

CLIP = 3.0
"""A residual counts for at most this many standard deviations (Huber 1964)."""

GROSS, COMMON = 10.0, 0.995
"""A cell is gross past this many standard deviations, unless it is within this quantile, as sparse counts are."""

QUIETEST = 1 / 3
"""No scale is less than this share of the typical one, or a few rows that happen to fit well would rule the fit."""

MISFIT = 0.25
"""This share of the layers' variance is added to every cell's. Where signal dwarfs noise, what is left is mostly the
model's own misfit, and weighing by that would give up the very cells that hold the signal."""

CLEAR = 0.75
"""Signal dwarfs noise where the first principal components, up to a quarter of them or 12, hold this share."""

SAMPLED_CELLS = 2**17
_PER_MEAN_SIZE = math.sqrt(math.pi / 2)


@dataclass(frozen=True, eq=False)
class Replicates:
    """(I, S) samples, and each one's column."""

    values: Floats
    columns: Ints
    n_columns: int

    @cached_property
    def counts(self) -> Ints:
        """The number of samples in each column."""
        return np.bincount(self.columns, minlength=self.n_columns)

    @cached_property
    def means(self) -> Floats:
        """The (I, M) mean of each column's samples; NaN where it has none."""
        pooling = sparse.csr_array((np.ones(len(self.columns), np.float32), (range(len(self.columns)), self.columns)))
        pooling.resize(len(self.columns), self.n_columns)
        with np.errstate(invalid="ignore"):
            return (zero_filled(self.values) @ pooling) / ((self.values == self.values).astype(np.float32) @ pooling)


@dataclass(frozen=True, eq=False)
class Spread:
    """The standard deviation of each cell of a matrix, as (I,) `rows` times (M,) `columns` whose typical one is 1.

    No cell within `common` is gross, whatever its row and column.
    """

    rows: Floats
    columns: Floats
    common: float

    def of(self, rows: slice) -> Floats:
        """Return the standard deviations of some rows' cells."""
        return self.rows[rows, None].astype(np.float32) * self.columns.astype(np.float32)

    def widened(self, variance: float) -> "Spread":
        """Add a variance to every cell's, as nearly as a row's scale times a column's can."""
        typical = np.median(self.rows) ** 2
        columns = np.sqrt((typical * self.columns**2 + variance) / (typical + variance))
        return Spread(np.sqrt(self.rows**2 + variance), columns, self.common)

    def gross(self, rows: slice) -> Floats:
        """Return the residuals past which the cells of some rows are gross."""
        limits = (GROSS * self.rows[rows, None]).astype(np.float32) * self.columns.astype(np.float32)
        is_above = GROSS * self.rows[rows].min() * self.columns.min() >= self.common
        return (
            limits if is_above else np.maximum(limits, np.full(len(self.columns), self.common, np.float32), out=limits)
        )


def sample_of(matrix: Floats) -> slice:
    """Return evenly spaced rows, enough to tell what is typical."""
    return slice(None, None, max(matrix.size // SAMPLED_CELLS, 1))


def sampled(matrix: Floats) -> Floats:
    """Return the observed cells of evenly spaced rows."""
    cells = np.asarray(matrix[sample_of(matrix)]).ravel()
    return cells[cells == cells]


class Fitted:
    """The sum of some layers, as rows of the matrix."""

    def __init__(self, layers: Layers | None = None) -> None:
        self.down = self.across = np.zeros((), np.float32)
        if layers:
            self.down = (layers.factors[0] * layers.weights).astype(np.float32, order="C")
            self.across = khatri_rao(layers.factors[1:]).astype(np.float32).T

    def __call__(self, rows: slice) -> Floats:
        """Return some rows; with no layer, just 0."""
        return self.down[rows] @ self.across if self.down.ndim else self.down


def spread_of(
    cells: Floats, less: Layers | None = None, spent: Floats | float = 0.0, guess: Spread | None = None
) -> Spread:
    """Learn the scales from the mean absolute residuals that some layers leave, each capped where it turns gross.

    `spent` is the degrees of freedom that fitting has taken from each row.
    """
    fitted, some = Fitted(less), sample_of(cells)
    sample = np.abs(np.asarray(cells[some]) - fitted(some))
    sizes = sample[sample > 0]
    middle, common = np.quantile(sizes, [0.5, COMMON]) if sizes.size else (1.0, 1.0)
    n_rows, n_columns = cells.shape
    spread = (
        Spread(guess.rows, guess.columns, common)
        if guess
        else Spread(np.full(n_rows, middle), np.ones(n_columns), common)
    )
    for _ in range(2 if guess else 3):
        by_row, (column_sums, column_counts) = scanned(cells, partial(_sizes, fitted, spread, QUIETEST * middle / 10))
        sums, counts = by_row.T
        freedom, worth = np.maximum(counts - spent, 0), _worth(np.minimum(sample, spread.gross(some)) / spread.of(some))
        columns = _shrunk(column_sums / np.maximum(column_counts, 1), column_counts * worth)
        scales = _shrunk(_PER_MEAN_SIZE * sums / np.sqrt(np.maximum(counts * freedom, 1)), freedom * worth)
        typical = np.median(columns[column_counts > 0]) if column_counts.any() else 1.0
        spread = Spread(scales, columns / typical, common)
    return spread


def _sizes(fitted: Fitted, spread: Spread, least: float, chunk: Floats, rows: slice) -> tuple[Floats, Sums]:
    """Sum the sizes of the residuals along each row and each column, in the other's scale, and count them."""
    capped: Floats = chunk - fitted(rows)
    np.minimum(np.abs(capped, out=capped), spread.gross(rows), out=capped)
    inverse, observed = (1 / spread.columns).astype(np.float32), None
    if np.isnan(sums := capped.dot(inverse)).any():
        observed, capped = capped == capped, zero_filled(capped)
        sums = capped.dot(inverse)
    counts = np.full(len(sums), float(len(inverse))) if observed is None else observed.sum(axis=1, dtype=np.float64)
    column_sums = (1 / np.maximum(sums / np.maximum(counts, 1), least)).astype(np.float32) @ capped
    column_counts = np.full(len(inverse), np.sum(sums > 0)) if observed is None else observed[sums > 0].sum(axis=0)
    return np.column_stack([sums, counts]), (column_sums.astype(np.float64), column_counts)


def _worth(sizes: Floats) -> float:
    """Return how much a cell tells of its scale, beside a Gaussian one. Sparse counts tell a tenth as much."""
    sizes = sizes[(sizes > 0).any(axis=1)]
    sizes = sizes[sizes == sizes].astype(np.float64)
    return min((math.pi / 2 - 1) * sizes.mean() ** 2 / sizes.var(), 1.0) if sizes.size and sizes.var() else 1.0


def _shrunk(scales: Floats, freedom: Floats) -> Floats:
    """Move variances towards the typical one, by as much as chance explains of their differences (Smyth 2004)."""
    known = (scales > 0) & (freedom >= 0.5)
    if not known.any():
        return np.ones(len(scales))
    levels, which = np.unique(freedom[known] / 2, return_inverse=True)
    logs = np.log(scales[known]) - (special.digamma(levels) - np.log(levels))[which] / 2
    # A mean absolute value varies π − 2 times as much as a root mean square.
    between = logs.var() - (math.pi - 2) * special.polygamma(1, levels)[which].mean() / 4
    typical, prior = math.exp(np.median(logs)), 1 / (2 * max(between, 1e-9))
    own = freedom * known
    return np.maximum(np.sqrt((prior * typical**2 + own * scales**2) / (prior + own)), QUIETEST * typical)


def between_replicates(replicates: Replicates) -> tuple[Spread, Floats]:
    """Return the noise of the columns' means, and each sample's own scale."""
    n = replicates.counts[replicates.columns]
    shared = n > 1
    apart = replicates.values[:, shared] - replicates.means[:, replicates.columns[shared]]
    spread = spread_of(apart, spent=float(np.count_nonzero(replicates.counts > 1)))
    # A sample lies nearer to the mean of a few than to that of many.
    scales = np.ones(len(n))
    scales[shared] = spread.columns / np.sqrt(1 - 1 / n[shared])
    scales[shared] /= np.median(scales[shared])
    variances = np.bincount(replicates.columns, scales**2, replicates.n_columns) / np.maximum(replicates.counts, 1) ** 2
    typical = math.sqrt(np.median(variances[variances > 0]))
    columns = np.where(variances > 0, np.sqrt(variances) / typical, 1.0)
    return Spread(spread.rows * typical, columns, spread.common), scales


@dataclass(frozen=True, eq=False)
class Table:
    """A tensor as an (I, M) matrix of float32, with the `shape` whose first mode is the rows, and any replicates."""

    cells: Floats
    shape: tuple[int, ...]
    replicates: Replicates | None = None

    @cached_property
    def _census(self) -> tuple[Floats, Sums]:
        def count(chunk: Floats, _: slice) -> tuple[object, Sums]:
            is_live = (np.abs(chunk) > 0).any(axis=1)
            return is_live, ((chunk == chunk).any(axis=0), np.count_nonzero(chunk[~is_live] == 0))

        return scanned(self.cells, count)

    @property
    def live(self) -> tuple[np.ndarray, np.ndarray]:
        """Flags for the rows that are not all zero, and for the columns that are not all missing."""
        return self._census[0], self._census[1][0]

    @property
    def n_idle(self) -> int:
        """The cells that are counted as observed, though they tell nothing of the noise."""
        rows, (columns, n_zero) = self._census
        return int(np.count_nonzero(~columns) * len(rows) + n_zero)

    @cached_property
    def replicated(self) -> tuple[Spread, Floats] | None:
        """The noise that the replicates show, and each one's scale."""
        return between_replicates(self.replicates) if self.replicates else None

    def level_if_clear(self, spread: Spread) -> Spread | None:
        """Return one noise level for all cells if a few patterns hold most of their variance, and otherwise None.

        The sizes of such cells are signal, and a first fit that took them for noise would never reach them.
        """
        rows = slice(None, None, max(len(self.cells) // 200, 1))
        limit = spread.gross(rows)
        some = clipped(np.asarray(self.cells[rows]), limit)[:, :: max(self.cells.shape[1] // 1000, 1)]
        some = zero_filled(
            some - zero_filled(some).sum(1, keepdims=True) / np.maximum((some == some).sum(1, keepdims=True), 1)
        )
        squares = np.linalg.svdvals(some) ** 2
        if self.replicates or squares[: min(len(squares) // 4, 12)].sum() <= CLEAR * squares.sum():
            return None
        level = math.sqrt(squares.sum() / some.size)
        return Spread(np.full(len(self.cells), level), np.ones(self.cells.shape[1]), spread.common)

    def whitened(self, layers: Layers, spread: Spread, slack: float = 0.0, noise: Spread | None = None) -> Weighted:
        """Return the layers plus their clipped residual, each cell over its noise.

        A cell may depart from the layers by `slack` times their value besides, so that they can grow. Cells are weighed
        by the `noise` if it is given, or else by the replicates' or the residual's `spread`.
        """
        spread = spread if self.replicated else spread.widened(MISFIT * _signal(layers, self.live))
        level, (live_rows, live_columns) = noise or (self.replicated[0] if self.replicated else spread), self.live
        root, units = _factored(np.where(live_columns, level.columns, np.nan).reshape(self.shape[1:]))
        fitted, weights, dead = Fitted(layers), root.astype(np.float32).ravel(), np.flatnonzero(~live_columns)
        each = np.full(len(weights), 1 / live_columns.sum(), np.float32)

        def whiten(chunk: Floats, rows: slice) -> Floats:
            model, scale = fitted(rows), level.of(rows)
            own = scale if level is spread else spread.of(rows)
            left, limit = chunk - model, CLIP * (scale if own is scale else np.maximum(scale, own))
            if slack:
                limit += slack * np.abs(model)
            kept = clipped(left, limit)
            # Clipping skewed noise would shift its mean, so each row gets back what it lost, but for gross cells.
            lost = clipped(left, np.maximum(spread.gross(rows), limit, out=limit))
            lost -= kept
            lost /= scale
            means = lost.dot(each)
            kept += model
            kept /= scale
            kept += ((zero_filled(lost) @ each if np.isnan(means).any() else means) * live_rows[rows])[:, None]
            kept *= weights
            kept[:, dead] = 0
            return kept

        return Weighted(derived(self.cells, whiten).reshape(self.shape), root[None], (level.rows, *units), self.n_idle)


def clipped(cells: Floats, limits: Floats) -> Floats:
    """Clip each cell to plus or minus its own limit, several times as fast as `np.clip` does."""
    kept = np.negative(limits)
    return np.minimum(np.maximum(cells, kept, out=kept), limits, out=kept)


def _signal(layers: Layers, live: tuple[np.ndarray, np.ndarray]) -> float:
    """Return the variance of some layers' sum about the mean of each row."""
    if not len(layers):
        return 0.0
    down, across = (layers.factors[0] * layers.weights)[live[0]], khatri_rao(layers.factors[1:])[live[1]]
    across = across - across.mean(axis=0)
    return max(float(np.sum((down.T @ down) * (across.T @ across))), 0.0) / (len(down) * len(across))


def _factored(columns: Floats) -> tuple[Floats, tuple[Floats, ...]]:
    """Split the columns' scales into one for each label of each mode, and the root of a weight for what is left."""
    is_live, units = columns == columns, []
    logs = np.log(np.where(is_live, columns, 1.0))
    for mode in range(columns.ndim):
        others = tuple(m for m in range(columns.ndim) if m != mode)
        means = logs.sum(others, keepdims=True) / np.maximum(is_live.sum(others, keepdims=True), 1)
        logs = (logs - means) * is_live
        units.append(np.exp(means.ravel()))
    return np.exp(-logs) * is_live, tuple(units)
