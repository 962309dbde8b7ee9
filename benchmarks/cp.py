"""Plain and non-negative CP beside TensorLy's `parafac` and `non_negative_parafac_hals`, in CPU time on one thread.

cocluster has its defaults, which are four starts. TensorLy has one random start, and otherwise its defaults.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorly as tl
from scipy.io import loadmat
from tensorly.decomposition import non_negative_parafac_hals, parafac

from benchmarks.timing import SHARED_DATA, Row, versus
from cocluster import cp
from cocluster.data.examples.simulations import planted_blocks
from cocluster.decompose.algebra.threads import one_thread
from cocluster.tensor import Floats, shape_text

_SECONDS = 2.0
"""Each side gets three seeds, but no further one after this long."""


def rows() -> Iterator[Row]:
    """Time both methods on each tensor, and compare the shares of the sum of squares that they explain."""
    for case, x, n_layers in _tensors():
        for nonnegative in (False, True):
            yield _race(f"{case}, {shape_text(x.shape)}, {n_layers} layers", x, n_layers, nonnegative)


def _tensors() -> Iterator[tuple[str, Floats, int]]:
    rng = np.random.default_rng(0)
    small = tl.cp_to_tensor((None, [rng.random((n, 5)) for n in (60, 20, 10)]))
    yield "Random loadings", small + 0.05 * rng.standard_normal(small.shape), 5
    if SHARED_DATA.is_dir():
        yield "Amino acids", loadmat(SHARED_DATA / "amino_acids/claus.mat")["X"], 3
    yield "Blocks", planted_blocks((17_500, 123, 10), (3.0, 2.5, 2.0))[0], 3


def _race(case: str, x: Floats, n_layers: int, nonnegative: bool) -> Row:
    peer = non_negative_parafac_hals if nonnegative else parafac
    ours, our_fit = _median(x, lambda seed: cp(x, n_layers, nonnegative, seed).to_cp_tensor())
    theirs, their_fit = _median(x, lambda seed: peer(x, n_layers, init="random", random_state=seed))
    fits = f"explains {our_fit:.5%} against {their_fit:.5%}"
    return versus(case + ", non-negative" * nonnegative, ours, "TensorLy", theirs, fits)


def _median(x: Floats, fit: Callable[[int], Any]) -> tuple[float, float]:
    """Return the median time and the median share explained."""
    times: list[float] = []
    shares = []
    while len(times) < 3 and sum(times) < _SECONDS:
        with one_thread():
            start = time.process_time()
            model = fit(len(times))
            times.append(time.process_time() - start)
        shares.append(1 - float(np.linalg.norm(x - tl.cp_to_tensor(model)) / np.linalg.norm(x)) ** 2)
    return statistics.median(times), statistics.median(shares)
