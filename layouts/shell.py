"""What stays on the page whichever screen is open."""

from dash import dcc, html

from layouts import ids
from layouts.controls import attributes, button

# Dash has no plain file input, and `dcc.Upload` holds the whole file in memory on both sides.
INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="assets/icon.svg">{%css%}</head>
<body>
{%app_entry%}
<input type="file" id="file" aria-label="Data file" hidden>
{%config%}{%scripts%}{%renderer%}
</body>
</html>"""


def layout(max_upload_bytes: int) -> html.Div:
    """Return the frame, and the stores through which the page and the server talk."""
    stores = [dcc.Store(name) for name in (ids.REQUEST, ids.PAGE, ids.BUSY, ids.JOB, ids.JOB_RESULT)]
    job = html.Div(
        [
            html.Span(id=ids.JOB_STEP),
            html.Progress(id=ids.JOB_BAR, max="1", **attributes(aria_label="Progress")),
            html.Button("Cancel", id=ids.CANCEL, className="button"),
        ],
        id=ids.JOB_PANEL,
        className="toast",
        role="status",
        hidden=True,
    )
    notice = html.Div(
        [html.Span(id=ids.NOTICE), button("Dismiss", ["dismiss"])], className="toast notice", role="alert"
    )
    return html.Div(
        [*stores, html.Div(id=ids.SCREEN), html.Div([job, notice], className="toasts")],
        id="app",
        **attributes(data_max_upload=max_upload_bytes),
    )


def brand() -> html.Button:
    """Return the product's name, which leads to the first screen."""
    return button([html.Span(className="mark"), "cocluster"], ["home"], "brand", title="Open other data")
