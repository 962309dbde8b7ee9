import gc
import os
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from cocluster.hosting.config import Config
from cocluster.hosting.store.cache import Cache

MEGABYTE = xr.DataArray(np.arange(125_000.0).reshape(500, 250))


def blank_half(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 4)
        file.write(bytes(path.stat().st_size // 2))


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def stored(home, **settings):
    """Return a cache that has long held a tensor, and the tensor's file."""
    cache = Cache(Config(home=home, **settings))
    cache.put_tensor("x", MEGABYTE, "data")
    (path,) = home.rglob("*.val")
    os.utime(path, (0, 0))
    return cache, path


@pytest.mark.parametrize("harm", [blank_half, truncate])
def test_a_damaged_tensor_is_missing_and_whoever_has_it_mapped_is_told(tmp_path, harm):
    (cache, path), told = stored(tmp_path), []
    held = cache.get_tensor("x")[10:]
    gc.collect()
    cache.on_damage(lambda: told.append("too soon"))
    harm(path)
    assert cache.get_tensor("x") is None
    Cache(Config(home=tmp_path)).put_tensor("x", MEGABYTE, "data")  # as a job does, which deletes the damaged file
    for _ in range(2):
        cache.on_damage(lambda: told.append("once"))
    assert (told, held.shape) == (["once"], (490, 250))
    xr.testing.assert_equal(cache.get_tensor("x"), MEGABYTE)


def test_a_damaged_fit_that_would_still_unpickle_is_missing(tmp_path):
    cache = Cache(Config(home=tmp_path))
    cache.put("fit", MEGABYTE.values, "data")
    np.testing.assert_array_equal(cache.get("fit"), MEGABYTE)
    blank_half(*tmp_path.rglob("*.val"))
    assert cache.get("fit") is None


def test_a_full_cache_drops_only_what_was_used_longest_ago(tmp_path):
    cache, _ = stored(tmp_path, cache_bytes=3_500_000)
    for key in "yz":
        cache.put_tensor(key, MEGABYTE, "data")
    cache.get_tensor("x")
    cache.put_tensor("new", MEGABYTE, "data")
    cache.put("fit", 1, "data")
    cache.put_tensor("too large", xr.concat([MEGABYTE] * 4, "dim_0"), "data")
    assert [key for key in ("x", "y", "z", "new", "too large") if cache.get_tensor(key) is not None] == [
        "x",
        "z",
        "new",
    ]
    assert cache.get("fit") == 1
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.val")) == 3_000_000


def test_a_mapped_file_that_cannot_be_deleted_as_on_windows_goes_once_it_is_let_go(tmp_path, monkeypatch):
    unlink = os.unlink

    def unless_mapped(path, **options):
        if str(path) in Path("/proc/self/maps").read_text():
            raise PermissionError(13, "The process cannot access the file because it is being used by another process")
        unlink(path, **options)

    if not Path("/proc/self/maps").exists():
        pytest.skip("only Linux lists the mapped files")
    monkeypatch.setattr(os, "unlink", unless_mapped)
    monkeypatch.setattr(os, "remove", unless_mapped)
    cache, path = stored(tmp_path)
    held = cache.get_tensor("x")
    cache.forget("data")
    cache.put_tensor("next", MEGABYTE, "other")
    assert (path.exists(), cache.get_tensor("x"), cache.get_tensor("next").shape) == (True, None, held.shape)
    del held
    gc.collect()
    cache.put_tensor("third", MEGABYTE, "other")
    assert not path.exists()
