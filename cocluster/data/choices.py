"""The parts of a plan that an analyst can change, in terms that a page or a terminal can show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from cocluster.data.formats.opened import Opened, Slices
from cocluster.data.formats.table import Table, TextColumn
from cocluster.data.labels import natural_order
from cocluster.data.plan import TablePlan
from cocluster.data.settings import ReadOptions

_Offers: TypeAlias = dict[str, tuple[Any, Sequence[str]]]
_MAX_OFFERED, _MAX_KINDS, _N_BINS = 2_000, 60, 6
# For each field of ReadOptions that can be offered: its label, its hint, and the options that every file has.
_WORDING: dict[str, tuple[str, str, dict[str, str]]] = {
    "variable": ("Sheet or array", "The part of the file to read.", {}),
    "layout": (
        "Layout",
        "How the values are arranged.",
        {"long": "One column of values", "wide": "A column of values for each sample or feature"},
    ),
    "header": ("Header", "Whether the first row names the columns.", {"true": "Has a header", "false": "No header"}),
    "header_rows": ("Header rows", "How many rows name the columns.", {}),
    "modes": ("Modes", "The columns that index the tensor.", {}),
    "value": ("Value", "The column that holds the measurements.", {}),
    "split": (
        "Split column names",
        "The separator in names that hold several modes, such as IFNG_24.",
        {"none": "Keep names whole", " ": "At spaces"} | {mark: f"At {mark}" for mark in "_-:|./"},
    ),
    "aggregate": (
        "Replicates",
        "How to combine several values for one cell.",
        {"mean": "Mean", "median": "Median", "sum": "Sum", "count": "Count the rows"},
    ),
    "where": ("Only where", "The samples or rows to keep, by what is known about them.", {}),
    "pool": ("Unlike replicates", "Whether to combine samples of unlike kinds.", {"true": "Pool them", "false": "Ask"}),
    "bins": ("Cut into bins", "Columns of numbers whose ranges become the labels of a mode.", {}),
    "min_samples": ("Fewest samples", "A cell that has fewer is missing.", {}),
    "absent": (
        "Absent combinations",
        "What a cell is that the file does not give.",
        {"missing": "Missing", "zero": "Zero"},
    ),
    "below_limit": (
        "Below a limit",
        "What cells such as <0.5 become.",
        {"half": "Half the limit", "limit": "The limit", "zero": "Zero", "missing": "Missing"},
    ),
    "ignore": ("Leave out", "Columns that are not read.", {}),
    "decimal": ("Decimal mark", "How fractions are written.", {".": "Point (1.5)", ",": "Comma (1,5)"}),
    "encoding": ("Text encoding", "Such as utf-8, cp1252 (Western), cp1251 (Cyrillic), cp932 (Japanese) or gbk.", {}),
}


@dataclass(frozen=True)
class Choice:
    """Something that the analyst can change, with ``options.replace(**{choice.field: picked})``.

    Attributes
    ----------
    field, label, hint : str
    options : dict of str to str
        Each value and the words for it. Empty for free text.
    value : str, tuple of str or None
        What was used.
    multiple : bool
        Whether several values are picked.
    asked : bool
        Whether this choice would answer the problem with the file.
    is_doubtful : bool
        Whether the value was only assumed, as the hint then says.
    """

    field: str
    label: str
    hint: str
    options: dict[str, str]
    value: str | tuple[str, ...] | None
    multiple: bool = False
    asked: bool = False
    is_doubtful: bool = False


def choices_of(
    opened: Opened | None,
    tables: Sequence[Table],
    plan: TablePlan,
    modes: Sequence[str],
    options: ReadOptions,
    asked: str,
) -> tuple[Choice, ...]:
    """Return what applies to a file, what is asked and what was given. `tables` are its own and its samples'."""
    offers = _file_offers(opened) if opened else {}
    if plan.layout or plan.columns:
        offers = _table_offers(tables, plan, modes, options) | offers
    if opened and not plan.layout:  # for an array, `modes` names its own, and chooses no column
        offers.pop("modes", None)
    questions = {asked, *["pool"] * (asked == "where" and bool(plan.modes))}
    labels = {"": "All that hold values"}
    if opened and isinstance(opened.content, Slices):
        labels["slices"] = f"One {opened.content.mode} a slice"
    choices = []
    for name, (label, hint, usual) in _WORDING.items():
        # A choice that stopped the reading before it was used must still show, or it could not be taken back.
        given = _as_text(name, getattr(options, name))
        if name in offers or name in questions or given:
            used, further = offers.get(name, (None, ()))
            words = {key: labels.get(key, key) for key in (*further, *(given if isinstance(given, tuple) else ()))}
            words = words | usual if name != "split" else usual | {k: f"At {k}" for k in further if k not in usual}
            words = {key: key.rpartition("=")[0] for key in words} if name == "bins" else words
            doubt = opened.doubt if opened and name == "encoding" else ""
            is_multiple = name in ("modes", "ignore", "where", "bins")
            value = given if used is None else _as_text(name, used)
            choices.append(
                Choice(name, label, doubt or hint, words, value, is_multiple, name in questions, bool(doubt))
            )
    return tuple(choices)


def _as_text(name: str, value: Any) -> str | tuple[str, ...] | None:
    """Write the value of an option as a control holds it."""
    if name == "where":
        return tuple(f"{column} = {label}" for column, labels in value for label in labels) or None
    if name == "bins":
        cuts = ((c, [n] if isinstance(n, int) else n) for c, n in value)
        return tuple(f"{column}={', '.join(f'{n:.12g}' for n in numbers)}" for column, numbers in cuts) or None
    return str(value).lower() if isinstance(value, int) else None if value == () else value


def _file_offers(opened: Opened) -> _Offers:
    """Offer what concerns the file as a whole."""
    offers: _Offers = {}
    is_stack = opened.variable is None and opened.content is not None
    if len(opened.variables) > 1:
        has_all = is_stack or opened.format in ("Excel", "OpenDocument")
        offers["variable"] = opened.variable or ("" if is_stack else None), [*[""] * has_all, *opened.variables]
    if isinstance(opened.content, Slices):
        offers["layout"] = "slices", ["slices"]
    if opened.encoding:
        offers["encoding"] = opened.encoding, ()
    return offers


def _table_offers(tables: Sequence[Table], plan: TablePlan, modes: Sequence[str], options: ReadOptions) -> _Offers:
    """Offer what concerns a table's columns."""
    table, fields, renamed = tables[0], (*plan.rows, *plan.columns), dict(plan.renamed)
    names, ranked = table.names[:_MAX_OFFERED], [field.name for field in plan.columns[:-1] if field.heading]
    offered = [field.name for field in fields if field.varies and field.name not in (*renamed, *options.ignore)]
    offers: _Offers = {"aggregate": (plan.aggregate, ()), "absent": (None, ()), "ignore": (None, [*names, *ranked])}
    if fields:
        offers["modes"] = tuple(modes or plan.modes) or None, [*modes, *plan.modes, *offered]
    if plan.layout in ("long", "wide"):
        offers["layout"] = plan.layout, ()
    if plan.layout == "long":
        offers["value"] = plan.value, names
    if table.headings:
        offers["decimal"] = None, ()
        offers |= {} if table.is_keyed else {"header": (table.has_header, ())}
    if table.n_header_rows > 1:
        offers["header_rows"] = table.n_header_rows, ()
    if plan.split and table.has_header:
        offers["split"] = plan.split, [plan.split]
    if plan.aggregate:
        offers["min_samples"] = plan.min_samples, ()
    columns = _selectable(tables, plan)
    if numeric := [name for name, c in columns.items() if c.number_share == 1 and c.n_distinct > _N_BINS]:
        offers["bins"] = None, [f"{name}={_N_BINS}" for name in numeric if name not in dict(options.bins)]
    kinds = {
        n: c.texts.to_list()
        for n, c in sorted(columns.items(), key=lambda item: item[1].n_distinct)
        if 1 < c.n_distinct <= _MAX_KINDS and 2 * c.n_distinct <= len(c.codes)
    }
    if kinds:
        offers["where"] = (
            None,
            [f"{name} = {own[n]}" for name, own in kinds.items() for n in natural_order(own) if own[n]],
        )
    return offers


def _selectable(tables: Sequence[Table], plan: TablePlan) -> dict[str, TextColumn]:
    """Return the columns that `where` and `bins` can use, by the names that options give them."""
    own = [c for c in tables[0].texts if c.name != plan.value and (plan.layout == "long" or c.name in plan.labels)]
    names = {field.heading: field.name for field in plan.columns}
    found = {c.name: c for c in own} | {names[c.name]: c for t in tables[1:] for c in t.texts if c.name in names}
    return {name: column for name, column in found.items() if "=" not in name}
