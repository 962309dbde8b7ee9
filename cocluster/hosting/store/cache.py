"""Tensors and fits, kept under a hash of the settings that made them. Any of them can be evicted and made again."""

import hashlib
import logging
import os
import pickle
import shutil
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from itertools import permutations
from pathlib import Path
from typing import IO, Any, Self

import diskcache
import numpy as np
import xarray as xr
import xxhash

from cocluster.decompose.algebra.samples import Samples, samples_of, with_samples
from cocluster.errors import DiskFullError
from cocluster.hosting.config import Config
from cocluster.hosting.store import disk
from cocluster.options import Options
from cocluster.tensor import Floats, mapping_of

_VERSION = version("cocluster")
_WRITING_SECONDS = 10

logger = logging.getLogger("cocluster")


def key_of(*parts: Options | str) -> str:
    """Hash some settings, with the release that gives them their meaning."""
    texts = [part if isinstance(part, str) else part.model_dump_json() for part in (_VERSION, *parts)]
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()


class Cache:
    """A bounded cache shared by the server and its jobs. It unpickles what it holds, so its folder is private.

    Every entry has a checksum, and one that fails it counts as missing.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._mappings: weakref.WeakSet[_Mapping] = weakref.WeakSet()
        self._lock = threading.Lock()

    def get(self, key: str) -> Any:
        """Return what `put` stored, or None."""
        return self._lookup(lambda cache: _loaded(cache, key))

    def put(self, key: str, value: Any, data: str) -> None:
        """Store something derived from the data set `data`."""
        content = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        if len(content) <= self._config.cache_bytes:
            self._use(lambda cache: cache.set(key, xxhash.xxh3_64_digest(content) + content, tag=data, retry=True))
        self._use(self._trim)

    def on_damage(self, release: Callable[[], None]) -> None:
        """Call `release`, which lets go of the tensors in use, if the file of any has been written since it was mapped.

        To read such a tensor would give wrong numbers or, if its file is now shorter, end the process.
        """
        with self._lock:
            if changed := [mapping for mapping in self._mappings if mapping.has_changed()]:
                release()
                self._mappings.difference_update(changed)

    def forget(self, data: str) -> None:
        """Drop all that was derived from a data set."""
        self._use(lambda cache: cache.evict(data, retry=True))
        self._use(_sweep)

    def get_tensor(self, key: str) -> xr.DataArray | None:
        """Return a stored tensor as a read-only memory map, so that all processes share one copy; or None."""

        def mapped(cache: diskcache.Cache) -> xr.DataArray | None:
            if (header := _loaded(cache, key)) is None:
                return None
            layouts, description, design = header
            # A tensor whose samples were evicted would give another fit, so it counts as evicted too.
            if any(
                f"{key}.{part}" not in cache for part, layout in layouts.items() if not isinstance(layout, _InPlace)
            ):
                return None
            arrays = {part: self._array(cache, f"{key}.{part}", layout) for part, layout in layouts.items()}
            x = xr.DataArray(arrays["cells"], **description)
            return with_samples(x, Samples(values=arrays["samples"], **design)) if design else x

        return self._lookup(mapped)

    def put_tensor(self, key: str, x: xr.DataArray, data: str) -> None:
        """Store a tensor derived from the data set `data`, with the single samples of its own labels."""
        self._use(_sweep)
        samples = samples_of(x)
        arrays = {"cells": x.values} | ({"samples": samples.values} if samples else {})
        layouts: dict[str, Any] = {}
        if in_place := _InPlace.of(x.values):
            layouts["cells"] = in_place
            del arrays["cells"]
        n_bytes = sum(array.nbytes for array in arrays.values())
        if n_bytes > self._config.cache_bytes:
            return
        # A small tensor may use the reserve, so that saved analyses still open on a nearly full disk.
        disk.require_room(self._config, n_bytes, min(n_bytes, self._config.min_free_bytes))
        layouts |= {part: (a.dtype, a.shape, self._put_array(f"{key}.{part}", a, data)) for part, a in arrays.items()}
        coords = {name: (coord.dims, coord.values) for name, coord in x.coords.items()}
        description = {"coords": coords, "dims": x.dims, "name": x.name, "attrs": x.attrs}
        design = samples and {"mode": samples.mode, "columns": samples.columns, "names": samples.names}
        self.put(key, (layouts, description, design), data)

    def _put_array(self, key: str, array: Floats, data: str) -> bytes:
        """Store an array's bytes, and return their checksum."""
        cells = np.ascontiguousarray(array).data.cast("B")
        self._use(lambda cache: cache.set(key, _Reader(cells), read=True, tag=data, retry=True))
        return xxhash.xxh3_64_digest(cells)

    def _array(self, cache: diskcache.Cache, key: str, layout: "_InPlace | tuple[Any, Any, bytes]") -> Floats:
        if isinstance(layout, _InPlace):
            mapping = _Mapping(layout.path.open("rb"))
            if mapping.stamp != layout.stamp:
                raise ValueError
            return self._watched(np.load(layout.path, "r"), mapping).transpose(layout.modes)
        dtype, shape, checksum = layout
        mapping = _Mapping(file := cache.read(key))
        if _checksum(file.name, mapping.stamp) != checksum:
            raise ValueError
        return self._watched(np.memmap(file, dtype, "r", shape=shape), mapping)

    def _watched(self, cells: Any, mapping: "_Mapping") -> Floats:
        cells.mapping = mapping  # which therefore lasts as long as any view of the cells
        with self._lock:
            self._mappings.add(mapping)
        return np.asarray(cells)

    def _trim(self, cache: diskcache.Cache) -> None:
        """Evict what was used longest ago, singly. diskcache's own culling takes ten at a time, the newest too."""
        if cache.volume() > self._config.cache_bytes:
            for key in _column(cache, "SELECT key FROM Cache ORDER BY access_time"):
                if cache.delete(key, retry=True) and cache.volume() <= self._config.cache_bytes:
                    break

    def _lookup(self, work: Callable[[diskcache.Cache], Any]) -> Any:
        try:
            return self._use(work)
        except DiskFullError:
            raise
        except Exception:  # a checksum fails, or a pickle of an earlier build raises anything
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
        settings: dict[str, Any] = {"cull_limit": 0, "eviction_policy": "least-recently-used"}
        # SQLite's write-ahead log and memory map do not work across machines.
        settings |= {"sqlite_journal_mode": "truncate", "sqlite_mmap_size": 0} if self._config.redis_url else {}
        with disk.disk_full_reported(), diskcache.Cache(self._config.folder("cache"), **settings) as cache:
            return work(cache)


def _loaded(cache: diskcache.Cache, key: str) -> Any:
    if (stored := cache.get(key, retry=True)) is None:
        return None
    checksum, content = stored[:8], memoryview(stored)[8:]
    if xxhash.xxh3_64_digest(content) != checksum:
        raise ValueError
    return pickle.loads(content)


@lru_cache(256)
def _checksum(path: str, stamp: tuple[int, int]) -> bytes:
    """Read a file once for each `stamp` that it has."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).digest()


def _column(cache: diskcache.Cache, query: str) -> list[str]:
    with closing(sqlite3.connect(Path(cache.directory) / "cache.db", timeout=cache.timeout)) as index:
        return [value for (value,) in index.execute(query)]


def _sweep(cache: diskcache.Cache) -> None:
    """Delete what killed jobs left half written. diskcache's own repair would also take files still being written."""
    folder = Path(cache.directory)
    known = {folder / name for name in _column(cache, "SELECT filename FROM Cache WHERE filename IS NOT NULL")}
    for path in set(folder.rglob("*.val")) - known:
        # Windows does not delete a file that is mapped. A later sweep takes it.
        with suppress(FileNotFoundError, PermissionError):
            if time.time() - path.stat().st_mtime > _WRITING_SECONDS:
                path.unlink()


@dataclass(frozen=True)
class _InPlace:
    """Cells that are all of a .npy file, with its `modes` in some order, and so need no copy."""

    path: Path
    stamp: tuple[int, int]
    modes: tuple[int, ...]

    @classmethod
    def of(cls, cells: Floats) -> Self | None:
        whole = mapping_of(cells)
        if whole is None or (path := Path(whole.filename or "")).suffix.lower() != ".npy" or not path.exists():
            return None
        for modes in permutations(range(whole.ndim)):
            if whole.transpose(modes).__array_interface__ == cells.__array_interface__:
                return cls(path, _Mapping(path.open("rb")).stamp, modes)
        return None


class _Mapping:
    """Keeps a mapped file open, since it may be changed and then evicted before anybody looks."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        weakref.finalize(self, file.close)
        self.stamp = self._stamp()

    def has_changed(self) -> bool:
        try:
            return self._stamp() != self.stamp
        except OSError:  # on a network's disk, another machine has deleted it
            return True

    def _stamp(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns


class _Reader:
    """Hands diskcache an array's bytes piece by piece; `io.BytesIO` would copy them all first."""

    def __init__(self, cells: memoryview) -> None:
        self._rest = cells

    def read(self, size: int) -> memoryview:
        piece, self._rest = self._rest[:size], self._rest[size:]
        return piece
