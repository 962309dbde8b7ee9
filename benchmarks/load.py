"""Twenty visitors on loopback, each moving a threshold twice a second on the large example, while fits run."""

import itertools
import os
import random
import tempfile
import threading
import time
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
SECONDS = float(os.environ.get("LOAD_SECONDS", 300))


class _Visitor:
    """Makes the requests that a browser would, with its own cookie."""

    def __init__(self, url: str) -> None:
        self._url, self._session, self._held = url + "_dash-update-component", requests.Session(), None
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

    def _call(self, source: str, target: str, value: object, key: str | None = None, job: str | None = None) -> Any:
        body: Any = {
            "output": f"{target}.data",
            "outputs": {"id": target, "property": "data"},
            "inputs": [{"id": source, "property": "data", "value": value}],
            "state": [{"id": "page", "property": "data", "value": self._held}] if target == "page" else [],
        }
        response = self._session.post(self._url, json=body, params={"endId": self._end, "cacheKey": key, "job": job})
        response.raise_for_status()
        return response.json()


def rows() -> Iterator[Row]:
    """Report the replies' times, and the server's memory by the minute. Any error ends the benchmark."""
    with (
        tempfile.TemporaryDirectory() as home,
        Server(Path(home)) as server,
        ThreadPoolExecutor(N_VISITORS + 1) as pool,
    ):
        visitors = [_Visitor(server.url) for _ in range(N_VISITORS + 1)]
        list(pool.map(lambda visitor: visitor.act("example", "screen"), visitors))
        done = threading.Event()
        fits = pool.submit(_keep_fitting, visitors.pop(), done)
        drags = [pool.submit(_keep_dragging, visitor, seed) for seed, visitor in enumerate(visitors)]
        memory = []
        for _ in range(5):
            time.sleep(SECONDS / 5)
            info = psutil.Process(server.process.pid).memory_info()
            memory.append(f"{(info.rss - info.shared) / 1e6:.0f}")
        done.set()
        times = np.concatenate([drag.result() for drag in drags])
        case = f"{len(times):,} threshold moves in {SECONDS:.0f} s, beside {fits.result()} fits"
    yield Row(f"{case}: 95% of replies within", spoken(np.quantile(times, 0.95)), "", "no errors")
    yield Row("Median and slowest reply", f"{spoken(np.median(times))}, {spoken(times.max())}")
    yield Row("The server's own memory after each fifth", ", ".join(memory) + " MB")


def _keep_dragging(visitor: _Visitor, seed: int) -> list[float]:
    """Time each reply from when its move was due, so that a slow reply also counts against the next."""
    rng, times = random.Random(seed), []
    start = time.perf_counter() + rng.uniform(0, INTERVAL)
    for n in range(int(SECONDS / INTERVAL)):
        time.sleep(max(0, start + n * INTERVAL - time.perf_counter()))
        visitor.act("drag_line", rng.choice(["msr_filter", "msr_merge"]), rng.uniform(0.1, 0.9))
        times.append(time.perf_counter() - start - n * INTERVAL)
    return times


def _keep_fitting(visitor: _Visitor, done: threading.Event) -> int:
    seeds = itertools.takewhile(lambda _: not done.is_set(), range(1, 10_000))
    n_fits = 0
    for n_fits in seeds:
        visitor.act("fit_setting", "random_state", str(n_fits))
        visitor.act("fit")
    return n_fits
