"""Tables. Every cell is set as text, so a label is never read as markup."""

from collections.abc import Mapping, Sequence
from typing import Any
from zlib import crc32

import dash_ag_grid as dag
import pandas as pd

from layouts.controls import Action, Props

NUMBER: Props = {"type": "rightAligned", "valueFormatter": {"function": "short(params.value)"}, "minWidth": 72}
"""A column wide enough for the longest that ``short`` writes of a fraction, such as -0.00123."""
WRAPPED = {"wrapText": True, "autoHeight": True}
_BROKEN = {"cellRenderer": "Breakable"}
"""Names such as HALLMARK_E2F_TARGETS wrap after an underscore."""

_LETTER, _PADDING, _WIDEST = 8, 16, 170
_LONGEST_NAME = 120
"""Longer text is a list or prose, whose start can stand for it."""


def grid(name: str, **props: Any) -> dag.AgGrid:
    """Return a sortable table that fills its box. A row with an ``action`` sends it when pressed."""
    return dag.AgGrid(
        id=name,
        defaultColDef={
            "flex": 1,
            "minWidth": 90,
            "wrapHeaderText": True,
            "autoHeaderHeight": True,
            "tooltipValueGetter": {"function": "params.value"},
            "cellDataType": False,  # a type guessed from the first rows would replace the column's formatter
        },
        eventListeners={"rowDataUpdated": ["redraw(params)"]},
        getRowId="params.data.id",
        rowClassRules={"selected": "params.data.selected", "pressable": "params.data.action"},
        dashGridOptions={
            "rowHeight": 26,
            "headerHeight": 28,
            "animateRows": False,
            "enableCellTextSelection": True,
            "tooltipShowMode": "whenTruncated",
            "tooltipShowDelay": 300,
            "localeText": {"noRowsToShow": "Nothing to show"},
        },
        style={"height": "100%"},
        className="grid",
        **{"columnDefs": []} | props,
    )


def contents(frame: pd.DataFrame, widths: Mapping[str, int] | None = None, actions: Sequence[Action] = ()) -> Props:
    """Return a data frame as a table's columns and rows."""
    columns = [
        {"field": _field(n, name, kind), "headerName": str(name)}
        | _fitting(frame.iloc[:, n], wraps=n == 0 or name in (widths or ()))
        | ({"minWidth": widths[name], "flex": 2} if widths and name in widths else {})
        for n, (name, kind) in enumerate(frame.dtypes.items())
    ]
    records = frame.set_axis([column["field"] for column in columns], axis=1).to_dict("records")
    rows = [row | {"id": str(n), "action": actions[n] if actions else None} for n, row in enumerate(records)]
    return {"columnDefs": columns, "rowData": rows}


def _fitting(column: pd.Series, wraps: bool) -> Props:
    """Return what keeps a column's cells from being cut: enough width or, if it `wraps`, more lines."""
    heading = _PADDING + _LETTER * max(map(len, str(column.name).split()), default=0)
    if pd.api.types.is_numeric_dtype(column):
        whole = column[column.abs().lt(1e15) & column.round().eq(column)].astype(float)
        digits = len(f"-{whole.abs().max():.0f}") if len(whole) else 0
        return NUMBER | {"minWidth": max(NUMBER["minWidth"], min(heading, _WIDEST), _PADDING + _LETTER * digits)}
    longest = max((len(str(cell)) for cell in column), default=0)
    width = max(heading, _PADDING + _LETTER * longest)
    if wraps:
        return {"minWidth": min(width, _WIDEST)} | WRAPPED | _BROKEN
    return {"minWidth": width if longest <= _LONGEST_NAME else 2 * _WIDEST}


def _field(position: int, name: object, kind: object) -> str:
    """Name a column so that no different one has its name: by that, the grid hands on its format, width and sorting.

    The heading itself will not do, as the grid reads a dot as a path.
    """
    return f"c{position}_{crc32(f'{name} {kind}'.encode()):x}"
