"""From a tensor to a contingency table with no empty margin."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from cocluster.errors import InputError
from cocluster.tensor import Floats, display_labels, labels_of, mode_index, mode_names

Labels = NDArray[np.str_]


@dataclass(frozen=True, eq=False)
class Categories:
    """One mode of a table: its labels, those to draw, their shares of the total, and the labels that had no counts."""

    name: str
    labels: Labels
    display_labels: Labels
    masses: Floats
    dropped: Labels


def contingency_table(
    x: xr.DataArray, unfold: Sequence[str | int], missing_as_zero: bool
) -> tuple[Floats, tuple[Categories, ...]]:
    """Return a copy of the counts and a description of each mode. `unfold` names the modes of a matrix's rows."""
    groups = _groups(x, unfold)
    counts = np.array(x.values.transpose([m for group in groups for m in group]), float, order="C")
    counts = counts.reshape([np.prod([x.shape[m] for m in group]) for group in groups])
    total = _checked_total(counts, missing_as_zero)
    modes, kept = [], []
    for n, group in enumerate(groups):
        margin = np.einsum(counts, range(counts.ndim), [n])
        keep, name = margin > 0, " × ".join(mode_names(x)[m] for m in group)
        labels, shown = (reduce(_crossed, [read(x, m) for m in group]) for read in (labels_of, display_labels))
        modes.append(Categories(name, labels[keep], shown[keep], margin[keep] / total, labels[~keep]))
        kept.append(keep)
    if sum(len(mode.labels) > 1 for mode in modes) < 2:
        raise InputError("Correspondence analysis needs at least two modes that each have counts under several labels.")
    return counts if all(keep.all() for keep in kept) else counts[np.ix_(*kept)], tuple(modes)


def _groups(x: xr.DataArray, unfold: Sequence[str | int]) -> list[list[int]]:
    """Return the tensor's modes that make up each mode of the table."""
    if not unfold:
        return [[m] for m in range(x.ndim)]
    rows = list(dict.fromkeys(mode_index(x, mode) for mode in unfold))
    if len(rows) == x.ndim:
        raise InputError("An unfolding must leave at least one mode for its columns.")
    return [rows, [m for m in range(x.ndim) if m not in rows]]


def _crossed(first: Labels, second: Labels) -> Labels:
    return np.add.outer(np.add(first, " · "), second).ravel()


def _checked_total(counts: Floats, missing_as_zero: bool) -> float:
    """Refuse what is no table of counts, and zero the missing cells if that was asked for."""
    if np.isnan(counts.min()):
        missing = np.isnan(counts)
        if not missing_as_zero:
            raise InputError(
                f"Correspondence analysis needs every cell, but {missing.sum():,} of {counts.size:,} are missing. If "
                "they are combinations that never occurred, count missing cells as zero (missing_as_zero=True)."
            )
        counts[missing] = 0
    if (least := counts.min()) < 0:
        raise InputError(
            f"Correspondence analysis takes counts or other amounts, never negative values; the lowest here is "
            f"{least:.4g}. Use the data before any centring or logarithm, or use Tucker."
        )
    total = float(counts.sum())
    if not np.isfinite(total):
        raise InputError("The table holds infinite values. Replace them with counts.")
    if not total:
        raise InputError("Every cell of the table is zero.")
    return total
