"""Jobs on Celery workers.

Celery delivers a job but cannot tell that nobody will do it, so each side holds a lease: a Redis key that it renews and
that lapses when it dies. A worker stops when the server's lapses, and the server gives up when the worker's does.
"""

import json
import logging
import os
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from cocluster.errors import InputError
from cocluster.hosting.config import Config
from cocluster.hosting.jobs import process
from cocluster.hosting.store.disk import new_key
from cocluster.hosting.store.workspace import Job
from cocluster.tensor import Progress

try:
    import celery
    import redis
    from kombu.exceptions import OperationalError
except ImportError:
    raise InputError('Workers need more packages. In cocluster\'s folder, run: pip install ".[workers]"') from None

LEASE_SECONDS = 8
NO_WORKER = "No worker is running, so the job cannot start. Ask whoever hosts this to start “cocluster worker”."
NO_REDIS = "The server cannot reach Redis, which passes jobs to its workers. Please try again in a while."
WORKER_LOST = "The worker stopped before the job was done. Please try again."
_BAD_ADDRESS = "COCLUSTER_REDIS_URL cannot be used. Write it as redis://host:6379/0, or as unix:///path/to/socket."
_QUEUE, _TASK = "cocluster", "cocluster.job"

logger = logging.getLogger("cocluster")


def _spellings(url: str) -> tuple[str, str]:
    """Write an address as Redis's client takes it, and as Celery does. They differ for a socket."""
    if (socket := re.fullmatch(r"(?:unix|redis\+socket)://(.*)", url)) is None:
        return url, url
    own, celerys = (re.sub(r"(?<=[?&])(db|virtual_host)=", name, socket[1]) for name in ("db=", "virtual_host="))
    return f"unix://{own}", f"redis+socket://{celerys}"


class Remote:
    """Both ends of the link: `run` for the server, `work` for a worker."""

    def __init__(self, config: Config) -> None:
        if config.redis_url is None:
            raise InputError("A worker needs Redis. Set COCLUSTER_REDIS_URL, as for the server.")
        (url, broker), self._config = _spellings(config.redis_url.get_secret_value()), config
        try:
            self._redis: Any = redis.Redis.from_url(url, socket_timeout=3, socket_connect_timeout=3)
        except ValueError:
            raise InputError(_BAD_ADDRESS) from None
        # These are for another program, and Celery would put them before any setting of ours.
        for name in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[name]
        self._celery = celery.Celery("cocluster", broker=broker, set_as_current=False)
        self._celery.conf.update(
            task_default_queue=_QUEUE,
            # A worker takes a job when it has a free place. Counting unacknowledged jobs instead would lose a place
            # for good whenever Redis is away as a job ends.
            worker_disable_prefetch=True,
            worker_prefetch_multiplier=0,
            worker_hijack_root_logger=False,
            worker_enable_remote_control=False,
            broker_connection_max_retries=None,
            broker_transport_options={"socket_connect_timeout": 3},
        )

    def run(self, job: Job, progress: Progress, is_wanted: Callable[[], bool]) -> str:
        """Have the workers do a job, sharing out its parts first if it has any. This is a `Runner`."""
        parts = job.parts()
        shares, problems = [0.0] * len(parts), list[str]()

        def do(n: int) -> None:
            def report(share: float, _: str) -> None:
                shares[n] = share
                progress(sum(shares) / len(parts), f"{shares.count(1)} of {len(parts)} parts done")

            if problem := self._send(parts[n], report, lambda: is_wanted() and not problems):
                problems.append(problem)
            report(1, "")

        with ThreadPoolExecutor(max(1, len(parts))) as pool:
            list(pool.map(do, range(len(parts))))
        return problems[0] if problems else self._send(job, progress, is_wanted)

    def work(self) -> None:
        """Take jobs until interrupted."""
        process.warm_up()

        @self._celery.task(name=_TASK)
        def take(key: str) -> None:
            self._take(key)

        threading.Thread(target=self._announce, daemon=True).start()
        self._celery.Worker(pool="threads", concurrency=self._config.jobs, quiet=True, without_gossip=True).start()

    def _send(self, job: Job, progress: Progress, is_wanted: Callable[[], bool]) -> str:
        key = new_key()
        try:
            # The settings stay out of Celery's message, which it would write to its log.
            self._redis.set(f"cocluster:order:{key}", job.model_dump_json(), ex=LEASE_SECONDS)
            self._celery.send_task(_TASK, [key], retry=False)
            problem = self._follow(key, progress, is_wanted)
            self._redis.delete(f"cocluster:order:{key}")
        except (redis.RedisError, OperationalError):
            problem = NO_REDIS
        if problem in (NO_REDIS, NO_WORKER, WORKER_LOST):
            logger.error(problem)
        return problem

    def _follow(self, key: str, progress: Progress, is_wanted: Callable[[], bool]) -> str:
        has_started = False
        worker_seen = queued_at = time.monotonic()
        progress(0, "Waiting for a worker")
        while is_wanted():
            if not self._redis.expire(f"cocluster:order:{key}", LEASE_SECONDS):
                return NO_REDIS
            report, any_worker = self._redis.mget(f"cocluster:report:{key}", "cocluster:worker")
            # Once Celery's queue is empty, some worker has the job and owes a report.
            if not report and self._redis.llen(_QUEUE):
                queued_at = time.monotonic()
            if report:
                if isinstance(news := json.loads(report), str):
                    return news
                has_started = True
                progress(*news)
            elif has_started or time.monotonic() - queued_at > LEASE_SECONDS:
                return WORKER_LOST
            elif any_worker:
                worker_seen = time.monotonic()
            elif time.monotonic() - worker_seen > LEASE_SECONDS / 2:
                return NO_WORKER
            time.sleep(process.TICK)
        return process.STOPPED

    def _take(self, key: str) -> None:
        latest = [0.0, "Starting"]

        def report(news: object) -> None:
            self._redis.set(f"cocluster:report:{key}", json.dumps(news), ex=LEASE_SECONDS)

        def note(*news: Any) -> None:
            latest[:] = news

        def is_wanted() -> bool:
            report(latest)
            return bool(self._redis.exists(f"cocluster:order:{key}"))

        with suppress(redis.RedisError):
            if order := self._redis.get(f"cocluster:order:{key}"):
                job = Job.model_validate_json(order)
                logger.info("Took a job (%s)", job.kind)
                report(process.run(self._config, job, note, is_wanted))

    def _announce(self) -> None:
        logger.info("Waiting for jobs, %d at a time", self._config.jobs)
        while True:
            with suppress(redis.RedisError):
                self._redis.set("cocluster:worker", 1, ex=LEASE_SECONDS)
            time.sleep(1)
