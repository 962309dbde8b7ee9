"""The page in Chromium, from a person's action to the frame after the heatmap is redrawn."""

import base64
import statistics
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import plotly.offline
from playwright.sync_api import Browser, sync_playwright

from benchmarks.timing import SHARED_DATA, Row, median_time, spoken, versus
from cocluster.data.examples.simulations import planted_blocks
from tests.browser.driving import Analyst, Server, launch

# Notes when the pointer last acted, and each first frame after the heatmap's picture changes.
_WATCH = """
window.marks = {acted: 0, paints: []};
for (const kind of ["pointermove", "pointerup"]) addEventListener(kind, (e) => (marks.acted = e.timeStamp), true);
new MutationObserver((changes) => {
    if (!changes.some((change) => change.target.closest?.("#slice-heatmaps :is(.hm, .shapelayer)"))) return;
    requestAnimationFrame(() => setTimeout(() => marks.paints.push(performance.now())));
}).observe(document, {subtree: true, attributes: true, childList: true});
"""
_REAL = (
    "l1000_plate/test_l1000.gct",
    "mcf10a_ligands/MDD_RPPA_Level4.csv",
    "metro/hangzhou.mat",
    "contact_matrices/MUestimates_all_locations_1.xlsx",
    "ra_cytokines/RA_DataFrame.csv",
    "lung200/lung200.derived.csv",
    "swimmer/Swimmer.h5",
)
_CELL_HEATMAP = """async ([cells, columns]) => {
    const bytes = Uint8Array.fromBase64(cells), z = [];
    for (let at = 0; at < bytes.length; at += columns) z.push(bytes.subarray(at, at + columns));
    const start = performance.now();
    await Plotly.newPlot(document.body.appendChild(document.createElement("div")), [{type: "heatmap", z}]);
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return (performance.now() - start) / 1000;
}"""


def rows() -> Iterator[Row]:
    """Time the start-up, then the page on simulated and real tensors."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        home = Path(folder)
        yield from _start_up(home)
        browser = launch(playwright)
        peer = _cell_heatmap(browser)
        with Server(home) as server:
            yield from _screen(_analyst(browser, server), peer)
            for name in _REAL if SHARED_DATA.is_dir() else ():
                yield _real(_analyst(browser, server), name)
            rng = np.random.default_rng(0)
            for n_rows in (17_500, 175_000):
                x = np.asarray(planted_blocks((n_rows, 123, 10))[0])
                x += np.einsum("i,j,k", *(rng.uniform(0.5, 2, n) for n in x.shape))
                np.save(home / "dense.npy", x)
                del x
                yield from _dense(_analyst(browser, server), home / "dense.npy", n_rows)


def _analyst(browser: Browser, server: Server) -> Analyst:
    analyst = Analyst(browser, server)
    analyst.page.add_init_script(_WATCH)
    return analyst


def _start_up(home: Path) -> Iterator[Row]:
    def first_page() -> None:
        with Server(home) as server:
            urllib.request.urlopen(server.url).read()

    command = [str(Path(sys.executable).with_name("cocluster")), "--help"]
    yield Row("`cocluster --help`", spoken(median_time(lambda: subprocess.check_output(command))))
    yield Row("`cocluster serve` to the first page", spoken(median_time(first_page, 3)))


def _cell_heatmap(browser: Browser) -> float:
    """Time Plotly's drawing of one label a cell, with the labels already in the browser."""
    labels = np.random.default_rng(0).integers(0, 9, (17_500, 1230), np.uint8)
    with browser.new_page() as page:
        page.add_script_tag(content=plotly.offline.get_plotlyjs())
        return float(page.evaluate(_CELL_HEATMAP, [base64.b64encode(labels.tobytes()).decode(), 1230]))


def _screen(analyst: Analyst, peer: float) -> Iterator[Row]:
    analyst.open("?example=screen")
    for label in ("Effect threshold", "MSR filter threshold"):
        yield versus(f"17,500: drag of the {label}", _drag(analyst, label), "cell-level heatmap", peer)
    yield Row("17,500: drag of a cut", spoken(_drag(analyst, "Cut: gene", (0.03, 0.9))))
    yield Row("17,500: change of layer", spoken(_clicks(analyst, [f"Layer {n}" for n in (2, 3, 1, 2, 3)])))
    yield Row("17,500: change of view", spoken(_clicks(analyst, ["Layer", "Residual", "Co-clusters", "Data"], True)))
    overviews = [(_to_overview(analyst, "Overview"), analyst.explore())[0] for _ in range(3)]
    yield Row("17,500: Overview", spoken(statistics.median(overviews)))
    refits = []
    for n_layers in ("4", "2", "5"):
        analyst.type("Layers", n_layers)
        refits.append(_clicks(analyst, ["Fit"], True))
    yield Row("17,500: click on Fit to the first picture", spoken(statistics.median(refits)))
    yield Row("17,500: opening a cached analysis, page load included", spoken(_reloads(analyst)))
    analyst.context.close()


def _to_overview(analyst: Analyst, button: str) -> float:
    """Return the seconds from a click to the Overview's picture."""
    analyst.page.get_by_role("button", name=button, exact=True).click()
    drawn = "document.querySelector('.glance .textpoint') && performance.now() - marks.acted"
    return float(analyst.page.wait_for_function(drawn, timeout=120_000).json_value()) / 1000


def _real(analyst: Analyst, name: str) -> Row:
    analyst.open().upload(SHARED_DATA / name)
    if name.endswith(".gct"):  # its replicates are the one open question
        analyst.choose("Replicates", "Mean")
    analyst.page.locator("#outcome .size").wait_for()
    analyst.settle()
    row = Row(f"{name.partition('/')[0]}: click on Fit to the first picture", spoken(_to_overview(analyst, "Fit")))
    analyst.context.close()
    return row


def _dense(analyst: Analyst, path: Path, n_rows: int) -> Iterator[Row]:
    analyst.page.set_default_timeout(120_000)
    analyst.open().upload(path)
    yield Row(f"{n_rows:,}, dense layer: click on Fit to the first picture", spoken(_to_overview(analyst, "Fit")))
    analyst.explore().press("Full grid")
    for mode in (1, 2, 3):
        analyst.type(f"Clusters of mode {mode}", "10")
    case = f"{n_rows:,}, dense layer, 10 × 10 × 10 clusters"
    for label in ("MSR merge threshold", "MSR filter threshold"):
        yield Row(f"{case}: drag of the {label}", spoken(_drag(analyst, label)))
    yield Row(f"{case}: drag of a cut", spoken(_drag(analyst, "Cut: mode 1", (0.25, 0.9))))
    analyst.context.close()


def _to_paint(analyst: Analyst, act: Callable[[], object], patience: int = 60_000) -> float | None:
    """Return the seconds from an action to the next picture, or None if it changed nothing."""
    analyst.page.evaluate("marks.paints = []")
    act()
    if patience:
        analyst.page.wait_for_function("marks.paints.length", polling=100, timeout=patience)
    analyst.settle()
    return analyst.page.evaluate("marks.paints.length ? (marks.paints[0] - marks.acted) / 1000 : null")


def _drag(analyst: Analyst, label: str, reach: tuple[float, float] = (0.1, 0.9)) -> float:
    """Move a held line in jumps, to places that it has not been; then reset it."""
    move = analyst.grab(label)
    shares = np.random.default_rng(1).permutation(np.linspace(*reach, 21))
    times = [_to_paint(analyst, partial(move, share, 1), 0) for share in shares]
    analyst.release()
    analyst.line(label).dblclick()
    analyst.settle()
    return statistics.median(seconds for seconds in times if seconds is not None)


def _clicks(analyst: Analyst, names: list[str], exact: bool = False) -> float:
    buttons = [analyst.page.get_by_role("button", name=name, exact=exact).first for name in names]
    return statistics.median(_to_paint(analyst, button.click) or 0 for button in buttons)


def _reloads(analyst: Analyst) -> float:
    times = []
    for _ in range(5):
        analyst.page.reload()
        analyst.page.wait_for_function("marks.paints.length", polling=100)
        times.append(analyst.page.evaluate("marks.paints[0] / 1000"))
    return statistics.median(times)
