"""One way to write a CP model, whatever path the fit took."""

from collections.abc import Sequence

import numpy as np

from cocluster.decompose.cp.sparse.descent import Layers
from cocluster.tensor import Floats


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
