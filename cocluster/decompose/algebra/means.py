"""Means over observed cells, without a temporary the size of the tensor."""

import numpy as np

from cocluster.decompose.algebra.streams import reduced
from cocluster.errors import InputError
from cocluster.tensor import Floats


def other_modes(values: Floats, mode: int) -> tuple[int, ...]:
    """List the modes that a slice of this one spans."""
    return tuple(m for m in range(values.ndim) if m != mode)


def observed_mean(values: Floats, modes: tuple[int, ...], square_about: Floats | float | None = None) -> Floats:
    """Average the observed cells, or their squared deviations, over some modes, a few rows at a time."""

    def sums(cells: Floats, about: Floats | float | None) -> tuple[Floats, Floats]:
        chunk = cells.astype(np.float64)
        if np.isinf(chunk).any():
            raise InputError("The tensor holds infinite values. Replace them with numbers, or with NaN if missing.")
        if about is not None:
            chunk -= about
            chunk *= chunk
        missing, n_missing = np.isnan(chunk), 0
        if missing.any():
            chunk[missing], n_missing = 0, missing.sum(modes, keepdims=True)
        total = chunk.sum(modes, keepdims=True)
        return total, np.full(total.shape, chunk.size // total.size) - n_missing

    return reduced(values, modes, sums, square_about, finish=lambda total, n: total / np.where(n > 0, n, np.nan))


def observed_sum(values: Floats, modes: tuple[int, ...]) -> Floats:
    """Add up the observed cells over some modes, which keep their places."""
    return reduced(values, modes, lambda chunk: (np.nansum(chunk, modes, np.float64, keepdims=True),))
