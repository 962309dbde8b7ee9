"""A bounded queue in which identical jobs run once, for as long as anybody waits for them."""

import logging
import threading
import time
from dataclasses import dataclass, field

from cocluster.errors import InputError
from cocluster.hosting.config import Config
from cocluster.hosting.jobs.process import DIED, FAILED, STOPPED, Runner
from cocluster.hosting.store.disk import new_key
from cocluster.hosting.store.workspace import Job

MAX_PER_VISITOR = 4
# A browser polls a tab in the background only once a minute.
PATIENCE_SECONDS = 150
FORGOTTEN = "The job was lost, because the server restarted or this page was asleep. Please try again."

logger = logging.getLogger("cocluster")


@dataclass(eq=False)
class _Entry:
    job: Job
    visitor: str
    is_started: bool = False
    progress: tuple[float, str] = (0.0, "Starting")
    problem: str | None = None


@dataclass
class _Ticket:
    entry: _Entry
    visitor: str
    issued: float = field(default_factory=time.monotonic)
    seen: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class Status:
    """How far a job is. `problem` is None until it ends, and then empty if all went well."""

    share: float
    step: str
    problem: str | None


class Queue:
    """Hands jobs to a runner, a few at a time. Whoever submits one gets a ticket with which to ask after it."""

    def __init__(self, config: Config, runner: Runner) -> None:
        self._config, self._runner = config, runner
        self._lock = threading.RLock()
        self._entries: list[_Entry] = []
        self._tickets: dict[str, _Ticket] = {}

    def submit(self, job: Job, visitor: str) -> str:
        """Queue a job, or join the wait for an identical one, and return a ticket."""
        with self._lock:
            entry = next((e for e in self._entries if e.job == job and self._is_wanted(e)), None)
            if entry is None:
                self._require_place(visitor)
                self._entries.append(entry := _Entry(job, visitor))
            self._tickets[ticket := new_key()] = _Ticket(entry, visitor)
            self._advance()
            return ticket

    def status(self, ticket: str) -> Status:
        """Say how far a ticket's job is."""
        with self._lock:
            if (held := self._tickets.get(ticket)) is None:
                return Status(0, "", FORGOTTEN)
            held.seen, entry = time.monotonic(), held.entry
            if entry.is_started:
                return Status(*entry.progress, entry.problem)
            place = [other for other in self._entries if not other.is_started].index(entry) + 1
            return Status(0, f"Waiting: number {place} in the queue", None)

    def leave(self, ticket: str) -> None:
        """Stop waiting. The job itself stops once nobody waits."""
        with self._lock:
            if (left := self._tickets.pop(ticket, None)) and left.entry.problem is None:
                # The ticket from before a reload is never asked after again, and must not keep the job alive.
                for key, held in list(self._tickets.items()):
                    if (held.entry, held.visitor) == (left.entry, left.visitor) and held.seen < left.issued:
                        del self._tickets[key]
            self._advance()

    def _require_place(self, visitor: str) -> None:
        own = {t.entry for t in self._tickets.values() if t.visitor == visitor and t.entry.problem is None}
        if len(own) >= MAX_PER_VISITOR:
            raise InputError(
                f"You have {MAX_PER_VISITOR} jobs under way, which is the limit. Wait for one, or cancel it."
            )
        if sum(not entry.is_started for entry in self._entries) >= self._config.max_queued:
            raise InputError(f"The server is busy: its queue of {self._config.max_queued} is full. Try again shortly.")

    def _is_wanted(self, entry: _Entry) -> bool:
        with self._lock:
            recent = time.monotonic() - PATIENCE_SECONDS
            return any(ticket.entry is entry and ticket.seen > recent for ticket in self._tickets.values())

    def _advance(self) -> None:
        """Drop what nobody waits for, and start what there is room for."""
        self._tickets = {key: held for key, held in self._tickets.items() if self._is_wanted(held.entry)}
        waited_for = {held.entry for held in self._tickets.values()}
        self._entries = [entry for entry in self._entries if entry.is_started or entry in waited_for]
        for entry in self._entries:
            running = [other.visitor for other in self._entries if other.is_started]
            # The last place is kept for somebody who has no job running.
            # On one's own machine, an export need not wait for a study.
            is_second = entry.visitor in running and not (self._config.is_personal and entry.job.errand)
            if not entry.is_started and len(running) + is_second < self._config.jobs:
                entry.is_started = True
                threading.Thread(target=self._run, args=[entry], daemon=True).start()

    def _run(self, entry: _Entry) -> None:
        start = time.monotonic()
        try:
            problem = self._runner(
                entry.job, lambda *at: setattr(entry, "progress", at), lambda: self._is_wanted(entry)
            )
        except Exception:
            logger.exception("A job could not be run")
            problem = FAILED
        # Any other message may quote the user's data.
        ending = {"": "done", STOPPED: "cancelled", DIED: "died", FAILED: "failed"}.get(problem, "refused or stopped")
        logger.info("Job (%s): %s after %.1f s", entry.job.kind, ending, time.monotonic() - start)
        with self._lock:
            entry.problem = problem
            self._entries.remove(entry)
            self._advance()
