"""Noise as real data has it, and layers planted in it, for tests and benchmarks."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeAlias

import numpy as np

from cocluster.tensor import Floats, Ints

Shape: TypeAlias = tuple[int, ...]
Noise: TypeAlias = Callable[[np.random.Generator, Shape], Floats]


def _scales(rng: np.random.Generator, shape: Shape, spreads: Sequence[float]) -> Floats:
    """Draw a scale exp(spread × z) for each label of each mode; further modes take the last spread."""
    return reduce(
        np.multiply.outer, [np.exp(spreads[min(m, len(spreads) - 1)] * rng.normal(size=n)) for m, n in enumerate(shape)]
    )


def _gross(rng: np.random.Generator, shape: Shape) -> Floats:
    off = (rng.random(shape) < 0.001) * rng.uniform(10, 30, shape) * rng.choice([-1, 1], shape)
    return rng.normal(size=shape) + off


def _centred(values: np.ndarray) -> Floats:
    return values - values.mean(axis=tuple(range(1, values.ndim)), keepdims=True)


def _log_cpm(rng: np.random.Generator, shape: Shape) -> Floats:
    means = np.multiply.outer(np.exp(3 + 2 * rng.normal(size=shape[0])), np.exp(0.3 * rng.normal(size=shape[1:])))
    counts = rng.negative_binomial(5, 5 / (5 + means))
    return _centred(np.log2(1 + 1e6 * counts / counts.sum(axis=0)))


NOISES: dict[str, Noise] = {
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "Student's t": lambda rng, shape: rng.standard_t(4, shape),
    "uneven rows": lambda rng, shape: rng.normal(size=shape) * _scales(rng, shape, (0.5, 0)),
    "uneven modes, t": lambda rng, shape: rng.standard_t(5, shape) * _scales(rng, shape, (0.5, 0.3, 0.2)),
    "uneven samples": lambda rng, shape: rng.normal(size=shape) * np.exp(0.4 * rng.normal(size=shape[1:])),
    "gross cells": _gross,
    "log CPM": _log_cpm,
    "Laplace": lambda rng, shape: rng.laplace(size=shape),
    "sparse counts": lambda rng, shape: _centred(rng.poisson(0.05 * _scales(rng, shape, (1, 0)))),
    "binary": lambda rng, shape: _centred(1.0 * (rng.random(shape) < 0.1)),
}


def with_blocks(
    noise: Floats,
    rng: np.random.Generator,
    strengths: Sequence[float] = (1, -0.88, 0.76),
    shares: Sequence[float] = (0.05, 0.2, 0.5),
) -> tuple[Floats, list[tuple[Ints, ...]]]:
    """Add constant blocks, in units of the median row's root mean square. Return the tensor and the blocks' indices."""
    x, unit = noise.copy(), np.median(np.sqrt(np.nanmean(noise.reshape(len(noise), -1) ** 2, axis=1)))
    sizes = [max(1, round(n * shares[min(mode, len(shares) - 1)])) for mode, n in enumerate(x.shape)]
    truth = [
        tuple(np.sort(rng.choice(n, k, replace=False)) for n, k in zip(x.shape, sizes, strict=True)) for _ in strengths
    ]
    for strength, block in zip(strengths, truth, strict=True):
        x[np.ix_(*block)] += strength * unit
    return x, truth  # type: ignore[return-value]
