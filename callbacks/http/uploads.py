"""Files in. A file is announced, so that it can be refused before any of it is sent, and then comes in pieces."""

import logging
from typing import Any

from flask import Blueprint, abort, request
from pydantic import Field, NonNegativeInt

from callbacks.http.access import current_workspace
from cocluster.analysis.results import digest_of
from cocluster.export.catalogue import BUNDLE_ENDING
from cocluster.hosting.store.arrival import PIECE_BYTES, Arrival
from cocluster.hosting.store.uploads import holds_gene_sets
from cocluster.hosting.store.workspace import Workspace
from cocluster.options import Options

NO_UPLOADS = "This is a public dashboard, which takes no uploads. It shows the examples and shared links."
_UPLOAD = "/uploads/<key>/<int:n_bytes>"

logger = logging.getLogger("cocluster")


class _File(Options):
    """What a browser knows of a file without reading it."""

    name: str = Field(max_length=1000)
    size: NonNegativeInt
    modified: float = 0


def routes(workspace: Workspace) -> Blueprint:
    """Return the routes."""
    uploads = Blueprint("uploads", __name__)

    def arrival(key: str, n_bytes: int) -> Arrival:
        return Arrival(workspace.config, current_workspace(workspace).library, key, n_bytes)

    @uploads.before_request
    def refuse_in_public() -> Any:
        return ({"problem": NO_UPLOADS}, 403) if workspace.config.public else None

    @uploads.post("/uploads")
    def begin() -> dict[str, Any]:
        file = _File.of(**request.get_json())
        received = arrival(key := digest_of(file.model_dump_json().encode()), file.size).begin(file.name)
        return {"address": f"uploads/{key}/{file.size}", "received": received, "piece": PIECE_BYTES}

    @uploads.put(f"{_UPLOAD}/<int:at>")
    def add(key: str, n_bytes: int, at: int) -> dict[str, int]:
        return {"received": arrival(key, n_bytes).add(at, request.get_data() or abort(400))}

    @uploads.post(_UPLOAD)
    def finish(key: str, n_bytes: int) -> dict[str, str]:
        name = workspace.title(stored := arrival(key, n_bytes).finish())
        logger.info("Stored an upload of %d bytes", n_bytes)
        is_bundle = name.lower().endswith(BUNDLE_ENDING)
        return {"key": stored, "kind": "bundle" if is_bundle else "gene sets" if holds_gene_sets(name) else "data"}

    @uploads.delete(_UPLOAD)
    def abandon(key: str, n_bytes: int) -> dict[str, str]:
        arrival(key, n_bytes).abandon()
        return {}

    return uploads
