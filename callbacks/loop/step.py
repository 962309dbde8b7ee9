"""The one callback that answers the page: it applies the browser's actions and repaints what they changed."""

import logging
from itertools import zip_longest
from typing import Any

from dash import MATCH, ClientsideFunction, Dash, Input, Output, State, set_props

from callbacks.http.access import current_workspace
from callbacks.loop.attempt import attempt
from callbacks.loop.page import Page, Tab
from callbacks.loop.paint import paint
from callbacks.screens import screen_of
from cocluster.errors import InputError
from cocluster.hosting.store.guard import GuardedWorkspace
from cocluster.hosting.store.workspace import NotComputedError, Workspace
from layouts import ids
from layouts.controls import Props

UNDRAWN = "This could not be drawn. Undo the last step, or reload. The server's log has the details."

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
        updates, reply = answer(current_workspace(workspace), request, held or {})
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


def answer(
    workspace: GuardedWorkspace, request: dict[str, Any], held: dict[str, Any]
) -> tuple[dict[str, Props], dict[str, Any]]:
    """Return the properties to set, and what the browser holds next."""
    before, dragging = Page.of(**held.get("page", {})), bool(request.get("dragging"))
    # A message outlasts a drag, or it would be gone before it was read.
    notice = before.notice if all(action[0] == "drag_line" for action in request["actions"]) else ""
    tab, shown = (
        Tab(workspace, before.replace(notice=notice, refused=()), request.get("address", "")),
        held.get("shown", {}),
    )
    updates: dict[str, Props] = {}
    for action, label in zip_longest(
        request["actions"] or [["dismiss"]] * (not dragging), request.get("labels", ()), fillvalue=""
    ):
        tab = attempt(tab, action, dragging, label[:80])
    page = tab.page
    if page.waiting and page.waiting.run != (before.waiting and before.waiting.run):
        updates[ids.JOB] = {"data": {"job": page.waiting.job.model_dump(), "run": page.waiting.run}}
    try:
        # A request with no action comes when the pointer rests, and brings the parts that were left to wait.
        painted, shown = paint(screen_of(tab), shown, dragging and bool(request["actions"]))
    except NotComputedError:
        painted = {}  # the action has asked for the job
    except InputError as error:
        painted, page = {}, page.replace(notice=str(error))
    except Exception:
        logger.exception("A screen could not be drawn")
        painted, page = {}, page.replace(notice=UNDRAWN)
    if page.notice or before.notice or request.get("alerted"):
        updates[ids.NOTICE] = {"children": page.notice}
    reply = {"n": request["n"], "page": page.model_dump(mode="json"), "shown": shown, "query": _query(page)}
    return painted | updates, reply


def _query(page: Page) -> str | None:
    """Return the address at which a reload finds this page again, or None to leave it while the first job runs."""
    if page.importing and page.draft and (not page.analysis or page.draft.data != page.analysis.recipe.data):
        return f"?import={page.draft.data}"
    if page.analysis is None:
        return None if page.waiting else ""
    return f"?analysis={page.key}" if page.key else page.origin
