"""From a file's content to its tensor, by a plan."""

from collections.abc import Sequence
from dataclasses import replace

import xarray as xr

from cocluster.data.build.block import (
    Block,
    array_block,
    long_block,
    matrix_block,
    narrowed,
    wide_block,
    without_margins,
)
from cocluster.data.build.fields import with_fields
from cocluster.data.build.fold import fold
from cocluster.data.build.joins import join_samples
from cocluster.data.build.selection import check_selection
from cocluster.data.build.slices import slice_options, stacked
from cocluster.data.formats.matrix import Matrix
from cocluster.data.formats.opened import Content, Slices
from cocluster.data.formats.table import Table
from cocluster.data.plan import Field, Plan, TablePlan
from cocluster.data.settings import ReadOptions
from cocluster.limits import Limits


def build(
    name: str, content: Content | Slices, sheets: Sequence[Table], plan: Plan, options: ReadOptions, limits: Limits
) -> xr.DataArray:
    """Make the tensor of the file called `name`. `sheets` are the tables among which its sample sheet is."""
    if isinstance(content, Slices):
        inner, plans = slice_options(content, options), plan.tables * len(content.parts)
        parts = zip(content.parts.items(), plans, strict=False)
        tensors = {key: build(name, part, sheets, Plan(tables=(own,)), inner, limits) for (key, part), own in parts}
        return stacked(content, tensors, options, limits)
    table_plan = plan.tables[0]
    if isinstance(content, xr.DataArray) and not sheets:
        check_selection(name, [], options)
        return content
    if isinstance(content, Table) and table_plan.layout == "long" and not sheets:
        check_selection(name, content.names, options)
        return fold(long_block(narrowed(content, options), table_plan.value, options), table_plan, options, limits)
    block = block_of(name, content, table_plan, options, limits)
    block = join_samples(block, sheets, table_plan) if sheets else block
    return fold(with_fields(block, table_plan.split, for_samples(content, options)), table_plan, options, limits)


def block_of(name: str, content: Content, plan: TablePlan, options: ReadOptions, limits: Limits) -> Block:
    """Return the matrix that some content holds, before any sample sheet is joined."""
    if isinstance(content, xr.DataArray):
        return array_block(name, content)
    if isinstance(content, Matrix):
        block = matrix_block(content)
        return replace(block, rows=block.rows.without(options.ignore), taken=block.rows.names)
    table = narrowed(content, options)
    if plan.layout == "long":
        roles = [Field(heading=n, name=n, role="mode" if n in plan.listing else "annotation") for n in table.names]
        rows = [role for role in roles if role.name != plan.value and table.column(role.name) in table.texts]
        inner = TablePlan.of(rows=rows, modes=plan.listing, aggregate=options.aggregate)
        x = fold(long_block(table, plan.value, options), inner, options, limits)
        return replace(array_block(name, x), taken=[plan.value or ""])
    block = without_margins(wide_block(table, plan.labels, options), plan)
    # Columns that are left out keep their names taken, so that leaving one out does not touch its namesake.
    return replace(block, taken=[name for name in options.ignore if name in content.names])


def for_samples(content: Content, options: ReadOptions) -> ReadOptions:
    """Leave out of `where` and `bins` what has been applied to a table's own columns."""
    own = content.names if isinstance(content, Table) else []
    return options.replace(
        **{key: [pair for pair in getattr(options, key) if pair[0] not in own] for key in ("where", "bins")}
    )
