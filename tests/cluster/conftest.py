from functools import reduce

import numpy as np
import pytest

from cocluster.cluster.blocks import sum_blocks
from cocluster.cluster.partition import layer_trees, partition
from cocluster.decompose.cp.model import CPModel


def _one_layer(vectors, noise=0.0):
    vectors = [np.asarray(vector, dtype=float) for vector in vectors]
    norms = [np.linalg.norm(vector) for vector in vectors]
    factors = tuple(vector[:, None] / (norm or 1) for vector, norm in zip(vectors, norms, strict=True))
    return reduce(np.multiply.outer, vectors), CPModel(np.array([np.prod(norms)]), factors, np.ones(1), noise)


def _blocks_of(x, model, n_clusters="auto", score_on="data"):
    return sum_blocks(x, model, 0, partition(model, 0, layer_trees(model, 0), "hierarchical", n_clusters), score_on)


@pytest.fixture(scope="session")
def one_layer():
    """Give the outer product of some vectors, and the model that is exactly that."""
    return _one_layer


@pytest.fixture(scope="session")
def blocks_of():
    return _blocks_of


@pytest.fixture(scope="session")
def random_case():
    """Give a noisy tensor, its true layer with some zero loadings, and cuts."""

    def make(seed, order, missing=0.0):
        rng = np.random.default_rng(seed)
        shape = rng.integers(1, {2: 14, 3: 10, 4: 7}.get(order, 5), order)
        vectors = [rng.normal(size=n) * np.append(True, rng.random(n - 1) > 0.2) for n in shape]
        layer, model = _one_layer(vectors, noise=1.0)
        x = layer + rng.normal(size=shape)
        x[rng.random(shape) < missing] = np.nan
        return x, layer, model, tuple(rng.integers(1, 5 if order < 4 else 3, order).tolist())

    return make


@pytest.fixture(scope="session")
def slow_fit():
    """Give the MSR and its degrees of freedom from the design matrix."""

    def fit(block):
        cells = np.nonzero(~np.isnan(block))
        design = np.hstack([np.eye(n)[at] for n, at in zip(block.shape, cells, strict=True)])
        effects, _, rank, _ = np.linalg.lstsq(design, block[cells], rcond=1e-10)
        return np.mean((block[cells] - design @ effects) ** 2), len(design) - rank

    return fit
