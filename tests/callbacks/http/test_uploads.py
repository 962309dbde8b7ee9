import os
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest

from app import create_app
from cocluster.hosting.config import Config
from tests.callbacks.http.sending import announce, upload

CONTENT = np.random.default_rng(0).bytes(9_000_000)


@pytest.fixture
def browser_of(tmp_path):
    return lambda **settings: create_app(Config.of(home=tmp_path, **settings)).server.test_client()


def stored(tmp_path):
    return [path for name in ("uploads", "staging") for path in (tmp_path / name).rglob("*") if path.is_file()]


def test_an_upload_carries_on_after_a_restart_and_a_piece_may_come_twice_or_too_soon(browser_of, tmp_path):
    browser = browser_of()
    address = announce(browser, "../../a.csv", len(CONTENT)).json["address"]
    answers = [browser.put(f"/{address}/{at}", data=CONTENT[at : at + 1000]).json for at in (0, 0, 5000, 1000)]
    assert [answer["received"] for answer in answers] == [1000, 1000, 1000, 2000]
    assert browser.post(f"/{address}").status_code == 400
    browser.application = browser_of().application
    assert announce(browser, "../../a.csv", len(CONTENT)).json["received"] == 2000
    key = upload(browser, "../../a.csv", CONTENT)["key"]
    assert [(path.parent.name, path.read_bytes() == CONTENT) for path in stored(tmp_path)] == [(key, True)]


def test_an_upload_takes_no_more_than_it_announced_and_nobody_elses_pieces(browser_of, tmp_path):
    browser = browser_of()
    address = announce(browser, "a.csv", 10).json["address"]
    assert browser.put(f"/{address}/0", data=b"x" * 11).status_code == 400
    assert browser.put(f"/{address}0/0", data=b"x" * 11).status_code == 400
    assert browser.application.test_client().put(f"/{address}/0", data=b"x").status_code == 400
    assert [path.stat().st_size for path in stored(tmp_path)] == [0]
    browser.delete(f"/{address}")
    assert stored(tmp_path) == []


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"quota_bytes": 1500}, "1.5 kB allowed"),
        ({"min_free_bytes": 2**62}, "disk is full"),
        ({"max_upload_bytes": 9}, "limit of 9"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_before_any_of_it_is_sent(browser_of, tmp_path, setting, words):
    assert words in announce(browser_of(**setting), "a.csv", 2000).json["problem"]
    assert [*(tmp_path / "staging").iterdir()] == []


def test_of_eight_uploads_at_once_only_one_fits_the_quota(browser_of, tmp_path):
    first, barrier = browser_of(quota_bytes=10**7), Barrier(8)
    first.get("/")
    cookie = first.get_cookie(first.application.config["SESSION_COOKIE_NAME"])

    def send(n):
        (tab := first.application.test_client()).set_cookie(cookie.key, cookie.value)
        barrier.wait()
        return upload(tab, f"{n}.csv", CONTENT[: 8 * 10**6])

    with ThreadPoolExecutor(8) as pool:
        assert sum("key" in answer for answer in pool.map(send, range(8))) == 1
    assert [path.stat().st_size for path in stored(tmp_path)] == [8 * 10**6]


def test_an_upload_that_broke_off_gives_its_room_to_the_next(browser_of, tmp_path):
    browser = browser_of(quota_bytes=1500)
    announce(browser, "a.csv", 1000)
    assert "allowed" in upload(browser, "b.csv", b"x" * 1000)["problem"]
    (folder,) = (tmp_path / "staging").iterdir()
    os.utime(folder, (0, folder.stat().st_mtime - 100))
    assert "key" in upload(browser, "b.csv", b"x" * 1000)
    assert [path.name for path in stored(tmp_path)] == ["b.csv"]
