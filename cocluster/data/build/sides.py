"""The modes that a block's rows make, and those that its columns make."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cocluster.data.build.block import Block
from cocluster.data.formats.table import (
    Column,
    Table,
    TextColumn,
    described_mode,
    volume,
)
from cocluster.data.labels import in_calendar, label_notes, listed_order, look_alikes, natural_order, numbered_apart
from cocluster.data.plan import Field, Revision, TablePlan
from cocluster.errors import InputError, listing
from cocluster.tensor import Ints

NO_LABEL = "(none)"
# In a sparser table, two labels may well never meet by chance.
_MAX_CELLS_PER_ROW = 3
_CODE = r"^0\d|^\d+[eE]\d+$|^\d{16}"


@dataclass(frozen=True, eq=False)
class Side:
    """The modes of `length` rows or columns, the columns that describe a mode, and those that are not used."""

    length: int
    modes: list[TextColumn]
    annotations: list[TextColumn]
    unused: list[Column]
    plan: TablePlan
    notes: list[str]

    @cached_property
    def orders(self) -> list[list[int]]:
        """The codes of each mode's labels, in the order of the tensor."""
        return [self._order(mode) for mode in self.modes]

    @cached_property
    def positions(self) -> Ints:
        """The flat position of each row or column among the combinations of labels."""
        dtype = np.min_scalar_type(volume(self.modes))
        positions = np.zeros(self.length, dtype)
        for mode, order in zip(self.modes, self.orders, strict=True):
            positions *= mode.n_distinct
            positions += np.argsort(order).astype(dtype)[mode.codes]
        return positions

    @cached_property
    def is_given(self) -> NDArray[np.bool_]:
        """Whether each combination of labels occurs."""
        seen = np.zeros(volume(self.modes), bool)
        seen[self.positions] = True
        return seen

    @cached_property
    def n_given(self) -> int:
        """The number of combinations that occur."""
        return int(np.count_nonzero(self.is_given))

    @property
    def repeats(self) -> bool:
        """Whether some combination occurs twice."""
        return self.n_given < self.length

    def coordinates(self, notes: list[str]) -> dict[str, tuple[str, NDArray[Any]]]:
        """Return the labels of the modes, and their annotations. Doubts are added to `notes`."""
        orders = dict(zip(self.modes, self.orders, strict=True))
        coords = {mode.name: (mode.name, mode.texts.gather(order).to_numpy()) for mode, order in orders.items()}
        for column in self.annotations:
            if mode := described_mode(column, self.modes):
                codes = np.asarray(column.per_label(mode))[orders[mode]]
                coords[column.name] = (mode.name, annotation_values(column)[codes])
        for name, (_, labels) in coords.items():
            if labels.dtype == object:
                notes += label_notes(name, list(dict.fromkeys(labels)))
        return coords

    def _order(self, mode: TextColumn) -> list[int]:
        if mode.name in self.plan.listed:
            return mode.codes[listed_order(mode.cells().to_list())].tolist()
        if mode.name in self.plan.unsorted:
            return mode.as_met()
        labels = mode.texts.to_list()
        order = natural_order(labels)
        if order != sorted(order) and (in_calendar(labels) or mode.texts.str.contains(r"\d,\d{3}\D").any()):
            self.notes.append(
                Revision(f"The labels of {mode.name!r} are in order: {listing([labels[n] for n in order], 3)}.")
            )
        return order


def sides_of(block: Block, plan: TablePlan) -> tuple[Side, Side]:
    """Give a block's labels and fields the roles that the plan has for them."""
    fields = Table(block.rows.name, block.fields, block.n_columns)
    return _side(block.rows, plan.rows, plan, "rows"), _side(fields, plan.columns, plan, "columns")


def _side(table: Table, fields: Sequence[Field], plan: TablePlan, what: str) -> Side:
    """Label a side. A listed mode has a label for every row or column, even where they repeat."""
    renamed, notes = dict(plan.renamed), list[str]()
    chosen = {renamed.get(field.name, field.name): field.name for field in fields if field.role == "mode"}
    modes = [replace(table.text_column(chosen[name]), name=name) for name in plan.modes if name in chosen]
    annotations = [table.text_column(field.name) for field in fields if field.role == "annotation"]
    unused = [table.column(field.name) for field in fields if field.role == "unused" and field.name in table.names]
    for n, mode in enumerate(modes):
        if what == "rows":
            _check_labels(table, mode)
        modes[n] = mode = _without_blanks(mode, notes)
        if mode.name in plan.listed and mode.n_distinct < table.n_rows:
            repeated = listing(mode.texts.filter(mode.counts > 1).to_list())
            notes.append(f"Several {what} share a name, and are kept apart by numbering them: {repeated}.")
            annotations.insert(0, replace(mode, name=f"{mode.name} name"))
            modes[n] = TextColumn.of_texts(mode.name, numbered_apart(mode.cells().to_list()))
    return Side(table.n_rows, modes, annotations, unused, plan, notes)


def check_spellings(block: Block, rows: Side, columns: Side) -> None:
    """Refuse a label that is spelled in two ways."""
    for mode in rows.modes if len(rows.modes) > 1 and volume(rows.modes) < _MAX_CELLS_PER_ROW * rows.length else ():
        _check_spelling(block.rows, mode, [other for other in rows.modes if other is not mode])
    for mode in (mode for mode in columns.modes if mode.n_distinct < columns.length):
        _check_sample_spelling(block, mode)


def annotation_values(column: TextColumn) -> NDArray[Any]:
    """Return what each text of a column stands for: numbers if all are, and none is a code such as 007 or 1e5."""
    if column.number_share == 1 and not column.texts.str.contains(_CODE).any():
        numbers = replace(column, codes=np.arange(column.n_distinct)).numbers()
        if not numbers.strays and not numbers.unclear and not np.isinf(numbers.values).any():
            return numbers.values.astype(np.int64) if (numbers.values % 1 == 0).all() else numbers.values
    return column.texts.to_numpy()


def _check_labels(table: Table, mode: TextColumn) -> None:
    """Refuse a row that has no label, since its value has no place."""
    if (blank := mode.texts.index_of("")) is not None:
        place = table.place(int((mode.codes == blank).argmax()), mode.name)
        raise InputError(f"{place}: the label is blank. Fill it in, or delete the row if it is a total or a remark.")


def _check_spelling(table: Table, mode: TextColumn, others: list[TextColumn]) -> None:
    """Refuse labels that look alike and only fill each other's gaps: they are one label, spelled in several ways."""
    labels = mode.texts.to_list()
    groups = look_alikes(labels)
    if not groups:
        return
    group_of = np.full(mode.n_distinct, -1, np.int32)
    for number, group in enumerate(groups):
        group_of[group] = number
    rows = np.flatnonzero(group_of[mode.codes] >= 0)
    keys = [group_of[mode.codes[rows]], *(other.codes[rows] for other in others)]
    spelled = pl.DataFrame({f"key {n}": key for n, key in enumerate(keys)} | {"label": mode.codes[rows]}).unique()
    meeting = set(spelled.filter(spelled.drop("label").is_duplicated())["key 0"])
    for group in (group for number, group in enumerate(groups) if number not in meeting):
        rarest = min(group, key=lambda code: mode.counts[code])
        raise InputError(
            f"{table.place(int((mode.codes == rarest).argmax()), mode.name)}: {listing([labels[i] for i in group])} "
            "seem to be one label. Spell it the same way in every row."
        )


def _check_sample_spelling(block: Block, mode: TextColumn) -> None:
    """Refuse look-alike labels of samples that are unequally common, as a slip of the hand leaves them."""
    labels = mode.texts.to_list()
    for group in (group for group in look_alikes(labels) if len(set(mode.counts[group])) > 1):
        rarest = min(group, key=lambda code: mode.counts[code])
        sample = block.headings.text_at(int((mode.codes == rarest).argmax()))
        raise InputError(
            f"In {mode.name!r} of sample {sample!r}: {listing([labels[code] for code in group])} seem to be one label. "
            "Spell it the same way for every sample."
        )


def _without_blanks(mode: TextColumn, notes: list[str]) -> TextColumn:
    """Keep samples that have no label, such as controls without a dose, under a label of their own."""
    if (blank := mode.texts.index_of("")) is None:
        return mode
    n_blank = mode.counts[blank]
    samples = "1 sample has" if n_blank == 1 else f"{n_blank:,} samples have"
    notes.append(f"{samples} no {mode.name!r}, and the label {NO_LABEL!r} stands in for it.")
    return TextColumn.of_texts(mode.name, mode.cells().replace("", NO_LABEL))
