"""Choosing how a file is read."""

from collections.abc import Sequence

from callbacks.loop.page import Tab
from cocluster.analysis.carry import reread
from cocluster.analysis.mode_map import ModeMap
from cocluster.analysis.settings import Recipe
from cocluster.data.inspection import Inspection
from cocluster.data.plan import Role
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError

_REFUSALS = {
    "annotation": "cannot be an annotation: that needs one entry for each label of another mode.",
    "key": "must stay a mode until another column of the samples is one.",
}


def upload(tab: Tab, key: str, samples: str | None = None, annotations: Sequence[str] = ()) -> Tab:
    """Show how an uploaded file is read. One that no choice could mend does not displace an open analysis."""
    reading = ReadOptions.of(samples=samples, annotations=annotations)
    importing = tab.with_page(draft=Recipe.start(key).replace(reading=reading), importing=True)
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
    if field in ("layout", "variable", "header", "header_rows", "split"):
        reading = reading.replace(modes=None, value=None, ignore=(), describing=(), measured=())
    changed = reading.replace(**{field: picked or None})
    if field == "bins" and reading.modes:  # a column is cut into bins to become a mode
        new = [name for name, _ in changed.bins if name not in (*dict(reading.bins), *reading.modes)]
        changed = changed.replace(modes=[*reading.modes, *new])
    return _choosing_modes(tab, changed)


def cut_bins(tab: Tab, column: str, cuts: str) -> Tab:
    """Cut a column into another number of bins, or at other edges."""
    reading = tab.draft.reading
    return _choosing_modes(tab, reading.replace(bins=dict(reading.bins) | {column: cuts}))


def set_role(tab: Tab, table: int, column: str, role: Role) -> Tab:
    """Give a column of a preview another role, or say why it cannot have it."""
    changed = _choosing_modes(tab, _inspection(tab).with_role(tab.draft.reading, column, role, table))
    if _inspection(changed).role_of(column, table) not in (role, ""):
        raise InputError(f"{column!r} {_REFUSALS.get(role, 'cannot have that role beside the other columns.')}")
    return changed


def rename_mode(tab: Tab, mode: str, name: str) -> Tab:
    """Give another name to the mode that is read as `mode`. An empty name gives it back its own."""
    names = dict(tab.draft.reading.rename) | {mode: name.strip() or mode}
    reading = tab.draft.reading.replace(rename={old: new for old, new in names.items() if old != new})
    problem = tab.with_draft(reading=reading).source.problem
    if problem and not tab.source.problem:
        raise InputError(problem)
    return _reading(tab, reading)


def move_mode(tab: Tab, mode: str, step: int) -> Tab:
    """Move the mode that is read as `mode` earlier (-1) or later (1)."""
    modes = _inspection(tab).read_modes
    if mode not in modes:
        raise InputError(f"There is no mode {mode!r}.")
    order = [other for other in modes if other != mode]
    order.insert(max(modes.index(mode) + step, 0), mode)
    return _reading(tab, tab.draft.reading.replace(order=order))


def add_samples(tab: Tab, key: str) -> Tab:
    """Describe the matrix's columns by an uploaded sample sheet, whose columns become the modes."""
    return _choosing_modes(tab, tab.draft.reading.replace(samples=key, modes=None, split=None))


def add_annotations(tab: Tab, key: str) -> Tab:
    """Join an uploaded table to a mode by its labels."""
    return _reading(tab, tab.draft.reading.replace(annotations=(*tab.draft.reading.annotations, key)))


def remove_file(tab: Tab, key: str) -> Tab:
    """Do without a sample sheet or an annotation table."""
    reading = tab.draft.reading
    if key == reading.samples:
        kept = reading.model_dump(include={"variable", "annotations", "rename", "order"})
        return _choosing_modes(tab, ReadOptions.of(**kept))
    return _reading(tab, reading.replace(annotations=[other for other in reading.annotations if other != key]))


def guess_again(tab: Tab) -> Tab:
    """Forget every choice, but keep the side files."""
    return _reading(tab, ReadOptions(samples=tab.draft.reading.samples, annotations=tab.draft.reading.annotations))


def _inspection(tab: Tab) -> Inspection:
    if tab.source.inspection is None:
        raise InputError("Only an upload of your own can be imported.")
    return tab.source.inspection


def _choosing_modes(tab: Tab, reading: ReadOptions) -> Tab:
    """Read the file in a way that may give other modes. Those that stay keep their names and their order."""
    reading = reading.replace(plan=None)
    if modes := _inspection(tab.with_draft(reading=reading)).read_modes:
        rename = [(mode, name) for mode, name in reading.rename if mode in modes]
        reading = reading.replace(rename=rename, order=[mode for mode in reading.order if mode in modes])
    return _reading(tab, reading)


def _reading(tab: Tab, reading: ReadOptions) -> Tab:
    """Read the file another way. The rest of the form follows its modes, once there is a tensor again."""
    before, changed = tab.source.modes or dict(tab.page.modes), tab.with_draft(reading=reading)
    if changed.source.problem:
        return changed.with_page(modes=[*before.items()])
    if not before:
        return changed
    draft, lost = reread(changed.draft, ModeMap(before, changed.source.modes), tab.workspace.raw(changed.draft))
    notice = f"These settings no longer apply, and were taken out: {'; '.join(lost)}." if lost else tab.page.notice
    return tab.with_page(draft=draft, modes=(), notice=notice)
