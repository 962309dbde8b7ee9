"""Applying one action: all of it or none, waiting for a job where it needs one, and saving what it changed."""

import logging
from collections.abc import Sequence
from typing import Any

from callbacks.actions import ACTIONS
from callbacks.page import Tab, Waiting
from cocluster.errors import InputError
from cocluster.store.cache import key_of
from cocluster.store.disk import new_key
from cocluster.store.workspace import Job, NotComputedError

UNEXPECTED = "That did not work, and nothing was changed. The server's log has the details."
NO_ROOM = "The result does not fit in the server's cache. Raise COCLUSTER_CACHE_BYTES, or use less data."
OUTDATED = "The lines have moved since the study began. Undo to see it, or run it again."
DISPLACED = "A tab runs one job at a time, so the earlier one was cancelled."
FORKED = "This analysis was changed or deleted in another tab, so your change is saved as a separate one."
_ASKED_FOR = ("fit", "run_stability", "run_robust")

logger = logging.getLogger("cocluster")


def attempt(tab: Tab, action: Sequence[Any], dragging: bool) -> Tab:
    """Apply an action. One that fails changes nothing but the message."""
    if action[0] != "job_ended":
        return _applied(tab, action, dragging)
    waiting, draft = tab.page.waiting, tab.page.draft
    if waiting is None:  # it was cancelled, or the analyst has gone elsewhere
        return tab
    tab = tab.with_page(waiting=None, notice=action[1])
    if action[1]:
        return tab
    after = _applied(tab.with_page(draft=waiting.draft), waiting.action, dragging, waiting.job)
    was_edited = draft and draft != waiting.draft and after.page.analysis and draft.data == after.draft.data
    return after.with_page(draft=draft) if was_edited else after


def _applied(tab: Tab, action: Sequence[Any], dragging: bool, done: Job | None = None) -> Tab:
    try:
        after = _settled(ACTIONS[action[0]](tab, *action[1:]))
        return after if dragging else _saved(after)
    except NotComputedError as error:
        return _waiting(tab, action, error.job, done)
    except InputError as error:
        return tab.with_page(notice=str(error))
    except Exception:
        logger.exception("An action failed")
        return tab.with_page(notice=UNEXPECTED)


def _waiting(tab: Tab, action: Sequence[Any], job: Job, done: Job | None) -> Tab:
    if job == done:
        return tab.with_page(notice=NO_ROOM)
    if done and done.kind == job.kind == "stability":
        return tab.with_page(notice=OUTDATED)
    earlier = tab.page.waiting
    if earlier and earlier.action[0] in _ASKED_FOR and earlier.action[0] != action[0]:
        tab = tab.with_page(notice=DISPLACED)
    return tab.with_page(waiting=Waiting(action=tuple(action), draft=tab.page.draft, job=job))


def _settled(tab: Tab) -> Tab:
    """Work out all that the screen needs, which refuses settings that cannot be shown, and tie down the colours."""
    desk = tab.workspace
    if tab.page.importing:
        if not desk.owns(*tab.draft.files):
            raise InputError("Only the owner of a file can see or change how it is read.")
        if not tab.source.problem:
            desk.preview(tab.draft)
    elif tab.page.analysis:
        analysis = tab.analysis.with_layer(anchors=tab.findings.anchors)
        if analysis.gene_sets and not desk.may_read(analysis.gene_sets):
            analysis = analysis.with_gene_sets(None)
            tab = tab.with_page(notice="The gene sets of this analysis are no longer available.")
        desk.source(tab.draft)
        if study := analysis.studies.get(analysis.focus.screen):
            desk.require(analysis.recipe, study)
        tab = tab.with_analysis(analysis)
    return tab


def _saved(tab: Tab) -> Tab:
    """Save the open analysis, never over another tab's work. An example or a snapshot is saved once it is changed."""
    page, library = tab.page, tab.workspace.library
    if page.analysis is None or (now := key_of(page.analysis)) == page.as_saved:
        return tab
    if page.key is None and page.as_opened in ("", now):
        return tab.with_page(as_opened=now)
    key = page.key or new_key()
    if page.as_saved and key_of(library.text(key)) != page.as_saved:
        key, tab = new_key(), tab.with_page(notice=FORKED)
    try:
        library.save(key, page.analysis)
    except InputError as error:
        return tab.with_page(notice=f"This change is on screen, but not saved. {error}")
    return tab.with_page(key=key, as_saved=now)
