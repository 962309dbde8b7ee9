"""Where the filter and merge lines start.

A small block scores low merely because its own means use up most of its degrees of freedom. The lines are drawn on
the scores as defined, but they are placed by the variance that each score implies: squares over degrees of freedom.
Where the fit learnt the noise, that variance is of the data with its noise evened out, so that neither noisy rows nor
a gross cell count against a block.
"""

import numpy as np

from cocluster.cluster.blocks import Blocks
from cocluster.cluster.boxes import Boxes, ratio
from cocluster.cluster.merge import MergeTree
from cocluster.cluster.settings import Score
from cocluster.tensor import Floats

_ELBOW = 2.0
"""The least jump in the sorted scores that counts as an elbow."""
_OUTLYING = 3.0
"""How many times the typical variance an incoherent block has, at the least."""
_SURE = 6.0
"""The standard errors from zero past which a block has a sign. The largest of many noisy indices can reach 5."""
_WORTH_A_BOX = 0.04
"""Over the root of the number of blocks, the share of the layer's squares that one more co-cluster must explain."""


def automatic_filter(blocks: Blocks, score: Score) -> float:
    """Return a line at the elbow below the blocks that are plainly incoherent, or just above every score.

    Such a block varies far more than the typical one, beyond chance for its size, and more than its own mean stands
    out from zero or from the other layers. So a strong block is never filtered for having a spread in proportion.
    """
    found = blocks.found(score)
    scores = found.score[~np.isnan(found.score)]
    evened = blocks.remember(("evened", score), lambda: blocks.judge(Boxes.of_blocks(blocks.count.shape), score, found))
    judged = (found.freedom > 0) & ~np.isnan(found.score)
    if judged.any():
        freedom = found.freedom[judged]
        variance = evened.score[judged] * found.count[judged] / freedom
        typical = np.quantile(variance, 0.5, weights=np.sqrt(freedom), method="inverted_cdf")
        # Wilson and Hilferty's bound on a chi-squared over its degrees of freedom, three deviations up.
        chance = (1 - 2 / (9 * freedom) + 3 * np.sqrt(2 / (9 * freedom))) ** 3
        height = np.maximum(blocks.judged.mean**2, _effects(blocks) ** 2).ravel()[judged]
        incoherent = (variance > _OUTLYING * chance * typical) & (variance > height)
        tail = np.sort(scores[scores >= found.score[judged][~incoherent].max()])
        elbows = np.flatnonzero(tail[1:] > _ELBOW * tail[:-1])
        if len(elbows):
            return _line_above(blocks, tail[elbows[0]], tail)
    return _line_above(blocks, scores.max(initial=0.0), scores)


def automatic_merge(blocks: Blocks, score: Score, tree: MergeTree) -> float:
    """Return the line whose co-clusters describe the data best, by Mallows's Cp with a price on each co-cluster."""
    levels = np.unique(np.append(tree.candidates, 0.0))
    evened = blocks.remember(tree, lambda: blocks.judge(tree.boxes, score, tree.scores))
    squares, freedom = evened.score * evened.count, evened.freedom
    unmerged = tree.at(None)
    within = squares[unmerged].sum()
    variance = within / max(freedom[unmerged].sum(), 1)
    signal = float(np.sum(blocks.scored.count * _effects(blocks) ** 2))
    price = max(4 * variance, _WORTH_A_BOX * min(signal, within) / np.sqrt(max(len(unmerged), 1)))
    lives = tree.born < tree.absorbed
    cost = (squares - 2 * variance * freedom + price + _cancelled(blocks, tree.boxes))[lives]
    enters, leaves = (np.searchsorted(levels, ends[lives]) for ends in (tree.born, tree.absorbed))
    totals = np.cumsum(np.bincount(enters, cost, len(levels) + 1) - np.bincount(leaves, cost, len(levels) + 1))[:-1]
    best = np.flatnonzero(totals <= totals.min() + 1e-9 * np.abs(totals).max())[0]
    # Thresholds that change nothing share a total; the line stands just under the next change.
    changes = tree.born[lives]
    following = changes[changes > levels[best]]
    return _line_above(blocks, levels[best] if len(following) else levels[-1], following)


def _effects(blocks: Blocks) -> Floats:
    """Return how far what is scored lies from its baseline, in each block."""
    return blocks.effects.mean if blocks.scored is blocks.data else blocks.scored.mean


def _cancelled(blocks: Blocks, boxes: Boxes) -> Floats:
    """Return the squares that each box's mean loses to blocks of opposite sign, which the MSR does not mind."""
    counts = boxes.pick(blocks.scored.count)
    sums = counts * boxes.pick(_effects(blocks))
    if not blocks.partition.has_core:  # a core's blocks have passed the effect line, so each has a sign
        sums[np.abs(sums) < _SURE * blocks.effects.noise * np.sqrt(counts)] = 0.0
    return ratio(boxes.total(np.abs(sums)) ** 2 - boxes.total(sums) ** 2, boxes.total(counts))


def _line_above(blocks: Blocks, level: float, scores: Floats) -> float:
    """Return a line between a level and the next score, midway on a log scale, or just above the level if none."""
    higher = scores[scores > level]
    if not len(higher):
        # Even above scores of 0 the line needs a place on a log scale, in the units of the data.
        return float(1.05 * level or 1e-6 * np.max(blocks.judged.mean**2, initial=0.0))
    return float(np.sqrt(level) * np.sqrt(higher.min()) if level > 0 else higher.min() / 2)
