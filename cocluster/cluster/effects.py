"""The cells of a layer's box, set against the model and its noise."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from cocluster.cluster.moments import Moments
from cocluster.cluster.scan import Scan
from cocluster.cluster.settings import Measures
from cocluster.decompose.cp.model import CPModel
from cocluster.tensor import Floats, Ints

FURTHEST = 4.0
"""Where the noise was learnt, a cell counts as lying at most this many standard deviations from the model."""
_LEAST_NOISE = 1e-6


@dataclass(frozen=True, eq=False)
class Effects:
    """How each block stands out.

    Attributes
    ----------
    mean : array of shape n_clusters
        The mean of its cells less their baseline, each weighted by its precision; 0 with no observed cell.
    z : array of shape n_clusters
        That mean over its standard error.
    noise : float
        The root mean square of the cells' standard deviations.
    evened : Moments or None
        Where the noise was learnt, the sums that the data would have if all its cells had that one noise level.
    """

    mean: Floats
    z: Floats
    noise: float
    evened: Moments | None = None


class EffectScan:
    """What a `Scan` sums besides the data. The baseline is what the other layers predict, or 0."""

    def __init__(self, scan: Scan, model: CPModel, layer: int, measures: Measures) -> None:
        self.tall, self.columns, self.scales = scan.tall, scan.columns, model.scales
        self.noise = model.noise if model.scales is None else _typical(model, scan)
        factors = [factor.astype(np.float64, copy=False) for factor in model.factors]
        self.row_factors = factors.pop(scan.tall) * model.weights
        self.cells = np.unravel_index(scan.columns, scan.across)
        columns = reduce(np.multiply, (f[at] for f, at in zip(factors, self.cells, strict=True)))
        self.column_factors = np.ascontiguousarray(columns.T)
        self.others = (np.arange(model.n_layers) != layer) & (model.weights != 0) & (measures == "fitted")

    def derive(self, chunk: Floats, seen: Floats | None, rows: Ints) -> tuple[list[Floats], Floats]:
        """Give the columns' summed baselines; or with learnt noise the evened cells, weighted effects and weights."""
        factors = self.row_factors[rows]
        if self.scales is None:
            baselines = _down(factors[:, self.others].T, seen) * self.column_factors[self.others]
            return [], baselines.sum(axis=0, keepdims=True)
        by_row, by_column = self._sharpness(rows)
        fitted = factors @ self.column_factors
        residues = chunk - fitted
        residues *= by_row[:, None]
        residues *= by_column
        np.clip(residues, -FURTHEST * self.noise, FURTHEST * self.noise, out=residues)
        if seen is not None:
            residues *= seen
        # A cell's weight is its sharpness squared, so each weighted sum is one product with the rows' part of that.
        weighted = _down(np.vstack([np.ones(len(rows)), factors[:, ~self.others].T]) * by_row**2, seen, by_column**2)
        sums = (weighted[1:] * self.column_factors[~self.others]).sum(axis=0) + _down(by_row, residues, by_column)
        fitted += residues
        return [fitted], np.array([sums, weighted[0]])

    def _sharpness(self, rows: Ints) -> tuple[Floats, Floats]:
        """Return the typical noise over each cell's: a factor for each row, and one for each column or each cell."""
        assert self.scales is not None
        least = _LEAST_NOISE * self.noise
        if self.scales.mode == self.tall:
            by_column = 1 / np.fmax(self.scales.columns.take(self.columns), _LEAST_NOISE, dtype=float)
            return self.noise / np.fmax(self.scales.rows[rows], least, dtype=float), by_column
        at: list[Ints] = [cells[None, :] for cells in self.cells]
        at.insert(self.tall, rows[:, None])
        row_scales, at[self.scales.mode] = self.scales.rows[at[self.scales.mode]], np.zeros((1, 1), np.intp)
        return np.ones(len(rows)), self.noise / np.fmax(row_scales * self.scales.columns[tuple(at)], least, dtype=float)

    def effects(self, moments: list[Moments], sums: list[Floats]) -> Effects:
        """Return the effects, from what the scan has read."""
        if self.scales is None:
            data, evened = moments[0], None
            weights, mean = data.count, data.mean - sums[0] / np.maximum(data.count, 1)
        else:
            weights, evened = sums[1], moments[1]
            mean = np.divide(sums[0], weights, out=np.zeros_like(weights), where=weights > 0)
        noise = max(self.noise, 1e-6 * np.abs(mean).max(), np.finfo(np.float64).tiny)  # finite without noise too
        return Effects(mean, np.sqrt(weights) * (mean / noise), self.noise, evened)


def _down(rows: Floats, cells: Floats | None, columns: Floats | float = 1.0) -> Floats:
    """Return ``rows @ (cells * columns)``, where None stands for cells that are all 1."""
    if np.ndim(columns) == 2:
        return rows @ (columns if cells is None else cells * columns)
    return (rows.sum(axis=-1, keepdims=True) if cells is None else rows @ cells) * columns


def _typical(model: CPModel, scan: Scan) -> float:
    """Return the root mean square of the learnt noise over the layer's box."""
    assert model.scales is not None
    members, mode = [scan.partition.members(mode) for mode in range(len(model.shape))], model.scales.mode
    rows, members[mode] = model.scales.rows[members[mode]], np.zeros(1, np.intp)
    squares = (
        np.square(part[np.isfinite(part)], dtype=float) for part in (rows, model.scales.columns[np.ix_(*members)])
    )
    return float(np.prod([np.sqrt(part.sum() / max(len(part), 1)) for part in squares])) or model.noise or 1.0
