"""Uploads and saved analyses. They are the users' own work: written whole or not at all, and never evicted."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pathvalidate import sanitize_filename

from cocluster.analysis import Analysis
from cocluster.config import Config
from cocluster.errors import InputError
from cocluster.options import Options


def new_key() -> str:
    """Return a key that nobody can guess."""
    return secrets.token_hex(16)


@dataclass(frozen=True)
class Saved:
    """A saved analysis or a snapshot, its key, and when it was written."""

    key: str
    time: float
    analysis: Analysis


class _Link(Options):
    of_analysis: str
    analysis: Analysis


class Library:
    """The uploads and saved analyses in a data folder."""

    def __init__(self, config: Config) -> None:
        self._uploads = config.folder("uploads")
        self._analyses = config.folder("analyses")
        self._links = config.folder("links")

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

    def discard(self, key: str) -> None:
        """Delete an uploaded file."""
        shutil.rmtree(self._uploads / _checked(key), ignore_errors=True)

    def save(self, key: str, analysis: Analysis) -> None:
        """Save an analysis, replacing the one with this key."""
        _write(self._analyses / f"{_checked(key)}.json", analysis)

    def analysis(self, key: str) -> Analysis:
        """Return a saved analysis."""
        return Analysis.model_validate_json(_existing(self._analyses, key, ".json", "analysis").read_bytes())

    def saved(self) -> list[Saved]:
        """Return the saved analyses, latest first."""
        found = [
            Saved(path.stem, path.stat().st_mtime, self.analysis(path.stem)) for path in self._analyses.glob("*.json")
        ]
        return sorted(found, key=lambda saved: -saved.time)

    def delete(self, key: str) -> set[str]:
        """Delete a saved analysis and its links, and return the uploads that went because nothing else used them."""
        links = self.links(key)
        files = {
            file for analysis in (self.analysis(key), *(link.analysis for link in links)) for file in analysis.files
        }
        for link in links:
            self.revoke(link.key)
        (self._analyses / f"{key}.json").unlink()
        used = {file for saved in (*self.saved(), *self.links()) for file in saved.analysis.files}
        unused = {file for file in files - used if (self._uploads / file).is_dir()}
        for file in unused:
            self.discard(file)
        return unused

    def share(self, key: str, analysis: Analysis) -> None:
        """Keep a snapshot of the saved analysis `key` under a link of its own, unless it has one as it is."""
        if all(link.analysis != analysis for link in self.links(key)):
            _write(self._links / f"{new_key()}.json", _Link(of_analysis=key, analysis=analysis))

    def shared(self, token: str) -> Analysis:
        """Return the snapshot behind a link."""
        return _Link.model_validate_json(
            _existing(self._links, token, ".json", "link's analysis").read_bytes()
        ).analysis

    def links(self, key: str | None = None) -> list[Saved]:
        """Return the links of one saved analysis, or all, latest first."""
        links = [(path, _Link.model_validate_json(path.read_bytes())) for path in self._links.glob("*.json")]
        found = [
            Saved(p.stem, p.stat().st_mtime, link.analysis) for p, link in links if key in (None, link.of_analysis)
        ]
        return sorted(found, key=lambda saved: -saved.time)

    def revoke(self, token: str) -> None:
        """Delete a link."""
        (self._links / f"{_checked(token)}.json").unlink(missing_ok=True)


def _write(target: Path, settings: Options) -> None:
    content = settings.model_dump_json().encode()
    if not target.exists() or target.read_bytes() != content:
        with _staged(target) as path, _durable(path) as file:
            file.write(content)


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
