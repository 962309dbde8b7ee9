"""The dashboard. ``python app.py`` serves it."""

from pathlib import Path

from dash import Dash

from callbacks import jobs, routes, step
from cocluster.config import Config
from cocluster.store.workspace import Workspace
from layouts import shell


def create_app(settings: Config | None = None) -> Dash:
    """Build the dashboard on a data folder."""
    workspace = Workspace(settings or Config())
    app = Dash(
        __name__,
        title="cocluster",
        update_title=None,
        index_string=shell.INDEX,
        assets_folder=str(Path(__file__).resolve().parent / "assets"),
        suppress_callback_exceptions=True,
        enable_mcp=False,
        health_endpoint="healthz",
    )
    app.layout = shell.layout(workspace.config.max_upload_bytes)
    step.register(app, workspace)
    jobs.register(app, workspace.config)
    routes.register(app, workspace)
    return app


if __name__ == "__main__":
    from cocluster.cli import serve

    serve()
