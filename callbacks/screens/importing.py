"""The parts of the import screen."""

from collections.abc import Iterator

from callbacks.loop.page import Tab
from callbacks.loop.paint import Part, Screen, children
from cocluster.errors import InputError
from layouts import form, ids, importing
from layouts.controls import hint


def screen(tab: Tab) -> Screen:
    """Return the screen for the draft's file."""
    # A choice that is asked or in doubt moves to another part, and Dash loses track of an id that moves.
    found = tab.source.inspection
    asked = [(c.field, c.asked) for c in found.choices if c.asked or c.is_doubtful] if found else []
    return Screen(("import", asked), importing.layout, _parts(tab))


def _parts(tab: Tab) -> Iterator[Part]:
    draft, source, title = tab.draft, tab.source, tab.workspace.title
    inspection, reading = source.inspection, draft.reading
    if inspection is None or not tab.workspace.owns(*draft.files):
        raise InputError("Only an upload of your own can be imported.")
    side_files = {key: title(key) for key in filter(None, (reading.samples, *reading.annotations))}
    x = None if source.problem else tab.workspace.preview(draft)
    prepared, notes = ((), inspection.notes) if x is None else (x.shape, x.attrs.get("notes", ()))
    yield children(ids.TITLE, importing.title, title(draft.data), inspection)
    yield children(ids.READING, importing.question, inspection)
    yield children(ids.CHOICES, importing.choices, inspection, side_files, bool(reading.samples))
    yield children(ids.MORE_CHOICES, importing.more_choices, inspection, reading.rename)
    yield children(ids.PREVIEWS, importing.previews, inspection)
    yield children(ids.OUTCOME, importing.outcome, inspection, draft.preparation.steps(), prepared, notes)
    yield children(ids.FIT_BUTTON, importing.buttons, bool(source.problem))
    yield children(ids.SUGGESTIONS, form.suggestions, draft.preparation, source)
    waiting = hint("The file must give a tensor first.")
    yield Part(
        ids.FIT_FORM,
        draft,
        lambda: {
            "children": [waiting]
            if source.problem
            else form.form(draft, source, tab.workspace.raw(draft) if x is None else x)
        },
    )
