"""The files that an analysis can be saved as. Listing them loads no writer."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cocluster.export.subject import Subject

BUNDLE_ENDING = ".cocluster"


@dataclass(frozen=True)
class Export:
    """One kind of file: its words in a menu, its media type, and the function that writes it."""

    label: str
    hint: str
    mime: str
    write: Callable[[Subject, Path], None]


def download_name(title: str, file_name: str) -> str:
    """Return a name for a download that is safe in a header and on any file system.

    >>> download_name('../Plate "7" <é>.csv', "members.csv"), download_name("?", "members.csv")
    ('Plate-7-é-csv-members.csv', 'members.csv')
    """
    return f"{slug(title)}-{file_name}".lstrip("-")


def slug(words: str) -> str:
    """Keep the first letters and digits of some words, joined by hyphens."""
    return "-".join(re.findall(r"\w+", words))[:48].rstrip("-")


def _export(label: str, hint: str, mime: str, writer: str) -> Export:
    return Export(label, hint, mime, lambda subject, path: resolve_name(f"{__package__}.{writer}")(subject, path))


_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

EXPORTS: dict[str, Export] = {
    "report.html": _export("Report", "Figures, tables and methods; opens offline", "text/html", "report:write"),
    "results.xlsx": _export("Excel workbook", "Every table, and the settings", _XLSX, "workbook:write"),
    "coclusters.csv": _export("Co-clusters (CSV)", "Sizes, scores and names", "text/csv", "tables:write_coclusters"),
    "members.csv": _export("Members (CSV)", "Each co-cluster's labels, annotated", "text/csv", "tables:write_members"),
    "loadings.csv": _export("Loadings (CSV)", "Every label in every layer", "text/csv", "tables:write_loadings"),
    "named-coclusters.csv": _export("Names (CSV)", "Each name and its members", "text/csv", "tables:write_names"),
    "members.gmt": _export("Members (GMT)", "Sets for GSEA and similar tools", "text/plain", "sets:write"),
    "labels.nc": _export("Labels (NetCDF)", "The co-cluster of each cell", "application/x-netcdf", "netcdf:write"),
    "reproduce.py": _export("Python script", "Finds the same members from the data", "text/x-python", "script:write"),
    "settings.json": _export("Settings", "For cocluster run --settings", "application/json", "saved:write"),
    f"analysis{BUNDLE_ENDING}": _export(
        "Analysis with its data", "One file that opens in another installation", "application/zip", "bundle:write"
    ),
}
