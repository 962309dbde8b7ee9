"""One job in a process of its own, which can be stopped at any moment and whose crash harms nothing else."""

import logging
import multiprocessing
import os
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeAlias

import psutil
from humanize import naturaldelta, naturalsize
from threadpoolctl import threadpool_limits

from cocluster.cores import n_cores
from cocluster.errors import ConvergenceWarning, InputError
from cocluster.hosting import logs
from cocluster.hosting.config import Config
from cocluster.hosting.store.workspace import Job, Workspace
from cocluster.tensor import Progress

Runner: TypeAlias = Callable[[Job, Progress, Callable[[], bool]], str]
"""Does a job for as long as its last argument says that it is wanted, and returns what went wrong, if anything."""

STOPPED = "The job was stopped."
DIED = "The job stopped before it finished, perhaps for lack of memory. Try again, or keep fewer labels."
FAILED = "The job failed unexpectedly. The server's log has the details."
TICK = 0.05

logger = logging.getLogger("cocluster")
# A plain fork hangs if another thread is inside OpenBLAS at that moment.
_CAN_FORK = "forkserver" in multiprocessing.get_all_start_methods()
_processes: Any = multiprocessing.get_context("forkserver" if _CAN_FORK else "spawn")
_starting = threading.Lock()


def warm_up(modules: Sequence[str] = ()) -> None:
    """Load the engine, and other `modules`, in the process from which jobs are forked."""
    if _CAN_FORK:
        from multiprocessing import forkserver

        _processes.set_forkserver_preload([__name__, *modules])
        threading.Thread(target=forkserver.ensure_running, daemon=True).start()


def run(config: Config, job: Job, progress: Progress, is_wanted: Callable[[], bool]) -> str:
    """Do a job within the limits on time and memory. Given its `config`, this is a `Runner`."""
    inbox, outbox = _processes.Pipe(duplex=False)
    with inbox:
        with outbox:
            process = _started(config, job, outbox)
        try:
            return _watch(config, psutil.Process(process.pid), inbox, progress, is_wanted)
        except (EOFError, psutil.NoSuchProcess):
            return _last_word(inbox)
        finally:
            process.kill()
            process.join()


def _started(config: Config, job: Job, outbox: Connection) -> Any:
    def start() -> Any:
        process = _processes.Process(target=_work, args=(config, job, outbox), daemon=True)
        process.start()
        return process

    with _starting:
        try:
            return start()
        except FileNotFoundError:
            logger.warning("The fork server's socket has been removed from the temporary folder, so another starts")
            _abandon_fork_server()
            return start()


def _abandon_fork_server() -> None:
    """Let the fork server end with its last job, and have the next job start another. Python has no call for this."""
    from multiprocessing import forkserver

    server: Any = forkserver._forkserver
    if server._forkserver_pid is not None:
        os.close(server._forkserver_alive_fd)
        threading.Thread(target=os.waitpid, args=(server._forkserver_pid, 0), daemon=True).start()
        server._forkserver_pid = None
    multiprocessing.current_process()._config.pop("tempdir", None)  # type: ignore[attr-defined]


def _watch(
    config: Config, child: psutil.Process, inbox: Connection, progress: Progress, is_wanted: Callable[[], bool]
) -> str:
    deadline = time.monotonic() + config.job_seconds
    most_bytes = config.job_bytes or int(0.75 * psutil.virtual_memory().total)
    while is_wanted():
        if inbox.poll(TICK):
            if isinstance(message := inbox.recv(), str):
                return message
            progress(*message)
        if time.monotonic() > deadline:
            return (
                f"The job was stopped at the limit of {naturaldelta(config.job_seconds)}. Try fewer layers or labels."
            )
        memory = child.memory_info()
        # Mapped tensors are shared with the server, and the system can drop them.
        if memory.rss - getattr(memory, "shared", 0) > most_bytes:
            return f"The job was stopped at the limit of {naturalsize(most_bytes)} of memory. Try fewer labels."
    return STOPPED


def _last_word(inbox: Connection) -> str:
    """Return the outcome that a process sent before it ended, or that it died."""
    with suppress(EOFError):
        while not isinstance(message := inbox.recv(), str):
            pass
        return message
    return DIED


def _work(config: Config, job: Job, outbox: Connection) -> None:
    logs.start()
    if hasattr(os, "nice"):
        os.nice(10)  # a drag comes before a fit
    # The model carries the same notice to the page.
    warnings.simplefilter("ignore", ConvergenceWarning)
    with suppress(BrokenPipeError), threadpool_limits(max(1, n_cores() // config.jobs)):
        outbox.send(_outcome(config, job, _throttled(outbox)))


def _outcome(config: Config, job: Job, progress: Progress) -> str:
    try:
        Workspace(config).compute(job, progress)
    except InputError as error:
        return str(error)
    except (MemoryError, BrokenPipeError):
        return DIED
    except Exception:
        logger.exception("A job failed")
        return FAILED
    return ""


def _throttled(outbox: Connection) -> Progress:
    last = 0.0

    def progress(share: float, step: str) -> None:
        nonlocal last
        if time.monotonic() - last > TICK:
            last = time.monotonic()
            outbox.send((float(share), step))

    return progress
