"""Uploaded files by key, whoever owns them. They are never evicted."""

import shutil
from pathlib import Path
from typing import IO

from pathvalidate import sanitize_filename

from cocluster.errors import InputError
from cocluster.hosting.config import Config
from cocluster.hosting.store import disk

GONE = "This data set is not available. It has been deleted, or its link has been revoked, or it is someone else's."


class Uploads:
    """Each file keeps its own name in a folder of its own, since readers go by its ending."""

    def __init__(self, config: Config) -> None:
        self._config, self._folder = config, config.folder("uploads")

    def add(self, name: str, stream: IO[bytes]) -> str:
        """Keep a file, and return its key."""
        key = disk.new_key()
        with disk.staged(self._config, self._folder / key) as folder:
            folder.mkdir()
            with disk.durable(folder / (sanitize_filename(name, max_len=200).strip(".") or "data")) as file:
                shutil.copyfileobj(stream, file, 2**20)
        return key

    def exists(self, key: str) -> bool:
        """Tell whether there is a file with this key."""
        return (self._folder / disk.checked(key)).is_dir()

    def path(self, key: str) -> Path:
        """Return where a file is."""
        if not self.exists(key):
            raise InputError(GONE)
        return next((self._folder / key).iterdir())

    def discard(self, key: str) -> None:
        """Delete a file."""
        shutil.rmtree(self._folder / disk.checked(key), ignore_errors=True)
