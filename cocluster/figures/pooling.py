"""The tensor averaged into the heatmap's bins, each as a (panel down, row bin, panel across, column bin) array."""

import numpy as np
import scipy

from cocluster.cluster.result import Coclustering
from cocluster.decompose.algebra.slabs import Sums, Work
from cocluster.decompose.algebra.streams import scanned_at
from cocluster.decompose.algebra.threads import one_thread
from cocluster.decompose.cp.model import CPModel
from cocluster.figures.grid import Strip
from cocluster.tensor import Floats, Ints

ZERO, FILTERED = -1, 0
_LEAST_ROWS = 16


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
    sums, gaps = np.zeros((2, len(rows.panels), rows.n_bins, columns.n_bins, len(columns.panels)))
    view = values.transpose(*rows.panel_modes, rows.mode, columns.mode, *columns.panel_modes)
    with one_thread():
        for down, panel in enumerate(rows.panels):
            work = _pooling(rows, columns, down, less)
            for bins, total, missing in scanned_at(view[panel], rows.sorted.order, work, _LEAST_ROWS)[1][0]:
                sums[down, bins] += total
                gaps[down, bins] += missing
    counts = np.outer(np.diff(rows.bins), np.diff(columns.bins))[:, :, None] - gaps
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0).transpose(0, 1, 3, 2)


def _pooling(rows: Strip, columns: Strip, down: int, less: CPModel | None) -> Work:
    """Return the work that lists a chunk's row bins, with their sums and their numbers of missing cells."""
    across = tuple(np.array(columns.panels, dtype=int).T) or (None,)
    bin_of = np.repeat(np.arange(rows.n_bins), np.diff(rows.bins))
    if less is not None:
        scale = less.weights * _panel_loadings(less, rows)[down] * _panel_loadings(less, columns)
        others = (less.factors[columns.mode][:, None] * scale).reshape(-1, less.n_layers).T

    def work(chunk: Floats, at: slice) -> tuple[None, Sums]:
        chunk, bins = chunk[:, :, *across], bin_of[at]
        if less is not None:
            chunk = chunk - (less.factors[rows.mode][rows.sorted.order[at]] @ others).reshape(chunk.shape)
        members = scipy.sparse.csr_array((np.ones(len(bins)), (bins - bins[0], np.arange(len(bins)))))

        def pooled(cells: np.ndarray) -> Floats:
            by_bin = (members @ cells.reshape(len(cells), -1)).reshape(-1, *cells.shape[1:])
            return np.add.reduceat(by_bin[:, columns.sorted.order], columns.bins[:-1], axis=1)

        missing = np.isnan(chunk)
        sums = (pooled(np.where(missing, 0, chunk)), pooled(missing)) if missing.any() else (pooled(chunk), 0)
        return None, ([(slice(bins[0], bins[-1] + 1), *sums)],)

    return work


def _panel_loadings(model: CPModel, strip: Strip) -> Floats:
    """Return the product of the loadings that pick out each panel, as (panel, layer)."""
    product = np.ones((len(strip.panels), model.n_layers))
    for k, mode in enumerate(strip.panel_modes):
        product *= model.factors[mode][[panel[k] for panel in strip.panels]]
    return product


def _along(vector: Ints, position: int) -> Ints:
    return vector.reshape([-1 if n == position else 1 for n in range(4)])
