"""What every CP fit begins and ends with, and one way to write its model whatever path it took."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cocluster.decompose.algebra.slabs import settled
from cocluster.decompose.algebra.threads import one_thread
from cocluster.decompose.algebra.unfolding import Unfolding
from cocluster.decompose.cp.layers import Layers
from cocluster.decompose.cp.model import CPModel
from cocluster.decompose.cp.settings import FitSettings
from cocluster.errors import ConvergenceWarning
from cocluster.tensor import Floats, Progress, Tensor, cells_of, indexes_of

_Solve = Callable[[Unfolding, tuple[bool, ...], FitSettings, Progress], CPModel]


def fitted(x: Tensor, settings: FitSettings, progress: Progress | None, solve: _Solve) -> CPModel:
    """Check a tensor, and have `solve` fit it, given which modes are non-negative."""
    values, constrained, report = cells_of(x), settings.constrained(x), progress or (lambda share, text: None)
    report(0.0, "Reading the tensor")
    with one_thread():
        data = Unfolding(settled(values, int(np.argmax(values.shape))))
        data.check()
        model = solve(data, constrained, settings, report)
    if not model.converged:
        warnings.warn(model.notices[-1], ConvergenceWarning, stacklevel=3)
    report(1.0, "Done")
    return replace(model, labels=indexes_of(x))


def assembled(
    data: Unfolding, layers: Layers, cpv: Floats, residual: float, converged: bool, notices: list[str], fit: FitSettings
) -> CPModel:
    """Return the model, with empty layers after those that were found."""
    padding = (0, int(not len(layers)) if fit.n_layers == "auto" else fit.n_layers - len(layers))
    freedom = max(data.n_observed - layers.n_loadings + len(layers) * (len(data.shape) - 1), 1)
    unconverged = (
        f"The fit did not converge: its layers were still changing at the limit of {fit.max_iter} iterations. "
        "Try fewer layers, or centre the data."
    )
    said = notices if data.total else ["Every observed cell is zero, so all layers are empty."]
    return CPModel(
        weights=np.pad(layers.weights, padding),
        factors=tuple(np.pad(factor, ((0, 0), padding)) for factor in layers.factors),
        cpv=np.maximum.accumulate(np.pad(cpv, padding)),
        noise=math.sqrt(residual / freedom) if residual > data.floor else 0.0,
        converged=converged,
        notices=(*said, *[unconverged] * (not converged)),
    )


def canonical(layers: Layers, tolerance: float, nonnegative: Sequence[bool]) -> Layers:
    """Make loadings that differ by less than `tolerance` of the largest exactly equal, and fix the signs.

    The first mode that may be negative carries the sign of the layer; every other leans positive.
    """
    factors = tuple(factor.copy() for factor in layers.factors)
    free = [factor for factor, constrained in zip(factors, nonnegative, strict=True) if not constrained]
    for r in range(len(layers)):
        for factor in factors:
            factor[:, r] = _tied(factor[:, r], tolerance)
        for factor in free[1:]:
            if _leans_negative(factor[:, r]):
                factor[:, r] *= -1
                free[0][:, r] *= -1
    # Adding zero turns -0.0 into 0.0.
    return Layers(layers.weights, tuple(factor + 0.0 for factor in factors))


def _tied(loadings: Floats, tolerance: float) -> Floats:
    """Give each run of nearly equal magnitudes its first value; the run that starts at zero stays zero."""
    order = np.argsort(np.abs(loadings))
    sizes = np.abs(loadings)[order]
    opens_run = np.diff(sizes, prepend=0.0) > tolerance * sizes[-1]
    tied = np.empty_like(loadings)
    tied[order] = np.maximum.accumulate(sizes * opens_run)
    return np.copysign(tied, loadings) / np.linalg.norm(tied)


def _leans_negative(loadings: Floats) -> bool:
    """Whether the negative loadings outweigh the positive; in a perfect balance, whether the first is negative."""
    balance = loadings @ np.abs(loadings)
    return bool((balance if abs(balance) > 1e-9 else loadings[np.flatnonzero(loadings)[0]]) < 0)
