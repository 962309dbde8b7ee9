"""Sparse CP on real kinds of noise: false layers, planted blocks beside TensorLy and MOFA+, and the real files.

The seeds are apart from those of the tests. A peer has three components, each cut at its best level in hindsight.
"""

import io
import os
from collections.abc import Iterator
from contextlib import redirect_stdout
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tensorly.decomposition import parafac

from benchmarks.timing import SHARED_DATA, Row
from cocluster import sparse_cp
from cocluster.tensor import Floats
from tests import noises

SEEDS = range(1000, 1020)
PEER_SEEDS = SEEDS[:5]
PLATE = (978, 59, 6)
SHAPES = ((600, 100), PLATE, (300, 12, 6, 4))
PLANTED = (
    "Gaussian",
    "Student's t",
    "uneven rows",
    "uneven modes, t",
    "uneven samples",
    "gross cells",
    "L1000",
    "log CPM",
)


def rows() -> Iterator[Row]:
    """Run each part, or those that the variable PARTS names."""
    kinds = dict(noises.NOISES)
    if SHARED_DATA.is_dir():
        cells = noises.plate(SHARED_DATA).values
        shapes = {2: (978, -1), 3: PLATE, 4: (978, 59, 3, 2)}
        kinds["L1000"] = lambda rng, shape: (cells * rng.choice([-1, 1], PLATE)).reshape(shapes[len(shape)])
    parts = {"alarms": _alarms, "blocks": _blocks, "counts": _counts, "real": _real}
    for name in os.environ.get("PARTS", " ".join(parts)).split():
        yield from parts[name](kinds)


def _alarms(kinds: dict[str, noises.Noise]) -> Iterator[Row]:
    for name, noise in kinds.items():
        counts = []
        for shape, missing in product(SHAPES, (0, 0.1)):
            drawn = ((rng, noise(rng, shape)) for rng in map(np.random.default_rng, SEEDS))
            tensors = (np.where(rng.random(x.shape) < missing, np.nan, x) for rng, x in drawn)
            counts.append(sum(int(sparse_cp(x, "auto").weights.any()) for x in tensors))
        words = f"of {len(SEEDS)} fits at order 2, 3 and 4, each whole and with 10% missing"
        yield Row(f"Noise alone: {name}", ", ".join(map(str, counts)), "", words)


def _blocks(kinds: dict[str, noises.Noise]) -> Iterator[Row]:
    for name in (name for name in PLANTED if name in kinds):
        ours, theirs = [], []
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            x, truth = noises.with_blocks(kinds[name](rng, PLATE), rng)
            ours.append([noises.recovery(sparse_cp(x, noise=noise), truth) for noise in ("auto", "equal")])
            if seed in PEER_SEEDS:
                theirs.append([noises.in_hindsight(peer(x), truth) for peer in (_tensorly, mofa)])
        (auto, equal), (tensorly, by_mofa) = np.mean(ours, axis=0), np.mean(theirs, axis=0)
        beside = f"equal noise {equal:.2f}, TensorLy {tensorly:.2f}, MOFA+ {by_mofa:.2f}"
        yield Row(f"Planted blocks: {name}", f"{auto:.3f}", beside, "mean cell Jaccard")


def _counts(kinds: dict[str, noises.Noise]) -> Iterator[Row]:
    for n_layers in (0, 1, 2, 5, 8):
        n_right = 0
        for rng in map(np.random.default_rng, SEEDS):
            x, _ = noises.with_blocks(kinds["uneven modes, t"](rng, PLATE), rng, 1.5 * (-0.95) ** np.arange(n_layers))
            n_right += len(sparse_cp(x, "auto").standings) == n_layers
        yield Row(f"{n_layers} planted layers", f"{n_right} of {len(SEEDS)}", "", '"auto" gives that number')


def _real(_: object) -> Iterator[Row]:
    if not SHARED_DATA.is_dir():
        return
    with TemporaryDirectory() as folder:
        x = noises.mouse(SHARED_DATA, Path(folder))
        models = [sparse_cp(x, "auto", random_state=seed) for seed in SEEDS]
        sizes = [int(np.count_nonzero(model.loadings(1)[0])) for model in models if model.n_layers == 2]
        yield Row(
            "Mouse",
            f"{len(sizes)} of {len(SEEDS)}",
            "",
            f"two layers; the second has {min(sizes)} to {max(sizes)} genes",
        )
        for null in ("sheet", "Poisson"):
            tensors = (noises.mouse(SHARED_DATA, Path(folder), null, seed) for seed in SEEDS)
            n_alarms = sum(int(sparse_cp(x, "auto").weights.any()) for x in tensors)
            yield Row(f"Mouse, null: {null}", f"{n_alarms} of {len(SEEDS)}", "", "have a layer")
    x = noises.plate(SHARED_DATA)
    scores = [noises.mechanisms(x, sparse_cp(x, "auto", random_state=seed)) for seed in (0, *SEEDS)]
    for name, default in scores[0].items():
        n_good = sum(score[name] >= 0.75 for score in scores[1:])
        yield Row(
            f"L1000: {name}", f"{default:.2f}", "", f"F1; at least 0.75 from {n_good} of {len(SEEDS)} other starts"
        )


def _tensorly(x: Floats) -> list[list[Floats]]:
    _, factors = parafac(np.nan_to_num(x), 3, init="random", random_state=0)
    return [[factor[:, r] for factor in factors] for r in range(3)]


def mofa(x: Floats) -> list[list[Floats]]:
    """Fit the unfolding with spike and slab. A factor over the columns stands for its best rank-one pattern."""
    from mofapy2.run.entry_point import entry_point

    with redirect_stdout(io.StringIO()):
        fit = entry_point()
        fit.set_data_options(center_groups=False)
        fit.set_data_matrix([[x.reshape(len(x), -1).T.copy()]], likelihoods=["gaussian"])
        fit.set_model_options(factors=3, spikeslab_weights=True)
        fit.set_train_options(seed=0, quiet=True, dropR2=None)
        fit.build()
        fit.run()
    found = fit.model.getExpectations()
    patterns = (np.linalg.svd(column.reshape(x.shape[1:])) for column in found["Z"]["E"].T)
    return [[rows, left[:, 0], right[0]] for rows, (left, _, right) in zip(found["W"][0]["E"].T, patterns, strict=True)]
