"""Where the filter and merge lines go once noise is added to the data that they score."""

import numpy as np
import scipy

from cocluster.cluster.boxes import Flags
from cocluster.cluster.merge import merge_tree
from cocluster.cluster.moments import BoxScores
from cocluster.cluster.result import Coclustering

_STEPS = np.array([-5.0, -2.0, 0.0, 2.0, 5.0])
"""The places tried for a line, in standard deviations from each expected score."""


def raised_lines(result: Coclustering, sigma: float) -> tuple[float | None, float | None]:
    """Return the filter and merge thresholds for the same data with noise of standard deviation `sigma` added.

    A filter that dropped nothing stays out of the way. Scores of the layer do not rise, so their lines stay.
    """
    blocks, filter_at, merge_at = result.blocks, result.filter_threshold, result.merge_threshold
    found = blocks.found(result.score)
    filtered = found.score > (np.inf if filter_at is None else filter_at)
    filter_at = filter_at if filtered.any() else None
    if blocks.scored is not blocks.data or not sigma:
        return filter_at, merge_at
    if filter_at is not None:
        filter_at = _raised(filter_at, found, ~np.isnan(found.score), sigma**2)
    if merge_at is not None:
        tree = merge_tree(
            blocks, result.score, blocks.left_out(result.score, result.filter_threshold, result.effect_threshold)
        )
        is_merge = np.any([mask.sum(axis=1) > 1 for mask in tree.boxes.masks], axis=0)
        merge_at = _raised(merge_at, tree.scores, is_merge & ~np.isnan(tree.scores.score), sigma**2)
    return filter_at, merge_at


def _raised(line: float, boxes: BoxScores, judged: Flags, variance: float) -> float:
    """Return the line that the fewest cells are expected to cross; of equals, the nearest to `line` + `variance`."""
    score, count, freedom = boxes.score[judged], boxes.count[judged], np.maximum(boxes.freedom[judged], 0)
    # With noise, a box's squares are the variance times a non-central chi-squared.
    mean = score + variance * freedom / count
    spread = np.sqrt(variance) * np.sqrt(2 * variance * freedom + 4 * score * count) / count + 1e-9 * variance
    largest = np.argsort(-count, kind="stable")[:200]
    places = np.append(line + variance, np.maximum(mean[largest, None] + spread[largest, None] * _STEPS, line))
    crossing = scipy.special.ndtr(np.where(score <= line, -1, 1) * (places[:, None] - mean) / spread) @ count
    best = places[crossing <= crossing.min() + 1e-6 * count.sum()]
    return float(best[np.argmin(np.abs(best - line - variance))])
