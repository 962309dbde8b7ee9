"""The dashboard. ``python app.py`` serves it."""

import mimetypes
from pathlib import Path

from dash import Dash
from flask import Flask

from callbacks.http import access, errands, uploads
from callbacks.loop import jobs, step
from cocluster.errors import InputError
from cocluster.hosting.config import Config
from cocluster.hosting.store.workspace import Workspace
from layouts import ids, shell

_IS_JOB = f'c.output !== "{ids.PAGE}.data"'
# Windows' registry may give these other types, and under `nosniff` a browser then refuses them.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(settings: Config | None = None) -> Dash:
    """Build the dashboard on a data folder."""
    config = settings or Config.of()
    for ending, kind in _TYPES.items():
        mimetypes.add_type(kind, ending)
    workspace, server = Workspace(config), Flask(__name__, static_folder=None)
    access.protect(server, config)
    app = Dash(
        __name__,
        server=server,  # type: ignore[arg-type]
        title="cocluster",
        update_title=None,
        index_string=shell.INDEX,
        assets_folder=str(Path(__file__).resolve().parent / "assets"),
        routes_pathname_prefix="/",
        requests_pathname_prefix=config.prefix,
        suppress_callback_exceptions=True,
        enable_mcp=False,
        # When a request fails, Dash itself says nothing to the page, and leaves a job's progress bar standing.
        hooks={"callback_resolved": f"(c, r) => r.error && !c.clientside_function && cocluster.failed({_IS_JOB})"},
        add_log_handler=False,
    )
    app.layout = shell.layout(0 if config.public else config.max_upload_bytes)
    step.register(app, workspace)
    jobs.register(app, workspace, queue := jobs.start_queue(config))
    for routes in (uploads.routes(workspace), errands.routes(workspace, queue)):
        routes.register_error_handler(InputError, lambda error: ({"problem": str(error)}, 400))
        server.register_blueprint(routes)
    return app


if __name__ == "__main__":
    from cocluster.cli import serve

    serve()
