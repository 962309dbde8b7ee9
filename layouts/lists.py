"""The panel under the heatmap: the co-clusters, the search, the layer's annotations, and the joint groups."""

from collections.abc import Sequence
from typing import Any

from dash import html

from layouts import ids, lines
from layouts.controls import copy_button, field, hint, menu, segments, typed
from layouts.tables import NUMBER, WRAPPED, grid

SCORE_HINTS = {
    "msr": "Mean squared residue: low where a block is a sum of row, column and slice effects.",
    "msq": "Mean squared deviation: low where a block has one value.",
}
_N_UNKNOWN_SHOWN = 8
_PANELS = {"table": "Table", "find": "Find labels", "annotations": "Annotations", "groups": "Groups"}
_SPARE = {"context": {"spare": True}}
"""Marks a column that is left out where it lacks room. The inspector gives its value too."""
_COLUMNS: list[dict[str, Any]] = [
    {"field": "number", "headerName": "#", "minWidth": 52, "maxWidth": 52, "cellStyle": {"function": "swatch(params)"}},
    {"field": "layer", "minWidth": 52, "maxWidth": 52},
    {"field": "name", **WRAPPED},
    {"field": "description", "minWidth": 160, "flex": 12, "context": {"wanted": 270}, **WRAPPED},
    {"field": "effect", "headerTooltip": "How far it stands from the background, in the data's units.", **NUMBER},
    {"field": "size", "minWidth": 112, "valueFormatter": {"function": "params.data.shape"}, **WRAPPED, **_SPARE},
    {"field": "msr", "headerName": "MSR", "headerTooltip": SCORE_HINTS["msr"], **NUMBER, **_SPARE},
    {"field": "msq", "headerName": "MSQ", "headerTooltip": SCORE_HINTS["msq"], **NUMBER, **_SPARE},
    {"field": "mean", **NUMBER, **_SPARE},
    {
        "field": "strength",
        "headerTooltip": "Standard errors by which it stands out from what the other layers predict.",
        **NUMBER,
        **_SPARE,
        "minWidth": 80,
    },
]


def layout() -> html.Section:
    """Return the panel without the parts that change."""
    table = html.Div(grid(ids.TABLE), id=ids.TABLE_BOX, className="fill")
    other = html.Div(
        [html.Div(grid(ids.LIST), className="fill"), html.Div(id=ids.LIST_PLOT)], id=ids.LIST_BOX, className="split"
    )
    return html.Section(
        [html.Header(id=ids.LIST_TOOLS), html.Div(id=ids.LOST_NAMES), html.Div(id=ids.LIST_NOTE), table, other],
        className="panel lists",
    )


def columns(all_layers: bool, has_names: bool) -> list[dict[str, Any]]:
    """Return the co-cluster table's columns."""
    changes: dict[str, dict[str, Any]] = {
        "layer": {"hide": not all_layers},
        "name": {"hide": not has_names},
    }
    return [column | changes.get(column["field"], {}) for column in _COLUMNS]


def tools(panel: str, all_layers: bool, search: str) -> list[Any]:
    """Return the panel's tabs, and the control of the one in view."""
    tabs = _tabs(panel)
    if panel == "find":
        return [
            tabs,
            field("Find", typed(search, ["focus", "search"], "A label, or a pasted list"), kind="unlabelled find"),
        ]
    if panel == "table":
        return [
            tabs,
            segments("Layers listed", {False: "This layer", True: "All"}, all_layers, ["focus", "all_layers"]),
        ]
    return [tabs, hint("Do this layer's loadings go with an annotation?")]


def search_note(summary: str, unknown: Sequence[str]) -> Any:
    """Return what a search found, and a way to copy all the terms that found nothing."""
    if not unknown:
        return hint(summary)
    listed = ", ".join(unknown[:_N_UNKNOWN_SHOWN]) + " …" * (len(unknown) > _N_UNKNOWN_SHOWN)
    words = hint(f"{summary} {len(unknown):,} not in this data: {listed}")
    return html.Div([words, copy_button("Copy the missing", "\n".join(unknown))], className="row")


def group_tools(names: Sequence[str], mode: int, n_groups: int | None) -> list[Any]:
    """Return the panel's tabs, and the controls of the joint clustering."""
    return [
        _tabs("groups"),
        field("Mode", menu(dict(enumerate(names)), mode, ["focus", "grouped_mode"]), kind="inline"),
        field("Groups", typed(n_groups, ["n_groups"], "auto"), "Left empty, the data decide.", "inline"),
    ]


def _tabs(panel: str) -> html.Div:
    return segments("List", _PANELS, panel, ["focus", "panel"])


def association_plot(figure: dict[str, Any] | None) -> list[Any]:
    """Return the plot of the strongest association, if there is one."""
    return [html.Div(lines.graph(ids.ASSOCIATION, figure), className="plot")] if figure else []
