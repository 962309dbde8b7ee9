"""Fits, as Dash background callbacks. A job writes to the cache, and hands back only whether it failed."""

import logging
import secrets
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import diskcache
import multiprocess
import psutil
from dash import Dash, DiskcacheManager, Input, Output

from cocluster.config import Config
from cocluster.errors import ConvergenceWarning, InputError
from cocluster.store.workspace import Job, Workspace
from cocluster.tensor import Progress
from layouts import ids

POLL_MS = 100
DIED = "The fit stopped before it finished, perhaps for lack of memory. Try again, or keep fewer labels."

logger = logging.getLogger("cocluster")


class Manager(DiskcacheManager):
    """Copes with a process that ends between two looks at it, and reports one that ends without a result."""

    def terminate_job(self, job: Any) -> None:
        """End a job, noting that it was meant to end."""
        self.handle.set(f"stopped-{job}", True, expire=60)
        with suppress(psutil.NoSuchProcess):
            super().terminate_job(job)

    def job_running(self, job: Any) -> bool:
        """Tell whether a job's process is alive."""
        with suppress(psutil.NoSuchProcess):
            return super().job_running(job)
        return False

    def get_result(self, key: str, job: Any) -> Any:
        """Return a job's result, which for one that died is that it did."""
        was_running = job is None or self.job_running(job)
        result = super().get_result(key, job)
        if result is self.UNDEFINED and not was_running and not self.handle.get(f"stopped-{job}"):
            return _outcome(DIED)
        return result


def register(app: Dash, config: Config) -> None:
    """Run a job whenever one is put in the job store."""
    _start_fork_server()

    @app.callback(
        Output(ids.JOB_RESULT, "data"),
        Input(ids.JOB, "data"),
        background=True,
        manager=Manager(diskcache.Cache(config.folder("jobs"))),
        interval=POLL_MS,
        progress=[Output(ids.JOB_BAR, "value"), Output(ids.JOB_STEP, "children")],
        progress_default=["0", "Starting"],
        running=[(Output(ids.JOB_PANEL, "hidden"), False, True)],
        cancel=[Input(ids.CANCEL, "n_clicks")],
        prevent_initial_call=True,
    )
    def job(report: Callable[[tuple[str, str]], None], order: dict[str, Any]) -> dict[str, str]:
        return _outcome(run(config, order, _throttled(report)))


def run(config: Config, order: dict[str, Any], progress: Progress) -> str:
    """Do a job, and return what went wrong, if anything."""
    try:
        # The model carries the same notice to the page.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            Workspace(config).compute(Job.of(**order["job"]), progress)
    except InputError as error:
        return str(error)
    except MemoryError:
        return DIED
    except Exception:
        logger.exception("A job failed")
        return "The fit failed unexpectedly. The server's log has the details."
    return ""


def _outcome(problem: str) -> dict[str, str]:
    """Wrap a job's result so that it differs from the last one, or the page would see no change."""
    return {"problem": problem, "run": secrets.token_hex(4)}


def _throttled(report: Callable[[tuple[str, str]], None]) -> Progress:
    last = 0.0

    def progress(share: float, step: str) -> None:
        nonlocal last
        if time.monotonic() - last > POLL_MS / 2000:
            last = time.monotonic()
            report((f"{share:.3f}", step))

    return progress


def _start_fork_server() -> None:
    """Start jobs from a clean process: a fork while another thread is inside OpenBLAS hangs."""
    if "forkserver" not in multiprocess.get_all_start_methods():
        return
    from multiprocess import forkserver

    multiprocess.set_start_method("forkserver", force=True)
    multiprocess.set_forkserver_preload(["dash", "dash_ag_grid", "cocluster.store.workspace", "cocluster.findings"])
    threading.Thread(target=forkserver.ensure_running, daemon=True).start()
