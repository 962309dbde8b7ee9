"""Room is reserved before it is used, so that writes side by side cannot pass a visitor's quota together.

A reservation is a folder ``staging/room-<visitor>-<key>-<bytes>``, which the server and its jobs all see.
"""

import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from humanize import naturalsize

from cocluster.errors import InputError
from cocluster.hosting.config import Config
from cocluster.hosting.store import disk

MAX_RESERVATIONS = 100
_IDLE_SECONDS = 60
# Without it the quota would still hold, but two that do not fit together could both be refused.
_TURNS = threading.Lock()


class Quota:
    """The room of the first of `visitors`, shared with the others. `stored` counts the bytes that they have."""

    def __init__(self, config: Config, visitors: Sequence[str], stored: Callable[[], int]) -> None:
        self._config, self._visitors, self._stored = config, visitors, stored

    def folder(self, key: str, n_bytes: int) -> Path:
        """Return where a reservation is, or would be."""
        return self._config.folder("staging") / f"room-{self._visitors[0]}-{disk.checked(key)}-{n_bytes}"

    def reserve(self, key: str, n_bytes: int) -> Path:
        """Reserve room until the folder returned is moved or deleted. Uploads that broke off give up theirs for it."""
        folder = self.folder(key, n_bytes)
        with _TURNS, disk.disk_full_reported():
            folder.mkdir(exist_ok=True)
            if problem := self._problem(n_bytes):
                for other in self._reservations():
                    if other != folder and disk.is_stale(other, _IDLE_SECONDS):
                        shutil.rmtree(other, ignore_errors=True)
                problem = self._problem(n_bytes)
            if problem:
                shutil.rmtree(folder, ignore_errors=True)
                raise InputError(problem)
        return folder

    @contextmanager
    def reserved(self, n_bytes: int) -> Iterator[Path]:
        """Hold room while something is written."""
        folder = self.reserve(disk.new_key(), n_bytes)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _problem(self, n_bytes: int) -> str:
        # Reservations are counted first, so that one which turns into a file meanwhile is not missed.
        sizes = [int(folder.name.rpartition("-")[2]) for folder in self._reservations()]
        if len(sizes) > MAX_RESERVATIONS:
            return f"You have {MAX_RESERVATIONS} uploads under way, which is the limit."
        used, allowed = sum(sizes) + self._stored(), self._config.quota_bytes
        return (used > allowed) * (
            f"This takes {naturalsize(n_bytes)}, and your other files and analyses {naturalsize(used - n_bytes)} of "
            f"the {naturalsize(allowed)} allowed. Delete some on the first screen."
        )

    def _reservations(self) -> list[Path]:
        folders = self._config.folder("staging").glob("room-*")
        return [folder for folder in folders if folder.name.split("-")[1] in self._visitors]
