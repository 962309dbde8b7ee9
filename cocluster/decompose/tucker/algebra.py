"""Mode products and the singular vectors of unfoldings, for C-ordered tensors."""

import math
from collections.abc import Mapping
from itertools import combinations_with_replacement

import numpy as np
import scipy

from cocluster.decompose.algebra.slabs import scanned
from cocluster.decompose.algebra.threads import in_parallel
from cocluster.tensor import Floats

_TILE = 320
_FULL_EIGH = 200
"""Up to this side, finding every eigenvector costs no more than finding a few."""
_MAX_GRAM = 3000
"""Past this side, a few singular vectors are found by Lanczos iteration, with no Gram matrix."""


def unfolded(x: Floats, mode: int) -> Floats:
    """Return the matrix with a row for each index of a mode."""
    return _folded(x, mode).transpose(1, 0, 2).reshape(x.shape[mode], -1)


def multiplied(x: Floats, matrices: Mapping[int, Floats]) -> Floats:
    """Contract some modes with the rows of their (I_n, r_n) matrices, first those that shrink the tensor most."""
    for mode in sorted(matrices, key=lambda m: matrices[m].shape[1] / len(matrices[m])):
        matrix, cells = matrices[mode], _folded(x, mode)
        product = cells[..., 0] @ matrix if cells.shape[2] == 1 else np.ascontiguousarray(matrix.T) @ cells
        x = product.reshape(*x.shape[:mode], -1, *x.shape[mode + 1 :])
    return x


def leading(x: Floats, mode: int, rank: int) -> tuple[Floats, Floats]:
    """Return an unfolding's first left singular vectors (I, rank) and singular values, 0 past its shorter side."""
    height = x.shape[mode]
    side = min(height, x.size // height)
    if side > max(_MAX_GRAM, 10 * rank):
        vectors, values, _ = scipy.sparse.linalg.svds(unfolded(x, mode), rank, rng=np.random.default_rng(0))
        return vectors[:, ::-1], values[::-1]
    if height == side:
        return _roots(_gram(x, mode), rank)
    matrix = unfolded(x, mode)
    right, values = _roots(_inner(matrix), min(rank, side))
    scores = np.zeros((height, rank))
    scores[:, : len(values)] = matrix @ right
    # QR, unlike a division by the singular values, also gives orthonormal columns where those vanish.
    return np.linalg.qr(scores)[0], np.concatenate([values, np.zeros(rank - len(values))])


def peak_signs(columns: Floats) -> Floats:
    """Return the signs that make each column's largest entry positive."""
    peaks = columns[np.abs(columns).argmax(axis=0), np.arange(columns.shape[1])]
    return np.where(peaks < 0, -1.0, 1.0)


def _folded(x: Floats, mode: int) -> Floats:
    return x.reshape(math.prod(x.shape[:mode]), x.shape[mode], -1)


def _gram(x: Floats, mode: int) -> Floats:
    """Multiply an unfolding by its transpose, a chunk at a time where unfolding would copy it."""
    cells = _folded(x, mode)
    if 1 in cells.shape[::2]:
        return _inner(cells[..., 0] if cells.shape[2] == 1 else cells[0].T)
    least = -(-cells.shape[1] // cells.shape[2])  # or the sums would be larger than the chunks
    return scanned(cells, lambda chunk, _: (None, (_inner(unfolded(chunk, 1).T),)), least)[1][0]


def _inner(matrix: Floats) -> Floats:
    """Return the inner products of the columns, tile by tile."""
    gram, tiles = np.empty((matrix.shape[1],) * 2), range(0, matrix.shape[1], _TILE)

    def fill(corner: tuple[int, int]) -> None:
        a, b = (slice(start, start + _TILE) for start in corner)
        gram[a, b] = matrix[:, a].T @ matrix[:, b]
        gram[b, a] = gram[a, b].T

    in_parallel(fill, list(combinations_with_replacement(tiles, 2)))
    return gram


def _roots(gram: Floats, rank: int) -> tuple[Floats, Floats]:
    """Return the first eigenvectors, and the roots of their eigenvalues."""
    n = len(gram)
    is_few = n > _FULL_EIGH and 4 * rank < n
    values, vectors = scipy.linalg.eigh(gram, subset_by_index=(n - rank, n - 1)) if is_few else np.linalg.eigh(gram)
    return vectors[:, ::-1][:, :rank].copy(), np.sqrt(np.maximum(values[::-1][:rank], 0))
