"""One way to write a CP model, whatever path the fit took."""

import numpy as np

from cocluster.decompose.layers import Layers
from cocluster.tensor import Floats


def canonical(layers: Layers, tolerance: float) -> Layers:
    """Make loadings that differ by less than `tolerance` of the largest exactly equal, and fix the signs.

    Every mode but the first leans positive; the first carries the sign of the layer.
    """
    factors = tuple(factor.copy() for factor in layers.factors)
    for r in range(len(layers)):
        for factor in factors:
            factor[:, r] = _tied(factor[:, r], tolerance)
        for factor in factors[1:]:
            if _leans_negative(factor[:, r]):
                factor[:, r] *= -1
                factors[0][:, r] *= -1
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
