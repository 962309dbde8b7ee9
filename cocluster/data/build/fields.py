"""All that describes a block's rows and its columns, under names that tell them apart."""

import re
from collections import Counter
from dataclasses import replace

from cocluster.data.build.block import Block
from cocluster.data.build.selection import check_selection, selected
from cocluster.data.formats.table import Table, TextColumn
from cocluster.data.labels import numbered_apart
from cocluster.data.settings import NO_SPLIT, ReadOptions

_PART_NAMES = {
    "time": r"\d[\d.,]* ?(s|min|h|hrs?|hours?|d|days?|wk|weeks?)|(t|day|week) ?\d+",
    "dose": r"\d[\d.,]* ?([pnuµμm]m|[nuµμm]g(/ml)?)",
    "replicate": r"(r|rep|replicate) ?\d+",
}


def with_fields(block: Block, split: str | None, options: ReadOptions) -> Block:
    """Give a block the fields of its columns: the parts of their names, their metadata, and last their whole names.

    The columns that `where` and `bins` leave out are gone. No field has the name of another, or of a column of labels.
    """
    parts = name_parts(block.headings.cells().to_list(), split, 0) if split and split != NO_SPLIT else []
    rows = replace(block.rows, columns=tuple(_row_labels(block.rows, options)))
    are_samples = block.headings.name == "column" and (block.fields or parts)
    fields = [*parts, *block.fields, replace(block.headings, name="sample") if are_samples else block.headings]
    taken = list(dict.fromkeys([*rows.names, *block.rows.names, *block.taken]))
    names = numbered_apart([*taken, *(field.name for field in fields)])[len(taken) :]
    check_selection(rows.name, names, options, block.rows.names if rows.headings else ())
    columns = tuple(replace(field, name=name) for field, name in zip(fields, names, strict=True))
    sheet = selected(Table(rows.name, columns, block.n_columns), options, "samples")
    block = block if sheet.kept is None else replace(block, fields=()).take(sheet.kept)
    return replace(block, rows=rows.noted(*sheet.notes), fields=tuple(sheet.texts))


def _row_labels(table: Table, options: ReadOptions) -> list[TextColumn]:
    """Return the columns of labels, with one that counts the rows if there are none."""
    if not table.columns:
        return [TextColumn.of_texts("row", [str(n + 1) for n in range(table.n_rows)])]
    first, *rest = table.texts
    is_unnamed = first.name.lower().startswith(("unnamed", "...")) or not table.has_header
    is_unnamed &= first.name not in (options.modes or ())
    return [replace(first, name="row") if is_unnamed and "row" not in table.names else first, *rest]


def name_parts(names: list[str], separator: str, min_share: float) -> list[TextColumn]:
    """Split names into their usual number of parts. Spare separators stay in the first, and absent parts are blank."""
    counts = Counter(name.count(separator) for name in names if separator in name)
    if not counts or counts.most_common(1)[0][1] < min_share * len(names) - 1:
        return []
    n_cuts = counts.most_common(1)[0][0]
    pieces = [(name.rsplit(separator, n_cuts) + [""] * n_cuts)[: n_cuts + 1] for name in names]
    parts: dict[str, TextColumn] = {}
    for cells in zip(*pieces, strict=True):
        if len(set(cells)) > 1:
            known = (n for n, pattern in _PART_NAMES.items() if all(re.fullmatch(pattern, c, re.I) for c in cells if c))
            name = next((name for name in known if name not in parts), f"part {len(parts) + 1}")
            parts[name] = TextColumn.of_texts(name, list(cells))
    return list(parts.values())
