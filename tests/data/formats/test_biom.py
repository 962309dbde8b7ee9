import json

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from cocluster import InputError, preprocess, read_tensor
from cocluster.limits import Limits
from cocluster.prepare.suggest import suggest
from cocluster.tensor import display_labels
from tests.biom import write_artifacts, write_hdf5, write_json, write_qza

TABLE = pd.DataFrame([[1, 0, 3, 0], [0, 5, 6, 0], [7, 0, 0, 9]], ["f1", "f2", "f3"], ["1.10", "b", "c", "d"])
FAMILY = ["k__Bacteria", "p__P", "c__C", "o__O", "f__F"]
LINEAGES = {"f1": [*FAMILY, "g__Blautia", "s__obeum"], "f2": [*FAMILY, "g__Blautia", "s__"], "f3": FAMILY}
SHEET = "#SampleID\tsubject\tweek\n#q2:types\tcategorical\tnumeric\n1.10\tA\t1\nb\tA\t2\nc\tB\t1\nd\tB\t2\n"


def sources(folder):
    """Yield each way to save the table, with the side tables that it needs."""
    yield write_json(folder / "sparse.biom", TABLE, LINEAGES), ()
    yield write_json(folder / "dense.biom", TABLE, LINEAGES, dense=True), ()
    yield write_hdf5(folder / "2.1.biom", TABLE, LINEAGES), ()
    with h5py.File(old := write_hdf5(folder / "2.0.biom", TABLE), "r+") as file:
        del file["observation/metadata"]
        file["observation/metadata"] = [json.dumps([{"taxonomy": names} for names in LINEAGES.values()])]
    yield old, ()
    yield write_artifacts(folder, TABLE, LINEAGES)
    text = TABLE.assign(taxonomy=["; ".join(names) for names in LINEAGES.values()]).to_csv(
        sep="\t", index_label="#OTU ID"
    )
    (folder / "table.tsv").write_text(f"# Constructed from biom file\n{text}")
    yield folder / "table.tsv", ()


def test_every_form_gives_the_same_named_taxa(tmp_path):
    (sheet := tmp_path / "metadata.tsv").write_text(SHEET)
    for path, taxonomy in sources(tmp_path):
        x = read_tensor(path, samples=sheet, annotations=taxonomy)
        assert x.dims[1:] == ("subject", "week"), path.name
        np.testing.assert_array_equal(x, TABLE.to_numpy().reshape(3, 2, 2))
        assert display_labels(x, 0).tolist() == ["Blautia obeum", "Blautia", "F"]
        genera = preprocess(x, sum_by={0: "genus"})
        assert genera[x.dims[0]].values.tolist() == ["Blautia", "unclassified F"]
        assert genera.values.reshape(2, 4).tolist() == [[1, 5, 9, 0], [7, 0, 0, 9]]
        assert suggest(x)[0].changes["clr"] == x.dims[0]


def test_a_table_alone_is_a_matrix_that_calls_for_log_ratios(tmp_path):
    x = read_tensor(write_hdf5(tmp_path / "x.biom", TABLE))
    np.testing.assert_array_equal(x.sel({x.dims[1]: list(TABLE)}), TABLE)
    assert suggest(x)[0].changes["clr"] == "feature"


def test_the_wrong_file_is_named(refused, tmp_path):
    refused(write_qza(tmp_path / "tree.qza", "Phylogeny[Rooted]", "tree.nwk", "(a,b);"), r"Phylogeny\[Rooted\]")
    (path := tmp_path / "x.biom").write_text("# Constructed from biom file\n")
    refused(path, r"ending \.tsv")
    path.write_text(write_json(path, TABLE).read_text()[:-9])
    refused(path, "damaged")
    path.write_text(write_json(path, TABLE).read_text().replace("[2, 3, 9.0]", "[2, 4, 9.0]"))
    refused(path, "damaged")
    refused(write_json(path, TABLE[[]]), "no samples")
    table, taxonomy = write_artifacts(tmp_path, TABLE, LINEAGES)
    refused(table, "limit", max_unpacked_bytes=table.stat().st_size)
    with pytest.raises(InputError, match="12 cells"):
        read_tensor(table, limits=Limits(max_cells=11))
    with pytest.raises(InputError, match=r"taxonomy\.qza"):
        read_tensor(taxonomy)


def test_the_infants_of_the_real_study(shared_data):
    folder, modes = shared_data / "infant_gut", ["host_subject_id", "month"]
    sides = {"samples": folder / "metadata.derived.tsv", "annotations": folder / "taxonomy.qza"}
    x, packed = (
        read_tensor(folder / name, modes, aggregate="sum", where={"mom_child": "C"}, **sides)
        for name in ("table.biom", "table.qza")
    )
    assert x.shape == (3382, 42, 21)
    xr.testing.assert_equal(x, packed)
    sheet = pd.read_csv(sides["samples"], sep="\t", index_col=0)
    with h5py.File(folder / "table.biom") as file:  # by the copy of the matrix that the reader does not use
        is_infant = (sheet["mom_child"].reindex(file["sample/ids"].asstr()[()]) == "C").to_numpy()
        assert x.sum() == file["observation/matrix/data"][()][is_infant[file["observation/matrix/indices"][()]]].sum()
    assert x["taxon name"].sel(feature="ac5402de1ddf427ab8d2b0a8a0a44f19") == "Bacteroides ac5402"
    np.testing.assert_array_equal(preprocess(x, sum_by={"feature": "genus"}).sum("feature"), x.sum("feature"))
