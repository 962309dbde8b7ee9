import io
import logging
import mimetypes
import re

import pytest

from app import create_app
from callbacks.http.access import current_workspace
from cocluster import InputError
from cocluster.hosting import logs
from cocluster.hosting.config import Config
from cocluster.hosting.store.library import OPERATOR, Library
from cocluster.hosting.store.workspace import Workspace
from tests.callbacks.http.sending import announce, upload

TOKEN = "correct horse"


def browser_of(tmp_path, **settings):
    return create_app(Config.of(home=tmp_path, **settings)).server.test_client()


def test_by_default_no_token_is_asked_but_other_hosts_and_pages_are_refused(tmp_path):
    browser = browser_of(tmp_path)
    assert browser.get("/").status_code == 200
    assert "frame-ancestors 'none'" in browser.get("/").headers["Content-Security-Policy"]
    assert browser.get("/", headers={"Host": "rebound.example"}).status_code == 403
    for origin, status in (("http://localhost", 200), ("http://localhost:9", 403), ("null", 403)):
        assert announce(browser, "a.csv", 1, headers={"Origin": origin}).status_code == status


@pytest.mark.parametrize("exposure", [{"host": "0.0.0.0"}, {"url": "http://lab.example/"}])
def test_once_exposed_every_route_but_the_health_check_wants_a_lasting_token(tmp_path, exposure):
    browser = browser_of(tmp_path, **exposure)
    for rule in browser.application.url_map.iter_rules():
        for method in rule.methods - {"OPTIONS", "HEAD"}:
            status = browser.open(rule.rule.replace("<", "").replace(">", ""), method=method).status_code
            assert status == (200 if rule.rule == "/healthz" else 401), rule
    token = Config.of(home=tmp_path, **exposure).access_token()
    assert browser.get(f"/?example=covid&token={token}").location == "/?example=covid"
    assert browser.get("/_dash-layout").status_code == 200


def test_wrong_tokens_are_refused_then_slowed_and_never_logged(tmp_path, caplog):
    browser = browser_of(tmp_path, token=TOKEN)
    assert {browser.post("/", data={"token": "guessé"}).status_code for _ in range(31)} == {401, 429}
    assert "wrong access token" in caplog.text
    assert "guess" not in caplog.text


def test_a_new_token_ends_old_sessions(tmp_path):
    browser = browser_of(tmp_path, token=TOKEN)
    browser.post("/", data={"token": TOKEN})
    for token, status in ((TOKEN, 200), ("another one", 401)):
        browser.application = create_app(Config.of(home=tmp_path, token=token)).server
        assert browser.get("/_dash-layout").status_code == status


def uploader(tmp_path, name, **settings):
    browser = browser_of(tmp_path, **settings)
    upload(browser, name, b"x")
    return browser


def library_of(browser, tmp_path):
    with browser:
        assert browser.get("/_dash-layout").status_code == 200
        return current_workspace(Workspace(Config.of(home=tmp_path))).library


def seen(browser, tmp_path):
    return "".join(sorted(path.name for path in library_of(browser, tmp_path).files().values()))


def owner_address(tmp_path):
    return f"/?owner={Config.of(home=tmp_path).secret('owner')}"


def test_only_the_owners_address_shows_everyones_work_even_what_comes_later(tmp_path, caplog):
    owner, guest = uploader(tmp_path, "a"), uploader(tmp_path, "b")
    (tmp_path / "visitors" / ".DS_Store").touch()
    assert owner.get(owner_address(tmp_path) + "&example=covid").location == "/?example=covid"
    for wrong in ("", "guessé"):
        assert guest.get(f"/?owner={wrong}").location == "/"
    uploader(tmp_path, "c")
    assert (seen(owner, tmp_path), seen(guest, tmp_path)) == ("abc", "b")
    assert "guess" not in caplog.text
    guest.post("/visitor", data={"key": library_of(owner, tmp_path).visitor})
    assert seen(guest, tmp_path) == "ab"


@pytest.mark.parametrize(
    "hosting",
    [
        {"host": "0.0.0.0"},
        {"token": TOKEN},
        {"url": "http://localhost"},
        {"url": "http://lab.example"},
        {"public": True},
    ],
)
def test_a_hosted_server_has_no_owner(tmp_path, hosting):
    owner, _ = uploader(tmp_path, "a"), uploader(tmp_path, "b")
    owner.get(owner_address(tmp_path))
    assert seen(owner, tmp_path) == "ab"
    config = Config.of(home=tmp_path, **hosting)
    owner.application = create_app(config).server
    owner.get(f"/?token={config.access_token()}")
    assert owner.get(owner_address(tmp_path)).location == "/"
    assert seen(owner, tmp_path) == "a"


def test_the_owners_address_outlasts_a_restart_but_not_its_secret(tmp_path):
    uploader(tmp_path, "a")
    (owner := browser_of(tmp_path)).get(owner_address(tmp_path))
    for expected in ("a", ""):
        owner.application = create_app(Config.of(home=tmp_path)).server
        assert seen(owner, tmp_path) == expected
        (tmp_path / "secrets" / "owner").unlink()


def test_taking_keys_strands_no_work_whichever_key_is_copied_later(tmp_path):
    a, b, c, stranger = (uploader(tmp_path, name) for name in "abcz")
    keys = [library_of(browser, tmp_path).visitor for browser in (a, b, c)]
    for key in (keys[0], keys[1], keys[2], keys[0]):
        assert a.post("/visitor", data={"key": key}).status_code == 303
    upload(b, "d", b"x")
    later = [browser_of(tmp_path) for _ in keys]
    for browser, key in zip(later, keys, strict=True):
        browser.post("/visitor", data={"key": key})
    assert {seen(browser, tmp_path) for browser in (a, b, c, *later)} == {"abcd"}
    assert seen(stranger, tmp_path) == "z"


def test_a_wrong_key_changes_nothing(tmp_path):
    browser = uploader(tmp_path, "a")
    Library(Config.of(home=tmp_path), OPERATOR).add_upload("offered", io.BytesIO(b"x"))
    for key in ("", "..", "f" * 32, OPERATOR):
        assert browser.post("/visitor", data={"key": key}).status_code == 404
    assert seen(browser, tmp_path) == "a"


def test_a_bad_setting_is_named_without_its_value(tmp_path):
    with pytest.raises(InputError, match="COCLUSTER_TOKEN") as refusal:
        Config.of(home=tmp_path, token="s3cret")
    assert "s3cret" not in str(refusal.value)


def test_a_public_server_asks_for_no_token_and_takes_no_upload(tmp_path):
    browser = browser_of(tmp_path, host="0.0.0.0", public=True)
    assert browser.get("/").status_code == 200
    assert announce(browser, "a.csv", 1).status_code == 403
    assert not list((tmp_path / "uploads").iterdir())


def test_scripts_keep_their_type_where_the_system_calls_them_plain_text(tmp_path, monkeypatch):
    mimetypes.init()
    for ending in (".js", ".css"):
        monkeypatch.setitem(mimetypes.types_map, ending, "text/plain")
    browser = browser_of(tmp_path)
    addresses = re.findall(r'(?:src|href)="(/[^"]*\.(js|css)[^"]*)"', browser.get("/").text)
    kinds = {(ending, browser.get(address).mimetype) for address, ending in addresses}
    assert kinds == {("js", "text/javascript"), ("css", "text/css")}


def test_a_malformed_request_shows_no_traceback(tmp_path):
    response = browser_of(tmp_path).post("/export/members.csv", json=[1])
    assert response.status_code >= 400
    assert "Traceback" not in response.text


def test_the_log_has_an_exceptions_kind_and_place_but_not_its_message(monkeypatch, capsys):
    monkeypatch.setattr(logging.root, "handlers", [])
    logs.start()
    label = "patient" + "-17"
    try:
        {}[label]
    except KeyError:
        logging.getLogger("cocluster").exception("An action failed")
    written = capsys.readouterr().err
    assert ("KeyError" in written, "test_access.py" in written, label in written) == (True, True, False)
