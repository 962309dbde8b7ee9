"""Controls. Each names an action of `callbacks.actions`; one that holds a value adds it as the last argument."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from dash import dcc, html
from dash.development.base_component import Component

from layouts import ids

Action: TypeAlias = Sequence[Any]
Props: TypeAlias = dict[str, Any]


def attributes(**values: Any) -> Props:
    """Spell ``aria_label`` and the like as HTML does."""
    return {k.replace("_", "-"): str(v).lower() if "_" in k and isinstance(v, bool) else v for k, v in values.items()}


def button(label: Any, action: Action, kind: str = "", **props: Any) -> html.Button:
    """Return a button that sends an action."""
    marks = attributes(data_action=json.dumps(action), **props)
    return html.Button(label, className=f"button {kind}", disable_n_clicks=True, **marks)


def copy_button(label: str, words: str) -> html.Button:
    """Return a button that puts some text on the clipboard."""
    return html.Button(label, className="button", disable_n_clicks=True, **attributes(data_copy=words))


def upload_button(label: Any, action: str, kind: str = "button") -> html.Button:
    """Return a button that asks for a file, uploads it, and sends an action with its key."""
    return html.Button(label, className=kind, disable_n_clicks=True, **attributes(data_upload=action))


def image_buttons(name: str, **source: str) -> list[html.Button]:
    """Return the buttons that save a figure, which `source` names to the browser."""
    return [
        html.Button(
            kind.upper(),
            className="button",
            **attributes(data_format=kind, aria_label=f"{name} as {kind.upper()}", **source),
        )
        for kind in ("svg", "png")
    ]


def stepper(choice: Component, name: str, at: int, last: int, action: Action) -> html.Div:
    """Return a menu, with buttons that lead to the previous and the next of its entries."""
    steps = [
        button(sign, [*action, to], disabled=not 0 <= to <= last, aria_label=f"{words} {name}")
        for sign, words, to in (("‹", "Previous", at - 1), ("›", "Next", at + 1))
    ]
    return html.Div([choice, *steps], className="pager")


def segments(
    label: str, options: Mapping[Any, Any], chosen: Any, action: Action, hints: Sequence[str] = ()
) -> html.Div:
    """Return a row of buttons of which one is pressed."""
    buttons = [
        button(words, [*action, value], aria_pressed=value == chosen, title=hints[n] if hints else "")
        for n, (value, words) in enumerate(options.items())
    ]
    return html.Div(buttons, className="segments", role="group", **attributes(aria_label=label))


def menu(options: Mapping[Any, str], chosen: Any, action: Action, **props: Any) -> dcc.Dropdown:
    """Return a drop-down list."""
    choices: Any = [{"label": words, "value": value} for value, words in options.items()]
    props = {"clearable": False, "searchable": len(options) > 12} | props
    return dcc.Dropdown(choices, chosen, id=_control(action), **props)


def typed(value: Any, action: Action, placeholder: str = "") -> dcc.Input:
    """Return a box whose text is sent on Enter, or on leaving it."""
    words = "" if value is None else str(value)
    return dcc.Input(words, "text", debounce=True, placeholder=placeholder, autoComplete="off", id=_control(action))


def tick(label: str, checked: bool, action: Action, hint: str = "") -> html.Button:
    """Return a check box."""
    return button(label, [*action, not checked], "tick", role="checkbox", aria_checked=checked, title=hint)


def field(label: str, control: Component, hint: str = "", kind: str = "") -> html.Label:
    """Put a label, and a one-line hint, on a control."""
    return html.Label([html.Span(label), control], className=f"field {kind}", title=hint)


def hint(words: str) -> html.P:
    """Return a line of explanation."""
    return html.P(words, className="hint")


def _control(action: Action) -> dict[str, str]:
    return {ids.CONTROL: json.dumps(action)}
