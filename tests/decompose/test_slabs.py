"""The same fit on any number of threads, from a mapped file, and from Dask."""

import os
import signal
import threading
import tracemalloc

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from distributed import Client

from cocluster import InputError, cp, robust_pca, sparse_cp
from cocluster.decompose.algebra import slabs, threads
from cocluster.decompose.cp.sparse import descent, starts
from tests.noises import NOISES, recovery, with_blocks

FITS = {
    "learnt noise": sparse_cp,
    "equal noise": lambda x: sparse_cp(x, noise="equal"),
    "plain": lambda x: cp(x, 3),
}


def planted(shape, missing=0.0, seed=0):
    rng = np.random.default_rng(seed)
    x, truth = with_blocks(NOISES["Gaussian"](rng, shape), rng, (3, -2.5, 2))
    x[rng.random(shape) < missing] = np.nan
    return x.astype(np.float32), truth


def assert_same(model, expected, tolerance=0.0):
    np.testing.assert_allclose(model.weights, expected.weights, rtol=tolerance)
    for ours, theirs in zip(model.factors, expected.factors, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_the_number_of_threads_changes_no_bit(fit, missing, monkeypatch):
    monkeypatch.setattr(slabs, "CHUNK_CELLS", 2**13)
    monkeypatch.setattr(slabs, "SHARED_CELLS", 0)
    x, models = planted((400, 30, 6), missing)[0], []
    for n in (1, 3):
        monkeypatch.setattr(threads, "n_cores", lambda n=n: n)
        models.append(fit(x))
    assert_same(*models)


def test_work_is_shared_out_and_an_error_in_any_thread_comes_back(monkeypatch):
    monkeypatch.setattr(threads, "n_cores", lambda: 2)
    both, caller = threading.Barrier(2, timeout=30), threading.current_thread()

    def work(_):
        both.wait()
        if threading.current_thread() is not caller:
            raise KeyError("from the pool")

    with pytest.raises(KeyError, match="from the pool"):
        threads.in_parallel(work, range(2))
    assert threads.in_parallel(lambda n: sum(threads.in_parallel(abs, range(-n, 0))), range(5)) == [0, 1, 3, 6, 10]


@pytest.mark.parametrize("source", ["mapped", "Dask"])
def test_a_tensor_on_disk_is_fitted_in_a_part_of_its_size(source, tmp_path, monkeypatch):
    x, truth = planted((16_000, 100, 10))
    np.save(tmp_path / "x.npy", x)
    monkeypatch.setattr(slabs, "HELD_CELLS", x.size // 8)
    monkeypatch.setattr(descent, "MAX_WORKING_CELLS", x.size // 16)
    monkeypatch.setattr(starts, "SAMPLE_CELLS", x.size // 64)
    monkeypatch.setattr(threads, "n_cores", lambda: 2)
    expected, mapped = sparse_cp(x), np.load(tmp_path / "x.npy", mmap_mode="r")
    pieces = [da.from_delayed(da.core.delayed(read)(tmp_path, n), (1000, 100, 10), np.float32) for n in range(16)]
    tracemalloc.start()
    model = sparse_cp(mapped if source == "mapped" else xr.DataArray(da.concatenate(pieces)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2
    assert_same(model, expected)
    assert recovery(model, truth) > 0.99


def read(folder, n):
    return np.array(np.load(folder / "x.npy", mmap_mode="r")[1000 * n : 1000 * (n + 1)])


@pytest.fixture(scope="module")
def cluster():
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as client:
        yield client


@pytest.mark.parametrize(("name", "missing"), [("learnt noise", 0), ("equal noise", 0.1)])
def test_a_cluster_gives_the_fit_in_memory_though_a_worker_is_killed(cluster, name, missing):
    x = np.moveaxis(planted((2000, 60, 10), missing)[0], 0, 1)
    victim, steps = min(cluster.run(os.getpid).values()), []

    def kill_midway(share, words):
        steps.append(share)
        if len(steps) == 4:
            os.kill(victim, signal.SIGKILL)

    lazy = xr.DataArray(da.from_array(x, (30, 700, 5)))
    model = sparse_cp(lazy, noise="auto" if name == "learnt noise" else "equal", progress=kill_midway)
    assert len(steps) > 4
    assert_same(model, FITS[name](x), 1e-4)


def test_a_method_that_cannot_stream_says_so_at_once():
    with pytest.raises(InputError, match="cannot work on the chunks"):
        robust_pca(xr.DataArray(da.zeros((20_000, 1100, 50))))
