"""The result of a CP decomposition."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cocluster.tensor import Floats

if TYPE_CHECKING:
    from tensorly.cp_tensor import CPTensor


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
        The cumulative proportion of variance of the first 1, ..., R layers (eq. 2.23), from 0 to 1.
    noise : float
        The standard deviation of the observed cells around the model, in the data's units.
    converged : bool
        False if the fit stopped at its iteration limit.
    notices : tuple of str
        What an analyst should know about this fit.
    """

    weights: Floats
    factors: tuple[Floats, ...]
    cpv: Floats
    noise: float
    converged: bool = True
    notices: tuple[str, ...] = ()

    @property
    def n_layers(self) -> int:
        """The number of layers, empty ones included."""
        return len(self.weights)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the fitted tensor."""
        return tuple(len(factor) for factor in self.factors)

    def loadings(self, layer: int) -> tuple[Floats, ...]:
        """Return one layer's vector for each mode."""
        return tuple(factor[:, layer] for factor in self.factors)

    def to_cp_tensor(self) -> "CPTensor":
        """Return the model as a TensorLy ``CPTensor``."""
        from tensorly.cp_tensor import CPTensor

        return CPTensor((self.weights.copy(), [factor.copy() for factor in self.factors]))
