"""Sample sheets and annotation tables, joined by label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import xarray as xr

from cocluster.data.build.block import Block, transposed
from cocluster.data.build.sides import annotation_values
from cocluster.data.formats.table import (
    Table,
    TextColumn,
    counts_rows,
    is_row_number,
)
from cocluster.data.labels import label_notes, numbered_apart
from cocluster.data.plan import TablePlan
from cocluster.errors import InputError, listing
from cocluster.tensor import Ints, labels_of

# Programs that count reads name each column after the file that they read.
_ALIGNMENT = re.compile(r"([._]?Aligned\..*)?\.(bam|sam|cram|cel|f(ast)?q|counts?|txt|tsv)(\.gz)?$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Join:
    """The column `key` of a table, and the table's row for each of some labels: -1 where it has none."""

    table: Table
    key: TextColumn
    rows: Ints

    @classmethod
    def of(cls, table: Table, key: TextColumn, labels: Sequence[str]) -> Self:
        """Find the first row that holds each label: as written, as R rewrites it, or as the name of a file."""
        first = np.unique(key.codes, return_index=True)[1].tolist()
        exact = dict(zip(key.texts.to_list(), first, strict=True))
        exact.pop("", None)
        rows = np.array([exact.get(label, -1) for label in labels], np.intp)
        loose: dict[str, int] = {}
        for text in exact.keys() - set(labels):
            loose[_spelled_by_r(text)] = -1 if _spelled_by_r(text) in loose else exact[text]
        for n in np.flatnonzero(rows < 0).tolist() if loose else ():
            rows[n] = next((loose[name] for name in _spellings(labels[n]) if name in loose), -1)
        return cls(table, key, rows)

    @property
    def n_found(self) -> int:
        """The number of labels that have a row."""
        return int(np.count_nonzero(self.rows >= 0))

    def fields(self) -> list[TextColumn]:
        """Return the other columns. A label that is listed twice must be described alike."""
        fields = [c for c in self.table.texts if c is not self.key and not (is_row_number(c) and counts_rows(c))]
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


def join_samples(block: Block, tables: Sequence[Table], plan: TablePlan) -> Block:
    """Describe a matrix's samples by the sheet that the plan names. Those that it lacks are left out."""
    block = transposed(block, plan.row_key) if plan.row_key else block
    table = tables[min(plan.sheet, len(tables) - 1)]
    match = Join.of(table, table.text_column(plan.key or ""), block.headings.cells().to_list())
    sheet, name = table.name, block.rows.name
    kept = np.flatnonzero(match.rows >= 0)
    fields = [field.take(match.rows[kept]) for field in match.fields()]
    own = [field.take(kept) for field in block.fields if field.name not in [new.name for new in fields]]
    only_matrix = block.headings.cells().filter(match.rows < 0).to_list()
    listed = set(match.key.cells().gather(match.rows[kept]))
    only_sheet = [sample for sample in dict.fromkeys(match.key.cells()) if sample not in listed]
    block = replace(block.take(kept), fields=(*fields, *own))
    notes = [f"{sheet}: {note}" for note in match.table.notes]
    for samples, place, other in ((only_matrix, name, sheet), (only_sheet, sheet, name)):
        if samples:
            counted = "1 sample is" if len(samples) == 1 else f"{len(samples):,} samples are"
            notes.append(f"{counted} in {place} but not in {other}, and left out: {listing(samples, 30)}.")
    return block.noted(*notes)


def annotate(x: xr.DataArray, mode: str, match: Join) -> xr.DataArray:
    """Add a table's columns to a mode."""
    name = match.table.name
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


def _spellings(label: str) -> list[str]:
    """Return the names that a label may stand for, the likeliest first.

    >>> _spellings("run/a_1.sorted.bam")
    ['run.a_1.sorted.bam', 'a_1.sorted', 'a_1', 'run']
    """
    names = [label]
    if _ALIGNMENT.search(label):
        *folders, name = re.split(r"[/\\]", _ALIGNMENT.sub("", label))
        names += [name, *(name.rsplit(".", n)[0] for n in range(1, name.count(".") + 1)), *folders[-1:]]
    return [*map(_spelled_by_r, names)]


def _spelled_by_r(name: str) -> str:
    """Rewrite a name as R's read.csv does in a header.

    >>> _spelled_by_r("1-a")
    'X1.a'
    """
    return ("X" if name[:1].isdigit() else "") + re.sub(r"\W", ".", name)
