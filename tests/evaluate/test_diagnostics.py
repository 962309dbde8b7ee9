import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import silhouette_score

from cocluster import CPModel
from cocluster.cluster.dendrogram import dendrogram
from cocluster.decompose.algebra import slabs
from cocluster.evaluate import diagnostics


@pytest.mark.parametrize("shape", [(5, 9), (4, 11, 3), (3, 2, 4, 7)])
def test_slice_fit_agrees_with_the_whole_residual(shape, monkeypatch):
    monkeypatch.setattr(slabs, "CHUNK_CELLS", 30)
    rng = np.random.default_rng(0)
    model = CPModel(np.array([2.0, 1.0]), tuple(rng.normal(size=(n, 2)) for n in shape), np.ones(2), 1.0)
    fitted = model.to_cp_tensor().to_tensor()
    x = np.where(rng.random(shape) < 0.1, np.nan, fitted + rng.normal(size=shape))
    x[0] = np.nan
    x.flags.writeable = False
    for mode in range(len(shape)):
        others = tuple(set(range(len(shape))) - {mode})
        with np.errstate(invalid="ignore"):
            expected = 1 - np.nansum((x - fitted) ** 2, others) / np.nansum(x**2, others)
        np.testing.assert_allclose(diagnostics.slice_fit(x, model, mode), expected)


@given(st.integers(0, 10_000), st.integers(0, 25), st.sampled_from(["ward", "single"]))
def test_cluster_quality_agrees_with_all_pairs(seed, n, linkage):
    tree = dendrogram(np.random.default_rng(seed).normal(size=n).round(1), linkage)
    table = diagnostics.cluster_quality(tree, most=6)
    assert table["n_clusters"].tolist() == list(range(2, min(6, tree.max_clusters, len(tree.values) - 1) + 1))
    distances = np.abs(tree.values[:, None] - tree.values)
    for count, silhouette, dunn in table.itertuples(index=False):
        labels = np.searchsorted(np.sort(tree.splits(count)), np.arange(len(tree.values)))
        same = labels[:, None] == labels
        assert silhouette == pytest.approx(silhouette_score(distances, labels, metric="precomputed"))
        with np.errstate(divide="ignore"):
            assert dunn == pytest.approx(distances[~same].min() / distances[same].max())
