"""The candidate merges of a layer's blocks (section 3.1.3.2).

Every candidate joins two boxes that agree in all modes but one. Joining greedily from the blocks up can leave boxes of
which no two agree (section 5.1), so the tree is grown from the other end: the whole box is halved where that lowers
the squared residues most, and so on down to the blocks. What the filtered blocks leave in pieces is then joined
greedily, best score first. The tree does not depend on the merge threshold, so raising that only ever merges more.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from cocluster.cluster.blocks import Blocks
from cocluster.cluster.boxes import Boxes, Flags, ratio
from cocluster.cluster.moments import BoxScores
from cocluster.cluster.settings import Score
from cocluster.tensor import Floats, Ints


@dataclass(frozen=True, eq=False)
class MergeTree:
    """The n boxes that can be co-clusters: the blocks that pass the filter, and the candidate merges.

    Attributes
    ----------
    boxes : Boxes
    scores : BoxScores
    born : (n,) array
        The merge threshold from which a box is whole: its score, -inf for a block, or inf for no candidate.
    absorbed : (n,) array
        The merge threshold from which a larger box holds it, or inf.
    """

    boxes: Boxes
    scores: BoxScores
    born: Floats
    absorbed: Floats

    @property
    def candidates(self) -> Floats:
        """The scores of the candidate merges, ascending."""
        return np.sort(self.born[np.isfinite(self.born)])

    def at(self, threshold: float | None) -> Ints:
        """Return the boxes that a merge threshold leaves: those at or below it that are part of no other such box."""
        level = -1.0 if threshold is None else threshold
        return np.flatnonzero((self.born <= level) & (level < self.absorbed))


def merge_tree(blocks: Blocks, score: Score, filtered: Flags) -> MergeTree:
    """Build the tree over the blocks that are not filtered. A block with no observed cell can be part of any box."""
    boxes, parents = _halve(blocks, score, filtered)
    valid = (boxes.total(boxes.pick(filtered)) == 0) & (boxes.total(boxes.pick(blocks.count)) > 0)
    renumbered = np.append(np.where(valid, np.cumsum(valid) - 1, -1), -1)
    boxes, parents = _join_roots(blocks, score, boxes[valid], renumbered[parents[valid]])
    scores = blocks.score_boxes(boxes, score)
    is_block = boxes.total(np.ones(len(boxes.entries[0]))) == 1
    # A block keeps the very number that the filter compared.
    scores.score[is_block] = boxes.total(boxes.pick(np.nan_to_num(blocks.found(score).score)))[is_block]
    # A box that spans one mode alone has an MSR of 0 whatever it holds, which is no reason to merge.
    born = np.where(is_block, -np.inf, np.where(scores.freedom > 0, scores.score, np.inf))
    return MergeTree(boxes, scores, born, _lowest_above(born, parents))


def _lowest_above(values: Floats, parents: Ints) -> Floats:
    """Return the lowest value among each node's ancestors, by pointer doubling; -1 is the parent of a root."""
    parents = np.append(parents, -1)
    lowest = np.append(values, np.inf)[parents]
    while (parents >= 0).any():
        lowest, parents = np.minimum(lowest, lowest[parents]), parents[parents]
    return lowest[:-1]


def _halve(blocks: Blocks, score: Score, filtered: Flags) -> tuple[Boxes, Ints]:
    """Halve the whole box down to its blocks, a level at a time; return all the boxes and the parent of each."""
    level = Boxes(tuple(np.ones((1, k), dtype=bool) for k in filtered.shape))
    levels, parents, offset = [level], [np.array([-1])], 0
    kept = ~filtered & (blocks.count > 0)
    while True:
        divisible = np.any([mask.sum(axis=1) > 1 for mask in level.masks], axis=0)
        which = np.flatnonzero(divisible & (level.total(level.pick(kept)) > 0))
        if not len(which):
            return Boxes.chain(levels), np.concatenate(parents)
        parents.append(np.tile(offset + which, 2))
        offset += len(level)
        level = level[which]
        level = _halves(level, _gains(blocks, score, filtered, level))
        levels.append(level)


def _gains(blocks: Blocks, score: Score, filtered: Flags, boxes: Boxes) -> list[Floats]:
    """Rate a split after each cluster, one (n, k_n) array a mode. Setting filtered blocks apart comes first."""
    weights, means = boxes.pick(blocks.judged.count), boxes.pick(blocks.judged.mean)
    observed, dropped = (boxes.pick(flags).astype(np.float64) for flags in (blocks.count > 0, filtered))
    masks, boxes = boxes.masks, boxes.packed()
    centred = boxes.centred(means, weights)
    # Shares of the box's own variation, with a floor, so that neither units nor rounding decide between equals.
    scale = boxes.total(weights * (centred**2 + 1e-18 * means**2))[:, None] + np.finfo(np.float64).tiny
    residues = boxes.residues(centred, weights) if score == "msr" else None
    impurity = boxes.centred(dropped, observed)
    gains: list[Floats] = [np.zeros(mask.shape) for mask in masks]
    for mode in range(filtered.ndim):
        gain = _separation(boxes, centred, weights, mode)
        if residues is not None:
            # Each half gets its own effects in the other modes. Among additive splits, part the unlike means.
            others = (other for other in range(filtered.ndim) if other != mode)
            gain = 1e-6 * gain + sum(_separation(boxes, residues, weights, mode, other).sum(axis=2) for other in others)
        gain = np.round(gain / scale, 10)
        if impurity.any():
            gain += 1e3 * np.round(_separation(boxes, impurity, observed, mode), 6)
        gains[mode][masks[mode]] = gain[boxes.masks[mode]]
    return gains


def _separation(boxes: Boxes, values: Floats, weights: Floats, *modes: int) -> Floats:
    """Return the squares between the two sides of a split after each cluster of the first mode."""
    sums, counts = (boxes.total(part, *modes).cumsum(axis=1) for part in (weights * values, weights))
    total, count = sums[:, -1:], counts[:, -1:]
    return ratio((sums * count - total * counts) ** 2, counts * (count - counts) * count) * (counts < count)


def _halves(boxes: Boxes, gains: list[Floats]) -> Boxes:
    """Split each box where it gains most; return all the lower halves, then all the upper ones."""
    possible = np.hstack([mask & (mask.cumsum(axis=1) < mask.sum(axis=1, keepdims=True)) for mask in boxes.masks])
    best = np.where(possible, np.hstack(gains), -1.0).argmax(axis=1)[:, None]
    masks, start = [], 0
    for mask in boxes.masks:
        places = start + np.arange(mask.shape[1])
        elsewhere = (best < places[0]) | (best > places[-1])
        masks.append(np.vstack([mask & (elsewhere | (places <= best)), mask & (elsewhere | (places > best))]))
        start += mask.shape[1]
    return Boxes(tuple(masks))


def _join_roots(blocks: Blocks, score: Score, boxes: Boxes, parents: Ints) -> tuple[Boxes, Ints]:
    """Add merges of the boxes that have no parent, in the thesis's rounds, until no two of them agree."""
    while len(pairs := _agreeing(boxes, np.flatnonzero(parents < 0))):
        unions = Boxes(tuple(mask[pairs[:, 0]] | mask[pairs[:, 1]] for mask in boxes.masks))
        chosen: list[int] = []
        for pair in np.argsort(blocks.score_boxes(unions, score).score.astype(np.float32), kind="stable").tolist():
            first, second = pairs[pair]
            if parents[first] < 0 and parents[second] < 0:
                parents[first] = parents[second] = len(boxes) + len(chosen)
                chosen.append(pair)
        boxes, parents = Boxes.chain([boxes, unions[chosen]]), np.append(parents, np.full(len(chosen), -1))
    return boxes, parents


def _agreeing(boxes: Boxes, among: Ints) -> Ints:
    """Return the (p, 2) pairs of these boxes that agree in all modes but one."""
    codes = [(mask[among] @ (1 << np.arange(mask.shape[1]))).tolist() for mask in boxes.masks]
    groups = defaultdict(list)
    for mode in range(len(codes)):
        for box, *others in zip(among.tolist(), *codes[:mode], *codes[mode + 1 :], strict=True):
            groups[mode, *others].append(box)
    return np.array([pair for group in groups.values() for pair in combinations(group, 2)], dtype=np.intp)
