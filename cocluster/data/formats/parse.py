"""The first step of reading: from a file, a folder or a table in memory to tables or an array."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from cocluster.data.formats import is_store, open_file, open_store
from cocluster.data.formats.archive import files_in, short_names, unpack
from cocluster.data.formats.frames import pandas_table, polars_table
from cocluster.data.formats.opened import Content, Opened, Slices, check_variable
from cocluster.data.formats.sheets import with_tables
from cocluster.data.formats.table import Table
from cocluster.data.formats.tenx import open_tenx, tenx_files
from cocluster.data.formats.text.file import open_text_file
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError, QuestionError
from cocluster.limits import Limits


def parse(source: Any, options: ReadOptions, limits: Limits, scratch: ExitStack, as_text: bool = False) -> Opened:
    """Open a source of any kind. With `as_text`, every column stays text.

    What must last until the tensor is built, such as an unpacked archive, is entered into `scratch`.
    """
    source = source.to_frame(source.name or "value") if isinstance(source, pd.Series) else source
    if isinstance(source, pd.DataFrame | pl.DataFrame):
        to_table = pandas_table if isinstance(source, pd.DataFrame) else polars_table
        return Opened("DataFrame", (), None, to_table("the DataFrame", source, options, as_text))
    if hasattr(source, "obs") and hasattr(source, "var"):
        from cocluster.data.formats import h5ad

        return h5ad.open_anndata(source, options, limits)
    if not isinstance(source, str | PathLike):
        raise InputError(f"A {type(source).__name__} cannot be read. Give a path, a DataFrame or an AnnData.")
    path = folder = Path(source)
    if is_store(path):
        return open_store(path, options, limits)
    if path.suffix.lower() == ".zip":
        unpack(path, folder := Path(scratch.enter_context(TemporaryDirectory())), limits)
    if folder.is_dir():
        return _open_several(path.name, files_in(path.name, folder), options, limits, as_text)
    return _open_one(path, options, limits, as_text)


def side_tables(source: Any, options: ReadOptions, limits: Limits) -> list[Table]:
    """Open a sample sheet or an annotation table. A workbook gives a table for each of its sheets."""
    plain = ReadOptions(header=True, header_rows=1)
    with ExitStack() as scratch:
        opened = None
        with suppress(QuestionError):
            opened = parse(source, plain, limits, scratch, as_text=True)
        if opened is None or (opened.doubt and options.encoding):  # not Unicode, so perhaps encoded as the data are
            opened = parse(source, plain.replace(encoding=options.encoding), limits, scratch, as_text=True)
    parts = list(opened.content.parts.values()) if isinstance(opened.content, Slices) else [opened.content]
    if tables := [_as_labels(part) for part in parts if isinstance(part, Table)]:
        return tables
    name = Path(source).name if isinstance(source, str | PathLike) else "An AnnData"
    raise InputError(opened.problem or f"{name} is not a table of labels. Save it as CSV.")


def _as_labels(table: Table) -> Table:
    """Keep every column as text, and leave out comments such as the row of types that QIIME 2 writes."""
    table = replace(table, columns=tuple(column.text() for column in table.columns))
    is_comment = table.texts[0].cells().str.contains("^#(q2:| )").to_numpy()
    return table.take(np.flatnonzero(~is_comment)) if is_comment.any() and not is_comment.all() else table


def _open_one(path: Path, options: ReadOptions, limits: Limits, as_text: bool) -> Opened:
    """Open a file that is no archive."""
    opened = open_file(path, options, limits) or open_text_file(path, options, limits, as_text)
    if isinstance(opened.content, dict):
        return with_tables(path.name, opened, opened.content, options, as_text)
    return opened


def _open_several(name: str, paths: list[Path], options: ReadOptions, limits: Limits, as_text: bool) -> Opened:
    """Open the files of a folder: the only one, the three that 10x Genomics writes, or a file a slice."""
    if len(paths) == 1:
        return _open_one(paths[0], options, limits, as_text)
    if three := tenx_files(paths):
        return open_tenx(name, three, limits)
    files = dict(zip(short_names(paths), paths, strict=True))
    check_variable(name, options.variable, list(files), "file")
    parts: dict[str, Content] = {}
    for key in [options.variable] if options.variable else files:
        try:
            opened = _open_one(files[key], options.replace(variable=None), limits, as_text)
            if not isinstance(opened.content, Content):
                raise InputError(f"{files[key].name} holds several sheets or arrays, so it cannot be a slice.")
        except QuestionError:
            raise
        except InputError as error:
            return Opened("Several files", tuple(files), options.variable, None, f"In {name}: {error}")
        parts[key] = opened.content
    content = parts[options.variable] if options.variable else Slices(name, "file", parts)
    return replace(opened, variables=tuple(files), variable=options.variable, content=content)
