"""The dashboard on a tensor in memory.

The server is a program of its own. Started from within the caller's, its jobs would import the caller's script again.
"""

import atexit
import html
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Self

import psutil

from cocluster.data.formats.arrays import check_cells, check_values
from cocluster.data.formats.handover import write_tensor
from cocluster.errors import InputError
from cocluster.hosting import server
from cocluster.hosting.config import Config
from cocluster.hosting.store import disk
from cocluster.hosting.store.library import OPERATOR, Library
from cocluster.tensor import Tensor, indexes_of, labelled

_PERSONAL = {"host": "127.0.0.1", "url": None, "token": None, "public": False, "redis_url": None}
_STOPPING_SECONDS = 10


class Address(str):
    """The address at which `explore` shows a tensor. A notebook shows it as a link."""

    _server: "_Server"

    def close(self) -> None:
        """Stop the dashboard, for all the tensors that it shows. Their analyses stay saved."""
        self._server.close()

    def wait(self) -> None:
        """Keep the dashboard, and so the script, running until Ctrl-C."""
        self._server.wait()

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)

    def _repr_html_(self) -> str:
        return f'<a href="{html.escape(self)}" target="_blank" rel="noopener">Open cocluster</a>'


def explore(x: Tensor, name: str | None = None, *, port: int = 0, open_browser: bool = True) -> Address:
    """Open the dashboard on a tensor, and return its address without waiting for the fit.

    The dashboard runs, on this machine only, for as long as this Python does. A script in a terminal waits at its end
    for Ctrl-C. A copy of the tensor and its analysis are saved in the data folder, where `cocluster serve` finds them.

    Parameters
    ----------
    x : array, DataArray or DataFrame
        Its labels, annotations and replicates go with it.
    name : str, optional
        What the first screen calls it; by default, the DataArray's name.
    port : int
        0 takes a free one. Calls with the same `port` share one server.
    open_browser : bool

    Returns
    -------
    str
        With the methods ``close()`` and ``wait()``.
    """
    tensor, config = labelled(x), Config.of(port=port, **_PERSONAL)
    check_cells(tensor.shape, config)
    check_values("the tensor", tensor.values, {str(index.name): index for index in indexes_of(tensor)})
    disk.require_room(config, 2 * tensor.nbytes, config.min_free_bytes)
    running = _Server.on(config)
    with disk.disk_full_reported(), tempfile.TemporaryDirectory(dir=config.folder("staging")) as folder:
        write_tensor(x, path := Path(folder) / "tensor.nc")
        with path.open("rb") as stream:
            key = Library(config, OPERATOR).add_upload(f"{str(name or tensor.name or 'tensor')[:100]}.nc", stream)
    address = Address(f"{running.url}&file={key}")
    address._server = running
    running.latest = address
    if open_browser:
        # A folder for each call, since the next may come before the browser has started.
        server.browse(address, Path(tempfile.mkdtemp(dir=config.folder("staging"))))
    return address


class _Server:
    """A server that ends with this process, even if that is killed."""

    _running: "dict[tuple[Path, int], Self]" = {}  # noqa: RUF012

    @classmethod
    def on(cls, config: Config) -> Self:
        """Return the server of a data folder and a port, starting it if need be."""
        place = config.folder("uploads"), config.port
        if place not in cls._running or cls._running[place]._process.poll() is not None:
            cls._running[place] = cls(config)
        return cls._running[place]

    def __init__(self, config: Config) -> None:
        log_path = config.folder("logs") / "explore.log"
        own = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "PYTHONIOENCODING": "utf-8"}
        with log_path.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__} as it; it._serve({config.port}, {os.getpid()})"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | own,
                encoding="utf-8",
                # A notebook interrupts a cell by a signal to its whole group of processes.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        atexit.register(self._at_exit)
        assert self._process.stdout
        self.url = self.latest = self._process.stdout.readline().strip()
        if not self.url.startswith("http://"):
            self.close()
            raise InputError(self.url or f"The dashboard did not start. {log_path} has the details.")

    def wait(self) -> None:
        with suppress(KeyboardInterrupt):
            if self._process.poll() is None:
                sys.stderr.write(f"cocluster is at {self.latest}\nPress Ctrl-C to close it.\n")
            # Polars has the system resume a call that Ctrl-C interrupts, so a plain wait would never end.
            while self._process.poll() is None:
                time.sleep(0.2)
        self.close()

    def close(self) -> None:
        atexit.unregister(self._at_exit)
        with self._process:
            self._process.terminate()
            try:
                self._process.wait(_STOPPING_SECONDS)
            except subprocess.TimeoutExpired:
                self._process.kill()

    def _at_exit(self) -> None:
        """Wait only where somebody can press Ctrl-C, and has not just left a prompt or seen the script fail."""
        is_script = not (hasattr(sys, "ps1") or hasattr(sys, "last_value"))
        if is_script and all(stream and not stream.closed and stream.isatty() for stream in (sys.stdin, sys.stderr)):
            self.wait()
        self.close()


class _SessionConfig(Config):
    """Notebooks are passed on with their output, so the secret in this server's address ends with it."""

    def secret(self, name: str) -> str:
        """Return a secret."""
        return _owner() if name == "owner" else super().secret(name)


@cache
def _owner() -> str:
    return secrets.token_urlsafe(24)


def _serve(port: int, caller: int) -> None:
    """Be the server: write its address, or why there is none, on one line."""

    def end_with_the_caller() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(caller).wait()
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that its jobs are stopped too
    threading.Thread(target=end_with_the_caller, daemon=True).start()
    try:
        server.serve(_SessionConfig.of(port=port, **_PERSONAL), announce=_say)
    except InputError as error:
        _say(str(error))


def _say(line: str) -> None:
    sys.stdout.write(f"{line}\n")
    sys.stdout.flush()
