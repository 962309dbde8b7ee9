"""A layer's blocks with their sums: all that filtering and merging need to know of the tensor."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from cocluster.cluster.boxes import Boxes, Flags
from cocluster.cluster.effects import Effects, EffectScan
from cocluster.cluster.moments import BoxScores, Moments, layer_moments
from cocluster.cluster.partition import Partition, layer_errors, layer_loadings
from cocluster.cluster.scan import Scan
from cocluster.cluster.settings import LayerSettings, Measures, Score, ScoreOn
from cocluster.decompose.algebra.threads import one_thread
from cocluster.decompose.cp.model import CPModel
from cocluster.errors import InputError
from cocluster.tensor import Floats, Ints, Tensor, labelled, mode_names, shape_text

T = TypeVar("T")
_MAX_REMEMBERED = 64


@dataclass(frozen=True, eq=False)
class Blocks:
    """The Cartesian product of a layer's clusters. It holds no reference to the tensor.

    Attributes
    ----------
    partition : Partition
    data, scored : Moments
        The sums of the data, and of what is scored: the data again, or the layer.
    effects : Effects
        How each block stands out from its baseline and its noise.
    modes, index_labels, loadings : one entry a mode
        Its name, its (I_n,) labels and its (I_n,) loadings in this layer.
    ranking : one (I_n,) array a mode
        What members are ranked by: the size of a loading, over its own standard error where the noise was learnt.
    """

    partition: Partition
    data: Moments
    scored: Moments
    effects: Effects
    modes: tuple[str, ...]
    index_labels: tuple[np.ndarray, ...]
    loadings: tuple[Floats, ...]
    ranking: tuple[Floats, ...]
    _memo: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def count(self) -> Ints:
        """The number of observed cells in each block; shape n_clusters."""
        return self.data.count.astype(np.int64)

    @cached_property
    def mean(self) -> Floats:
        """The mean of the data in each block, NaN where no cell is observed; shape n_clusters."""
        return np.where(self.count > 0, self.data.mean, np.nan)

    @property
    def judged(self) -> Moments:
        """The sums by which automatic choices are made: those scored, with any learnt noise evened out."""
        return (self.scored is self.data and self.effects.evened) or self.scored

    @property
    def effect_sizes(self) -> Floats:
        """How far each block's mean lies from its baseline; shape n_clusters."""
        return np.abs(self.effects.mean)

    def left_out(self, score: Score, filter_at: float | None, effect_at: float | None) -> Flags:
        """Flag the blocks that score above one threshold, or whose effect is below the other; shape n_clusters."""
        is_background = (self.effect_sizes < (effect_at or 0.0)) & (self.count > 0)
        return (self.scores(score) > (np.inf if filter_at is None else filter_at)) | is_background

    def ranked(self, mode: int, indices: Ints) -> Ints:
        """Return some indices of a mode, the leading one first."""
        return indices[np.argsort(-self.ranking[mode][indices], kind="stable")]

    def scores(self, score: Score) -> Floats:
        """Return the MSR or MSQ of each block, NaN where no cell is observed; shape n_clusters."""
        return self.found(score).score.reshape(self.partition.n_clusters).copy()

    def found(self, score: Score) -> BoxScores:
        """Return the scores of the blocks in C order, with their counts and degrees of freedom."""
        LayerSettings.of(score=score)
        return self.remember(score, lambda: self.score_boxes(Boxes.of_blocks(self.partition.n_clusters), score))

    def score_boxes(self, boxes: Boxes, score: Score) -> BoxScores:
        """Score boxes of blocks; NaN for one with no observed cell."""
        with one_thread():
            scores = self.scored.score(boxes, score)
        return replace(scores, score=np.where(boxes.total(boxes.pick(self.count)) > 0, scores.score, np.nan))

    def judge(self, boxes: Boxes, score: Score, scores: BoxScores) -> BoxScores:
        """Return what the `scores` of some boxes become in `judged`."""
        if self.judged is self.scored:
            return scores
        with one_thread():
            return self.judged.score(boxes, score)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return what `compute` gives, reusing the result of a recent call with the same key."""
        value = self._memo.get(key)
        if value is None:
            if len(self._memo) >= _MAX_REMEMBERED:
                self._memo.clear()
            value = self._memo[key] = compute()
        return value


def sum_blocks(
    x: Tensor,
    model: CPModel,
    layer: int,
    partition: Partition,
    score_on: ScoreOn = "data",
    measures: Measures = "fitted",
) -> Blocks:
    """Sum the tensor over every block, in one pass over the layer's non-zero box.

    Parameters
    ----------
    x : array or DataArray
        The tensor that the model was fitted to. Missing cells are ignored.
    model, layer, partition
        The decomposition, one of its layers, and that layer's clusters.
    score_on : {"data", "layer"}
        What the scores measure. The layer has a value in every cell, missing or not.
    measures : {"fitted", "plain"}
        As in `find_coclusters`.
    """
    LayerSettings.of(score_on=score_on, measures=measures)
    tensor: xr.DataArray = labelled(x, lazy=True)
    if tensor.shape != model.shape:
        raise InputError(
            f"The model was fitted to a {shape_text(model.shape)} tensor; this one is {shape_text(tensor.shape)}."
        )
    loadings = layer_loadings(model, layer)
    if all(partition.n_clusters):
        data, effects = _read(tensor.data, Scan(partition), model, layer, measures)
        scored = data if score_on == "data" else layer_moments(model.weights[layer], loadings, partition)
    else:
        nothing = np.zeros(partition.n_clusters)
        data = scored = Moments(partition.sizes, nothing, nothing, nothing, grams=(), precision=0.0)
        effects = Effects(nothing, nothing, model.noise)
    index_labels = tuple(tensor[dim].values for dim in tensor.dims)
    ranking = tuple(np.abs(vector) for vector in loadings)
    if model.errors:
        ranking = tuple(size / error for size, error in zip(ranking, layer_errors(model, layer), strict=True))
    return Blocks(partition, data, scored, effects, mode_names(tensor), index_labels, loadings, ranking)


def _read(values: Any, scan: Scan, model: CPModel, layer: int, measures: Measures) -> tuple[Moments, Effects]:
    against = EffectScan(scan, model, layer, measures)
    with one_thread(), np.errstate(invalid="ignore", over="ignore"):
        moments, sums = scan.read(values, against.derive, least_squares=measures == "fitted")
    return moments[0], against.effects(moments, sums)
