"""Every control on every screen, found by looking. A new one is covered without a word here."""

import logging
from collections import defaultdict

from playwright.sync_api import expect

from callbacks.actions import ACTIONS
from tests.browser.driving import Server
from tests.browser.operating import WORDS, Operator, study_files

MAX_TRIES = 8
# No element names these: they come from a pointer on a plot, the browser's history, or a job that is still running.
ELSEWHERE = {"visit", "restore", "pick", "zoom", "drag_line", "nudge_line", "cancel", "select"}
# The box for another browser's key, and its button, post a form; test_hosting.py fills it in.
FORMS = {("input", ""), ("button", "Use this key")}


class Crawler(Operator):
    def where(self):
        return self.page.evaluate("({query: location.search, ...cocluster.page})")

    def state(self):
        """What the server holds, and the little that only the browser does."""
        held = {name: value for name, value in self.held().items() if name not in ("notice", "refused")}
        own = """[document.documentElement.dataset.theme, [...document.querySelectorAll("details")].map((d) => d.open),
            document.querySelector("#saved")?.innerHTML, document.querySelector("#files")?.innerHTML]"""
        return held, self.page.evaluate(own)

    def go(self, place):
        if self.where() != place:
            self.send("visit", place["query"])
            if place["analysis"] and not place["query"].startswith("?import"):
                self.send("restore", place["analysis"])
            if place["draft"] or place["importing"]:
                self.send("visit", self.where()["query"], place["draft"], place["importing"])

    def changes(self, control, turn):
        """Operate a control. Tell whether that had an effect, and was not refused."""
        element = self.element(control)
        if control.what == "pdf":  # the browser prints it
            element.click()
            sheet = self.page.frame_locator("#printed").locator("body > svg")
            return sheet.text_content() != ""
        if control.kind in ("export", "format"):
            self.page.wait_for_timeout(120)  # Chromium drops downloads past ten a second
            with self.page.expect_download() as download:
                element.click()
            return download.value.path().stat().st_size > 0
        if control.kind == "copy":
            element.click()
            return self.page.evaluate("navigator.clipboard.readText()") == element.get_attribute("data-copy") != ""
        before, notice = self.state(), self.held()["notice"]
        if control.kind == "box":
            return any(self.accepts(control, words, before) for words in WORDS)
        chosen = self.operate(control, element, turn)
        self.finish()
        if chosen and not self.held()["refused"] and (menu := self.again(control)):
            is_multiple = menu.evaluate("e => Array.isArray(JSON.parse(e.closest('.control').dataset.value))")
            if not is_multiple and chosen not in menu.inner_text():
                self.analyst.errors.append(f"{control.what} took {chosen}, and shows {menu.inner_text()}")
        is_dismissed = control.what == '["dismiss"]' and notice and not self.held()["notice"]
        return (self.state() != before or is_dismissed) and not self.held()["refused"]

    def operate(self, control, element, turn):
        if control.kind == "menu":
            return self.choose(element, lambda places: places[turn % len(places)])
        if control.kind == "upload":
            return self.upload(element, control.what)
        return element.press(["ArrowDown", "ArrowUp"][turn % 2]) if control.kind == "line" else element.click()

    def accepts(self, control, words, before):
        box = self.again(control)
        box.fill(words)
        box.press("Enter")
        self.finish()
        assert not any(jargon in self.held()["notice"] for jargon in ("Invalid ", "Input should", "server's log"))
        if self.held()["refused"]:
            box = self.again(control)
            assert box.get_attribute("aria-invalid") == "true"
            box.press("Escape")
        return self.state() != before

    def again(self, control):
        found = [other for other in self.controls() if (other.kind, other.what) == (control.kind, control.what)]
        return self.element(found[0]) if found else None


def test_every_control_has_an_effect_and_shows_what_the_server_holds(visit, tmp_path):
    with Server(tmp_path / "home") as server:
        analyst = visit(server, permissions=["clipboard-read"]).open()
        crawler = Crawler(analyst, study_files(tmp_path))
        seen, proven, tries, pending, last = set(), set(FORMS), defaultdict(list), [], []

        faults = set()

        def look():
            faults.update(crawler.faults())
            place, queued = crawler.where(), {control.sort for control, _ in (*pending, *last)}
            for control in crawler.controls():
                seen.add(control.sort)
                is_new = control.kind in ("menu", "line") or place not in tries[control.sort]
                if control.sort not in proven | queued and is_new and len(tries[control.sort]) < MAX_TRIES:
                    queued.add(control.sort)
                    # What has to be confirmed destroys something, and so goes last.
                    (last if control.asks else pending).append((control, place))

        # The way to an analysis with all its side files; from there on, the crawler finds its own.
        look()
        for action, label in (("upload", "Open a data file"), ("add_samples", "Add a sample sheet")):
            crawler.upload(analyst.page.get_by_role("button", name=label), action)
            crawler.finish()
        pending.clear()
        crawler.upload(analyst.page.get_by_role("button", name="Add annotations"), "add_annotations")
        crawler.finish()
        look()
        crawler.send("prepare", {"log2": True, "center_within": ["gene"]})
        crawler.send("fit")
        look()
        crawler.send("show_screen", "coclusters")
        crawler.send("select", 0, 1)
        analyst.type("Name", "a name that the next cut displaces")
        crawler.send("type_line", "cut_0", "9")
        crawler.send("type_line", "msr_merge", "off")
        crawler.send("focus", "cell", None)
        expect(analyst.page.locator(".lost")).to_be_visible()
        look()
        # A notice is no part of a place, so its button is tried while it is there.
        crawler.send("type_line", "cut_0", "many")
        (dismiss,) = (control for control in crawler.controls() if control.what == '["dismiss"]')
        assert crawler.changes(dismiss, 0)
        proven.add(dismiss.sort)
        # These two drugs do nothing, so no layer passes.
        crawler.send("pick_labels", "keep", "drug", ["DMSO", "d7"])
        crawler.send("fit")
        look()

        while pending or last:
            # An analysis takes its names with it, and a file its analyses.
            last.sort(key=lambda one: (not one[1]["analysis"], "delete_file" in one[0].what))
            control, place = pending.pop() if pending else last.pop(0)
            crawler.go(place)
            control = next((other for other in crawler.controls() if other.sort == control.sort), None)
            if control:
                tries[control.sort].append(place)
                logging.getLogger(__name__).warning(control)  # pytest shows these if the test fails
                if crawler.changes(control, len(tries[control.sort]) - 1):
                    proven.add(control.sort)
                look()
                # Another fit may put other controls on any screen.
                if (
                    place["analysis"]
                    and (crawler.held()["analysis"] or {}).get("recipe") != place["analysis"]["recipe"]
                ):
                    for tab in analyst.page.locator("#screens button").all():
                        tab.click()
                        crawler.finish()
                        look()

    assert (sorted(faults), sorted(seen - proven)) == ([], [])
    named = {what.split('"')[1] for _, what in proven if what.startswith("[")}
    assert ACTIONS.keys() - named - {what for kind, what in proven if kind == "upload"} - ELSEWHERE == set()
