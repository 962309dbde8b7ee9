"""From a file to a tensor: its format, then its layout, then the tables that describe its modes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl
import xarray as xr

from cocluster.data.assemble import assemble
from cocluster.data.formats import Opened, Sheets, open_file
from cocluster.data.formats.matrix import Matrix
from cocluster.data.formats.table import Table, TextColumn
from cocluster.data.formats.text.delimited import read_delimited, read_grid, read_head
from cocluster.data.formats.text.gct import gct_version, read_gct
from cocluster.data.formats.text.source import open_text
from cocluster.data.joins import annotate, join_samples, text_columns
from cocluster.data.previews import preview_matrix, preview_metadata, preview_table
from cocluster.data.reading_log import LABEL_ROLES, QuestionError, ReadingLog
from cocluster.data.roles import guess_roles
from cocluster.data.settings import ReadOptions
from cocluster.data.slices import holds_values, read_slices
from cocluster.data.wide.columns import doubt_notes, is_long, split_columns
from cocluster.data.wide.fold import fold
from cocluster.data.wide.margins import with_second_header, without_margins
from cocluster.data.wide.model import Wide, wide_of, wide_of_matrix
from cocluster.errors import InputError, listing
from cocluster.limits import Limits
from cocluster.tensor import labels_of, mode_names

_MAX_OFFERED = 2_000


def load(path: Path, options: ReadOptions, limits: Limits, found: ReadingLog) -> xr.DataArray:
    """Read a file, and record in `found` how it was understood."""
    opened = open_file(path, options, limits)
    route = _Route(limits, _side_tables(Path(options.samples), options, limits) if options.samples else ())
    x = route.opened(path.name, opened, options, found) if opened else route.text(path, options, found)
    for annotations in options.annotations:
        x = annotate(x, _side_tables(Path(annotations), options, limits))
    return x


@dataclass(frozen=True)
class _Route:
    """The steps from a file's content to a tensor. `sheets` are the tables among which the sample sheet is."""

    limits: Limits
    sheets: Sequence[Table]

    def text(self, path: Path, options: ReadOptions, found: ReadingLog) -> xr.DataArray:
        """Read delimited text or GCT."""
        found.format = "Delimited text"
        found.offer("encoding", options.encoding)
        found.offer("decimal", options.decimal)
        with open_text(path, options.encoding, self.limits) as text:
            found.offer("encoding", options.encoding or text.encoding.replace("_", "-"))
            notes = _encoding_notes(text.encoding, options)
            head = read_head(text, path.name)
            if version := gct_version(head):
                found.format = f"GCT {version}"
                table, wide = read_gct(path.name, head, text, options)
                found.assign((column.name for column in table.columns[len(wide.ids) :]), "value")
                found.allow((column.name for column in table.columns), ("value", "unused"))
                found.allow((column.name for column in wide.ids), LABEL_ROLES)
                _show(table, options, found)
                return self.wide(wide.noted(*notes), options, found)
            table = read_delimited(path.name, head, text, options)
        return self.table(replace(table, notes=(*table.notes, *notes)), options, found)

    def opened(self, name: str, opened: Opened, options: ReadOptions, found: ReadingLog) -> xr.DataArray:
        """Take what another format's reader found."""
        content, found.format = opened.content, opened.format
        if len(opened.variables) > 1:
            found.offer("variable", opened.variable, {variable: variable for variable in opened.variables})
        if content is None:
            raise QuestionError(opened.problem, "variable" if opened.variables else "")
        if isinstance(content, Table):
            return self.table(content, options, found)
        if isinstance(content, Matrix):
            wide = wide_of_matrix(content)
            found.previews["file"] = preview_matrix(wide)
            found.allow(found.previews["file"].columns, ("value",))
            found.allow((column.name for column in wide.ids), LABEL_ROLES)
            return self.wide(wide, options, found)
        if isinstance(content, xr.DataArray):
            found.layout, found.wants_samples = "Array", content.ndim == 2
            try:
                return (
                    self.wide(_unfolded(name, content), options.replace(modes=None), found) if self.sheets else content
                )
            finally:
                found.offers.pop("modes", None)  # here `modes` names the array's own, and chooses no column
        if len(opened.variables) > 1:
            found.offer("variable", options.variable or "", {"": "All sheets of values"} | found.offers["variable"][1])
        return self.workbook(name, content, options, found)

    def workbook(self, name: str, sheets: Sheets, options: ReadOptions, found: ReadingLog) -> xr.DataArray:
        """Read a single sheet as a table, and several as slices."""
        found.offer("decimal", options.decimal)
        tables = {sheet: grid for sheet, grid in sheets.items() if holds_values(sheet, grid)}
        if 0 < len(tables) < len(sheets):
            x = self.workbook(name, tables, options, found)
            left = listing([sheet for sheet in sheets if sheet not in tables])
            note = f"These sheets hold no table of numbers, and were left out: {left}."
            return x.assign_attrs(notes=[*x.attrs["notes"], note])
        if len(sheets) == 1:
            return self.table(read_grid(name, next(iter(sheets.values())), options), options, found)
        try:
            return read_slices(name, sheets, options, self.limits, found, self.table)
        finally:
            found.offer("layout", "slices", {"slices": "One sheet a slice"})

    def table(self, table: Table, options: ReadOptions, found: ReadingLog) -> xr.DataArray:
        """Read a table as long or as wide."""
        _show(table, options, found)
        if table.headings:
            found.offer("header", str(table.has_header).lower())
        for name in (*options.measured, *(() if self.sheets else options.ignore)):
            table.column(name)
        table = table.without(options.ignore)
        if options.layout == "long" or (options.value and options.layout != "wide"):
            return self.long(table, options, found)
        samples = {text for sheet in self.sheets for column in text_columns(sheet) for text in column.texts}
        ids, measured = split_columns(table, options, samples)
        if options.layout != "wide" and is_long(table, ids, measured, options):
            return self.long(table, options, found)
        found.layout, found.wants_samples = "Wide table", True
        found.offer("layout", "wide")
        found.assign((column.name for column in measured), "value")
        wide = wide_of(table, ids, measured, options).noted(*doubt_notes(ids, options))
        return self.wide(without_margins(with_second_header(wide)), options, found)

    def long(self, table: Table, options: ReadOptions, found: ReadingLog) -> xr.DataArray:
        """Read a table with one column of values. With a sample sheet, it lists features and samples."""
        found.layout = "Long table"
        found.offer("layout", "long")
        names = {column.name: column.name for column in table.columns[:_MAX_OFFERED]}
        labels = {name: name for name in names if isinstance(table.column(name), TextColumn)}
        found.offer("modes", options.modes, labels)
        found.offer("value", options.value, names)
        found.offer("aggregate", options.aggregate)
        roles = guess_roles(table, options.replace(modes=None) if self.sheets else options)
        found.offer("modes", roles.modes, labels)
        found.offer("value", roles.value, names)
        found.assign(roles.unused, "unused")
        found.assign(roles.annotations, "annotation")
        found.assign(roles.modes, "mode")
        found.assign([roles.value], "value")
        found.wants_samples = len(roles.modes) == 2
        x = assemble(table, roles, options.aggregate, self.limits, found)
        if not self.sheets:
            return x
        wide = _unfolded(table.name, x)
        found.allow([*roles.unused, roles.value], ("value", "unused"))
        found.allow(roles.modes, ("mode",))
        return self.wide(wide, options, found)

    def wide(self, wide: Wide, options: ReadOptions, found: ReadingLog) -> xr.DataArray:
        """Fold a matrix, by its sample sheet or its own metadata if it has either."""
        found.wants_samples = True
        found.offer("aggregate", options.aggregate)
        if self.sheets:
            found.previews["samples"] = preview_table(self.sheets[0])
            wide, match, row_key = join_samples(wide, self.sheets)
            found.previews["samples"] = preview_table(match.table)
            found.keys = [("samples", match.key.name), *([("file", row_key)] if row_key else [])]
            found.allow(found.previews["samples"].columns, ("unused",), "samples")
        elif wide.sheet:
            found.previews["samples"] = preview_metadata(wide.sheet)
        found.allow((field.name for field in wide.sheet), LABEL_ROLES, "samples")
        found.assign(options.ignore, "unused")
        return fold(wide, options, self.limits, found)


def _show(table: Table, options: ReadOptions, found: ReadingLog) -> None:
    """Preview a table, and offer to leave out its columns."""
    found.previews["file"] = preview_table(table)
    found.offer("ignore", options.ignore, {column.name: column.name for column in table.columns[:_MAX_OFFERED]})
    found.assign(options.ignore, "unused")


def _unfolded(name: str, x: xr.DataArray) -> Wide:
    """Take a tensor of features by samples as a matrix that a sample sheet can describe."""
    if x.ndim != 2:
        raise InputError(
            f"A sample sheet describes the samples of a matrix, but {name} has {x.ndim} modes. "
            "Give the sheet as a table of annotations."
        )
    features, samples = (labels_of(x, mode).tolist() for mode in range(2))
    tables = [
        pl.DataFrame({str(n): c.values.astype(str) for n, c in x.coords.items() if c.dims == (d,) and n != d})
        for d in x.dims
    ]
    notes = tuple(x.attrs.get("notes", ()))
    return wide_of_matrix(Matrix(name, x.values, mode_names(x)[0], features, samples, tables[0], tables[1], notes))


def _side_tables(path: Path, options: ReadOptions, limits: Limits) -> list[Table]:
    """Read a sample sheet or an annotation table as text. A workbook gives a table for each of its sheets."""
    plain = ReadOptions(header=True)
    opened = open_file(path, plain, limits)
    if opened is None:
        with suppress(QuestionError):
            return [_side_text(path, plain, limits)]
        return [_side_text(path, plain.replace(encoding=options.encoding), limits)]
    if isinstance(opened.content, Table):
        return [opened.content]
    if not isinstance(opened.content, dict):
        raise InputError(opened.problem or f"{path.name} is not a table of labels. Save it as CSV.")
    tables = []
    for grid in opened.content.values():
        with suppress(InputError):  # a sheet of remarks is no table
            tables.append(read_grid(path.name, grid, plain, as_text=True))
    if not tables:
        raise InputError(f"No sheet of {path.name} holds a table with a header and two or more columns.")
    return tables


def _side_text(path: Path, options: ReadOptions, limits: Limits) -> Table:
    """Read a text file in which every column stays text."""
    with open_text(path, options.encoding, limits) as text:
        table = read_delimited(path.name, read_head(text, path.name), text, options, as_text=True)
        return replace(table, notes=(*table.notes, *_encoding_notes(text.encoding, options)))


def _encoding_notes(encoding: str, options: ReadOptions) -> list[str]:
    """Say so if text that is not Unicode was read by a guess."""
    if options.encoding or encoding.startswith("utf"):
        return []
    return [f"The text was read as {encoding}. If labels look wrong, save the file as CSV UTF-8."]
