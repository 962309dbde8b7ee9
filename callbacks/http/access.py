"""Who may make a request, and whose it is."""

import hashlib
import hmac
import logging
import time
from collections import deque
from datetime import timedelta
from urllib.parse import urlencode, urlsplit

from flask import Flask, Response, g, redirect, request, session
from flask.typing import ResponseReturnValue

from cocluster.errors import DiskFullError
from cocluster.hosting.config import Config, is_loopback
from cocluster.hosting.store import visitors
from cocluster.hosting.store.disk import new_key
from cocluster.hosting.store.guard import GuardedWorkspace
from cocluster.hosting.store.workspace import Workspace
from cocluster.limits import MAX_BODY_BYTES
from layouts.shell import gate_page

_WRONG_TOKENS_A_MINUTE = 30
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'; connect-src 'self' data: blob:; img-src 'self' data: blob:",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

logger = logging.getLogger("cocluster")


def current_workspace(workspace: Workspace) -> GuardedWorkspace:
    """Return the workspace of the visitor who makes this request."""
    visitor = session["visitor"]
    if g.is_owner:
        return visitors.OwnersWorkspace(workspace, visitor)
    return GuardedWorkspace(workspace, visitor, visitors.joined(workspace.config, visitor))


def protect(server: Flask, config: Config) -> None:
    """Guard every route of a server, those that are added later too."""
    server.secret_key = config.secret("cookies")
    server.config.update(
        # Cookies ignore the port, so two installations on one machine need two names.
        SESSION_COOKIE_NAME="cocluster-" + hashlib.sha256(config.secret("cookies").encode()).hexdigest()[:8],
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=(config.url or "").startswith("https"),
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=timedelta(days=400),
        MAX_CONTENT_LENGTH=MAX_BODY_BYTES,
    )
    server.before_request(_Gate(config).check)
    server.after_request(_with_headers)
    server.add_url_rule("/healthz", "healthz", lambda: "OK")
    server.add_url_rule("/visitor", "visitor", lambda: _become(config), methods=["POST"])


class _Gate:
    def __init__(self, config: Config) -> None:
        self._config, self._token = config, config.access_token()
        self._site = urlsplit(config.url or "").netloc.lower()
        self._owner = config.secret("owner") if config.is_personal else None
        # Kept in the cookie, so that a new secret ends every session that the old one began.
        self._pass, self._owner_pass = (
            hmac.new(config.secret("cookies").encode(), (secret or "").encode(), "sha256").hexdigest()
            for secret in (self._token, self._owner)
        )
        self._failures: deque[float] = deque(maxlen=_WRONG_TOKENS_A_MINUTE)

    def check(self) -> ResponseReturnValue | None:
        if request.endpoint == "healthz":
            return None
        if problem := self._foreign():
            logger.warning("Refused a request: %s", problem)
            return gate_page(f"This request was refused: {problem}. Behind a proxy, set COCLUSTER_URL."), 403
        if request.path == "/" and "owner" in request.args:
            return self._admit_owner()
        if self._token and request.path == "/" and "token" in request.values:
            return self._log_in(self._token)
        if self._token and not hmac.compare_digest(session.get("pass", ""), self._pass):
            return gate_page("Enter the access token. Whoever hosts this dashboard has it.", asks=True), 401
        # Loading the page renews the cookie.
        if "visitor" not in session or request.path == "/":
            session.update(visitor=session.get("visitor") or new_key(), _permanent=True)
        g.is_owner = bool(self._owner) and hmac.compare_digest(session.get("owner", ""), self._owner_pass)
        return None

    def _foreign(self) -> str:
        """Say why a request may have been made by another web page."""
        name = urlsplit(f"//{request.host}").hostname or ""
        # A hostile name can be made to point at this machine. Where a token is asked, it would not get the cookie.
        is_open_locally = not self._token and not self._config.public
        if is_open_locally and not is_loopback(name) and request.host.lower() != self._site:
            return "its Host is not this server's"
        origin = request.headers.get("Origin")
        if origin is not None and urlsplit(origin).netloc.lower() not in {request.host.lower(), self._site} - {""}:
            return "it comes from another site"
        return ""

    def _log_in(self, token: str) -> ResponseReturnValue:
        if len(self._failures) == self._failures.maxlen and time.monotonic() - self._failures[0] < 60:
            return gate_page("There have been too many wrong tokens. Try again in a minute.", asks=True), 429
        if not hmac.compare_digest(request.values["token"].strip().encode(), token.encode()):
            self._failures.append(time.monotonic())
            logger.warning("Refused a wrong access token")
            return gate_page("That is not the access token.", asks=True), 401
        session.update({"pass": self._pass, "_permanent": True})
        return self._redirect_without("token")

    def _admit_owner(self) -> ResponseReturnValue:
        if self._owner and hmac.compare_digest(request.args["owner"].encode(), self._owner.encode()):
            session.update(owner=self._owner_pass, _permanent=True)
        else:
            logger.warning("Ignored an owner's address that is not this server's")
        return self._redirect_without("owner")

    def _redirect_without(self, secret: str) -> ResponseReturnValue:
        query = urlencode({name: value for name, value in request.args.items() if name != secret})
        return redirect(self._config.prefix + (query and f"?{query}"), 303)


def _become(config: Config) -> ResponseReturnValue:
    """Let this browser be the visitor whose key is given, and bring along what it has."""
    key, known = request.form.get("key", "").strip(), visitors.everyone(config)
    if key not in known:
        return gate_page("No analyses are saved under that key. Go back, and check it."), 404
    if session["visitor"] in known and session["visitor"] != key:
        try:
            visitors.join(config, key, session["visitor"])
        except DiskFullError as error:
            return gate_page(str(error)), 507
    session["visitor"] = key
    return redirect(config.prefix, 303)


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response
