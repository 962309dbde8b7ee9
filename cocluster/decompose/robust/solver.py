"""Principal component pursuit under the t-SVD nuclear norm, by the alternating direction method of multipliers.

A stack is a tensor whose last two modes span its slices. The Fourier transform runs over the others.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from cocluster.cores import n_cores
from cocluster.decompose.algebra.slabs import Sums, scanned
from cocluster.decompose.algebra.threads import in_parallel
from cocluster.tensor import Floats, Progress

TOLERANCE = 1e-7
"""How far the parts may be from adding up to the data, relative to the low-rank part."""
_SETTLED = 1e-2
"""The relative dual residual under which the split counts as optimal."""
_REACH = 1e5
"""How many times the median magnitude a cell can be before the tolerance and rounding would follow it alone."""


@dataclass(frozen=True, eq=False)
class Split:
    """The two parts of a stack, and how the search ended."""

    low_rank: Floats
    sparse: Floats
    rank: int
    n_iter: int
    converged: bool


def pursue(stack: Floats, weight: float, max_iter: int, progress: Progress) -> Split:
    """Minimise the nuclear norm of L plus `weight` times the sum of |S|, with L + S = `stack` where it is not NaN.

    L depends only on the sign of a non-zero S, not on its size. So gross cells are capped, and if each still has a
    sparse part of its own sign, L is that of the data as given. If not, the cap rises. `stack` is overwritten.
    """
    cap, furthest = 0.0, 0.0

    def rising(done: float, words: str) -> None:
        nonlocal furthest
        progress(furthest := max(furthest, done), words)

    while True:
        cap = _next_cap(stack, cap)
        gross = np.flatnonzero(np.abs(stack) > cap)
        values = stack.flat[gross]
        capped = np.clip(stack, -cap, cap, out=None if len(gross) else stack)
        split = _pursue(np.divide(capped, cap, out=capped), weight, max_iter, rising)
        if (np.sign(split.sparse.flat[gross]) == np.sign(values)).all():
            for part in (split.low_rank, split.sparse):
                part *= cap
            split.sparse.flat[gross] = values - split.low_rank.flat[gross]
            return split


def _next_cap(stack: Floats, cap: float) -> float:
    """Return a cap within reach of most of the cells that lie above this one."""
    sizes = np.abs(stack)
    sizes = sizes[sizes > cap]
    if not len(sizes):
        return 1.0
    return min(float(sizes.max()), _REACH * float(np.quantile(sizes, 0.5, method="lower", overwrite_input=True)))


def _pursue(stack: Floats, weight: float, max_iter: int, progress: Progress) -> Split:
    """Split a stack whose largest magnitude is 1, using it up."""
    missing = np.isnan(stack)
    stack[missing] = 0
    sparse, dual, done = np.zeros_like(stack), np.zeros_like(stack), 0.0
    if not stack.any():
        return Split(stack, sparse, 0, 0, True)
    # The step is 1 / mu, and `dual` is the multiplier times the step. It starts on the scale of the largest cell.
    step, following = 0.25 / weight, stack.copy()
    flat, is_missing = [part.reshape(-1) for part in (stack, sparse, dual, following)], missing.reshape(-1)

    def update(low: Floats, cells: slice) -> tuple[None, Sums]:
        """Move the other parts, and return the sums of squares of two parts and of two moves."""
        x, s, y, z = (part[cells] for part in flat)
        target = x + y - low
        clipped = np.clip(target, -weight * step, weight * step)
        clipped[is_missing[cells]] = 0
        target -= clipped
        squares = np.array([part.dot(part) for part in (low, clipped, y - clipped, s - target)])
        s[:], y[:] = target, clipped
        np.subtract(x + y, s, out=z)
        return None, (squares,)

    for n_iter in range(1, max_iter + 1):
        progress(done, f"Robust PCA, iteration {n_iter}")
        low_rank, rank = shrink_singular_values(following, step)
        low_rank = low_rank.copy() if low_rank is following else low_rank
        low, clipped, dual_move, sparse_move = np.sqrt(scanned(low_rank.reshape(-1), update)[1][0])
        gap, drift = dual_move / (low or clipped), sparse_move / max(clipped, np.finfo(float).tiny)
        if gap < TOLERANCE and drift < _SETTLED:
            return Split(low_rank, sparse, rank, n_iter, True)
        # A step that shrinks regardless freezes the parts before they are optimal.
        if drift < max(gap, _SETTLED):
            step /= 2
            dual /= 2
            following -= dual
        done = max(done, n_iter / max_iter, math.log(max(gap, TOLERANCE)) / math.log(TOLERANCE))
    return Split(low_rank, sparse, rank, max_iter, False)


def shrink_singular_values(stack: Floats, by: float) -> tuple[Floats, int]:
    """Lower the singular values of every Fourier slice, and return the result with its tubal rank. Uses up `stack`."""
    tubes, lengths = tuple(range(stack.ndim - 2)), stack.shape[:-2]
    spectrum = scipy.fft.rfftn(stack, axes=tubes, workers=n_cores()) if tubes else stack
    rank = max(in_parallel(lambda index: _shrink(spectrum[index], by), list(np.ndindex(spectrum.shape[:-2]))))
    return (
        scipy.fft.irfftn(spectrum, lengths, tubes, overwrite_x=True, workers=n_cores()) if tubes else spectrum
    ), rank


def _shrink(matrix: NDArray[Any], by: float) -> int:
    """Shrink one slice in place through its short side's Gram matrix, which costs far less than an SVD."""
    tall = matrix if matrix.shape[0] >= matrix.shape[1] else matrix.T
    cells = np.ascontiguousarray(tall if tall.imag.any() else tall.real)
    squares, vectors = np.linalg.eigh(_gram(cells))
    kept = squares > by * by
    vectors = vectors[:, kept]
    tall[...] = np.linalg.multi_dot([cells, vectors * (1 - by / np.sqrt(squares[kept])), vectors.conj().T])
    return int(kept.sum())


def _gram(cells: NDArray[Any]) -> NDArray[Any]:
    """Return AᴴA. NumPy exploits the symmetry only for real matrices, so a complex one is viewed as real."""
    parts = cells.view(np.float64)
    gram = parts.T @ parts
    if np.isrealobj(cells):
        return gram
    return gram[::2, ::2] + gram[1::2, 1::2] + 1j * (gram[::2, 1::2] - gram[1::2, ::2])
