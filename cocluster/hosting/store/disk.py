"""Writing users' work whole or not at all, under keys that are safe in a path."""

import errno
import os
import re
import secrets
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeVar

from cocluster.errors import DiskFullError, InputError
from cocluster.hosting.config import Config
from cocluster.options import Options

_STALE_SECONDS = 3600

T = TypeVar("T", bound=Options)


def new_key() -> str:
    """Return a key that nobody can guess."""
    return secrets.token_hex(16)


def checked(key: str) -> str:
    """Return a key from a browser, if it has the form of one."""
    if not re.fullmatch("[0-9a-f]{32}", key):
        raise InputError("This link is incomplete or mistyped.")
    return key


def require_room(config: Config, n_bytes: int, reserve: int) -> None:
    """Refuse a large write that would not leave a `reserve` for the small ones that save people's work."""
    if shutil.disk_usage(config.folder("staging")).free - n_bytes < reserve:
        raise DiskFullError


@contextmanager
def disk_full_reported() -> Iterator[None]:
    """Turn the system's or SQLite's error for a full disk into one for an analyst."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFullError from None
        raise
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_WRITE"):
            raise DiskFullError from None
        raise


@contextmanager
def staged(config: Config, target: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `target` only if all goes well."""
    with disk_full_reported(), tempfile.TemporaryDirectory(dir=config.folder("staging")) as folder:
        yield (path := Path(folder) / "new")
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)


@contextmanager
def durable(path: Path, mode: str = "wb") -> Iterator[IO[bytes]]:
    """Open a file that is on the disk once it is closed."""
    with path.open(mode) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def write(config: Config, target: Path, content: bytes) -> None:
    """Replace a small file, unless it holds this already."""
    if not target.exists() or target.read_bytes() != content:
        with staged(config, target) as path, durable(path) as file:
            file.write(content)


def read(path: Path, kind: type[T], missing: str) -> T:
    """Read a saved analysis or a link. `missing` is the message if there is none."""
    try:
        return kind.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        raise InputError(missing) from None
    except ValueError:
        raise InputError("This analysis cannot be read: it is damaged, or a newer cocluster saved it.") from None


def size_of(path: Path) -> int:
    """Return a file's bytes, or 0 if it is gone."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def clear_staging(config: Config) -> None:
    """Remove what a killed server left half written."""
    for folder in config.folder("staging").iterdir():
        if is_stale(folder):
            shutil.rmtree(folder, ignore_errors=True)


def is_stale(path: Path, seconds: float = _STALE_SECONDS) -> bool:
    """Tell whether something was written so long ago that nobody can still be busy with it."""
    try:
        return time.time() - path.stat().st_mtime > seconds
    except FileNotFoundError:
        return False
