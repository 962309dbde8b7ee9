"""MSR's and MSQ's results side by side."""

from dash import html

from layouts import ids, lines
from layouts.controls import hint
from layouts.lists import SCORE_HINTS


def layout() -> html.Main:
    """Return the screen without the parts that change."""
    panels = [
        html.Section(
            [
                html.H2(id=ids.compared(score, "title")),
                hint(words),
                html.Div(lines.graph(ids.compared(score, "graph")), className="plot"),
            ],
            className="panel heatmap",
        )
        for score, words in SCORE_HINTS.items()
    ]
    return html.Main(panels, className="compare")
