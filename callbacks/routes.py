"""The HTTP routes beside Dash's own."""

from dash import Dash
from flask import request

from cocluster.store.workspace import Workspace


def register(app: Dash, workspace: Workspace) -> None:
    """Add the routes."""
    app.server.config["MAX_CONTENT_LENGTH"] = workspace.config.max_upload_bytes

    @app.server.put(app.config.routes_pathname_prefix + "upload")
    def upload() -> dict[str, str]:
        return {"key": workspace.library.add_upload(request.args.get("name", ""), request.stream)}
