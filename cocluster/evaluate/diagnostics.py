"""How well the model fits each slice, and how well a dendrogram's cuts part the loadings."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from cocluster.cluster.dendrogram import Dendrogram
from cocluster.decompose.algebra.slabs import Sums, scanned
from cocluster.decompose.algebra.threads import one_thread
from cocluster.decompose.cp.model import CPModel
from cocluster.errors import InputError
from cocluster.tensor import Floats, Ints, Tensor, cells_of, labelled, mode_index, shape_text


@dataclass(frozen=True, eq=False)
class SliceSquares:
    """The (I_n,) sums of squares over the observed cells of each slice of a mode: of the data, and of the residual."""

    total: Floats
    residual: Floats

    @property
    def explained(self) -> Floats:
        """The share that the model explains; NaN for a slice with nothing to explain."""
        return 1 - self.residual / np.where(self.total > 0, self.total, np.nan)


def check_fitted(shape: tuple[int, ...], model: CPModel) -> None:
    """Refuse a model of another tensor."""
    if shape != model.shape:
        raise InputError(f"The model is of a {shape_text(model.shape)} tensor, not of this {shape_text(shape)} one.")


def slice_fit(x: Tensor, model: CPModel, mode: str | int) -> Floats:
    """Return the (I_n,) share of each slice's sum of squares that all the layers together explain.

    It is below 0 where the model does worse than zero, and NaN for a slice that is all zero or missing.
    """
    return slice_squares(x, model)[mode_index(labelled(x, lazy=True), mode)].explained


def slice_squares(x: Tensor, model: CPModel) -> list[SliceSquares]:
    """Return the squares of the slices of every mode, in one pass over the tensor."""
    values = cells_of(x)
    check_fitted(values.shape, model)
    lead = int(np.argmax(values.shape))
    view, others = np.moveaxis(values, lead, 0), model.factors[:lead] + model.factors[lead + 1 :]
    rest = reduce(lambda a, b: (a[:, None] * b).reshape(-1, model.n_layers), others, model.weights[None])

    def of_chunk(chunk: Floats, rows: slice) -> tuple[Floats, Sums]:
        cells = chunk.reshape(-1, len(rest))
        squares = np.array([cells, cells - model.factors[lead][rows] @ rest.T], np.float64)
        np.fmax(np.square(squares, out=squares), 0.0, out=squares)  # a missing cell adds nothing
        return squares.sum(axis=2).T, (squares.sum(axis=1),)

    with one_thread():
        of_rows, (of_columns,) = scanned(view, of_chunk)
    folded = of_columns.reshape(2, *view.shape[1:])
    sums = [np.moveaxis(folded, n, 1).reshape(2, view.shape[n], -1).sum(axis=2) for n in range(1, view.ndim)]
    return [SliceSquares(*pair) for pair in (*sums[:lead], of_rows.T, *sums[lead:])]


def cluster_quality(tree: Dendrogram, most: int = 12) -> pd.DataFrame:
    """Return the columns n_clusters, silhouette and dunn, for cuts into 2 to `most` clusters.

    The zero cluster is left out, and so is the cut that leaves every loading alone. Dunn's index is the narrowest gap
    between clusters over the widest cluster; it is infinite if every cluster has one value.
    """
    splits = tree.splits(min(most, len(tree.values) - 1))
    cuts = [np.sort(splits[:n]) for n in range(1, len(splits) + 1)]
    return pd.DataFrame(
        {
            "n_clusters": np.arange(len(cuts)) + 2,
            "silhouette": np.array([_silhouette(np.split(tree.values, gaps + 1)) for gaps in cuts]),
            "dunn": np.array([_dunn(tree.values, gaps) for gaps in cuts]),
        }
    )


def _silhouette(clusters: list[Floats]) -> float:
    """On a line, a value's mean distance to another cluster is its distance to that cluster's mean."""
    means = [-np.inf, *(cluster.mean() for cluster in clusters), np.inf]
    total = 0.0
    for n, cluster in enumerate(clusters):
        size, shifted = len(cluster), cluster - cluster[0]
        if size > 1:
            below = np.cumsum(shifted)
            inside = (shifted * (2 * np.arange(1, size + 1) - size) + below[-1] - 2 * below) / (size - 1)
            outside = np.minimum(cluster - means[n], means[n + 2] - cluster)
            total += float(np.sum((outside - inside) / np.maximum(inside, outside)))
    return total / sum(map(len, clusters))


def _dunn(values: Floats, gaps: Ints) -> float:
    widest = np.max(values[np.append(gaps, -1)] - values[np.append(0, gaps + 1)])
    return float(np.min(values[gaps + 1] - values[gaps]) / widest) if widest else np.inf
