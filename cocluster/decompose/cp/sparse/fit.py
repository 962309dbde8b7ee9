"""Sparse CP decomposition (Allen 2012; Algorithm 2.1 of the thesis). See docs/methods/sparse-cp.md."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from cocluster.decompose.algebra.samples import Samples, samples_of
from cocluster.decompose.algebra.unfolding import ROUNDING, Unfolding
from cocluster.decompose.cp.assemble import assembled, canonical, fitted
from cocluster.decompose.cp.model import CPModel
from cocluster.decompose.cp.settings import FitSettings
from cocluster.decompose.cp.sparse.descent import Descent
from cocluster.decompose.cp.sparse.grow import grow
from cocluster.decompose.cp.sparse.tested import tested
from cocluster.decompose.cp.sparse.threshold import Rule
from cocluster.decompose.cp.variance import cumulative_variance
from cocluster.errors import InputError
from cocluster.tensor import Progress, Tensor


def sparse_cp(
    x: Tensor,
    n_layers: int | Literal["auto"] = 3,
    bandwidth: Literal["bic"] | float | Sequence[Literal["bic"] | float] = "bic",
    refine: bool = True,
    random_state: int = 0,
    *,
    noise: Literal["auto", "equal"] = "auto",
    keep_failed: bool = False,
    nonnegative: bool | str | int | Sequence[str | int] = False,
    sparsity: Sequence[float | None] | None = None,
    n_starts: int = 16,
    max_iter: int = 500,
    progress: Progress | None = None,
) -> CPModel:
    """Write a tensor as a sum of rank-one layers in which many loadings are exactly zero.

    Parameters
    ----------
    x : (I_1, ..., I_N) array or DataArray
        A tensor of order 2 to 6. Cells that are NaN are ignored.
    n_layers : int or "auto"
        The number of layers, from 1 to 20. Those that do not beat chance come back empty. "auto" gives as many as do,
        up to 12, or one empty layer.
    bandwidth : "bic", float, or one of those a mode
        The soft threshold ξ of eq. 2.20, in the data's units; 0 keeps a mode dense. "bic" chooses it by eq. 2.22.
    refine : bool
        Refit the layers together to separate overlapping blocks, and do not shrink the loadings that BIC or `sparsity`
        keeps. Layers then come strongest first. False is Algorithm 2.1 as printed, with layers in the order found.
    random_state : int
        Seeds the starts.
    noise : {"auto", "equal"}
        Learn the noise of each row and each sample, and test each layer against scrambled data; or take one Gaussian
        noise level for all cells, as the thesis does.
    keep_failed : bool
        With learnt noise, return layers that fail the test too, after the others. `CPModel.standings` marks them.
    nonnegative : bool, or modes by name or position
        The modes whose loadings may not be negative. True is all of them.
    sparsity : one float or None a mode, optional
        The share of that mode's loadings to hold at zero, at least 0 and below 1. None leaves it to `bandwidth`.
    n_starts : int
        The starts run together for each layer. Up to eight times as many are used where they disagree.
    max_iter : int
        The most sweeps of one refit.
    progress : callable, optional
        Called with the share of the work done and a few words on the step.

    Returns
    -------
    CPModel

    Warns
    -----
    ConvergenceWarning
        If the layers were still moving after `max_iter` sweeps.

    Examples
    --------
    >>> x = np.zeros((6, 5, 4))
    >>> x[:3, :2, 1:] = 2.0
    >>> model = sparse_cp(x, n_layers=2)
    >>> [np.flatnonzero(v).tolist() for v in model.loadings(0)], model.suggested_layers
    ([[0, 1, 2], [0, 1], [1, 2, 3]], 1)
    """
    settings = FitSettings.of(
        n_layers=n_layers,
        noise=noise,
        keep_failed=keep_failed,
        nonnegative=nonnegative,
        bandwidth=bandwidth,
        sparsity=sparsity,
        refine=refine,
        random_state=random_state,
        n_starts=n_starts,
        max_iter=max_iter,
    )
    return fitted(x, settings, progress, partial(_solve, samples_of(x)))


def _rules(settings: FitSettings, constrained: tuple[bool, ...]) -> tuple[Rule, ...]:
    order, shrink = len(constrained), not settings.refine
    bandwidths = _one_a_mode("bandwidth", settings.bandwidth, order)
    shares = _one_a_mode("sparsity", settings.sparsity, order)
    return tuple(Rule(b, s, shrink, c) for b, s, c in zip(bandwidths, shares, constrained, strict=True))


def _one_a_mode(name: str, value: object, order: int) -> tuple[Any, ...]:
    entries = value if isinstance(value, tuple) else (value,) * order
    if len(entries) != order:
        raise InputError(f"The {name} needs one entry for each of the tensor's {order} modes; it has {len(entries)}.")
    return entries


def _solve(
    samples: Samples | None, data: Unfolding, constrained: tuple[bool, ...], settings: FitSettings, progress: Progress
) -> CPModel:
    rules = _rules(settings, constrained)
    if settings.noise == "auto":
        return tested(data, rules, settings, samples, progress)
    fit = grow(Descent(data, rules, settings.max_iter), settings, settings.most_layers, progress)
    # An exact fit stops with its loadings known to about the root of the rounding error.
    layers = canonical(fit.layers, 1e-8 if fit.residual <= data.floor else ROUNDING, constrained)
    if settings.refine:
        layers = layers.subset(np.argsort(-layers.weights, kind="stable"))
    cpv, notices = cumulative_variance(data, layers.factors), settings.emptiness(len(layers))
    return assembled(data, layers, cpv, fit.residual, fit.converged, notices, settings)
