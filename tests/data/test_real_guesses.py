"""What is guessed for real files."""

import numpy as np
import pandas as pd
import pytest

from cocluster.data.read import read_tensor

MOUSE = "mouse_flu_rnaseq/GSE96870_"


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("l1000_plate/test_l1000.gct", {"gene": 978, "pert_iname": 60, "pert_idose": 7}),
        ("mcf10a_ligands/MDD_RPPA_Level4.csv", {"antibody": 295, "part 1": 8, "part 2": 6}),
        ("meaudret/meaudret_species.derived.csv", {"season": 4, "site": 5, "column": 13}),
        ("lung200/lung200.derived.csv", {"probe": 200, "column": 56}),
        ("contact_matrices/MUestimates_all_locations_1.xlsx", {"sheet": 90, "row": 16, "column": 16}),
        ("format_only/10x_pbmc68k_reduced.h5ad", {"gene": 765, "bulk_labels": 10, "phase": 3}),
    ],
)
def test_real_files(shared_data, name, sizes):
    assert list(read_tensor(shared_data / name, aggregate="mean").sizes.items()) == list(sizes.items())


def test_real_counts_agree_with_pandas(shared_data):
    counts, sheet = (shared_data / f"{MOUSE}{name}.csv" for name in ("counts_cerebellum", "coldata_all"))
    x = read_tensor(counts, samples=sheet, aggregate="mean")
    assert x.sizes == {"gene": 41_786, "sex": 2, "time": 3}
    assert x.notes[0].startswith("23 samples")
    frame = pd.read_csv(counts, index_col=0).T
    design = pd.read_csv(sheet, index_col=0).loc[frame.index]
    np.testing.assert_allclose(x, frame.groupby([design.sex, design.time]).mean().T.to_numpy().reshape(x.shape))
