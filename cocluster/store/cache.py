"""Tensors and fits, kept under a hash of the settings that made them. Any of them can be evicted and made again."""

import hashlib
from importlib.metadata import version
from typing import Any

import diskcache
import numpy as np
import xarray as xr

from cocluster.config import Config
from cocluster.options import Options

_VERSION = version("cocluster")


def key_of(*parts: Options | str) -> str:
    """Hash some settings, with the release that gives them their meaning."""
    texts = [part if isinstance(part, str) else part.model_dump_json() for part in (_VERSION, *parts)]
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()


class Cache:
    """A bounded cache shared by the server and its jobs. It unpickles what it holds, so its folder is private."""

    def __init__(self, config: Config) -> None:
        self._cache = diskcache.Cache(
            config.folder("cache"), size_limit=config.cache_bytes, eviction_policy="least-recently-used"
        )

    def get(self, key: str) -> Any:
        """Return what `put` stored, or None."""
        return self._cache.get(key, retry=True)

    def put(self, key: str, value: Any, data: str) -> None:
        """Store something derived from the data set `data`."""
        self._cache.set(key, value, tag=data, retry=True)

    def forget(self, data: str) -> None:
        """Drop all that was derived from a data set."""
        self._cache.evict(data, retry=True)

    def get_tensor(self, key: str) -> xr.DataArray | None:
        """Return a stored tensor as a read-only memory map, so that all processes share one copy; or None."""
        header, file = self.get(key), self._cache.get(f"{key}.cells", read=True, retry=True)
        if file is None:
            return None
        with file:
            if header is None:
                return None
            dtype, shape, description = header
            return xr.DataArray(np.asarray(np.memmap(file, dtype, "r", shape=shape)), **description)

    def put_tensor(self, key: str, x: xr.DataArray, data: str) -> None:
        """Store a tensor derived from the data set `data`."""
        cells = _Reader(np.ascontiguousarray(x.values).data.cast("B"))
        self._cache.set(f"{key}.cells", cells, read=True, tag=data, retry=True)
        coords = {name: (coord.dims, coord.values) for name, coord in x.coords.items()}
        self.put(key, (x.dtype, x.shape, {"coords": coords, "dims": x.dims, "name": x.name, "attrs": x.attrs}), data)


class _Reader:
    """Hands diskcache an array's bytes piece by piece; `io.BytesIO` would copy them all first."""

    def __init__(self, cells: memoryview) -> None:
        self._rest = cells

    def read(self, size: int) -> memoryview:
        piece, self._rest = self._rest[:size], self._rest[size:]
        return piece
