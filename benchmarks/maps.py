"""Tucker beside TensorLy and correspondence analysis beside prince, all with their default stopping rules."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import prince
import tensorly
from tensorly.decomposition import tucker as tensorly_tucker

from benchmarks.timing import Row, median_time, versus
from cocluster import correspondence_analysis, load_example, tucker
from cocluster.tensor import Floats, shape_text

RANKS = (4, 3, 3)
_LONG_ENOUGH = 0.5
"""Work that takes longer than this many seconds is timed once."""


def rows() -> Iterator[Row]:
    """Time each method on a small input and a large one."""
    rng = np.random.default_rng(0)
    yield _tucker("COVID-19 serology", load_example("covid").values)
    for shape, hidden in (((60, 20, 10), 0), ((17_500, 60, 10), 0), ((60, 20, 10), 0.3), ((2000, 60, 10), 0.3)):
        factors = [rng.normal(size=pair) for pair in zip(shape, RANKS, strict=True)]
        x = tensorly.tucker_to_tensor((rng.normal(size=RANKS), factors)) + rng.normal(size=shape)
        x[rng.random(shape) < hidden] = np.nan
        yield _tucker(shape_text(shape) + (f", {hidden:.0%} missing" if hidden else ""), x)
    yield _correspondence("health survey by age", np.moveaxis(load_example("health").values, 1, 0))
    for size in ((3539, 4, 2, 4), (17_500, 123, 10)):
        effects = [rng.gamma(1, size=(n, 4)) for n in size]
        yield _correspondence(shape_text(size), rng.poisson(1 + tensorly.cp_to_tensor((None, effects))).astype(float))


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    return seconds if seconds > _LONG_ENOUGH else median_time(work, 3), result


def _tucker(case: str, x: Floats) -> Row:
    mask = ~np.isnan(x) if np.isnan(x).any() else None
    ours, model = _timed(partial(tucker, x, RANKS))
    theirs, peer = _timed(partial(tensorly_tucker, np.nan_to_num(x), RANKS, mask=mask))
    explained = 1 - np.nansum((x - tensorly.tucker_to_tensor(peer)) ** 2) / np.nansum(x**2)
    return versus(
        f"Tucker, {case}", ours, "TensorLy", theirs, f"explains {model.explained:.4%} against {explained:.4%}"
    )


def _correspondence(case: str, x: Floats) -> Row:
    """Compare ordinary CA of the first mode's unfolding on two axes, and time the multiway analysis too."""
    frame = pd.DataFrame(x.reshape(len(x), -1))
    ours, result = _timed(partial(correspondence_analysis, x, unfold=0, centred=True, n_axes=2))
    theirs, peer = _timed(lambda: prince.CA(random_state=0).fit(frame))
    multiway = _timed(partial(correspondence_analysis, x, centred=True, n_axes=2))[0]
    gap = np.abs(peer.eigenvalues_ / result.inertias[0] - 1).max()
    return versus(
        f"CA, {case}", ours, "prince", theirs, f"inertias differ by {gap:.0e}; multiway {theirs / multiway:.1f} ×"
    )
