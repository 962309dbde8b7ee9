"""What follows from the modes: the order of their labels, and whether the samples in one cell belong together."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from cocluster.data.formats.table import (
    Table,
    TextColumn,
    count_combinations,
)
from cocluster.data.labels import are_stages, in_calendar, natural_order
from cocluster.data.plan import Field, Revision, TablePlan
from cocluster.data.settings import ReadOptions
from cocluster.errors import QuestionError, listing

MIN_CELLS = 10
_MAX_STAGES, _N_SAMPLED_ROWS = 50, 100_000
_SUBJECT = re.compile(r"subject|donor|patient|participant|individual|host|animal|mouse|infant|child", re.IGNORECASE)
# A column describes a subject if this share of the samples have the entry that is usual for theirs.
_MIN_AGREEMENT = 0.9
_MAX_KINDS = 12


def with_groups(plan: TablePlan, table: Table, fields: Sequence[Field], options: ReadOptions) -> TablePlan:
    """Look at the modes that some `fields` of a table of rows or of samples give."""
    renamed = dict(plan.renamed)
    modes = [table.text_column(field.name) for field in fields if field.role == "mode"]
    for mode in modes:
        if (name := renamed.get(mode.name, mode.name)) not in plan.listed:
            plan = _with_order(plan, mode, name)
    if not plan.aggregate or set(plan.listed) & {renamed.get(mode.name, mode.name) for mode in modes}:
        return plan
    if plan.are_cells:
        sizes = _frame(modes).group_by(pl.all()).len()["len"].to_numpy()
        # Bulk samples are saved in the formats of single cells too.
        return plan.replace(min_samples=options.min_samples or (MIN_CELLS if np.median(sizes) >= MIN_CELLS else 1))
    if not options.pool and count_combinations(modes) < table.n_rows:
        unused = {field.name for field in fields if field.role == "unused"} - {*options.ignore, *options.labels}
        for subject in (mode for mode in modes if _SUBJECT.search(mode.name) or _is_described(mode, table, fields)):
            for column in (column for column in table.texts if column.name in unused):
                _check_agreement(column, subject, modes)
    return plan


def _with_order(plan: TablePlan, mode: TextColumn, name: str) -> TablePlan:
    """Keep the file's order for the stages of a study, and for dates whose days and months only it tells apart."""
    labels = mode.texts.to_list()
    readings = [sorted(range(len(labels)), key=times.__getitem__) for times in in_calendar(labels)]
    is_open = any(order != readings[0] for order in readings)
    if not is_open and (readings or len(labels) > _MAX_STAGES):
        return plan
    met = mode.as_met()
    if is_open and met not in readings:
        return plan.noted(
            f"In {name!r}, dates such as {labels[0]!r} were sorted with the day first. Write 2025-12-31 if not."
        )
    # In a file that has an order, nearly every change of label is a step forward or a new start.
    ranks = np.argsort(met)[mode.codes[:_N_SAMPLED_ROWS]]
    is_kept = is_open or (
        are_stages([labels[n] for n in met]) and np.mean((np.diff(ranks) >= 0) | (ranks[1:] == 0)) > 0.9
    )
    if not is_kept or met == natural_order(labels):
        return plan
    note = Revision(f"The labels of {name!r} keep the file's order: {listing([labels[n] for n in met], 4)}.")
    return plan.replace(unsorted=(*plan.unsorted, name)).noted(note)


def _is_described(mode: TextColumn, table: Table, fields: Sequence[Field]) -> bool:
    """Tell whether a mode's labels fall into a few groups, as subjects do into sexes or treatments."""
    columns = (table.text_column(field.name) for field in fields if field.role == "annotation")
    return any(3 * c.n_distinct <= mode.n_distinct and c.per_label(mode) is not None for c in columns)


def _frame(columns: Sequence[TextColumn]) -> pl.DataFrame:
    return pl.DataFrame({f"key {n}": column.codes for n, column in enumerate(columns)})


def _check_agreement(column: TextColumn, subject: TextColumn, modes: Sequence[TextColumn]) -> None:
    """Ask if the samples of one cell differ in a column that has, as a rule, one entry for each subject."""
    if not 1 < column.n_distinct <= _MAX_KINDS:
        return
    rows = np.flatnonzero((column.texts != "").to_numpy()[column.codes])
    keys, known = _frame(modes)[rows].columns, _frame(modes)[rows].with_columns(kind=column.codes[rows], row=rows)
    own = keys[modes.index(subject)]
    usual = known.group_by(own, "kind").len().group_by(own).agg(pl.col("len").max())
    mixed = known.filter(pl.col("kind").n_unique().over(keys) > 1)
    if (
        len(mixed)
        and usual["len"].sum() >= _MIN_AGREEMENT * len(rows)
        and len(rows) >= 3 * len(usual)
        and len(usual) > 2
    ):
        row, kinds = mixed["row"][0], column.texts.gather(mixed["kind"].unique().sort()).to_list()
        cell = ", ".join(f"{mode.name} = {mode.text_at(row)[:60]!r}" for mode in modes)
        raise QuestionError(
            f"Replicates differ in {column.name!r} ({listing(kinds)}), which "
            f"otherwise describes {subject.name!r}, as at {cell} ({mixed.n_unique(keys):,} such in all). "
            "Keep only the samples of one kind, make "
            f"{column.name!r} a mode, or choose to pool them.",
            "where",
        )
