"""Tensors whose co-clusters are known."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import xarray as xr

from cocluster.errors import InputError
from cocluster.tensor import Floats, Ints, labelled

THESIS_SHAPE = (10, 10, 4)
SCREEN_SHAPE = (17_500, 123, 10)

# Eq. 4.1 of the thesis: the tensor is the outer product of these.
_CONSTANT_FACTORS = ((1, 1, 0, 0, 2, 2, 0, 0, 0, 0), (2, 2, 0, 0, 1, 1, 1, 0, 0, 0), (0, 1, 2, 2))
# Eq. 4.2 to 4.4: a base level, then the effects of the block's rows, columns and slices.
_ADDITIVE_EFFECTS = {
    "slices": (0, ((0, 0, 0, 0, 0), (0, 0, 0, 0), (1, 2, 3))),
    "fibres": (1, ((0, 0, 0), (1, 2, 1, 0), (2, 0, 1))),
    "additive": (1, ((1, 1, 1, 2, 2), (0, 2, 1, 2), (2, 1, 2, 0))),
}
# For each layer of the screen and each mode, {loading: number of indices that have it}.
_SCREEN_LAYERS: tuple[tuple[dict[float, int], ...], ...] = (
    ({3: 300, 1.5: 600, -1.2: 500, -2.6: 250}, {1.5: 10, 0.8: 14, -1: 9}, {1.2: 3, 0.7: 3, -0.8: 2}),
    ({2.6: 250, 1.2: 450, -1.4: 400, -2.8: 150}, {1.4: 8, -0.7: 12, -1.3: 6}, {1.2: 3, -0.8: 3}),
    ({2.8: 120, 1.3: 300, -1.3: 300, -2.5: 120}, {1.3: 7, 0.7: 9, -1: 6}, {1.2: 2, 0.7: 2, -1: 1}),
)


def thesis_simulation(kind: str, shuffle: bool = False, random_state: int = 0) -> xr.DataArray:
    """Build one of the four noise-free tensors of section 4.1 of Tabakovic (2020).

    Parameters
    ----------
    kind : {"constant", "slices", "fibres", "additive"}
        Eight constant co-clusters, or one co-cluster that is constant on each slice, constant down each column, or
        the sum of a row, a column and a slice effect.
    shuffle : bool
        Put every mode in a random order. The labels move with their cells.
    random_state : int
        The seed of that order.

    Returns
    -------
    DataArray of shape (10, 10, 4)
        Zero outside the co-clusters, and nowhere else.
    """
    x = labelled(xr.DataArray(_thesis_values(kind), dims=("row", "column", "slice")))
    if not shuffle:
        return x
    rng = np.random.default_rng(random_state)
    return x.isel({mode: rng.permutation(n) for mode, n in x.sizes.items()})


def planted_blocks(
    shape: Sequence[int],
    strengths: Sequence[float] = (1, 1, 1),
    shares: Sequence[float] = (0.06, 0.2, 0.4),
    random_state: int = 0,
) -> tuple[Floats, list[tuple[Ints, ...]]]:
    """Add constant blocks to unit Gaussian noise. Their indices are drawn at random, so they may overlap.

    Parameters
    ----------
    shape : sequence of int
        The length of each mode.
    strengths : sequence of float
        What each block adds to its cells, in standard deviations of the noise.
    shares : sequence of float
        For each mode, the share of its indices that a block covers. Further modes take the last share.
    random_state : int
        The seed of the noise and the indices.

    Returns
    -------
    x : ndarray of float64, of the given shape
    truth : list of tuple of ndarray
        For each block, its sorted indices in each mode.
    """
    if not shares or not all(0 < share <= 1 for share in shares):
        raise InputError(f"Each share must be above 0 and at most 1; got {tuple(shares)}.")
    rng = np.random.default_rng(random_state)
    sizes = [max(1, round(n * shares[min(mode, len(shares) - 1)])) for mode, n in enumerate(shape)]
    truth: list[tuple[Ints, ...]] = [
        tuple(np.sort(rng.choice(n, size, replace=False)) for n, size in zip(shape, sizes, strict=True))
        for _ in strengths
    ]
    x = rng.standard_normal(tuple(shape))
    for strength, block in zip(strengths, truth, strict=True):
        np.add.at(x, np.ix_(*block), strength)
    return x, truth


def simulated_screen(random_state: int = 0) -> xr.DataArray:
    """Simulate a drug screen: three sparse layers, each with several loadings of both signs, in unit noise.

    Returns
    -------
    DataArray of float32, of shape (17500, 123, 10)
        Gene × drug × cell line. No label stands for a real gene, drug or cell line.
    """
    rng = np.random.default_rng(random_state)
    x = rng.standard_normal(SCREEN_SHAPE, dtype=np.float32)
    for layer in _SCREEN_LAYERS:
        loadings = [np.repeat(list(levels), list(levels.values())) for levels in layer]
        members = [rng.choice(n, len(v), replace=False) for n, v in zip(SCREEN_SHAPE, loadings, strict=True)]
        x[np.ix_(*members)] += reduce(np.multiply.outer, loadings)
    sizes = dict(zip(("gene", "drug", "cell line"), SCREEN_SHAPE, strict=True))
    labels = {mode: [f"{mode} {i + 1}" for i in range(n)] for mode, n in sizes.items()}
    return xr.DataArray(x, coords=labels, dims=list(sizes), name="simulated response")


def _thesis_values(kind: str) -> Floats:
    """Return the cells of one simulation, with the co-clusters in the first corner."""
    if kind == "constant":
        return np.einsum("i,j,k->ijk", *_CONSTANT_FACTORS).astype(float)
    if kind not in _ADDITIVE_EFFECTS:
        raise InputError(f"There is no simulation {kind!r}. Choose from: constant, {', '.join(_ADDITIVE_EFFECTS)}.")
    base, effects = _ADDITIVE_EFFECTS[kind]
    values = np.zeros(THESIS_SHAPE)
    values[tuple(slice(len(effect)) for effect in effects)] = base + sum(np.ix_(*effects))
    return values
