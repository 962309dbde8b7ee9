"""An analysis as tables."""

from collections.abc import Callable

import pandas as pd

from cocluster.analysis import Analysis
from cocluster.cluster.result import Coclustering
from cocluster.fitted import Fitted


def coclusters_table(fitted: Fitted, analysis: Analysis) -> pd.DataFrame:
    """Return one row for each co-cluster of each layer."""
    return _by_layer(fitted, analysis, Coclustering.to_frame)


def members_table(fitted: Fitted, analysis: Analysis) -> pd.DataFrame:
    """Return one row for each label of each co-cluster of each layer."""
    return _by_layer(fitted, analysis, Coclustering.members)


def to_csv(table: pd.DataFrame) -> bytes:
    """Write a table so that a spreadsheet reads its accents, and takes none of its text for a formula."""
    texts = table.select_dtypes(exclude="number").map(_defused)
    return table.assign(**texts).rename(columns=_defused).to_csv(index=False).encode("utf-8-sig")


def _by_layer(fitted: Fitted, analysis: Analysis, table: Callable[[Coclustering], pd.DataFrame]) -> pd.DataFrame:
    tables = {n + 1: table(fitted.result(n, layer.lines)) for n, layer in enumerate(analysis.layers)}
    return pd.concat(tables, names=["layer"]).reset_index("layer").reset_index(drop=True)


def _defused(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
