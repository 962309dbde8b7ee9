import os

import pytest
from playwright.sync_api import expect

from tests.browser.driving import Server
from tests.large import labelled_screen, save

LONG = {"timeout": 40_000}
LIMITS = {"COCLUSTER_MAX_CELLS": "1000", "COCLUSTER_MAX_MAPPED_CELLS": "10000000"}


@pytest.mark.parametrize(("ending", "n_copies"), [(".npy", 0), (".zarr", 1)])
def test_a_large_file_is_explored_where_it_lies_and_outlasts_its_deletion(visit, tmp_path, ending, n_copies):
    x = labelled_screen((2000, 40, 8))
    path, home = save(x, tmp_path / f"screen{ending}"), tmp_path / "home"
    with Server(home, path, **LIMITS) as server:
        analyst = visit(server)
        analyst.page.goto(server.address)
        analyst.explore()
        assert analyst.count > 0
        assert sum(file.stat().st_size for file in home.rglob("*") if file.is_file()) // x.nbytes == n_copies
        assert analyst.download("members.csv", tmp_path).stat().st_size > 100
        analyst.press("Robust PCA")
        analyst.press("Run robust PCA")
        expect(analyst.notice).to_contain_text("too large to load", **LONG)
        analyst.open().page.on("dialog", lambda dialog: dialog.accept())
        expect(analyst.page.locator("#files strong")).to_have_text([path.name])
        analyst.page.locator("#files").get_by_role("button", name="Delete").click()
        expect(analyst.page.locator("#files strong")).to_have_count(0)
    assert path.exists()


def test_a_file_that_has_changed_is_not_shown_with_its_earlier_fit(visit, tmp_path):
    path = save(labelled_screen((200, 40, 8)), tmp_path / "screen.npy")
    with Server(tmp_path / "home", path, **LIMITS) as server:
        analyst = visit(server)
        analyst.page.goto(server.address)
        analyst.explore()
        os.truncate(path, 200)
        analyst.page.reload()
        expect(analyst.notice).to_contain_text("has changed since it was opened", **LONG)
