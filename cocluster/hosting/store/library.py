"""One visitor's uploads, saved analyses and links.

``visitors/<visitor>/`` holds ``analyses/<key>.json``, and an empty file for each upload that they own (``files/``),
each that has yet to be read (``on-trial/``), each link that they made (``made/``) and each that they have opened
(``opened/``). The snapshots are in ``links/``.
"""

import logging
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

from humanize import naturalsize

from cocluster.analysis.results import digest_of
from cocluster.analysis.settings import Analysis
from cocluster.errors import InputError
from cocluster.hosting.config import Config
from cocluster.hosting.store import disk
from cocluster.hosting.store.links import Link, Links
from cocluster.hosting.store.quota import Quota
from cocluster.hosting.store.results import ResultStore
from cocluster.hosting.store.uploads import GONE, Uploads
from cocluster.limits import MAX_BODY_BYTES
from cocluster.options import Options

MAX_SAVED = 1000
MAX_DOCUMENT_BYTES = MAX_BODY_BYTES // 2
"""A request may carry an analysis twice."""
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


class Library:
    """What belongs to one visitor. Nothing here is ever evicted.

    What the visitors in `also` have is theirs too, and stays where it is.
    """

    def __init__(
        self, config: Config, visitor: str, also: Sequence[str] = (), store: ResultStore | None = None
    ) -> None:
        self.visitor, self._config, self._uploads = visitor, config, Uploads(config)
        self._store = store or ResultStore(config)
        visitors, self._links = config.folder("visitors"), Links(config)
        self.visitors = [*dict.fromkeys((visitor, *also))]
        self._folders = [visitors / disk.checked(key) for key in self.visitors]
        self.quota = Quota(config, self.visitors, self._stored_bytes)

    def add_upload(self, name: str, stream: IO[bytes]) -> str:
        """Keep a file, and return its key."""
        key = self._uploads.add(name, stream)
        self._mark("files", key)
        return key

    def add_link(self, path: Path) -> str:
        """Keep a file or a folder where it is, and return its key."""
        key = self._uploads.link(path)
        self._mark("files", key)
        return key

    def add_folder(self, folder: Path) -> str:
        """Keep on trial the file that has arrived in a folder, and return its key."""
        key = disk.new_key()
        for kind in ("files", "on-trial"):
            self._mark(kind, key)
        self._uploads.take(key, folder)
        return key

    def keep(self, keys: Iterable[str]) -> None:
        """End the trial of those of some files that are on one."""
        for key in set(self._marks("on-trial")).intersection(keys):
            self._place("on-trial", key).unlink(missing_ok=True)

    def mark_unreadable(self, keys: Iterable[str]) -> None:
        """Note that those of some files that are on trial cannot be read."""
        for key in set(self._marks("on-trial")).intersection(keys):
            disk.write(self._config, self._place("on-trial", key), b"unreadable")

    def unreadable(self) -> list[str]:
        """Return the keys of the files that are so marked."""
        return [key for key in self._marks("on-trial") if disk.size_of(self._place("on-trial", key)) and self.owns(key)]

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
        return {key: path for key in self._marks("files") if (path := self._uploads.find(key))}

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
        self.keep([key])
        self._place("files", key).unlink(missing_ok=True)

    def save(self, key: str, analysis: Analysis, over: str = "") -> None:
        """Save an analysis with its results. Given the `stamp` to replace, raise `ChangedError` over any other."""
        with _lock(key):
            if over and self._stamp(key) != over:
                raise ChangedError
            if not self._analysis_path(key).exists():
                self.require_place("analyses", "saved analyses")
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
        return disk.read(self._analysis_path(key), Analysis, missing)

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
            self.require_place("made", "links")
            self._mark("made", token := disk.new_key())
            try:
                self._write(self._links.path(token), Link(of_analysis=key, analysis=analysis), analysis)
            except InputError:
                self.revoke(token)
                raise

    def open_link(self, token: str) -> None:
        """Let the visitor use what a link lends, for as long as it stands."""
        self._links.snapshot(token)
        self._mark("opened", token)

    def borrows(self, token: str) -> bool:
        """Tell whether the visitor has opened a link that still stands."""
        return self._links.exists(token) and self._place("opened", token).exists()

    def borrowed(self) -> dict[str, Analysis]:
        """Return the snapshots of all such links by token, latest first. They are in their owners' terms."""
        found = _readable([*map(self._links.path, self._marks("opened"))], Link)
        return {path.stem: link.analysis for path, link in found}

    def links(self, key: str | None = None) -> list[Saved]:
        """Return the links that the visitor made for one saved analysis, or for any, latest first."""
        found = _readable([*map(self._links.path, self._marks("made"))], Link)
        return [Saved(p.stem, p.stat().st_mtime, link.analysis) for p, link in found if key in (None, link.of_analysis)]

    def revoke(self, token: str) -> None:
        """Delete a link that the visitor made, and all that its guests derived from it."""
        if token in self._marks("made"):
            self._remove(self._links.path(token), Link)
            self._store.forget(token)
            self._place("made", token).unlink()

    def _write(self, path: Path, document: Options, analysis: Analysis) -> None:
        """Write the results before what names them, and delete those that it no longer names only after."""
        holder, data, digests = self._holder(path), analysis.recipe.data, analysis.digests
        if len(content := document.model_dump_json().encode()) > MAX_DOCUMENT_BYTES:
            raise InputError(f"An analysis's settings and notes may take at most {naturalsize(MAX_DOCUMENT_BYTES)}.")
        growth = _blocks(len(content)) - _blocks(disk.size_of(path)) + self._store.lacking(holder, data, digests)
        # Anyone can become many visitors of a public server, so there the quota alone would not spare the disk.
        if growth > 0 and self._config.public:
            disk.require_room(self._config, growth, self._config.min_free_bytes)
        with self.quota.reserved(growth) if growth > 0 else nullcontext():
            self._store.keep(holder, data, digests)
            disk.write(self._config, path, content)
        self._store.release(holder, data, but=digests)

    def _stored_bytes(self) -> int:
        documents = [self._place("analyses", name) for name in self._marks("analyses")]
        documents += map(self._links.path, self._marks("made"))
        files = [path for key, path in self.files().items() if not self._uploads.is_linked(key)]
        written = sum(_blocks(disk.size_of(path)) for path in documents) + sum(map(disk.size_of, files))
        return written + self._store.held_bytes({*map(self._holder, documents)})

    def _remove(self, path: Path, kind: type[Analysis | Link]) -> None:
        with suppress(InputError):
            document = disk.read(path, kind, "")
            analysis = document.analysis if isinstance(document, Link) else document
            self._store.release(self._holder(path), analysis.recipe.data)
        path.unlink(missing_ok=True)

    def _holder(self, path: Path) -> str:
        return digest_of(path.relative_to(self._folders[0].parents[1]).as_posix().encode())

    def _analysis_path(self, key: str) -> Path:
        return self._place("analyses", f"{disk.checked(key)}.json")

    def _place(self, kind: str, name: str) -> Path:
        """Return where something is or, if it is new, where it goes."""
        paths = [folder / kind / name for folder in self._folders]
        return next(filter(Path.exists, paths), paths[0])

    def _mark(self, kind: str, key: str) -> None:
        disk.write(self._config, self._place(kind, key), b"")

    def _marks(self, kind: str) -> list[str]:
        return list({path.name: None for folder in self._folders for path in (folder / kind).glob("[0-9a-f]*")})

    def require_place(self, kind: str, noun: str) -> None:
        """Refuse one more of a `kind` of thing, if the visitor has as many as they may."""
        if len(self._marks(kind)) >= MAX_SAVED:
            raise InputError(f"You have {MAX_SAVED:,} {noun}, which is the limit. Delete some on the first screen.")


def stamp(analysis: Analysis) -> str:
    """Return a hash of an analysis as it is saved."""
    return digest_of(analysis.model_dump_json().encode())


def _blocks(n_bytes: int) -> int:
    """Round a size up as a disk does. Most changes then take no more room, and need no count of what is stored."""
    return -(-n_bytes // 4096) * 4096


def _lock(key: str) -> "threading.RLock":
    return _LOCKS[hash(key) % len(_LOCKS)]


def _without(analysis: Analysis, key: str) -> Analysis:
    reading = analysis.recipe.reading
    reading = reading.replace(annotations=[other for other in reading.annotations if other != key])
    earlier = [one for one in analysis.earlier if key not in one.recipe.files]
    analysis = analysis.replace(recipe=analysis.recipe.replace(reading=reading), earlier=earlier)
    return analysis.with_gene_sets(None) if analysis.gene_sets == key else analysis


def _readable(paths: list[Path], kind: type[T]) -> Iterator[tuple[Path, T]]:
    """Read the files that exist, latest first. A damaged one stays on the disk, and hides no other."""
    for path in sorted(filter(Path.exists, paths), key=lambda path: -path.stat().st_mtime):
        try:
            yield path, disk.read(path, kind, "")
        except InputError:
            logger.warning("A file in %s/ cannot be read; its name begins with %s", path.parent.name, path.name[:6])
