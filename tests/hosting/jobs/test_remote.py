import shutil
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import pytest
import redis

from cocluster import InputError
from cocluster.analysis.settings import Recipe
from cocluster.hosting.config import Config
from cocluster.hosting.jobs import remote
from cocluster.hosting.store.workspace import Job
from tests.browser.conftest import refuse
from tests.browser.driving import COCLUSTER, Program, free_port, wait_until

QUICK = Job(task="read", recipe=Recipe(data="constant"))
LONG = Job(task="fit", recipe=Recipe(data="screen"))


@pytest.fixture
def running():
    with ExitStack() as stack:
        yield stack.enter_context


def start_redis(running, url, *arguments):
    def answers():
        try:
            with redis.Redis.from_url(url) as client:
                return client.ping()
        except redis.ConnectionError:
            return False

    program = shutil.which("redis-server") or refuse("redis-server is not installed")
    server = running(Program(program, "--save", "", "--maxmemory", "50mb", "--bind", "127.0.0.1", *arguments))
    wait_until(answers)
    return server


def start_worker(running, home, url, **environment):
    limits = {"COCLUSTER_JOBS": "1", "COCLUSTER_JOB_BYTES": str(2 * 10**9), "COCLUSTER_JOB_SECONDS": "120"}
    worker = Program(COCLUSTER, "worker", COCLUSTER_HOME=str(home), COCLUSTER_REDIS_URL=url, **limits, **environment)
    running(worker)
    wait_until(lambda: "Waiting for jobs" in worker.logged or worker.process.poll() is not None)
    return worker


def outcome(link, job, progress=lambda *_: None):
    deadline = time.monotonic() + 60
    return link.run(job, progress, lambda: time.monotonic() < deadline)


def test_a_worker_takes_jobs_again_after_redis_was_killed_during_one(running, tmp_path):
    url = f"redis://127.0.0.1:{(port := free_port())}/0"
    first, worker = start_redis(running, url, "--port", port), start_worker(running, tmp_path, url)
    link = remote.Remote(Config(home=tmp_path, redis_url=url))
    assert outcome(link, LONG, lambda share, _: share and first.process.kill()) == remote.NO_REDIS
    wait_until(lambda: "Cannot connect" in worker.logged and not worker.job_processes())
    start_redis(running, url, "--port", port)
    assert outcome(link, QUICK) == ""


@pytest.mark.parametrize("address", ["unix://:secret@{}?db=2", "redis+socket://:secret@{}?virtual_host=2"])
def test_a_socket_serves_and_another_programs_settings_for_celery_are_ignored(running, tmp_path, monkeypatch, address):
    path = f"{running(tempfile.TemporaryDirectory())}/redis"  # a socket's path must be short
    start_redis(running, f"unix://:secret@{path}", "--port", 0, "--unixsocket", path, "--requirepass", "secret")
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL"):
        monkeypatch.setenv(f"CELERY_{name}", "memory://")
    start_worker(running, tmp_path, url := address.format(path))
    assert outcome(remote.Remote(Config(home=tmp_path, redis_url=url)), QUICK) == ""
    with redis.Redis(unix_socket_path=path, password="secret") as client:
        assert [*client.info("keyspace")] == ["db2"]


@pytest.mark.parametrize("address", ["127.0.0.1:6379", "amqp://:secret@127.0.0.1", "redis://:secret@127.0.0.1:port"])
def test_another_address_is_refused_without_being_quoted(address):
    with pytest.raises(InputError, match="COCLUSTER_REDIS_URL cannot be used") as refusal:
        remote.Remote(Config(redis_url=address))
    assert "secret" not in str(refusal.value)


def test_jobs_wait_their_turn_at_a_busy_worker_for_longer_than_a_lease(running, tmp_path):
    url = f"redis://127.0.0.1:{(port := free_port())}/0"
    start_redis(running, url, "--port", port)
    worker, link = start_worker(running, tmp_path, url), remote.Remote(Config(home=tmp_path, redis_url=url))
    may_end = threading.Event()
    with ThreadPoolExecutor() as pool:
        pool.submit(link.run, LONG, lambda *_: None, lambda: not may_end.is_set())
        try:
            wait_until(worker.job_processes)[0].suspend()
            waiting = [pool.submit(outcome, link, QUICK) for _ in range(2)]
            assert not wait(waiting, remote.LEASE_SECONDS + 2).done
        finally:
            may_end.set()
        assert [each.result() for each in waiting] == ["", ""]
