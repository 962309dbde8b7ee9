import os
import shutil

import pytest
from playwright.sync_api import Error, sync_playwright

from tests.browser.driving import Analyst, Server, launch


def refuse(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def program():
    """Find a program that a test needs."""
    path = f"{os.environ['PATH']}{os.pathsep}/usr/sbin"
    return lambda name: shutil.which(name, path=path) or refuse(f"{name} is not installed")


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = launch(playwright)
        except Error as error:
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

    def window(server, fails_to_load=False, **options):
        analysts.append(Analyst(browser, server, **options))
        analysts[-1].fails_to_load = fails_to_load
        return analysts[-1]

    yield window
    for analyst in analysts:
        analyst.context.close()
        assert analyst.errors == [] or analyst.fails_to_load
        assert [r.url for r in analyst.requests if not r.url.startswith(("http://127.0.0.1:", "data:", "blob:"))] == []


@pytest.fixture
def analyst(visit, server):
    return visit(server)
