"""An analysis as tables, and tables as CSV."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from cocluster.export.subject import Subject
from cocluster.findings import Findings
from cocluster.tensor import annotations_of, labels_of, mode_names

# A sign alone and a plain number are not formulas.
_FORMULA = re.compile(r"(?![+-]((\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?)?\Z)(\s*[=+@-]|[\t\r])")


def coclusters_table(subject: Subject) -> pd.DataFrame:
    """Return one row for each co-cluster of each layer."""
    return _by_layer(subject, _coclusters)


def members_table(subject: Subject) -> pd.DataFrame:
    """Return one row for each label of each co-cluster of each layer, with its annotations."""
    x = subject.findings.fitted.x
    starts = np.cumsum([0, *x.shape])
    boxes = [cocluster for findings in subject.layers for cocluster in findings.result.coclusters]
    rows = [starts[mode] + indices for box in boxes for mode, indices in enumerate(box.indices)]
    return _annotated(_by_layer(subject, _members), x, np.concatenate([starts[:0], *rows]))


def loadings_table(subject: Subject) -> pd.DataFrame:
    """Return one row for each label of each mode, with its loading in each layer and its annotations."""
    x, model = subject.findings.fitted.x, subject.findings.fitted.model
    labels = np.concatenate([labels_of(x, mode) for mode in range(x.ndim)])
    loadings = {f"layer_{n + 1}": np.concatenate(model.loadings(n)) for n in range(model.n_layers)}
    table = pd.DataFrame({"mode": np.repeat(mode_names(x), x.shape), "label": labels} | loadings)
    return _annotated(table, x, np.arange(len(table)))


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table so that a spreadsheet reads its accents, and takes none of its text for a formula."""
    safe = table.copy(deep=False)
    for name, column in table.select_dtypes(exclude="number").items():
        if risky := [cell for cell in column.unique() if _is_formula(cell)]:
            safe[name] = column.mask(column.isin(risky), "'" + column.astype(str))
    safe.columns = [f"'{name}" if _is_formula(name) else name for name in table.columns]
    safe.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def write_coclusters(subject: Subject, path: Path) -> None:
    """Write `coclusters_table` as CSV."""
    write_csv(coclusters_table(subject), path)


def write_members(subject: Subject, path: Path) -> None:
    """Write `members_table` as CSV."""
    write_csv(members_table(subject), path)


def write_loadings(subject: Subject, path: Path) -> None:
    """Write `loadings_table` as CSV."""
    write_csv(loadings_table(subject), path)


def _is_formula(cell: object) -> bool:
    return isinstance(cell, str) and bool(_FORMULA.match(cell))


def _by_layer(subject: Subject, table: Callable[[Findings], pd.DataFrame]) -> pd.DataFrame:
    tables = {findings.layer + 1: table(findings) for findings in subject.layers}
    return pd.concat(tables, names=["layer"]).reset_index("layer").reset_index(drop=True)


def _coclusters(findings: Findings) -> pd.DataFrame:
    table = findings.result.to_frame()
    table.insert(1, "name", _written(findings, "name"))
    return table.assign(note=_written(findings, "note"))


def _members(findings: Findings) -> pd.DataFrame:
    table = findings.result.members()
    table.insert(1, "name", _written(findings, "name")[table["cocluster"] - 1])
    return table.assign(label=table["label"].astype(str))


def _written(findings: Findings, field: str) -> np.ndarray:
    """Return each co-cluster's name or note."""
    return np.array([getattr(name, field) if name else "" for name in findings.names], dtype=object)


def _annotated(table: pd.DataFrame, x: xr.DataArray, rows: np.ndarray) -> pd.DataFrame:
    """Add a column for each annotation. `rows` are positions in the labels of all modes, laid end to end."""
    columns = dict(table.items())
    for mode, mode_name in enumerate(mode_names(x)):
        for name, values in annotations_of(x, mode).items():
            while name in columns:
                name = f"{mode_name} {name}"
            columns[name] = pd.Series(values).convert_dtypes().reindex(rows - sum(x.shape[:mode])).array
    return pd.DataFrame(columns)
