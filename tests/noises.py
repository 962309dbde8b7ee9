"""Noise as real data has it, and layers planted in it, for tests and benchmarks."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

import cocluster
from cocluster import CPModel
from cocluster.decompose.algebra.unfolding import khatri_rao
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


def wide_layers(rng: np.random.Generator, shape: Shape) -> tuple[list[Floats], Floats]:
    """Return the (I_n, 8) loadings of eight wide, heavy-tailed layers, and their falling weights."""
    factors = [rng.standard_t(3, (n, 8)) for n in shape]
    for factor, zero in zip(factors, (0.5, 0.4), strict=False):
        factor *= rng.random(factor.shape) >= zero
    return factors, 0.1 * 0.8 ** np.arange(8)


def realistic(rng: np.random.Generator, shape: Shape = (17_500, 123, 10)) -> tuple[Floats, list[Floats]]:
    """Return `wide_layers` in uneven noise, and their loadings."""
    factors, weights = wide_layers(rng, shape)
    x = rng.standard_t(5, shape) * _scales(rng, shape, (0.4, 0))
    x += ((factors[0] * weights) @ khatri_rao(factors[1:]).T).reshape(shape)
    return x, factors


def congruences(found: Sequence[Floats], planted: Sequence[Floats]) -> Floats:
    """Return each planted layer's cosine with the nearest that was found."""
    pairs = zip(found, planted, strict=True)
    cosines = [a.T @ b / np.outer(np.linalg.norm(a, axis=0) + 1e-300, np.linalg.norm(b, axis=0)) for a, b in pairs]
    return np.abs(np.prod(cosines, axis=0)).max(axis=0)


def jaccards(supports: Sequence[Sequence[np.ndarray]], truth: Sequence[Sequence[Ints]]) -> list[float]:
    """Return each planted block's cell Jaccard with the best of some layers, each given by its loadings."""

    def jaccard(block: Sequence[Ints], loadings: Sequence[np.ndarray]) -> float:
        both = math.prod(np.count_nonzero(v[at]) for v, at in zip(loadings, block, strict=True))
        return float(both / (math.prod(map(np.count_nonzero, loadings)) + math.prod(map(len, block)) - both))

    return [max(jaccard(block, loadings) for loadings in supports) for block in truth]


def recovery(model: CPModel, truth: Sequence[Sequence[Ints]]) -> float:
    """Return the mean of `jaccards` for a model."""
    return float(np.mean(jaccards([model.loadings(r) for r in range(model.n_layers)], truth)))


def plate(folder: Path) -> xr.DataArray:
    """Return the L1000 plate less DMSO."""
    x = cocluster.read_tensor(folder / "l1000_plate" / "test_l1000.gct", aggregate="mean")
    return cocluster.preprocess(x, control={"pert_iname": "DMSO"})


def mouse(folder: Path, scratch: Path, null: str = "", seed: int = 0) -> xr.DataArray:
    """Return the mouse counts as the page suggests preparing them; with their "sheet" shuffled, or "Poisson" counts."""
    counts, sheet = (folder / "mouse_flu_rnaseq" / f"GSE96870_{name}_cerebellum.csv" for name in ("counts", "coldata"))
    rng = np.random.default_rng(seed)
    if null == "sheet":
        table = pd.read_csv(sheet)
        table[["sex", "time"]] = table[["sex", "time"]].to_numpy()[rng.permutation(len(table))]
        table.to_csv(sheet := scratch / "sheet.csv", index=False)
    if null == "Poisson":
        table = pd.read_csv(counts, index_col=0)
        table[:] = rng.poisson(table.to_numpy().mean(axis=1, keepdims=True), table.shape)
        table.to_csv(counts := scratch / "counts.csv")
    x = cocluster.read_tensor(counts, samples=sheet, modes=["sex", "time"], aggregate="mean")
    return cocluster.preprocess(x, cpm=0, log2=True, center_within=0)


MECHANISMS = {  # model-labelled
    "MEK/RAF": {"AZD-8330", "PD-0325901", "PD-184352", "trametinib", "vemurafenib", "PLX-4720", "BRD-K24496482"},
    "HSP90": {"radicicol", "geldanamycin", "BRD-K65182930"},
    "CDK": {"CGP-60474", "WZ-3105"},
}


def mechanisms(x: xr.DataArray, model: CPModel) -> dict[str, float]:
    """Return the best F1 of any co-cluster's drugs with each group of the L1000 plate."""
    results = [cocluster.find_coclusters(x, model, layer) for layer in range(model.n_layers)]
    found = [set(x["pert_iname"].values[c.indices[1]]) for result in results for c in result.coclusters]
    return {name: max(2 * len(s & group) / (len(s) + len(group)) for s in found) for name, group in MECHANISMS.items()}


def in_hindsight(layers: list[list[Floats]], truth: Sequence[Sequence[Ints]]) -> float:
    """Cut each layer's loadings at the share of the largest that serves each block best."""
    cuts = [
        [v * (np.abs(v) > level * np.abs(v).max()) for v in layer]
        for layer in layers
        for level in np.arange(1, 19) / 20
    ]
    return float(np.mean(jaccards(cuts, truth)))
