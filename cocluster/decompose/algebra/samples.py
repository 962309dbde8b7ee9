"""The replicate samples behind a tensor whose cells are their aggregates."""

from dataclasses import dataclass

import xarray as xr

from cocluster.tensor import Floats, Ints, Tensor


@dataclass(frozen=True, eq=False)
class Samples:
    """A matrix of a tensor's rows by its samples, in the tensor's units.

    Attributes
    ----------
    mode : int
        The mode of the rows, such as genes.
    values : (I_mode, S) array
        NaN where missing. The samples of a column average about to the tensor's value there.
    columns : (S,) int array
        Each sample's column: its flat position among the combinations of the other modes' labels, in C order.
    names : (S,) tuple of str
    """

    mode: int
    values: Floats
    columns: Ints
    names: tuple[str, ...]


def samples_of(x: Tensor) -> Samples | None:
    """Return the samples that a tensor was combined from, if it still has them."""
    return x.encoding.get("samples") if isinstance(x, xr.DataArray) else None
