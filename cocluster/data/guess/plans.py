"""The whole guess, step by step. Each step adds to the plan, so a question leaves all that was found before it."""

from collections.abc import Iterator, Sequence

import xarray as xr

from cocluster.data.build.block import narrowed, wide_block
from cocluster.data.build.fields import with_fields
from cocluster.data.build.joins import join_samples
from cocluster.data.build.slices import slice_options
from cocluster.data.build.tensor import block_of, for_samples
from cocluster.data.formats.opened import Content, Slices
from cocluster.data.formats.table import (
    Column,
    Table,
    TextColumn,
)
from cocluster.data.guess.columns import doubt_notes, is_long, split_columns
from cocluster.data.guess.design import guess_split
from cocluster.data.guess.groups import with_groups
from cocluster.data.guess.keys import with_keys
from cocluster.data.guess.long import guess_roles
from cocluster.data.guess.margins import with_margins
from cocluster.data.guess.sides import with_modes, with_roles
from cocluster.data.plan import Field, Plan, TablePlan
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits


def guess(
    name: str, content: Content | Slices, sheets: Sequence[Table], options: ReadOptions, limits: Limits
) -> tuple[Plan, InputError | None]:
    """Return the plan for some content, as far as it goes, and the question or the fault at which it stopped."""
    parts = list(content.parts.values()) if isinstance(content, Slices) else [content]
    inner = slice_options(content, options) if isinstance(content, Slices) else options
    plans, problem = [], None
    try:
        for part in parts:
            plans.append(TablePlan())
            for step in _steps(name, part, sheets, inner, limits):
                plans[-1] = step
    except InputError as error:
        problem = error
    plan = Plan.of(tables=plans if len(set(plans)) > 1 else plans[:1])
    if isinstance(first := parts[0], Table) and all(
        isinstance(p, Table) and (p.has_header, p.n_header_rows) == (first.has_header, first.n_header_rows)
        for p in parts
    ):
        plan = plan.replace(header=first.has_header, header_rows=first.n_header_rows)
    return plan, problem


def _steps(
    name: str, content: Content, sheets: Sequence[Table], options: ReadOptions, limits: Limits
) -> Iterator[TablePlan]:
    """Yield ever fuller plans for one table, matrix or array."""
    plan = TablePlan(aggregate=options.aggregate, min_samples=options.min_samples or 1)
    if isinstance(content, xr.DataArray):
        if not sheets:
            return
        options = options.replace(modes=None)  # they name the array's own
    elif isinstance(content, Table):
        for plan in _table_steps(plan, narrowed(content, options), sheets, options):  # noqa: B020
            yield plan
        if plan.layout == "long" and not sheets:
            return
    else:
        plan = plan.replace(layout="matrix", are_cells=content.are_cells, aggregate=plan.aggregate or content.aggregate)
        yield plan
    block = block_of(name, content, plan, options, limits)
    if sheets:
        yield (plan := with_keys(plan, block, sheets))
        block = join_samples(block, sheets, plan)
    if options.split or not (block.fields or plan.are_cells):
        yield (plan := plan.replace(split=guess_split(block.headings, options.split)))
    # The fields are listed before `where` and `bins`, so that a mistake in those leaves them on offer.
    whole = with_fields(block, plan.split, options.replace(where=(), bins=()))
    n_parts = len(whole.fields) - len(block.fields) - 1
    headings = [*(field.name for field in whole.fields[:n_parts]), *(field.name for field in block.fields), ""]
    rows, columns = _fields(whole.rows.columns, block.rows.names or [""]), _fields(whole.fields, headings)
    yield (plan := plan.replace(rows=rows, columns=columns))
    block = with_fields(block, plan.split, for_samples(content, options))
    yield (plan := with_modes(plan, block, n_parts, options.replace(aggregate=plan.aggregate)))
    if plan.layout == "long" and plan.aggregate == "count":  # the rows of each sample have been counted
        plan = plan.replace(aggregate="sum")
    plan = with_groups(plan, block.rows, plan.rows, options)
    yield with_groups(plan, Table(name, block.fields, block.n_columns), plan.columns, options)


def _table_steps(plan: TablePlan, table: Table, sheets: Sequence[Table], options: ReadOptions) -> Iterator[TablePlan]:
    """Yield a table's layout, and then which of its columns and rows hold values."""
    is_fixed = table.is_keyed or bool(table.about)
    is_listing = not is_fixed and (options.layout == "long" or (bool(options.value) and options.layout != "wide"))
    if not is_listing:
        samples = {text for sheet in sheets for column in sheet.texts for text in column.texts}
        ids, measured = split_columns(table, options, samples)
        if is_fixed or options.layout == "wide" or not is_long(table, ids, measured, options):
            plan = plan.replace(layout="matrix" if is_fixed else "wide", labels=[column.name for column in ids])
            yield (plan := plan.noted(*([] if is_fixed else doubt_notes(ids, measured, options))))
            yield plan if table.is_keyed else with_margins(plan, wide_block(table, plan.labels, options))
            return
    yield (plan := plan.replace(layout="long", rows=_fields(table.texts, [column.name for column in table.texts])))
    modes, value = guess_roles(table, options.replace(modes=None) if sheets else options)
    others, names = [column for column in table.columns if column is not value], [mode.name for mode in modes]
    rows = with_roles(_fields(others, [column.name for column in others]), others, modes)
    yield (plan := plan.replace(value=value and value.name, rows=rows, **{"listing" if sheets else "modes": names}))
    yield plan if sheets else with_groups(plan, table, rows, options)


def _fields(columns: Sequence[Column], headings: Sequence[str]) -> list[Field]:
    """List columns that have no role yet."""
    return [
        Field(heading=heading, name=column.name, varies=isinstance(column, TextColumn) and column.n_distinct > 1)
        for column, heading in zip(columns, headings, strict=True)
    ]
