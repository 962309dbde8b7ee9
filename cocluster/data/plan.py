"""Every decision about how a file becomes a tensor. An analysis stores it, so that no later guess changes it."""

from typing import Literal, TypeAlias

from cocluster.options import Options

Aggregate: TypeAlias = Literal["mean", "median", "sum", "count"]
Role: TypeAlias = Literal["mode", "value", "annotation", "unused", "key", ""]


class Revision(str):
    """A note on something that release 0.1.0 read in another way. An analysis of that release opens with it."""

    __slots__ = ()


class Field(Options):
    """A column that holds no values: its `heading` in its table, the `name` that options give it, and its role."""

    heading: str
    name: str
    role: Role = ""
    varies: bool = True


class TablePlan(Options):
    """How one table or matrix becomes a tensor. A guess that stops at a question leaves the later parts empty.

    Attributes
    ----------
    layout : {"long", "wide", "matrix", ""}
        A matrix is one whose format says which columns are values. An array has no layout.
    value : str or None
        A long table's column of values. None if its rows are counted.
    listing : tuple of str
        The two columns by which a long table lists the matrix that a sample sheet describes.
    labels : tuple of str
        The columns of a wide table that are not values.
    margins : tuple of int
        The positions of rows that are totals, remarks or a program's counters.
    has_total, has_lineages : bool
        Whether the last column sums up the others, and whether rows of higher ranks sum up those below them.
    sheet, key, row_key
        Which of the side file's tables is the sample sheet, its column of sample names and, if the samples are the
        matrix's rows, the column that names them there.
    split : str or None
        The separator in the columns' names.
    rows, columns : tuple of Field
        What describes the rows, and the columns of values. The last of `columns` is their names.
    renamed : pairs of str
        The names that `ReadOptions.modes` gives to modes that the file leaves unnamed.
    modes : tuple of str
        In order, by those names.
    listed, unsorted : tuple of str
        The modes with a label for every row or column, even where they repeat, and those whose labels keep the order in
        which they first appear.
    aggregate : str or None
    are_cells : bool
        Whether the samples are single cells.
    min_samples : int
    notes, revisions : tuple of str
    """

    layout: Literal["long", "wide", "matrix", ""] = ""
    value: str | None = None
    listing: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    margins: tuple[int, ...] = ()
    has_total: bool = False
    has_lineages: bool = False
    sheet: int = 0
    key: str | None = None
    row_key: str | None = None
    split: str | None = None
    rows: tuple[Field, ...] = ()
    columns: tuple[Field, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()
    modes: tuple[str, ...] = ()
    listed: tuple[str, ...] = ()
    unsorted: tuple[str, ...] = ()
    aggregate: Aggregate | None = None
    are_cells: bool = False
    min_samples: int = 1
    notes: tuple[str, ...] = ()
    revisions: tuple[str, ...] = ()

    def noted(self, *notes: str) -> "TablePlan":
        """Return the plan with further notes."""
        revisions = [note for note in notes if isinstance(note, Revision)]
        plain = [note for note in notes if note not in revisions]
        return self.replace(notes=(*self.notes, *plain), revisions=(*self.revisions, *revisions))


class Plan(Options):
    """The part of a file that is read, its header, and a plan for each of its slices, or one for all."""

    variable: str | None = None
    header: bool | None = None
    header_rows: int | None = None
    tables: tuple[TablePlan, ...] = (TablePlan(),)


UNRECORDED = Plan(tables=())
"""Stands for the way in which release 0.1.0 read a file."""
