"""The one way from a fit's settings to its model."""

from cocluster.decompose.cp.dense.fit import cp
from cocluster.decompose.cp.model import CPModel
from cocluster.decompose.cp.settings import FitSettings
from cocluster.decompose.cp.sparse.fit import sparse_cp
from cocluster.tensor import Progress, Tensor


def fit_model(x: Tensor, settings: FitSettings, progress: Progress | None = None) -> CPModel:
    """Fit the decomposition that the settings choose."""
    if settings.decomposition == "cp":
        return cp(x, **settings.arguments, progress=progress)
    return sparse_cp(x, **settings.arguments, progress=progress)
