"""Uploaded files by key, whoever owns them. They are never evicted."""

import shutil
from pathlib import Path
from typing import IO

from pathvalidate import sanitize_filename

from cocluster.errors import InputError
from cocluster.hosting.config import Config
from cocluster.hosting.store import disk
from cocluster.options import Options

GONE = "This data set is not available. It has been deleted, or its link has been revoked, or it is someone else's."
_POINTER = ".link.json"


def safe_name(name: str) -> str:
    """Return the name under which a file is kept. It never starts with a dot, as a system's own files do."""
    return sanitize_filename(name, max_len=200).strip(".") or "data"


def holds_gene_sets(name: str) -> bool:
    """Tell by its name whether a file is a GMT file."""
    return name.lower().endswith((".gmt", ".gmt.gz"))


class _Pointer(Options):
    path: str
    stamp: tuple[int, int]


def _stamp(path: Path) -> tuple[int, int]:
    """Return the bytes of a file or a folder, and when it was last written."""
    found = [file.stat() for file in (path, *path.rglob("*")) if file.is_file()]
    return sum(status.st_size for status in found), max((status.st_mtime_ns for status in found), default=0)


class Uploads:
    """Each file keeps its own name in a folder of its own, since readers go by its ending."""

    def __init__(self, config: Config) -> None:
        self._config, self._folder = config, config.folder("uploads")

    def add(self, name: str, stream: IO[bytes]) -> str:
        """Keep a file, and return its key."""
        key = disk.new_key()
        with disk.staged(self._config, self._folder / key) as folder:
            folder.mkdir()
            with disk.durable(folder / safe_name(name)) as file:
                shutil.copyfileobj(stream, file, 2**20)
        return key

    def link(self, path: Path) -> str:
        """Return a key for a file or a folder that the operator has named, and that stays where it is."""
        key = disk.new_key()
        with disk.staged(self._config, self._folder / key) as folder:
            folder.mkdir()
            with disk.durable(folder / _POINTER) as file:
                file.write(_Pointer(path=str(path.absolute()), stamp=_stamp(path)).model_dump_json().encode())
        return key

    def unchanged(self, key: str) -> Path:
        """Return where a file is, unless it is linked and has been written since: its saved results would not fit."""
        path, pointer = self.path(key), self._pointer(key)
        if pointer and pointer.stamp != _stamp(path):
            raise InputError(f"{path.name} has changed since it was opened. Open it again with cocluster serve.")
        return path

    def is_linked(self, key: str) -> bool:
        """Tell whether a file lies outside the data folder."""
        return self._pointer(key) is not None

    def _pointer(self, key: str) -> _Pointer | None:
        path = self._folder / disk.checked(key) / _POINTER
        return disk.read(path, _Pointer, GONE) if path.exists() else None

    def take(self, key: str, folder: Path) -> None:
        """Keep the file that a folder in ``staging/`` holds."""
        folder.replace(self._folder / key)

    def find(self, key: str) -> Path | None:
        """Return where a file is, or None if it or its folder is gone."""
        if pointer := self._pointer(key):
            return Path(pointer.path) if Path(pointer.path).exists() else None
        return next((self._folder / disk.checked(key)).glob("[!.]*"), None)

    def exists(self, key: str) -> bool:
        """Tell whether there is a file with this key."""
        return self.find(key) is not None

    def path(self, key: str) -> Path:
        """Return where a file is."""
        if (path := self.find(key)) is None:
            raise InputError(GONE)
        return path

    def discard(self, key: str) -> None:
        """Delete a file, or only the link to it."""
        shutil.rmtree(self._folder / disk.checked(key), ignore_errors=True)
