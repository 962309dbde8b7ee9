"""CP without sparsity: free, non-negative or semi-non-negative. See docs/methods/cp.md."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal

import numpy as np

from cocluster.decompose.algebra.unfolding import ROUNDING, Unfolding
from cocluster.decompose.cp.assemble import assembled, canonical, fitted
from cocluster.decompose.cp.dense.als import Alternation, Solution
from cocluster.decompose.cp.layers import Layers
from cocluster.decompose.cp.model import CPModel
from cocluster.decompose.cp.settings import FitSettings
from cocluster.decompose.cp.sparse.fit import sparse_cp
from cocluster.errors import InputError
from cocluster.tensor import Floats, Progress, Tensor

BATCH_NUMBERS, MAX_NUMBERS = 2**23, 2**27
"""Starts run together while their largest array holds fewer numbers than the first. One may not need the second."""

OPPOSED = -0.8
"""Two layers cancel if the product of their loadings' cosines is below this."""

HIDDEN = 0.1
"""A layer is adrift if the observed cells hold less than this share of their due of its sum of squares."""


def cp(
    x: Tensor,
    n_layers: int | Literal["auto"] = 3,
    nonnegative: bool | str | int | Sequence[str | int] = False,
    random_state: int = 0,
    *,
    n_starts: int = 4,
    max_iter: int = 500,
    progress: Progress | None = None,
) -> CPModel:
    """Write a tensor as the sum of rank-one layers that fits it best, by alternating least squares.

    Parameters
    ----------
    x : (I_1, ..., I_N) array or DataArray
        A tensor of order 2 to 6. Cells that are NaN are ignored.
    n_layers : int or "auto"
        The number of layers, from 1 to 64, or as many as `sparse_cp` finds. They come back strongest first.
    nonnegative : bool, or modes by name or position
        The modes whose loadings may not be negative. True is all of them, which for a matrix is NMF.
    random_state : int
        Seeds the starts.
    n_starts : int
        The random starts, of which the best is kept.
    max_iter : int
        The most sweeps of one start.
    progress : callable, optional
        Called with the share of the work done and a few words on the step.

    Returns
    -------
    CPModel
        Its `notices` name degenerate layers.

    Warns
    -----
    ConvergenceWarning
        If the best start was still improving after `max_iter` sweeps.

    Examples
    --------
    >>> model = cp(np.outer([3.0, 0.0, 4.0], [0.6, 0.8]), n_layers=1, nonnegative=True)
    >>> model.weights.round(6).tolist(), model.factors[0].round(6).ravel().tolist()
    ([5.0], [0.6, 0.0, 0.8])
    """
    if isinstance(n_layers, str) and n_layers == "auto":
        n_layers = sparse_cp(x, "auto", random_state=random_state, nonnegative=nonnegative).n_layers
    settings = FitSettings.of(
        decomposition="cp",
        n_layers=n_layers,
        nonnegative=nonnegative,
        random_state=random_state,
        n_starts=n_starts,
        max_iter=max_iter,
    )
    return fitted(x, settings, progress, _solve)


def _best(data: Unfolding, constrained: tuple[bool, ...], settings: FitSettings, progress: Progress) -> Solution:
    """Run the starts in batches that fit in memory."""
    n_layers, longest = settings.most_layers, max(data.shape)
    n_numbers = longest * n_layers ** (2 if data.has_missing else 1)
    if data.has_missing and n_numbers > MAX_NUMBERS:
        raise InputError(
            f"With missing cells and a mode of {longest:,} labels, plain CP takes at most "
            f"{math.isqrt(MAX_NUMBERS // longest)} layers, not {n_layers}."
        )
    size = max(BATCH_NUMBERS // n_numbers, 1)
    batches = [min(size, settings.starts - done) for done in range(0, settings.starts, size)]

    def report(batch: int, sweep: int) -> None:
        share = max(sweep / settings.max_iter, sweep / (sweep + 50))
        progress((batch + share) / len(batches), f"Fitting the layers, sweep {sweep + 1}")

    solver = Alternation(data, constrained, np.random.default_rng(settings.random_state))
    solutions = (solver.best_of(n, n_layers, settings.max_iter, partial(report, b)) for b, n in enumerate(batches))
    return min(solutions, key=lambda solution: solution.residual)


def _solve(data: Unfolding, constrained: tuple[bool, ...], settings: FitSettings, progress: Progress) -> CPModel:
    solution = _best(data, constrained, settings, progress)
    layers = solution.layers
    if sum(n > 1 for n in data.shape) == 2 and not any(constrained):
        layers = _principal(layers)
    order = np.argsort(-layers.weights, kind="stable")
    layers = canonical(layers.subset(order[layers.weights[order] ** 2 > data.floor]), ROUNDING, constrained)
    products, gram = _inner_products(data, layers)
    # Refitting the weights of the first r layers makes the shares rise with r, up to the whole model's.
    explained = [products[:r] @ np.linalg.lstsq(gram[:r, :r], products[:r])[0] for r in range(1, len(layers) + 1)]
    cpv = np.clip(np.array(explained) / data.total, 0.0, 1.0)
    notices = [*_emptiness(len(layers), settings.most_layers), *_degeneracy(data, layers, gram)]
    return assembled(data, layers, cpv, solution.residual, solution.converged, notices, settings)


def _principal(layers: Layers) -> Layers:
    """Turn a matrix's layers, which fit as well in any rotation, into its singular vectors."""
    rows, columns = (m for m, factor in enumerate(layers.factors) if len(factor) > 1)
    signs = np.prod([factor[0] for factor in layers.factors if len(factor) == 1], axis=0)
    (left, a), (right, b) = (np.linalg.qr(layers.factors[m]) for m in (rows, columns))
    u, weights, vt = np.linalg.svd(a * (layers.weights * signs) @ b.T, full_matrices=False)
    ones = Layers(weights, (np.ones((1, len(weights))),) * len(layers.factors))
    return ones.with_factor(rows, left @ u).with_factor(columns, right @ vt.T)


def _inner_products(data: Unfolding, layers: Layers) -> tuple[Floats, Floats]:
    """Return the unit layers' (R,) inner products with the tensor and (R, R) with each other, over observed cells."""
    if not len(layers):
        return np.zeros(0), np.zeros((0, 0))
    mode = int(np.argmin(data.shape))
    own = layers.factors[mode]
    products = np.sum(data.contract(layers.factors, mode) * own, axis=0)
    return products, np.einsum("irs,ir,is->rs", data.gram(layers.factors, mode), own, own)


def _emptiness(n_found: int, n_layers: int) -> Iterator[str]:
    if n_found == 0:
        yield "No non-negative layer fits these values, so all layers are empty. Let a mode take either sign."
    elif n_found < n_layers:
        yield f"Only {n_found} of {n_layers} layers could improve the fit; the rest are empty."


def _degeneracy(data: Unfolding, layers: Layers, gram: Floats) -> Iterator[str]:
    cosines = np.prod([factor.T @ factor for factor in layers.factors], axis=0)
    if cosines.min(initial=0.0) < OPPOSED:
        first, second = sorted(divmod(int(np.argmin(cosines)), len(layers)))
        yield (
            f"The fit is degenerate: layers {first + 1} and {second + 1} largely cancel (congruence "
            f"{cosines.min():.2f}), so neither means much alone. Try fewer layers, or non-negative modes."
        )
    adrift = np.flatnonzero(np.diag(gram) < HIDDEN * data.n_observed / data.values.size)
    if len(adrift):
        yield (
            f"The fit is degenerate: layer {adrift[0] + 1} lies almost wholly in missing cells, so the data do not "
            "fix its size. Try fewer layers."
        )
