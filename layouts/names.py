"""The names whose co-clusters the lines no longer give."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import html

from cocluster.analysis.settings import Name
from cocluster.figures.style import counted
from layouts.controls import button, copy_button, hint

_N_SHOWN = 8


def lost(names: Sequence[tuple[Name, Mapping[str, Sequence[str]], bool]]) -> list[Any]:
    """Return each such name, given with its members by mode and whether its old lines would bring it back."""
    return [html.Div([_card(*one) for one in names], className="lost")] if names else []


def _card(name: Name, members: Mapping[str, Sequence[str]], can_return: bool) -> html.Details:
    words, sizes = name.name or name.note[:40], " × ".join(f"{len(labels):,}" for labels in members.values())
    why = "not at these lines" if can_return else "from an earlier fit"
    modes: list[Any] = [
        html.Div(
            [
                hint(f"{mode}: {', '.join(labels[:_N_SHOWN])}" + ", …" * (len(labels) > _N_SHOWN)),
                copy_button(f"Copy {counted(len(labels), 'label')}", "\n".join(labels)),
            ],
            className="row",
        )
        for mode, labels in members.items()
    ]
    question = f"Delete the name “{words}”, its note and its list of members?"
    tools = [
        *[button("Go back to its lines", ["revisit", name.members], aria_label=f"Go back to {words}")] * can_return,
        button("Delete", ["forget_name", name.members], aria_label=f"Delete the name {words}", data_confirm=question),
    ]
    head = html.Summary([html.Strong(words), f" layer {name.layer + 1}, {sizes}{', ' * bool(sizes)}{why}"])
    body = [html.P(name.note), *(modes or [hint("Its members were not stored.")]), html.Div(tools, className="row")]
    return html.Details([head, *body], key=name.members)
