"""The import screen: how a file is read, what tensor that gives, and how it will be prepared."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import html

from cocluster.data.choices import Choice
from cocluster.data.inspection import Inspection
from cocluster.data.plan import Role
from cocluster.data.previews import Preview
from cocluster.tensor import shape_text
from layouts import ids
from layouts.controls import attributes, button, elided, field, hint, menu, submit, typed, upload_button
from layouts.form import steps_list
from layouts.shell import plain_bar

_ROLES = {"mode": "Mode", "value": "Value", "annotation": "Annotation", "unused": "Unused", "key": "Sample names"}
_FOLDED = {"layout", "header", "ignore", "header_rows", "decimal", "encoding", "absent"}


def layout() -> list[Any]:
    """Return the screen without the parts that change."""
    bar = plain_bar(html.Div(id=ids.TITLE, className="title"))
    question = html.Div(id=ids.READING, className="reading")
    foot = html.Div([html.Div(id=ids.SUGGESTIONS), html.Div(id=ids.FIT_BUTTON, className="row")], className="foot")
    tensor = html.Section([html.H2("The tensor"), html.Div(id=ids.OUTCOME), question, foot], className="panel outcome")
    choices, more, previews = (
        html.Div(id=name, className="reading") for name in (ids.CHOICES, ids.MORE_CHOICES, ids.PREVIEWS)
    )
    folded = html.Details([html.Summary("Layout, encoding, and the modes' names and order"), more], className="more")
    reading = html.Section([html.H2("How the file is read"), choices, folded, previews], className="panel")
    preparing = html.Section([html.H2("Prepare it"), html.Div(id=ids.FIT_FORM, className="form")], className="panel")
    return [bar, html.Main([tensor, html.Div([reading, preparing])], className="import")]


def title(name: str, inspection: Inspection) -> list[Any]:
    """Return the file's name and kind."""
    kind = [inspection.format, *[f"  ·  {inspection.layout}"] * bool(inspection.layout)]
    return [html.H1(elided(name), title=name), html.Span([*map(html.Span, kind)], title="".join(kind))]


def question(inspection: Inspection) -> list[Any]:
    """Return what keeps the file from giving a tensor, and the choice that would settle it."""
    if not inspection.problem:
        return []
    asked = [_choice(choice) for choice in inspection.choices if choice.asked]
    return [*asked, html.P(inspection.problem, className="warning", role="alert")]


def choices(inspection: Inspection, side_files: Mapping[str, str], has_samples: bool) -> list[Any]:
    """Return the choices that shape the tensor, and the side files, which are given by key."""
    files = [
        *[upload_button("Add a sample sheet", "add_samples")] * (inspection.wants_samples and not has_samples),
        upload_button("Add annotations", "add_annotations"),
        *(button(f"Remove {name}", ["remove_file", key]) for key, name in side_files.items()),
        button("Guess again", ["guess_again"]),
    ]
    return [_choices(inspection, folded=False), html.Div(files, className="row wrap")]


def more_choices(inspection: Inspection, rename: Sequence[tuple[str, str]]) -> list[Any]:
    """Return the choices that are seldom guessed wrong, and the modes' names and order."""
    return [_choices(inspection, folded=True), _modes(inspection.read_modes, dict(rename))]


def previews(inspection: Inspection) -> list[Any]:
    """Return the first rows of each table, under the role of each column, and then all the roles in words."""
    roles = html.Ul([html.Li(line) for line in inspection.roles], className="roles hint")
    return [*(_preview(table, preview) for table, preview in enumerate(inspection.previews)), roles]


def outcome(inspection: Inspection, steps: Sequence[str], prepared: tuple[int, ...], notes: Sequence[str]) -> list[Any]:
    """Return the tensor that the choices give, or as much as is understood of it."""
    if inspection.problem:
        modes = next((choice.value for choice in inspection.choices if choice.field == "modes"), None)
        is_asked = any(choice.asked for choice in inspection.choices)
        understood = [html.P(" × ".join(modes), className="understood")] if modes else []
        return [*understood, hint("One question is open." if is_asked else "There is no tensor yet.")]
    facts = [line for line in inspection.summary() if line.startswith(("Missing:", "Replicates:", "Annotations of"))]
    return [
        html.P(shape_text(inspection.shape), className="size"),
        html.P(" × ".join(inspection.modes), className="understood"),
        *map(hint, facts),
        *(html.P(note, className="warning") for note in notes),
        html.H2("To be applied"),
        steps_list(steps),
        html.P(f"That leaves {shape_text(prepared)}." if prepared not in ((), inspection.shape) else ""),
    ]


def buttons(has_problem: bool) -> list[html.Button]:
    """Return the ways on and back."""
    return [submit("Fit", ["fit"], disabled=has_problem), button("Back", ["leave_import"])]


def _choices(inspection: Inspection, folded: bool) -> html.Div:
    chosen = [choice for choice in inspection.choices if not choice.asked and _is_folded(choice) == folded]
    return html.Div([*map(_choice, chosen)], className="choices")


def _is_folded(choice: Choice) -> bool:
    return choice.field in _FOLDED and not choice.is_doubtful


def _choice(choice: Choice) -> html.Div:
    action = ["read_as", choice.field]
    if choice.options or choice.multiple:
        control: Any = menu(choice.options, choice.value, action, multi=choice.multiple, placeholder="Choose")
    else:
        control = typed(choice.value, action)
    parts = [field(choice.label, control), hint(choice.hint)]
    for column, _, cuts in (one.rpartition("=") for one in (choice.value or ()) if choice.field == "bins"):
        box = field(f"Bins of {column}", typed(cuts, ["cut_bins", column]))
        parts += [box, hint("How many of equal size, or their edges, as in 0, 30, 90.")]
    return html.Div(parts, className="asked" * choice.asked)


def _modes(modes: Sequence[str], names: Mapping[str, str]) -> html.Div:
    if not modes:
        return html.Div()
    boxes = [
        html.Div(
            [
                field(f"Name of {mode}", typed(names.get(mode, mode), ["rename_mode", mode], mode)),
                *(
                    button(
                        sign,
                        ["move_mode", mode, step],
                        "icon",
                        disabled=not 0 <= n + step < len(modes),
                        aria_label=f"Move {names.get(mode, mode)} {way}",
                        title=f"Move {way}",
                    )
                    for sign, step, way in (("‹", -1, "earlier"), ("›", 1, "later"))
                ),
            ]
        )
        for n, mode in enumerate(modes)
    ]
    return html.Div([html.H3("Names and order of the modes"), html.Div(boxes, className="choices")], className="modes")


def _head(table: int, column: str, role: Role, offered: Sequence[Role]) -> html.Th:
    options = {key: words for key, words in _ROLES.items() if key == role or key in offered}
    if len(options) > 1:
        head: Any = field(column, menu(options, role or None, ["set_role", table, column], placeholder="Role"), column)
    else:
        head = html.Div([html.Span(column), html.Span(_ROLES.get(role))], className="field", title=column)
    return html.Th(head, className=f"role-{role}")


def _preview(table: int, preview: Preview) -> html.Div:
    heads = [_head(table, *column) for column in zip(preview.columns, preview.roles, preview.offered, strict=True)]
    rows = [html.Tr([html.Td(elided(cell), title=cell) for cell in row]) for row in preview.rows]
    caption = hint(f"{preview.title}: {preview.n_rows:,} rows and {preview.n_columns:,} columns")
    cells = html.Table([html.Thead(html.Tr(heads)), html.Tbody(rows)])
    marks = attributes(aria_label=preview.title)
    return html.Div([caption, html.Div(cells, className="preview", role="region", tabIndex=0, **marks)])
