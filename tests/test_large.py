"""Tensors past memory, at small sizes with the thresholds brought down to them."""

import os
import shutil

import dask
import dask.array as da
import numcodecs
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from click.testing import CliRunner
from distributed import Client

import cocluster
from cocluster import InputError, find_coclusters, preprocess, read_tensor, sparse_cp
from cocluster.cli import main
from cocluster.data.formats import arrays
from cocluster.decompose.algebra import slabs, threads
from cocluster.decompose.cp.sparse import descent, starts
from cocluster.evaluate.diagnostics import slice_fit
from cocluster.limits import Limits
from cocluster.prepare.suggest import suggest
from cocluster.tensor import is_in_memory, mapping_of
from tests.large import MODES, STEPS, labelled_screen, save
from tests.memory import at_most


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setenv("COCLUSTER_MAX_CELLS", "1000")
    monkeypatch.setenv("COCLUSTER_MAX_MAPPED_CELLS", "100000000")
    monkeypatch.setattr(slabs, "HELD_CELLS", 1000)
    monkeypatch.setattr(slabs, "CHUNK_CELLS", 2**12)
    monkeypatch.setattr(slabs, "SHARED_CELLS", 0)
    monkeypatch.setattr(arrays, "PIECE_CELLS", 5000)


@pytest.fixture(scope="module")
def x():
    return labelled_screen((300, 24, 6), missing=0.05)


def mapped(x, folder):
    np.save(folder / "mapped.npy", x.values)
    return x.copy(data=np.asarray(np.load(folder / "mapped.npy", mmap_mode="r")))


def assert_same_cut(found, expected, tolerance=0.0):
    np.testing.assert_array_equal(found.block_labels, expected.block_labels)
    np.testing.assert_allclose(found.found_scores, expected.found_scores, rtol=tolerance)
    np.testing.assert_allclose(found.blocks.effects.z, expected.blocks.effects.z, rtol=tolerance)


@pytest.mark.parametrize("ending", [".npy", ".nc", ".zarr"])
@pytest.mark.parametrize("order", [(), ("line", "gene")])
def test_a_large_array_is_mapped_and_equals_the_loaded_one(x, ending, order, tmp_path, request):
    path = save(x, tmp_path / f"x{ending}")
    loaded = read_tensor(path, modes=MODES, order=order)
    request.getfixturevalue("small_limits")
    large = read_tensor(path, modes=MODES, order=order)
    assert is_in_memory(loaded.data)
    assert not is_in_memory(large.data)
    assert (mapping_of(large.data).filename == path) == (ending == ".npy")
    xr.testing.assert_identical(large, loaded)
    np.testing.assert_array_equal(large.transpose(*MODES), x)


def test_what_is_not_plain_floats_is_decoded_piece_by_piece(small_limits, tmp_path):
    counts = np.random.default_rng(0).integers(100, size=(90, 40, 7), dtype=np.int16)
    np.save(tmp_path / "x.npy", np.asfortranarray(counts.astype(">i2")))
    zarr.create_array(tmp_path / "bare.zarr", data=counts, chunks=(7, 30, 2))
    for name in ("x.npy", "bare.zarr"):
        np.testing.assert_array_equal(read_tensor(tmp_path / name), counts)
    packed = xr.DataArray(counts, dims=MODES, name="x", attrs={"scale_factor": 0.5, "valid_max": 89})
    packed.to_netcdf(tmp_path / "x.nc", engine="h5netcdf")
    read = read_tensor(tmp_path / "x.nc", modes=MODES[::-1])
    np.testing.assert_array_equal(read, np.where(counts > 89, np.nan, counts / 2).T)
    assert f"{np.count_nonzero(counts > 89):,} in all" in read.attrs["notes"][0]


def test_a_large_array_that_cannot_be_used_is_refused_with_the_cause(small_limits, x, tmp_path, monkeypatch):
    path, infinite = save(x, tmp_path / "x.nc"), x.copy()
    infinite[200, 3, 4] = infinite[250, 0, 0] = np.inf
    with pytest.raises(InputError, match="infinite value at gene = 201, drug = 4, line = 5"):
        read_tensor(save(infinite, tmp_path / "x.npy"), modes=MODES)
    (tmp_path / "x.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        read_tensor(tmp_path / "x.npy")
    with pytest.raises(InputError, match=r"limit is 2,000 \(COCLUSTER_MAX_MAPPED_CELLS"):
        read_tensor(path, limits=Limits(max_mapped_cells=2000))
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    with pytest.raises(InputError, match="set TMPDIR"):
        read_tensor(path)


def test_the_default_limits_admit_a_screen_of_a_billion_cells_on_disk_only():
    sizes = dict(zip(MODES, (20_000, 1100, 50), strict=True))
    Limits().check_shape(sizes, is_mapped=True)
    for limits, is_mapped in ((Limits(), False), (Limits(max_cells=10**9), True)):
        with pytest.raises(InputError, match="COCLUSTER_MAX_CELLS"):
            limits.check_shape(sizes, is_mapped)


def test_a_zarr_store_of_pickles_is_not_read(tmp_path):
    zarr.create_array(tmp_path / "x.zarr", shape=(3, 3), dtype=float, zarr_format=2, filters=[numcodecs.Pickle()])
    with pytest.raises(InputError, match="Python objects"):
        read_tensor(tmp_path / "x.zarr")


@pytest.mark.parametrize("source", ["mapped", "Dask"])
@pytest.mark.parametrize("modes", [MODES, MODES[::-1]], ids=["tall first", "tall last"])
@pytest.mark.parametrize("steps", STEPS.values(), ids=STEPS)
def test_each_step_gives_what_it_does_in_memory(x, source, modes, steps, tmp_path, request):
    counts = np.exp(x.transpose(*modes).astype(float)).round()
    expected = preprocess(counts, **steps)
    request.getfixturevalue("small_limits")
    large = mapped(counts, tmp_path) if source == "mapped" else counts.chunk({"gene": 170})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slabs, "CHUNK_CELLS", 100 if source == "mapped" else 2**14)
        prepared = preprocess(large, **steps)
        assert suggest(large) == suggest(counts)
    assert not is_in_memory(prepared.data)
    xr.testing.assert_allclose(prepared, expected, rtol=1e-9, atol=1e-9)
    assert prepared.attrs == expected.attrs


@pytest.mark.parametrize("noise", ["auto", "equal"])
def test_a_cut_and_its_picture_are_the_same_on_any_threads_and_from_any_source(x, noise, tmp_path, monkeypatch):
    model = sparse_cp(x, 3, noise=noise)
    monkeypatch.setattr(slabs, "CHUNK_CELLS", 2**10)
    monkeypatch.setattr(slabs, "SHARED_CELLS", 0)

    def outcome(tensor, n_threads):
        monkeypatch.setattr(threads, "n_cores", lambda: n_threads)
        found = find_coclusters(tensor, model, n_clusters=(2, 3, 2))
        pictures = found.plot(tensor, show="data"), found.coclusters[0].plot(tensor)
        return found, [picture.to_json() for picture in pictures], slice_fit(tensor, model, "drug").tolist()

    expected = outcome(x, 1)
    monkeypatch.setenv("COCLUSTER_MAX_CELLS", "1000")
    for tensor in (x, mapped(x, tmp_path), x.chunk({"gene": 170, "drug": 13})):
        found = outcome(tensor, 3)
        assert_same_cut(found[0], expected[0])
        assert found[1] == expected[1]
        np.testing.assert_allclose(found[2], expected[2], rtol=1e-12)


def test_the_slabs_sums_are_not_all_held_at_once(monkeypatch):
    monkeypatch.setattr(threads, "n_cores", lambda: 1)
    cells = np.broadcast_to(1.0, (slabs.N_SLABS, slabs.CHUNK_CELLS))
    with at_most(8 * cells[0].nbytes):
        _, (total,) = slabs.scanned(cells, lambda chunk, _: (None, (chunk.sum(axis=0),)))
    assert (total == len(cells)).all()


@pytest.mark.parametrize("ending", [".npy", ".nc"])
def test_from_a_file_to_coclusters_in_a_part_of_its_size(ending, small_limits, tmp_path, monkeypatch):
    x = labelled_screen((4000, 200, 20))
    path = save(x, tmp_path / f"x{ending}")
    monkeypatch.setattr(slabs, "CHUNK_CELLS", 2**16)
    monkeypatch.setattr(slabs, "SHARED_CELLS", 0)
    monkeypatch.setattr(arrays, "PIECE_CELLS", 2**18)
    monkeypatch.setattr(descent, "MAX_WORKING_CELLS", x.size // 16)
    monkeypatch.setattr(starts, "SAMPLE_CELLS", x.size // 64)
    monkeypatch.setattr(threads, "n_cores", lambda: 2)
    read_tensor(path)  # the imports are not counted
    with at_most(x.nbytes / 2):
        read = read_tensor(path, modes=MODES)
        suggest(read)
        prepared = preprocess(read, drop={"drug": "2"}, center="drug", scale="line")
        found = find_coclusters(prepared, model := sparse_cp(prepared))
        slice_fit(prepared, model, 0)
    assert found.coclusters


CANNOT_STREAM = {
    "robust PCA": cocluster.robust_pca,
    "Tucker": lambda x: cocluster.tucker(x, 2),
    "correspondence": cocluster.correspondence_analysis,
    "part": lambda x: preprocess(x, part="sparse"),
    "pseudobulk": lambda x: preprocess(x, pseudobulk=(0, 1)),
    "explore": cocluster.explore,
}


@pytest.mark.parametrize("method", CANNOT_STREAM.values(), ids=CANNOT_STREAM)
def test_a_method_that_cannot_stream_says_so(method, small_limits, x, tmp_path):
    for large in (mapped(x, tmp_path), xr.DataArray(da.zeros((20_000, 1100, 50)))):
        with pytest.raises(InputError, match=r"too large to load.*COCLUSTER_MAX_CELLS"):
            method(large)


@pytest.mark.parametrize("ending", [".npy", ".zarr"])
def test_run_gives_the_same_members_and_leaves_out_what_is_as_large_as_the_tensor(x, ending, tmp_path, request):
    def run(out, *flags):
        arguments = ["run", str(path), "--out", str(tmp_path / out), "--no-images", "--center", "drug", *flags]
        return CliRunner().invoke(main, [*arguments, "--modes", ",".join(MODES)], catch_exceptions=False).output

    path = save(x, tmp_path / f"x{ending}")
    assert "labels.nc," in run("loaded")
    request.getfixturevalue("small_limits")
    said = run("large")
    assert "labels.nc was not written" in said
    assert "analysis.cocluster was not written" in said
    members = [pd.read_csv(tmp_path / out / "members.csv") for out in ("loaded", "large")]
    assert len(members[0])
    pd.testing.assert_frame_equal(*members, atol=1e-4)
    refused = run("refused", "--stability")
    assert "too large to load" in refused
    assert "Layer 1" not in refused


def test_two_workers_that_each_have_less_memory_than_the_tensor_give_the_result_in_memory(tmp_path, monkeypatch):
    def analysed(tensor):
        prepared = preprocess(tensor, center_within="gene")
        model = sparse_cp(prepared, 1, noise="equal")
        return model, find_coclusters(prepared, model)

    x = xr.DataArray(np.random.default_rng(0).standard_normal((20_000, 1000, 10), np.float32), dims=MODES, name="x")
    x[::50, :100, :4] += 3
    x.to_dataset().to_zarr(tmp_path / "x.zarr", encoding={"x": {"chunks": (250, 1000, 10)}}, consolidated=False)
    (model, cut), limit = analysed(x), 0.9 * x.nbytes
    del x
    monkeypatch.setenv("COCLUSTER_MAX_CELLS", "1000")
    options = {"memory_limit": int(limit), "local_directory": str(tmp_path), "dashboard_address": None}
    early = {
        "distributed.worker.memory.target": 0.3,
        "distributed.worker.memory.spill": 0.5,
    }  # as docs/large.md advises
    with dask.config.set(early), Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", **options) as client:
        workers = client.run(os.getpid)
        found = analysed(xr.open_zarr(tmp_path / "x.zarr", consolidated=False)["x"])
        assert client.run(os.getpid) == workers  # none was restarted for passing its limit
    np.testing.assert_allclose(found[0].factors[0], model.factors[0], atol=1e-5)
    assert_same_cut(found[1], cut, 1e-4)
    assert found[1].coclusters[0].shape == (400, 100, 4)
