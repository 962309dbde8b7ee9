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
    """Running sums over the same rows as a `Scan` of the data. The baseline is what the other layers predict, or 0."""

    def __init__(self, scan: Scan, model: CPModel, layer: int, measures: Measures) -> None:
        self.scan, self.noise = scan, model.noise
        factors = [factor.astype(np.float64, copy=False) for factor in model.factors]
        self.row_factors = factors.pop(scan.tall)[scan.rows] * model.weights
        self.cells = np.unravel_index(scan.columns, scan.values.shape[1:])
        self.column_factors = reduce(np.multiply, (f[at] for f, at in zip(factors, self.cells, strict=True))).T
        self.others = (np.arange(model.n_layers) != layer) & (model.weights != 0) & (measures == "fitted")
        self.sums, self.weights = np.zeros((2, len(scan.sizes[0]), len(scan.columns)))
        self.scales = model.scales
        if model.scales is not None:
            self.evened = Scan(scan.values.transpose(np.argsort(scan.modes)), scan.partition)
            self.noise = _typical(model, scan)

    def add(self, cluster: int, rows: slice, chunk: Floats) -> None:
        """Take in some rows of one cluster."""
        if self.scales is None and not self.others.any():
            return
        baseline = self.row_factors[rows][:, self.others] @ self.column_factors[self.others]
        observed = ~np.isnan(chunk)
        if self.scales is None:
            self.sums[cluster] -= np.einsum("ij,ij->j", baseline, observed)
            return
        fitted, deviations = self.row_factors[rows] @ self.column_factors, self._deviations(rows)
        residues = np.clip((chunk - fitted) / deviations, -FURTHEST, FURTHEST)
        weights = np.where(observed, (self.noise / deviations) ** 2, 0.0)
        self.weights[cluster] += weights.sum(axis=0)
        self.sums[cluster] += np.sum(weights * (fitted - baseline + residues * deviations), axis=0, where=observed)
        self.evened.add(cluster, rows, fitted + residues * self.noise)

    def _deviations(self, rows: slice) -> Floats:
        assert self.scales is not None
        at: list[Ints] = [cells[None, :] for cells in self.cells]
        at.insert(self.scan.tall, self.scan.rows[rows, None])
        row_scales, at[self.scales.mode] = self.scales.rows[at[self.scales.mode]], np.zeros((1, 1), np.intp)
        return np.fmax(row_scales * self.scales.columns[tuple(at)], 1e-6 * self.noise)

    def effects(self, data: Moments, least_squares: bool) -> Effects:
        """Return the effects, once all rows are in."""
        sums = self.scan.of_blocks(self.sums)
        if self.scales is None:
            weights, mean, evened = data.count, data.mean + sums / np.maximum(data.count, 1), None
        else:
            weights, evened = self.scan.of_blocks(self.weights), self.evened.moments(least_squares)
            mean = np.divide(sums, weights, out=np.zeros_like(sums), where=weights > 0)
        noise = max(self.noise, 1e-6 * np.abs(mean).max(), np.finfo(np.float64).tiny)  # finite without noise too
        return Effects(mean, np.sqrt(weights) * (mean / noise), self.noise, evened)


def _typical(model: CPModel, scan: Scan) -> float:
    """Return the root mean square of the learnt noise over the layer's box."""
    assert model.scales is not None
    members, mode = [scan.partition.members(mode) for mode in range(len(model.shape))], model.scales.mode
    rows, members[mode] = model.scales.rows[members[mode]], np.zeros(1, np.intp)
    squares = (
        np.square(part[np.isfinite(part)], dtype=float) for part in (rows, model.scales.columns[np.ix_(*members)])
    )
    return float(np.prod([np.sqrt(part.sum() / max(len(part), 1)) for part in squares])) or model.noise or 1.0
