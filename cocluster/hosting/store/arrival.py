"""A file that arrives in pieces. It grows in the folder that reserves its room, and may carry on after a break."""

import os
import shutil
from pathlib import Path

from cocluster.errors import InputError
from cocluster.hosting.config import Config
from cocluster.hosting.store import disk
from cocluster.hosting.store.library import Library
from cocluster.hosting.store.uploads import safe_name

PIECE_BYTES = 4 * 2**20
_LOST = "The server no longer has the first part of this file. Please upload it again."


class Arrival:
    """One visitor's upload of `n_bytes`. The same file gets the same `key` again."""

    def __init__(self, config: Config, library: Library, key: str, n_bytes: int) -> None:
        self._config, self._library, self._key, self._n_bytes = config, library, key, n_bytes
        self._folder = library.quota.folder(key, n_bytes)

    def begin(self, name: str) -> int:
        """Refuse the file if it does not fit, or else return how many of its bytes are here already."""
        if self._n_bytes > (limit := self._config.max_upload_bytes):
            raise InputError(f"This file is larger than the limit of {limit:,} bytes (COCLUSTER_MAX_UPLOAD_BYTES).")
        disk.clear_staging(self._config)
        self._library.require_place("files", "files")
        path = self._folder / safe_name(name)
        disk.require_room(self._config, self._n_bytes - disk.size_of(path), self._config.min_free_bytes)
        os.utime(self._library.quota.reserve(self._key, self._n_bytes))
        if not any(self._folder.iterdir()):
            with disk.disk_full_reported():
                path.touch()
        return self._file().stat().st_size

    def add(self, at: int, piece: bytes) -> int:
        """Write a piece, unless it would leave a gap, and return where the next starts. It may come twice."""
        path = self._file()
        if at + len(piece) > self._n_bytes:
            raise InputError("This file has grown since its upload began. Please upload it again.")
        if at <= path.stat().st_size:
            disk.require_room(self._config, len(piece), self._config.min_free_bytes)
            with disk.disk_full_reported(), disk.durable(path, "r+b") as file:
                file.seek(at)
                file.write(piece)
            os.utime(self._folder)
        return path.stat().st_size

    def finish(self) -> str:
        """Make the whole file one of the visitor's uploads, and return its key."""
        if self._file().stat().st_size != self._n_bytes:
            raise InputError(_LOST)
        return self._library.add_folder(self._folder)

    def abandon(self) -> None:
        """Delete what has arrived."""
        shutil.rmtree(self._folder, ignore_errors=True)

    def _file(self) -> Path:
        if (path := next(self._folder.glob("*"), None)) is None:
            raise InputError(_LOST)
        return path
