"""Whatever an analyst does, and however fast, the page ends up showing what a fresh load of the analysis shows."""

import random
from contextlib import suppress

import pytest
from playwright.sync_api import Error, expect

from tests.browser.driving import Server
from tests.browser.operating import WORDS, Operator, study_files

N_STRETCHES, N_STEPS = 10, 15
REQUESTS = "**/_dash-update-component*"
_PICTURE = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const grid = ({ id }) => {
        const api = dash_ag_grid.getApi(id), columns = api.getColumnDefs().filter((column) => !column.hide);
        return [columns.map((column) => column.headerName), api.getGridOption("rowData")];
    };
    const shown = (selector) => all(selector).filter((element) => element.checkVisibility());
    return {
        controls: all("#screen .control:not([hidden] *)").map((c) => [c.dataset.control, c.dataset.value, c.className]),
        buttons: all("#screen [data-action]:not([hidden] *)").map((b) => [b.dataset.action, b.ariaPressed, b.disabled]),
        lines: all(".slider").map((line) => [line.hidden, line.ariaValueNow, line.style.cssText]),
        words: all("#screen :is(h1, h2, h3, p, li, td):not([hidden] *, #links *)").map((e) => e.textContent),
        tables: shown(".grid").map(grid),
        plots: shown(".js-plotly-plot").map((plot) => JSON.stringify([plot.data, plot.layout.shapes ?? []])),
    };
}"""


class Walker(Operator):
    def step(self, rng):
        """Do one thing, without waiting for the answer to the last."""
        usable = [
            control
            for control in self.controls()
            if control.kind in ("action", "box", "menu", "check", "line", "row") and '"home"' not in control.what
        ]
        tabs = [control for control in usable if any(f'"{a}"' in control.what for a in ("show_screen", "layer", "fit"))]
        draw = rng.random()
        if draw < 0.03:
            self.page.unroute(REQUESTS)
            self.page.reload()
            self.page.wait_for_function("window.cocluster?.page")
        elif draw < 0.08:
            self.page.route(REQUESTS, lambda route: route.abort(), times=1)
        elif draw < 0.18:
            self.page.get_by_role("button", name=rng.choice(["Undo", "Undo", "Redo"])).dispatch_event("click")
        elif usable:
            self.operate(rng.choice(tabs if tabs and draw < 0.35 else usable), rng)

    def operate(self, control, rng):
        element = self.element(control)
        if control.kind == "box":
            element.fill(rng.choice([*WORDS, "25", ""]))
            if rng.random() < 0.5:
                element.press("Enter")
        elif control.kind == "menu":
            self.choose(element, rng.choice)
        elif control.kind == "line":
            element.press(rng.choice(["ArrowUp", "ArrowDown", "PageUp", "PageDown"]))
        else:
            element.dispatch_event("click")

    def come_to_rest(self):
        """Give up what is marked as not applied, which no other tab would show."""
        self.page.unroute(REQUESTS)
        self.page.keyboard.press("Escape")
        self.page.evaluate("cocluster.idle()")
        self.finish()
        self.send("leave_import")
        for box in self.page.locator("input[aria-invalid=true]").element_handles():
            box.dispatch_event("keydown", {"key": "Escape"})
        expect(self.page.locator("#job-panel")).to_be_hidden()
        assert self.page.locator(".control[data-state]:not([data-state=''])").count() == 0


def picture(page):
    page.wait_for_function("[...document.querySelectorAll('.graph')].every((g) => g.querySelector('.main-svg'))")
    page.wait_for_function("[...document.querySelectorAll('.grid')].every((g) => g.querySelector('.ag-root'))")
    return page.evaluate(_PICTURE)


@pytest.mark.parametrize("seed", [0, 1])
def test_after_any_stretch_the_page_equals_a_fresh_load(visit, tmp_path, seed):
    rng = random.Random(seed)
    with Server(tmp_path / "home") as server:
        analyst = visit(server, fails_to_load=True).open()
        walker = Walker(analyst, study_files(tmp_path))
        for action, label in (("upload", "Open a data file"), ("add_samples", "Add a sample sheet")):
            walker.upload(analyst.page.get_by_role("button", name=label), action)
            walker.finish()
        walker.send("prepare", {"log2": True, "center_within": ["gene"]})
        walker.send("fit")
        walker.send("stability_setting", "repeats", "1")
        n_done = 0
        for _ in range(N_STRETCHES):
            analyst.page.set_default_timeout(1500)
            for _ in range(N_STEPS):
                with suppress(Error):  # the control was redrawn under the hand, as happens to people too
                    walker.step(rng)
                    n_done += 1
            analyst.page.set_default_timeout(15_000)
            walker.come_to_rest()
            assert [
                fault for fault in walker.faults() if "Failed to" not in fault and "Callback fail" not in fault
            ] == []
            fresh = analyst.context.new_page()
            fresh.goto(analyst.page.url)
            fresh.wait_for_function("window.cocluster?.page?.analysis && !('busy' in document.body.dataset)")
            fresh.wait_for_timeout(300)
            assert fresh.evaluate("cocluster.page.analysis") == walker.held()["analysis"]
            expected, found = picture(fresh), picture(analyst.page)
            for part in expected:
                assert found[part] == expected[part], part
            fresh.close()
        assert n_done > 0.7 * N_STRETCHES * N_STEPS
        assert "Traceback" not in server.logged and " ERROR " not in server.logged
