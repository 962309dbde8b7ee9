"""The one callback that answers the page: it applies the browser's actions and repaints what they changed."""

import logging
import secrets
from collections.abc import Sequence
from typing import Any

from dash import MATCH, ClientsideFunction, Dash, Input, Output, State, set_props

from callbacks.access import current_desk
from callbacks.actions import ACTIONS
from callbacks.page import Page, Tab, Waiting
from callbacks.paint import paint
from callbacks.screens import screen_of
from cocluster.errors import InputError
from cocluster.store.cache import key_of
from cocluster.store.desk import Desk
from cocluster.store.disk import new_key
from cocluster.store.workspace import NotComputedError, Workspace
from layouts import ids
from layouts.controls import Props

UNEXPECTED = "That did not work, and nothing was changed. The server's log has the details."
UNDRAWN = "This could not be drawn. Undo the last step, or reload. The server's log has the details."
NO_ROOM = "The result does not fit in the server's cache. Raise COCLUSTER_CACHE_BYTES, or use less data."

logger = logging.getLogger("cocluster")


def register(app: Dash, workspace: Workspace) -> None:
    """Connect the page to `answer`."""

    @app.callback(
        Output(ids.PAGE, "data"),
        Input(ids.REQUEST, "data"),
        State(ids.PAGE, "data"),
        prevent_initial_call=True,
    )
    def step(request: dict[str, Any], held: dict[str, Any] | None) -> dict[str, Any]:
        updates, reply = answer(current_desk(workspace), request, held or {})
        for name, props in updates.items():
            set_props(name, props)
        return reply

    def in_browser(name: str, *dependencies: Any) -> None:
        app.clientside_callback(ClientsideFunction("cocluster", name), *dependencies, prevent_initial_call=True)

    control = {ids.CONTROL: MATCH}
    app.clientside_callback(ClientsideFunction("cocluster", "answered"), Input(ids.PAGE, "data"))
    in_browser("changed", Output(control, "className"), Input(control, "value"), State(control, "id"))
    in_browser("zoomed", Input(ids.HEATMAP, "relayoutData"))
    in_browser("picked", Input(ids.HEATMAP, "clickData"))
    in_browser("jobEnded", Input(ids.JOB_RESULT, "data"))


def answer(workspace: Desk, request: dict[str, Any], held: dict[str, Any]) -> tuple[dict[str, Props], dict[str, Any]]:
    """Return the properties to set, and what the browser holds next."""
    before, dragging = Page.of(**held.get("page", {})), bool(request.get("dragging"))
    tab, shown = Tab(workspace, before.replace(notice=""), request.get("address", "")), held.get("shown", {})
    updates: dict[str, Props] = {}
    for action in request["actions"] or [["dismiss"]]:
        tab = _attempt(tab, action, dragging)
        if tab.page.waiting and tab.page.waiting is not before.waiting:
            updates[ids.JOB] = {"data": {"job": tab.page.waiting.job.model_dump(), "run": secrets.token_hex(4)}}
    page = tab.page
    if page.notice:
        # A refused entry is still in its box, so the boxes are drawn again.
        shown = {name: digest for name, digest in shown.items() if not ids.holds_entries(name)}
    try:
        painted, shown = paint(screen_of(tab), shown, dragging)
    except (NotComputedError, InputError):
        painted = {}  # the action has met the same problem, and reported it
    except Exception:
        logger.exception("A screen could not be drawn")
        painted, page = {}, page.replace(notice=UNDRAWN)
    if page.notice or before.notice or request.get("alerted"):
        updates[ids.NOTICE] = {"children": page.notice}
    reply = {"n": request["n"], "page": page.model_dump(mode="json"), "shown": shown, "query": _query(page)}
    return painted | updates, reply


def _attempt(tab: Tab, action: Sequence[Any], dragging: bool) -> Tab:
    """Apply an action. One that fails changes nothing but the message, and one that needs a job waits for it."""
    waiting, done = tab.page.waiting, None
    if action[0] == "job_ended":
        tab = tab.with_page(waiting=None, notice=action[1])
        if action[1] or waiting is None:
            return tab
        action, done = waiting.action, waiting.job
    try:
        tab_after = _settled(ACTIONS[action[0]](tab, *action[1:]))
        return tab_after if dragging else _saved(tab_after)
    except NotComputedError as error:
        if error.job == done:
            return tab.with_page(notice=NO_ROOM)
        return tab.with_page(waiting=Waiting(action=tuple(action), job=error.job))
    except InputError as error:
        return tab.with_page(notice=str(error))
    except Exception:
        logger.exception("An action failed")
        return tab.with_page(notice=UNEXPECTED)


def _settled(tab: Tab) -> Tab:
    """Work out all that the screen needs, which refuses settings that cannot be shown, and tie down the colours."""
    if tab.page.analysis and not tab.page.importing:
        tab = tab.with_analysis(tab.analysis.with_layer(anchors=tab.findings.anchors))
        method = tab.analysis.methods.get(tab.analysis.focus.screen)
        if study := method and method.study():
            tab.workspace.require(tab.analysis.recipe, study)
    if tab.page.importing and not tab.workspace.owns(*tab.draft.files):
        raise InputError("Only the owner of a file can see or change how it is read.")
    if tab.page.analysis or tab.page.importing:
        problem = tab.source.problem
        if tab.page.importing and not problem:
            tab.workspace.preview(tab.draft)
    return tab


def _saved(tab: Tab) -> Tab:
    """Save the open analysis. An example or a snapshot is saved, as a copy, only once somebody has worked on it."""
    page = tab.page
    if page.analysis is None:
        return tab
    if page.key is None and page.as_opened in ("", key_of(page.analysis)):
        return tab.with_page(as_opened=key_of(page.analysis))
    key = page.key or new_key()
    try:
        tab.workspace.library.save(key, page.analysis)
    except InputError as error:
        return tab.with_page(notice=f"This change is on screen, but not saved. {error}")
    return tab.with_page(key=key)


def _query(page: Page) -> str | None:
    """Return the address at which a reload finds this page again, or None to leave it while the first job runs."""
    if page.importing and page.draft and (not page.analysis or page.draft.data != page.analysis.recipe.data):
        return f"?import={page.draft.data}"
    if page.analysis is None:
        return None if page.waiting else ""
    return f"?analysis={page.key}" if page.key else page.origin
