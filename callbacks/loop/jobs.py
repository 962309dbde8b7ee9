"""Jobs as a Dash background callback, whose manager is our queue in place of a process for each caller.

`Manager` is all that leans on undocumented parts of Dash. tests/callbacks/loop/test_dash.py names what has changed.
"""

from functools import partial
from typing import Any

from dash import Dash, Input, Output
from dash.background_callback.managers import BaseBackgroundCallbackManager

from callbacks.http.access import current_workspace
from cocluster.errors import InputError
from cocluster.hosting.config import Config
from cocluster.hosting.jobs import process
from cocluster.hosting.jobs.queue import Queue
from cocluster.hosting.store.workspace import Job, Workspace
from layouts import ids

POLL_MS = 100
_REFUSED = "refused:"


class Manager(BaseBackgroundCallbackManager):
    """Dash signs a job's handle and polls with it. Here it is the page's mark for the wait, and a ticket or refusal."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        super().__init__(cache_by=None)

    def make_job_fn(self, fn: Any, progress: Any, key: Any = None) -> Any:
        """Keep nothing: `build_cache_key` starts the job."""

    def build_cache_key(self, fn: Any, args: Any, *_: Any, **__: Any) -> str:
        """Call the callback, which queues the job."""
        try:
            ticket = fn(None, *args)
        except InputError as error:
            ticket = _REFUSED + str(error).encode().hex()
        return f"{int(args[0]['run'], 16):08x}-{ticket}"

    def call_job_fn(self, key: str, *_: Any) -> str:
        """Return the handle."""
        return key

    def get_progress(self, key: str) -> list[str]:
        """Return the bar's value and the step."""
        status = self._queue.status(_ticket(key))
        return [f"{status.share:.3f}", status.step]

    def get_result(self, key: str, job: Any) -> Any:
        """Return how the job ended, and which wait it answers."""
        ticket, refusal = _ticket(key), key.partition(_REFUSED)[2]
        problem = bytes.fromhex(refusal).decode() if refusal else self._queue.status(ticket).problem
        return self.UNDEFINED if problem is None else {"problem": problem, "run": key.partition("-")[0]}

    def job_running(self, job: str) -> bool:
        """Every ticket ends in a result, so Dash must never conclude that a job vanished."""
        return True

    def terminate_job(self, job: str) -> None:
        """Stop waiting for a job."""
        self._queue.leave(_ticket(job))

    def get_updated_props(self, key: str) -> dict[str, Any]:
        """Jobs set no properties."""
        return {}


def _ticket(handle: str) -> str:
    return handle.partition("-")[2]


def start_queue(config: Config) -> Queue:
    """Return the queue for all of a server's jobs."""
    if config.redis_url:
        from cocluster.hosting.jobs.remote import Remote

        return Queue(config, Remote(config).run)
    process.warm_up(["dash"])
    return Queue(config, partial(process.run, config))


def register(app: Dash, workspace: Workspace, queue: Queue) -> None:
    """Queue a job whenever one is put in the job store."""

    @app.callback(
        Output(ids.JOB_RESULT, "data"),
        Input(ids.JOB, "data"),
        background=True,
        manager=Manager(queue),
        interval=POLL_MS,
        progress=[Output(ids.JOB_BAR, "value"), Output(ids.JOB_STEP, "children")],
        progress_default=["0", "Starting"],
        running=[(Output(ids.JOB_PANEL, "hidden"), False, True)],
        cancel=[Input(ids.CANCEL, "n_clicks")],
        prevent_initial_call=True,
    )
    def submit(_: None, order: dict[str, Any]) -> str:
        guarded, job = current_workspace(workspace), Job.of(**order["job"])
        guarded.admit(job)
        return queue.submit(job, guarded.library.visitor)
