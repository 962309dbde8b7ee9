"""Sparse CP under noise that is learnt from the data: fit, learn the noise from what is left, and fit again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cocluster.decompose.algebra.weighted import Weighted
from cocluster.decompose.cp.layers import Layers
from cocluster.decompose.cp.settings import MAX_AUTOMATIC, FitSettings
from cocluster.decompose.cp.sparse.chance import Bar, scrambled
from cocluster.decompose.cp.sparse.descent import ROUGH, Descent, Fit
from cocluster.decompose.cp.sparse.grow import grow, merits, next_layer
from cocluster.decompose.cp.sparse.scales import Spread, Table, spread_of
from cocluster.decompose.cp.sparse.threshold import Evidence, Rule
from cocluster.decompose.cp.sparse.unmix import are_distinct
from cocluster.tensor import Progress

MAX_ROUNDS = 4
"""The most times that the layers are found again under newly learnt noise. It ends once their number stays."""

SLACK, GROWN, MAX_RELEASES = 3.0, 1.05, 12
"""Clipping holds a strong layer down, so it is refitted with this slack for as long as it grows by that factor."""


@dataclass(frozen=True, eq=False)
class Learnt:
    """A fit to whitened `data`, the same `layers` in the table's units, and the `spread` of their residual there."""

    data: Weighted
    fit: Fit
    layers: Layers
    spread: Spread


@dataclass(frozen=True, eq=False)
class Learner:
    """Fits one table. The `rules` are in the table's units and in the order of its modes."""

    table: Table
    rules: tuple[Rule, ...]
    settings: FitSettings
    bar: Bar

    def run(self, n_layers: int, progress: Progress) -> Learnt:
        """Find up to `n_layers` layers that beat chance.

        Effects that are left unfitted would pass for noise, so it is learnt with all the layers that the data supports.
        """
        table = self.table
        none = Layers(np.zeros(0), tuple(np.zeros((n, 0)) for n in table.shape))

        most = max(n_layers, MAX_AUTOMATIC)

        def grown(data: Weighted, spread: Spread, turn: int, known: Layers = none, most: int = most) -> Learnt:
            def report(share: float, words: str) -> None:
                progress(1 - 0.5**turn * (1 - share / 2), words + ", with the noise learnt" * bool(turn))

            descent = self.descent(data)
            onwards = partial(grow, descent, self.settings, most, report, partial(self._admits, descent))
            # Distinct layers that leave nothing more to find need not be found again. Others depend on the way to them.
            start = self._resumed(descent, known)
            fit = onwards(start) if start else None
            return self._learnt(data, fit if fit and len(fit.layers) == len(known) else onwards(), spread)

        spread = spread_of(table.cells)
        for noise in dict.fromkeys([table.level_if_clear(spread), None]):
            learnt = grown(table.whitened(none, spread, noise=noise), spread, 0)
            if len(learnt.layers):
                break
        for turn in range(1, 1 + MAX_ROUNDS * bool(len(learnt.layers))):
            before = self._released(learnt)
            known = before.layers if len(before.layers) < most else none
            learnt = grown(table.whitened(before.layers, before.spread), before.spread, turn, known)
            if len(learnt.layers) in (0, len(before.layers)):
                break
        if len(learnt.layers) > n_layers:
            first = np.argsort(-learnt.fit.energies, kind="stable")[: n_layers * (len(learnt.layers) < most)]
            fewer = grown(learnt.data, learnt.spread, MAX_ROUNDS + 1, learnt.layers.subset(first), n_layers)
            return replace(fewer, spread=learnt.spread)
        return learnt

    def descent(self, data: Weighted) -> Descent:
        """Return the power steps on whitened data, whose typical noise is 1."""
        unit = float(np.median(data.units[0]))
        rules = (r if isinstance(r.bandwidth, str) else replace(r, bandwidth=r.bandwidth / unit) for r in self.rules)
        return Descent(data, tuple(rules), self.settings.max_iter)

    def _resumed(self, descent: Descent, known: Layers) -> Fit | None:
        """Refit layers where they are, and return them if all then clear the bar."""
        data = descent.data
        if not (len(known) and self.settings.refine and are_distinct(known)):
            return None
        fit = descent.run(known.scaled([1 / unit for unit in data.units]), ROUGH, lambda: None)
        return fit if all(map(self.bar.is_cleared, merits(data, fit))) else None

    def _learnt(self, data: Weighted, fit: Fit, guess: Spread) -> Learnt:
        layers = fit.layers.scaled(data.units)
        spent = np.count_nonzero(layers.factors[0], axis=1)
        return Learnt(data, fit, layers, spread_of(self.table.cells, layers, spent, guess) if len(layers) else guess)

    def _released(self, learnt: Learnt) -> Learnt:
        for _ in range(MAX_RELEASES):
            before = learnt.layers
            data = self.table.whitened(before, learnt.spread, SLACK)
            start = before.scaled([1 / unit for unit in data.units])
            learnt = self._learnt(data, self.descent(data).run(start, ROUGH, lambda: None), learnt.spread)
            if np.all(learnt.layers.weights <= GROWN * before.weights):
                break
        return learnt

    def _admits(self, descent: Descent, before: Fit, layer: Evidence, report: Callable[[], None]) -> bool:
        return self.bar.admits(layer, self._nulls(descent, before, layer.rounds, report))

    def _nulls(
        self, descent: Descent, before: Fit, rounds: int | None, report: Callable[[], None]
    ) -> Iterator[Evidence]:
        """Search scrambled data for as long as the real data were searched."""
        rng = np.random.default_rng([self.settings.random_state, len(self.bar.excesses), len(before.layers)])
        for data in scrambled(self.table, descent.data, before.layers, rng):  # type: ignore[arg-type]
            yield next_layer(self.descent(data), Fit.empty(data), self.settings, rng, report, rounds)[1]
