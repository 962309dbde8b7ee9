"""The Overview: all layers at a glance, against the annotations, and against each other."""

from typing import Any

from dash import html

from cocluster.analysis.settings import Focus
from cocluster.export.overview import is_by_group
from cocluster.figures import style
from cocluster.figures.across_layers import annotation_grid, shown_pair
from cocluster.figures.overview import LayerRow, Overview
from cocluster.figures.standing import has_failed
from layouts import lines
from layouts.controls import attributes, button, field, hint, menu, segments, upload_button

MAIN, TOOLS, BODY = "overview", "overview-tools", "overview-body"
_VIEWS = {"layers": "All layers", "annotations": "Against annotations", "pair": "Two layers"}
_HINTS = {
    "layers": "A row is one pattern, the product of its loadings (red positive, blue negative). Click to open it.",
    "annotations": "Which layers go with what is known of the labels?",
    "pair": "",
}
_WIDTH = 950
"""The room for the panels in a window of 1366 pixels."""


def layout() -> list[html.Main]:
    """Return the screen without the parts that change."""
    return [
        html.Main(
            html.Section([html.Header(id=TOOLS), html.Div(id=BODY)], className="panel"), id=MAIN, className="overview"
        )
    ]


def tools(overview: Overview, focus: Focus, mode: int, has_gene_sets: bool) -> list[Any]:
    """Return the choice of view, its controls, the ways to gene sets and groups, and the fit's notices."""
    if not overview.layers:
        return []
    own: list[Any] = [hint(_HINTS[focus.overview])]
    if focus.overview == "pair":
        layers = {layer: f"Layer {layer + 1}" for layer in overview.layers}
        across, up = shown_pair(overview, focus.layer_across, focus.layer_up)
        own = [
            field("Mode", menu(dict(enumerate(overview.names)), mode, ["focus", "grouped_mode"]), kind="inline wide"),
            field("Across", menu(layers, across, ["focus", "layer_across"]), kind="inline"),
            field("Up", menu(layers, up, ["focus", "layer_up"]), kind="inline"),
        ]
        if overview.best_annotation(mode, across, up) is not None:
            by_group = is_by_group(overview, focus, mode)
            own += [segments("Colour", {False: "By annotation", True: "By group"}, by_group, ["focus", "by_group"])]
    ways = [
        upload_button("Change gene sets" if has_gene_sets else "Add gene sets", "add_gene_sets"),
        button("Groups", ["show_groups"], title="Group a mode's labels by their loadings in all layers together."),
    ]
    views = segments("View", _VIEWS, focus.overview, ["focus", "overview"])
    notices = [html.Div([*map(hint, overview.model.notices)], className="notices")] * bool(overview.model.notices)
    return [views, html.Div(own, className="own"), html.Div(ways, className="tools"), *notices]


def nothing(overview: Overview, can_show_failed: bool) -> html.Div:
    """Return what stands in for a fit without a layer."""
    ways = [button("Show those that fail", ["show_failed"])] * can_show_failed
    ways += [button("Change the fit", ["open_layer", 0])]
    return html.Div([html.H2(overview.why_none), html.Div(ways, className="row")], className="nothing")


def layers(overview: Overview) -> html.Div:
    """Return a button for each layer, beside one figure that has all their panels."""
    columns = overview.columns(_WIDTH)
    heads = [
        html.H2(name, title=name, style={"flex": width})
        for name, width in zip(overview.names, columns.widths, strict=True)
    ]
    rows = [_row(row, has_failed(overview.model, row.layer)) for row in overview.rows]
    return html.Div(
        [
            html.Div(heads, className="modes"),
            html.Div(rows, className="rows", role="group", **attributes(aria_label="Open a layer")),
            html.Div(lines.graph("overview-layers", overview.panels(columns)), className="plot"),
        ],
        className="glance",
        style={
            "--row": f"{overview.row_height}px",
            "--least": f"{max(columns.least, 0.9 * sum(columns.widths)):.0f}px",
        },
    )


def annotations(overview: Overview) -> Any:
    """Return the grid of layers against annotations."""
    if (figure := annotation_grid(overview)) is None:
        return html.Div(html.H2("No annotation can be tested. Add some where the file is read."), className="nothing")
    return _plot("overview-annotations", figure, {side: figure["layout"].pop(side) for side in ("width", "height")})


def pair(figure: style.Figure) -> html.Div:
    """Return the scatter of two layers."""
    return _plot("overview-pair", figure, {"width": 1000, "height": "100%", "minHeight": 560})


def _plot(name: str, figure: style.Figure, size: dict[str, Any]) -> html.Div:
    return html.Div(lines.graph(name, figure), className="plot alone", style=size)


def _row(row: LayerRow, is_failed: bool) -> html.Button:
    facts: list[Any] = [html.Strong(f"Layer {row.layer + 1}"), f" {row.share} of the variance"]
    words = [
        html.Span(facts, className="facts"),
        html.Span(row.standing, className="standing" + " failed" * is_failed),
        html.Span(row.description, className="description"),
        *(html.Span(match, className="match") for match in row.matches),
    ]
    whole = "\n".join(filter(None, [row.standing, row.description, *row.matches]))
    return button(words, ["open_layer", row.layer], "layer", title=whole)
