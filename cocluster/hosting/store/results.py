"""Where results are stored: in the cache while they are only looked at, and in ``results/`` for whatever is saved.

``results/<hash of the data key>/<digest>.<holder>`` is a copy for each saved analysis or link, so that deleting the one
takes nothing from another.
"""

import os
import shutil
from collections.abc import Iterable, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from cocluster.analysis.results import Results, digest_of
from cocluster.errors import DiskFullError
from cocluster.hosting.config import Config
from cocluster.hosting.store import disk
from cocluster.hosting.store.cache import Cache


class ResultStore:
    """An installation's results. Whoever asks has checked that the visitor may use the data set."""

    def __init__(self, config: Config) -> None:
        self._config, self._cache = config, Cache(config)
        self.content = lru_cache(32)(self._content)

    def of(self, data: str) -> Results:
        """Return the results that were derived from a data set."""
        return Results(_Contents(self, data))

    def offer(self, data: str, digest: str, content: bytes) -> None:
        """Put a result where `keep` and later requests find it."""
        self._cache.put(f"{data}.{digest}", content, data)

    def keep(self, holder: str, data: str, digests: Iterable[str]) -> None:
        """Give a holder its own copy of some results."""
        for digest in digests:
            path = self._folder(data) / f"{digest}.{holder}"
            if not path.exists() and (content := _Contents(self, data).get(digest)):
                disk.write(self._config, path, content)

    def lacking(self, holder: str, data: str, digests: Iterable[str]) -> int:
        """Return the bytes that `keep` would write."""
        absent = (digest for digest in digests if not (self._folder(data) / f"{digest}.{holder}").exists())
        return sum(len(_Contents(self, data).get(digest) or b"") for digest in absent)

    def held_bytes(self, holders: Set[str]) -> int:
        """Return the bytes of some holders' copies."""
        folders = os.walk(self._config.folder("results"))
        return sum(disk.size_of(Path(at, name)) for at, _, names in folders for name in names if name[33:] in holders)

    def release(self, holder: str, data: str, but: Iterable[str] = ()) -> None:
        """Delete a holder's copies. They pass to the cache, where Undo finds them."""
        for path in set(self._folder(data).glob(f"*.{holder}")) - {self._folder(data) / f"{d}.{holder}" for d in but}:
            with suppress(DiskFullError):
                self.offer(data, path.stem, path.read_bytes())
            path.unlink()

    def forget(self, data: str) -> None:
        """Delete all that was derived from a data set."""
        self._cache.forget(data)
        shutil.rmtree(self._folder(data), ignore_errors=True)
        self.content.cache_clear()

    def _content(self, data: str, digest: str) -> bytes:
        for path in self._folder(data).glob(f"{digest}.*"):
            with suppress(FileNotFoundError):
                if digest_of(content := path.read_bytes()) == digest:
                    return content
                path.unlink()  # so that `keep` writes it anew
        content = self._cache.get(f"{data}.{digest}")
        if not isinstance(content, bytes) or digest_of(content) != digest:
            raise KeyError(digest)  # raised, since a miss must not be remembered
        return content

    def _folder(self, data: str) -> Path:
        return self._config.folder("results") / digest_of(data.encode())


@dataclass(frozen=True)
class _Contents:
    store: ResultStore
    data: str

    def get(self, digest: str) -> bytes | None:
        with suppress(KeyError):
            return self.store.content(self.data, digest)
        return None

    def __setitem__(self, digest: str, content: bytes) -> None:
        self.store.offer(self.data, digest, content)
