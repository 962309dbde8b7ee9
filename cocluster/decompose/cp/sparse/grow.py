"""The loop over layers, and their joint refinement."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from cocluster.decompose.algebra.unfolding import Unfolding
from cocluster.decompose.cp.layers import Layers
from cocluster.decompose.cp.settings import FitSettings
from cocluster.decompose.cp.sparse.descent import ALONE, FINE, ROUGH, Descent, Fit
from cocluster.decompose.cp.sparse.starts import best_start, constant_start
from cocluster.decompose.cp.sparse.threshold import Evidence, evidence
from cocluster.decompose.cp.sparse.unmix import unmixed
from cocluster.tensor import Progress

DENSE, UNTURNED = 0.5, 0.999
"""A layer is dense above this share of the cells. It has turned if its cosine with what it was is below the second."""

SEPARATED = 0.5
"""Dense layers may turn only if that cuts the residual, or the cells of some layer, to this share."""

TRIAL_SWEEPS = 10
"""Once layers are held, a refit that frees them gets this many sweeps. A blend comes apart quickly; a drift is slow."""

PROMISING, NARROWED = 0.97, 0.7
"""A trial that cuts the residual to the first share runs on, and is kept if it cuts the widest layer to the second."""

CANCELLING, CANCELLING_PRICE = 0.2, 0.05
"""Layers that cancel more than this share of what they explain must repay that much of it in a lower residual."""


Admits: TypeAlias = Callable[[Fit, Evidence, Callable[[], None]], bool]
"""A further test of a layer, given the fit before it and a way to report that work goes on."""


def grow(
    descent: Descent,
    settings: FitSettings,
    n_layers: int,
    progress: Progress,
    admits: Admits = lambda *_: True,
    start: Fit | None = None,
) -> Fit:
    """Find layers one after another, beyond those of any `start`, up to `n_layers` in all. Then refine them."""
    data, span = descent.data, 0.8 / max(n_layers, 1)
    totals = [
        f" of {settings.n_layers}" * (r < settings.most_layers and settings.n_layers != "auto") for r in range(n_layers)
    ]
    reports = [_reporter(progress, r * span, span, f"Fitting layer {r + 1}{totals[r]}") for r in range(n_layers)]
    start = start or Fit.empty(data)
    fit = _extend(descent, start, settings, reports[len(start.layers) :], admits)
    if not settings.refine:
        return fit
    report = _reporter(progress, 0.8, 0.2, "Refining the layers")
    if descent.automatic and len(fit.layers) and sum(n > 1 for n in data.shape) == 2:
        fit = _or_on_a_baseline(descent, fit, settings, [report] * n_layers, admits)
    return _refine(descent, fit, report)


def next_layer(
    descent: Descent,
    fit: Fit,
    settings: FitSettings,
    rng: np.random.Generator,
    report: Callable[[], None],
    most_rounds: int | None = None,
) -> tuple[Fit, Evidence]:
    """Add the best further layer, and say how far it beats the empty layer."""
    data = descent.data
    report()
    start, rounds = best_start(data, fit, settings.starts, rng, descent.nonnegative, most_rounds)
    grown = (_add if settings.refine else _add_alone)(descent, fit.layers.extended(start), report)
    gain = min(fit.residual - grown.residual, grown.energies[-1])
    return grown, replace(evidence(grown.layers.loadings(-1), gain, grown.residual, data.n_observed), rounds=rounds)


def with_failures(descent: Descent, fit: Fit, settings: FitSettings, n_layers: int) -> Fit:
    """Add layers whether or not they beat anything, leaving the others as they are."""
    rng, alone = np.random.default_rng(settings.random_state), settings.replace(refine=False)
    if n_layers and len(fit.layers):  # the starts need the residual of each slice, which a review does not leave
        held = descent.run(fit.layers.holding(range(len(fit.layers))), ROUGH, lambda: None)
        fit = replace(held, converged=fit.converged)
    for _ in range(n_layers * (fit.residual > descent.data.floor)):
        grown, _ = next_layer(descent, fit, alone, rng, lambda: None)
        if not grown.layers.weights.all() or grown.energies[-1] <= descent.data.floor:
            break
        fit = replace(grown, converged=fit.converged)
    return fit


def merits(data: Unfolding, fit: Fit) -> list[Evidence]:
    """Set each layer of a fit against the empty layer."""
    return [evidence(fit.layers.loadings(r), own, fit.residual, data.n_observed) for r, own in enumerate(fit.energies)]


def _or_on_a_baseline(
    descent: Descent, fit: Fit, settings: FitSettings, reports: Sequence[Callable[[], None]], admits: Admits
) -> Fit:
    """Grow a matrix's layers again on a constant one, free that, and keep the fit with the lower BIC.

    In a matrix, a free dense layer takes in part of every block, and trades between two layers seldom get it all back.
    """
    data, pinned, report = descent.data, replace(descent, n_pinned=1), reports[0]
    baseline = pinned.run(constant_start(data), ROUGH, report)
    if evidence(baseline.layers.loadings(0), baseline.energies[0], fit.residual, data.n_observed).excess <= 0:
        return fit
    regrown = _extend(pinned, baseline, settings, reports[1:], admits)
    return min(fit, descent.run(regrown.layers.holding(()), ROUGH, report), key=lambda candidate: candidate.bic(data))


def _extend(
    descent: Descent, fit: Fit, settings: FitSettings, reports: Sequence[Callable[[], None]], admits: Admits
) -> Fit:
    """Add a layer for each reporter, or until the next one does not beat the empty layer."""
    data, rng = descent.data, np.random.default_rng(settings.random_state)
    for report in reports:
        if fit.residual <= data.floor:
            break
        grown, merit = next_layer(descent, fit, settings, rng, report)
        if merit.excess <= 0 or not admits(fit, merit, report):
            break
        fit = replace(grown, converged=grown.converged and fit.converged)
        if settings.refine and descent.automatic:
            fit = _unmix(descent, fit, report)
    return fit


def _add(descent: Descent, layers: Layers, report: Callable[[], None]) -> Fit:
    """Fit the last layer together with the others, unless that only turns dense layers or makes layers cancel."""
    trial = replace(descent, max_iter=min(TRIAL_SWEEPS, descent.max_iter)) if layers.held else descent
    fit = trial.run(layers.holding(()), ROUGH, report)
    if layers.held or _turned(layers, fit.layers):
        steady = descent.run(layers.holding(_dense(layers)), ROUGH, report)
        separates = _separates(steady, fit)
        if layers.held and not fit.converged and (separates or fit.residual < PROMISING * steady.residual):
            fit = replace(descent, momentum=True).run(fit.layers, ROUGH, report)
        if not (separates or _narrows(steady, fit)):
            fit = steady
    return _unless_cancelling(descent, fit, lambda: _add_alone(descent, layers, report))


def _add_alone(descent: Descent, layers: Layers, report: Callable[[], None]) -> Fit:
    """Fit the last layer to what the others leave, as Algorithm 2.1 does."""
    return descent.run(layers.holding(range(len(layers) - 1)), ALONE, report)


def _dense(layers: Layers) -> list[int]:
    return np.flatnonzero(layers.extents > DENSE).tolist()


def _turned(before: Layers, after: Layers) -> bool:
    """Whether a layer that was dense now points another way."""
    cosines = np.prod([np.sum(a * b, axis=0) for a, b in zip(before.factors, after.factors, strict=True)], axis=0)
    return bool(np.any(np.abs(cosines[_dense(before)]) < UNTURNED))


def _separates(steady: Fit, free: Fit) -> bool:
    """Whether freeing the dense layers undid a blend, which shows as a far smaller layer or a far smaller residual."""
    smaller = np.any(free.layers.extents < SEPARATED * steady.layers.extents) and free.layers.weights.all()
    return bool(smaller) or free.residual < SEPARATED * steady.residual


def _narrows(steady: Fit, free: Fit) -> bool:
    """Whether no layer is left as wide as the held ones. A broad effect would still need one; wide blocks do not."""
    narrower = free.layers.extents.max() < NARROWED * steady.layers.extents.max()
    return bool(narrower and free.layers.weights.all() and free.residual < steady.residual)


def _unless_cancelling(descent: Descent, fit: Fit, alternative: Callable[[], Fit]) -> Fit:
    """Refuse CP's drift towards large opposed layers, which fit hardly better and mean nothing one at a time."""

    def cancelled(candidate: Fit) -> float:
        return max(candidate.energies.sum() - (descent.data.total - candidate.residual), 0.0)

    if cancelled(fit) <= CANCELLING * (descent.data.total - fit.residual):
        return fit
    return min(fit, alternative(), key=lambda candidate: candidate.residual + CANCELLING_PRICE * cancelled(candidate))


def _unmix(descent: Descent, fit: Fit, report: Callable[[], None]) -> Fit:
    """Take a sparser way of writing the layers if, once refitted, it has the lower BIC."""
    n_cells = descent.data.n_observed
    cut = math.sqrt(fit.residual * math.log(n_cells) / n_cells)
    layers = unmixed(fit.layers, cut, descent.nonnegative, descent.n_pinned)
    if layers is fit.layers:
        return fit
    refit = descent.run(layers, ROUGH, report)
    return min(fit, refit, key=lambda candidate: candidate.bic(descent.data))


def _refine(descent: Descent, fit: Fit, report: Callable[[], None]) -> Fit:
    """Refit the free layers together, and drop any that the others have made needless."""
    data, rough = descent.data, fit
    if len(fit.layers):
        fit = _unless_cancelling(descent, descent.run(rough.layers, FINE, report), lambda: rough)
    while len(fit.layers):
        excesses = [merit.excess for merit in merits(data, fit)]
        if min(excesses) > 0:
            return descent.review(fit)
        layers = fit.layers.subset(np.argsort(excesses)[1:])
        fit = descent.run(layers, FINE, report) if len(layers) else Fit.empty(data)
    return fit


def _reporter(progress: Progress, begin: float, span: float, text: str) -> Callable[[], None]:
    """Report steps, whose number is not known ahead, as a share that nears the end of the span."""
    steps = itertools.count()
    return lambda: progress(begin + span * (1 - 10 / (next(steps) + 10)), text)
