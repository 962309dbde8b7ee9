"""A single-cell study with a planted programme, and the file that AnnData would save it in."""

import h5py
import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

N_ACTIVE_TYPES = 3


def study(seed, fold, n_genes=2000, n_types=8, n_donors=24, depth=1500, variation=0.15):
    """Return each group's expected counts a cell, its number of cells (1 to 2,000), and the programme's 100 genes.

    The programme is `fold` times higher in the first three cell types of the first third of the donors.
    """
    rng = np.random.default_rng(seed)
    levels = rng.lognormal(0, 1.5, n_genes)
    rates = levels[:, None, None] * rng.lognormal(0, 0.7, (n_genes, n_types, 1))
    rates = depth * rates / rates.sum(0) * rng.lognormal(0, variation, (n_genes, n_types, n_donors))
    genes = np.sort(rng.choice(np.flatnonzero(levels > np.median(levels)), 100, replace=False))
    rates[genes, :N_ACTIVE_TYPES, : n_donors // 3] *= fold
    return rates, np.rint(2000 ** rng.random((n_types, n_donors))).astype(int), genes


def summed_study(seed, fold, **design):
    """Return the study's sums, missing where there are under ten cells, and the programme's genes."""
    rates, n_cells, genes = study(seed, fold, **design)
    counts = np.where(n_cells < 10, np.nan, np.random.default_rng([seed, 1]).poisson(rates * n_cells))
    labels = {
        dim: [f"{dim}{n}" for n in range(size)]
        for dim, size in zip(("gene", "type", "donor"), rates.shape, strict=True)
    }
    return xr.DataArray(counts, labels, list(labels)), {f"gene{n}" for n in genes}


def write_matrix(file, key, matrix, **storage):
    if not sparse.issparse(matrix):
        return file.create_dataset(key, data=matrix, **storage)
    for part in ("data", "indices", "indptr"):
        file.create_dataset(f"{key}/{part}", data=getattr(matrix, part), **storage)
    return file[key].attrs.update({"encoding-type": f"{matrix.format}_matrix", "shape": matrix.shape})


def write_h5ad(path, matrix, obs, layers=(), **storage):
    """Save cells × genes. Columns of text become categorical, as in `write_h5ad`."""
    with h5py.File(path, "w") as file:
        for key, values in {"X": matrix, **{f"layers/{key}": layer for key, layer in dict(layers).items()}}.items():
            write_matrix(file, key, values, **storage)
        for key, column in obs.items():
            if np.asarray(column).dtype.kind in "iufb":
                file[f"obs/{key}"] = column
            else:
                coded = pd.Categorical(column)
                file.update({f"obs/{key}/codes": coded.codes, f"obs/{key}/categories": list(coded.categories)})
        for table, prefix, size, columns in (
            ("obs", "cell", matrix.shape[0], [*obs]),
            ("var", "gene", matrix.shape[1], []),
        ):
            file[f"{table}/_index"] = [f"{prefix}{n}" for n in range(size)]
            file[table].attrs.update({"_index": "_index", "column-order": columns})
    return path


def single_cells(seed, fold):
    """Return a smaller study cell by cell: the counts, what is known of each cell, and the programme's genes."""
    rates, n_cells, genes = study(seed, fold, n_genes=600, n_types=4, n_donors=18, depth=300)
    types, donors = np.unravel_index(np.repeat(np.arange(n_cells.size), n_cells.ravel()), n_cells.shape)
    counts = np.random.default_rng([seed, 1]).poisson(rates[:, types, donors].T).astype(np.float32)
    obs = {"cell_type": [f"type{n}" for n in types], "donor": [f"donor{n}" for n in donors]}
    obs |= {"status": np.where(donors < 6, "ill", "well"), "total_counts": counts.sum(1)}
    return sparse.csr_array(counts), obs, {f"gene{n}" for n in genes}
