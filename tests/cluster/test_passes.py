import numpy as np
import pytest

from cocluster.cluster import scan
from cocluster.cluster.find import select


@pytest.fixture(params=[0, 0.1], ids=["complete", "missing"])
def case(request, one_layer):
    """A layer on 100 of 300 rows."""
    rng = np.random.default_rng(0)
    layer, model = one_layer([rng.normal(size=300) * (np.arange(300) % 3 == 0), *rng.normal(size=(2, 8))], noise=1.0)
    x = layer + rng.normal(size=layer.shape)
    x[rng.random(x.shape) < request.param] = np.nan
    return x, model


@pytest.fixture
def rows_read(monkeypatch):
    rows, scanned_at = [], scan.scanned_at

    def counted(cells, at, *rest):
        rows.extend(at)
        return scanned_at(cells, at, *rest)

    monkeypatch.setattr(scan, "scanned_at", counted)
    return rows


def test_a_cut_reads_the_layers_rows_once_after_a_sample_and_no_others(case, blocks_of, rows_read):
    blocks_of(*case, (1, 3, 2))
    assert rows_read[-100:] == list(range(0, 300, 3))
    assert len(rows_read) <= 116
    assert set(rows_read) == set(range(0, 300, 3))


@pytest.mark.parametrize("score", ["msr", "msq"])
def test_a_threshold_does_not_read_the_tensor(case, blocks_of, rows_read, score):
    x, model = case
    intact, blocks = blocks_of(x.copy(), model, (4, 3, 2)), blocks_of(x, model, (4, 3, 2))
    x[:] = np.inf
    rows_read.clear()
    for level in np.quantile(intact.scores(score), [0.3, 0.6, 1]):
        found, expected = (select(b, score, level, level) for b in (blocks, intact))
        assert found.coclusters and np.array_equal(found.block_labels, expected.block_labels)
        assert np.array_equal(found.merge_scores, expected.merge_scores)
    assert not rows_read
