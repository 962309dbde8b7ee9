"""The data, its preparation and the fit: the settings that take a refit."""

from collections.abc import Sequence
from typing import Any

from dash import html

from cocluster.analysis import Recipe
from layouts import ids
from layouts.controls import button, field, hint, tick, typed


def layout() -> html.Details:
    """Return the sidebar, which folds away."""
    body = [html.Div(id=ids.DATA_NOTES), html.Div(id=ids.FIT_FORM), html.Div(id=ids.FIT_BUTTON, className="fit")]
    return html.Details(
        [html.Summary("Data and fit"), html.Div(body, className="body")], open=True, className="sidebar"
    )


def data_notes(facts: Sequence[str], steps: Sequence[str]) -> list[Any]:
    """Return what is known of the data, and what was done to it."""
    applied = (
        html.Ol([html.Li(step) for step in steps], className="steps") if steps else hint("Values as they were read.")
    )
    return [*(hint(fact) for fact in facts), html.H2("Applied"), applied]


def fit_form(draft: Recipe, names: Sequence[str], suggested: int) -> list[Any]:
    """Return the settings of the next fit."""
    return [
        *(_mode(draft, n, name) for n, name in enumerate(names)),
        html.H2("Fit"),
        field("Layers", typed(draft.fit.n_layers, ["fit_setting", "n_layers"]), "The patterns to look for.", "inline"),
        hint(f"The last fit suggests {suggested}."),
        tick("Refine jointly", draft.fit.refine, ["fit_setting", "refine"], "Refit each layer against the others."),
    ]


def fit_button(is_changed: bool) -> list[Any]:
    """Return the button that applies the form."""
    words = "Press Fit to apply the changes." if is_changed else "Lines never need a refit."
    return [button("Fit", ["fit"], "primary" * is_changed), hint(words)]


def _mode(draft: Recipe, n: int, name: str) -> html.Fieldset:
    preparation, sparsity = draft.preparation, draft.fit.sparsity and draft.fit.sparsity[n]
    centre = f"Subtract the mean across {name}."
    scale = f"Give each {name} the same spread."
    ticks = [
        tick("Centre", name in preparation.center, ["prepare_mode", "center", name], centre),
        tick("Scale", name in preparation.scale, ["prepare_mode", "scale", name], scale),
    ]
    top = typed(dict(preparation.top).get(name), ["top", name], "all")
    zeros = typed(None if sparsity is None else f"{100 * sparsity:g}", ["sparsity", n], "auto")
    return html.Fieldset(
        [
            html.Legend(name),
            html.Div(ticks, className="row"),
            field("Keep top", top, "Keep only this many labels, those that vary most.", "inline"),
            field("Zero, %", zeros, "The share of loadings held at zero. Left empty, BIC decides.", "inline"),
        ]
    )
