"""A fit in progress, and the thresholded power step that improves it (Algorithm 2.1, lines 3 to 11)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cocluster.decompose.algebra.unfolding import Unfolding
from cocluster.decompose.cp.layers import Layers
from cocluster.decompose.cp.sparse.threshold import Rule
from cocluster.tensor import Floats

ROUGH, FINE, ALONE = 1e-4, 1e-5, 1e-8
"""Tolerances of `Descent.run`: for layers that will be refitted, for final ones, and for one layer on its own."""

ALIGNED = 0.95
"""A rough fit that keeps this cosine with the layers that chose its working set leaves the other slices to the next."""

MIN_COVERAGE = 0.1
"""A loading is damped if its observed cells hold less of the layer than this, relative to the best index.

Least squares alone lets a layer grow without bound in missing cells, to fit a little noise in the cells around them.
"""

WORKING_CELLS, WORKING_SHARE = 2**22, 0.4
"""In a tensor of more cells than this, layers within this share of the longest mode are refitted on those slices."""

MAX_WORKING_CELLS = 2**26
"""Those slices are copied to memory, so there may be no more cells in them than this."""


@dataclass(frozen=True, eq=False)
class Fit:
    """Layers with what they leave unexplained.

    `residual` is the sum of squares left in the observed cells, and `slice_residuals` its part in each slice of the
    longest mode, if that was updated last. `energies` is each layer's own observed sum of squares.
    """

    layers: Layers
    residual: float
    slice_residuals: Floats
    energies: Floats
    converged: bool = True

    @classmethod
    def empty(cls, data: Unfolding) -> "Fit":
        """The fit with no layers."""
        layers = Layers(np.zeros(0), tuple(np.zeros((n, 0)) for n in data.shape))
        return cls(layers, data.total, data.energy, np.zeros(0))

    def bic(self, data: Unfolding) -> float:
        """Return eq. 2.22 for the whole model, up to a constant."""
        return data.n_observed * math.log(self.residual) + math.log(data.n_observed) * self.layers.n_loadings


@dataclass(frozen=True)
class Descent:
    """Updates one mode after another until the layers stop moving.

    Each layer is fitted to the data less all other layers. That deflation is implicit: it needs only the inner
    products of the layers, never a residual tensor.
    """

    data: Unfolding
    rules: tuple[Rule, ...]
    max_iter: int
    narrows: bool = True
    n_pinned: int = 0
    """How many of the first layers stay as they are, held or not."""
    momentum: bool = False
    """Whether sweeps have Nesterov's momentum. It takes wide, correlated layers apart, but also hastens any drift."""

    @property
    def nonnegative(self) -> tuple[bool, ...]:
        """Whether each mode's loadings may not be negative."""
        return tuple(rule.nonnegative for rule in self.rules)

    @property
    def automatic(self) -> bool:
        """Whether the data choose the sparsity of every mode."""
        return all(rule.automatic for rule in self.rules)

    def run(self, layers: Layers, tolerance: float, report: Callable[[], None]) -> Fit:
        """Sweep until a sweep moves the model by less than `tolerance` times the residual, both as sums of squares."""
        lead = self.data.lead
        # The longest mode comes last, since it gives `slice_residuals`, and also first where a start has left it open.
        modes = [*range(lead + 1, len(self.rules)), *range(lead + 1)]
        fit, moved = self._update(layers, modes[0] if layers.weights.all() else lead)
        residuals: list[float] = []
        before, streak = fit.layers, 0
        for _ in range(self.max_iter):
            report()
            settled = self._on_working_set(fit, tolerance, report) if moved > tolerance * fit.residual else None
            if settled is not None and not settled.converged:
                return replace(self._update(settled.layers, lead)[0], converged=False)
            if settled is not None and tolerance >= ROUGH and _aligned(fit.layers, settled.layers, lead):
                return settled
            if settled is not None:
                # After a working set has settled, only the other slices can still change the fit.
                fit, moved = self._update(settled.layers, lead)
            else:
                swept, moved = self._sweep(fit.layers.ahead_of(before, streak / (streak + 3)), modes)
                if streak and swept.bic(self.data) > fit.bic(self.data):
                    streak = 0
                    continue
                before, fit, streak = fit.layers, swept, streak + self.momentum
            # BIC with shrinkage can take a loading in and out for ever; a residual seen before marks that cycle.
            cycling = any(abs(earlier - fit.residual) <= 1e-6 * moved for earlier in residuals[:-1])
            if moved <= tolerance * fit.residual or (cycling and fit.residual > self.data.floor):
                return fit
            residuals.append(fit.residual)
        return replace(fit, converged=False)

    def review(self, fit: Fit) -> Fit:
        """Update each mode once more, with a second look at the loadings near BIC's bandwidth."""
        reviewer = replace(self, rules=tuple(replace(rule, review=True) for rule in self.rules))
        reviewed, _ = reviewer._sweep(fit.layers, np.roll(range(len(self.rules)), -self.data.lead).tolist())
        return replace(reviewed, converged=fit.converged)

    def _on_working_set(self, fit: Fit, tolerance: float, report: Callable[[], None]) -> Fit | None:
        """Converge on the slices that the layers touch, or give None where that saves nothing."""
        data, loadings = self.data, fit.layers.factors[self.data.lead]
        # A share of zeros is a share of the whole mode.
        if not self.narrows or data.values.size <= WORKING_CELLS or self.rules[data.lead].share is not None:
            return None
        slices = np.flatnonzero(loadings.any(axis=1))
        if not 0 < len(slices) <= min(WORKING_SHARE, MAX_WORKING_CELLS / data.values.size) * len(loadings):
            return None
        part = replace(self, data=data.within(slices), narrows=False)
        settled = part.run(fit.layers.with_factor(data.lead, loadings[slices]), tolerance, report)
        whole = np.zeros_like(loadings)
        whole[slices] = settled.layers.factors[data.lead]
        residuals = data.energy.copy()
        residuals[slices] = settled.slice_residuals
        return replace(settled, layers=settled.layers.with_factor(data.lead, whole), slice_residuals=residuals)

    def _sweep(self, layers: Layers, modes: Sequence[int]) -> tuple[Fit, float]:
        """Update the modes in turn, and add up how far they moved."""
        moved = 0.0
        for mode in modes:
            fit, step = self._update(layers, mode)
            layers, moved = fit.layers, moved + step
        return fit, moved

    def _update(self, layers: Layers, mode: int) -> tuple[Fit, float]:
        """Refit one mode of each free layer; also return the sum of squares by which the layers moved."""
        data, floor = self.data, self.data.floor
        products, gram = data.contract(layers.factors, mode), data.gram(layers.factors, mode)
        # Each layer's loadings lie together in memory, since NumPy is slow along rows of a few numbers.
        products, scaled = np.asfortranarray(products), np.asfortranarray(layers.factors[mode]) * layers.weights
        by_index = gram.strides[0] != 0  # else every index has the same normal equations
        before, coverages = scaled.copy("F"), np.einsum("irr->ri", gram if by_index else gram[:1]).copy()
        # Dividing by the root of the coverage gives every index the same noise, however many of its cells are missing.
        best = coverages.max(axis=1, keepdims=True)
        roots = np.sqrt(np.maximum(coverages, MIN_COVERAGE * np.where(best != 0, best, 1.0)))
        residual, rule = data.total - _explained(scaled, products, gram).sum(), self.rules[mode]
        for r in sorted(set(range(self.n_pinned, len(layers))) - layers.held):
            old, coverage, root = before[:, r], coverages[r], roots[r]
            scaled[:, r] = 0.0
            target = products[:, r] - (np.vecdot(gram[:, r], scaled) if by_index else scaled @ gram[0, r])
            residual += 2 * old.dot(target) - old.dot(coverage * old)
            scores, errors = target / root, data.units[mode] / root if data.units and rule.review else None
            kept = rule.apply(scores, residual, data.n_observed, floor, errors)
            # The loadings that are kept take their least-squares weight.
            scaled[:, r] = new = kept * (kept.dot(scores) / (kept.dot(kept) or 1.0)) / root
            residual -= 2 * new.dot(target) - new.dot(coverage * new)
        before -= scaled
        moved = float(np.vecdot(before.T, coverages * before.T).sum())
        weights = np.sqrt(np.vecdot(scaled.T, scaled.T))
        layers = replace(layers.with_factor(mode, scaled / np.where(weights > 0, weights, 1.0)), weights=weights)
        slices = data.energy - _explained(scaled, products, gram) if mode == data.lead else np.zeros(0)
        energies = np.einsum("irr,ir->r", gram, scaled**2) if by_index else gram[0].diagonal() * weights**2
        return Fit(layers, max(residual, floor), slices, energies), moved


def _aligned(before: Layers, after: Layers, lead: int) -> bool:
    """Whether every layer would give the slices of the longest mode much the same scores as before."""
    cosines = [np.vecdot(a.T, b.T) for a, b in zip(before.factors, after.factors, strict=True)]
    return bool(np.all(np.abs(np.delete(cosines, lead, axis=0).prod(axis=0)) > ALIGNED))


def _explained(scaled: Floats, products: Floats, gram: Floats) -> Floats:
    """The fall in each slice's sum of squares that the layers bring."""
    fitted = np.matvec(gram, scaled) if gram.strides[0] else (gram[0] @ scaled.T).T
    return np.einsum("ir,ir->i", scaled, 2 * products - fitted)
