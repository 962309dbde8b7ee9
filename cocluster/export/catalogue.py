"""The files that an analysis can be saved as. Listing them loads no writer."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cocluster.export.subject import ExportSubject

BUNDLE_ENDING = ".cocluster"


@dataclass(frozen=True)
class Export:
    """One kind of file: its words in a menu, its media type, and the function that writes it.

    One that `needs_originals` holds or reads the files as they were uploaded.
    """

    label: str
    hint: str
    mime: str
    write: Callable[[ExportSubject, Path], None]
    needs_originals: bool = False


def download_name(title: str, file_name: str) -> str:
    """Return a name for a download that is safe in a header and on any file system.

    >>> download_name('../Plate "7" <é>.csv', "members.csv"), download_name("?", "members.csv")
    ('Plate-7-é-csv-members.csv', 'members.csv')
    """
    return f"{slug(title)}-{file_name}".lstrip("-")


def slug(words: str) -> str:
    """Keep the first letters and digits of some words, joined by hyphens."""
    return "-".join(re.findall(r"\w+", words))[:48].rstrip("-")


def _export(label: str, hint: str, mime: str, writer: str, needs_originals: bool = False) -> Export:
    def write(subject: ExportSubject, path: Path) -> None:
        resolve_name(f"{__package__}.{writer}")(subject, path)

    return Export(label, hint, mime, write, needs_originals)


def _csv(label: str, hint: str, table: str) -> Export:
    def write(subject: ExportSubject, path: Path) -> None:
        tables = resolve_name(f"{__package__}.tables")
        tables.write_csv(getattr(tables, table)(subject), path)

    return Export(label, hint, "text/csv", write)


_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

EXPORTS: dict[str, Export] = {
    "report.html": _export("Report", "Figures, tables and methods; opens offline", "text/html", "report:write"),
    "results.xlsx": _export("Excel workbook", "Every table, and the settings", _XLSX, "workbook:write"),
    "coclusters.csv": _csv("Co-clusters (CSV)", "Sizes, scores and names", "coclusters_table"),
    "members.csv": _csv("Members (CSV)", "Each co-cluster's labels, annotated", "members_table"),
    "loadings.csv": _csv("Loadings (CSV)", "Every label in every layer", "loadings_table"),
    "named-coclusters.csv": _csv("Names (CSV)", "Each name and its members", "names_table"),
    "members.gmt": _export("Members (GMT)", "Sets for GSEA and similar tools", "text/plain", "sets:write"),
    "labels.nc": _export("Labels (NetCDF)", "The co-cluster of each cell", "application/x-netcdf", "netcdf:write"),
    "reproduce.py": _export(
        "Python script", "Finds the same members from the data", "text/x-python", "script:write", needs_originals=True
    ),
    "settings.json": _export("Settings", "For cocluster run --settings", "application/json", "saved:write"),
    f"analysis{BUNDLE_ENDING}": _export(
        "Analysis with its data",
        "One file that opens in another installation",
        "application/zip",
        "bundle:write",
        needs_originals=True,
    ),
}
