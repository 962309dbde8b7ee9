"""What is found out while a file is read, in terms that a page or a terminal can show."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from cocluster.errors import QuestionError as QuestionError

Role: TypeAlias = Literal["mode", "value", "annotation", "unused", "key", ""]
LABEL_ROLES: tuple[Role, ...] = ("mode", "annotation", "unused")

# For each field of ReadOptions that can be offered: its label, its hint, and the options that every file has.
_WORDING: dict[str, tuple[str, str, dict[str, str]]] = {
    "variable": ("Sheet or array", "The part of the file to read.", {}),
    "layout": (
        "Layout",
        "How the values are arranged.",
        {"long": "One column of values", "wide": "A column of values for each sample or feature"},
    ),
    "header": ("Header", "Whether the first row names the columns.", {"true": "Has a header", "false": "No header"}),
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
        {"mean": "Mean", "median": "Median", "sum": "Sum"},
    ),
    "ignore": ("Leave out", "Columns that are not read.", {}),
    "decimal": ("Decimal mark", "How fractions are written.", {".": "Point (1.5)", ",": "Comma (1,5)"}),
    "encoding": ("Text encoding", "Such as utf-8, cp1252 (Western), cp1251 (Cyrillic), cp932 (Japanese) or gbk.", {}),
}


@dataclass(frozen=True)
class Preview:
    """The first rows and columns of a table as text, the role of each column, and the size of the whole.

    `names` are what the reading options call the columns, and `offered` the roles that each can be given.
    """

    title: str
    columns: tuple[str, ...]
    roles: tuple[Role, ...]
    rows: tuple[tuple[str, ...], ...]
    n_rows: int
    n_columns: int
    names: tuple[str, ...] = ()
    offered: tuple[tuple[Role, ...], ...] = ()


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
    """

    field: str
    label: str
    hint: str
    options: dict[str, str]
    value: str | tuple[str, ...] | None
    multiple: bool = False
    asked: bool = False


@dataclass
class ReadingLog:
    """Filled in step by step, so that what was learnt before a refusal can still be shown.

    A column is known by its preview, "file" or "samples", and its heading. `aliases` has the name that `roles` and
    the options give it, if that is another; `allowed` has its possible roles, if they are not the usual ones; and
    `keys` lists the columns of sample names by which a sheet was joined.
    """

    format: str = ""
    layout: str = ""
    wants_samples: bool = False
    replicates: tuple[int, int] | None = None
    previews: dict[str, Preview] = field(default_factory=dict)
    roles: dict[str, Role] = field(default_factory=dict)
    aliases: dict[tuple[str, str], str] = field(default_factory=dict)
    allowed: dict[tuple[str, str], tuple[Role, ...]] = field(default_factory=dict)
    keys: list[tuple[str, str]] = field(default_factory=list)
    offers: dict[str, tuple[str | tuple[str, ...] | None, dict[str, str]]] = field(default_factory=dict)

    def offer(self, name: str, used: str | tuple[str, ...] | None, options: dict[str, str] | None = None) -> None:
        """Record that a field of the options applies to this file, with the value used and its further options."""
        self.offers[name] = used, options or {}

    def assign(self, names: Iterable[str], role: Role) -> None:
        """Record the role of some columns."""
        self.roles.update(dict.fromkeys(names, role))

    def allow(self, names: Iterable[str], roles: tuple[Role, ...], table: str = "file") -> None:
        """Record that some columns can have only these roles."""
        self.allowed.update({(table, name): roles for name in names})

    def choices(self, asked: str, given: Mapping[str, Any]) -> tuple[Choice, ...]:
        """Return what was offered, asked for or `given`, in the order in which reading uses them."""
        offers = dict(self.offers)
        offers.setdefault(asked, (None, {}))
        choices = []
        for name, (label, hint, usual) in _WORDING.items():
            # A choice that stopped the reading before it was used must still show, or it could not be taken back.
            chosen = str(given[name]).lower() if isinstance(given[name], bool) else given[name] or None
            if name in offers or chosen:
                used, options = offers.get(name, (None, {}))
                used = used or chosen
                is_multiple = name in ("modes", "ignore")
                choices.append(Choice(name, label, hint, usual | options, used, is_multiple, name == asked))
        return tuple(choices)
