"""Multiway correspondence analysis, after Iannacito, Coulaud and Franc (2022). At order 2 it is ordinary CA."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import TYPE_CHECKING, Annotated

import numpy as np
import pandas as pd
import scipy
from pydantic import BeforeValidator, PositiveInt

from cocluster.decompose.algebra.slabs import Sums, scanned
from cocluster.decompose.algebra.threads import one_thread
from cocluster.decompose.correspondence.table import Categories, contingency_table
from cocluster.decompose.tucker.algebra import leading, multiplied, peak_signs
from cocluster.options import Options, none_as_empty
from cocluster.tensor import Floats, Tensor, labelled, shape_text

if TYPE_CHECKING:
    from cocluster.figures.notebook import Figure

_RELATIVE_FLOOR, _FLOOR = 2e-7, 1e-13
"""Singular values below this share of the first, or below this value, are rounding."""


class _Settings(Options):
    centred: bool
    unfold: Annotated[tuple[str | int, ...], BeforeValidator(none_as_empty)]
    n_axes: PositiveInt | None
    missing_as_zero: bool


@dataclass(frozen=True, eq=False)
class Correspondence:
    """The axes of each mode of a contingency table.

    Attributes
    ----------
    modes : tuple of Categories
        Each mode's ``name``, ``labels`` and ``masses``, and the labels ``dropped`` for having no counts.
    singular_values : tuple of (r_n,) arrays
    coordinates : tuple of (I_n, r_n) arrays
        The principal coordinates of the labels kept.
    core : (r_1, ..., r_N) array
        The standardised table on these axes.
    total : float
        The sum of the table.
    chi_squared : float
        Pearson's statistic for the mutual independence of all modes.
    partition : DataFrame
        A row for each `term` of two or more modes: its part of `chi_squared`, `share`, `df` and `p`. There is no
        p-value unless the cells are whole numbers.
    centred : bool
    """

    modes: tuple[Categories, ...]
    singular_values: tuple[Floats, ...]
    coordinates: tuple[Floats, ...]
    core: Floats
    total: float
    chi_squared: float
    partition: pd.DataFrame
    centred: bool

    def __repr__(self) -> str:
        shape = shape_text(tuple(len(mode.labels) for mode in self.modes))
        heading = f"Correspondence of {shape}: total {self.total:,.10g}, chi-squared {self.chi_squared:,.2f}"
        return f"{heading}\n{self.partition.to_string(index=False, float_format='{:.4g}'.format)}"

    def plot(self, show: str = "map", axes: tuple[int, int] | None = None) -> "Figure":
        """Draw the "map" on two axes, from 0, by default the first two that show association; or the "inertias"."""
        from cocluster.figures.notebook import plot_correspondence

        return plot_correspondence(self, show, axes)

    @property
    def inertias(self) -> tuple[Floats, ...]:
        """The squared singular values."""
        return tuple(values**2 for values in self.singular_values)

    @property
    def shares(self) -> tuple[Floats, ...]:
        """Each axis's share of its mode's inertia. Uncentred, the first axis is left out of that, and has NaN."""
        inertia = self.chi_squared / self.total
        if self.centred:
            return tuple(axes / (inertia or 1) for axes in self.inertias)
        return tuple(np.r_[np.nan, axes[1:] / (1 + inertia - axes[0])] for axes in self.inertias)

    @property
    def contributions(self) -> tuple[Floats, ...]:
        """Each label's share of each axis's inertia: one (I_n, r_n) array a mode, whose columns sum to 1."""
        parts = zip(self.modes, self.coordinates, self.inertias, strict=True)
        return tuple(mode.masses[:, None] * points**2 / inertias for mode, points, inertias in parts)

    @property
    def dropped(self) -> dict[str, list[str]]:
        """The labels that were left out for having no counts, by mode."""
        return {mode.name: mode.dropped.tolist() for mode in self.modes if len(mode.dropped)}


def correspondence_analysis(
    x: Tensor,
    *,
    centred: bool = False,
    unfold: str | int | Sequence[str | int] | None = None,
    n_axes: int | None = None,
    missing_as_zero: bool = False,
) -> Correspondence:
    """Place the labels of every mode of a table of counts on common axes.

    Parameters
    ----------
    x : array or DataArray
        Counts or other non-negative amounts, of order 2 to 6. Labels with no counts are dropped.
    centred : bool
        Subtract the table expected under independence. Otherwise the first axis mostly repeats the margins.
    unfold : mode or modes, optional
        Do ordinary CA of the matrix with these modes as rows, and all combinations of the others as columns.
    n_axes : int, optional
        The most axes to keep for a mode; by default, all.
    missing_as_zero : bool
        Count missing cells as zero, rather than refuse them.

    Examples
    --------
    >>> result = correspondence_analysis(np.array([[30, 10], [10, 30]]))
    >>> result.singular_values[0].round(6).tolist(), round(result.chi_squared, 6)
    ([1.0, 0.5], 20.0)
    """
    settings = _Settings.of(centred=centred, unfold=unfold, n_axes=n_axes, missing_as_zero=missing_as_zero)
    table, modes = contingency_table(labelled(x), settings.unfold, settings.missing_as_zero)
    total, roots = float(table.sum()), [np.sqrt(mode.masses) for mode in modes]
    across = reduce(np.multiply.outer, roots[1:])

    def standardise(chunk: Floats, rows: slice) -> tuple[None, Sums]:
        has_fractions, expected = not np.array_equal(chunk, np.rint(chunk)), np.multiply.outer(roots[0][rows], across)
        chunk /= total * expected
        chunk -= expected
        return None, (has_fractions,)

    def uncentre(chunk: Floats, rows: slice) -> tuple[None, Sums]:
        chunk += np.multiply.outer(roots[0][rows], across)
        return None, ()

    with one_thread():
        (has_fractions,) = scanned(table, standardise)[1]
        partition = _partition(table, modes, roots, total, not has_fractions)
        if not settings.centred:
            scanned(table, uncentre)
        bases, values = _axes(table, roots, settings.n_axes)
        is_flat = not all(map(len, values))
        core = np.zeros([len(v) for v in values]) if is_flat else multiplied(table, dict(enumerate(bases)))
    coordinates = tuple(basis * v / root[:, None] for basis, v, root in zip(bases, values, roots, strict=True))
    chi_squared = float(partition["chi_squared"].sum())
    return Correspondence(modes, tuple(values), coordinates, core, total, chi_squared, partition, settings.centred)


def _axes(table: Floats, roots: list[Floats], n_axes: int | None) -> tuple[list[Floats], list[Floats]]:
    """Return each mode's singular vectors and values, signed so that associated labels lie on the same side."""
    lead = table.shape.index(max(table.shape))
    first, first_values = _singular(table, lead, n_axes)
    first *= peak_signs(first / roots[lead][:, None])
    bases: list[Floats] = []
    values: list[Floats] = []
    for mode in range(table.ndim):
        if mode == lead:
            basis, sizes = first, first_values
        elif table.ndim == 2:
            # Found on their own, the two sides' vectors would not pair up where singular values tie.
            basis, sizes = (table if lead else table.T) @ first / first_values, first_values
        else:
            basis, sizes = _singular(table, mode, n_axes)
            pair = _margin(table, roots, (lead, mode)).squeeze(tuple(set(range(table.ndim)) - {lead, mode}))
            n = min(len(sizes), len(first_values))
            links = np.einsum("ih,ih->h", (pair if mode < lead else pair.T) @ first[:, :n], basis[:, :n])
            basis[:, :n] *= np.where(links < 0, -1, 1)
        bases.append(basis)
        values.append(sizes)
    return bases, values


def _singular(table: Floats, mode: int, n_axes: int | None) -> tuple[Floats, Floats]:
    length = table.shape[mode]
    basis, values = leading(table, mode, min(length, table.size // length, n_axes or length))
    real = values > max(_RELATIVE_FLOOR * values[0], _FLOOR)
    return basis[:, real], values[real]


def _margin(table: Floats, roots: list[Floats], kept: Sequence[int]) -> Floats:
    """Return the standardised table of some modes, summed over the others."""
    return multiplied(table, {m: root[:, None] for m, root in enumerate(roots) if m not in kept})


def _partition(
    residuals: Floats, modes: Sequence[Categories], roots: list[Floats], total: float, are_counts: bool
) -> pd.DataFrame:
    """Lancaster's partition: a term is the chi-squared of its modes' margin, less the terms within it."""
    terms: dict[tuple[int, ...], float] = {}
    for size in range(2, residuals.ndim + 1):
        for kept in combinations(range(residuals.ndim), size):
            margin = _margin(residuals, roots, kept)
            within = sum(value for term, value in terms.items() if set(term) < set(kept))
            terms[kept] = max(total * float(np.vdot(margin, margin)) - within, 0.0)
    values = np.array([*terms.values()])
    df = np.array([math.prod(residuals.shape[m] - 1 for m in term) for term in terms])
    columns = {
        "term": [" × ".join(modes[m].name for m in term) for term in terms],
        "chi_squared": values,
        "share": values / (values.sum() or 1),
        "df": df,
        "p": np.where(are_counts & (df > 0), scipy.special.chdtrc(df, values), np.nan),
    }
    return pd.DataFrame(columns)
