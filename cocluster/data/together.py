"""What several files are to each other."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import xarray as xr

from cocluster.data.formats.matrix import Matrix
from cocluster.data.formats.opened import Slices
from cocluster.data.formats.parse import parse, side_tables
from cocluster.data.formats.table import Table
from cocluster.data.formats.tenx import open_tenx, tenx_files
from cocluster.data.guess.design import crossed_fields
from cocluster.data.guess.keys import best_match
from cocluster.data.guess.long import holds_numbers
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError, QuestionError, listing
from cocluster.limits import Limits
from cocluster.tensor import labels_of

_MAX_LABELS = 5000


@dataclass(frozen=True)
class Together:
    """The part that each file plays. Several files of `data` are read as a folder or a zip of them."""

    data: tuple[Path, ...]
    samples: Path | None = None
    annotations: tuple[Path, ...] = ()
    gene_sets: Path | None = None


@dataclass(frozen=True)
class _Outline:
    """A file's size, the names of its columns, its rows' labels, and whether its format says that it holds values."""

    n_values: int
    shape: tuple[int, ...]
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    is_data: bool


def sort_files(paths: Sequence[Path], limits: Limits) -> Together:
    """Tell the data, which may be a file a slice, from a sample sheet, annotation tables and gene sets.

    Raises
    ------
    InputError
        If a file is unreadable, or has nothing to do with the others.
    """
    gene_sets = [path for path in paths if path.name.lower().removesuffix(".gz").endswith(".gmt")]
    if len(gene_sets) > 1:
        raise InputError(f"One file of gene sets is used at a time. Choose among {_names(gene_sets)}.")
    rest, sets = [path for path in paths if path not in gene_sets], next(iter(gene_sets), None)
    data = tenx_files(rest)
    if len(rest) < 2 or len(data) == len(rest):
        return Together(tuple(rest), gene_sets=sets)
    if data:
        main = _outline(open_tenx(data[0].name, data, limits).content)
    else:
        outlines = {path: _outline(_content(path, limits)) for path in rest}
        main = max(outlines.values(), key=lambda outline: (outline.is_data, outline.n_values))
        data = [path for path, outline in outlines.items() if outline is main or _are_alike(main, outline)]
    sheets, annotations = list[Path](), list[Path]()
    for path in (path for path in rest if path not in data):
        (sheets if _is_sheet(path, data, main, limits) else annotations).append(path)
    if len(sheets) > 1:
        raise InputError(f"{_names(sheets)} each describe the samples of {data[0].name}. Join them, or choose one.")
    return Together(tuple(data), next(iter(sheets), None), tuple(annotations), sets)


def _content(path: Path, limits: Limits) -> object:
    """Open a file. A question about it is left for when its part is known."""
    with ExitStack() as scratch:
        try:
            return parse(path, ReadOptions(), limits, scratch).content
        except QuestionError:
            return parse(path, ReadOptions(header=True, header_rows=1), limits, scratch).content


def _outline(content: object) -> _Outline:
    if isinstance(content, Slices):
        return max(map(_outline, content.parts.values()), key=lambda outline: outline.n_values)
    if isinstance(content, Table):
        n_values = content.n_rows * sum(map(holds_numbers, content.columns))
        rows = [column.texts.head(_MAX_LABELS).to_list() for column in content.texts[:8] if not holds_numbers(column)]
        rows = rows or [column.texts.head(_MAX_LABELS).to_list() for column in content.texts[:1]]
        return _Outline(n_values, (content.n_rows, len(content.columns)), content.names, rows, content.is_keyed)
    if isinstance(content, Matrix):
        shape = len(content.features), len(content.samples)
        return _Outline(shape[0] * shape[1], shape, [*content.samples[:_MAX_LABELS]], [content.features], True)
    if isinstance(content, xr.DataArray):
        labels = [labels_of(content, mode)[:_MAX_LABELS].tolist() for mode in range(content.ndim)]
        return _Outline(content.size, content.shape, labels.pop() if content.ndim == 2 else [], labels, True)
    return _Outline(0, (), [], [], True)  # it holds several arrays


def _are_alike(main: _Outline, other: _Outline) -> bool:
    """Tell whether two files could be slices of one tensor."""
    n_shared = len(set(main.columns) & set(other.columns))
    has_same_form = (main.shape, main.n_values) == (other.shape, other.n_values)
    return other.n_values > 0 and (has_same_form or 3 * n_shared > 2 * max(len(main.columns), len(other.columns)))


def _is_sheet(path: Path, data: Sequence[Path], main: _Outline, limits: Limits) -> bool:
    """Tell a table of samples from one of annotations, by what it lists. Samples that are rows have a design."""
    tables = side_tables(path, ReadOptions(), limits)
    by_column = best_match(tables, main.columns)
    by_row = max((best_match(tables, labels) for labels in main.rows), key=lambda m: m.n_found, default=by_column)
    if not (by_column.n_found or by_row.n_found):
        raise InputError(
            f"{path.name} lists neither the samples nor the rows of {_names(data)}, and is no slice like it."
        )
    if by_column.n_found * len(by_row.rows) >= by_row.n_found * len(by_column.rows):
        return True
    may_be_samples = not main.is_data and len(by_row.rows) < max(main.shape) and len(main.rows) <= 2
    return may_be_samples and bool(crossed_fields(by_row.table.texts, is_aggregated=False))


def _names(paths: Sequence[Path]) -> str:
    return listing([path.name for path in paths])
