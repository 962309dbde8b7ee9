"""From a layer's loadings to clusters in each mode (sections 3.1.1 and 3.1.2)."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import TypeAlias

import numpy as np

from cocluster.cluster.core import with_core
from cocluster.cluster.dendrogram import Dendrogram, dendrogram, stretches
from cocluster.cluster.settings import Cuts, Detail, Grouping, LayerSettings, Linkage
from cocluster.decompose.cp.model import CPModel
from cocluster.errors import InputError
from cocluster.prepare.ordering import ordering
from cocluster.tensor import Floats, Ints, Tensor, labelled, shape_text

MAX_CLUSTERS = 50
"""The most clusters in one mode."""
MAX_BLOCKS = 2000
"""The most blocks in one layer: the product of the numbers of clusters."""

_AUTO_LEVELS = 8
_AUTO_HANDFUL = {2: 4, 3: 4, 4: 3, 5: 2, 6: 2}  # by order
_AUTO_BLOCKS = 216
_FEW_BLOCKS = 8
_SHARP = 7  # standard errors; nearer to zero, three to either side span sizes too unequal to call a level
_STRETCHED = range(13, 5001)  # the lengths of the ordered modes that are cut into stretches

Orders: TypeAlias = tuple[Ints | None, ...]


@dataclass(frozen=True, eq=False)
class Partition:
    """The clusters of every mode. Their Cartesian product is the layer's blocks.

    Attributes
    ----------
    labels : one (I_n,) int array a mode
        The cluster of each index, from 0 and ascending by loading or along the stretches; -1 for the zero cluster.
    n_clusters : tuple of int
        The number of clusters in each mode, without the zero cluster.
    has_core : bool
        Whether a few of the blocks carry the layer, and the rest are background.
    """

    labels: tuple[Ints, ...]
    n_clusters: tuple[int, ...]
    has_core: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the tensor."""
        return tuple(len(labels) for labels in self.labels)

    @cached_property
    def sizes(self) -> tuple[Ints, ...]:
        """The number of indices in each cluster, one (k_n,) array a mode."""
        return tuple(np.bincount(labels + 1)[1:] for labels in self.labels)

    def members(self, mode: int) -> Ints:
        """Return a mode's indices outside the zero cluster, cluster by cluster."""
        labels = self.labels[mode]
        return np.argsort(labels.astype(np.int16), kind="stable")[np.count_nonzero(labels < 0) :]


def layer_loadings(model: CPModel, layer: int) -> tuple[Floats, ...]:
    """Return a layer's vector for each mode, all zero if the layer is empty."""
    if not isinstance(layer, int | np.integer) or not 0 <= layer < model.n_layers:
        raise InputError(f"The layer must be a whole number from 0 to {model.n_layers - 1}; it is {layer!r}.")
    return tuple(vector.astype(np.float64) * (model.weights[layer] != 0) for vector in model.loadings(layer))


def layer_errors(model: CPModel, layer: int) -> tuple[Floats, ...]:
    """Return the standard error of each loading: its own where the fit learnt the noise, or else one for all."""
    weight = abs(float(model.weights[layer]))
    equal = np.array(model.noise / weight if weight else 0.0)
    errors = [errors[:, layer] for errors in model.errors] or [equal] * len(model.shape)
    # A fit in single precision is no more exact than this.
    floors = (np.full(len(v), 1e-6 * (np.abs(v).max() or 1.0)) for v in layer_loadings(model, layer))
    return tuple(np.fmax(error, floor) for error, floor in zip(errors, floors, strict=True))


def long_orders(x: Tensor) -> Orders:
    """Return the order of each mode that is cut into stretches, and None for the others."""
    tensor = labelled(x, lazy=True)
    return tuple(ordering(tensor, mode) if n in _STRETCHED else None for mode, n in enumerate(tensor.shape))


def layer_trees(
    model: CPModel, layer: int, linkage: Linkage = "ward", detail: Detail = "grid", orders: Orders = ()
) -> tuple[Dendrogram, ...]:
    """Return the dendrogram of each mode of a layer. A mode with one of the `orders` is cut into stretches."""
    modes = zip_longest(layer_loadings(model, layer), orders)
    trees = tuple(dendrogram(vector, linkage) if order is None else stretches(vector, order) for vector, order in modes)
    if detail == "grid" or _has_few_levels(trees, errors := layer_errors(model, layer)):
        return trees
    return tuple(map(with_core, trees, errors))


def partition(
    model: CPModel,
    layer: int,
    trees: tuple[Dendrogram, ...],
    method: Grouping = "hierarchical",
    n_clusters: Cuts = "auto",
) -> Partition:
    """Cluster each mode of a layer.

    Parameters
    ----------
    model, layer
        The decomposition, and which of its layers.
    trees : one Dendrogram a mode
        From `layer_trees`.
    method : {"hierarchical", "sign"}
        Cut the trees (sCP-HC), or part negative from positive loadings (sCP-S).
    n_clusters : "auto", or a number or "auto" for each mode
        A mode gets no more clusters than it has distinct loadings. The sign method ignores this.
    """
    settings, has_core = LayerSettings.of(method=method, n_clusters=n_clusters), any(tree.n_parts for tree in trees)
    if settings.method == "sign":
        splits = [np.flatnonzero(np.diff(tree.values > 0)) for tree in trees]
    else:
        if has_core:
            automatic, most = [min(tree.n_parts, tree.max_clusters) for tree in trees], MAX_BLOCKS
        else:
            automatic, most = _automatic_counts(trees, layer_errors(model, layer)), _AUTO_BLOCKS
        counts = _cluster_counts(trees, settings.n_clusters, automatic, most)
        splits = [np.sort(tree.splits(count)) for tree, count in zip(trees, counts, strict=True)]
    labels = tuple(np.full(length, -1, dtype=np.intp) for length in model.shape)
    for mode_labels, tree, gaps in zip(labels, trees, splits, strict=True):
        mode_labels[tree.order] = np.searchsorted(gaps, np.arange(len(tree.order)))
    return Partition(labels, tuple(int(mode_labels.max()) + 1 for mode_labels in labels), has_core)


def _has_few_levels(trees: tuple[Dendrogram, ...], errors: tuple[Floats, ...]) -> bool:
    """Tell whether a layer is a few constant blocks, all of which then count, and not a continuum with a core."""
    counts = _automatic_counts(trees, errors)
    if not 0 < math.prod(counts) <= _FEW_BLOCKS or any(tree.is_stretched for tree in trees):
        return False
    for tree, error, count in zip(trees, errors, counts, strict=True):
        solid = np.abs(tree.values) > 5 * error[tree.order] if count == 1 else np.ones(len(tree.values), bool)
        levels = _levels(tree, error[tree.order], count, solid) if solid.any() else []
        if not all(map(_is_one_level, levels)):
            return False
        sureness = np.split(np.abs(tree.values) / error[tree.order], np.sort(tree.splits(count)) + 1)
        if count > 1 and min(map(np.median, sureness)) < _SHARP:
            return False
    return 2 * sum(counts) <= sum(len(tree.values) for tree in trees)  # single labels are levels of nothing


def _automatic_counts(trees: tuple[Dendrogram, ...], errors: tuple[Floats, ...]) -> list[int]:
    return [_automatic_count(t, e[t.order], _AUTO_HANDFUL[len(trees)]) for t, e in zip(trees, errors, strict=True)]


def _levels(tree: Dendrogram, errors: Floats, count: int, among: np.ndarray | slice = slice(None)) -> list[Floats]:
    """Return the `_deviations` within each of some clusters."""
    starts = np.sort(tree.splits(count)) + 1
    return list(map(_deviations, np.split(tree.values[among], starts), np.split(errors[among], starts)))


def _cluster_counts(trees: tuple[Dendrogram, ...], n_clusters: Cuts, automatic: list[int], most: int) -> list[int]:
    """Settle the number of clusters in each mode. Left alone, the `automatic` ones make at `most` so many blocks."""
    cuts = ("auto",) * len(trees) if n_clusters == "auto" else n_clusters
    if len(cuts) != len(trees):
        raise InputError(f"Give one number of clusters for each of the {len(trees)} modes; there are {len(cuts)}.")
    counts = [
        count if isinstance(cut, str) else min(cut, tree.max_clusters)
        for tree, count, cut in zip(trees, automatic, cuts, strict=True)
    ]
    if max(counts) > MAX_CLUSTERS:
        raise InputError(f"A mode can have at most {MAX_CLUSTERS} clusters; this cut gives {max(counts):,}.")
    free = [mode for mode, cut in enumerate(cuts) if cut == "auto"]
    # Once the analyst has set a cut, the other modes give way only at the hard limit.
    budget = most if len(free) == len(cuts) else MAX_BLOCKS
    if len(free) < len(cuts):
        automatic = _cluster_counts(trees, "auto", automatic, most)
        counts = [automatic[mode] if mode in free else count for mode, count in enumerate(counts)]
    while math.prod(counts) > budget and any(counts[mode] > 1 for mode in free):
        counts[max(free, key=lambda mode: (counts[mode], -len(trees[mode].values)))] -= 1
    if math.prod(counts) > MAX_BLOCKS:
        raise InputError(
            f"A layer can have at most {MAX_BLOCKS:,} blocks; {shape_text(tuple(counts))} clusters make "
            f"{math.prod(counts):,}. Use fewer clusters in some mode."
        )
    return counts


def _automatic_count(tree: Dendrogram, errors: Floats, handful: int) -> int:
    """Return the number of levels that the loadings take or, for a continuum, a handful that sums it up."""
    if tree.max_clusters <= 1:
        return tree.max_clusters
    solid = np.abs(tree.values) > 5 * errors
    if solid.sum() >= 0.9 * len(solid) and _is_one_level(_deviations(tree.values[solid], errors[solid])):
        return 1  # a few indices that passed the fit's threshold by chance are no level of their own
    splits = tree.splits(_AUTO_LEVELS)
    spreads: list[float] = []
    for count in range(1, len(splits) + 2):
        clusters = _levels(tree, errors, count)
        spreads.append(sum(float(cluster @ cluster) for cluster in clusters))
        if all(map(_is_one_level, clusters)):
            if count <= handful or (spreads[-1] < spreads[-2] / 4 and 2 * count <= len(tree.values)):
                return count
            break
    return min(1 + sum(int(spread > 0.05 * spreads[0]) for spread in spreads), handful)


def _deviations(values: Floats, errors: Floats) -> Floats:
    """Return how many of its own standard errors each loading lies from their weighted mean."""
    return (values - np.average(values, weights=(errors.min() / errors) ** 2)) / errors


def _is_one_level(deviations: Floats) -> bool:
    """Tell whether noise explains both the variance and the range of loadings, with room for a rough error."""
    n = len(deviations)
    variance_fits = deviations @ deviations <= 2 * (n - 1) + 4 * math.sqrt(2 * (n - 1)) + 6
    return bool(variance_fits and np.ptp(deviations) <= 3 * math.sqrt(2 * math.log(n)) + 3)
