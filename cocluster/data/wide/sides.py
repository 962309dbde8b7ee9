"""The modes that a wide table's rows make, and those that its columns make."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from cocluster.data.formats.table import TextColumn
from cocluster.data.labels import listed_order, natural_order, numbered_apart
from cocluster.data.reading_log import QuestionError, ReadingLog
from cocluster.data.roles import count_combinations, counts_rows, find_design, is_row_number
from cocluster.data.settings import ReadOptions
from cocluster.data.wide.design import crossed_fields, is_replicate, name_parts
from cocluster.data.wide.model import Wide
from cocluster.errors import listing
from cocluster.tensor import MAX_ORDER

NO_LABEL = "(none)"


@dataclass(frozen=True, eq=False)
class Side:
    """The modes of the rows or of the columns, the order of each mode's labels, and the fields that are left."""

    modes: list[TextColumn]
    orders: dict[str, list[int]]
    others: list[TextColumn]
    notes: list[str]


def find_sides(wide: Wide, options: ReadOptions, found: ReadingLog) -> tuple[Side, Side, list[str]]:
    """Complete the analyst's choices. Return the side of the rows, that of the columns, and all modes in order."""
    parts, split = name_parts(wide.headings, options.split) if options.split or not wide.sheet else ([], None)
    if split and wide.rows.has_header:
        found.offer("split", split, {} if split in "none _-:|./" else {split: f"At {split}"})
    ids = _row_labels(wide, options)
    whole = replace(wide.headings, name="sample" if wide.sheet or parts else "column")
    # Columns that are left out keep their names taken, so that leaving one out does not touch its namesake.
    own = () if wide.is_keyed else found.offers.get("ignore", ((), {}))[1]
    taken = [*(column.name for column in (*ids, *wide.ids)), *(name for name in options.ignore if name in own)]
    fields = _named_apart([*parts, *wide.sheet, whole], list(dict.fromkeys(taken)))
    parts, whole = fields[: len(parts)], fields[-1]
    _record_names(wide, ids, fields[len(parts) :], options, found)
    fields = [field for field in fields if field.name not in options.ignore or field is whole]
    offered = [column.name for column in (*ids, *fields) if column.n_distinct > 1]
    found.offer("modes", options.modes, {name: name for name in offered})
    chosen = list(options.modes or ())
    rows = _among(ids, chosen) or _guess_rows(wide, [c for c in ids if c.name not in options.describing] or ids)
    columns = _among(fields, chosen)
    unnamed = [name for name in chosen if name not in [column.name for column in (*ids, *fields)]]
    if not columns or (unnamed and parts):
        columns = _guess_columns(fields, parts, options, len(unnamed))
    nameless = [c for c in (*rows, *columns) if c.name not in chosen and (c is whole or c in parts or _is_nameless(c))]
    renamed = _new_names(wide.rows.name, unnamed, nameless, offered)
    found.aliases |= {("file", name): new for name, new in renamed.items()}
    found.aliases = {column: renamed.get(name, name) for column, name in found.aliases.items()}
    may_repeat = bool(
        options.aggregate and not wide.sheet and not parts and 3 * rows[0].n_distinct <= 2 * wide.rows.n_rows
    )
    row_side = _side(rows, ids, renamed, is_listed=len(rows) == 1 and not may_repeat, what="rows")
    column_side = _side(columns, fields, renamed, is_listed=columns == [whole], what="columns")
    if options.aggregate and wide.sheet:
        row_side.notes.extend(
            f"No column is called {new!r}, so that name went to the mode {old!r}. Samples that differ only in columns "
            f"that are not modes are combined by their {options.aggregate}."
            for old, new in renamed.items()
        )
    order = _order([mode.name for mode in row_side.modes], [mode.name for mode in column_side.modes], chosen)
    found.offer("modes", tuple(order), {name: name for name in (*order, *offered) if name not in renamed})
    found.layout = _layout(wide, rows, bool(parts))
    return row_side, column_side, order


def _record_names(
    wide: Wide, ids: list[TextColumn], fields: list[TextColumn], options: ReadOptions, found: ReadingLog
) -> None:
    """Say what the options call the previewed columns. `fields` are those of the metadata, then the samples' names."""
    names = {field.name: named.name for field, named in zip(wide.sheet, fields[:-1], strict=True)}
    found.offer("ignore", options.ignore, found.offers.get("ignore", ((), {}))[1] | {n: n for n in names.values()})
    found.aliases |= {("samples", name): new for name, new in names.items()}
    found.aliases |= {("file", old.name): ids[0].name for old in wide.ids[:1] if old.codes is ids[0].codes}
    found.aliases |= dict.fromkeys(found.keys, fields[-1].name)
    # A column of the file that is not beside the rows can share its name with one of the sheet. One option would
    # reach both, so neither offers a role that would change the other.
    for name in set(found.previews["samples"].columns if "samples" in found.previews else ()) & {*names.values()}:
        if "file" in found.previews and name in found.previews["file"].columns and name not in options.ignore:
            is_value = found.roles.get(name) == "value"
            found.allow([name], ("value",) if is_value else ("unused",))
            found.allow([name] * is_value, (), "samples")


def _among(columns: Sequence[TextColumn], names: list[str]) -> list[TextColumn]:
    """Return the columns that are named, in the order named."""
    return [column for name in names for column in columns if column.name == name]


def _row_labels(wide: Wide, options: ReadOptions) -> list[TextColumn]:
    """Return the columns of labels, with one that counts the rows if there are none."""
    ids = [column for column in wide.ids if column.name not in options.ignore]
    if not ids:
        return [TextColumn.of_texts("row", [str(n + 1) for n in range(wide.rows.n_rows)])]
    first, *rest = ids
    is_unnamed = first.name.lower().startswith(("unnamed", "...")) or not wide.rows.has_header
    is_unnamed &= first.name not in (options.modes or ())
    return [replace(first, name="row") if is_unnamed and "row" not in [c.name for c in rest] else first, *rest]


def _is_nameless(column: TextColumn) -> bool:
    """Tell whether a mode only has a stand-in for a name."""
    return column.name in ("row", "feature", "id") or is_row_number(column)


def _named_apart(fields: list[TextColumn], taken: list[str]) -> list[TextColumn]:
    """Number the names that rows and columns would share."""
    names = numbered_apart([*taken, *(field.name for field in fields)])[len(taken) :]
    return [replace(field, name=name) for field, name in zip(fields, names, strict=True)]


def _guess_rows(wide: Wide, ids: list[TextColumn]) -> list[TextColumn]:
    """Return id columns that cross to tell the rows apart, or else the one that names the rows."""
    if wide.is_keyed or len(ids) == 1:
        return ids[:1]
    n_rows = wide.rows.n_rows
    named = [c for c in ids if not ((c.name == "row" or is_row_number(c)) and counts_rows(c))] or ids
    crossed = crossed_fields(named, is_aggregated=False)
    keys = [column for column in named if 3 * column.n_distinct > 2 * n_rows]
    if keys and count_combinations(crossed) < n_rows:
        return [max(keys, key=lambda column: (column.n_distinct == n_rows, "" not in column.texts))]
    return crossed if count_combinations(crossed) == n_rows else find_design(wide.rows, named) or named[:1]


def _guess_columns(
    fields: list[TextColumn], parts: list[TextColumn], options: ReadOptions, n_named: int
) -> list[TextColumn]:
    """Return the parts of the columns' names, or crossed fields of their metadata, or else their whole names."""
    free = [field for field in fields[:-1] if field.name not in options.describing]
    if parts:
        is_dropped = options.aggregate is not None and n_named < len(parts)
        return [part for part in parts if part in free and not (is_dropped and is_replicate(part))] or fields[-1:]
    return crossed_fields(free, options.aggregate is not None) or fields[-1:]


def _new_names(name: str, unnamed: list[str], nameless: list[TextColumn], known: list[str]) -> dict[str, str]:
    """Give the chosen names that no column has to the modes that have no name, the last of them first."""
    misspelt = [given for given in unnamed if get_close_matches(given.lower(), [n.lower() for n in known], cutoff=0.8)]
    if misspelt or len(unnamed) > len(nameless):
        raise QuestionError(
            f"{name} has no column {(misspelt or unnamed)[0]!r}. The modes to choose from are: {listing(known, 30)}.",
            "modes",
        )
    return {column.name: given for column, given in zip(nameless[len(nameless) - len(unnamed) :], unnamed, strict=True)}


def _side(
    modes: list[TextColumn], fields: list[TextColumn], renamed: dict[str, str], is_listed: bool, what: str
) -> Side:
    """Label a side. With `is_listed`, its one mode has a label for every row or column, even where they repeat."""
    others = [field for field in fields if all(field.codes is not mode.codes for mode in modes)]
    modes = [replace(mode, name=renamed.get(mode.name, mode.name)) for mode in modes]
    notes: list[str] = []
    if what == "columns":
        modes = [_without_blanks(mode, notes) for mode in modes]
    if not is_listed or "" in modes[0].texts:
        return Side(modes, {mode.name: natural_order(mode.texts.to_list()) for mode in modes}, others, notes)
    (mode,) = modes
    labels = mode.cells().to_list()
    if mode.n_distinct < len(labels):
        repeated = listing(mode.texts.filter(mode.counts > 1).to_list())
        notes.append(f"Several {what} share a name, and are kept apart by numbering them: {repeated}.")
        others = [replace(mode, name=f"{mode.name} name"), *others]
        mode = TextColumn.of_texts(mode.name, numbered_apart(labels))
    return Side([mode], {mode.name: mode.codes[listed_order(labels)].tolist()}, others, notes)


def _without_blanks(mode: TextColumn, notes: list[str]) -> TextColumn:
    """Keep samples that have no label, such as controls without a dose, under a label of their own."""
    if (blank := mode.texts.index_of("")) is None:
        return mode
    n_blank = mode.counts[blank]
    samples = "1 sample has" if n_blank == 1 else f"{n_blank:,} samples have"
    notes.append(f"{samples} no {mode.name!r}, and the label {NO_LABEL!r} stands in for it.")
    return TextColumn.of_texts(mode.name, mode.cells().replace("", NO_LABEL))


def _order(rows: list[str], columns: list[str], chosen: list[str]) -> list[str]:
    """Put the chosen modes in the order chosen, after any other of the rows and before any other of the columns."""
    order = [*(name for name in rows if name not in chosen), *chosen, *(name for name in columns if name not in chosen)]
    if len(order) > MAX_ORDER:
        raise QuestionError(f"A tensor has at most {MAX_ORDER} modes. Choose among: {listing(order, 12)}.", "modes")
    return order


def _layout(wide: Wide, rows: list[TextColumn], is_packed: bool) -> str:
    """Name the layout."""
    if wide.sheet:
        return "Matrix with sample metadata"
    if is_packed:
        return "Wide table with modes in its column names"
    return "Matrix" if len(rows) == 1 else f"Wide table with {len(rows)} id columns"
