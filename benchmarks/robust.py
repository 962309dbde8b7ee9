"""Robust PCA beside TensorLy's, on tensors of rank 3 with 5% gross errors. Both get one thread, and CPU time counts.

Low tubal rank suits the t-SVD norm, and low CP rank suits TensorLy's, which penalises each unfolding. Each side is
timed at the weight that recovers the truth best, since TensorLy's default recovers nothing. TensorLy also gets a faster
schedule than its default.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from tensorly.decomposition import robust_pca as tensorly_robust_pca

from benchmarks.timing import Row, versus
from cocluster import robust_pca
from cocluster.decompose.algebra.threads import one_thread
from cocluster.tensor import Floats, shape_text

_WEIGHTS = (1.0, 2.0, 3.0)
"""The multiples of its own standard weight that each side tries."""
_LARGE = (1000, 60, 6)


def rows() -> Iterator[Row]:
    """Time each case, and give the relative error of the low-rank part."""
    cases: list[tuple[str, Callable[..., Floats], tuple[int, ...]]] = [("Matrix", _cp, (200, 100))]
    cases += [(*kind, shape) for kind in (("Tubal", _tubal), ("CP", _cp)) for shape in ((40, 40, 20), _LARGE)]
    for name, plant, shape in cases:
        rng = np.random.default_rng(0)
        truth = plant(shape, rng)
        x = truth + (rng.random(shape) < 0.05) * rng.choice([-5, 5], shape) * truth.std()
        ours, theirs = ([_scored(partial(fit, x, w), truth) for w in _WEIGHTS] for fit in (_ours, _tensorly))
        (error, seconds), (their_error, their_seconds) = min(ours), min(theirs)
        remark = f"error {error:.0e} ({ours[0][0]:.0e} by default) against {their_error:.0e}"
        yield versus(f"{name}, {shape_text(shape)}", seconds, "TensorLy", their_seconds, remark)


def _cp(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    return np.sum([np.prod(np.meshgrid(*map(rng.standard_normal, shape), indexing="ij"), 0) for _ in range(3)], 0)


def _tubal(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    left, right = (np.fft.rfft(rng.standard_normal((n, 3, shape[2]))) for n in shape[:2])
    return np.fft.irfft(np.einsum("irk,jrk->ijk", left, right), shape[2])


def _ours(x: Floats, weight: float) -> Floats:
    return robust_pca(x, weight).low_rank


def _tensorly(x: Floats, weight: float) -> Floats:
    standard = sum(max(n, x.size / n) ** -0.5 for n in x.shape)
    schedule = {"mu_init": 1e-2, "learning_rate": 1.3, "tol": 1e-7 * np.linalg.norm(x)}
    return tensorly_robust_pca(x, reg_E=weight * standard, verbose=0, **schedule)[0]


def _scored(work: Callable[[], Floats], truth: Floats) -> tuple[float, float]:
    with one_thread():
        start = time.process_time()
        found = work()
        seconds = time.process_time() - start
    return float(np.linalg.norm(found - truth) / np.linalg.norm(truth)), seconds
