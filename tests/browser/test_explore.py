import html
import os
import pickle
import pty
import signal
import socket
import subprocess
import sys
import urllib.request
import webbrowser
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

import cocluster
from tests.browser.driving import Program, Server, wait_until

SCRIPT = """
import numpy as np, pandas as pd, cocluster
print("top", file=open("runs", "a"))
values = np.random.default_rng(0).normal(size=(60, 12))
values[5:15, 2:6] += 8
frame = pd.DataFrame(values, pd.Index([f"gene{n}" for n in range(60)], name="gene"), [*"abcdefghijkl"])
print(cocluster.explore(frame, "My screen", open_browser=False), flush=True)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Work beside modules whose names the dashboard has too."""
    for name in ("app.py", "layouts.py"):
        (tmp_path / name).write_text("raise SystemExit('not this one')")
    monkeypatch.setenv("COCLUSTER_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


def answers(address):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(address).port)) == 0


def shown(visit, address):
    analyst = visit(SimpleNamespace(url=address.partition("?")[0]))
    analyst.page.goto(address)
    return analyst.explore()


def test_a_script_without_a_guard_runs_once_and_its_dashboard_ends_when_it_is_killed(visit, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT + "import time; time.sleep(300)")
    with Program(sys.executable, "script.py") as script:
        analyst = shown(visit, address := script.process.stdout.readline().strip())
        analyst.select(1)
        expect(analyst.page.locator("#inspector")).to_contain_text("gene14")
        analyst.page.goto("about:blank")
        helpers = psutil.Process(script.process.pid).children(recursive=True)
    wait_until(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in helpers))
    assert (answers(address), (tmp_path / "runs").read_text()) == (False, "top\n")
    with Server(tmp_path / "home") as server:
        assert urlsplit(address).query.partition("&")[0] not in server.address
        (later := visit(server)).page.goto(server.address)
        expect(later.page.locator("#files strong")).to_have_text(["My screen.nc"])
        expect(later.page.locator("#saved .saved")).to_have_count(1)


def test_a_script_waits_for_ctrl_c_in_a_terminal_and_elsewhere_ends(request):
    ended = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=120, check=True)
    assert (answers(ended.stdout), ended.stderr) == (False, "")
    screen, terminal = pty.openpty()
    code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler){SCRIPT}"
    run = subprocess.Popen([sys.executable, "-c", code], stdin=terminal, stderr=terminal, stdout=subprocess.DEVNULL)
    request.addfinalizer(run.kill)
    os.close(terminal)
    with os.fdopen(screen) as lines:
        address = lines.readline().split()[-1]
        assert "Ctrl-C" in lines.readline()
        assert answers(address)
        run.send_signal(signal.SIGINT)
        assert (run.wait(60), answers(address)) == (0, False)


def test_calls_share_a_server_which_is_personal_whatever_the_environment_says(visit, monkeypatch):
    monkeypatch.setenv("COCLUSTER_PUBLIC", "true")
    monkeypatch.setenv("COCLUSTER_TOKEN", "open sesame")
    monkeypatch.setattr(webbrowser, "open", (opened := []).append)
    first, second = (cocluster.explore(cocluster.load_example(name)) for name in ("constant", "health"))
    try:
        wait_until(lambda: len(opened) == 2)
        pages = html.unescape("".join(Path(urlsplit(uri).path).read_text() for uri in opened))
        assert (first in pages, second in pages, pickle.loads(pickle.dumps(first))) == (True, True, first)
        assert first.partition("&")[0] == second.partition("&")[0]
        assert "Open cocluster</a>" in first._repr_html_()
        analyst = shown(visit, first)
        expect(analyst.line("Cut: slice")).to_be_visible()
        analyst.page.goto(second)
        expect(analyst.page.locator(".overview")).to_be_visible(timeout=120_000)
        expect(analyst.page.get_by_text("2 × 7 × 5").first).to_be_visible()
        analyst.page.goto("about:blank")
    finally:
        first.close()
    assert not answers(second)
    again = cocluster.explore(np.eye(3), open_browser=False)
    assert urllib.request.urlopen(again.partition("?")[0] + "healthz").status == 200
    again.close()


def test_what_cannot_be_shown_is_refused_in_python(server):
    with pytest.raises(cocluster.InputError, match="infinite value at mode 1 = 1, mode 2 = 2"):
        cocluster.explore(np.array([[0, np.inf]]), open_browser=False)
    with pytest.raises(cocluster.InputError, match=r"Cannot listen on 127\.0\.0\.1"):
        cocluster.explore(np.eye(3), port=server.port, open_browser=False)
