"""Rank-one layers, as the fits hold them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cocluster.tensor import Floats, Ints


@dataclass(frozen=True, eq=False)
class Layers:
    """Rank-one layers: (R,) weights, (I_n, R) unit loadings, and which of them a refit must leave as they are."""

    weights: Floats
    factors: tuple[Floats, ...]
    held: frozenset[int] = frozenset()

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def n_loadings(self) -> int:
        """The number of loadings that are not zero."""
        return sum(int(np.count_nonzero(factor)) for factor in self.factors)

    @property
    def extents(self) -> Floats:
        """The share of the tensor's cells in which each layer is not zero."""
        return np.prod([np.mean(factor != 0, axis=0) for factor in self.factors], axis=0)

    def holding(self, layers: Iterable[int]) -> "Layers":
        """Hold the given layers, and free the others."""
        return replace(self, held=frozenset(layers))

    def loadings(self, layer: int) -> list[Floats]:
        """Return one layer's vector for each mode."""
        return [factor[:, layer] for factor in self.factors]

    def with_factor(self, mode: int, factor: Floats) -> "Layers":
        """Replace one mode's loadings."""
        return replace(self, factors=(*self.factors[:mode], factor, *self.factors[mode + 1 :]))

    def scaled(self, units: Sequence[Floats]) -> "Layers":
        """Multiply the loadings of each mode by a scale for each index."""
        factors = [factor * unit[:, None] for factor, unit in zip(self.factors, units, strict=True)]
        lengths = [np.linalg.norm(factor, axis=0) for factor in factors]
        factors = [factor / np.where(length > 0, length, 1) for factor, length in zip(factors, lengths, strict=True)]
        return Layers(self.weights * np.prod(lengths, axis=0), tuple(factors), self.held)

    def extended(self, start: Sequence[Floats]) -> "Layers":
        """Add a layer of weight 0 that points along `start`."""
        factors = tuple(np.column_stack(pair) for pair in zip(self.factors, start, strict=True))
        return Layers(np.append(self.weights, 0.0), factors, self.held)

    def ahead_of(self, before: "Layers", momentum: float) -> "Layers":
        """Carry the layers further along their last step. A loading that has just come or gone stays as it is."""
        if not momentum:
            return self
        pairs = zip((self.weights, *self.factors), (before.weights, *before.factors), strict=True)
        weights, *factors = (new + momentum * (new - old) * (new * old != 0) for new, old in pairs)
        return Layers(weights, tuple(factors), self.held)

    def subset(self, layers: Ints) -> "Layers":
        """Keep the given layers, in that order."""
        held = frozenset(new for new, old in enumerate(layers) if old in self.held)
        return Layers(self.weights[layers], tuple(factor[:, layers] for factor in self.factors), held)
