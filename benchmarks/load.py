"""Twenty visitors on loopback each move a threshold twice a second on the simulated screen.

Meanwhile one exports it to Excel again and again, and another uploads a large file. For another length or size:
``python -m benchmarks.load --seconds 10 --upload-mb 50``.
"""

import argparse
import io
import itertools
import random
import sys
import tempfile
import threading
import time
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import requests

from benchmarks.timing import Row, spoken
from tests.browser.driving import Server

N_VISITORS, INTERVAL = 20, 0.5
SECONDS, UPLOAD_MB = 300.0, 1000.0


class _Visitor:
    """Makes the requests that a browser would, with its own cookie."""

    def __init__(self, url: str) -> None:
        self._url, self._session, self._held = url, requests.Session(), dict[str, Any]()
        self._session.trust_env = False
        self._end = self._session.get(url).text.partition('"end_id":"')[2].partition('"')[0]

    def act(self, *action: object) -> None:
        answer = self._call("request", "page", {"n": 1, "actions": [action]})
        self._held = held = answer["response"]["page"]["data"]
        if held["page"]["notice"]:
            raise RuntimeError(held["page"]["notice"])
        if order := answer.get("sideUpdate", {}).get("job"):
            handles = self._call("job", "job-result", order["data"])
            while "response" not in (
                polled := self._call("job", "job-result", None, handles["cacheKey"], handles["job"])
            ):
                time.sleep(0.1)
            self.act("job_ended", polled["response"]["job-result"]["data"]["problem"])

    def export(self, name: str) -> bytes:
        address = self._ask("POST", f"export/{name}", json=self._held["page"]["analysis"]).json()["address"]
        while (problem := self._ask("GET", address).json()["problem"]) is None:
            time.sleep(0.1)
        if problem:
            raise RuntimeError(problem)
        return self._ask("GET", f"{address}/file").content

    def upload(self, n_bytes: int) -> str:
        begun = self._ask("POST", "uploads", json={"name": "large.npy", "size": n_bytes}).json()
        piece = random.randbytes(begun["piece"])
        for at in range(0, n_bytes, len(piece)):
            self._ask("PUT", f"{begun['address']}/{at}", data=piece[: n_bytes - at])
        return self._ask("POST", begun["address"]).json()["key"]

    def _call(self, source: str, target: str, value: object, key: str | None = None, job: str | None = None) -> Any:
        body: Any = {
            "output": f"{target}.data",
            "outputs": {"id": target, "property": "data"},
            "inputs": [{"id": source, "property": "data", "value": value}],
            "state": [{"id": "page", "property": "data", "value": self._held}] if target == "page" else [],
        }
        params = {"endId": self._end, "cacheKey": key, "job": job}
        return self._ask("POST", "_dash-update-component", json=body, params=params).json()

    def _ask(self, method: str, address: str, **content: Any) -> requests.Response:
        response = self._session.request(method, self._url + address, **content)
        response.raise_for_status()
        return response


def rows(seconds: float = SECONDS, upload_mb: float = UPLOAD_MB, fits: bool = False) -> Iterator[Row]:
    """Report the replies' times, and the server's memory. Any error ends the benchmark."""
    with (
        tempfile.TemporaryDirectory() as home,
        Server(Path(home)) as server,
        ThreadPoolExecutor(N_VISITORS + 3) as pool,
    ):
        everyone = [_Visitor(server.url) for _ in range(N_VISITORS + 3)]
        list(pool.map(lambda visitor: visitor.act("example", "screen"), everyone))
        exporter, uploader, fitter, *visitors = everyone
        done, process = threading.Event(), psutil.Process(server.process.pid)
        n_exports = pool.submit(_keep_exporting, exporter, done)
        n_fits = pool.submit(_keep_fitting, fitter, done) if fits else None
        uploading = pool.submit(_upload_later, uploader, seconds / 5, int(upload_mb * 1e6), Path(home))
        drags = [pool.submit(_keep_dragging, visitor, seed, seconds) for seed, visitor in enumerate(visitors)]
        try:
            memory = [_most_memory(process, seconds / 5) for _ in range(5)]
        finally:
            done.set()
        due, times = np.concatenate([drag.result() for drag in drags]).T
        (start, end), beside = uploading.result(), f"{n_exports.result()} Excel exports"
        beside += f", {n_fits.result()} fits" if n_fits else ""
    case = f"{len(times):,} threshold moves in {seconds:.0f} s, beside {beside} and an upload of {upload_mb:,.0f} MB"
    yield Row(f"{case}: 95% of replies within", spoken(np.quantile(times, 0.95)), "", "no errors")
    yield Row("Median and slowest reply", f"{spoken(np.median(times))}, {spoken(times.max())}")
    if len(during := times[(due + times >= start) & (due <= end)]):
        yield Row(f"While the upload ran ({spoken(end - start)}), 95% within", spoken(np.quantile(during, 0.95)))
    yield Row("The server's own memory, at most, in each fifth", ", ".join(f"{n / 1e6:.0f}" for n in memory) + " MB")


def _most_memory(process: psutil.Process, seconds: float) -> int:
    most, end = 0, time.perf_counter() + seconds
    while time.perf_counter() < end:
        info = process.memory_info()
        most = max(most, info.rss - info.shared)
        time.sleep(0.1)
    return most


def _keep_dragging(visitor: _Visitor, seed: int, seconds: float) -> list[tuple[float, float]]:
    """Return when each move was due and its time from then, so that a slow reply also counts against the next."""
    rng, moves = random.Random(seed), []
    start = time.perf_counter() + rng.uniform(0, INTERVAL)
    for n in range(int(seconds / INTERVAL)):
        due = start + n * INTERVAL
        time.sleep(max(0, due - time.perf_counter()))
        visitor.act("drag_line", rng.choice(["msr_filter", "msr_merge"]), rng.uniform(0.1, 0.9))
        moves.append((due, time.perf_counter() - due))
    return moves


def _keep_exporting(visitor: _Visitor, done: threading.Event) -> int:
    n_exports = 0
    while not done.is_set():
        if not zipfile.is_zipfile(io.BytesIO(visitor.export("results.xlsx"))):
            raise RuntimeError("The workbook is not whole.")
        n_exports += 1
    return n_exports


def _upload_later(visitor: _Visitor, seconds: float, n_bytes: int, home: Path) -> tuple[float, float]:
    """Return when the upload began and ended."""
    time.sleep(seconds)
    start, key, end = time.perf_counter(), visitor.upload(n_bytes), time.perf_counter()
    if (home / "uploads" / key / "large.npy").stat().st_size != n_bytes:
        raise RuntimeError("The upload is not whole.")
    return start, end


def _keep_fitting(visitor: _Visitor, done: threading.Event) -> int:
    seeds = itertools.takewhile(lambda _: not done.is_set(), range(1, 10_000))
    n_fits = 0
    for n_fits in seeds:
        visitor.act("fit_setting", "random_state", str(n_fits))
        visitor.act("fit")
    return n_fits


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=SECONDS)
    parser.add_argument("--upload-mb", type=float, default=UPLOAD_MB)
    parser.add_argument("--fits", action="store_true", help="one more visitor refits again and again")
    for row in rows(**vars(parser.parse_args())):
        sys.stdout.write(f"| {' | '.join(row)} |\n")
