"""Screens to be saved as arrays, and the steps that stream."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tests.noises import NOISES, Shape, with_blocks

MODES = ("gene", "drug", "line")
STEPS: dict[str, dict[str, Any]] = {
    "counts": {"min_prevalence": {"gene": 0.7}, "min_mean": {"drug": 1}, "cpm": "gene", "log2": True},
    "log-ratio": {"clr": "gene", "center_within": "gene"},
    "control": {"drop": {"line": "2"}, "control": ("drug", "1"), "top": {"gene": 100}},
    "centred": {"center": ("drug", "line"), "scale": "gene"},
}


def labelled_screen(shape: Shape, missing: float = 0.0) -> xr.DataArray:
    """Return three blocks in noise, as float32."""
    rng = np.random.default_rng(0)
    x, _ = with_blocks(NOISES["Gaussian"](rng, shape), rng, (3, -2.5, 2))
    x[rng.random(shape) < missing] = np.nan
    labels = [np.arange(1, n + 1) for n in shape]
    return xr.DataArray(x.astype(np.float32), labels, MODES, name="value")


def save(x: xr.DataArray, path: Path) -> Path:
    """Write a tensor in the format of an ending, in chunks that divide no mode evenly."""
    chunks = tuple(n // 3 + 1 for n in x.shape)
    if path.suffix == ".npy":
        np.save(path, x.values)
    elif path.suffix == ".nc":
        x.to_netcdf(path, engine="h5netcdf", encoding={"value": {"chunksizes": (min(chunks[0], 150), *chunks[1:])}})
    else:
        x.to_dataset().to_zarr(path, encoding={"value": {"chunks": chunks}}, consolidated=False)
    return path
