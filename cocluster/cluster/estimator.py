"""Sparse CP and its co-clusters as a scikit-learn transformer."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from cocluster.cluster.find import find_coclusters
from cocluster.cluster.settings import Detail
from cocluster.decompose.algebra.unfolding import khatri_rao
from cocluster.decompose.cp.model import CPModel
from cocluster.decompose.cp.sparse.fit import sparse_cp
from cocluster.errors import InputError, listing
from cocluster.tensor import Floats, Ints, indexes_of, labelled, mode_index, mode_names, shape_text

_AS_TENSOR: dict[str, Any] = {"allow_nd": True, "ensure_all_finite": "allow-nan", "dtype": [np.float64, np.float32]}


class TensorCoclustering(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Find layers and co-clusters in one set of samples, and score any samples on those layers.

    Parameters
    ----------
    n_layers, noise, nonnegative, bandwidth
        As in `sparse_cp`.
    sample_mode : str or int
        The mode of the samples. scikit-learn's cross-validation splits the first, so transpose a tensor for that.
    detail : {"core", "grid"}
        As in `find_coclusters`.
    random_state : int, RandomState or None

    Attributes
    ----------
    model_ : CPModel
    coclusterings_ : list of Coclustering
        One for each layer.
    components_ : (R, ...) array
        Each layer's pattern over the modes other than the samples', of unit length, or zero if the layer is empty.
    n_features_in_ : int
        The number of cells of one sample.

    Examples
    --------
    >>> x = np.zeros((6, 5, 4))
    >>> x[:3, :2, 2:] = 1.0
    >>> TensorCoclustering(1).fit(x).transform(3 * x[2:4]).round(6).tolist()
    [[6.0], [0.0]]
    """

    def __init__(
        self,
        n_layers: int | Literal["auto"] = 3,
        *,
        sample_mode: str | int = 0,
        noise: Literal["auto", "equal"] = "auto",
        nonnegative: bool | str | int | Sequence[str | int] = False,
        bandwidth: Literal["bic"] | float | Sequence[Literal["bic"] | float] = "bic",
        detail: Detail = "core",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_layers = n_layers
        self.sample_mode = sample_mode
        self.noise = noise
        self.nonnegative = nonnegative
        self.bandwidth = bandwidth
        self.detail = detail
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the layers of an array, DataArray or DataFrame, with NaN for a missing cell. `y` is ignored."""
        x, seed = _tensor(X, least=2), self.random_state
        mode = mode_index(x, self.sample_mode)
        seed = int(seed) if isinstance(seed, Integral) else int(check_random_state(seed).randint(2**31))
        model = sparse_cp(
            x, self.n_layers, self.bandwidth, random_state=seed, noise=self.noise, nonnegative=self.nonnegative
        )
        self.coclusterings_ = [find_coclusters(x, model, layer, detail=self.detail) for layer in range(model.n_layers)]
        others = model.factors[:mode] + model.factors[mode + 1 :]
        self.components_ = khatri_rao(others).T.reshape(model.n_layers, *map(len, others))
        self.model_, self._mode, self._n_features_out = model, mode, model.n_layers
        self._labels = indexes_of(x) if _has_labels(X) else None
        validate_data(self, X if x.ndim == 2 and not mode else _by_sample(x.values, mode), skip_check_array=True)
        return self

    def transform(self, X: Any) -> Floats:
        """Score samples by least squares on all layers at once, each observed cell weighted by its learnt noise.

        If these samples and the fitted ones both have labels, modes and labels are matched by name. Labels that were
        not fitted are ignored, and those that are absent are missing cells.

        Returns
        -------
        (n_samples, R) array
            How much of each of the `components_` a sample holds, in the data's units. It is 0 for an empty layer, and
            NaN if none of the layer's cells was observed in the sample.
        """
        check_is_fitted(self)
        cells, patterns = self._aligned(X), self.components_.reshape(len(self.components_), -1)
        is_used = patterns.any(axis=0)
        cells, patterns, roots = cells[:, is_used], patterns[:, is_used], _roots(self.model_, self._mode)[is_used]
        scores = np.zeros((len(cells), len(patterns)))
        for rows in _alike(is_observed := ~np.isnan(cells)):
            seen = is_observed[rows[0]]
            design = patterns[:, seen] * roots[seen]
            is_known = design.any(axis=1)
            scores[np.ix_(rows, is_known)] = cells[np.ix_(rows, seen)] * roots[seen] @ np.linalg.pinv(design[is_known])
            scores[np.ix_(rows, ~is_known & patterns.any(axis=1))] = np.nan
        return scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    def _aligned(self, X: Any) -> Floats:
        """Return the samples as rows, with their cells in the fitted order."""
        x, order, mode = _tensor(X), len(self.model_.shape), self._mode
        if x.ndim != order:
            raise InputError(f"The layers have {order} modes, that of the samples included; this has {x.ndim}.")
        if self._labels and _has_labels(X):
            x = _matched(x, self._labels, mode)
        shape, rows = x.shape[:mode] + x.shape[mode + 1 :], _by_sample(x.values, mode)
        if shape != (expected := self.components_.shape[1:]):
            shapes = f": a sample is {shape_text(shape)}, and a fitted one {shape_text(expected)}" * (x.ndim > 2)
            raise InputError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                f"features as input{shapes}."
            )
        return rows


def _has_labels(X: Any) -> bool:
    return isinstance(X, xr.DataArray) or hasattr(X, "columns")


def _tensor(X: Any, least: int = 1) -> xr.DataArray:
    """Check the input as scikit-learn does, but keep its labels and replicates."""
    x = labelled(X) if _has_labels(X) else X
    checked = check_array(x, ensure_min_samples=least, ensure_min_features=least, **_AS_TENSOR)
    return x if _has_labels(X) else labelled(checked)


def _by_sample(values: Floats, mode: int) -> Floats:
    return np.moveaxis(values, mode, 0).reshape(values.shape[mode], -1)


def _matched(x: xr.DataArray, fitted: Sequence[pd.Index], sample_mode: int) -> xr.DataArray:
    """Put the modes, and the labels of all but the samples, in the fitted order."""
    names, own = [str(index.name) for index in fitted], mode_names(x)
    # The samples' mode may have another name, and a mode that has no namesake keeps its turn.
    spare = (n for n, name in enumerate(own) if name not in names)
    x = x.transpose(*(x.dims[own.index(name) if name in own else next(spare)] for name in names))
    for mode, (dim, given, wanted) in enumerate(zip(x.dims, indexes_of(x), fitted, strict=True)):
        given, wanted = given.astype(str), wanted.astype(str)
        if mode == sample_mode or given.equals(wanted):
            continue
        if not (given.is_unique and wanted.is_unique):
            raise InputError(f"Labels of {dim} are repeated, so they must be the fitted ones, in the same order.")
        if len(absent := wanted.difference(given, sort=False).tolist()) == len(wanted):
            raise InputError(
                f"No label of {dim} was fitted: here are {listing([*given], 3)}, not {listing(absent, 3)}."
            )
        if absent:
            warnings.warn(
                f"These fitted labels of {dim} are absent, and count as missing: {listing(absent)}.", stacklevel=5
            )
        x = x.drop_vars(x.coords[dim].coords).assign_coords({dim: given.to_numpy()}).reindex({dim: wanted.to_numpy()})
    return x


def _roots(model: CPModel, sample_mode: int) -> Floats:
    """Return one over the noise of each cell of a typical sample, or 0 for a cell that told the fit nothing."""
    if (scales := model.scales) is None:
        return np.ones(np.prod(model.shape) // model.shape[sample_mode])
    noise = np.ma.median(np.ma.masked_invalid(scales.columns), axis=sample_mode, keepdims=True).filled(0.0)
    if scales.mode != sample_mode:
        noise = noise * scales.rows.reshape([-1 if mode == scales.mode else 1 for mode in range(noise.ndim)])
    return np.divide(1, noise, out=np.zeros(noise.shape), where=noise > 0).ravel()


def _alike(is_observed: np.ndarray) -> list[Ints]:
    """Group the samples that have the same cells observed, since they share one solution."""
    groups: dict[bytes, list[int]] = {}
    for row, marks in enumerate(is_observed):
        groups.setdefault(np.packbits(marks).tobytes(), []).append(row)
    return [np.array(rows) for rows in groups.values()]
