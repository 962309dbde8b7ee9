"""One visitor's uploads, saved analyses and links.

``visitors/<visitor>/`` holds ``analyses/<key>.json``, and an empty file for each upload that they own (``files/``),
each link that they made (``made/``) and each that they have opened (``opened/``). The snapshots are in ``links/``.
"""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

from humanize import naturalsize

from cocluster.analysis.results import digest_of
from cocluster.analysis.settings import Analysis
from cocluster.errors import InputError
from cocluster.hosting.config import Config
from cocluster.hosting.store import disk
from cocluster.hosting.store.results import ResultStore
from cocluster.hosting.store.uploads import GONE, Uploads
from cocluster.options import Options

MAX_SAVED = 1000
OPERATOR = "0" * 32
"""The owner of a file named on the command line, until the first browser that has its key takes it up."""

T = TypeVar("T", bound=Options)
logger = logging.getLogger("cocluster")
# Reading, comparing and writing an analysis is one step. A key's lock is shared with few others.
_LOCKS = [threading.RLock() for _ in range(64)]


class ChangedError(Exception):
    """A saved analysis is no longer as it was last seen."""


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
    """What belongs to one visitor. Nothing here is ever evicted.

    What the visitors in `also` have is theirs too, and stays where it is.
    """

    def __init__(
        self, config: Config, visitor: str, also: Sequence[str] = (), store: ResultStore | None = None
    ) -> None:
        self.visitor, self._config, self._uploads = visitor, config, Uploads(config)
        self._store = store or ResultStore(config)
        visitors, self._links = config.folder("visitors"), config.folder("links")
        self._folders = [visitors / disk.checked(key) for key in dict.fromkeys((visitor, *also))]

    def add_upload(self, name: str, stream: IO[bytes]) -> str:
        """Keep a file, and return its key."""
        key = self._uploads.add(name, stream)
        self._mark("files", key)
        return key

    def require_room(self, n_bytes: int) -> None:
        """Refuse an upload that would pass the visitor's quota, or fill the disk."""
        used, quota = sum(path.stat().st_size for path in self.files().values()), self._config.quota_bytes
        if used + n_bytes > quota:
            raise InputError(
                f"This file takes {naturalsize(n_bytes)}, and your others {naturalsize(used)} of the "
                f"{naturalsize(quota)} allowed. Delete some on the first screen."
            )
        disk.require_room(self._config, n_bytes, self._config.min_free_bytes)

    def take_up(self, key: str) -> None:
        """Become the one owner of a file that was named on the command line; its key will be in their links."""
        if (operator := Library(self._config, OPERATOR)).owns(key):
            self._mark("files", key)
            operator._place("files", key).unlink(missing_ok=True)

    def owns(self, key: str) -> bool:
        """Tell whether an upload is the visitor's own."""
        return self._place("files", disk.checked(key)).exists() and self._uploads.exists(key)

    def files(self) -> dict[str, Path]:
        """Return the visitor's uploads, by key."""
        return {key: self._uploads.path(key) for key in self._marks("files") if self._uploads.exists(key)}

    def delete_file(self, key: str) -> None:
        """Delete an upload, its links and its analyses. An analysis that it only annotates carries on without it."""
        if not self.owns(key):
            raise InputError(GONE)
        for link in self.links():
            if key in link.analysis.files:
                self.revoke(link.key)
        for saved in self.saved():
            if key in (saved.analysis.recipe.data, saved.analysis.recipe.reading.samples):
                self.delete(saved.key)
            elif key in saved.analysis.files:
                self.save(saved.key, _without(saved.analysis, key))
        self._uploads.discard(key)
        self._store.forget(key)
        self._place("files", key).unlink()

    def save(self, key: str, analysis: Analysis, over: str = "") -> None:
        """Save an analysis with its results. Given the `stamp` to replace, raise `ChangedError` over any other."""
        with _lock(key):
            if over and self._stamp(key) != over:
                raise ChangedError
            if not self._analysis_path(key).exists():
                self._require_place("analyses", "saved analyses")
            self._write(self._analysis_path(key), analysis, analysis)

    def rename(self, key: str, title: str) -> None:
        """Give a saved analysis another title."""
        with _lock(key):
            self.save(key, self.analysis(key).replace(title=title))

    def stamped(self, key: str) -> tuple[Analysis, str]:
        """Return a saved analysis, and the stamp of its file."""
        with _lock(key):
            return self.analysis(key), self._stamp(key)

    def analysis(self, key: str) -> Analysis:
        """Return a saved analysis."""
        missing = "This analysis has been deleted, or is someone else's. If so, ask them to press Share for a link."
        return _read(self._analysis_path(key), Analysis, missing)

    def _stamp(self, key: str) -> str:
        path = self._analysis_path(key)
        return digest_of(path.read_bytes() if path.exists() else b"")

    def saved(self) -> list[Saved]:
        """Return the saved analyses, latest first."""
        found = _readable([self._place("analyses", name) for name in self._marks("analyses")], Analysis)
        return [Saved(path.stem, path.stat().st_mtime, analysis) for path, analysis in found]

    def delete(self, key: str) -> None:
        """Delete a saved analysis and its links."""
        for link in self.links(key):
            self.revoke(link.key)
        self._remove(self._analysis_path(key), Analysis)

    def share(self, key: str, analysis: Analysis) -> None:
        """Keep a snapshot of the saved analysis `key` under a link of its own, unless it has one as it is."""
        analysis = analysis.snapshot()
        if all(link.analysis != analysis for link in self.links(key)):
            self._require_place("made", "links")
            self._mark("made", token := disk.new_key())
            self._write(self._link_path(token), _Link(of_analysis=key, analysis=analysis), analysis)

    def open_link(self, token: str) -> Analysis:
        """Return a link's snapshot. The visitor may use its files for as long as the link stands."""
        analysis = _read(self._link_path(token), _Link, "This link has been revoked, or is mistyped.").analysis
        self._mark("opened", token)
        return analysis

    def lent(self) -> list[Analysis]:
        """Return the snapshots whose links the visitor has opened, and that still stand."""
        return [link.analysis for _, link in _readable([*map(self._link_path, self._marks("opened"))], _Link)]

    def links(self, key: str | None = None) -> list[Saved]:
        """Return the links that the visitor made for one saved analysis, or for any, latest first."""
        found = _readable([*map(self._link_path, self._marks("made"))], _Link)
        return [Saved(p.stem, p.stat().st_mtime, link.analysis) for p, link in found if key in (None, link.of_analysis)]

    def revoke(self, token: str) -> None:
        """Delete a link that the visitor made."""
        if token in self._marks("made"):
            self._remove(self._link_path(token), _Link)
            self._place("made", token).unlink()

    def _write(self, path: Path, document: Options, analysis: Analysis) -> None:
        """Write the results before what names them, and delete those that it no longer names only after."""
        holder, data, digests = self._holder(path), analysis.recipe.data, analysis.digests
        self._store.keep(holder, data, digests)
        disk.write(self._config, path, document.model_dump_json().encode())
        self._store.release(holder, data, but=digests)

    def _remove(self, path: Path, kind: type[Analysis | _Link]) -> None:
        with suppress(InputError):
            document = _read(path, kind, "")
            analysis = document.analysis if isinstance(document, _Link) else document
            self._store.release(self._holder(path), analysis.recipe.data)
        path.unlink(missing_ok=True)

    def _holder(self, path: Path) -> str:
        return digest_of(path.relative_to(self._links.parent).as_posix().encode())

    def _analysis_path(self, key: str) -> Path:
        return self._place("analyses", f"{disk.checked(key)}.json")

    def _link_path(self, token: str) -> Path:
        return self._links / f"{disk.checked(token)}.json"

    def _place(self, kind: str, name: str) -> Path:
        """Return where something is or, if it is new, where it goes."""
        paths = [folder / kind / name for folder in self._folders]
        return next(filter(Path.exists, paths), paths[0])

    def _mark(self, kind: str, key: str) -> None:
        disk.write(self._config, self._place(kind, key), b"")

    def _marks(self, kind: str) -> list[str]:
        return list({path.name: None for folder in self._folders for path in (folder / kind).glob("[0-9a-f]*")})

    def _require_place(self, kind: str, noun: str) -> None:
        if len(self._marks(kind)) >= MAX_SAVED:
            raise InputError(f"You have {MAX_SAVED:,} {noun}, which is the limit. Delete some on the first screen.")


def stamp(analysis: Analysis) -> str:
    """Return a hash of an analysis as it is saved."""
    return digest_of(analysis.model_dump_json().encode())


def _lock(key: str) -> "threading.RLock":
    return _LOCKS[hash(key) % len(_LOCKS)]


def _without(analysis: Analysis, key: str) -> Analysis:
    reading = analysis.recipe.reading
    reading = reading.replace(annotations=[other for other in reading.annotations if other != key])
    earlier = [one for one in analysis.earlier if key not in one.recipe.files]
    analysis = analysis.replace(recipe=analysis.recipe.replace(reading=reading), earlier=earlier)
    return analysis.with_gene_sets(None) if analysis.gene_sets == key else analysis


def _read(path: Path, kind: type[T], missing: str) -> T:
    try:
        return kind.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        raise InputError(missing) from None
    except ValueError:
        raise InputError("This analysis cannot be read: it is damaged, or a newer cocluster saved it.") from None


def _readable(paths: list[Path], kind: type[T]) -> Iterator[tuple[Path, T]]:
    """Read the files that exist, latest first. A damaged one stays on the disk, and hides no other."""
    for path in sorted(filter(Path.exists, paths), key=lambda path: -path.stat().st_mtime):
        try:
            yield path, _read(path, kind, "")
        except InputError:
            logger.warning("A file in %s/ cannot be read; its name begins with %s", path.parent.name, path.name[:6])
