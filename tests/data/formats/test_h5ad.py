import tracemalloc
from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import sparse

import cocluster
from cocluster import InputError, read_tensor
from cocluster.limits import Limits
from cocluster.prepare.suggest import suggest
from tests.cells import single_cells, write_h5ad

MODES = ["type", "donor"]


@pytest.fixture(scope="module")
def cells():
    rng = np.random.default_rng(0)
    donors = rng.integers(6, size=3000)
    obs = {
        "type": rng.choice(["B", "NK", "T"], 3000, p=[0.02, 0.38, 0.6]),
        "donor": [f"D{n}" for n in donors],
        "status": np.where(donors < 2, "ill", "well"),
        "pct_mito": rng.random(3000),
    }
    return rng.poisson(0.4, (3000, 30)).astype(np.float32), pd.DataFrame(obs)


def by_pandas(values, obs, how="sum", least=10):
    groups = pd.DataFrame(values, columns=[f"gene{n}" for n in range(30)], dtype=float).groupby([obs[m] for m in MODES])
    return groups.agg(how)[groups.size() >= least].rename_axis(columns="gene").stack().to_xarray()


def assert_same(x, wanted):
    np.testing.assert_allclose(x, wanted.transpose(*x.dims).reindex({dim: x[dim].values for dim in x.dims}))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_array])
def test_counts_are_summed_unasked_and_small_groups_are_missing(tmp_path, cells, form):
    values, obs = cells
    x = read_tensor(path := write_h5ad(tmp_path / "x.h5ad", form(values), obs, compression="gzip"))
    assert x.sizes == {"gene": 30, "type": 3, "donor": 6}
    assert_same(x, by_pandas(values, obs))
    assert np.isnan(x.sel(type="B")).any()
    assert x["status"].values.tolist() == ["ill"] * 2 + ["well"] * 4
    assert "pct_mito" in " ".join(x.attrs["notes"])
    for how in ("mean", "median"):
        assert_same(read_tensor(path, MODES, aggregate=how, min_samples=1), by_pandas(values, obs, how, 1))
    well = read_tensor(path, MODES, where={"status": "well"})
    assert well.sizes["donor"] == 4
    assert_same(well, x)


def test_a_measure_of_each_cell_can_be_binned_into_a_mode(tmp_path, cells):
    values, obs = cells
    x = read_tensor(write_h5ad(tmp_path / "x.h5ad", values, obs), ["donor", "pct_mito"], bins={"pct_mito": [0, 0.5, 1]})
    np.testing.assert_array_equal(x.sum("donor")[:, 0], values[obs["pct_mito"] < 0.5].sum(0))


def test_the_counts_are_preferred_to_a_normalised_matrix_until_a_choice_is_made(tmp_path, cells):
    values, obs = cells
    path = write_h5ad(tmp_path / "x.h5ad", np.log1p(values), obs, {"counts": sparse.csr_array(values)})
    x = read_tensor(path)
    assert_same(x, by_pandas(values, obs))
    assert "'counts' was read" in " ".join(x.attrs["notes"])
    assert_same(read_tensor(path, aggregate="mean"), by_pandas(np.log1p(values), obs, "mean"))
    with pytest.raises(InputError, match=r"(?i)combine|aggregate"):
        read_tensor(path, MODES, variable="X")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_array])
def test_an_object_in_memory_gives_what_its_file_does(tmp_path, cells, form):
    values, obs = cells
    var = pd.DataFrame(index=[f"gene{n}" for n in range(30)])
    adata = SimpleNamespace(X=form(values), obs=obs.astype({"type": "category"}), var=var, layers={}, raw=None)
    xr.testing.assert_equal(read_tensor(adata), read_tensor(write_h5ad(tmp_path / "x.h5ad", values, obs)))


def test_what_anndata_itself_holds_and_writes(tmp_path, cells):
    anndata = pytest.importorskip("anndata")
    values, obs = cells
    var = pd.DataFrame(index=[f"gene{n}" for n in range(30)])
    adata = anndata.AnnData(sparse.csr_matrix(values), obs.rename(index=str), var)
    adata.raw = adata.copy()
    adata.write_h5ad(path := tmp_path / "x.h5ad")
    for source in (adata, path, anndata.read_h5ad(path, backed="r")):
        for variable in ("X", "raw"):
            assert_same(read_tensor(source, variable=variable), by_pandas(values, obs))
    assert_same(read_tensor(adata[adata.obs["status"] == "well", :9]), by_pandas(values, obs))


def test_two_billion_cells_are_never_made_dense(tmp_path):
    rng = np.random.default_rng(0)
    matrix = sparse.csr_array((np.ones(100_000), rng.integers(20_000, size=100_000), np.arange(100_001)))
    obs = {"type": rng.choice([*"ABCD"], 100_000), "donor": rng.choice([*"abcde"], 100_000)}
    path = write_h5ad(tmp_path / "x.h5ad", matrix, obs)
    tracemalloc.start()
    x, peak = read_tensor(path), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (x.shape, x.sum()) == ((20_000, 4, 5), 100_000)
    assert peak < 200e6
    with pytest.raises(InputError, match="400,000 cells"):
        read_tensor(path, limits=Limits(max_cells=399_999))


def test_from_single_cells_to_the_planted_programme(tmp_path):
    counts, obs, planted = single_cells(0, 2.8)
    x = read_tensor(write_h5ad(tmp_path / "x.h5ad", counts, obs))
    x = cocluster.preprocess(x, **suggest(x)[0].changes)
    model = cocluster.sparse_cp(x, "auto")
    found = set(x["gene"].values[model.loadings(0)[0] != 0])
    assert len(found & planted) / len(found | planted) > 0.8
    assert cocluster.association(x, model).set_index("annotation").loc["status", "q"] < 0.01


def test_every_kind_of_column(opened, tmp_path):
    with h5py.File(path := tmp_path / "x.h5ad", "w") as file:
        file.update({"X": np.ones((3, 2)), "obs/id": ["a", "b", "ç"], "var/id": ["NA", "007"]})
        file.update({"obs/type/codes": [1, -1, 0], "obs/type/categories": ["B", "T"], "obs/dose": [1, np.nan, 0.5]})
        file.update({"obs/n/values": [1, 2, 3], "obs/n/mask": [False, False, True], "obs/ok": [True, False, True]})
        file["obs"].attrs.update({"_index": "id", "column-order": ["type", "dose", "n", "ok"]})
        file["var"].attrs.update({"_index": "id", "column-order": []})
    matrix = opened(path).content
    assert (list(matrix.features), list(matrix.samples)) == (["NA", "007"], ["a", "b", "ç"])
    assert matrix.sample_table.rows() == [
        ("T", "1", "1", "True"),
        (None, None, "2", "False"),
        ("B", "0.5", None, "True"),
    ]


def test_damage_is_named(tmp_path, cells):
    values, obs = cells
    with h5py.File(path := write_h5ad(tmp_path / "x.h5ad", sparse.csr_array(values), obs), "r+") as file:
        file["X/indices"][-1] = 99
    with pytest.raises(InputError, match=r"x\.h5ad.*damaged"):
        read_tensor(path)
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        read_tensor(path, limits=Limits(max_unpacked_bytes=1000))


def test_no_value_of_the_pbmc_file_rests_on_a_few_cells(shared_data):
    path, modes = shared_data / "format_only/10x_pbmc68k_reduced.h5ad", ["bulk_labels", "phase"]
    x = read_tensor(path, modes, aggregate="mean")
    with h5py.File(path) as file:
        sizes = pd.crosstab(*(file[f"obs/{m}/categories"].asstr()[()][file[f"obs/{m}/codes"][()]] for m in modes))
    np.testing.assert_array_equal(x[0].notnull(), sizes.loc[x[modes[0]].values, x[modes[1]].values] >= 10)
