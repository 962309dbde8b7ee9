"""Where to start the next layer: many starts race on the part of the residual that holds most."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from cocluster.decompose.algebra.products import zero_filled
from cocluster.decompose.algebra.unfolding import Unfolding, khatri_rao
from cocluster.decompose.cp.layers import Layers
from cocluster.decompose.cp.sparse.descent import WORKING_CELLS, Fit
from cocluster.decompose.cp.sparse.threshold import evidence, soft_threshold
from cocluster.tensor import Floats, Ints

SAMPLE_CELLS = 2**20
MAX_ROUNDS, STAGES, SWEEPS = 4, 6, 4
"""A round of fresh starts has stages of a few sweeps. The race ends after any stage at which the best starts agree."""

LEVELS = (1.0, 0.0, 1.5, 0.5)
"""The starts' bandwidths, in standard deviations. Dense starts find dense layers; sparse ones find weak blocks."""

FIBRE_LEVELS, FIBRE_STAGES = (2.0,), 1
"""A start from a fibre is sparse, and either lies in a block already or is lost."""

AGREEMENT = 0.9

CLEAR, SHARP = 1000.0, 0.8
"""A winner with this much evidence is sharpened, if it keeps that share of it. A faint one needs all its loadings."""

Winner: TypeAlias = tuple[list[Floats], float, bool]


class _Sample(Unfolding):
    """The cells on which the starts race."""

    def __init__(self, values: Floats, nonnegative: Sequence[bool]) -> None:
        super().__init__(values, np.float32)
        self.nonnegative = nonnegative
        self.deviation = math.sqrt(self.total / values.size)

    def scores(self, factors: list[Floats], mode: int) -> Floats:
        """Return each start's best loadings for one mode, before any threshold."""
        scores = self.contract(factors, mode)
        return np.maximum(scores, 0) if self.nonnegative[mode] else scores


def best_start(
    data: Unfolding,
    fit: Fit,
    n_starts: int,
    rng: np.random.Generator,
    nonnegative: Sequence[bool],
    most_rounds: int | None = None,
) -> tuple[list[Floats], int]:
    """Return one vector a mode from which to fit a further layer, and the rounds that it took to find.

    That of the longest mode is left at zero.
    """
    sample = _Sample(_residual_sample(data, fit), nonnegative)
    best: list[Floats] = []
    best_score, n_rounds = -math.inf, 0
    for start, score, agreed in islice(_rounds(sample, data.lead, n_starts, rng), most_rounds):
        n_rounds += 1
        if score > best_score:
            best, best_score = start, score
        if agreed:
            break
    if data.values.size > WORKING_CELLS and best_score > CLEAR:
        best = _sharpened(sample, data.lead, best, best_score)
    start = [np.zeros(n) if m == data.lead else best[m][:, 0].astype(np.float64) for m, n in enumerate(data.shape)]
    return start, n_rounds


def constant_start(data: Unfolding) -> Layers:
    """Return a constant layer at the mean of the closest half of the cells, which blocks move less than the median."""
    rows = np.argsort(-data.energy)[:: math.ceil(data.values.size / SAMPLE_CELLS)]
    cells = data.slices(rows)
    if data.units:
        cells = np.where(data.root > 0, cells, np.nan) * reduce(
            np.multiply.outer, [data.units[0][rows], *data.units[1:]]
        )
    cells = np.sort(cells[~np.isnan(cells)]).astype(np.float64)
    half = len(cells) // 2
    first = np.argmin(cells[half:] - cells[: len(cells) - half])
    weight = cells[first : first + half + 1].mean() * math.sqrt(data.values.size)
    constant = Layers(np.array([weight]), tuple(np.full((n, 1), n**-0.5) for n in data.shape))
    return constant.scaled([1 / unit for unit in data.units]) if data.units else constant


def _rounds(sample: _Sample, lead: int, n_starts: int, rng: np.random.Generator) -> Iterator[Winner]:
    """Race random starts, then those from the largest fibres, which find blocks too small to be met by chance."""
    ranks = _ranks(sample.values, lead)
    for _ in range(MAX_ROUNDS):
        yield _race(sample, lead, _draw(ranks, n_starts, rng), LEVELS, STAGES)
    for factors in _from_fibres(sample, lead, n_starts):
        yield _race(sample, lead, factors, FIBRE_LEVELS, FIBRE_STAGES)


def _residual_sample(data: Unfolding, fit: Fit) -> Floats:
    """The residual in the slices where it is largest, scaled to about 1, with 0 for missing cells."""
    lead, layers = data.lead, fit.layers
    length = data.shape[lead]
    n_slices = max(SAMPLE_CELLS * length // data.values.size, length // 64, 2)
    slices = np.sort(np.argsort(fit.slice_residuals)[-n_slices:])
    cells = np.ascontiguousarray(np.moveaxis(data.slices(slices), lead, 0), dtype=np.float64)
    if len(layers):
        others = khatri_rao([factor for m, factor in enumerate(layers.factors) if m != lead])
        cells -= ((layers.factors[lead][slices] * layers.weights) @ others.T).reshape(cells.shape)
    cells *= data.root / math.sqrt(fit.residual / data.n_observed)
    sample = (zero_filled(cells) if data.has_missing else cells).astype(np.float32)
    return np.moveaxis(sample, 0, lead)


def _ranks(values: Floats, lead: int) -> list[Ints]:
    """Rank each mode's indices by their sum of squares. A race first overwrites `lead`, so any order does there."""
    modes = list(range(values.ndim))
    others = [m for m in modes if m != lead]
    operands: list[Any] = [values, modes, values, modes, others]
    squares = np.einsum(*operands, dtype=np.float64)
    ranks = [np.einsum(squares, others, [m]).argsort().argsort() for m in others]
    return [*ranks[:lead], np.arange(values.shape[lead]), *ranks[lead:]]


def _draw(ranks: list[Ints], n_starts: int, rng: np.random.Generator) -> list[Floats]:
    """Draw starts. Numbers are dealt by rank, not by position, so that the order of the indices does not matter."""
    factors = [rng.standard_normal((len(rank), n_starts), dtype=np.float32)[rank] for rank in ranks]
    for factor in factors:
        # A block of one sign leans on a positive start far more than on a centred one.
        factor[:, ::3] = np.abs(factor[:, ::3])
    return [_unit(factor) for factor in factors]


def _from_fibres(sample: _Sample, lead: int, n_starts: int) -> Iterator[list[Floats]]:
    """Draw rounds of starts from the largest fibres along the shortest mode, each widened in its slice of `lead`."""
    shape = sample.shape
    modes = sorted((m for m in range(len(shape)) if m != lead), key=lambda m: (shape[m] == 1, shape[m]))
    squares = np.sum(sample.values**2, axis=modes[0], keepdims=True)
    largest = np.argsort(-squares, axis=None)[: MAX_ROUNDS * n_starts]
    for first in range(0, len(largest), n_starts):
        places = np.unravel_index(largest[first : first + n_starts], squares.shape)
        factors = [np.equal.outer(np.arange(n), at).astype(np.float32) for n, at in zip(shape, places, strict=True)]
        for mode in modes:
            factors[mode] = _step(sample, factors, mode, sample.deviation)
        yield factors


def _race(sample: _Sample, lead: int, factors: list[Floats], levels: Sequence[float], n_stages: int) -> Winner:
    """Run the starts together; return the best, its evidence, and whether another start reached the same layer."""
    bandwidths = np.resize(np.array(levels, np.float32), factors[0].shape[1]) * sample.deviation
    for _ in range(n_stages):
        factors = _stage(sample, lead, factors, bandwidths)
        merits, sparse = _judge(sample, lead, factors)
        best = int(np.argmax(merits))
        likeness = np.abs(np.prod([factor[:, best] @ factor for factor in sparse], axis=0))
        agreed = merits[best] > 0 and np.count_nonzero(likeness > AGREEMENT) > 1
        if agreed:
            break
    return [factor[:, [best]] for factor in factors], merits[best], bool(agreed)


def _sharpened(sample: _Sample, lead: int, start: list[Floats], merit: float) -> list[Floats]:
    """Narrow a blend of blocks to one of them, which on the whole of a large tensor would take many sweeps."""
    merits, cut = _judge(sample, lead, _stage(sample, lead, start, math.inf))
    return cut if merits[0] > SHARP * merit else start


def _stage(sample: _Sample, lead: int, factors: list[Floats], bandwidths: Floats | float) -> list[Floats]:
    """Give each start a few thresholded sweeps."""
    factors = list(factors)
    for mode in _lead_first(lead, len(factors)) * SWEEPS:
        factors[mode] = _step(sample, factors, mode, bandwidths)
    return factors


def _step(sample: _Sample, factors: list[Floats], mode: int, bandwidths: Floats | float) -> Floats:
    """Return each start's next loadings for one mode. No bandwidth exceeds half of the largest score."""
    scores = sample.scores(factors, mode)
    return _unit(soft_threshold(scores, np.minimum(bandwidths, np.abs(scores).max(axis=0) / 2)))


def _lead_first(lead: int, order: int) -> list[int]:
    return [lead, *(m for m in range(order) if m != lead)]


def _judge(sample: _Sample, lead: int, factors: list[Floats]) -> tuple[list[float], list[Floats]]:
    """Cut each start about where BIC would; return the evidence for each, and the cut loadings."""
    n_cells, factors = sample.values.size, list(factors)
    floor = 1e-6 * sample.total + np.finfo(np.float32).tiny
    for mode in _lead_first(lead, len(factors)):
        scores = sample.scores(factors, mode)
        squares = scores**2
        cut = np.maximum(sample.total - squares.sum(axis=0), floor) * math.log(n_cells) / n_cells
        scores = scores * (squares >= np.minimum(cut, squares.max(axis=0)))
        factors[mode] = _unit(scores)
    merits = [
        evidence([factor[:, s] for factor in factors], gain, max(sample.total - gain, float(floor)), n_cells).excess
        for s, gain in enumerate((scores**2).sum(axis=0).tolist())
    ]
    return merits, factors


def _unit(columns: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("is,is->s", columns, columns))
    return columns / np.where(lengths > 0, lengths, 1)
