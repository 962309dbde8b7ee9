"""The data, its preparation and the fit: the settings that take a refit."""

from collections.abc import Sequence
from typing import Any

from dash import html

from cocluster.figures.style import counted
from layouts import ids
from layouts.controls import button, hint, submit
from layouts.form import steps_list


def layout() -> html.Details:
    """Return the sidebar, which folds away."""
    form = html.Div(id=ids.FIT_FORM, className="form")
    notes = [html.Div(id=ids.DATA_NOTES), html.Div(id=ids.SUGGESTIONS)]
    settings = html.Div([*notes, form], className="settings")
    body = html.Div([settings, html.Div(id=ids.FIT_BUTTON, className="fit")], className="body")
    return html.Details([html.Summary("Data and fit"), body], open=True, className="sidebar")


def data_notes(facts: Sequence[str], notes: Sequence[str], steps: Sequence[str], is_upload: bool) -> list[Any]:
    """Return what is known of the data, and what was done to it."""
    review = [button("Change how it is read", ["review_import"])] if is_upload else []
    folded = html.Details([html.Summary(counted(len(notes), "note")), *map(hint, notes)], hidden=not notes)
    return [*map(hint, facts), folded, *review, html.H2("Applied"), steps_list(steps)]


def fit_button(is_changed: bool) -> list[Any]:
    """Return the buttons that apply the form, or give it up."""
    words = "The marked changes are not applied yet." if is_changed else "Lines never need a refit."
    buttons = [submit("Fit", ["fit"], "primary" * is_changed), *[button("Discard", ["discard"])] * is_changed]
    return [html.Div(buttons, className="row"), hint(words)]
