"""One file that carries an analysis and its data to another installation. docs/exports.md gives the format."""

import json
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from cocluster.analysis.codec import decode
from cocluster.analysis.migrations import VERSION
from cocluster.analysis.results import Results, digest_of
from cocluster.analysis.settings import Analysis
from cocluster.data.formats import stays_in_place
from cocluster.errors import InputError, TooLargeError
from cocluster.export import saved
from cocluster.export.subject import ExportSubject
from cocluster.limits import Limits

FORMAT = 2
MAX_FILES = 100
MAX_RESULT_BYTES = 10**9
_MANIFEST, _ANALYSIS = "manifest.json", "analysis.json"
# Other formats are compressed already or hold floats, which deflate slowly and hardly shrink.
_TEXT = {".csv", ".tsv", ".txt", ".gct", ".gmt", ".tns"}


def write(subject: ExportSubject, path: Path) -> None:
    """Write the analysis, its results and its original files."""
    files = {role: subject.files[key] for key, role in saved.roles(subject.findings.analysis).items()}
    for file in (file for file in files.values() if stays_in_place(file, Limits())):
        raise TooLargeError(f"{file.name} is a folder, or too large to pack. Pass it on together with settings.json.")
    entries = {role: f"files/{role}/{file.name}" for role, file in files.items()}
    analysis = saved.portable(subject)
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        archive.writestr(_MANIFEST, json.dumps({"format": FORMAT, "files": entries}, indent=2))
        archive.writestr(_ANALYSIS, analysis.model_dump_json(indent=2))
        for digest in sorted(analysis.digests):
            if content := subject.results.contents.get(digest):
                archive.writestr(_result_name(digest), content, ZIP_STORED)
        for n, (role, file) in enumerate(files.items()):
            subject.progress((n + 1) / (len(files) + 1), f"Packing {file.name}")
            archive.write(file, entries[role], ZIP_DEFLATED if file.suffix.lower() in _TEXT else ZIP_STORED)


def unpack(
    path: Path,
    add_upload: Callable[[str, IO[bytes]], str],
    limits: Limits,
    require_room: Callable[[int], None] = lambda _: None,
    results_of: Callable[[str], Results] = lambda _: Results(),
) -> Analysis:
    """Store a bundle's files and return its analysis. Nothing is stored unless the whole bundle is sound.

    Parameters
    ----------
    path : Path
    add_upload : callable
        Keeps a file, given its name and its content, and returns its new key.
    limits : Limits
    require_room : callable, optional
        Given the bytes of all the files, refuses them by raising.
    results_of : callable, optional
        Given the new key of the data set, returns where its results go.

    Returns
    -------
    Analysis
        It names no key but those that `add_upload` returned, and an example's.
    """
    with path.open("rb") as file:
        try:
            archive = ZipFile(file)
            analysis, entries = _checked(archive, path.name, limits)
            contents = _results(archive, analysis, path.name)
        except InputError:
            raise
        except (BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError):
            raise InputError(f"{path.name} is damaged, or was not saved by cocluster.") from None
        require_room(sum(entry.file_size for entry in entries.values()) + sum(map(len, contents.values())))
        keys = {}
        for key, entry in entries.items():
            with archive.open(entry) as stream:
                keys[key] = add_upload(entry.filename.rpartition("/")[2], stream)
    analysis = saved.with_keys(analysis, keys)
    for digest, content in contents.items():
        results_of(analysis.recipe.data).contents[digest] = content
    return analysis


def _result_name(digest: str) -> str:
    return f"results/{digest}.npz"


def _results(archive: ZipFile, analysis: Analysis, name: str) -> dict[str, bytes]:
    """Return the results that the analysis names and the bundle holds, each checked against its digest."""
    held = set(archive.namelist())
    entries = {d: _entry(archive, _result_name(d)) for d in analysis.digests if _result_name(d) in held}
    if sum(entry.file_size for entry in entries.values()) > MAX_RESULT_BYTES:
        raise InputError(f"{name} holds results of more than the limit of {MAX_RESULT_BYTES:,} bytes.")
    contents = {digest: archive.read(entry) for digest, entry in entries.items()}
    for digest, content in contents.items():
        if digest_of(content) != digest:
            raise BadZipFile
        decode(content)
    return contents


def _checked(archive: ZipFile, name: str, limits: Limits) -> tuple[Analysis, dict[str, ZipInfo]]:
    """Return the analysis and the entry for each of its keys, having read each entry through once."""
    listed = saved.versioned(_json(archive, _MANIFEST), "format", FORMAT, name)["files"]
    analysis = saved.analysis_from(saved.versioned(_json(archive, _ANALYSIS), "version", VERSION, name), name)
    keys = saved.roles(analysis)
    if not isinstance(listed, dict) or not keys.keys() <= listed.keys():
        raise InputError(f"{name} names a file that it does not hold. Export it again.")
    if len(keys) > MAX_FILES:
        raise InputError(f"{name} holds {len(keys):,} files; the limit is {MAX_FILES}.")
    entries = {key: _entry(archive, str(listed[key])) for key in keys}
    limits.check_unpacked(name, sum(entry.file_size for entry in entries.values()))
    for entry in entries.values():
        with archive.open(entry) as stream:
            while stream.read(2**20):  # the checksum is compared at the end
                pass
    return analysis, entries


def _entry(archive: ZipFile, name: str) -> ZipInfo:
    """Find an entry. Only for these two methods does zipfile bound what one read unpacks."""
    entry = archive.getinfo(name)
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise BadZipFile
    return entry


def _json(archive: ZipFile, name: str) -> bytes:
    with archive.open(_entry(archive, name)) as stream:
        return stream.read(saved.MAX_JSON_BYTES)
