"""The test of a layer against what the same fit finds once the structure of the data is destroyed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

import numpy as np

from cocluster.decompose.algebra.products import zero_filled
from cocluster.decompose.algebra.slabs import Sums, derived, scanned
from cocluster.decompose.algebra.unfolding import khatri_rao
from cocluster.decompose.algebra.weighted import Weighted
from cocluster.decompose.cp.layers import Layers
from cocluster.decompose.cp.sparse.scales import Fitted, Replicates, Table, sampled, spread_of
from cocluster.decompose.cp.sparse.threshold import Evidence
from cocluster.tensor import Floats

N_NULLS = 19
"""A layer must beat this many fits to scrambled data, or fewer by a wider margin."""

MARGIN = 1.2
"""The best of 19 would let one false layer in 20 through, so the bar is this much higher."""

SHARED = 0.3
"""What all of a sample's rows share is noise up to this many standard deviations of a cell, and structure beyond."""


@dataclass
class Bar:
    """What scrambled data has given so far, beyond what Gaussian noise would.

    Data that still holds the later layers gives no less than data without them, so its fits go on serving.
    """

    is_dealt: bool = False
    """Whether the scrambled data are a few samples dealt afresh. Their fits differ widely, so more are needed. And a
    strong effect leaves a faint copy of itself in them, which is a large share of very little, so each excess counts by
    what its layer explains in units of the replicates' noise."""
    excesses: list[float] = field(default_factory=list)
    refused: list[float] = field(default_factory=list)

    def ratio(self, layer: Evidence, excesses: list[float] | None = None) -> float:
        """Return a layer's likelihood ratio over the least that would pass."""
        most = max([0.0, *(self.excesses if excesses is None else excesses)])
        return layer.statistic / (MARGIN * (layer.price + most * self._rate(layer)))

    def is_cleared(self, layer: Evidence, excesses: list[float] | None = None) -> bool:
        """Whether a layer stands far enough above the fits so far to need no more."""
        excesses = self.excesses if excesses is None else excesses
        return self.ratio(layer, excesses) ** (1 if self.is_dealt else 2) * min(len(excesses), N_NULLS) >= N_NULLS

    def _rate(self, layer: Evidence) -> float:
        return layer.statistic / layer.gain if self.is_dealt and layer.statistic > 0 else 1.0

    def admits(self, layer: Evidence, nulls: Iterator[Evidence]) -> bool:
        """Draw as many `nulls` as it takes to decide."""
        own: list[float] = []
        while self.ratio(layer, own) > 1:
            for excesses in (self.excesses + own, own):
                if self.is_cleared(layer, excesses):
                    self.excesses = excesses
                    return True
            null = next(nulls)
            own.append(null.excess / self._rate(null))
        self.refused = own
        return False


def scrambled(table: Table, data: Weighted, layers: Layers, rng: np.random.Generator) -> Iterator[Weighted]:
    """Yield what some layers leave of the data, with its noise as it is and its structure destroyed.

    Random signs keep each cell's size but make the noise symmetric, and shuffling each row keeps its skew but not
    where it is noisy, so the two take turns. Genes vary together from sample to sample, so replicates move whole.
    """
    centrings = _centrings(table)
    if table.replicates:
        yield from _by_sample(table, table.replicates, layers.scaled(data.units), centrings, rng)
    shape, live, root = table.shape, table.live[1], data.root.astype(np.float32).ravel()
    picked = slice(None) if live.all() else live
    fitted, inverse = Fitted(layers), 1 / root[picked]
    columns = (khatri_rao([unit[:, None] for unit in data.units[1:]])[picked, 0] * inverse).astype(np.float32)
    precisions = (table.live[0] / data.units[0]).astype(np.float32)

    def residual(chunk: Floats, rows: slice) -> Floats:
        left = chunk.reshape(len(chunk), -1)[:, picked] * inverse
        if len(layers):
            left -= (fitted(rows) * root)[:, picked]
        return left

    def column_sums(chunk: Floats, rows: slice) -> tuple[None, Sums]:
        left = residual(chunk, rows)
        return None, (precisions[rows] @ zero_filled(left), precisions[rows] ** 2 @ (left == left).astype(np.float32))

    # What all the rows of a sample share, such as an error in its depth, is noise too: it moves to another sample.
    sums, weights = scanned(data.values, column_sums)[1]
    shared = sums / np.maximum(weights, 1e-30)
    shared -= np.average(shared * columns, weights=columns**-2) / columns  # a baseline is no such error
    reach = np.float32(SHARED * np.median(data.units[0]))
    shared = np.clip(shared, -reach, reach)

    def scramble(seed: int, shuffles: bool, moved: Floats, chunk: Floats, rows: slice) -> Floats:
        own, part = np.random.default_rng([seed, rows.start]), residual(chunk, rows)
        part -= precisions[rows, None] * shared
        if shuffles:
            part -= _mean(part, (1,))
            own.permuted(part, axis=1, out=part)
        else:
            part *= _signs(own, part.shape)
        part += precisions[rows, None] * moved
        if centrings:
            unweighted = np.full_like(chunk, np.nan)
            unweighted[:, picked] = part * columns
            part = _centred(unweighted, shape, centrings)[:, picked] / columns
        cells = np.zeros_like(chunk)
        cells[:, picked] = part * root[picked]
        return cells

    for turn in count():
        cells = derived(
            data.values, partial(scramble, int(rng.integers(2**63)), bool(turn % 2), rng.permutation(shared))
        )
        yield Weighted(cells.reshape(shape), data.root, data.units, table.n_idle)


def _by_sample(
    table: Table, replicates: Replicates, layers: Layers, centrings: list[tuple[int, ...]], rng: np.random.Generator
) -> Iterator[Weighted]:
    residual = replicates.values - (Fitted(layers)(slice(None))[:, replicates.columns] if len(layers) else 0)
    none = layers.subset(np.arange(0))
    for turn in count():
        moved = residual * _signs(rng, residual.shape[1:]) if turn % 2 else residual - _mean(residual, (1,))
        dealt = replace(replicates, values=moved, columns=rng.permutation(replicates.columns))
        null = Table(_centred(dealt.means, table.shape, centrings), table.shape, dealt)
        yield null.whitened(none, spread_of(null.cells))


def _signs(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    size = math.prod(shape)
    bits = np.unpackbits(np.frombuffer(rng.bytes(-(-size // 8)), np.uint8), count=size).view(np.int8)
    return (bits + bits - 1).astype(np.float32).reshape(shape)


def _mean(cells: Floats, axes: tuple[int, ...]) -> Floats:
    return zero_filled(cells).sum(axes, keepdims=True) / np.maximum(
        (cells == cells).sum(axes, np.float32, keepdims=True), 1
    )


def _centrings(table: Table) -> list[tuple[int, ...]]:
    """Find the modes over which the data sum to zero. That ties cells together, and must tie the scrambled ones too."""
    some = np.asarray(table.cells[:: max(len(table.cells) // 200, 1)]).reshape(-1, *table.shape[1:])
    modes: list[tuple[int, ...]] = [(mode,) for mode in range(1, some.ndim) if some.shape[mode] > 1]
    typical = np.quantile(np.abs(sampled(table.cells)), 0.9)
    found = [axes for axes in modes if np.abs(_mean(some, axes)).max() < 1e-3 * typical]
    every = tuple(range(1, some.ndim))
    return found or [every] * bool(np.abs(_mean(some, every)).max() < 1e-4 * typical)


def _centred(rows: Floats, shape: tuple[int, ...], centrings: list[tuple[int, ...]]) -> Floats:
    cells = rows.reshape(-1, *shape[1:])
    for axes in centrings:
        cells = cells - _mean(cells, axes)
    return cells.reshape(rows.shape)
