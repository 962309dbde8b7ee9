import os

import pytest
from playwright.sync_api import Error, sync_playwright

from tests.browser.driving import Analyst, Server, launch


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = launch(playwright)
        except Error as error:
            refuse = pytest.fail if os.environ.get("CI") else pytest.skip
            refuse(f"NO CHROMIUM, SO THE PAGE IS UNTESTED. Install it, or set CHROMIUM to its path. {error}")
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture
def visit(browser):
    """Open windows that must end with no console error and no request to another host."""
    analysts = []

    def window(server, **options):
        analysts.append(Analyst(browser, server, **options))
        return analysts[-1]

    yield window
    for analyst in analysts:
        analyst.context.close()
        assert analyst.errors == []
        assert [r.url for r in analyst.requests if not r.url.startswith(("http://127.0.0.1:", "data:", "blob:"))] == []


@pytest.fixture
def analyst(visit, server):
    return visit(server)
