"""Exports, figures and the opening of uploads. Each is a job that the browser follows, beside the tab's own."""

import io
import os
import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, request, send_file, session

from callbacks.http.access import current_workspace
from cocluster.analysis.settings import Analysis
from cocluster.export.catalogue import EXPORTS
from cocluster.hosting.jobs.queue import Queue
from cocluster.hosting.store import disk
from cocluster.hosting.store.errands import folder_of
from cocluster.hosting.store.workspace import Job, Workspace

_ERRAND = "/errands/<key>/<ticket>"


class _Outgoing(io.FileIO):
    """An errand's file, which the server sends without holding a thread, and which is deleted afterwards."""

    def close(self) -> None:
        super().close()
        shutil.rmtree(Path(str(self.name)).parents[1], ignore_errors=True)


def routes(workspace: Workspace, queue: Queue) -> Blueprint:
    """Return the routes."""
    errands = Blueprint("errands", __name__)

    def folder(key: str) -> Path:
        return folder_of(workspace.config, session["visitor"], key)

    def start(job: Job) -> dict[str, str]:
        key = job.errand.key if job.errand else abort(400)
        disk.clear_staging(workspace.config)
        with disk.disk_full_reported():
            folder(key).mkdir()
        try:
            return {"address": f"errands/{key}/{queue.submit(job, session['visitor'])}"}
        except Exception:
            folder(key).rmdir()
            raise

    @errands.post("/export/<name>")
    def export(name: str) -> dict[str, str]:
        if name not in EXPORTS:
            abort(404)
        return start(current_workspace(workspace).exporting(Analysis.of(**request.get_json()), name))

    @errands.post("/figure/<name>")
    def figure(name: str) -> dict[str, str]:
        return start(current_workspace(workspace).drawing(Analysis.of(**request.get_json()), name))

    @errands.post("/open")
    def open_uploads() -> dict[str, str]:
        return start(current_workspace(workspace).opening(request.get_json()))

    @errands.get(_ERRAND)
    def follow(key: str, ticket: str) -> dict[str, Any]:
        status = queue.status(ticket)
        if status.problem:
            cancel(key, ticket)
        with suppress(FileNotFoundError):
            os.utime(folder(key))  # or a long one would be cleared as stale
        return asdict(status)

    @errands.delete(_ERRAND)
    def cancel(key: str, ticket: str) -> dict[str, str]:
        queue.leave(ticket)
        shutil.rmtree(folder(key), ignore_errors=True)
        return {}

    @errands.get(f"{_ERRAND}/file")
    def fetch(key: str, ticket: str) -> Response:
        path = next(folder(key).glob("done/*"), None) or abort(404)
        mime = next((export.mime for name, export in EXPORTS.items() if path.name.endswith(name)), "application/json")
        queue.leave(ticket)
        response = send_file(_Outgoing(path), mime, as_attachment=True, download_name=path.name)
        response.content_length = path.stat().st_size
        return response

    return errands
