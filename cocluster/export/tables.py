"""An analysis as tables, and tables as CSV."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from cocluster.analysis.findings import LayerFindings
from cocluster.analysis.settings import Name
from cocluster.analysis.studies.recurrence import MOVED, recurrence
from cocluster.decompose.cp.model import CPModel
from cocluster.export.subject import ExportSubject
from cocluster.figures.standing import has_failed
from cocluster.tensor import annotations_of, display_labels, labels_of, mode_names

if TYPE_CHECKING:
    from cocluster.evaluate.stability import StabilityResult

# A sign alone and a plain number are not formulas.
_FORMULA = re.compile(r"(?![+-]((\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?)?\Z)(\s*[=+@-]|[\t\r])")


def layers_table(subject: ExportSubject) -> pd.DataFrame:
    """Return one row for each layer: what it explains, and how it stands against chance if that was tested."""
    model = subject.findings.fitted.model
    table = pd.DataFrame({"layer": np.arange(model.n_layers) + 1, "share": np.diff(model.cpv, prepend=0.0)})
    table = table.assign(cpv=model.cpv, coclusters=[len(findings.result.coclusters) for findings in subject.layers])
    standings = [
        {"verdict": one.verdict, "times_chance": None if one.verdict == "untested" else one.ratio, "standing": str(one)}
        for one in model.standings
    ]
    return table.join(pd.DataFrame(standings))


def layer_column(model: CPModel, layer: int) -> str:
    """Name a column or a variable that holds one layer."""
    return f"layer_{layer + 1}" + "_failed" * has_failed(model, layer)


def with_verdicts(table: pd.DataFrame, model: CPModel) -> pd.DataFrame:
    """Put ``verdict`` after a table's column ``layer``, if any layer of the model failed the test against chance."""
    verdicts = {n: standing.verdict for n, standing in enumerate(model.standings, start=1)}
    if "failed" in verdicts.values():
        table = table.copy(deep=False)
        table.insert([*table.columns].index("layer") + 1, "verdict", table["layer"].map(verdicts))
    return table


def coclusters_table(subject: ExportSubject) -> pd.DataFrame:
    """Return one row for each co-cluster of each layer."""
    return _by_layer(subject, _coclusters)


def members_table(subject: ExportSubject) -> pd.DataFrame:
    """Return one row for each label of each co-cluster of each layer, with its annotations."""
    x = subject.findings.fitted.x
    starts = np.cumsum([0, *x.shape])
    boxes = [cocluster for findings in subject.layers for cocluster in findings.result.coclusters]
    rows = [starts[mode] + indices for box in boxes for mode, indices in enumerate(box.indices)]
    return _annotated(_by_layer(subject, _members), x, np.concatenate([starts[:0], *rows]))


def loadings_table(subject: ExportSubject) -> pd.DataFrame:
    """Return one row for each label of each mode, with its loading in each layer and its annotations."""
    x, model = subject.findings.fitted.x, subject.findings.fitted.model
    labels = np.concatenate([labels_of(x, mode) for mode in range(x.ndim)])
    loadings = {layer_column(model, n): np.concatenate(model.loadings(n)) for n in range(model.n_layers)}
    table = pd.DataFrame({"mode": np.repeat(mode_names(x), x.shape), "label": labels} | loadings)
    return _annotated(table, x, np.arange(len(table)))


def names_table(subject: ExportSubject) -> pd.DataFrame:
    """Return one row for each member of each named co-cluster, including those that no layer gives any more."""
    fitted, rows = subject.findings.fitted, list[tuple[object, ...]]()
    for findings in subject.layers:
        for n, (box, name) in enumerate(zip(findings.result.coclusters, findings.names, strict=True), start=1):
            if name:
                members = {fitted.names[m]: fitted.labels[m][at].tolist() for m, at in enumerate(box.indices)}
                rows += _named(name, "current", findings.layer, n, members)
    for name, members in subject.lost_names:
        rows += _named(name, "earlier", name.layer, None, members)
    columns = ["name", "status", "layer", "cocluster", "mode", "member", "note"]
    table = with_verdicts(pd.DataFrame(rows, columns=columns).astype({"cocluster": "Int64"}), fitted.model)
    if "verdict" in table:  # an earlier name's layer may be another fit's
        table["verdict"] = table["verdict"].where(table["status"] == "current")
    return table


def grouping(subject: ExportSubject) -> tuple[int, int | str]:
    """Return the mode that is grouped over all layers, and the number of groups asked for."""
    focus = subject.findings.analysis.focus
    return min(focus.grouped_mode, subject.findings.fitted.x.ndim - 1), focus.n_groups or "auto"


def groups_table(x: xr.DataArray, mode: int, groups: np.ndarray) -> pd.DataFrame:
    """Return one row for each label of a mode, group by group, given what `joint_clusters` returns."""
    order = np.argsort(groups, kind="stable")
    table = pd.DataFrame({"mode": mode_names(x)[mode], "label": labels_of(x, mode)[order], "group": groups[order] + 1})
    return _annotated(table, x, sum(x.shape[:mode]) + order).dropna(axis="columns", how="all")


def further_tables(subject: ExportSubject) -> dict[str, pd.DataFrame]:
    """Return the tables that the catalogue of exports lacks, by names fit for a file or a sheet."""
    fitted, (mode, n_groups) = subject.findings.fitted, grouping(subject)
    groups = groups_table(fitted.x, mode, fitted.groups(mode, n_groups))
    tables = {"layers": layers_table(subject), "joint-groups": groups}
    if (study := subject.stability) is not None:
        notes = {f.layer + 1: MOVED if recurrence(f, study) is None else "" for f in subject.layers}
        tables["stability-ari"] = with_verdicts(study.table, fitted.model).assign(note=study.table["layer"].map(notes))
        tables["stability-recurrence"] = _by_layer(subject, lambda findings: _recurrence(findings, study))
    return tables | {name: with_symbols(table, fitted.x) for name, table in subject.method_tables.items()}


def symbols_of(x: xr.DataArray, mode: int) -> np.ndarray | None:
    """Return what is shown in place of a mode's labels, if anything is."""
    shown = display_labels(x, mode)
    return None if np.array_equal(shown, labels_of(x, mode)) else shown


def with_symbols(table: pd.DataFrame, x: xr.DataArray) -> pd.DataFrame:
    """Put ``symbol`` after a table's columns ``mode`` and ``label``, if it has them and a mode has gene symbols."""
    symbols = {mode: shown for mode in range(x.ndim) if (shown := symbols_of(x, mode)) is not None}
    if not symbols or not {"mode", "label"} <= {*table.columns}:
        return table
    column = table.get("symbol", pd.Series(None, table.index)).to_numpy(object, copy=True)
    for mode, shown in symbols.items():
        rows = (table["mode"] == mode_names(x)[mode]).to_numpy()
        by_label = dict(zip(labels_of(x, mode).tolist(), shown.tolist(), strict=True))
        column[rows] = table["label"][rows].astype(str).map(by_label)
    table = table.drop(columns="symbol", errors="ignore")
    table.insert([*table.columns].index("label") + 1, "symbol", column)
    return table


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table so that a spreadsheet reads its accents, and takes none of its text for a formula."""
    safe = table.copy(deep=False)
    for name, column in table.select_dtypes(exclude="number").items():
        if risky := [cell for cell in column.unique() if _is_formula(cell)]:
            safe[name] = column.mask(column.isin(risky), "'" + column.astype(str))
    safe.columns = [f"'{name}" if _is_formula(name) else name for name in table.columns]
    safe.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def _is_formula(cell: object) -> bool:
    return isinstance(cell, str) and bool(_FORMULA.match(cell))


def _by_layer(subject: ExportSubject, table: Callable[[LayerFindings], pd.DataFrame]) -> pd.DataFrame:
    tables = {findings.layer + 1: table(findings) for findings in subject.layers}
    joined = pd.concat(tables, names=["layer"]).reset_index("layer").reset_index(drop=True)
    return with_verdicts(joined, subject.findings.fitted.model)


def _coclusters(findings: LayerFindings) -> pd.DataFrame:
    table = findings.result.to_frame()
    table.insert(1, "name", _written(findings, "name"))
    return table.assign(description=findings.descriptions, note=_written(findings, "note"))


def _members(findings: LayerFindings) -> pd.DataFrame:
    table = findings.result.members()
    table.insert(1, "name", _written(findings, "name")[table["cocluster"] - 1])
    return table.assign(label=table["label"].astype(str))


def _recurrence(findings: LayerFindings, study: "StabilityResult") -> pd.DataFrame:
    shares = recurrence(findings, study)
    columns = ["cocluster", "name", "score", "snr", "share", "note"]
    if shares is None:
        table = pd.DataFrame({"note": [MOVED]})
    else:
        table = shares.stack().to_frame("share").reset_index()
        names = _written(findings, "name")[table["cocluster"].to_numpy(int) - 1]
        table = table.assign(name=names, score=findings.score, note="")
    return table.reindex(columns=columns).astype({"cocluster": "Int64", "snr": float, "share": float})


def _named(
    name: Name, status: str, layer: int, number: int | None, members: dict[str, list[str]]
) -> list[tuple[object, ...]]:
    """Return a name's rows, with its note on the first. A name without known members still has one."""
    pairs = [(mode, label) for mode, labels in members.items() for label in labels] or [("", "")]
    return [(name.name, status, layer + 1, number, *pair, "" if n else name.note) for n, pair in enumerate(pairs)]


def _written(findings: LayerFindings, field: str) -> np.ndarray:
    """Return each co-cluster's name or note."""
    return np.array([getattr(name, field) if name else "" for name in findings.names], dtype=object)


def _annotated(table: pd.DataFrame, x: xr.DataArray, rows: np.ndarray) -> pd.DataFrame:
    """Add the symbols and each annotation. `rows` are positions in the labels of all modes, laid end to end."""
    columns = dict(with_symbols(table, x).items())
    for mode, mode_name in enumerate(mode_names(x)):
        for name, values in annotations_of(x, mode).items():
            if name == "symbol" and name in columns:
                continue
            while name in columns:
                name = f"{mode_name} {name}"
            columns[name] = pd.Series(values).convert_dtypes().reindex(rows - sum(x.shape[:mode])).array
    return pd.DataFrame(columns)
