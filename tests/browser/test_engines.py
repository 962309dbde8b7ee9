"""The main loop in Firefox and WebKit. Playwright drives only its own builds of these, so WebDriver is used."""

import io
import math
import os
from contextlib import contextmanager

import pandas as pd
import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import cocluster
from cocluster.hosting.config import Config
from cocluster.hosting.store.disk import new_key
from cocluster.hosting.store.library import Library
from tests.browser.driving import Program, Server

# Beyond what geckodriver turns off. With no names resolved, nothing but the server's address can be reached.
FIREFOX_OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "dom.push.connection.enabled": False,
}
# WebDriver has no console.
WATCH = """
    window.errors = [];
    console.error = (...parts) => errors.push(parts.join(" "));
    addEventListener("error", (event) => errors.push(event.message));
    addEventListener("unhandledrejection", (event) => errors.push(String(event.reason)));
"""


@contextmanager
def firefox(program, environment):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox")
    options.add_argument("-headless")
    options.preferences.update(FIREFOX_OFFLINE)
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"), env=environment)) as driver:
        yield driver


@contextmanager
def webkit(program, environment):
    path = program("WebKitWebDriver")
    with Program(program("Xvfb"), "-displayfd", 1, "-nolisten", "tcp", "-screen", 0, "1440x1000x24") as screen:
        display = {"DISPLAY": f":{screen.process.stdout.readline().strip()}", "GDK_BACKEND": "x11"}
        with webdriver.WebKitGTK(service=webdriver.WebKitGTKService(path, env=environment | display)) as driver:
            yield driver


class Window:
    def __init__(self, driver, home):
        self.driver, self.home = driver, home
        self.until = WebDriverWait(driver, 60, 0.05, [StaleElementReferenceException]).until

    def find(self, selector):
        return self.until(lambda driver: driver.find_element(By.CSS_SELECTOR, selector), selector)

    def button(self, name):
        path = f"//*[self::button or @role='button'][@aria-label='{name}' or .//text()[normalize-space()='{name}']]"
        return self.until(lambda d: next((b for b in d.find_elements(By.XPATH, path) if b.is_displayed()), None), name)

    def press(self, name):
        self.button(name).click()
        self.settle()

    def settle(self):
        self.driver.execute_async_script(
            """const done = arguments[0], look = (calm) =>
                calm > 5 ? done() : requestAnimationFrame(() => look("busy" in document.body.dataset ? 0 : calm + 1));
            look(0);"""
        )

    def run(self, code):
        """Run code as the page's own, since Firefox keeps the driver's scripts apart."""
        self.driver.execute_script(
            "document.head.append(Object.assign(document.createElement('script'), {text: arguments[0]}))", code
        )

    def download(self, name, ending):
        self.press(name)
        # Both browsers move a download to its place once it is whole, and Firefox holds that with an empty file.
        return self.until(lambda _: [p for p in self.home.rglob(f"serology*{ending}") if p.stat().st_size], name)[0]

    @property
    def picture(self):
        return self.driver.execute_script("return arguments[0].href.baseVal", self.find("#slice-heatmaps .hm image"))


@pytest.fixture(params=[firefox, webkit])
def window(request, program, tmp_path, monkeypatch):
    monkeypatch.setenv("SE_OFFLINE", "true")
    monkeypatch.setenv("SE_AVOID_STATS", "true")
    (home := tmp_path / "user").mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    with request.param(program, environment | {"HOME": str(home)}) as driver:
        driver.set_window_size(1366, 900)
        yield Window(driver, home)


def test_upload_fit_drag_and_export(window, server, tmp_path):
    driver, x = window.driver, cocluster.load_example("covid")
    x.to_series().rename("value").to_csv(path := tmp_path / "serology.csv")
    driver.get(server.url)
    window.run(WATCH)
    window.button("Open a data file")
    window.find("input[type=file]").send_keys(str(path))
    window.press("Fit")
    window.find(".glance .textpoint")
    window.press("Explore")
    before = window.picture
    window.settle()

    line = window.find("[role=slider][aria-label='Cut: sample']")
    automatic = int(line.get_attribute("aria-valuenow"))
    # WebKit's driver will not measure an element that takes no clicks.
    box, track = driver.execute_script(
        "return [arguments[0], arguments[0].parentElement].map((e) => e.getBoundingClientRect().toJSON())", line
    )
    rise = box["y"] + box["height"] / 2 - (track["y"] + 0.03 * track["height"])
    webdriver.ActionChains(driver).click_and_hold(line).move_by_offset(0, -round(rise)).perform()
    window.until(lambda _: window.picture != before, "the picture follows the line before it is let go")
    webdriver.ActionChains(driver).release().perform()
    window.settle()
    n_clusters = int(window.find("[role=slider][aria-label='Cut: sample']").get_attribute("aria-valuenow"))
    assert n_clusters < automatic

    x = cocluster.read_tensor(path)
    expected = cocluster.find_coclusters(x, cocluster.sparse_cp(x), n_clusters=(n_clusters, "auto", "auto")).coclusters
    assert int(window.find("#cocluster-count").text) == len(expected)
    window.press("Export")
    table = pd.read_csv(window.download("Co-clusters (CSV)", ".csv"))
    first = table[table["layer"] == 1]
    assert first["size"].tolist() == [math.prod(found.shape) for found in expected]
    assert first["msr"].tolist() == pytest.approx([found.msr for found in expected], rel=1e-4)
    assert window.download("heatmap as PNG", ".png").read_bytes().startswith(b"\x89PNG")
    window.run("throw new Error('The watch works.')")
    assert [error.removeprefix("Error: ") for error in driver.execute_script("return errors")] == ["The watch works."]


def test_the_file_that_the_server_opens_leads_to_all_the_work(window, tmp_path):
    Library(Config(home=tmp_path / "home"), new_key()).add_upload("earlier.csv", io.BytesIO(b"x"))
    with Server(tmp_path / "home", opens="true") as server:
        window.driver.get((server.home / "secrets" / "open.html").as_uri())
        assert window.button("Analyse earlier.csv").is_enabled()
        assert window.driver.current_url == server.url
