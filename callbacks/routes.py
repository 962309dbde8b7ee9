"""The HTTP routes beside Dash's own: files in and files out."""

import tempfile
from pathlib import Path

from dash import Dash
from flask import Blueprint, Response, abort, request, send_file
from plotly.io.json import to_json_plotly

from cocluster.analysis import Analysis
from cocluster.errors import InputError
from cocluster.export.bundle import unpack
from cocluster.export.catalogue import EXPORTS, download_name
from cocluster.export.figures import figures, method_figures
from cocluster.store.library import new_key
from cocluster.store.workspace import NotComputedError, Workspace


def register(app: Dash, workspace: Workspace) -> None:
    """Add the routes."""
    app.server.config["MAX_CONTENT_LENGTH"] = workspace.config.max_upload_bytes
    routes = Blueprint("files", __name__)
    routes.add_url_rule("/upload", "upload", lambda: _upload(workspace), methods=["PUT"])
    routes.add_url_rule("/export/<name>", "export", lambda name: _export(workspace, name), methods=["POST"])
    routes.add_url_rule("/figure/<name>", "figure", lambda name: _figure(workspace, name), methods=["POST"])
    routes.register_error_handler(InputError, lambda error: ({"problem": str(error)}, 400))
    routes.register_error_handler(NotComputedError, lambda _: ({"problem": "Reload the page, and try again."}, 409))
    app.server.register_blueprint(routes, url_prefix=app.config.routes_pathname_prefix)


def _upload(workspace: Workspace) -> dict[str, str]:
    """Keep a file. Where its kind decides what comes next, name that action."""
    library, name = workspace.library, request.args.get("name", "")
    key = library.add_upload(name, request.stream)
    if not name.lower().endswith(".cocluster"):
        return {"key": key} | ({"action": "add_gene_sets"} if name.lower().endswith(".gmt") else {})
    try:
        library.save(saved := new_key(), unpack(library.upload(key), library.add_upload, workspace.config))
    finally:
        library.discard(key)
    return {"key": saved, "action": "saved"}


def _export(workspace: Workspace, name: str) -> Response:
    export, subject = EXPORTS.get(name) or abort(404), workspace.subject(Analysis.of(**request.get_json()))
    folder = tempfile.TemporaryDirectory(dir=workspace.config.folder("exports"))
    export.write(subject, path := Path(folder.name) / name)
    response = send_file(path, export.mime, as_attachment=True, download_name=download_name(subject.title, name))
    # Flask's own file wrapper would bypass the clean-up.
    response.direct_passthrough = False
    response.call_on_close(folder.cleanup)
    return response


def _figure(workspace: Workspace, name: str) -> Response:
    subject = workspace.subject(Analysis.of(**request.get_json()))
    draw = (figures(subject.findings) | method_figures(subject)).get(name) or abort(404)
    answer = {"figure": draw(), "filename": download_name(subject.title, name)}
    return Response(to_json_plotly(answer), mimetype="application/json")
