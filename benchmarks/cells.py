"""Summing a single-cell study of a million cells, or of `CELLS`, into gene × cell type × donor. It needs scanpy."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.reading import measure
from benchmarks.timing import Row, versus

N_GENES, N_COUNTED, N_TYPES, N_DONORS = 20_000, 500, 8, 35
# Neither side is timed while it imports. xarray imports its optional packages with its first array.
_IMPORTS = (
    "import cocluster.data.formats.h5ad, joblib, xarray; from cocluster import read_tensor; xarray.DataArray([0])"
)
_OURS = "read_tensor('cells.h5ad', modes=['type', 'donor'], aggregate='sum', min_samples=1).values"
_THEIRS = "scanpy.get.aggregate(scanpy.read_h5ad('cells.h5ad'), ['type', 'donor'], 'sum').layers['sum']"


def rows() -> Iterator[Row]:
    """Time both from the file to the sums, with the cells in order of donor and in no order."""
    n_cells = int(os.environ.get("CELLS", 1_000_000))
    for order in ("by donor", "shuffled"):
        with tempfile.TemporaryDirectory() as folder:
            total = write(Path(folder) / "cells.h5ad", n_cells, order == "by donor")
            check = f"np.nansum(x, dtype=float) == {total}"
            ours, our_peak = measure(_IMPORTS, _OURS, check, folder)
            theirs, their_peak = measure("import scanpy", _THEIRS, check, folder)
        case = f"{n_cells:,} cells, {order}, with {n_cells * N_COUNTED:,} counts"
        yield versus(case, ours, "scanpy", theirs, f"{our_peak:.2f} GB against {their_peak:.2f} GB")


def write(path: Path, n_cells: int, is_sorted: bool) -> int:
    """Save a study as anndata does by default, and return the sum of its counts."""
    import anndata

    rng, stride = np.random.default_rng(0), N_GENES // N_COUNTED
    genes = rng.integers(0, stride, (n_cells, N_COUNTED), np.int32)
    genes += np.arange(0, N_GENES, stride, dtype=np.int32)
    counts = rng.integers(1, 6, genes.size, np.int8).astype(np.float32)
    matrix = sparse.csr_matrix((counts, genes.ravel(), np.arange(n_cells + 1) * N_COUNTED), (n_cells, N_GENES))
    donors = rng.integers(N_DONORS, size=n_cells)
    cells = {
        "type": pd.Categorical.from_codes(rng.integers(N_TYPES, size=n_cells), [f"T{n}" for n in range(N_TYPES)]),
        "donor": pd.Categorical.from_codes(
            np.sort(donors) if is_sorted else donors, [f"D{n}" for n in range(N_DONORS)]
        ),
        "total_counts": counts.reshape(genes.shape).sum(1),
        "pct_counts_mt": rng.uniform(0, 10, n_cells),
    }
    obs = pd.DataFrame(cells, [f"cell{n}" for n in range(n_cells)])
    anndata.AnnData(matrix, obs, pd.DataFrame(index=[f"G{n}" for n in range(N_GENES)])).write_h5ad(path)
    return int(counts.sum(dtype=float))
