"""The stability study (sections 3.2.2 and 4.3): add noise, refit, and see which co-clusters come back."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from cocluster.cluster.blocks import sum_blocks
from cocluster.cluster.find import select
from cocluster.cluster.partition import Orders, layer_trees, long_orders, partition
from cocluster.cluster.result import Coclustering
from cocluster.cluster.settings import LayerSettings, Score
from cocluster.decompose.cp.fit import fit_model
from cocluster.decompose.cp.model import CPModel
from cocluster.decompose.cp.settings import FitSettings
from cocluster.errors import ConvergenceWarning, InputError
from cocluster.evaluate.agreement import Labelling, adjusted_rand, best_jaccard, contingency, match_layers
from cocluster.evaluate.allowance import raised_lines
from cocluster.evaluate.diagnostics import slice_squares
from cocluster.evaluate.settings import StabilitySettings
from cocluster.tensor import Floats, Progress, Tensor, values_of

SCORES: tuple[Score, ...] = ("msr", "msq")
COMES_BACK = 0.5
"""A co-cluster comes back if it and one of the refit's have more than this share of their cells in common."""

_ByScore: TypeAlias = dict[Score, Coclustering]


@dataclass(frozen=True, eq=False)
class StabilityResult:
    """Means over the repeats. Layers and co-clusters count from 1.

    Attributes
    ----------
    table : DataFrame
        Columns layer, snr, ari_msr, ari_msq and cpv. The ARI is NaN where there was no co-cluster to find again.
    recurrence : DataFrame
        Columns layer, score, cocluster, snr and share: how often the co-cluster came back.
    layers : one LayerSettings a layer
        The lines that were studied. The co-clusters' numbers hold for these alone.
    settings : StabilitySettings
    n_unconverged : int
        The refits that stopped at their iteration limit.
    """

    table: pd.DataFrame
    recurrence: pd.DataFrame
    layers: tuple[LayerSettings, ...]
    settings: StabilitySettings
    n_unconverged: int


@dataclass(frozen=True, eq=False)
class Trial:
    """All that one repeat needs besides the tensor. An empty layer has no `lines`."""

    model: CPModel
    fit: FitSettings
    snr: float
    sigma: float
    repeat: int
    lines: dict[int, LayerSettings]
    truths: dict[tuple[int, Score], Labelling]
    orders: Orders = ()


@dataclass(frozen=True, eq=False)
class TrialResult:
    """One repeat's rows of the two tables of a `StabilityResult`."""

    rows: list[tuple[int, float, float, float, float]]
    returns: list[tuple[int, Score, int, float, float]]
    converged: bool


def stability(
    x: Tensor,
    n_layers: int | Literal["auto"] = 3,
    snr: float | Sequence[float] = (1, 2, 3, 4, 5),
    repeats: int = 10,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Measure how far each layer's co-clusters survive added noise.

    Parameters
    ----------
    x : array or DataArray of order 2 to 6
    n_layers : int or "auto"
    snr : up to 10 positive numbers
        The root mean square of the data over the standard deviation of the noise (eq. 3.3).
    repeats : int
        The refits at each ratio, up to 100.
    progress : callable, optional
        Called with the share of the work done and a few words on the step.
    **options
        `decomposition` ("sparse_cp" or "cp") and that function's arguments, of which `random_state` also seeds the
        noise; and, for every layer, `method`, `linkage`, `n_clusters`, `score_on`, `measures`, `detail`,
        `effect_threshold`, `msr_filter`, `msr_merge`, `msq_filter` and `msq_merge`.

    Returns
    -------
    DataFrame
        Columns layer (from 1), snr, ari_msr, ari_msq and cpv (0 to 1), each a mean over the repeats.
    """
    settings = StabilitySettings.of(snr=np.ravel(snr).tolist(), repeats=repeats)
    lines = LayerSettings.of(**{name: value for name, value in options.items() if name in LayerSettings.model_fields})
    fit = FitSettings.of(n_layers=n_layers, **{name: options[name] for name in options.keys() - dict(lines).keys()})
    model = fit_model(x, fit)
    return study(x, model, fit, [lines] * model.n_layers, settings, progress).table


def study(
    x: Tensor,
    model: CPModel,
    fit: FitSettings,
    layers: Sequence[LayerSettings],
    settings: StabilitySettings,
    progress: Progress | None = None,
    map_: Callable[[Callable[[Trial], TrialResult], list[Trial]], Iterable[TrialResult]] = map,
) -> StabilityResult:
    """Study the co-clusters that `layers` give for a model fitted with `fit`. `map_` runs the repeats, in order."""
    if len(layers) != model.n_layers or fit.n_layers not in ("auto", model.n_layers):
        raise InputError(f"The model has {model.n_layers} layers, so the fit and the lines must have as many.")
    values, report = values_of(x), progress or (lambda share, words: None)
    report(0.0, "Finding the co-clusters")
    trials = plan(x, model, fit, layers, settings)
    outcomes: list[TrialResult] = []
    for outcome in map_(partial(run_trial, values), trials):
        outcomes.append(outcome)
        report(len(outcomes) / len(trials), f"Refit {len(outcomes)} of {len(trials)}")
    return StabilityResult(
        _means([row for o in outcomes for row in o.rows], ["layer", "snr"], ["ari_msr", "ari_msq", "cpv"]),
        _means([row for o in outcomes for row in o.returns], ["layer", "score", "cocluster", "snr"], ["share"]),
        tuple(layers),
        settings,
        sum(not outcome.converged for outcome in outcomes),
    )


def plan(
    x: Tensor, model: CPModel, fit: FitSettings, layers: Sequence[LayerSettings], settings: StabilitySettings
) -> list[Trial]:
    """Return the repeats, which can run in any order and in any process."""
    # The refits see bare values, so modes go by position. Each layer needs one to be matched with.
    constrained = np.flatnonzero(fit.constrained(x)).tolist()
    fit = fit.replace(n_layers=model.n_layers, nonnegative=constrained, keep_failed=True)
    values, orders = values_of(x), long_orders(x)
    squares = slice_squares(values, model)[0].total.sum()
    size = math.sqrt(squares / np.count_nonzero(values == values))
    results = {n: _coclusters(values, model, n, lines, orders) for n, lines in enumerate(layers) if model.weights[n]}
    truths = {(n, score): Labelling.of(found[score]) for n, found in results.items() for score in SCORES}
    trials = []
    for snr in sorted(set(map(float, settings.snr))):
        lines = {n: _held(layers[n], found, size / snr) for n, found in results.items()}
        trials += [
            Trial(model, fit, snr, size / snr, repeat, lines, truths, orders) for repeat in range(settings.repeats)
        ]
    return trials


def run_trial(values: Floats, trial: Trial) -> TrialResult:
    """Add one draw of noise, refit, and compare."""
    # The ratio is in the seed, so that its result does not depend on which other ratios were asked for.
    rng = np.random.default_rng([trial.fit.random_state, trial.repeat, *trial.snr.as_integer_ratio()])
    noisy = rng.standard_normal(values.shape, dtype=np.float32).astype(values.dtype, copy=False)
    noisy *= trial.sigma
    noisy += values
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the study counts them
        refit = fit_model(noisy, trial.fit)
    outcome = TrialResult([], [], refit.converged)
    for layer, match in enumerate(match_layers(trial.model, refit).tolist()):
        ari = dict.fromkeys(SCORES, math.nan)
        found = _coclusters(noisy, refit, match, trial.lines[layer], trial.orders) if layer in trial.lines else {}
        for score, result in found.items():
            table = contingency(trial.truths[layer, score], Labelling.of(result))
            if len(table) > 1:
                ari[score] = adjusted_rand(table) if result.coclusters else 0.0
            back = enumerate(best_jaccard(table) > COMES_BACK, start=1)
            outcome.returns.extend((layer + 1, score, number, trial.snr, float(is_back)) for number, is_back in back)
        outcome.rows.append((layer + 1, trial.snr, ari["msr"], ari["msq"], float(refit.cpv[layer])))
    return outcome


def _coclusters(values: Floats, model: CPModel, layer: int, lines: LayerSettings, orders: Orders) -> _ByScore:
    trees = layer_trees(model, layer, lines.linkage, lines.detail, orders if lines.is_stretched else ())
    clusters = partition(model, layer, trees, lines.method, lines.n_clusters)
    blocks = sum_blocks(values, model, layer, clusters, lines.score_on, lines.measures)
    return {score: select(blocks, score, *lines.thresholds(score), lines.effect_threshold) for score in SCORES}


def _held(lines: LayerSettings, found: _ByScore, sigma: float) -> LayerSettings:
    """Fix every choice where it fell without noise (section 4.3), but let the thresholds allow for the noise."""
    thresholds = {
        f"{score}_{step}": line
        for score, result in found.items()
        for step, line in zip(("filter", "merge"), raised_lines(result, sigma), strict=True)
    }
    n_clusters, effect = found["msr"].blocks.partition.n_clusters, found["msr"].effect_threshold
    return lines.replace(n_clusters=n_clusters, effect_threshold=effect, **thresholds)


def _means(rows: Sequence[tuple[Any, ...]], keys: list[str], measures: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=[*keys, *measures]).groupby(keys, as_index=False).mean()
