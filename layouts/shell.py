"""What stays on the page whichever screen is open."""

from html import escape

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

_GATE = """<!DOCTYPE html>
<html lang="en"><title>cocluster</title><link rel="icon" href="data:,">
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<style>
body {{ max-width: 26em; margin: 22vh auto; padding: 1em; font: 15px/1.5 system-ui, sans-serif }}
input, button {{ padding: .45em .8em; font: inherit }}
</style>
<main><h1>cocluster</h1><p>{words}</p>{form}</main>
</html>"""
_TOKEN_FORM = """<form method="post">
<input name="token" type="password" aria-label="Access token" autofocus> <button>Enter</button>
</form>"""


def layout(max_upload_bytes: int) -> html.Div:
    """Return the frame, and the stores through which the page and the server talk."""
    stores = [dcc.Store(name) for name in (ids.REQUEST, ids.PAGE, ids.JOB, ids.JOB_RESULT)]
    job = html.Div(
        [
            html.Span(id=ids.JOB_STEP),
            html.Progress(id=ids.JOB_BAR, max="1", **attributes(aria_label="Progress")),
            html.Button("Cancel", id=ids.CANCEL, className="button", **attributes(data_action='["cancel"]')),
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


def gate_page(words: str, asks: bool = False) -> str:
    """Return a page that stands alone, for a visitor who is not let in. It `asks` for the token, or not."""
    return _GATE.format(words=escape(words), form=_TOKEN_FORM if asks else "")


def brand() -> html.Button:
    """Return the product's name, which leads to the first screen."""
    return button([html.Span(className="mark"), "cocluster"], ["home"], "brand", title="Open other data")


def theme_switch() -> html.Button:
    """Return the button that changes between the light and the dark theme."""
    words = "Switch between light and dark"
    return html.Button(className="button icon theme", title=words, **attributes(aria_label=words))


def plain_bar(*parts: html.Div) -> html.Header:
    """Return the bar of a screen with no open analysis."""
    return html.Header([brand(), *parts, theme_switch()], className="bar")
