"""How a file is understood: the one route that the page, the command line and `read_tensor` all take."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
import xarray as xr

from cocluster.data.modes import arranged, in_order
from cocluster.data.previews import with_roles
from cocluster.data.reading_log import Choice, Preview, QuestionError, ReadingLog, Role
from cocluster.data.route import load
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits
from cocluster.tensor import annotations_of, mode_names, shape_text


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
    read_modes : tuple of str
        The modes' names before `rename`, in the order of `modes`. They are known even if renaming is the problem.
    shape, modes, missing_share, annotations, notes
        Those of the tensor; `annotations` has the names for each mode that has any.
    """

    tensor: xr.DataArray | None
    problem: str
    format: str
    layout: str
    previews: tuple[Preview, ...]
    replicates: tuple[int, int] | None
    choices: tuple[Choice, ...]
    wants_samples: bool
    read_modes: tuple[str, ...] = ()
    shape: tuple[int, ...] = ()
    modes: tuple[str, ...] = ()
    missing_share: float = 0.0
    annotations: tuple[tuple[str, tuple[str, ...]], ...] = ()
    notes: tuple[str, ...] = ()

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
        lines += [f"Annotations of {mode}: {', '.join(names)}" for mode, names in self.annotations]
        return lines + [f"Note: {note}" for note in self.notes]


def inspect_file(path: str | PathLike[str], options: ReadOptions, limits: Limits | None = None) -> Inspection:
    """Read a file as far as it can be read. Bad or ambiguous input is reported in `problem`, and not raised."""
    learnt, x, problem, asked = ReadingLog(), None, "", ""
    read_modes: tuple[str, ...] = ()
    try:
        as_read = load(Path(path), options, limits or Limits(), learnt)
        read_modes = in_order(mode_names(as_read), options)
        x = arranged(as_read, options)
    except InputError as error:
        problem, asked = str(error), error.answer if isinstance(error, QuestionError) else ""
    except OSError as error:
        problem = f"{Path(error.filename or path).name} cannot be opened: {error.strerror}."
    previews = tuple(with_roles(table, learnt, options) for table in learnt.previews)
    found = Inspection(
        x,
        problem,
        learnt.format,
        learnt.layout,
        previews,
        learnt.replicates,
        learnt.choices(asked, dict(options)),
        learnt.wants_samples,
        read_modes,
    )
    return found if x is None else _described(found, x)


def _described(found: Inspection, x: xr.DataArray) -> Inspection:
    """Copy the facts about the tensor that must outlive it."""
    modes = mode_names(x)
    return replace(
        found,
        shape=x.shape,
        modes=modes,
        missing_share=float(np.count_nonzero(np.isnan(x.values)) / x.size),
        replicates=found.replicates or (1, 1),
        annotations=tuple((mode, tuple(names)) for n, mode in enumerate(modes) if (names := annotations_of(x, n))),
        notes=tuple(x.attrs.get("notes", ())),
    )
