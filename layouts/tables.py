"""Tables. Every cell is set as text, so a label is never read as markup."""

from collections.abc import Mapping, Sequence
from typing import Any
from zlib import crc32

import dash_ag_grid as dag
import pandas as pd

from layouts.controls import Action, Props

NUMBER = {"type": "rightAligned", "valueFormatter": {"function": "short(params.value)"}, "minWidth": 68}


def grid(name: str, **props: Any) -> dag.AgGrid:
    """Return a sortable table that fills its box. A row with an ``action`` sends it when pressed."""
    return dag.AgGrid(
        id=name,
        defaultColDef={
            "flex": 1,
            "minWidth": 90,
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
        | (NUMBER if pd.api.types.is_numeric_dtype(kind) else {})
        | ({"minWidth": widths[name], "flex": 2} if widths and name in widths else {})
        for n, (name, kind) in enumerate(frame.dtypes.items())
    ]
    records = frame.set_axis([column["field"] for column in columns], axis=1).to_dict("records")
    rows = [row | {"id": str(n), "action": actions[n] if actions else None} for n, row in enumerate(records)]
    return {"columnDefs": columns, "rowData": rows}


def _field(position: int, name: object, kind: object) -> str:
    """Name a column so that no different one has its name: by that, the grid hands on its format, width and sorting.

    The heading itself will not do, as the grid reads a dot as a path.
    """
    return f"c{position}_{crc32(f'{name} {kind}'.encode()):x}"
