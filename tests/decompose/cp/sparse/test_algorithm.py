"""BIC and Algorithm 2.1 against versions written straight from the thesis."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cocluster import sparse_cp
from cocluster.decompose.cp.sparse.threshold import bic_bandwidth, share_bandwidth


def outer(vectors):
    return reduce(np.multiply.outer, vectors)


def scores_of(x, vectors, mode):
    operands = [item for m, v in enumerate(vectors) if m != mode for item in (v, [m])]
    return np.einsum(x, range(x.ndim), *operands, [mode])


def thresholded(scores, bandwidth, shrink=True):
    kept = np.sign(scores) * np.maximum(abs(scores) - bandwidth, 0) if shrink else scores * (abs(scores) > bandwidth)
    return kept / np.linalg.norm(kept)


def bic(x, vectors, mode, bandwidth, shrink=True):
    kept = thresholded(scores_of(x, vectors, mode), bandwidth, shrink)
    layer = outer([kept if m == mode else v for m, v in enumerate(vectors)])
    residual = x - np.sum(x * layer) * layer
    return np.log(np.mean(residual**2)) + np.log(x.size) / x.size * np.count_nonzero(kept)


def candidates(scores):
    sizes = np.unique(abs(scores))
    return [*sizes[:-1], *np.linspace(0, sizes[-1], 30, endpoint=False)]


def algorithm_2_1(x, n_layers, bandwidth):
    x = x.copy()
    for _ in range(n_layers):
        vectors = [np.linalg.svd(np.moveaxis(x, m, 0).reshape(n, -1), False)[0][:, 0] for m, n in enumerate(x.shape)]
        for mode in [*range(x.ndim)] * 12:
            scores = scores_of(x, vectors, mode)
            xi = min(candidates(scores), key=lambda c: bic(x, vectors, mode, c)) if bandwidth == "bic" else bandwidth
            vectors[mode] = thresholded(scores, xi)
        layer = np.sum(x * outer(vectors)) * outer(vectors)
        x -= layer
        yield layer


@given(st.integers(0, 10_000), st.floats(0, 5), st.booleans(), st.booleans())
def test_no_bandwidth_has_a_lower_bic(seed, strength, shrink, with_ties):
    rng = np.random.default_rng(seed)
    vectors = [thresholded(rng.normal(size=n), 0) for n in (12, 5, 4)]
    x = 5 * strength * outer(vectors) + rng.normal(size=(12, 5, 4))
    if with_ties:
        x[:4] = x[4:8]
    scores = scores_of(x, vectors, 0)
    found = bic_bandwidth(scores, np.sum(x**2), x.size, 0.0, shrink=shrink)
    assert bic(x, vectors, 0, found, shrink) <= min(bic(x, vectors, 0, c, shrink) for c in candidates(scores)) + 1e-12


@pytest.mark.parametrize("bandwidth", ["bic", 0, 3.0])
@pytest.mark.parametrize("shape", [(20, 12, 8), (25, 15), (6, 12, 5, 6)])
def test_without_refinement_it_is_algorithm_2_1(shape, bandwidth):
    rng = np.random.default_rng(1)
    x = rng.normal(size=shape)
    for weight in (120, 50):
        x += weight * outer([thresholded(rng.normal(size=n), 0.5) for n in shape])
    model = sparse_cp(x, 2, bandwidth, refine=False, noise="equal")
    for r, expected in enumerate(algorithm_2_1(x, 2, bandwidth)):
        layer = model.weights[r] * outer(model.loadings(r))
        assert np.array_equal(layer != 0, expected != 0)
        assert np.allclose(layer, expected, atol=1e-3)


def test_a_share_never_splits_a_tie_or_zeroes_everything():
    scores = np.array([1.0, -3.0, 3.0, 2.0])
    assert [share_bandwidth(scores, share) for share in (0, 0.25, 0.5, 0.75, 0.99)] == [0, 1, 2, 2, 2]
