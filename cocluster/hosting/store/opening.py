"""From uploads that are not one data file to those that are: a bundle, and several files that came together.

Each function returns the actions with which the page then opens them.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from cocluster.data.together import sort_files
from cocluster.errors import InputError
from cocluster.export.bundle import unpack
from cocluster.hosting.config import Config
from cocluster.hosting.store import disk
from cocluster.hosting.store.library import Library
from cocluster.hosting.store.results import ResultStore
from cocluster.hosting.store.uploads import safe_name


def open_bundle(config: Config, library: Library, store: ResultStore, key: str) -> list[list[Any]]:
    """Replace a bundle with its files and its analysis."""
    with ExitStack() as stack:
        stack.callback(library.delete_file, key)

        def reserve(n_bytes: int) -> None:
            disk.require_room(config, n_bytes, config.min_free_bytes)
            stack.enter_context(library.quota.reserved(n_bytes))

        analysis = unpack(library.files()[key], library.add_upload, config, reserve, store.of)
    library.save(saved := disk.new_key(), analysis)
    return [["saved", saved]]


def open_together(config: Config, library: Library, keys: Sequence[str]) -> list[list[Any]]:
    """Give each file its part. Those that hold the data become one zip. If they make no sense, none is kept."""
    key_of = {path: key for key, path in library.files().items() if key in keys}
    spent = [*key_of]
    try:
        parts = sort_files(sorted(key_of, key=lambda path: path.name), config)
        data = key_of[parts.data[0]] if len(parts.data) == 1 else _zipped(config, library, parts.data)
        spent = [*parts.data] * (len(parts.data) > 1)
    finally:
        for path in spent:
            library.delete_file(key_of[path])
    actions = [["upload", data, parts.samples and key_of[parts.samples], [key_of[path] for path in parts.annotations]]]
    return actions + [["add_gene_sets", key_of[path]] for path in [parts.gene_sets] if path]


def _zipped(config: Config, library: Library, paths: Sequence[Path]) -> str:
    names = [path.name for path in paths]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two of the files are called {twice[0]}. A slice goes by its file's name, so rename one.")
    n_bytes, name = sum(map(disk.size_of, paths)), safe_name(f"{paths[0].stem[:100]} and {len(paths) - 1} more.zip")
    disk.require_room(config, n_bytes, config.min_free_bytes)
    with library.quota.reserved(n_bytes) as folder:
        with disk.durable(folder / name) as file, ZipFile(file, "w", strict_timestamps=False) as archive:
            for path in paths:
                archive.write(path, path.name)
        return library.add_folder(folder)
