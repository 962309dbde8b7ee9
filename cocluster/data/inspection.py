"""How a file is understood: the one route that the page, the command line and `read_tensor` all take."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from cocluster.data.build.fold import ReplicatesError
from cocluster.data.build.joins import annotate
from cocluster.data.build.modes import arranged, in_order
from cocluster.data.build.tensor import build
from cocluster.data.choices import Choice, choices_of
from cocluster.data.formats.matrix import Matrix
from cocluster.data.formats.opened import Content, Opened, Slices
from cocluster.data.formats.parse import parse, side_tables
from cocluster.data.formats.table import Table
from cocluster.data.guess.keys import described_by
from cocluster.data.guess.plans import guess
from cocluster.data.plan import UNRECORDED, Plan, Revision, Role, TablePlan
from cocluster.data.previews import Preview, preview, roles_in, shown_tables
from cocluster.data.settings import NO_SPLIT, ReadOptions
from cocluster.data.taxonomy import with_ranks
from cocluster.decompose.algebra.streams import count
from cocluster.errors import InputError, QuestionError, listing
from cocluster.limits import Limits
from cocluster.tensor import annotations_of, mode_names, shape_text

_ROLE_WORDS = {
    "value": "Values",
    "mode": "Modes",
    "key": "Sample names",
    "annotation": "Annotations",
    "unused": "Not used",
}


@dataclass(frozen=True, eq=False)
class Inspection:
    """All that was found out about a file. Only `tensor` is large, and nothing else depends on keeping it.

    Attributes
    ----------
    tensor : DataArray or None
    problem : str
        Why there is no tensor, or empty.
    format, layout : str
        In words.
    previews : tuple of Preview
        The file, then its sample sheet or its own sample metadata.
    replicates : (int, int) or None
        The fewest and the most values in an observed cell.
    choices : tuple of Choice
    wants_samples : bool
        Whether a sample sheet could apply.
    roles : tuple of str
        In words, what became of the columns of each table.
    plan : Plan or None
        How the tensor was made.
    read_modes : tuple of str
        The modes' names before `rename`, in the order of `modes`. They are known even if renaming is the problem.
    shape, modes, missing_share, annotations, notes
        Those of the tensor; `annotations` has the names for each mode that has any.
    revisions : tuple of str
        The notes on what release 0.1.0 read in another way.
    """

    tensor: xr.DataArray | None
    problem: str
    format: str
    layout: str
    previews: tuple[Preview, ...]
    replicates: tuple[int, int] | None
    choices: tuple[Choice, ...]
    wants_samples: bool
    roles: tuple[str, ...] = ()
    plan: Plan | None = None
    read_modes: tuple[str, ...] = ()
    shape: tuple[int, ...] = ()
    modes: tuple[str, ...] = ()
    missing_share: float = 0.0
    annotations: tuple[tuple[str, tuple[str, ...]], ...] = ()
    notes: tuple[str, ...] = ()
    revisions: tuple[str, ...] = ()

    def role_of(self, column: str, table: int = 0) -> Role:
        """Return what became of a column of one of the previews, if that is known."""
        roles = [dict(zip(preview.columns, preview.roles, strict=True)) for preview in self.previews]
        return roles[table].get(column, "") if table < len(roles) else ""

    def with_role(self, options: ReadOptions, column: str, role: Role, table: int = 0) -> ReadOptions:
        """Return the options that give a column of a preview another role, and leave the other modes as they are."""
        offers = {
            (n, heading): (name, roles)
            for n, preview in enumerate(self.previews)
            for heading, name, roles in zip(preview.columns, preview.names, preview.offered, strict=True)
        }
        name, roles = offers.get((table, column), (column, ()))
        if role not in roles:
            raise InputError(f"{column!r} cannot be given that role.")
        used = {choice.field: choice.value for choice in self.choices}
        modes = tuple(used.get("modes") or options.modes or ())
        lists = {"ignore": options.ignore, "describing": options.describing, "measured": options.measured}
        shown = self.previews[table]
        if table == 0 and role == "mode" and "row" not in shown.names:
            modes = tuple(mode for mode in modes if mode != "row")  # rows are counted only while nothing labels them
        if table == 0 and used.get("layout") == "wide" and role != "value":
            # Values are guessed to start after the last column of labels, so those near this one must be held.
            values = [n for n, other in enumerate(shown.roles) if other == "value"]
            held = [n for n in values if n == values[0] or (role != "unused" and n < shown.columns.index(column))]
            lists["measured"] = tuple(dict.fromkeys([*options.measured, *(shown.columns[n] for n in held)]))
        if role == "mode" or name in modes:
            lists["modes"] = modes
        # The file's columns are left out or marked before any of them gets another name.
        own = name if table else column
        changes: dict[str, object] = {f: [n for n in names if n not in (name, own)] for f, names in lists.items()}
        if options.value == own:
            changes["value"] = None
        field = {"mode": "modes", "unused": "ignore", "annotation": "describing", "value": "measured"}.get(role)
        if role == "value" and "value" in used:
            changes["value"] = own
        elif field:
            changes[field] = tuple(dict.fromkeys([*lists[field], name if role == "mode" else own]))
        return options.replace(**changes)

    def summary(self) -> list[str]:
        """Describe the file in a few lines. The problem, if there is one, is not among them."""
        lines = [f"{label}: {text}" for label, text in (("Format", self.format), ("Layout", self.layout)) if text]
        if self.shape:
            lines.append(f"Shape: {shape_text(self.shape)} ({' × '.join(self.modes)})")
            share = f"{self.missing_share:.1%}" if self.missing_share >= 0.001 else "under 0.1%"
            lines.append(f"Missing: {share} of the cells" if self.missing_share else "Missing: none")
        if self.replicates:
            fewest, most = self.replicates
            counts = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
            lines.append("Replicates: none" if most == 1 else f"Replicates: {counts} values a cell")
        lines += self.roles
        lines += [f"Annotations of {mode}: {', '.join(names)}" for mode, names in self.annotations]
        return lines + [f"Note: {note}" for note in self.notes]


def inspect_file(
    source: Any,
    options: ReadOptions,
    limits: Limits | None = None,
    side_files: Mapping[str, Any] | None = None,
) -> Inspection:
    """Read a file as far as it can be read. Bad or ambiguous input is reported in `problem`, and not raised.

    `side_files` has the side tables that are in memory, by the names that the options give them.
    """
    limits, sides, plan = limits or Limits(), side_files or {}, options.plan if options.plan != UNRECORDED else None
    name = Path(source).name if isinstance(source, str | PathLike) else f"the {type(source).__name__}"
    opened, x, sheets, modes, error = None, None, list[Table](), tuple[str, ...](), None
    try:
        with ExitStack() as scratch:
            fixed = plan.model_dump(exclude={"tables"}, exclude_none=True) if plan else {}
            opened = parse(source, options.replace(**fixed), limits, scratch)
            if not isinstance(opened.content, Content | Slices):
                raise QuestionError(opened.problem, "variable" if opened.variables else "")
            if opened.format.endswith("taxonomy"):
                raise InputError(f"{name} is a taxonomy. Open the table of counts, and add this as annotations.")
            if options.samples:
                sheets = side_tables(sides.get(options.samples, options.samples), options, limits)
            if plan is None:
                plan, problem = guess(name, opened.content, sheets, options, limits)
                if problem:
                    raise problem
            as_read = build(name, opened.content, sheets, plan, options, limits)
        as_read.attrs["notes"] = [*as_read.attrs.get("notes", ()), *opened.notes]
        for key in options.annotations:
            as_read = annotate(as_read, *described_by(as_read, side_tables(sides.get(key, key), options, limits)))
        modes = mode_names(as_read)
        x, plan = arranged(with_ranks(as_read), options), plan.replace(variable=opened.variable)
    except OSError as fault:
        error = InputError(f"{Path(fault.filename or name).name} cannot be opened: {fault.strerror}.")
    except InputError as fault:
        error = fault
    found = _account(name, opened, sheets, (plan or Plan()).tables[0], modes, options, error)
    return found if x is None else _described(replace(found, plan=plan), x)


def _account(
    name: str,
    opened: Opened | None,
    sheets: Sequence[Table],
    plan: TablePlan,
    modes: tuple[str, ...],
    options: ReadOptions,
    error: InputError | None,
) -> Inspection:
    """Say how much of a file was understood, and what can be changed."""
    content, asked = opened.content if opened else None, error.answer if isinstance(error, QuestionError) else ""
    layout, problem = _layout(plan, isinstance(content, xr.DataArray)), str(error or "")
    if isinstance(content, Slices):
        layout, mode, content = f"One {content.mode} a slice", content.mode, next(iter(content.parts.values()))
        if problem and not asked and opened:
            problem, asked = f"{problem} Or choose one {mode}: {listing(opened.variables, 12)}.", "variable"
    tables = shown_tables(name, content if isinstance(content, Content) else None, sheets, plan)
    roles = [(table, roles_in(table, n > 0, plan, options)) for n, table in enumerate(tables) if table.columns]
    lines = [
        f"{words} in {table.name}: {listing(names, 4 if role == 'value' else 200)}"
        for table, own in roles
        for role, words in _ROLE_WORDS.items()
        if (names := [heading for heading, (_, has, _) in zip(table.names, own, strict=True) if has == role])
    ]
    widths = [len(table.columns) for table, _ in roles]
    if isinstance(content, Matrix):  # its table holds only the first columns of values, or none
        widths[0] = tables[0].n_labels + len(content.samples)
        values = f"Values in {content.name}: {len(content.samples):,} columns"
        lines = [values, *(line for line in lines if not line.startswith("Values"))]
    n_modes = content.ndim if isinstance(content, xr.DataArray) else len(plan.listing or plan.modes)
    return Inspection(
        None,
        problem,
        opened.format if opened else "",
        layout,
        tuple(preview(*pair, width) for pair, width in zip(roles, widths, strict=True)),
        error.span if isinstance(error, ReplicatesError) else None,
        choices_of(opened, tables, plan, modes, options, asked),
        plan.layout in ("wide", "matrix") or n_modes == 2,
        tuple(lines),
        read_modes=in_order(modes, options) if modes else (),
    )


def _layout(plan: TablePlan, is_array: bool) -> str:
    """Name the layout."""
    n_ids = sum(field.role == "mode" for field in plan.rows)
    if not plan.columns:
        return {"long": "Long table", "wide": "Wide table", "matrix": "Matrix", "": "Array" * is_array}[plan.layout]
    if plan.split not in (None, NO_SPLIT) and not plan.key:
        return "Wide table with modes in its column names"
    if len(plan.columns) > 1:
        return "Matrix with sample metadata"
    return "Matrix" if n_ids < 2 else f"Wide table with {n_ids} id columns"


def _described(found: Inspection, x: xr.DataArray) -> Inspection:
    """Copy the facts about the tensor that must outlive it."""
    modes, notes = mode_names(x), x.attrs.get("notes", ())
    x.attrs["notes"] = [*map(str, notes)]
    return replace(
        found,
        tensor=x,
        shape=x.shape,
        modes=modes,
        missing_share=count(x.data, np.isnan) / x.size,
        replicates=x.attrs.pop("replicates", (1, 1)),
        annotations=tuple((mode, tuple(names)) for n, mode in enumerate(modes) if (names := annotations_of(x, n))),
        notes=tuple(x.attrs["notes"]),
        revisions=tuple(str(note) for note in notes if isinstance(note, Revision)),
    )
