"""From a tensor to a model with its learnt noise and its layers' standing: `noise="auto"`."""

import math
from dataclasses import replace

import numpy as np

from cocluster.decompose.algebra.products import zero_filled
from cocluster.decompose.algebra.samples import Samples
from cocluster.decompose.algebra.slabs import Sums, derived, scanned
from cocluster.decompose.algebra.unfolding import ROUNDING, Unfolding, khatri_rao
from cocluster.decompose.cp.assemble import assembled, canonical
from cocluster.decompose.cp.layers import Layers
from cocluster.decompose.cp.model import CPModel
from cocluster.decompose.cp.noise import Scales, Standing
from cocluster.decompose.cp.settings import FitSettings
from cocluster.decompose.cp.sparse.chance import Bar
from cocluster.decompose.cp.sparse.descent import Descent, Fit
from cocluster.decompose.cp.sparse.grow import grow, merits, with_failures
from cocluster.decompose.cp.sparse.learn import SLACK, Learner, Learnt
from cocluster.decompose.cp.sparse.scales import CLIP, Fitted, Replicates, Table, clipped, sampled
from cocluster.decompose.cp.sparse.threshold import Rule
from cocluster.tensor import Floats, Progress

MIN_CELLS = 500
"""With fewer observed cells, neither the noise nor chance can be learnt."""

FAR_OFFSET, FAINTEST = 1e3, 1e-5
"""A level this many times the cells' spread is taken off first. Noise under this share of the cells is rounding."""

FAINT = 1.5
"""Where noise rises with the signal, as in counts, a loading within this many of its errors is background."""

N_FAILURES, MAX_GROSS = 3, 100
"""The layers that fail and are shown, where no number is asked for, and the gross cells that are listed."""

TOO_SMALL = "This table is too small to test its layers against chance, so any of them may be noise."


def tested(
    data: Unfolding, rules: tuple[Rule, ...], settings: FitSettings, samples: Samples | None, progress: Progress
) -> CPModel:
    """Fit layers that beat chance under the noise that the data show, or under equal noise if they show none."""
    lead = samples.mode if samples else data.lead
    by_row = np.moveaxis(data.values, lead, 0)
    some = sampled(by_row).astype(np.float64)
    middle = float(np.median(some)) if some.size else 0.0
    apart = np.abs(some - middle)
    unit = float(np.median(apart[apart > 0])) if apart.any() else 0.0
    is_small = data.n_observed < MIN_CELLS
    if is_small or not unit or not np.median(apart):  # mostly one value: counts, or blocks with no noise at all
        descent = Descent(data, rules, settings.max_iter)
        fit = grow(descent, settings, settings.most_layers, progress if is_small else lambda *_: None)
        if is_small or not data.total or (fit.residual <= data.floor and (not unit or data.floor < FAINTEST * unit**2)):
            return _equal(descent, fit, settings, is_small)
        unit = unit or math.sqrt(data.total / data.n_observed)
    is_free = all(rule.automatic and not rule.nonnegative for rule in rules)
    offset = middle if is_free and abs(middle) > FAR_OFFSET * unit else 0.0
    order = [lead, *(mode for mode in range(len(rules)) if mode != lead)]
    table = _table(by_row, samples, offset, unit)
    scaled = [r if isinstance(r.bandwidth, str) else replace(r, bandwidth=r.bandwidth / unit) for r in rules]
    learner = Learner(table, tuple(scaled[mode] for mode in order), settings, Bar(table.replicates is not None))
    learnt = learner.run(settings.most_layers - bool(offset), progress)
    if np.median(learnt.spread.rows) < FAINTEST and not samples:
        descent = Descent(data, rules, settings.max_iter)
        return _equal(descent, grow(descent, settings, settings.most_layers, lambda *_: None), settings, False)
    return _model(data, learner, learnt, order, offset, unit, samples)


def _table(by_row: Floats, samples: Samples | None, offset: float, unit: float) -> Table:
    def scaled(chunk: Floats, _: slice) -> Floats:
        cells = (chunk - np.float64(offset) if offset else chunk) / np.float64(unit)
        return np.clip(cells, -1e15, 1e15, out=cells)  # its square must fit in a float32 too

    cells, shape = derived(by_row, scaled), by_row.shape
    if samples is None:
        return Table(cells, shape)
    replicates = Replicates((samples.values / unit).astype(np.float32), samples.columns, cells.shape[-1])
    if np.count_nonzero(replicates.counts > 1) < np.count_nonzero(replicates.counts) / 2:
        return Table(cells, shape)  # such as controls alone, which cannot speak for the rest
    if len(samples.columns) - np.count_nonzero(replicates.counts) < 2:
        return Table(cells, shape)
    # The logarithm of a mean is not the mean of the logarithms, and the tensor's is the value that counts.
    values = replicates.values + (cells - replicates.means)[:, samples.columns]
    return Table(cells, shape, replace(replicates, values=values))


def _n_failures(settings: FitSettings, n_passed: int, is_wanted: bool) -> int:
    room = settings.most_layers - n_passed
    return is_wanted * (min(room, N_FAILURES) if settings.n_layers == "auto" else room)


def _equal(descent: Descent, fit: Fit, settings: FitSettings, is_small: bool) -> CPModel:
    """Describe a fit to a table that is too small to test, or that has no noise."""
    data = descent.data
    fit = with_failures(descent, fit, settings, _n_failures(settings, 0, is_small and not len(fit.layers)))
    order = np.argsort(-fit.energies, kind="stable")
    ratios = [Bar().ratio(merit) for merit in merits(data, fit)]
    standings = [Standing("untested") if is_small else Standing("passed", ratios[r]) for r in order]
    # An exact fit stops with its loadings known to about the root of the rounding error.
    layers = canonical(fit.layers.subset(order), 1e-8 if fit.residual <= data.floor else ROUNDING, descent.nonnegative)
    shares = _shares(fit.energies[order], 1 - fit.residual / (data.total or 1))
    notices = [TOO_SMALL] if is_small else settings.emptiness(len(layers))
    model = assembled(data, layers, shares.cumsum(), fit.residual, fit.converged, notices, settings)
    return replace(model, standings=tuple(standings))


def _shares(energies: Floats, explained: float) -> Floats:
    """Divide what the layers explain together by their own sums of squares, which no order of theirs changes."""
    return max(explained, 0.0) * energies / (energies.sum() or 1)


def _model(
    data: Unfolding,
    learner: Learner,
    learnt: Learnt,
    order: list[int],
    offset: float,
    unit: float,
    samples: Samples | None,
) -> CPModel:
    settings, table, white, bar = learner.settings, learner.table, learnt.data, learner.bar
    n_passed = len(learnt.layers)
    n_failures = _n_failures(settings, n_passed + bool(offset), settings.keep_failed)
    fit = with_failures(learner.descent(white), learnt.fit, settings, n_failures)
    layers, evidence = fit.layers.scaled(white.units), merits(white, fit)
    total, left, energies, unrest, scales = _survey(table, learnt, layers, offset / unit)
    few = _resting(table, learnt, layers, samples)
    standings = [
        Standing("passed", max(bar.ratio(merit), 1.0), few[r])
        if r < n_passed
        else Standing("failed", min(bar.ratio(merit, bar.refused), 1.0), few[r])
        for r, merit in enumerate(evidence)
    ]
    freedom = max(white.n_observed - layers.n_loadings + len(layers) * (len(order) - 1), 1)
    deviation = math.sqrt(fit.residual / freedom)
    errors = _errors(learnt, fit, np.maximum(unrest, deviation))
    is_clear = [
        (np.abs(f) > FAINT * e) | (not rule.automatic)
        for f, e, rule in zip(layers.factors, errors, learner.rules, strict=True)
    ]
    kept = tuple(f * (clear | ~clear.any(axis=0)) for f, clear in zip(layers.factors, is_clear, strict=True))
    layers = Layers(layers.weights * unit, kept).scaled([np.ones(n) for n in table.shape])
    if offset:
        constant = [np.full(n, n**-0.5) for n in table.shape]
        layers = layers.extended([np.sign(offset) * constant[0], *constant[1:]])
        layers.weights[-1] = abs(offset) * math.sqrt(data.values.size)
        energies = np.append(energies, data.n_observed * (offset / unit) ** 2)
        standings.append(Standing("passed", float(energies[-1]) / sum(table.shape)))
        errors = [np.column_stack([error, np.zeros(len(error))]) for error in errors]
    ranks, back = np.lexsort((-energies, np.array([one.verdict == "failed" for one in standings]))), np.argsort(order)
    layers = Layers(layers.weights, tuple(layers.factors[mode] for mode in back)).subset(ranks)
    layers = canonical(layers, ROUNDING, [learner.rules[mode].nonnegative for mode in back])
    shares, notices = _shares(energies[ranks], 1 - left / total), settings.emptiness(n_passed + bool(offset))
    model = assembled(data, layers, shares.cumsum(), fit.residual, fit.converged, notices, settings)
    padding = ((0, 0), (0, model.n_layers - len(layers)))
    return replace(
        model,
        noise=unit * deviation * float(np.median(white.units[0][table.live[0]])),
        scales=replace(
            scales,
            mode=order[0],
            rows=scales.rows * unit,
            columns=np.moveaxis(scales.columns, 0, order[0]),
            gross=scales.gross[:, back],
            samples=samples.names if samples and table.replicates else (),
        ),
        errors=tuple(np.pad(errors[mode][:, ranks], padding) for mode in back),
        standings=tuple(standings[r] for r in ranks),
    )


def _survey(table: Table, learnt: Learnt, layers: Layers, offset: float) -> tuple[float, float, Floats, Floats, Scales]:
    """Return the sums of squares of the data, of the residual and of each layer, the noise within each, and the scales.

    A gross cell counts as if it lay where cells turn gross.
    """
    spread, (noise, by_sample) = learnt.spread, table.replicated or (learnt.spread, np.zeros(0))
    down, across = (layers.factors[0] * layers.weights) ** 2, (khatri_rao(layers.factors[1:]) ** 2).astype(np.float32)
    model = Fitted(layers)

    def survey(chunk: Floats, rows: slice) -> tuple[None, Sums]:
        fitted, scale = model(rows), noise.of(rows)
        part, observed = zero_filled(chunk - fitted), (chunk == chunk).astype(np.float32)
        kept = clipped(part, spread.gross(rows))
        whole = (fitted + kept + np.float32(offset)) * observed
        precision = 1 / np.square(scale)
        loose = np.minimum(np.abs(part), CLIP * scale + SLACK * np.abs(fitted)) * precision
        of_layers = [np.sum(down[rows] * (x @ across), axis=0) for x in (observed, loose**2, observed * precision)]
        places = np.flatnonzero(kept != part)
        sizes = np.abs(part.flat[places]) / scale.flat[places]
        first = np.argsort(-sizes)[:MAX_GROSS]
        worst = list(zip(sizes[first].tolist(), (places[first] + rows.start * part.shape[1]).tolist(), strict=True))
        squares = [np.vecdot(x, x).sum(dtype=np.float64) for x in (whole, kept)]
        return None, (*squares, *of_layers, len(places), worst)

    total, left, energies, unrest, reach, n_gross, worst = scanned(table.cells, survey)[1]
    places = np.array([place for _, place in sorted(worst, reverse=True)[:MAX_GROSS]], np.intp)
    columns = np.where(table.live[1], noise.columns, np.nan).reshape(1, *table.shape[1:])
    gross = np.column_stack(np.unravel_index(places, table.shape))
    scales = Scales(0, noise.rows, columns, gross, n_gross, (), tuple(by_sample.tolist()))
    return total, left, energies, np.sqrt(unrest / np.where(reach > 0, reach, 1)), scales


def _errors(learnt: Learnt, fit: Fit, deviations: Floats) -> list[Floats]:
    """Return the standard errors of the unit loadings, given the whitened noise within each layer."""
    errors, layers = [], fit.layers
    for mode, (factor, units) in enumerate(zip(layers.factors, learnt.data.units, strict=True)):
        coverage = np.einsum("irr->ir", learnt.data.gram(layers.factors, mode)) if len(layers) else factor
        lengths = layers.weights * np.linalg.norm(factor * units[:, None], axis=0)
        errors.append(deviations * units[:, None] / (lengths * np.sqrt(np.maximum(coverage, ROUNDING))))
    return errors


def _resting(table: Table, learnt: Learnt, layers: Layers, samples: Samples | None) -> list[tuple[str, ...]]:
    """Name, for each layer, the one or two samples without which it would lose over half of its size."""
    if not (samples and table.replicates and len(layers)):
        return [()] * len(layers)
    replicates, columns = table.replicates, table.replicates.columns
    down, across = layers.factors[0] / learnt.data.units[0][:, None] ** 2, khatri_rao(layers.factors[1:])[columns]
    left = zero_filled(replicates.values - Fitted(layers)(slice(None))[:, columns])
    # Each sample's estimate of the layer's weight, times its share of the layer.
    scores = left.T @ down / np.sum(down * layers.factors[0], axis=0) + across * layers.weights
    parts = scores * across / replicates.counts[columns, None]
    found = []
    for part in parts.T:
        top = np.argsort(-part)[:2]
        n = next((n for n in (1, 2) if part[top[:n]].sum() > max(0.5, 2 * n / len(part)) * part.sum()), 0)
        found.append(tuple(samples.names[sample] for sample in top[:n]))
    return found
