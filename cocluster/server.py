"""Finds the dashboard and serves it."""

import importlib
import logging
import sys
import threading
import webbrowser
from pathlib import Path
from typing import Any

import click
import waitress

from cocluster.config import Config
from cocluster.errors import InputError
from cocluster.store.library import Library


def load_dashboard() -> Any:
    """Import ``app.py``. A wheel carries it inside the package, so as to add no other top-level name."""
    package = Path(__file__).parent
    sys.path.insert(0, str(package / "_app" if (package / "_app").is_dir() else package.parent))
    return importlib.import_module("app")


def serve(config: Config, file: Path | None = None, open_browser: bool = False) -> None:
    """Serve until interrupted."""
    query = ""
    if file is not None:
        with file.open("rb") as stream:
            query = "?file=" + Library(config).add_upload(file.name, stream)
    # Waitress warns whenever a request waits for a thread, which every page load causes.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    app = load_dashboard().create_app(config)
    try:
        server: Any = waitress.create_server(
            app.server, host=config.host, port=config.port, threads=8, max_request_body_size=config.max_upload_bytes
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot listen on {config.host}:{config.port}: {error}. Try another --port.") from None
    url = f"http://{config.host}:{getattr(server, 'effective_port', config.port)}/{query}"
    click.echo(f"cocluster is at {url}")
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    server.run()
