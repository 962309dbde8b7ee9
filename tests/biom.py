"""Writes the files of a microbiome study, as their formats' specifications describe them."""

import json
import zipfile

import h5py
import numpy as np
from scipy import sparse

from tests.cells import write_matrix


def write_json(path, table, lineages=None, dense=False):
    """Save a DataFrame of features × samples as BIOM 1.0."""
    rows = [{"id": f, "metadata": lineages and {"taxonomy": lineages[f]}} for f in table.index]
    entries = [[int(i), int(j), float(table.iat[i, j])] for i, j in np.argwhere(table.to_numpy())]
    content = {"rows": rows, "columns": [{"id": s, "metadata": None} for s in table], "shape": table.shape}
    content |= {"matrix_type": "dense" if dense else "sparse", "data": table.to_numpy().tolist() if dense else entries}
    path.write_text(json.dumps(content))
    return path


def write_hdf5(path, table, lineages=None):
    """Save it as BIOM 2.1."""
    with h5py.File(path, "w") as file:
        for axis, frame in (("observation", table), ("sample", table.T)):
            write_matrix(file, f"{axis}/matrix", sparse.csr_array(frame.to_numpy(float)))
            file[f"{axis}/ids"] = list(frame.index)
            file.create_group(f"{axis}/metadata")
        if lineages:
            file["observation/metadata/taxonomy"] = [[*lineages[f], *[""] * 7][:7] for f in table.index]
    return path


def write_qza(path, kind, name, content):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("1f2e/metadata.yaml", f"uuid: 1f2e\ntype: {kind}\n")
        archive.writestr(f"1f2e/data/{name}", content)
    return path


def write_artifacts(folder, table, lineages):
    """Save table.qza and taxonomy.qza."""
    biom = write_hdf5(folder / "feature-table.biom", table)
    text = "Feature ID\tTaxon\n#q2:types\tcategorical\n" + "".join(
        f"{f}\t{'; '.join(n)}\n" for f, n in lineages.items()
    )
    return (
        write_qza(folder / "table.qza", "FeatureTable[Frequency]", biom.name, biom.read_bytes()),
        write_qza(folder / "taxonomy.qza", "FeatureData[Taxonomy]", "taxonomy.tsv", text),
    )
