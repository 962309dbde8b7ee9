"""Each feature through Python, the command line and the page, on two tensors that nothing is tuned to."""

import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from playwright.sync_api import expect, sync_playwright

import cocluster
from benchmarks.timing import Row, median_time, spoken
from cocluster.data.examples.simulations import planted_blocks
from tests.browser.driving import COCLUSTER, Analyst, Server, launch

SHAPES = ((300, 24, 5), (12_000, 70, 6))
HEADINGS = ("Feature", "Python", "Command line", "Page")
_COMMANDS = {
    "Read": ["inspect"],
    "Fit and co-clusters": ["run"],
    "Non-negative CP": ["run", "--decomposition", "cp", "--nonnegative", "all"],
    "Tucker": ["run", "--tucker", "3"],
    "Correspondence analysis": ["run", "--correspondence"],
    "Robust PCA": ["run", "--robust-pca"],
}


def rows() -> Iterator[Row]:
    """Time each once. `run` includes start-up, the fit and every export but the images."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright, Server(Path(folder)) as server:
        browser = launch(playwright)
        Analyst(browser, server).open("?example=constant").context.close()
        for shape in SHAPES:
            np.save(path := Path(folder) / "x.npy", np.abs(planted_blocks(shape, (4, 3, 2), random_state=7)[0]))
            times = (_python(path), _command_line(path), _page(Analyst(browser, server), path))
            for name in times[2]:
                case = f"{' × '.join(f'{n:,}' for n in shape)}: {name}"
                yield Row(case, *(spoken(each[name]) if name in each else "" for each in times))


def _python(path: Path) -> dict[str, float]:
    x = cocluster.read_tensor(path)
    work: dict[str, Callable[[], object]] = {
        "Read": lambda: cocluster.read_tensor(path),
        "Fit and co-clusters": lambda: cocluster.find_coclusters(x, cocluster.sparse_cp(x)),
        "Stability, 5 refits": lambda: cocluster.stability(x, repeats=1),
        "Tucker": lambda: cocluster.tucker(x, 3),
        "Correspondence analysis": lambda: cocluster.correspondence_analysis(x),
        "Robust PCA": lambda: cocluster.robust_pca(x),
        "Non-negative CP": lambda: cocluster.cp(x, 3, nonnegative=True),
    }
    with warnings.catch_warnings(action="ignore", category=cocluster.ConvergenceWarning):
        return {name: median_time(each, 1) for name, each in work.items()}


def _command_line(path: Path) -> dict[str, float]:
    def seconds(command: str, *flags: str) -> float:
        out = ["--out", str(path.parent / "out"), "--no-images"] * (command == "run")
        return median_time(
            lambda: subprocess.run([COCLUSTER, command, path, *flags, *out], check=True, capture_output=True), 1
        )

    return {name: seconds(*arguments) for name, arguments in _COMMANDS.items()}


def _page(analyst: Analyst, path: Path) -> dict[str, float]:
    page, times = analyst.open().page, {}
    page.set_default_timeout(120_000)

    def timed(name: str, act: Callable[[], object], shown: str = "body") -> None:
        start = time.perf_counter()
        act()
        page.wait_for_function("!cocluster.page.waiting && !('busy' in document.body.dataset)")
        expect(page.locator(shown).first).to_be_attached(timeout=120_000)
        times[name] = time.perf_counter() - start
        analyst.settle()

    def send(*action: object) -> Callable[[], object]:
        return lambda: page.evaluate("(action) => cocluster.send(action)", action)

    timed("Read", lambda: analyst.upload(path), "#outcome .size")
    timed("Fit and Overview", send("fit"), ".glance .textpoint")
    timed("Co-clusters", send("show_screen", "coclusters"), "#slice-heatmaps .hm image")
    timed("Select a co-cluster", send("select", 0, 1), "#own-heatmap .hm image")
    for name in ("report.html", "results.xlsx"):
        timed(f"Export {name}", lambda: analyst.download(name, path.parent))  # noqa: B023
    timed("Checks", send("show_screen", "checks"), "#check-cpv .barlayer")
    send("stability_setting", "repeats", "1")()
    timed("Stability, 5 refits", send("run_stability"), "#stability-table")
    send("show_screen", "maps")()
    timed("Tucker", send("map_method", "tucker"), "#tucker-map .main-svg")
    timed("Correspondence analysis", send("map_method", "correspondence"), "#ca-map .main-svg")
    send("show_screen", "robust")()
    timed("Robust PCA", send("run_robust"), ".hm image")
    send("show_screen", "coclusters")()
    send("decomposition", "cp+")()
    timed("Non-negative CP", send("fit"))
    expect(analyst.notice).to_be_empty()
    analyst.context.close()
    return times
