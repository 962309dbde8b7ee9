"""The result of a CP decomposition."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cocluster.decompose.cp.noise import Scales, Standing
from cocluster.tensor import Floats, Tensor, loadings_table, shape_text

if TYPE_CHECKING:
    from tensorly.cp_tensor import CPTensor

    from cocluster.figures.notebook import Figure


@dataclass(frozen=True, eq=False)
class CPModel:
    """A tensor as a sum of rank-one layers.

    Attributes
    ----------
    weights : (R,) array
        The size of each layer. An empty layer, one that does not rise above the noise, has weight 0 and comes last.
    factors : one (I_n, R) array a mode
        The loadings. Columns have unit length, or are zero in an empty layer.
    cpv : (R,) array
        The cumulative proportion of variance of the first 1, ..., R layers (eq. 2.23 for sparse CP), from 0 to 1.
    noise : float
        The standard deviation of the observed cells around the model, in the data's units.
    converged : bool
        False if the fit stopped at its iteration limit.
    notices : tuple of str
        What an analyst should know about this fit.
    scales : Scales or None
        The noise of each cell, where the fit learnt it.
    errors : one (I_n, R) array a mode, or none
        The standard error of each loading, where the fit learnt the noise.
    standings : one Standing for each layer that is not empty, or none
        How each stands against chance, where the fit tested that. Those that failed come after those that passed.
    labels : one named Index a mode, or none
        The labels of the fitted tensor. A stored model has none, since it is always used with its tensor.
    """

    weights: Floats
    factors: tuple[Floats, ...]
    cpv: Floats
    noise: float
    converged: bool = True
    notices: tuple[str, ...] = ()
    scales: Scales | None = None
    errors: tuple[Floats, ...] = ()
    standings: tuple[Standing, ...] = ()
    labels: tuple[pd.Index, ...] = field(default=(), metadata={"stored": False})

    def __repr__(self) -> str:
        lines = [f"CPModel of {shape_text(self.shape)}: {self.cpv[-1]:.1%} explained"]
        for layer, gain in enumerate(np.diff(self.cpv, prepend=0.0)):
            held = shape_text(tuple(int(np.count_nonzero(vector)) for vector in self.loadings(layer)))
            share = f"{gain:.1%}" if self.standings else f"+{gain:.1%}"
            words = f"{share}, {held} non-zero loadings" if self.weights[layer] else "empty"
            lines.append("; ".join([f"Layer {layer + 1}: {words}", *map(str, self.standings[layer : layer + 1])]))
        return "\n".join([*lines, *self.notices])

    def plot(
        self, x: Tensor | None = None, show: str = "variance", gene_sets: Mapping[str, Any] | str | Path | None = None
    ) -> "Figure":
        """Draw what each layer adds to the "variance" explained, all "layers" at a glance, or their "annotations".

        The last two need the fitted tensor `x`. With `gene_sets`, as for `enrichment`, each layer names its best.
        """
        from cocluster.figures.notebook import plot_cp

        return plot_cp(self, x, show, gene_sets)

    @property
    def n_layers(self) -> int:
        """The number of layers, empty ones included."""
        return len(self.weights)

    @property
    def suggested_layers(self) -> int:
        """How many layers are worth reading: up to the last that explains 1% of what the layers before it leave.

        Every non-empty layer is more than noise, but in a large tensor a layer can be that and still be slight. One
        that adds at least a tenth as much as the first also counts, so sparse blocks in much noise are not passed over.
        """
        gains = np.diff(self.cpv, prepend=0.0)
        worthwhile = (self.weights > 0) & (gains >= np.minimum(0.01 * (1 - self.cpv + gains), 0.1 * gains[0]))
        return int(np.flatnonzero(worthwhile).max(initial=-1)) + 1

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the fitted tensor."""
        return tuple(len(factor) for factor in self.factors)

    def loadings(self, layer: int) -> tuple[Floats, ...]:
        """Return one layer's vector for each mode."""
        return tuple(factor[:, layer] for factor in self.factors)

    def to_frame(self, mode: str | int = 0) -> pd.DataFrame:
        """Return the loadings of a mode, given by name or position: a row a label, and a column a layer, from 1."""
        return loadings_table(
            self.factors, self.labels, mode, lambda _: pd.RangeIndex(1, self.n_layers + 1, name="layer")
        )

    def to_cp_tensor(self) -> "CPTensor":
        """Return the model as a TensorLy ``CPTensor``."""
        from tensorly.cp_tensor import CPTensor

        return CPTensor((self.weights.copy(), [factor.copy() for factor in self.factors]))
