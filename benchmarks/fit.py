"""Sparse CP beside the dense CP of pyttb and TensorLy: random starts, and three layers with equal noise unless stated.

A peer's cell Jaccard is that of its loadings cut in hindsight. It shows where a peer is quick because it stops early.
"""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pyttb
from scipy.io import loadmat
from tensorly.decomposition import parafac

from benchmarks.noise import mofa
from benchmarks.timing import SHARED_DATA, Row, median_time, spoken, versus
from cocluster import read_tensor, sparse_cp
from cocluster.data.examples.simulations import planted_blocks
from cocluster.tensor import Floats, Ints, shape_text
from tests.noises import congruences, in_hindsight, realistic, recovery

Truth = Sequence[Sequence[Ints]]
USUAL = (17_500, 123, 10)
_PEER_SECONDS = 3.0
"""A peer gets three starts, but no further one after this long."""
_WEAK_SEEDS = 5


def rows() -> Iterator[Row]:
    """Time the planted tensors and the real ones, then score the weak blocks."""
    yield from _realistic()
    for case, x, truth in _planted():
        row, factors = _race(case, x)
        theirs = _in_hindsight(factors, truth)
        yield row._replace(result=f"{row.result}; cell Jaccard {_recovery(x, truth):.3f} against {theirs:.2f}")
    for case, x in _real() if SHARED_DATA.is_dir() else ():
        yield _race(f"{case}, {shape_text(x.shape)}", x)[0]
    yield _weak((2000, 123, 10), 0.5)
    yield _weak((200, 123, 10), 0.75)


def _realistic() -> Iterator[Row]:
    """Time the default fit. A congruence is the mean, over the layers asked for, of the cosine with a planted one."""
    x, planted = realistic(np.random.default_rng(1000))
    tensor = pyttb.tensor(x)
    for n in (3, 8):
        peers = {"pyttb": partial(_pyttb, tensor, rank=n), "TensorLy": partial(_tensorly, x, None, rank=n)}
        seconds, _, name, factors = min((_median_run(*peer) for peer in peers.items()), key=lambda run: run[0])
        ours = median_time(partial(sparse_cp, x, n), 3)
        cosines = [np.sort(congruences(found, planted))[-n:].mean() for found in (sparse_cp(x, n).factors, factors)]
        case = f"Realistic, {n} layers, default settings"
        yield versus(case, ours, name, seconds, "congruence {:.2f} against {:.2f}".format(*cosines))
        if n == 3:
            yield versus(case, ours, "MOFA+", median_time(partial(mofa, x), 1))


def _planted() -> Iterator[tuple[str, Floats, Truth]]:
    x, truth = planted_blocks(USUAL)
    yield shape_text(USUAL), x, truth
    yield "Tall mode last", np.moveaxis(x, 0, -1).copy(), [(*block[1:], block[0]) for block in truth]
    yield "Fortran order", np.asfortranarray(x), truth
    yield "float32", x.astype(np.float32), truth
    yield "10% missing", np.where(np.random.default_rng(1).random(USUAL) < 0.1, np.nan, x), truth
    yield "Cubic, 278 × 278 × 278", *planted_blocks((278,) * 3, shares=(0.17,))
    yield "Order 4, 3,500 × 123 × 10 × 5", *planted_blocks((3500, 123, 10, 5))


def _real() -> Iterator[tuple[str, Floats]]:
    plate = read_tensor(
        SHARED_DATA / "l1000_plate/test_l1000.gct", modes=["pert_iname", "pert_idose"], aggregate="mean"
    )
    changes = plate.drop_sel(pert_iname="DMSO") - plate.sel(pert_iname="DMSO", drop=True).mean("pert_idose")
    yield "L1000 plate less DMSO", changes.dropna("pert_idose", how="all").values
    counts, sheet = (SHARED_DATA / f"mouse_flu_rnaseq/GSE96870_{name}_cerebellum.csv" for name in ("counts", "coldata"))
    mouse = read_tensor(counts, samples=sheet, modes=["sex", "time"], aggregate="mean")
    yield "Mouse counts, log", np.log1p(mouse.values)
    yield "Amino acids", loadmat(SHARED_DATA / "amino_acids/claus.mat")["X"].reshape((5, 201, 61), order="F")


def _race(case: str, x: Floats) -> tuple[Row, list[Floats]]:
    """Compare with the faster peer, and give the loadings of its median run. Converting the tensor is not timed."""
    observed = ~np.isnan(x)
    if observed.all():
        peers = {"pyttb": partial(_pyttb, pyttb.tensor(x)), "TensorLy": partial(_tensorly, x, None)}
    else:
        peers = {"TensorLy with a mask": partial(_tensorly, np.nan_to_num(x), observed.astype(x.dtype))}
    seconds, n_runs, name, factors = min((_median_run(*peer) for peer in peers.items()), key=lambda run: run[0])
    label = name + {1: " (timed once)", 2: " (the quicker of two runs)", 3: ""}[n_runs]
    default = f"with learnt noise {spoken(median_time(partial(sparse_cp, x), 1))}"
    return versus(case, median_time(partial(sparse_cp, x, noise="equal")), label, seconds, default), factors


def _median_run(name: str, peer: Callable[[int], list[Floats]]) -> tuple[float, int, str, list[Floats]]:
    runs: list[tuple[float, list[Floats]]] = []
    while len(runs) < 3 and sum(seconds for seconds, _ in runs) < _PEER_SECONDS:
        start = time.perf_counter()
        factors = peer(len(runs))
        runs.append((time.perf_counter() - start, factors))
    seconds, factors = sorted(runs, key=lambda run: run[0])[(len(runs) - 1) // 2]
    return seconds, len(runs), name, factors


def _pyttb(tensor: pyttb.tensor, seed: int, rank: int = 3) -> list[Floats]:
    rng = np.random.default_rng(seed)
    start = pyttb.ktensor([rng.random((n, rank)) for n in tensor.shape])
    return pyttb.cp_als(tensor, rank, init=start, printitn=0)[0].factor_matrices


def _tensorly(x: Floats, mask: Floats | None, seed: int, rank: int = 3) -> list[Floats]:
    return parafac(x, rank, init="random", random_state=seed, mask=mask).factors


def _weak(shape: tuple[int, ...], strength: float) -> Row:
    cases = [planted_blocks(shape, strength * np.array([1, 0.88, 0.76]), random_state=s) for s in range(_WEAK_SEEDS)]
    ours = statistics.mean(_recovery(x, truth) for x, truth in cases)
    theirs = statistics.mean(_in_hindsight(_tensorly(x, None, 0), truth) for x, truth in cases)
    case = f"Weak blocks, {strength} σ in {shape_text(shape)}, {_WEAK_SEEDS} seeds"
    return Row(case, f"cell Jaccard {ours:.2f}", f"TensorLy cut in hindsight {theirs:.2f}", f"{ours - theirs:+.2f}")


def _recovery(x: Floats, truth: Truth) -> float:
    return recovery(sparse_cp(x), truth)


def _in_hindsight(factors: list[Floats], truth: Truth) -> float:
    return in_hindsight([[factor[:, r] for factor in factors] for r in range(3)], truth)
