"""The columns by which sample sheets and annotation tables are joined."""

from collections.abc import Sequence

import xarray as xr

from cocluster.data.build.block import Block, Unloaded
from cocluster.data.build.joins import Join
from cocluster.data.formats.table import (
    Table,
    counts_rows,
    is_row_number,
)
from cocluster.data.plan import TablePlan
from cocluster.errors import InputError, listing
from cocluster.tensor import mode_names


def best_match(tables: Sequence[Table], labels: Sequence[str], name: str = "") -> Join:
    """Find the column that holds the most labels. In a tie, that called `name` wins, and then the first."""
    matches = (Join.of(table, key, labels) for table in tables for key in table.texts)
    return max(matches, key=lambda match: (match.n_found, match.key.name == name, not is_row_number(match.key)))


def with_keys(plan: TablePlan, block: Block, tables: Sequence[Table]) -> TablePlan:
    """Find the column of a sheet that names a matrix's samples, which are its columns or its rows."""
    samples, row_key = block.headings.cells().to_list(), None
    match = best_match(tables, samples)
    may_be_rows = 2 * match.n_found < block.n_columns and not isinstance(block.values, Unloaded)
    for key in block.rows.texts[:2] if may_be_rows else ():
        by_row = best_match(tables, key.cells().to_list())
        if by_row.n_found > match.n_found and 2 * key.n_distinct > block.rows.n_rows and not counts_rows(key):
            match, row_key = by_row, key.name
            break
    if not match.n_found:
        raise InputError(
            f"No column of {match.table.name} holds the names of the samples in {block.rows.name}, such as "
            f"{listing(samples, 3)}. Its column {match.key.name!r} holds {listing(match.key.cells().to_list(), 3)}."
        )
    return plan.replace(sheet=tables.index(match.table), key=match.key.name, row_key=row_key)


def described_by(x: xr.DataArray, tables: Sequence[Table]) -> tuple[str, Join]:
    """Find the mode whose labels, or whose annotations, a table lists."""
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
    return mode, match
