"""Sample sheets and annotation tables, joined by label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from cocluster.data.assemble import annotation_values
from cocluster.data.formats.table import Table, TextColumn
from cocluster.data.labels import label_notes, numbered_apart
from cocluster.data.roles import counts_rows, is_row_number
from cocluster.data.wide.model import Wide, transposed
from cocluster.errors import InputError, listing
from cocluster.tensor import Ints, labels_of, mode_names


@dataclass(frozen=True, eq=False)
class Join:
    """The column `key` of a table, and the table's row for each of some labels: -1 where it has none."""

    table: Table
    key: TextColumn
    rows: Ints

    @property
    def n_found(self) -> int:
        """The number of labels that have a row."""
        return int(np.count_nonzero(self.rows >= 0))

    def fields(self) -> list[TextColumn]:
        """Return the other columns. A label that is listed twice must be described alike."""
        fields = [
            c for c in text_columns(self.table) if c is not self.key and not (is_row_number(c) and counts_rows(c))
        ]
        codes = self.key.codes
        first = np.unique(codes, return_index=True)[1][codes]
        is_used = np.isin(codes, codes[self.rows[self.rows >= 0]])
        for field in fields:
            if (clash := is_used & (field.codes != field.codes[first])).any():
                row = int(clash.argmax())
                raise InputError(
                    f"{self.table.name}, rows {self.table.row(int(first[row])):,} and {self.table.row(row):,} both "
                    f"describe {self.key.text_at(row)!r}, but differ in {field.name!r}. Keep one of them."
                )
        return fields


def text_columns(table: Table) -> list[TextColumn]:
    """Return the columns of a table that was read as text."""
    return [column for column in table.columns if isinstance(column, TextColumn)]


def best_match(tables: Sequence[Table], labels: Sequence[str], name: str = "") -> Join:
    """Find the column that holds the most labels. In a tie, that called `name` wins, and then the first."""
    spelled = [_spelled_by_r(label) for label in labels]
    matches = (Join(t, key, _rows(key, labels, spelled)) for t in tables for key in text_columns(t))
    return max(matches, key=lambda match: (match.n_found, match.key.name == name, not is_row_number(match.key)))


def join_samples(wide: Wide, tables: Sequence[Table]) -> tuple[Wide, Join, str | None]:
    """Describe a matrix's samples by a sheet. Those it lacks are left out.

    The samples are its columns or its rows. If they are its rows, the column that names them is returned too.
    """
    row_key = None
    match = best_match(tables, wide.headings.cells().to_list())
    for key in wide.ids[:2] if 2 * match.n_found < len(wide.values) else ():
        by_row = best_match(tables, key.cells().to_list())
        if by_row.n_found > match.n_found and 2 * key.n_distinct > wide.rows.n_rows and not counts_rows(key):
            wide, match, row_key = transposed(wide, key), by_row, key.name
            break
    sheet, name = match.table.name, wide.rows.name
    if not match.n_found:
        raise InputError(
            f"No column of {sheet} holds the names of the samples in {name}, such as "
            f"{listing(wide.headings.cells().to_list(), 3)}. "
            f"Its column {match.key.name!r} holds {listing(match.key.cells().to_list(), 3)}."
        )
    kept = np.flatnonzero(match.rows >= 0)
    fields = [field.take(match.rows[kept]) for field in match.fields()]
    own = [field.take(kept) for field in wide.sheet if field.name not in [new.name for new in fields]]
    only_matrix = wide.headings.cells().filter(match.rows < 0).to_list()
    listed = set(match.key.cells().gather(match.rows[kept]))
    only_sheet = [sample for sample in dict.fromkeys(match.key.cells()) if sample not in listed]
    wide = replace(
        wide, values=[wide.values[n] for n in kept.tolist()], headings=wide.headings.take(kept), sheet=(*fields, *own)
    )
    notes = [f"{sheet}: {note}" for note in match.table.notes]
    for samples, place, other in ((only_matrix, name, sheet), (only_sheet, sheet, name)):
        if samples:
            counted = "1 sample is" if len(samples) == 1 else f"{len(samples):,} samples are"
            notes.append(f"{counted} in {place} but not in {other}, and left out: {listing(samples, 30)}.")
    return wide.noted(*notes), match, row_key


def annotate(x: xr.DataArray, tables: Sequence[Table]) -> xr.DataArray:
    """Add a table's columns to the mode whose labels, or whose annotations, it lists."""
    matches = {
        str(name): best_match(tables, [str(label) for label in coord.values], str(name))
        for name, coord in x.coords.items()
        if coord.ndim == 1 and coord.dtype.kind != "f"
    }
    ranks = {n: (m.n_found > 0 and m.key.name == n, m.n_found / len(m.rows), n in x.dims) for n, m in matches.items()}
    best = max(ranks, key=ranks.__getitem__)
    match, mode = matches[best], str(x[best].dims[0])
    name = match.table.name
    if not match.n_found:
        raise InputError(f"No column of {name} holds labels of any mode: {listing(mode_names(x))}.")
    if rivals := [str(x[n].dims[0]) for n in ranks if ranks[n] == ranks[best] and x[n].dims != (mode,)]:
        raise InputError(f"{name} could describe {listing([mode, *rivals])}. Name its column of labels after one mode.")
    fields, notes = match.fields(), [f"{name}: {note}" for note in match.table.notes]
    names = numbered_apart([*map(str, x.coords), *(field.name for field in fields)])[len(x.coords) :]
    for field, new_name in zip(fields, names, strict=True):
        cells = field.cells().gather(np.maximum(match.rows, 0)).scatter(np.flatnonzero(match.rows < 0), "")
        column = replace(TextColumn.of_texts(new_name, cells), separator=field.separator)
        x = x.assign_coords({new_name: (mode, annotation_values(column)[column.codes])})
        notes += label_notes(new_name, column.texts.to_list())
    if absent := labels_of(x, x.dims.index(mode))[match.rows < 0].tolist():
        notes.append(f"{name} has no row for {len(absent):,} of the labels of {mode!r}: {listing(absent)}.")
    return x.assign_attrs(notes=[*x.attrs.get("notes", ()), *notes])


def _rows(key: TextColumn, labels: Sequence[str], spelled: Sequence[str]) -> Ints:
    """Return the first row that holds each label, as written or, failing that, as R rewrites column names."""
    first = np.unique(key.codes, return_index=True)[1].tolist()
    exact = dict(zip(key.texts.to_list(), first, strict=True))
    exact.pop("", None)
    loose: dict[str, int] = {}
    for text in exact.keys() - set(labels):
        loose[_spelled_by_r(text)] = -1 if _spelled_by_r(text) in loose else exact[text]
    return np.array([exact.get(a, loose.get(b, -1)) for a, b in zip(labels, spelled, strict=True)], np.intp)


def _spelled_by_r(name: str) -> str:
    """Rewrite a name as R's read.csv does in a header.

    >>> _spelled_by_r("1-a")
    'X1.a'
    """
    return ("X" if name[:1].isdigit() else "") + re.sub(r"\W", ".", name)
