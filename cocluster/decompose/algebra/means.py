"""Means over observed cells, without a temporary the size of the tensor."""

import numpy as np

from cocluster.errors import InputError
from cocluster.tensor import Floats

CHUNK_CELLS = 1 << 18


def other_modes(values: Floats, mode: int) -> tuple[int, ...]:
    """List the modes that a slice of this one spans."""
    return tuple(m for m in range(values.ndim) if m != mode)


def observed_mean(values: Floats, modes: tuple[int, ...], square_about: Floats | float | None = None) -> Floats:
    """Average the observed cells, or their squared deviations, over some modes, a few rows at a time."""
    shape = [1 if m in modes else n for m, n in enumerate(values.shape)]
    total, count = np.zeros(shape), np.zeros(shape)
    step = max(1, CHUNK_CELLS // values[0].size)
    for start in range(0, len(values), step):
        rows = slice(start, start + step)
        chunk = values[rows].astype(np.float64)
        if np.isinf(chunk).any():
            raise InputError("The tensor holds infinite values. Replace them with numbers, or with NaN if missing.")
        if square_about is not None:
            chunk -= np.broadcast_to(square_about, values.shape)[rows]
            chunk *= chunk
        missing = np.isnan(chunk)
        chunk[missing] = 0
        target = slice(None) if 0 in modes else rows
        total[target] += chunk.sum(modes, keepdims=True)
        count[target] += chunk.size // total[target].size - (missing.sum(modes, keepdims=True) if missing.any() else 0)
    return np.divide(total, count, out=np.full(shape, np.nan), where=count > 0)
