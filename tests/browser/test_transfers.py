"""Uploads and exports, which go on beside the page."""

from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.driving import Server, wait_until
from tests.data.matrices import GENES, SHEET, matrix

LONG = {"timeout": 60_000}


@pytest.fixture
def own(tmp_path):
    """A server whose folders hold nothing from other tests."""
    with Server(tmp_path / "home") as server:
        yield server


@pytest.fixture
def three_pieces(tmp_path):
    np.save(path := tmp_path / "noise.npy", np.random.default_rng(0).normal(size=(1200, 100, 10)))
    return path


def staged(server):
    return [*(server.home / "staging").iterdir()]


@contextmanager
def no_job_ending(server):
    """Hold up the process that starts jobs."""
    (fork_server,) = (p for p in psutil.Process(server.process.pid).children() if "forkserver" in str(p.cmdline()))
    fork_server.suspend()
    try:
        yield
    finally:
        fork_server.resume()


def test_a_broken_upload_is_explained_and_carries_on_from_where_it_stopped(visit, own, three_pieces):
    analyst = visit(own, fails_to_load=True).open()
    analyst.page.route(last := f"**/uploads/*/*/{8 * 2**20}", lambda route: route.abort())
    analyst.upload(three_pieces)
    expect(analyst.notice).to_contain_text("broke off", **LONG)
    expect(analyst.page.locator(".task")).to_have_count(0)
    analyst.page.unroute(last)
    analyst.requests.clear()
    analyst.open().upload(three_pieces)
    expect(analyst.page.locator("#outcome")).to_contain_text("1,200 × 100 × 10", **LONG)
    assert [r.url.rpartition("/")[2] for r in analyst.requests if r.method == "PUT"] == [str(8 * 2**20)]
    assert [path.read_bytes() == three_pieces.read_bytes() for path in own.home.glob("uploads/*/*")] == [True]


def test_a_matrix_its_sheet_and_gene_sets_are_dropped_together(visit, own):
    analyst = visit(own).open("?example=constant")
    files = {
        "a.csv": SHEET.to_csv(index=False),
        "b.gmt": "\t".join(["SOME", "", *GENES[:3]]),
        "c.csv": matrix(12).to_csv(),
    }
    dropped = analyst.page.evaluate_handle(
        """(files) => {
            const dropped = new DataTransfer();
            for (const [name, text] of Object.entries(files)) dropped.items.add(new File([text], name));
            return dropped;
        }""",
        files,
    )
    analyst.page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    expect(analyst.notice).to_contain_text("b.gmt holds gene sets", **LONG)
    analyst.press("Fit")
    expect(analyst.page.locator(".overview")).to_be_visible(**LONG)
    analysis = analyst.page.evaluate("cocluster.page.analysis")
    keys = analysis["recipe"]["reading"]["samples"], analysis["gene_sets"], analysis["recipe"]["data"]
    assert [path.name for key in keys for path in (own.home / "uploads" / key).iterdir()] == [*files]


def test_a_cancelled_upload_leaves_nothing(visit, own, three_pieces):
    analyst = visit(own).open()
    analyst.page.route(f"**/uploads/*/*/{4 * 2**20}", lambda _: None)
    analyst.upload(three_pieces)
    expect(analyst.page.locator(".task progress")).not_to_have_js_property("value", 0)
    analyst.page.locator(".task").get_by_role("button", name="Cancel").click()
    wait_until(lambda: not staged(own))
    assert (analyst.notice.inner_text(), [*own.home.glob("uploads/*")]) == ("", [])


def test_an_export_is_a_job_that_ends_with_cancel_or_with_the_page(visit, own, tmp_path):
    analyst = visit(own).open("?example=covid")
    for leave in (analyst.page.locator(".task").get_by_role("button", name="Cancel").click, analyst.open):
        n_cancelled = own.logged.count("Job (export): cancelled")
        with no_job_ending(own):
            analyst.press("Export")
            with analyst.page.expect_response("**/errands/*/*"):
                analyst.page.locator('[data-export="results.xlsx"]').click()
            assert len(staged(own)) == 1
            leave()
            wait_until(lambda: not staged(own))
        wait_until(lambda n=n_cancelled: own.logged.count("Job (export): cancelled") > n)
    assert analyst.open("?example=covid").download("results.xlsx", tmp_path).name.endswith("serology-results.xlsx")
    wait_until(lambda: not staged(own))


def test_an_export_keeps_to_a_jobs_limits(visit, tmp_path):
    with Server(tmp_path) as server:
        analyst = visit(server, fails_to_load=True).open("?example=covid")
    with Server(tmp_path, port=server.port, COCLUSTER_JOB_BYTES="1000") as server:
        analyst.press("Export")
        analyst.page.locator('[data-export="results.xlsx"]').click()
        expect(analyst.notice).to_contain_text("The export failed. The job was stopped at the limit of 1.0 kB", **LONG)
        assert staged(server) == []


def test_exports_that_nobody_waits_for_are_bounded_and_cost_the_server_no_memory(visit, own):
    analyst = visit(own).open("?example=covid")
    analysis, server = analyst.page.evaluate("cocluster.page.analysis"), psutil.Process(own.process.pid)
    before = server.memory_info().rss
    with no_job_ending(own):
        answers = [analyst.page.request.post(f"{own.url}export/results.xlsx", data=analysis) for _ in range(16)]
        assert [answer.ok for answer in answers] == [True] * 4 + [False] * 12
        assert (analyst.page.request.get(f"{own.url}healthz").text(), len(staged(own))) == ("OK", 4)
    wait_until(lambda: own.logged.count("Job (export): done") == 4)
    assert server.memory_info().rss - before < 20e6
