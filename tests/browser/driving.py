"""A real server and a real Chromium, for the browser tests and the benchmarks."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import expect

expect.set_options(timeout=15_000)


COCLUSTER = Path(sys.executable).with_name("cocluster")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(is_met, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := is_met()):
        assert time.monotonic() < deadline, "the condition was never met"
        time.sleep(0.02)
    return found


class Program:
    """A program in a process group of its own, which ends with it."""

    def __init__(self, *command, **environment):
        self.log = tempfile.NamedTemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [*map(str, command)],
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=self.log,
            text=True,
            start_new_session=True,
        )

    @property
    def logged(self):
        return Path(self.log.name).read_text()

    def job_processes(self):
        """The children of the fork server."""
        return [job for child in psutil.Process(self.process.pid).children() for job in child.children()]

    def stop(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        sys.stderr.write(self.logged)


class Server(Program):
    """`cocluster serve`, on a free port unless one is given. `address` is as printed; `url` has no secret."""

    def __init__(self, home, *arguments, port=0, opens=None, **environment):
        self.home = home
        command = [COCLUSTER, "serve", *([] if opens else ["--no-browser"]), "--port", port, *arguments]
        super().__init__(*command, COCLUSTER_HOME=str(home), BROWSER=str(opens or ""), **environment)
        announced = re.search(r"http://\S+", self.process.stdout.readline())
        assert announced, self.logged
        self.address = announced[0]
        self.url = self.address.partition("?")[0]
        self.port = int(re.search(r":(\d+)", self.url)[1])


def launch(playwright):
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    return playwright.chromium.launch(executable_path=path)


class Analyst:
    """A browser window, and a record of its requests and console errors."""

    def __init__(self, browser, server, **options):
        self.server = server
        self.context = browser.new_context(**{"viewport": {"width": 1440, "height": 900}} | options)
        self.page = self.context.new_page()
        self.page.set_default_timeout(15_000)
        self.errors, self.requests = [], []
        self.page.on("console", self._heard)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", lambda request: self.requests.append(request))

    def _heard(self, message):
        # A test may end its server while the page is still fetching.
        is_cut_off = "net::ERR_CONNECTION_" in message.text and self.server.process.poll() is not None
        if message.type == "error" and not is_cut_off:
            self.errors.append(message.text)

    def open(self, query=""):
        self.page.goto(self.server.url + query)
        if query:
            self.wait_for_heatmap()
        else:
            expect(self.page.locator(".home")).to_be_visible()
        return self

    def upload(self, path, button="Open a data file"):
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_role("button", name=button).click()
        chooser.value.set_files(path)

    def wait_for_heatmap(self):
        expect(self.page.locator("#slice-heatmaps .hm image").first).to_be_attached()
        self.settle()

    def settle(self):
        """Wait until the server has answered everything, and the page has had some frames to draw it."""
        self.page.evaluate(
            """async () => {
                for (let calm = 0, left = 3600; calm < 5; calm = "busy" in document.body.dataset ? 0 : calm + 1) {
                    if (!left--) throw new Error("The page stays busy.");
                    await new Promise(requestAnimationFrame);
                }
            }"""
        )

    def unfolded(self, control):
        """Return a control, with the import screen's fold open if it lies there."""
        control.wait_for(state="attached")
        if control.evaluate("control => control.closest('details.more:not([open])') !== null"):
            self.page.locator("details.more > summary").click()
        return control

    def press(self, name, exact=True):
        self.page.get_by_role("button", name=name, exact=exact).first.click()
        self.settle()

    def choose(self, label, option):
        field = self.page.locator("label", has=self.page.get_by_text(label, exact=True))
        self.unfolded(field.locator("button").first).click()
        self.page.get_by_role("option", name=option, exact=True).click()
        self.settle()

    def type(self, label, words, nth=0):
        self.unfolded(self.page.locator("label", has=self.page.get_by_text(label, exact=True)).first)
        box = self.page.get_by_role("textbox", name=label, exact=True).nth(nth)
        box.fill(words)
        box.press("Enter")
        self.settle()

    def select(self, number):
        self.page.locator("#cocluster-table").scroll_into_view_if_needed()
        self.page.locator(f"#cocluster-table .ag-row[row-id$='-{number}']").first.click()
        expect(self.page.locator("#inspector h2").first).to_have_text(f"Co-cluster {number}")
        self.settle()

    def rows(self, table):
        """Return a table's rows as dicts by column heading, scrolled into view or not."""
        return self.page.evaluate(
            """async (id) => {
                const api = await dash_ag_grid.getApiAsync(id), columns = api.getColumnDefs();
                const named = (row) => Object.fromEntries(columns.map((c) => [c.headerName ?? c.field, row[c.field]]));
                return api.getGridOption("rowData").map(named);
            }""",
            table,
        )

    def download(self, name, folder):
        if not self.page.locator("#exports").is_visible():
            self.press("Export")
        with self.page.expect_download() as download:
            self.page.locator(f'[data-export="{name}"], #exports [aria-label="{name}"]').click()
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path

    def open_file(self, path, *buttons):
        self.open().upload(path)
        for name in (*buttons, "Fit"):
            self.press(name)
        return self.explore()

    def explore(self):
        """Go on from the Overview, where a file's first fit lands."""
        expect(self.page.locator(".overview")).to_be_visible(timeout=60_000)
        self.press("Explore")
        self.wait_for_heatmap()
        return self

    def line(self, label):
        return self.page.get_by_role("slider", name=label, exact=True)

    def value(self, label):
        return float(self.line(label).get_attribute("aria-valuenow"))

    def grab(self, label):
        """Press on a line, and return a function that moves the pointer to a share of its track."""
        line = self.line(label)
        box, track = line.bounding_box(), line.locator("..").bounding_box()
        x = box["x"] + box["width"] / 2
        self.page.mouse.move(x, box["y"] + box["height"] / 2)
        self.page.mouse.down()
        return lambda share, steps=4: self.page.mouse.move(x, track["y"] + track["height"] * (1 - share), steps=steps)

    def release(self):
        self.page.mouse.up()
        self.settle()

    @property
    def count(self):
        return int(self.page.locator("#cocluster-count").inner_text())

    @property
    def picture(self):
        """The heatmap's cells and the outlines over them."""
        outlines = self.page.locator("#slice-heatmaps .shapelayer path")
        paths = outlines.evaluate_all("paths => paths.slice(0, 1).map(path => path.getAttribute('d')).join()")
        return self.page.locator("#slice-heatmaps .hm image").first.get_attribute("href") + paths

    @property
    def notice(self):
        return self.page.locator("#notice")

    @property
    def n_jobs(self):
        """The background jobs started so far; a poll of one carries its key in the address."""
        bodies = [r.post_data_json for r in self.requests if "_dash-update" in r.url and "cacheKey" not in r.url]
        return sum(body["output"] == "job-result.data" for body in bodies)
