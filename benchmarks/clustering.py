"""From loadings to co-clusters: Ward's tree, a cut, a threshold move, and all of it at ten times the usual size."""

import statistics
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.cluster.hierarchy import linkage

from benchmarks.timing import Row, median_time, spoken, versus
from cocluster import CPModel, find_coclusters, sparse_cp
from cocluster.cluster.blocks import Blocks
from cocluster.cluster.dendrogram import dendrogram
from cocluster.cluster.find import select
from cocluster.data.examples.simulations import planted_blocks
from cocluster.tensor import Floats, shape_text
from tests.noises import realistic


def rows() -> Iterator[Row]:
    """Time each step of the engine after the fit."""
    yield _ward()
    yield from _default_cuts()
    yield from _dense_layer()
    yield from _tenfold()


def _ward() -> Row:
    loadings = np.random.default_rng(0).normal(size=17_500)
    ours, theirs = partial(dendrogram, loadings), partial(linkage, loadings[:, None], "ward")
    memory = f"{_peak(ours) / 1e6:.1f} MB"
    return versus("Ward on 17,500 loadings", median_time(ours), "SciPy (timed once)", median_time(theirs, 1), memory)


def _holed(x: Floats) -> Floats:
    return np.where(np.random.default_rng(1).random(x.shape) < 0.1, np.nan, x)


def _default_cuts() -> Iterator[Row]:
    """The first layer of a realistic tensor, with every setting at its default."""
    for length, has_holes in ((17_500, False), (17_500, True), (175_000, False)):
        x = realistic(np.random.default_rng(0), (length, 123, 10))[0].astype(np.float32)
        x = _holed(x) if has_holes else x
        cut = partial(find_coclusters, x, sparse_cp(x, 3))
        box = shape_text(tuple(int(sizes.sum()) for sizes in cut().blocks.partition.sizes))
        case = f"A cut, realistic {shape_text(x.shape)}{', 10% missing' * has_holes}"
        yield Row(case, spoken(median_time(cut)), "", f"its layer spans {box}")


def _dense_layer() -> Iterator[Row]:
    """The hardest layer to cut: no loading is zero."""
    x, _ = planted_blocks((17_500, 123, 10))
    model, holed = sparse_cp(x, 1, bandwidth=0), _holed(x)
    for values, cuts, words in ((x, (10, 10, 10), ""), (x, (50, 40, 1), ""), (holed, (10, 10, 10), ", 10% missing")):
        case = f"{' × '.join(map(str, cuts))} clusters, all loadings non-zero{words}"
        cut = partial(find_coclusters, values, model, n_clusters=cuts)
        yield Row(f"A cut, {case}", spoken(median_time(cut, 3)))
        moves = _moves(cut().blocks)
        yield Row(f"A filter move, {case}", spoken(statistics.median(moves)), "", f"slowest {spoken(max(moves))}")


def _tenfold() -> Iterator[Row]:
    times, moves = [], []
    for length in (17_500, 175_000):
        x, _ = planted_blocks((length, 123, 10))
        times.append(median_time(partial(_analyse, x), 3))
        moves.append(statistics.median(_moves(find_coclusters(x, sparse_cp(x), n_clusters=(5, 5, 2)).blocks)))
    memory = f"extra memory {_peak(partial(_analyse, x)) / x.nbytes:.2f} × the input"
    for case, (small, large), remark in (
        ("fit and co-clusters", times, f"; {memory}"),
        ("a filter move at 5 × 5 × 2 clusters", moves, ""),
    ):
        result = f"{large / small:.1f} × the time{remark}"
        yield Row(f"175,000 × 123 × 10, {case}", spoken(large), f"17,500 genes {spoken(small)}", result)


def _analyse(x: Floats) -> CPModel:
    model = sparse_cp(x)
    for layer in range(model.n_layers):
        find_coclusters(x, model, layer)
    return model


def _moves(blocks: Blocks) -> list[float]:
    """Time a filter's way down the scores. Each step filters more blocks, so none finds its merges remembered."""
    levels = np.nanquantile(blocks.scores("msr"), np.linspace(0.95, 0.15, 9))
    return [median_time(partial(select, blocks, "msr", float(level)), 1) for level in levels]


def _peak(work: Callable[[], object]) -> int:
    """Return the most bytes that some work holds at once."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
