"""From a decomposition to co-clusters (section 3.1)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Literal

import numpy as np

from cocluster.cluster.blocks import Blocks, sum_blocks
from cocluster.cluster.boxes import Boxes, ratio
from cocluster.cluster.core import automatic_effect
from cocluster.cluster.merge import MergeTree, merge_tree
from cocluster.cluster.partition import layer_trees, long_orders, partition
from cocluster.cluster.result import Cocluster, Coclustering
from cocluster.cluster.settings import (
    ClusterCount,
    Detail,
    Grouping,
    LayerSettings,
    Linkage,
    Measures,
    Score,
    ScoreOn,
    Selection,
    Threshold,
)
from cocluster.cluster.thresholds import automatic_filter, automatic_merge
from cocluster.decompose.cp.model import CPModel
from cocluster.tensor import Floats, Ints, Tensor


def find_coclusters(
    x: Tensor,
    model: CPModel,
    layer: int = 0,
    method: Grouping = "hierarchical",
    n_clusters: Sequence[ClusterCount] | str = "auto",
    score: Score | Literal["auto"] = "auto",
    score_on: ScoreOn = "data",
    filter_threshold: Threshold = "auto",
    merge_threshold: Threshold = "auto",
    linkage: Linkage = "ward",
    measures: Measures = "fitted",
    detail: Detail = "core",
    effect_threshold: Threshold = "auto",
) -> Coclustering:
    """Find the co-clusters of one layer of a decomposition.

    Each mode's non-zero loadings are clustered, the product of the clusters gives blocks, background and
    incoherent blocks are left out, and the rest are merged into boxes as far as they stay coherent.

    Parameters
    ----------
    x : array or DataArray of order 2 to 6
        The tensor that the model was fitted to. NaN marks a missing cell.
    model : CPModel
    layer : int
        Counted from 0. An empty layer has no co-clusters.
    method : {"hierarchical", "sign"}
        Cluster the loadings by value (sCP-HC) or by sign (sCP-S).
    n_clusters : "auto", or a number or "auto" for each mode
    score : {"auto", "msr", "msq"}
        Seek additive co-clusters, or constant ones. "auto" is MSR, but MSQ for a core that MSR cannot judge.
    score_on : {"data", "layer"}
        Score the data, or the rank-one layer as the thesis's experiments do.
    filter_threshold, merge_threshold : "auto", a number or None
        The highest score of a block that is kept, and of a merged box. None skips the step.
    linkage : {"ward", "average", "complete", "single"}
    measures : {"fitted", "plain"}
        "fitted" measures strength against what the other layers predict, and an MSR with missing cells against the
        least-squares additive fit. "plain" measures strength against zero, and takes each index's observed mean.
    detail : {"core", "grid"}
        "core" gives the few blocks that carry the layer, ranked by effect, and cuts a long ordered mode into
        stretches. "grid" has finer automatic cuts, and gives every block, ranked by strength.
    effect_threshold : "auto", a number or None
        The least effect, in the data's units, of a block that is not background. In a grid, "auto" keeps them all.

    Returns
    -------
    Coclustering
    """
    settings = LayerSettings.of(
        method=method,
        linkage=linkage,
        n_clusters=n_clusters,
        score=score,
        score_on=score_on,
        measures=measures,
        detail=detail,
    )
    Selection.of(
        score="msr",
        filter_threshold=filter_threshold,
        merge_threshold=merge_threshold,
        effect_threshold=effect_threshold,
    )
    trees = layer_trees(model, layer, linkage, detail, long_orders(x) if settings.is_stretched else ())
    blocks = sum_blocks(
        x, model, layer, partition(model, layer, trees, method, settings.n_clusters), score_on, measures
    )
    return select(
        blocks,
        automatic_score(blocks) if score == "auto" else score,
        filter_threshold,
        merge_threshold,
        effect_threshold,
    )


def automatic_score(blocks: Blocks) -> Score:
    """Return MSR, unless half of a core's co-clusters would span one mode only, where it is zero whatever they hold."""
    if not blocks.partition.has_core:
        return "msr"
    found = blocks.remember("by MSR", lambda: select(blocks)).coclusters
    return "msq" if found and 2 * sum(max(c.shape) == c.size for c in found) >= len(found) else "msr"


def select(
    blocks: Blocks,
    score: Score = "msr",
    filter_threshold: Threshold = "auto",
    merge_threshold: Threshold = "auto",
    effect_threshold: Threshold = "auto",
) -> Coclustering:
    """Filter the blocks, then merge them (section 3.1.3), without touching the tensor.

    Parameters
    ----------
    blocks : Blocks
    score, filter_threshold, merge_threshold, effect_threshold
        As in `find_coclusters`.
    """
    chosen = Selection.of(
        score=score,
        filter_threshold=filter_threshold,
        merge_threshold=merge_threshold,
        effect_threshold=effect_threshold,
    )
    effects, effect_at = np.sort(blocks.effect_sizes[blocks.count > 0]), chosen.effect_threshold
    if effect_at == "auto":
        effect_at = automatic_effect(effects) if blocks.partition.has_core and len(effects) else None
    found = blocks.scores(score)
    filter_at = automatic_filter(blocks, score) if chosen.filter_threshold == "auto" else chosen.filter_threshold
    filtered = blocks.left_out(score, filter_at, effect_at)
    tree, catalogue = blocks.remember(
        (score, filtered.tobytes()), lambda: (merge_tree(blocks, score, filtered), _Catalogue(blocks, score))
    )
    merge_at = automatic_merge(blocks, score, tree) if chosen.merge_threshold == "auto" else chosen.merge_threshold
    nodes = catalogue.strongest_first(tree, tree.at(merge_at))
    boxes, block_labels = tree.boxes[nodes], np.zeros(found.size, dtype=np.intp)
    block_labels[boxes.entries[1]] = boxes.entries[0] + 1
    return Coclustering(
        coclusters=tuple(catalogue.known[node] for node in nodes.tolist()),
        blocks=blocks,
        block_labels=block_labels.reshape(found.shape),
        score=score,
        found_scores=np.sort(found[~np.isnan(found)]),
        merge_scores=tree.candidates,
        filter_threshold=filter_at,
        merge_threshold=merge_at,
        effects=effects,
        effect_threshold=effect_at,
    )


@dataclass(frozen=True, eq=False)
class _Catalogue:
    """The boxes of one merge tree that have been described so far, so that a drag describes only new ones."""

    blocks: Blocks
    score: Score
    known: dict[int, Cocluster] = field(default_factory=dict)

    def strongest_first(self, tree: MergeTree, nodes: Ints) -> Ints:
        """Describe the nodes and sort them, in single precision so that rounding does not decide between equals."""
        new = [node for node in nodes.tolist() if node not in self.known]
        if new:
            self.known.update(zip(new, self._describe(tree.boxes[new], tree.scores.score[new]), strict=True))
        found, by_effect = [self.known[node] for node in nodes.tolist()], self.blocks.partition.has_core
        strengths = np.array([abs(c.effect) if by_effect else c.strength for c in found], dtype=np.float32)
        return nodes[np.argsort(-strengths, kind="stable")]

    def _describe(self, boxes: Boxes, scores: Floats) -> list[Cocluster]:
        blocks, counts = self.blocks, boxes.pick(self.blocks.data.count)
        other = blocks.score_boxes(boxes, "msq" if self.score == "msr" else "msr").score
        msr, msq = (scores, other) if self.score == "msr" else (other, scores)
        mean = ratio(boxes.total(counts * boxes.pick(blocks.data.mean)), boxes.total(counts))
        effect = ratio(boxes.total(counts * boxes.pick(blocks.effects.mean)), boxes.total(counts))
        numbers = np.column_stack([scores, msr, msq, mean, _strengths(blocks, boxes), effect]).tolist()
        clusters = [[tuple(compress(range(len(row)), row)) for row in mask.tolist()] for mask in boxes.masks]
        shapes = [(mask @ sizes).tolist() for mask, sizes in zip(boxes.masks, blocks.partition.sizes, strict=True)]
        return [
            Cocluster(spans, shape, *values, partition=blocks.partition)  # type: ignore[misc]
            for spans, shape, values in zip(
                zip(*clusters, strict=True), zip(*shapes, strict=True), numbers, strict=True
            )
        ]


def _strengths(blocks: Blocks, boxes: Boxes) -> Floats:
    """Return the root of each box's summed squared z-scores, less what chance adds with each block after the first."""
    squares = boxes.total(boxes.pick(blocks.effects.z**2))
    return np.sqrt(np.maximum(squares - (boxes.total(boxes.pick(blocks.count > 0)) - 1), 0.0))
