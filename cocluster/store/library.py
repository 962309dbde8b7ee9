"""Uploads and saved analyses. They are the users' own work: written whole or not at all, and never evicted."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pathvalidate import sanitize_filename

from cocluster.analysis import Analysis
from cocluster.config import Config
from cocluster.errors import InputError


def new_key() -> str:
    """Return a key that nobody can guess."""
    return secrets.token_hex(16)


class Library:
    """The uploads and saved analyses in a data folder."""

    def __init__(self, config: Config) -> None:
        self._uploads = config.folder("uploads")
        self._analyses = config.folder("analyses")

    def add_upload(self, name: str, stream: IO[bytes]) -> str:
        """Keep a file under its own name, since readers go by its ending, and return its key."""
        key = new_key()
        with _staged(self._uploads / key) as folder:
            folder.mkdir()
            with _durable(folder / (sanitize_filename(name, max_len=200).strip(".") or "data")) as file:
                shutil.copyfileobj(stream, file, 2**20)
        return key

    def upload(self, key: str) -> Path:
        """Return the path of an uploaded file."""
        return next(_existing(self._uploads, key, "", "data set").iterdir())

    def save(self, key: str, analysis: Analysis) -> None:
        """Save an analysis, replacing the one with this key."""
        target, content = self._analyses / f"{_checked(key)}.json", analysis.model_dump_json().encode()
        if not target.exists() or target.read_bytes() != content:
            with _staged(target) as path, _durable(path) as file:
                file.write(content)

    def analysis(self, key: str) -> Analysis:
        """Return a saved analysis."""
        return Analysis.model_validate_json(_existing(self._analyses, key, ".json", "analysis").read_bytes())


def _checked(key: str) -> str:
    if not re.fullmatch("[0-9a-f]{32}", key):
        raise InputError("This link is incomplete or mistyped.")
    return key


def _existing(folder: Path, key: str, ending: str, noun: str) -> Path:
    path = folder / (_checked(key) + ending)
    if not path.exists():
        raise InputError(f"This {noun} is not here. It may have been deleted.")
    return path


@contextmanager
def _staged(target: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `target` only if all goes well."""
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".staged-") as folder:
        yield (path := Path(folder) / "new")
        path.replace(target)


@contextmanager
def _durable(path: Path) -> Iterator[IO[bytes]]:
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
