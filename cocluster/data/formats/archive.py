"""Zip archives and folders."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from cocluster.data.labels import natural_order, numbered_apart
from cocluster.errors import InputError
from cocluster.limits import Limits

MAX_FILES = 2_000


def unpack(path: Path, folder: Path, limits: Limits) -> None:
    """Unpack an archive that is within the limits."""
    with path.open("rb") as stream:
        try:
            with ZipFile(stream) as archive:
                _check_count(path.name, len(archive.infolist()))
                limits.check_unpacked(path.name, sum(member.file_size for member in archive.infolist()))
                archive.extractall(folder)
        except (BadZipFile, EOFError, zlib.error, RuntimeError, OSError):
            raise InputError(f"{path.name} cannot be unpacked: it is damaged, cut short or has a password.") from None


def packed(source: Path, folder: Path, limits: Limits) -> Path:
    """Put the files below `source` in a zip in `folder`, so that a bundle can hold them as one."""
    paths = files_in(source.name, source)
    limits.check_unpacked(source.name, sum(path.stat().st_size for path in paths))
    with ZipFile(target := folder / f"{source.name}.zip", "w", strict_timestamps=False) as archive:
        for path in paths:
            archive.write(path, path.relative_to(source))
    return target


def files_in(name: str, folder: Path) -> list[Path]:
    """List the files below a folder, without those that systems hide there and without remarks."""
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    hidden = (".", "__macosx", "~$", "thumbs.db", "desktop.ini", "readme", "license")
    paths = [folder / path for path in found if not any(part.lower().startswith(hidden) for part in path.parts)]
    _check_count(name, len(paths))
    if not paths:
        raise InputError(f"{name} holds no files.")
    return [paths[n] for n in natural_order([*map(str, paths)])]


def short_names(paths: Sequence[Path]) -> list[str]:
    """Name files without their endings or, if all have one name, by their folders.

    >>> short_names([Path("a/2h.csv.gz"), Path("a/0.5h.csv")]), short_names([Path("a/x.csv"), Path("b/x.csv")])
    (['2h', '0.5h'], ['a', 'b'])
    """
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    return numbered_apart(stems if len(set(stems)) > 1 else [path.parent.name for path in paths])


def _check_count(name: str, n_files: int) -> None:
    if n_files > MAX_FILES:
        raise InputError(f"{name} holds {n_files:,} files; at most {MAX_FILES:,} are read together.")
