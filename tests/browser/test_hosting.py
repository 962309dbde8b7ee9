import io
import shutil
import socket
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import cocluster
from cocluster.hosting.config import Config
from cocluster.hosting.store.disk import new_key
from cocluster.hosting.store.library import Library
from tests.browser.driving import COCLUSTER, Program, Server, free_port, wait_until

LONG = {"timeout": 40_000}


def table(tmp_path, name):
    cocluster.load_example(name).to_series().rename("value").to_csv(path := tmp_path / f"{name}.csv")
    return path


def start_study(analyst, snr="1, 2, 3, 4, 5", repeats="100"):
    """Start a stability study, by default one that outlasts any test."""
    analyst.press("Checks")
    for box, words in zip(analyst.page.locator("#stability input").all(), (snr, repeats), strict=True):
        box.fill(words)
        box.press("Enter")
    analyst.press("Run the stability study")


def start_long_job(analyst):
    start_study(analyst)
    expect(analyst.page.locator("#job-step")).to_contain_text(" of ", **LONG)


def expect_ending(analyst, words):
    expect(analyst.notice).to_contain_text(words, **LONG)
    expect(analyst.page.locator("#job-panel")).to_be_hidden()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_two_browsers_never_see_each_others_data_unless_one_has_the_others_key(visit, server, tmp_path):
    ann = visit(server).open_file(table(tmp_path, "constant"))
    bob = visit(server).open_file(table(tmp_path, "il2"))
    ann.type("Clusters of row", "1")
    bob.type("Clusters of dose", "5")
    assert (ann.value("Cut: row"), bob.value("Cut: dose")) == (1, 5)
    bob.page.goto(ann.page.url)
    expect(bob.notice).to_contain_text("someone else's")
    expect(bob.page.locator("#files strong")).to_have_text(["il2.csv"])
    expect(ann.open().page.locator("#files strong")).to_have_text(["constant.csv"])
    bob.page.get_by_text("Use another browser").click()
    bob.page.get_by_placeholder("Paste a key").fill(ann.page.locator(".key [data-copy]").get_attribute("data-copy"))
    bob.page.get_by_role("button", name="Use this key").click()
    for analyst in (bob, ann.open()):
        expect(analyst.page.locator("#files strong")).to_have_text(["constant.csv", "il2.csv"])
    assert "constant" not in server.logged


def test_the_printed_address_shows_what_an_earlier_release_stored(visit, shared_data, tmp_path):
    with Server(shutil.copytree(shared_data / "saved_by_0.1.0" / "home", tmp_path / "home")) as server:
        analyst = visit(server).open()
        page, secret = analyst.page, server.address.partition("owner=")[2]
        expect(page.get_by_role("note")).to_contain_text("cocluster serve")
        expect(page.locator(".saved")).to_have_count(0)
        page.goto(server.address)
        expect(page.locator("#saved .saved")).to_have_count(2)
        expect(page.locator("#files strong")).to_have_text(["test_l1000.gct"])
        expect(page.get_by_role("note")).to_have_count(0)
        assert page.url == server.url
        for row in range(2):
            analyst.open().page.locator("#saved").get_by_role("button", name="Open").nth(row).click()
            expect(page.locator("#cocluster-count")).to_be_visible(**LONG)
            analyst.press("Share")
            expect(page.locator("#links a").first).to_contain_text(f"{server.url}?share=")
            assert secret not in page.content() + page.url + server.logged
        expect(visit(server).open().page.locator(".saved")).to_have_count(0)


def test_the_browser_is_opened_on_a_private_file_that_leads_to_all_the_work(visit, tmp_path):
    (opener := tmp_path / "browser").write_text(
        f'#!/bin/sh\necho "$@" > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/told'
    )
    opener.chmod(0o700)
    Library(Config(home=tmp_path / "home"), new_key()).add_upload("earlier.csv", io.BytesIO(b"x"))
    with Server(tmp_path / "home", table(tmp_path, "constant"), opens=opener) as server:
        wait_until((tmp_path / "told").exists)
        file = tmp_path / "home" / "secrets" / "open.html"
        assert (tmp_path / "told").read_text().split() == [file.as_uri()]
        assert file.stat().st_mode & 0o077 == file.parent.stat().st_mode & 0o077 == 0
        analyst = visit(server)
        analyst.page.goto(file.as_uri())
        analyst.explore()
        assert "owner" not in analyst.page.url
        expect(analyst.open().page.locator("#files strong")).to_have_text(["constant.csv", "earlier.csv"])
        analyst.requests[:] = [request for request in analyst.requests if request.url != file.as_uri()]


def test_behind_nginx_under_a_prefix_with_a_token(visit, program, tmp_path):
    outer, inner = free_port(), free_port()
    location = (Path(__file__).parents[2] / "deploy" / "nginx.conf").read_text().replace("8050", str(inner))
    folders = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} "
        f"http {{ access_log off; {folders} server {{ listen 127.0.0.1:{outer};\n{location} }} }}"
    )
    url = f"http://127.0.0.1:{outer}/cocluster"
    with (
        Server(tmp_path / "home", "--url", url, port=inner, COCLUSTER_TOKEN="open sesame") as server,
        Program(program("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"),
    ):
        wait_until(lambda: is_listening(outer))
        for port, path in ((outer, "/cocluster/uploads"), (inner, "/uploads")):
            with socket.create_connection(("127.0.0.1", port), 15) as unsent:
                unsent.sendall(f"PUT {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {10**9}\r\n\r\n".encode())
                assert unsent.makefile().readline().split()[1] == "413"
        analyst = visit(server)
        assert analyst.page.goto(server.url + "?example=constant").status == 401
        analyst.errors.clear()
        analyst.page.get_by_label("Access token").fill("open sesame")
        analyst.page.keyboard.press("Enter")
        analyst.wait_for_heatmap()
        analyst.open_file(table(tmp_path, "il2")).press("Share")
        analyst.press("Make a link to it as it is now")
        expect(analyst.page.locator("#links a")).to_contain_text(f"{url}/?share=")
        assert analyst.download("members.csv", tmp_path).stat().st_size > 100
        assert [r.url for r in analyst.requests if r.url.startswith("http") and not r.url.startswith(url)] == []
        assert "sesame" not in server.logged + server.address


def test_a_killed_job_a_reload_and_a_killed_server(visit, tmp_path):
    with Server(tmp_path) as server:
        analyst = visit(server, fails_to_load=True).open("?example=covid")
        analyst.type("Clusters of sample", "7")
        start_long_job(analyst)
        (job,) = server.job_processes()
        analyst.page.reload()
        expect(analyst.page.locator("#job-step")).to_contain_text("Refit")
        assert server.job_processes() == [job]
        job.kill()
        expect_ending(analyst, "stopped before it finished")
        start_long_job(analyst)
    expect_ending(analyst, "Contact with the server was lost")
    with Server(tmp_path, port=server.port):
        analyst.press("Explore")
        expect(analyst.line("Cut: sample")).to_have_attribute("aria-valuenow", "7")
        analyst.page.reload()
        analyst.wait_for_heatmap()
        assert analyst.value("Cut: sample") == 7


@pytest.fixture
def redis(program):
    port = free_port()
    with Program(program("redis-server"), "--port", port, "--bind", "127.0.0.1", "--save", "") as running:
        wait_until(lambda: is_listening(port))
        running.url = f"redis://127.0.0.1:{port}/0"
        yield running


def test_celery_workers_share_a_study_and_their_absence_is_explained(visit, redis, tmp_path):
    def worker():
        return Program(COCLUSTER, "worker", COCLUSTER_HOME=str(tmp_path), COCLUSTER_REDIS_URL=redis.url)

    with Server(tmp_path, COCLUSTER_REDIS_URL=redis.url) as server:
        analyst = visit(server).open()
        analyst.press("COVID-19 serology", exact=False)
        expect_ending(analyst, "No worker is running")
        with worker() as first, worker() as second:
            wait_until(lambda: all("Waiting for jobs" in each.logged for each in (first, second)))
            analyst.press("COVID-19 serology", exact=False)
            expect(analyst.page.locator("#cocluster-count")).to_be_visible(**LONG)
            start_study(analyst, "3", "12")
            expect(analyst.page.locator("#stability-table")).to_be_visible(**LONG)
            assert all("(stability)" in each.logged for each in (first, second))
            shown = [row.split("\t")[2] for row in analyst.page.locator("#stability-table tbody tr").all_inner_texts()]
            alone = cocluster.stability(cocluster.load_example("covid"), snr=[3], repeats=12)
            np.testing.assert_allclose(np.array(shown, float), alone["ari_msr"], atol=0.0051)
            start_long_job(analyst)
        expect_ending(analyst, "worker")
        with worker() as third:
            wait_until(lambda: "Waiting for jobs" in third.logged)
            start_long_job(analyst)
            redis.stop()
            expect_ending(analyst, "cannot reach Redis")
            wait_until(lambda: not third.job_processes())
        analyst.press("Explore")
        analyst.wait_for_heatmap()
