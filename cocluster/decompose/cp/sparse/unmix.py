"""Separating two layers that the data alone cannot tell apart.

Layers that differ in only two modes, as all layers of a matrix do, can be traded against each other without changing
the model: a∘b + c∘d = (a − t c)∘b + c∘(d + t b). Refitting one layer at a time never makes that move.
"""

from collections.abc import Sequence
from itertools import combinations, permutations

import numpy as np

from cocluster.decompose.cp.layers import Layers
from cocluster.tensor import Floats

MAX_ROUNDS = 8
PARALLEL, NEARLY = 0.99, 0.9
MIN_SAVING = 0.03
"""The share of a pair's loadings that a trade must clear. Chance alone clears a few."""

MAX_GROWTH = 1.5
"""The most that the trades may multiply the layers' sums of squares by. Beyond it the layers mainly cancel."""


def unmixed(layers: Layers, cut: float, nonnegative: Sequence[bool], n_pinned: int) -> Layers:
    """Make the trades that leave clearly fewer loadings above `cut`, in the data's units. With none, give `layers`.

    The first `n_pinned` layers take no part.
    """
    traded = layers
    for _ in range(MAX_ROUNDS):
        before, traded = traded, _trade_all(traded, cut, nonnegative, n_pinned)
        if traded is before:
            break
    return traded if np.sum(traded.weights**2) <= MAX_GROWTH * np.sum(layers.weights**2) else layers


def are_distinct(layers: Layers) -> bool:
    """Whether no two layers come near to differing in only two modes."""
    cosines = np.sort([np.abs(factor.T @ factor) for factor in layers.factors], axis=0)
    return bool(np.triu(cosines[2:].prod(axis=0), 1).max() < NEARLY)


def _trade_all(layers: Layers, cut: float, nonnegative: Sequence[bool], n_pinned: int) -> Layers:
    modes = range(len(layers.factors))
    for pair in permutations(range(n_pinned, len(layers)), 2):
        cosines = np.array([factor[:, pair[0]] @ factor[:, pair[1]] for factor in layers.factors])
        for p, q in combinations(modes, 2):
            alike = np.prod(np.delete(cosines, [p, q]))
            if abs(alike) > PARALLEL and layers.weights[list(pair)].all():
                layers = _allowed(_traded(layers, pair, (p, q), np.sign(alike), cut), cut, nonnegative) or layers
    return layers


def _allowed(layers: Layers, cut: float, nonnegative: Sequence[bool]) -> Layers | None:
    """Refuse layers that break a constraint by more than noise. The refit after a trade clears the rest."""
    lowest = [(f * layers.weights).min() for f, held in zip(layers.factors, nonnegative, strict=True) if held]
    return layers if min(lowest, default=0.0) >= -cut else None


def _traded(layers: Layers, pair: tuple[int, ...], modes: tuple[int, int], sign: float, cut: float) -> Layers:
    """Make the best trade between two layers, if it is worth making."""
    (r, s), (p, q) = pair, modes
    a, b = layers.weights[r] * layers.factors[p][:, r], layers.factors[q][:, r]
    c, d = layers.factors[p][:, s], layers.weights[s] * layers.factors[q][:, s]
    # A useful amount clears many loadings at once, so it is among the common ratios.
    ratios = [top[bottom != 0] / bottom[bottom != 0] for top, bottom in ((a, c), (-sign * d, b))]
    amounts = np.append(0.0, [np.quantile(np.sort(ratio), np.linspace(0.05, 0.95, 19)) for ratio in ratios])
    (size_a, count_a), (size_d, count_d) = _along(a, -c, amounts, cut), _along(d, sign * b, amounts, cut)
    counts = count_a + count_d + _along(0 * b, b, size_a, cut)[1] + _along(0 * c, c, size_d, cut)[1]
    counts = np.where(np.minimum(size_a, size_d) > 0, counts, np.inf)
    best = int(np.argmin(counts))
    if counts[best] >= (1 - MIN_SAVING) * counts[0]:
        return layers
    weights, factors = layers.weights.copy(), tuple(factor.copy() for factor in layers.factors)
    weights[r], weights[s] = size_a[best], size_d[best]
    factors[p][:, r] = (a - amounts[best] * c) / weights[r]
    factors[q][:, s] = (d + sign * amounts[best] * b) / weights[s]
    return Layers(weights, factors)


def _along(origin: Floats, direction: Floats, amounts: Floats, cut: float) -> tuple[Floats, Floats]:
    """Return the length of `origin + amount * direction` for each amount, and its count of loadings.

    They are counted as BIC does: one above the cut costs 1, and a smaller one the misfit of dropping it.
    """
    moving = direction != 0
    fixed = (origin[~moving] / cut) ** 2
    squares = np.outer(amounts, direction[moving] / cut)
    squares += origin[moving] / cut
    squares **= 2
    lengths = cut * np.sqrt(fixed.sum() + squares.sum(axis=1))
    return lengths, np.minimum(fixed, 1.0).sum() + squares.clip(0.0, 1.0, out=squares).sum(axis=1)
