"""Tensors and fits, kept under a hash of the settings that made them. Any of them can be evicted and made again."""

import hashlib
import logging
import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import diskcache
import numpy as np
import xarray as xr

from cocluster.decompose.algebra.samples import Samples, samples_of, with_samples
from cocluster.errors import DiskFullError
from cocluster.hosting.config import Config
from cocluster.hosting.store import disk
from cocluster.options import Options
from cocluster.tensor import Floats

_VERSION = version("cocluster")
_WRITING_SECONDS = 10

logger = logging.getLogger("cocluster")


def key_of(*parts: Options | str) -> str:
    """Hash some settings, with the release that gives them their meaning."""
    texts = [part if isinstance(part, str) else part.model_dump_json() for part in (_VERSION, *parts)]
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()


class Cache:
    """A bounded cache shared by the server and its jobs. It unpickles what it holds, so its folder is private."""

    def __init__(self, config: Config) -> None:
        self._config = config

    def get(self, key: str) -> Any:
        """Return what `put` stored, or None."""
        return self._lookup(lambda cache: cache.get(key, retry=True))

    def put(self, key: str, value: Any, data: str) -> None:
        """Store something derived from the data set `data`."""
        self._use(lambda cache: cache.set(key, value, tag=data, retry=True))

    def forget(self, data: str) -> None:
        """Drop all that was derived from a data set."""
        self._use(lambda cache: cache.evict(data, retry=True))
        self._use(_sweep)

    def get_tensor(self, key: str) -> xr.DataArray | None:
        """Return a stored tensor as a read-only memory map, so that all processes share one copy; or None."""

        def mapped(cache: diskcache.Cache) -> xr.DataArray | None:
            if (header := cache.get(key, retry=True)) is None:
                return None
            layouts, description, design = header
            # A tensor whose samples were evicted would give another fit, so it counts as evicted too.
            if any(f"{key}.{part}" not in cache for part in layouts):
                return None
            arrays = {}
            for part, (dtype, shape) in layouts.items():
                with cache.read(f"{key}.{part}") as file:
                    arrays[part] = np.asarray(np.memmap(file, dtype, "r", shape=shape))
            x = xr.DataArray(arrays["cells"], **description)
            return with_samples(x, Samples(values=arrays["samples"], **design)) if design else x

        return self._lookup(mapped)

    def put_tensor(self, key: str, x: xr.DataArray, data: str) -> None:
        """Store a tensor derived from the data set `data`, with the single samples of its own labels."""
        self._use(_sweep)
        samples = samples_of(x)
        arrays = {"cells": x.values} | ({"samples": samples.values} if samples else {})
        n_bytes = sum(array.nbytes for array in arrays.values())
        # A small tensor may use the reserve, so that saved analyses still open on a nearly full disk.
        disk.require_room(self._config, n_bytes, min(n_bytes, self._config.min_free_bytes))
        for part, array in arrays.items():
            self._put_array(f"{key}.{part}", array, data)
        coords = {name: (coord.dims, coord.values) for name, coord in x.coords.items()}
        description = {"coords": coords, "dims": x.dims, "name": x.name, "attrs": x.attrs}
        design = samples and {"mode": samples.mode, "columns": samples.columns, "names": samples.names}
        self.put(key, ({part: (a.dtype, a.shape) for part, a in arrays.items()}, description, design), data)

    def _put_array(self, key: str, array: Floats, data: str) -> None:
        cells = np.ascontiguousarray(array).data.cast("B")
        self._use(lambda cache: cache.set(key, _Reader(cells), read=True, tag=data, retry=True))

    def _lookup(self, work: Callable[[diskcache.Cache], Any]) -> Any:
        try:
            return self._use(work)
        except DiskFullError:
            raise
        except Exception:  # a damaged pickle can raise anything
            logger.warning("An entry of the cache is damaged, and will be made again")
            return None

    def _use(self, work: Callable[[diskcache.Cache], Any]) -> Any:
        """Do some work, starting again empty if the cache is damaged, or the disk so full that it cannot be opened."""
        try:
            return self._opened(work)
        except DiskFullError:
            logger.warning("The disk is full, so the cache gives up its room")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                raise
            logger.warning("The cache is damaged, and starts again empty")
        shutil.rmtree(self._config.folder("cache"), ignore_errors=True)
        return self._opened(work)

    def _opened(self, work: Callable[[diskcache.Cache], Any]) -> Any:
        """Open the cache for one piece of work, so that no connection outlives a deleted folder."""
        settings: dict[str, Any] = {"size_limit": self._config.cache_bytes, "eviction_policy": "least-recently-used"}
        # SQLite's write-ahead log and memory map do not work across machines.
        settings |= {"sqlite_journal_mode": "truncate", "sqlite_mmap_size": 0} if self._config.redis_url else {}
        with disk.disk_full_reported(), diskcache.Cache(self._config.folder("cache"), **settings) as cache:
            return work(cache)


def _sweep(cache: diskcache.Cache) -> None:
    """Delete what killed jobs left half written. diskcache's own repair would also take files still being written."""
    folder = Path(cache.directory)
    with closing(sqlite3.connect(folder / "cache.db")) as index:
        known = {folder / name for (name,) in index.execute("SELECT filename FROM Cache WHERE filename IS NOT NULL")}
    for path in set(folder.rglob("*.val")) - known:
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > _WRITING_SECONDS:
                path.unlink()


class _Reader:
    """Hands diskcache an array's bytes piece by piece; `io.BytesIO` would copy them all first."""

    def __init__(self, cells: memoryview) -> None:
        self._rest = cells

    def read(self, size: int) -> memoryview:
        piece, self._rest = self._rest[:size], self._rest[size:]
        return piece
