"""Alternating least squares, for several starts at once. Each array's first axis counts the starts."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from cocluster.decompose.algebra.unfolding import Unfolding
from cocluster.decompose.cp.layers import Layers
from cocluster.tensor import Floats, Ints

TOLERANCE = 1e-8
"""A start has converged once a sweep without momentum lowers its residual by less than this share."""

WINDOW, HORIZON, MARGIN = 5, 40, 1e-6
"""A start is given up if `HORIZON` times its gain in the last `WINDOW` sweeps would not beat the best by `MARGIN`."""

RIDGE = 1e-12
"""Keeps the normal equations solvable where layers coincide or an index has too few observed cells."""

PASSES = 2
"""The passes over the layers in one non-negative update; they cost little beside the product with the tensor."""

LARGE_CELLS, LONG_MODE, SAMPLED, SAMPLE_SWEEPS = 2**22, 256, 1 / 16, 12
"""In a large tensor with a long mode, the starts make their first sweeps on this share of its slices."""

MANY_LAYERS, PENALTY, PENALTY_SWEEPS = 8, 0.03, 80
"""More non-negative layers than this begin under a fading penalty on the sum of their weights.

Many layers can fit equally well with a part split among them. Splitting raises that sum, so the parts stay whole.
"""


@dataclass(frozen=True, eq=False)
class Starts:
    """S models: (S, R) weights, (S, R, I_n) unit loadings, and (S,) residual sums of squares."""

    weights: Floats
    factors: list[Floats]
    residuals: Floats

    def subset(self, starts: Ints) -> "Starts":
        """Keep the given starts."""
        return Starts(self.weights[starts], [factor[starts] for factor in self.factors], self.residuals[starts])

    def revert(self, starts: Ints, earlier: "Starts") -> None:
        """Put some starts back as they were."""
        self.weights[starts], self.residuals[starts] = earlier.weights[starts], earlier.residuals[starts]
        for factor, old in zip(self.factors, earlier.factors, strict=True):
            factor[starts] = old[starts]


@dataclass(frozen=True, eq=False)
class Solution:
    """Where a start ended."""

    layers: Layers
    residual: float
    converged: bool


@dataclass(frozen=True, eq=False)
class Alternation:
    """Refits one mode after another. The starts share each pass over the tensor."""

    data: Unfolding
    nonnegative: tuple[bool, ...]
    rng: np.random.Generator

    def best_of(self, n_starts: int, n_layers: int, max_iter: int, report: Callable[[int], None]) -> Solution:
        """Run random starts, with Nesterov's momentum, which restarts whenever it stops paying."""
        now = before = self._sweep(self._begin(n_starts, n_layers, partial(report, 0)))
        streak, history = np.zeros(n_starts), np.full((WINDOW, n_starts), np.inf)
        ended: list[Solution] = []
        for sweep in range(max_iter):
            report(sweep)
            before, now = now, self._sweep(self._ahead(now, before, streak / (streak + 3)))
            gains = before.residuals - now.residuals
            if (gains < 0).any():
                now.revert(np.flatnonzero(gains < 0), before)
            stalled = gains <= TOLERANCE * now.residuals + self.data.floor
            converged, streak = stalled & (streak == 0), np.where(stalled, 0, streak + 1)
            ended += [_solution(now, start, True) for start in np.flatnonzero(converged).tolist()]
            best = min([now.residuals.min(), *(solution.residual for solution in ended)])
            hope = now.residuals - HORIZON * (history[sweep % WINDOW] - now.residuals)
            history[sweep % WINDOW] = now.residuals
            alive = np.flatnonzero(~converged & ((now.residuals == best) | (hope < (1 - MARGIN) * best)))
            if len(alive) == 0:
                break
            if len(alive) < len(streak):
                now, before, streak, history = now.subset(alive), before.subset(alive), streak[alive], history[:, alive]
        else:
            ended.append(_solution(now, int(np.argmin(now.residuals)), False))
        return min(ended, key=lambda solution: solution.residual)

    def _begin(self, n_starts: int, n_layers: int, report: Callable[[], None]) -> Starts:
        """Draw starts, and take their first steps."""
        data, lead, length = self.data, self.data.lead, self.data.shape[self.data.lead]
        solver, penalties = self, np.zeros(0)
        if data.values.size > LARGE_CELLS and length >= LONG_MODE and data.total > 0:
            slices = np.unique(self.rng.choice(length, int(SAMPLED * length), p=data.energy / data.total))
            solver, penalties = replace(self, data=Unfolding(data.slices(slices), lead=lead)), np.zeros(SAMPLE_SWEEPS)
        if any(self.nonnegative) and n_layers > MANY_LAYERS:
            penalties = np.linspace(PENALTY * math.sqrt(solver.data.total / n_layers), 0, PENALTY_SWEEPS)
        starts = solver._draw(n_starts, n_layers)
        for penalty in penalties.tolist():
            report()
            starts = solver._sweep(starts, penalty)
        if solver is not self:
            starts.factors[lead] = np.zeros((n_starts, n_layers, length))
        return starts

    def _draw(self, n_starts: int, n_layers: int) -> Starts:
        """Draw loadings, and give the layers equal weights that make the model about as large as the data."""
        factors = [self._directions(mode, (n_starts, n_layers)) for mode in range(len(self.nonnegative))]
        squares = np.prod([factor @ factor.mT for factor in factors], axis=0).sum(axis=(1, 2))
        weights = np.outer(np.sqrt(self.data.total / squares), np.ones(n_layers))
        return Starts(weights, factors, np.full(n_starts, np.inf))

    def _directions(self, mode: int, shape: tuple[int, ...]) -> Floats:
        drawn = self.rng.standard_normal((*shape, self.data.shape[mode]))
        return _unit(np.abs(drawn) if self.nonnegative[mode] else drawn)

    def _ahead(self, now: Starts, before: Starts, momentum: Floats) -> Starts:
        """Carry each start further along its last step. It may leave the constraints, as the sweep restores them."""
        pairs = zip(now.factors, before.factors, strict=True)
        factors: list[Floats] = [new + momentum[:, None, None] * (new - old) for new, old in pairs]
        return Starts(now.weights + momentum[:, None] * (now.weights - before.weights), factors, now.residuals)

    def _sweep(self, starts: Starts, penalty: float = 0.0) -> Starts:
        """Refit every mode once, the longest first, since the others say most about it."""
        data, weights, factors = self.data, starts.weights, list(starts.factors)
        for mode in data.sweep_order:
            products, gram = _contract(data, factors, mode), _gram(data, factors, mode)
            if penalty:
                gram = _penalised(gram, penalty / np.maximum(weights, penalty))
            if self.nonnegative[mode]:
                scaled = _nonnegative(gram, products, factors[mode] * weights[..., None])
            else:
                scaled = _free(gram, products)
            weights = np.sqrt(np.vecdot(scaled, scaled))
            factors[mode] = scaled / np.where(weights > 0, weights, 1.0)[..., None]
            if not weights.all():
                # An emptied layer points a new way, so that it can come back.
                factors[mode][weights == 0] = self._directions(mode, (int(np.sum(weights == 0)),))
        fitted = np.einsum("sirt,sti->sri", gram, scaled) if data.has_missing else gram @ scaled
        explained = np.einsum("sri,sri->s", scaled, 2 * products - fitted)
        return Starts(weights, factors, np.maximum(data.total - explained, data.floor))


def _solution(starts: Starts, start: int, converged: bool) -> Solution:
    layers = Layers(starts.weights[start], tuple(factor[start].T.copy() for factor in starts.factors))
    return Solution(layers, float(starts.residuals[start]), converged)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _contract(data: Unfolding, factors: list[Floats], mode: int) -> Floats:
    """Return the (S, R, I_mode) products of the tensor with the other modes' loadings."""
    columns = [factor.reshape(-1, factor.shape[2]).T for factor in factors]
    return np.ascontiguousarray(data.contract(columns, mode).T).reshape(factors[mode].shape)


def _gram(data: Unfolding, factors: list[Floats], mode: int) -> Floats:
    """Return the normal equations' matrices: (S, R, R), or (S, I_mode, R, R) with missing cells."""
    if data.has_missing:
        return data.masked_gram(factors, mode)
    return reduce(np.multiply, [factor @ factor.mT for m, factor in enumerate(factors) if m != mode])


def _penalised(gram: Floats, ridges: Floats) -> Floats:
    """Add (S, R) ridges. One of λ / weight is the reweighted least-squares step for a penalty of λ × weight."""
    diagonals = ridges[..., None] * np.eye(ridges.shape[1])
    return gram + (diagonals[:, None] if gram.ndim == 4 else diagonals)


def _free(gram: Floats, products: Floats) -> Floats:
    """Solve the normal equations."""
    gram = gram + RIDGE * np.eye(gram.shape[-1])
    if gram.ndim == 4:
        return np.ascontiguousarray(np.linalg.solve(gram, products.mT[..., None])[..., 0].mT)
    return np.linalg.inv(gram) @ products


def _nonnegative(gram: Floats, products: Floats, scaled: Floats) -> Floats:
    """Improve `scaled` in place by hierarchical ALS: each layer in turn takes its best non-negative loadings."""
    layers, by_index = np.arange(gram.shape[-1]), gram.ndim == 4
    diagonal = gram[..., layers, layers][..., None] + RIDGE
    coupling = gram / diagonal
    coupling[..., layers, layers] = 0.0
    targets = products / (diagonal[..., 0].mT if by_index else diagonal)
    for r in layers.tolist() * PASSES:
        others = np.einsum("sit,sti->si", coupling[:, :, r], scaled) if by_index else np.vecmat(coupling[:, r], scaled)
        np.maximum(targets[:, r] - others, 0.0, out=scaled[:, r])
    return scaled
