"""Applying actions: each whole or not at all, waiting for a job where one is needed, and saving what they changed."""

import logging
import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from callbacks.actions import ACTIONS, FORM_ACTIONS
from callbacks.loop import trial
from callbacks.loop.page import Tab, Waiting
from cocluster.analysis.planning import planned
from cocluster.errors import InputError, SettingError
from cocluster.hosting.store.cache import key_of
from cocluster.hosting.store.disk import new_key
from cocluster.hosting.store.library import ChangedError, stamp
from cocluster.hosting.store.workspace import Job, NotComputedError, UnreadableSetsError

UNEXPECTED = "That did not work, and nothing was changed. The server's log has the details."
NO_ROOM = "The result does not fit in the server's cache. Raise COCLUSTER_CACHE_BYTES, or use less data."
OUTDATED = "The lines have moved since the study began. Undo to see it, or run it again."
DISPLACED = "A tab runs one job at a time, so the earlier one was cancelled."
FORKED = "This analysis was changed or deleted in another tab, so your change is saved as a separate one."
_RUNS = ("fit", "show_failed", "run_stability", "run_robust")
_WAYS_OUT = ("visit", "home", "example", "saved", "upload", "leave_import", "cancel", "restore")

logger = logging.getLogger("cocluster")


def attempt(tab: Tab, action: Sequence[Any], dragging: bool, label: str = "") -> Tab:
    """Apply an action that came from the control with this `label`. One that fails changes nothing but the message.

    What was done after a refused action was done without knowing that, so it is not applied either.
    """
    action, waiting = tuple(action), tab.page.waiting
    if action[0] == "job_ended":
        return _resumed(tab, action[1], dragging)
    if action[0] in _WAYS_OUT:
        return _applied(tab.with_page(waiting=None), action, dragging, label)
    if tab.page.refused:
        return tab.refusing(action)
    # An edit that waits for a job comes before whatever builds on it, though the page can be used meanwhile.
    if waiting and waiting.action[0] not in _RUNS:
        after = None if action[0] in FORM_ACTIONS else _applied(tab, action, dragging, label)
        if after and after.page.waiting == waiting:
            return after
        return tab.with_page(waiting=waiting.replace(then=[*waiting.then, action]))
    return _applied(tab, action, dragging, label)


def _resumed(tab: Tab, problem: str, dragging: bool) -> Tab:
    """Try again what waited for the job that has ended."""
    waiting, draft = tab.page.waiting, tab.page.draft
    if waiting is None:  # it was cancelled, or the analyst has gone elsewhere
        return tab
    tab = tab.with_page(waiting=None, notice=problem or waiting.notice)
    if problem:
        return tab.refusing(waiting.action, *waiting.then)
    after = _applied(tab.with_page(draft=waiting.draft), waiting.action, dragging, done=waiting.job)
    if draft and draft != waiting.draft and after.page.analysis and draft.data == after.draft.data:
        after = after.with_page(draft=draft)
    for action in waiting.then:
        after = attempt(after, action, dragging)
    return after


def _applied(tab: Tab, action: tuple[Any, ...], dragging: bool, label: str = "", done: Job | None = None) -> Tab:
    try:
        after = _settled(ACTIONS[action[0]](tab, *action[1:]))
        if dragging:
            return after
        trial.note_reading(after)
        if action[0] in _WAYS_OUT:
            trial.discard_unreadable(after)
        return _saved(after)
    except NotComputedError as error:
        return _waiting(tab, action, error.job, done)
    except SettingError as error:
        notice = f"{label or 'This value'} must be {error.rule}."
    except InputError as error:
        notice = str(error)
        with suppress(InputError):
            trial.note_refusal(tab, action)
    except Exception:
        logger.exception("An action failed")
        notice = UNEXPECTED
    return tab.with_page(notice=notice).refusing(action)


def _waiting(tab: Tab, action: tuple[Any, ...], job: Job, done: Job | None) -> Tab:
    if job == done:
        return tab.with_page(notice=NO_ROOM).refusing(action)
    if done and done.kind == job.kind == "stability":
        return tab.with_page(notice=OUTDATED)
    earlier = tab.page.waiting
    if earlier and earlier.action[0] in _RUNS and earlier.action[0] != action[0]:
        tab = tab.with_page(notice=DISPLACED)
    waiting = Waiting(action=action, draft=tab.page.draft, job=job, run=secrets.token_hex(4), notice=tab.page.notice)
    return tab.with_page(waiting=waiting)


def _settled(tab: Tab) -> Tab:
    """Work out all that the screen needs, which refuses settings that cannot be shown, and hold the results."""
    workspace = tab.workspace
    if tab.page.importing:
        if not workspace.owns(*tab.draft.files):
            raise InputError("Only the owner of a file can see or change how it is read.")
        if not tab.source.problem:
            workspace.preview(tab.draft)
    elif tab.page.analysis:
        analysis, changes = planned(tab.analysis, lambda recipe: workspace.source(recipe).inspection, workspace.raw)
        tab = _with_gene_sets(tab.with_page(analysis=analysis, notice=changes or tab.page.notice))
        tab = tab.with_analysis(tab.results.complete(tab.analysis, workspace.require))
        findings = tab.findings
        workspace.source(tab.draft)
        tab = tab.with_analysis(tab.results.with_members(findings).with_layer(anchors=findings.anchors))
    return tab


def _with_gene_sets(tab: Tab) -> Tab:
    """Give the analysis the gene sets that wait for it, and let it do without any that cannot be used."""
    if is_new := tab.page.gene_sets and not tab.analysis.gene_sets:
        tab = tab.with_page(analysis=tab.analysis.with_gene_sets(tab.page.gene_sets), gene_sets=None)
    if (key := tab.analysis.gene_sets) is None:
        return tab
    notice = "The gene sets of this analysis are no longer available."
    if tab.workspace.may_test(key):
        try:
            mismatch = tab.workspace.mismatch(tab.analysis.recipe, key)
            return tab.with_page(notice=mismatch) if is_new and mismatch else tab
        except UnreadableSetsError as error:
            tab.workspace.library.mark_unreadable([key])
            notice = f"The gene sets were left out. {error}"
    return tab.with_page(analysis=tab.analysis.with_gene_sets(None), notice=notice)


def _saved(tab: Tab) -> Tab:
    """Save the open analysis, never over another tab's work. An example or a snapshot is saved once it is worked on."""
    page, library = tab.page, tab.workspace.library
    if page.analysis is None or (now := stamp(page.analysis)) == page.as_saved:
        return tab
    if page.key is None and page.as_opened in ("", work := key_of(repr(page.analysis.work))):
        return tab.with_page(as_opened=work)
    key = page.key or new_key()
    try:
        try:
            library.save(key, page.analysis, over=page.as_saved)
        except ChangedError:
            library.save(key := new_key(), page.analysis)
            tab = tab.with_page(notice=FORKED)
    except InputError as error:
        return tab.with_page(notice=f"This change is on screen, but not saved. {error}")
    return tab.with_page(key=key, as_saved=now)
