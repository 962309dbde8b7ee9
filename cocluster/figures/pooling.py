"""The tensor averaged into the heatmap's bins, each as a (panel down, row bin, panel across, column bin) array."""

from collections.abc import Iterator

import numpy as np

from cocluster.cluster.result import Coclustering
from cocluster.decompose.cp.model import CPModel
from cocluster.figures.grid import Strip
from cocluster.tensor import Floats, Ints

ZERO, FILTERED = -1, 0
CHUNK_CELLS = 2**19


def pooled_labels(result: Coclustering, rows: Strip, columns: Strip) -> Ints:
    """Return each bin's co-cluster number, `FILTERED` or `ZERO`."""
    labels = result.blocks.partition.labels
    # Cluster -1 is the zero cluster, so a border on the far side of each mode answers for it.
    table = np.pad(result.block_labels.astype(int), (0, 1), constant_values=ZERO)
    index: dict[int, Ints] = {}
    for strip, position in ((rows, 0), (columns, 2)):
        index[strip.mode] = _along(strip.sorted.clusters[strip.bins[:-1]], position + 1)
        for k, mode in enumerate(strip.panel_modes):
            index[mode] = _along(labels[mode][[panel[k] for panel in strip.panels]], position)
    return table[tuple(index[mode] for mode in range(table.ndim))]


def pooled_layer(model: CPModel, layer: int, rows: Strip, columns: Strip) -> Floats:
    """Return each bin's mean in one layer, which is the product of its mean loadings."""
    vectors = []
    for strip in (rows, columns):
        ranked = model.factors[strip.mode][strip.sorted.order, layer]
        vectors += [
            _panel_loadings(model, strip)[:, layer],
            np.add.reduceat(ranked, strip.bins[:-1]) / np.diff(strip.bins),
        ]
    return model.weights[layer] * np.einsum("a,b,c,d->abcd", *vectors)


def pooled_values(values: Floats, rows: Strip, columns: Strip, less: CPModel | None = None) -> Floats:
    """Return each bin's mean over its observed cells, NaN if it has none, after subtracting the model `less`."""
    if values.shape[columns.mode] > values.shape[rows.mode]:
        return pooled_values(values, columns, rows, less).transpose(2, 3, 0, 1)
    sums = np.zeros((len(rows.panels), rows.n_bins, values.shape[columns.mode], len(columns.panels)))
    gaps = np.zeros_like(sums)
    for down in range(len(rows.panels)):
        for bins, weights, chunk in _chunks(values, rows, columns, down, less):
            total = np.tensordot(weights, chunk, 1)
            if np.isnan(total).any():
                missing = np.isnan(chunk)
                gaps[down, bins] += np.tensordot(weights, missing, 1)
                total = np.tensordot(weights, np.where(missing, 0, chunk), 1)
            sums[down, bins] += total
    sums, gaps = (np.add.reduceat(a[:, :, columns.sorted.order], columns.bins[:-1], axis=2) for a in (sums, gaps))
    counts = np.outer(np.diff(rows.bins), np.diff(columns.bins))[:, :, None] - gaps
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0).transpose(0, 1, 3, 2)


def _chunks(
    values: Floats, rows: Strip, columns: Strip, down: int, less: CPModel | None
) -> Iterator[tuple[slice, Floats, Floats]]:
    """Yield some row bins, a 0/1 matrix that sums rows into them, and those rows as (row, column, panel across)."""
    view = values.transpose(*rows.panel_modes, rows.mode, columns.mode, *columns.panel_modes)[rows.panels[down]]
    across = tuple(np.array(columns.panels, dtype=int).T) or (None,)
    n_columns = view.shape[1]
    step = int(np.clip(CHUNK_CELLS // view[0].size, 1, 256))
    bin_of = np.repeat(np.arange(rows.n_bins), np.diff(rows.bins))
    if less is not None:
        scale = less.weights * _panel_loadings(less, rows)[down] * _panel_loadings(less, columns)
        others = (less.factors[columns.mode][:, None] * scale).reshape(-1, less.n_layers).T
    for start in range(0, len(bin_of), step):
        indices, bins = rows.sorted.order[start : start + step], bin_of[start : start + step]
        chunk = view[indices][:, :, *across]
        if less is not None:
            chunk = chunk - (less.factors[rows.mode][indices] @ others).reshape(len(indices), n_columns, -1)
        yield slice(bins[0], bins[-1] + 1), (np.arange(bins[0], bins[-1] + 1)[:, None] == bins).astype(float), chunk


def _panel_loadings(model: CPModel, strip: Strip) -> Floats:
    """Return the product of the loadings that pick out each panel, as (panel, layer)."""
    product = np.ones((len(strip.panels), model.n_layers))
    for k, mode in enumerate(strip.panel_modes):
        product *= model.factors[mode][[panel[k] for panel in strip.panels]]
    return product


def _along(vector: Ints, position: int) -> Ints:
    return vector.reshape([-1 if n == position else 1 for n in range(4)])
