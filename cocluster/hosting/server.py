"""Finds the dashboard and serves it."""

import html
import importlib
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import click
import waitress
from threadpoolctl import threadpool_limits

from cocluster.data.formats import stays_in_place
from cocluster.errors import InputError
from cocluster.hosting import logs
from cocluster.hosting.config import Config
from cocluster.hosting.store import disk
from cocluster.hosting.store.library import OPERATOR, Library
from cocluster.limits import MAX_BODY_BYTES


def load_dashboard() -> Any:
    """Import ``app.py``. A wheel carries it inside the package, so as to add no other top-level name."""
    package = Path(__file__).parents[1]
    sys.path.insert(0, str(package / "_app" if (package / "_app").is_dir() else package.parent))
    return importlib.import_module("app")


def serve(
    config: Config,
    file: Path | None = None,
    open_browser: bool = False,
    announce: Callable[[str], None] = lambda url: click.echo(f"cocluster is at {url}"),
) -> None:
    """Serve until interrupted. `announce` is given the address, once that answers."""
    logs.start()
    disk.clear_staging(config)
    offered = Library(config, OPERATOR)
    for key, path in offered.files().items():
        if disk.is_stale(path):
            offered.delete_file(key)
    server = _listen(config, load_dashboard().create_app(config).server)
    query = {}
    if file is not None and stays_in_place(file, config):
        query["file"] = offered.add_link(file)
    elif file is not None:
        with file.open("rb") as stream:
            query["file"] = offered.add_upload(file.name, stream)
    # A token that the operator chose is never printed.
    if not config.token and (token := config.access_token()):
        query["token"] = token
    if config.is_personal:
        query["owner"] = config.secret("owner")
    url = _address(config, getattr(server, "effective_port", config.port)) + (f"?{urlencode(query)}" if query else "")
    if open_browser:
        browse(url, config.folder("secrets"))
    announce(url)
    # Requests are small and many; the cores are for jobs.
    with threadpool_limits(1):
        server.run()


def browse(url: str, private: Path) -> None:
    """Open an address in the user's browser, by way of a file in a `private` folder."""
    threading.Thread(target=webbrowser.open, args=[_redirect_file(private, url).as_uri()], daemon=True).start()


def _redirect_file(folder: Path, url: str) -> Path:
    """Write a private page that leads to an address, since every user of the machine can read a command line."""
    path, target = folder / "open.html", html.escape(url)
    path.touch(0o600)
    path.write_text(
        f'<!DOCTYPE html><meta charset="utf-8"><meta http-equiv="refresh" content="0; url={target}">'
        f'<title>cocluster</title><a href="{target}">Open cocluster</a>',
        "utf-8",
    )
    return path


def _listen(config: Config, application: Any) -> Any:
    try:
        return waitress.create_server(
            application,
            host=config.host,
            port=config.port,
            url_prefix=config.prefix.rstrip("/"),
            threads=16,
            connection_limit=900,  # a browser holds six, and a room has many browsers
            asyncore_use_poll=True,
            max_request_body_size=MAX_BODY_BYTES,
            recv_bytes=2**18,  # each read takes a turn from the other requests
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot listen on {config.host}:{config.port}: {error}. Try another port.") from None


def _address(config: Config, port: int) -> str:
    if config.url:
        return config.url.rstrip("/") + "/"
    host = socket.gethostname() if config.host in ("0.0.0.0", "::") else config.host
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"
