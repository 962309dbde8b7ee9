"""Uploaded files by key, whoever owns them. They are never evicted."""

import shutil
from pathlib import Path
from typing import IO

from pathvalidate import sanitize_filename

from cocluster.errors import InputError
from cocluster.hosting.config import Config
from cocluster.hosting.store import disk

GONE = "This data set is not available. It has been deleted, or its link has been revoked, or it is someone else's."


def safe_name(name: str) -> str:
    """Return the name under which a file is kept. It never starts with a dot, as a system's own files do."""
    return sanitize_filename(name, max_len=200).strip(".") or "data"


def holds_gene_sets(name: str) -> bool:
    """Tell by its name whether a file is a GMT file."""
    return name.lower().endswith((".gmt", ".gmt.gz"))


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

    def take(self, key: str, folder: Path) -> None:
        """Keep the file that a folder in ``staging/`` holds."""
        folder.replace(self._folder / key)

    def find(self, key: str) -> Path | None:
        """Return where a file is, or None if it or its folder is gone."""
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
        """Delete a file."""
        shutil.rmtree(self._folder / disk.checked(key), ignore_errors=True)
