"""A plot with a draggable line over it.

The line is an element laid over the plot area, placed by its share of that area's height. The browser reports a drag
as such a share too, so all that a position means is worked out in Python.
"""

from typing import Any

from dash import dcc, html

from cocluster.figures import style
from layouts import ids
from layouts.controls import Props, attributes, button, elided, field, image_buttons, typed


def card(line: str, title: str, label: str, hint: str, foot: float = 0.0) -> html.Section:
    """Return the box for one line, which travels from `foot`, a share of the plot's height, to its top."""
    slider = html.Div(
        id=ids.slider(line),
        className="slider",
        role="slider",
        tabIndex=0,
        disable_n_clicks=True,
        **attributes(aria_label=label, aria_orientation="vertical", data_line=line),
    )
    margin = {side: style.LINE_MARGIN[side[0]] for side in ("left", "right", "top", "bottom")}
    area = html.Div(
        html.Div(slider, className="track", style={"bottom": f"{foot:.0%}"}), className="area", style=margin
    )
    return html.Section(
        [
            html.Header([html.H3(elided(title), title=hint), html.Div(id=ids.entry(line), className="entry")]),
            html.Div([graph(ids.graph(line)), area], className="plot"),
        ],
        id=ids.card(line),
        className="line",
    )


def graph(name: str, figure: style.Figure | None = None, **config: Any) -> dcc.Graph:
    """Return a plot that fills its box."""
    return dcc.Graph(
        id=name, figure=figure or style.message(""), config=style.CONFIG | config, responsive=True, className="graph"
    )


def savable(name: str, figure: style.Figure, title: str, heading: Any, height: int) -> html.Div:
    """Return a plot under a heading, with buttons that save it under a `title`."""
    buttons = image_buttons(title, data_plot=name, data_title=style.text(title))
    plot = html.Div(graph(name, figure), className="plot", style={"height": height})
    return html.Div([html.Div([heading, *buttons], className="caption"), plot])


def position(share: float | None, value: float, limits: tuple[float, float], words: str) -> Props:
    """Return the properties that put a line at a share of its track, or hide it."""
    aria = attributes(aria_valuenow=value, aria_valuemin=limits[0], aria_valuemax=limits[1], aria_valuetext=words)
    return {"style": {"--at": round(share or 0, 5)}, "hidden": share is None} | aria


def entry(line: str, label: str, value: str, is_auto: bool) -> list[Any]:
    """Return a line's typed value and its reset button."""
    return [
        field(label, typed(value, ["type_line", line]), kind="unlabelled"),
        button("Auto", ["reset_line", line], "auto", aria_pressed=is_auto, title="Let cocluster place this line"),
    ]
