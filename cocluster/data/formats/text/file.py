"""A text file of any kind, told by its first lines."""

from pathlib import Path

from cocluster.data.formats.frostt import is_sptensor, open_frostt
from cocluster.data.formats.opened import Opened
from cocluster.data.formats.table import Table
from cocluster.data.formats.text.delimited import read_delimited, read_head
from cocluster.data.formats.text.gct import gct_version, read_gct
from cocluster.data.formats.text.geo import is_geo, read_geo
from cocluster.data.formats.text.source import open_text
from cocluster.data.settings import ReadOptions
from cocluster.limits import Limits


def open_text_file(path: Path, options: ReadOptions, limits: Limits, as_text: bool) -> Opened:
    """Read a plain or gzipped file. With `as_text` it is a table of labels."""
    with open_text(path, options.encoding, limits) as text:
        head = read_head(text, path.name)
        if is_sptensor(head):
            return open_frostt(path, options, limits)
        if version := gct_version(head):
            kind, table = f"GCT {version}", read_gct(path.name, head, text, options)
        elif is_geo(head):
            kind, table = "GEO series matrix", read_geo(path.name, head, text, options)
        else:
            kind, table = "Delimited text", read_delimited(path.name, head, text, options, as_text)
        encoding = options.encoding or text.encoding.replace("_", "-")
    doubt = "" if options.encoding or encoding.startswith("utf") else _first_accent(table)
    return Opened(kind, (), None, table.noted(doubt) if doubt else table, encoding=encoding, doubt=doubt)


def _first_accent(table: Table) -> str:
    """Quote the first label that another encoding would read in another way."""
    found = [(-1, name) for name in table.names if not name.isascii()]
    for column in table.texts:
        if (is_foreign := column.texts.str.contains(r"[^\x00-\x7f]").to_numpy()).any():
            row = int(is_foreign[column.codes].argmax())
            found.append((row, column.text_at(row)))
    example = f", in which a label reads {min(found, key=lambda one: one[0])[1][:60]!r}" if found else ""
    return f"The text was read as Windows-1252{example}. If that is wrong, give its encoding, or save it as CSV UTF-8."
