"""Controls. Each names an action of `callbacks.actions`; one that holds a value adds it as the last argument.

The action is also the control's identity, so no two on a screen may have the same.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from dash import dcc, html
from dash.development.base_component import Component

from layouts import ids

Action: TypeAlias = Sequence[Any]
Props: TypeAlias = dict[str, Any]

_TAIL = 6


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
        for kind in ("svg", "png", "pdf")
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


def submit(label: str, action: Action, kind: str = "primary", **props: Any) -> html.Button:
    """Return a button that applies the controls around it. It does nothing while one of them is refused."""
    return button(label, action, kind, data_submit=True, **props)


def menu(options: Mapping[Any, str], chosen: Any, action: Action, multi: bool = False, **props: Any) -> html.Span:
    """Return a drop-down list. What is `chosen` is always on it, or the list would quietly choose nothing."""
    picked = [*chosen] if multi and chosen else [] if multi or chosen is None else [chosen]
    choices: Any = [{"label": options.get(v, str(v)), "value": v} for v in dict.fromkeys([*options, *picked])]
    props = {"clearable": multi, "searchable": len(options) > 12} | props
    value = picked if multi else chosen
    return _control(
        "menu", action, value, dcc.Dropdown(choices, value, multi=multi, id={ids.CONTROL: _key(action)}, **props)
    )


def typed(value: Any, action: Action, placeholder: str = "") -> html.Span:
    """Return a box whose text is sent on Enter, on leaving it, or ahead of any other action."""
    return _control("box", action, "" if value is None else str(value), data_placeholder=placeholder)


def tick(label: str, checked: bool, action: Action, hint: str = "") -> html.Span:
    """Return a check box."""
    box = button(label, [*action, not checked], "tick", role="checkbox", aria_checked=checked, title=hint)
    return _control("check", action, checked, box)


def mark_changes(form: Sequence[Any], applied: Sequence[Any]) -> None:
    """Mark each control of a form whose value is not that of the same control in the form that was `applied`."""
    values = {getattr(control, "data-control"): getattr(control, "data-value") for control in _controls(applied)}
    for control in _controls(form):
        if values.get(getattr(control, "data-control"), value := getattr(control, "data-value")) != value:
            control.className += " changed"
            control.title = "Not applied until you press Fit"


def field(label: str, control: Component, hint: str = "", kind: str = "") -> html.Label:
    """Put a label, and a one-line hint, on a control."""
    return html.Label([html.Span(label), control], className=f"field {kind}", title=hint)


def hint(words: str) -> html.P:
    """Return a line of explanation."""
    return html.P(words, className="hint")


def elided(name: str) -> html.Span:
    """Return a name that loses its middle where it lacks room, since like names differ at their start or their end."""
    cut = len(name) - min(_TAIL, len(name) // 2)
    return html.Span([html.Span(name[:cut]), html.Span(name[cut:])], className="elided")


def _control(kind: str, action: Action, value: Any, inside: Any = None, **marks: str) -> html.Span:
    """Wrap a control in the value that the server holds for it, which ``assets/controls.js`` keeps it to."""
    held = attributes(data_control=_key(action), data_value=json.dumps(value), **marks)
    return html.Span(inside, className=f"control {kind}", key=_key(action), disable_n_clicks=True, **held)


def _controls(tree: Any) -> Iterator[Any]:
    if isinstance(tree, list | tuple):
        for branch in tree:
            yield from _controls(branch)
    elif hasattr(tree, "data-control"):
        yield tree
    elif isinstance(tree, Component):
        yield from _controls(getattr(tree, "children", None))


def _key(action: Action) -> str:
    return json.dumps(action)
