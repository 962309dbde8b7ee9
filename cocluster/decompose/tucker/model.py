"""A fitted Tucker decomposition."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from cocluster.decompose.tucker.algebra import multiplied
from cocluster.errors import InputError
from cocluster.tensor import Floats, Tensor, loadings_table, shape_text, values_of

if TYPE_CHECKING:
    from cocluster.figures.notebook import Figure


@dataclass(frozen=True, eq=False)
class TuckerModel:
    """A small core, multiplied along each mode by a matrix of loadings.

    Attributes
    ----------
    core : (r_1, ..., r_N) array
    factors : tuple of (I_n, r_n) arrays
        Orthonormal columns, strongest first. A guided mode's are of unit length (or zero) but not orthogonal.
    explained : float
        The share of the observed cells' sum of squares that the model accounts for.
    shares : tuple of (r_n,) arrays
        `explained`, divided among each mode's components in proportion to their sums of squares.
    modes : tuple of str
    guided_mode, sets
        The mode that gene sets guided, if any, and the set behind each of its components.
    converged : bool
    notices : tuple of str
        What an analyst should know about this fit.
    set_loadings : (n_sets, n_sets) array or None
        The mean loadings of each set's members, a row a set.
    labels : one named Index a mode, or none
        As in `CPModel`.
    """

    core: Floats
    factors: tuple[Floats, ...]
    explained: float
    shares: tuple[Floats, ...]
    modes: tuple[str, ...]
    guided_mode: int | None = None
    sets: tuple[str, ...] = ()
    converged: bool = True
    notices: tuple[str, ...] = ()
    set_loadings: Floats | None = None
    labels: tuple[pd.Index, ...] = field(default=(), metadata={"stored": False})

    def __repr__(self) -> str:
        shape, core = shape_text(tuple(map(len, self.factors))), shape_text(self.core.shape)
        return "\n".join([f"TuckerModel of {shape}: a {core} core, {self.explained:.1%} explained", *self.notices])

    def plot(
        self, x: Tensor | None = None, show: str = "map", axes: tuple[int | str, int | str] | None = None
    ) -> "Figure":
        """Draw the "map", with the annotations of `x` if given; the "core"; or the "variance".

        The map's `axes` are two components, from 0, or the names of two of the `sets`.
        """
        from cocluster.figures.notebook import plot_tucker

        return plot_tucker(self, x, show, axes)

    @property
    def coordinates(self) -> tuple[Floats, ...]:
        """Each mode's labels on the axes of the map, as (I_n, n_axes) arrays.

        These are the loadings, unless sets guided the fit. The axes are then the sets, and each other mode is projected
        on to them through the core: the model's mean over a set's members, at component 1 of any remaining mode.
        """
        if (guided := self.guided_mode) is None or self.set_loadings is None:
            return self.factors
        core = multiplied(self.core, {guided: self.set_loadings.T})

        def projected(mode: int) -> Floats:
            links = core[tuple(slice(None) if m in (mode, guided) else 0 for m in range(core.ndim))]
            return self.factors[mode] @ (links if mode < guided else links.T)

        return tuple(factor if m == guided else projected(m) for m, factor in enumerate(self.factors))

    def to_frame(self, mode: str | int = 0) -> pd.DataFrame:
        """Return the loadings of a mode, given by name or position: a row a label, and a column a component."""
        return loadings_table(
            self.factors, self.labels, mode, lambda at: pd.Index(self.components(at), name="component")
        )

    def to_tensor(self) -> Floats:
        """Return the model's value in every cell."""
        return multiplied(self.core, {m: factor.T for m, factor in enumerate(self.factors)})

    def complete(self, x: Tensor) -> Tensor:
        """Return the fitted tensor with the model's values in its missing cells, except in wholly missing slices."""
        values, filled = values_of(x), self.to_tensor()
        if values.shape != filled.shape:
            raise InputError(f"The model is of a {shape_text(filled.shape)} tensor, not {shape_text(values.shape)}.")
        missing = np.isnan(values)
        np.copyto(filled, values, where=~missing)
        blank_empty_slices(filled, missing, np.nan)
        if isinstance(x, pd.DataFrame):
            return pd.DataFrame(filled, x.index, x.columns)
        return x.copy(data=filled) if isinstance(x, xr.DataArray) else filled

    def components(self, mode: int) -> list[str]:
        """Return the names of a mode's components: their sets, or numbers from 1."""
        return list(self.sets) if mode == self.guided_mode else [str(r + 1) for r in range(self.core.shape[mode])]

    def variance_by_rank(self) -> pd.DataFrame:
        """Return, for each mode and rank, the share that the component adds and the share explained up to it."""
        frames = [
            pd.DataFrame({"mode": name, "rank": np.arange(len(share)) + 1, "share": share, "explained": share.cumsum()})
            for name, share in zip(self.modes, self.shares, strict=True)
        ]
        return pd.concat(frames, ignore_index=True)


def blank_empty_slices(x: Floats, missing: np.ndarray, value: float) -> int:
    """Write a value into each slice that is wholly missing, and count those."""
    n_empty = 0
    for mode in range(x.ndim):
        empty = missing.all(axis=tuple(m for m in range(x.ndim) if m != mode))
        np.moveaxis(x, mode, 0)[empty] = value
        n_empty += int(empty.sum())
    return n_empty
