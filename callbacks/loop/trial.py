"""A new upload is on trial until it has been read. One that cannot be is deleted once the visitor has left it."""

from collections.abc import Sequence
from typing import Any

from callbacks.loop.page import Tab


def note_reading(tab: Tab) -> None:
    """Keep for good the new files of a settled page, or mark them as unreadable if no answer could mend them."""
    library, keys = tab.workspace.library, _files(tab)
    inspection = tab.source.inspection if tab.page.importing else None
    if inspection and inspection.problem and not any(choice.asked for choice in inspection.choices):
        library.mark_unreadable(tab.draft.files)
    else:
        library.keep(keys)


def note_refusal(tab: Tab, action: Sequence[Any]) -> None:
    """Delete the new files that a refused action named."""
    named = [key for given in action[1:] for key in (given if isinstance(given, list | tuple) else [given])]
    tab.workspace.library.mark_unreadable([key for key in named if isinstance(key, str)])
    discard_unreadable(tab)


def discard_unreadable(tab: Tab) -> None:
    """Delete the unreadable files that a tab does not show."""
    for key in set(tab.workspace.library.unreadable()) - set(_files(tab)):
        tab.workspace.delete_file(key)


def _files(tab: Tab) -> list[str]:
    page = tab.page
    return [*(page.analysis.files if page.analysis else ()), *(page.draft.files if page.draft else ())]
