"""Each real file, through `read_tensor`, against its stated shape and a reading by another library."""

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import loadmat

from cocluster import InputError, read_tensor


def assert_holds(x, expected):
    """Every value of a series, which is indexed by the modes in order, is in its cell, and no other cell is filled."""
    levels = [expected.index.get_level_values(n).astype(str) for n in range(x.ndim)]
    positions = [x.indexes[mode].get_indexer(level) for mode, level in zip(x.dims, levels, strict=True)]
    assert min(map(min, positions)) >= 0
    np.testing.assert_allclose(x.values[tuple(positions)], expected, rtol=1e-5, atol=1e-6)
    assert x.count() == expected.count()


def test_l1000(shared_data):
    path = shared_data / "l1000_plate/test_l1000.gct"
    x = read_tensor(path, modes=["pert_iname", "pert_idose"], aggregate="mean")
    treated = x.drop_sel(pert_iname="DMSO").dropna("pert_idose", how="all")
    assert treated.shape == (978, 59, 6)
    assert treated.isnull().sum() == 3 * 978
    rows = pd.read_csv(path, sep="\t", skiprows=2, index_col=0, dtype=str).iloc[:, 11:]
    wells = rows.iloc[35:].astype(float).T.groupby([rows.loc["pert_iname"], rows.loc["pert_idose"]]).mean()
    assert_holds(treated, wells.drop("DMSO").stack().reorder_levels([2, 0, 1]))
    np.testing.assert_allclose(x.sel(pert_iname="DMSO").mean("pert_idose"), wells.loc["DMSO"].iloc[0][x[x.dims[0]]])


def test_mcf10a(shared_data):
    path = shared_data / "mcf10a_ligands/MDD_RPPA_Level4.csv"
    x, table = read_tensor(path), pd.read_csv(path, index_col=0)
    assert x.shape == (295, 8, 6)
    assert x.drop_sel({x.dims[1]: "ctrl"}).dropna(x.dims[2], how="all").shape == (295, 7, 5)
    assert x[x.dims[2]].values.tolist() == ["0", "1", "4", "8", "24", "48"]
    table.columns = table.columns.str.split("_", expand=True)
    assert_holds(x, table.unstack().reorder_levels([2, 0, 1]))


@pytest.mark.parametrize("sheet", ["cerebellum", "all"])
def test_mouse_flu(shared_data, sheet):
    counts = shared_data / "mouse_flu_rnaseq/GSE96870_counts_cerebellum.csv"
    samples = counts.with_name(f"GSE96870_coldata_{sheet}.csv")
    x = read_tensor(counts, samples=samples, modes=["sex", "time"], aggregate="mean")
    assert x.shape == (41_786, 2, 3)
    assert (x == 0).all(["sex", "time"]).sum() == 9_134
    table, about = pd.read_csv(counts, index_col=0).T, pd.read_csv(samples, index_col=0)
    assert_holds(x, table.groupby([about.sex, about.time]).mean().stack().reorder_levels([2, 0, 1]))


@pytest.mark.parametrize(
    ("name", "value", "sizes"),
    [
        ("ra_cytokines/RA_DataFrame.csv", "Log MFI", {"Stimulant": 4, "Inhibitor": 6, "Cytokine": 51, "Donor": 7}),
        ("contingency/HairEyeColor.csv", "Freq", {"Hair": 4, "Eye": 4, "Sex": 2}),
        ("contingency/Titanic.csv", "Freq", {"Class": 4, "Sex": 2, "Age": 2, "Survived": 2}),
        ("contingency/ratrank.derived.csv", "count", {"rating": 9, "ranking": 9, "country": 5}),
    ],
)
def test_long_tables(shared_data, name, value, sizes):
    x = read_tensor(shared_data / name)
    assert x.sizes == sizes
    assert_holds(x, pd.read_csv(shared_data / name).set_index(list(x.dims))[value])


def test_ra_netcdf(shared_data):
    x = read_tensor(shared_data / "ra_cytokines/RA Tensor DataSet.nc")
    assert (x.dims, x.shape) == (("Stimulant", "Inhibitor", "Cytokine", "Donor"), (4, 6, 51, 7))
    values = pd.read_csv(shared_data / "ra_cytokines/RA_DataFrame.csv").set_index(list(x.dims))["Log MFI"]
    assert_holds(x, values / values.groupby("Cytokine").transform("max"))


def test_amino_acids(shared_data):
    path = shared_data / "amino_acids/claus.mat"
    x = read_tensor(path)
    assert x.shape == (5, 201, 61)
    np.testing.assert_array_equal(x, loadmat(path)["X"])
    assert x.EmAx.values.tolist() == [str(nm) for nm in range(250, 451)]
    assert x.ExAx.values.tolist() == [str(nm) for nm in range(240, 301)]


def test_contact_matrices(shared_data):
    path = shared_data / "contact_matrices/MUestimates_all_locations_1.xlsx"
    x = read_tensor(path)
    assert x.shape == (90, 16, 16)
    for sheet in openpyxl.load_workbook(path):
        np.testing.assert_array_equal(x.sel({x.dims[0]: sheet.title.strip()}), list(sheet.values)[1:])


def test_meaudret(shared_data):
    path = shared_data / "meaudret/meaudret_species.derived.csv"
    x = read_tensor(path)
    assert x.shape == (4, 5, 13)
    assert_holds(x, pd.read_csv(path, index_col=["season", "site"]).drop(columns="sample").stack())


def test_swimmer(shared_data):
    path = shared_data / "swimmer/Swimmer.h5"
    x = read_tensor(path)
    assert (x.shape, np.unique(x).tolist()) == ((32, 32, 256), [1, 39])
    with h5py.File(path) as file:
        np.testing.assert_array_equal(x, file["Y"])


def test_lung200(shared_data):
    path = shared_data / "lung200/lung200.derived.csv"
    x, table = read_tensor(path), pd.read_csv(path, index_col=0)
    assert x.shape == (200, 56)
    np.testing.assert_allclose(x.sel({x.dims[0]: table.index.to_numpy()}), table)


def test_pbmc(shared_data):
    path = shared_data / "format_only/10x_pbmc68k_reduced.h5ad"
    x = read_tensor(path, modes=["bulk_labels", "phase"], aggregate="mean", min_samples=1)
    assert x.shape == (765, 10, 3)
    with h5py.File(path) as file:
        cells = pd.DataFrame(file["X"][()], columns=file["var/index"].asstr()[()], dtype=float)
        groups = [file[f"obs/{m}/categories"].asstr()[()][file[f"obs/{m}/codes"][()]] for m in x.dims[1:]]
    assert_holds(x, cells.groupby(groups).mean().stack().reorder_levels([2, 0, 1]))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("format_only/med.tns", "2,425 .* 10,816 .* 29,567"), ("gene_sets/h.all.v7.0.symbols.gmt", "gene sets")],
)
def test_refused(shared_data, name, cause):
    with pytest.raises(InputError, match=cause):
        read_tensor(shared_data / name)
