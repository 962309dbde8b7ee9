"""Tensor robust PCA: the data as a part of low tubal rank plus a sparse part."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from cocluster.decompose.algebra.threads import one_thread
from cocluster.decompose.robust.ranking import Slicing, ranking_table
from cocluster.decompose.robust.settings import RobustSettings
from cocluster.decompose.robust.solver import pursue
from cocluster.errors import ConvergenceWarning, InputError
from cocluster.tensor import Floats, Progress, Tensor, labelled, shape_text

if TYPE_CHECKING:
    from cocluster.figures.notebook import Figure


@dataclass(frozen=True, eq=False)
class RobustModel:
    """The two parts of a tensor.

    Attributes
    ----------
    x : DataArray
        The tensor, with its labels.
    low_rank, sparse : ndarray, shaped as `x`
        At a missing cell, `low_rank` holds an estimate and `sparse` is NaN.
    slicing : Slicing
        The modes that were a slice's rows and columns.
    rank : int
        The tubal rank of `low_rank`; for a matrix, its rank.
    weight : float
        The weight λ of the sparse part.
    """

    x: xr.DataArray
    low_rank: Floats
    sparse: Floats
    slicing: Slicing
    rank: int
    weight: float
    n_iter: int
    converged: bool

    def __repr__(self) -> str:
        heading = f"RobustModel of {shape_text(self.x.shape)}: tubal rank {self.rank:,}, λ = {self.weight:.3g}"
        top = ", ".join(map(str, self.ranking().index[:5]))
        return "\n".join([heading, f"Largest sparse part: {top}", *self.notices])

    def plot(self, show: str = "sparse") -> "Figure":
        """Draw the "sparse" part, the "low_rank" part or the "data" of the top-ranked rows."""
        from cocluster.figures.notebook import plot_robust

        return plot_robust(self, show)

    @property
    def notices(self) -> tuple[str, ...]:
        """What an analyst should be told."""
        stopped = f"Robust PCA had not converged by iteration {self.n_iter:,}, so its parts are approximate."
        return () if self.converged else (stopped,)

    def ranking(self, mode: str | int | None = None) -> pd.DataFrame:
        """Rank the labels of a mode, by default the slices' rows, by the summed magnitude of their sparse part.

        Returns
        -------
        DataFrame
            Indexed by label, best first, with `rank`, the overall `score`, and ``score: <slice>`` for each slice.
        """
        slicing = self.slicing
        if mode is not None and (rows := Slicing.of(self.x, [mode]).rows) != slicing.rows:
            slicing = Slicing.of(self.x, [rows, slicing.rows])
        return ranking_table(self.x, slicing, slicing.magnitudes(self.sparse))


def robust_pca(
    x: Tensor,
    penalty: float = 1.0,
    modes: Sequence[str | int] | str | int | None = None,
    *,
    max_iter: int = 500,
    progress: Progress | None = None,
) -> RobustModel:
    """Split a tensor into L + S with the least t-SVD nuclear norm of L plus λ times the sum of the magnitudes of S.

    Parameters
    ----------
    x : ndarray or DataArray of order 2 to 6
        NaN marks a missing cell, which constrains neither part.
    penalty : float
        λ as a multiple of 1 / √(longer side of a slice × number of slices × share of cells observed).
        A larger one puts fewer cells in the sparse part.
    modes : one or two modes, optional
        The rows and columns of a slice; by default the longest two. The Fourier transform runs over all the others.
    max_iter : int
    progress : callable, optional
        Called at each iteration. An exception raised in it stops the work.

    Warns
    -----
    ConvergenceWarning
        If the parts were still moving after `max_iter` iterations.

    Examples
    --------
    >>> x = np.ones((30, 20, 3))
    >>> x[4, 7, 1] = 50
    >>> model = robust_pca(x)
    >>> model.rank, round(float(model.sparse[4, 7, 1])), int(model.ranking().index[0])
    (1, 49, 5)
    """
    settings = RobustSettings.of(penalty=penalty, modes=modes, max_iter=max_iter)
    tensor, report = labelled(x), progress or (lambda *_: None)
    slicing = Slicing.of(tensor, settings.modes)
    stack = np.array(tensor.values.transpose(slicing.axes), np.float64, order="C")
    missing = np.isnan(stack)
    _check(stack, missing)
    weight = settings.penalty / math.sqrt(np.count_nonzero(~missing) / min(stack.shape[-2:]))
    with one_thread():
        split = pursue(stack, weight, settings.max_iter, report)
    split.sparse[missing] = np.nan
    low_rank, sparse = (
        np.ascontiguousarray(part.transpose(np.argsort(slicing.axes))) for part in (split.low_rank, split.sparse)
    )
    model = RobustModel(tensor, low_rank, sparse, slicing, split.rank, weight, split.n_iter, split.converged)
    for notice in model.notices:
        warnings.warn(notice, ConvergenceWarning, stacklevel=2)
    report(1.0, "Done")
    return model


def _check(stack: Floats, missing: np.ndarray) -> None:
    """Refuse a stack that cannot be split."""
    if min(stack.shape[-2:]) < 2:
        raise InputError(f"Robust PCA needs slices of at least 2 × 2; these are {shape_text(stack.shape[-2:])}.")
    if missing.all():
        raise InputError("Every cell of the tensor is missing.")
    if np.isinf(stack).any():
        raise InputError("The tensor holds infinite values. Replace them with numbers, or with NaN if missing.")
