"""Choosing how a file is read."""

from collections.abc import Callable

from callbacks.page import Tab
from cocluster.analysis import Recipe
from cocluster.carry import reread
from cocluster.data.settings import ReadOptions
from cocluster.data.understanding import Role
from cocluster.errors import InputError
from cocluster.moves import Moves


def upload(tab: Tab, key: str) -> Tab:
    """Show how an uploaded file is read. One that no choice could mend does not displace an open analysis."""
    importing = tab.with_page(draft=Recipe.of(data=key), importing=True)
    inspection = importing.source.inspection
    if tab.page.analysis and inspection and inspection.problem and not any(c.asked for c in inspection.choices):
        raise InputError(inspection.problem)
    return importing


def review_import(tab: Tab) -> Tab:
    """Go back to how the open file is read."""
    return tab.with_page(importing=True)


def leave_import(tab: Tab) -> Tab:
    """Return to the analysis, or to the first screen."""
    return tab.with_page(importing=False, draft=None)


def read_as(tab: Tab, field: str, picked: str | list[str]) -> Tab:
    """Change one choice; nothing picked gives it back to the guess. Columns' roles hold only for one layout."""
    reading = tab.draft.reading
    if field in ("layout", "variable", "header", "split"):
        reading = reading.replace(modes=None, value=None, ignore=(), describing=(), measured=())
    return _reading(tab, reading.replace(**{field: picked or None}))


def read_list(tab: Tab, field: str, words: str) -> Tab:
    """Change a choice of several names, typed with commas between them."""
    return read_as(tab, field, [name.strip() for name in words.split(",") if name.strip()])


def set_role(tab: Tab, column: str, role: Role) -> Tab:
    """Give a column another role."""
    inspection = tab.source.inspection
    return _reading(tab, inspection.with_role(tab.draft.reading, column, role)) if inspection else tab


def add_samples(tab: Tab, key: str) -> Tab:
    """Describe the matrix's columns by an uploaded sample sheet, whose columns become the modes."""
    return _reading(tab, tab.draft.reading.replace(samples=key, modes=None, split=None))


def add_annotations(tab: Tab, key: str) -> Tab:
    """Join an uploaded table to a mode by its labels."""
    return _reading(tab, tab.draft.reading.replace(annotations=(*tab.draft.reading.annotations, key)))


def remove_file(tab: Tab, key: str) -> Tab:
    """Do without a sample sheet or an annotation table."""
    reading = tab.draft.reading
    if key == reading.samples:
        return _reading(tab, ReadOptions(variable=reading.variable, annotations=reading.annotations))
    return _reading(tab, reading.replace(annotations=[other for other in reading.annotations if other != key]))


def guess_again(tab: Tab) -> Tab:
    """Forget every choice, but keep the side files."""
    return _reading(tab, ReadOptions(samples=tab.draft.reading.samples, annotations=tab.draft.reading.annotations))


def _reading(tab: Tab, reading: ReadOptions) -> Tab:
    """Read the file another way. The rest of the form follows its modes, once there is a tensor again."""
    before, changed = tab.source.modes or dict(tab.page.modes), tab.with_draft(reading=reading)
    if changed.source.problem:
        return changed.with_page(modes=[*before.items()])
    if not before:
        return changed
    draft, lost = reread(changed.draft, Moves(before, changed.source.modes), tab.workspace.raw(changed.draft))
    notice = f"These settings no longer apply, and were taken out: {'; '.join(lost)}." if lost else tab.page.notice
    return tab.with_page(draft=draft, modes=(), notice=notice)


ACTIONS: tuple[Callable[..., Tab], ...] = (
    upload,
    review_import,
    leave_import,
    read_as,
    read_list,
    set_role,
    add_samples,
    add_annotations,
    remove_file,
    guess_again,
)
