"""The HTTP routes beside Dash's own: files in and files out."""

import logging
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dash import Dash
from flask import Blueprint, Response, abort, request, send_file
from plotly.io.json import to_json_plotly

from callbacks.http.access import current_workspace
from cocluster.analysis.settings import Analysis
from cocluster.errors import InputError
from cocluster.export.bundle import unpack
from cocluster.export.catalogue import BUNDLE_ENDING, EXPORTS, download_name
from cocluster.export.figures import cocluster_figures, figures, method_figures
from cocluster.export.overview import overview_figures
from cocluster.hosting.store import disk
from cocluster.hosting.store.guard import GuardedWorkspace
from cocluster.hosting.store.workspace import NotComputedError, Workspace

NO_UPLOADS = "This is a public dashboard, which takes no uploads. It shows the examples and shared links."

logger = logging.getLogger("cocluster")


def register(app: Dash, workspace: Workspace) -> None:
    """Add the routes."""
    routes = Blueprint("files", __name__)

    def add(rule: str, method: str, view: Callable[..., Any]) -> None:
        routes.add_url_rule(
            rule, view.__name__, lambda **named: view(current_workspace(workspace), **named), methods=[method]
        )

    add("/upload", "PUT", _upload)
    add("/export/<name>", "POST", _export)
    add("/figure/<name>", "POST", _figure)
    routes.register_error_handler(InputError, lambda error: ({"problem": str(error)}, 400))
    routes.register_error_handler(NotComputedError, lambda _: ({"problem": "Reload the page, and try again."}, 409))
    app.server.register_blueprint(routes)


def _upload(workspace: GuardedWorkspace) -> Any:
    """Keep a file. Where its kind decides what comes next, name that action."""
    if workspace.config.public:
        return {"problem": NO_UPLOADS}, 403
    name, n_bytes = request.args.get("name", ""), request.content_length or 0
    request.max_content_length = workspace.config.max_upload_bytes + 1
    disk.clear_staging(workspace.config)
    workspace.library.require_room(n_bytes)
    key = workspace.library.add_upload(name, request.stream)
    logger.info("Stored an upload of %d bytes", n_bytes)
    if name.lower().endswith(BUNDLE_ENDING):
        return {"key": _unpacked(workspace, key), "action": "saved"}
    return {"key": key} | ({"action": "add_gene_sets"} if name.lower().endswith(".gmt") else {})


def _unpacked(workspace: GuardedWorkspace, key: str) -> str:
    """Replace an uploaded bundle with its files and its analysis, and return the key of that."""
    try:
        analysis = unpack(
            workspace.path(key),
            workspace.library.add_upload,
            workspace.config,
            workspace.library.require_room,
            workspace.results,
        )
        workspace.library.save(saved := disk.new_key(), analysis)
        return saved
    finally:
        workspace.library.delete_file(key)


def _export(workspace: GuardedWorkspace, name: str) -> Response:
    export, analysis = EXPORTS.get(name) or abort(404), Analysis.of(**request.get_json())
    subject = workspace.subject(analysis)
    if name.endswith(BUNDLE_ENDING):
        if not workspace.owns(*analysis.files):
            raise InputError("this file holds the original data, so only its owner can export it.")
        disk.require_room(
            workspace.config, sum(f.stat().st_size for f in subject.files.values()), workspace.config.min_free_bytes
        )
    with disk.disk_full_reported():
        folder = tempfile.TemporaryDirectory(dir=workspace.config.folder("staging"))
        export.write(subject, path := Path(folder.name) / name)
    response = send_file(path, export.mime, as_attachment=True, download_name=download_name(subject.title, name))
    # Flask's own file wrapper would bypass the clean-up.
    response.direct_passthrough = False
    response.call_on_close(folder.cleanup)
    return response


def _figure(workspace: GuardedWorkspace, name: str) -> Response:
    subject = workspace.subject(Analysis.of(**request.get_json()))
    of_layer = figures(subject.findings) | cocluster_figures(subject.findings)
    draw = (of_layer | overview_figures(subject) | method_figures(subject)).get(name) or abort(404)
    answer = {"figure": draw(), "filename": download_name(subject.title, name)}
    return Response(to_json_plotly(answer), mimetype="application/json")
