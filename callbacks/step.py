"""The one callback that answers the page: it applies the browser's actions and repaints what they changed."""

import logging
import secrets
from typing import Any

from dash import MATCH, ClientsideFunction, Dash, Input, Output, State, set_props

from callbacks.actions import ACTIONS
from callbacks.page import Page, Tab
from callbacks.paint import paint
from callbacks.screens import screen_of
from cocluster.errors import InputError
from cocluster.store.cache import key_of
from cocluster.store.library import new_key
from cocluster.store.workspace import NotComputedError, Workspace, example_analysis
from layouts import ids
from layouts.controls import Props

UNEXPECTED = "That did not work, and nothing was changed. The server's log has the details."

logger = logging.getLogger("cocluster")


def register(app: Dash, workspace: Workspace) -> None:
    """Connect the page to `answer`."""

    @app.callback(
        Output(ids.PAGE, "data"),
        Input(ids.REQUEST, "data"),
        State(ids.PAGE, "data"),
        running=[(Output(ids.BUSY, "data"), True, False)],
        prevent_initial_call=True,
    )
    def step(request: dict[str, Any], held: dict[str, Any] | None) -> dict[str, Any]:
        updates, reply = answer(workspace, request, held or {})
        for name, props in updates.items():
            set_props(name, props)
        return reply

    control = {ids.CONTROL: MATCH}
    app.clientside_callback(ClientsideFunction("cocluster", "answered"), Input(ids.PAGE, "data"))
    app.clientside_callback(ClientsideFunction("cocluster", "busy"), Input(ids.BUSY, "data"), prevent_initial_call=True)
    app.clientside_callback(
        ClientsideFunction("cocluster", "changed"),
        Output(control, "className"),
        Input(control, "value"),
        State(control, "id"),
        prevent_initial_call=True,
    )
    app.clientside_callback(
        ClientsideFunction("cocluster", "zoomed"), Input(ids.HEATMAP, "relayoutData"), prevent_initial_call=True
    )


def answer(
    workspace: Workspace, request: dict[str, Any], held: dict[str, Any]
) -> tuple[dict[str, Props], dict[str, Any]]:
    """Return the properties to set, and what the browser holds next. An action that fails changes nothing."""
    before = Page.of(**held.get("page", {}))
    tab, dragging, job = Tab(workspace, before.replace(notice="")), bool(request.get("dragging")), {}
    for name, *arguments in request["actions"]:
        wanted = tab
        try:
            wanted = ACTIONS[name](tab, *arguments)
            tab = _settled(wanted)
        except NotComputedError as error:
            tab = tab.with_page(waiting=wanted.page.document)
            job = {ids.JOB: {"data": {"recipe": error.recipe.model_dump(mode="json"), "run": secrets.token_hex(4)}}}
        except InputError as error:
            tab = tab.with_page(notice=str(error))
        except Exception:
            logger.exception("An action failed")
            tab = tab.with_page(notice=UNEXPECTED)
    # A refused entry is still in its box, so the boxes are drawn again.
    shown = {k: v for k, v in held.get("shown", {}).items() if not (tab.page.notice and ids.holds_entries(k))}
    try:
        updates, shown = paint(screen_of(tab), shown, dragging)
    except NotComputedError:
        updates = {}
    if not dragging:
        tab = _saved(tab, held.get("saved"))
    page = tab.page
    reply = {"n": request["n"], "page": page.model_dump(mode="json"), "shown": shown, "query": _query(page)}
    reply["saved"] = held.get("saved") if dragging else _fingerprint(page)
    if page.notice or before.notice or request.get("alerted"):
        updates[ids.NOTICE] = {"children": page.notice}
    return updates | job, reply


def _settled(tab: Tab) -> Tab:
    """Work out the co-clusters, which refuses settings that cannot be shown, and tie down their colours."""
    if tab.page.document is None:
        return tab
    return tab.with_analysis(tab.analysis.with_layer(anchors=tab.findings.anchors))


def _fingerprint(page: Page) -> str | None:
    return key_of(page.document.analysis) if page.document else None


def _saved(tab: Tab, fingerprint: str | None) -> Tab:
    """Save the open analysis if it has changed. An example is saved only once somebody has worked on it."""
    document = tab.page.document
    if document is None or fingerprint == _fingerprint(tab.page):
        return tab
    if document.key is None:
        if _settled(tab.opening(example_analysis(document.analysis.recipe.data))).analysis == document.analysis:
            return tab
        tab = tab.with_page(document=document.replace(key=new_key()))
    tab.workspace.library.save(tab.document.key or "", document.analysis)
    return tab


def _query(page: Page) -> str | None:
    """Return the address at which a reload finds this page again, or None to leave it while the first job runs."""
    if page.document is None:
        return None if page.waiting else ""
    return f"?analysis={page.document.key}" if page.document.key else f"?example={page.document.analysis.recipe.data}"
