import threading

import pytest

from cocluster import InputError
from cocluster.analysis.settings import Analysis, Recipe
from cocluster.hosting.config import Config
from cocluster.hosting.jobs import process, queue
from cocluster.hosting.store.errands import Exporting
from cocluster.hosting.store.workspace import Job
from tests.browser.driving import wait_until


def job(name):
    return Job(task="fit", recipe=Recipe(data=name))


class Runner:
    def __init__(self):
        self.started, self.stopped, self.may_end = [], [], threading.Event()

    def __call__(self, job, progress, is_wanted):
        self.started.append(job.recipe.data)
        while not self.may_end.wait(0.005):
            if not is_wanted():
                self.stopped.append(job.recipe.data)
                return process.STOPPED
        return ""


@pytest.fixture
def runner():
    yield (made := Runner())
    made.may_end.set()


def test_the_queue_is_bounded_shows_places_and_runs_identical_jobs_once(runner):
    line = queue.Queue(Config(jobs=1, max_queued=2), runner)
    tickets = [line.submit(job(name), visitor) for name, visitor in zip("abcab", "vwxyz", strict=True)]
    assert [line.status(ticket).step for ticket in tickets[1:3]] == [
        f"Waiting: number {n} in the queue" for n in (1, 2)
    ]
    with pytest.raises(InputError, match="queue of 2 is full"):
        line.submit(job("d"), "v")
    runner.may_end.set()
    wait_until(lambda: all(line.status(ticket).problem == "" for ticket in tickets))
    assert runner.started == ["a", "b", "c"]


def test_a_job_stops_only_when_the_last_of_those_who_wait_leaves(runner):
    line = queue.Queue(Config(jobs=1), runner)
    first, second, never, last = (line.submit(job(name), visitor) for name, visitor in zip("aabc", "vwxy", strict=True))
    line.leave(never)
    line.leave(first)
    assert (line.status(second).problem, line.status(last).step) == (None, "Waiting: number 1 in the queue")
    line.leave(second)
    wait_until(lambda: runner.started == ["a", "c"])
    assert runner.stopped == ["a"]


def test_one_visitor_cannot_fill_the_queue_and_an_abandoned_job_stops(runner, monkeypatch):
    line = queue.Queue(Config(jobs=1), runner)
    tickets = [line.submit(job(name), "v") for name in "abcd"]
    with pytest.raises(InputError, match="4 jobs under way"):
        line.submit(job("e"), "v")
    monkeypatch.setattr(queue, "PATIENCE_SECONDS", 0)
    wait_until(lambda: line.status(tickets[1]).problem == queue.FORGOTTEN)
    assert runner.started == runner.stopped == ["a"]


@pytest.mark.parametrize(
    ("limit", "words"), [({"job_seconds": 0.01}, "the limit of"), ({"job_bytes": 10**6}, "1.0 MB")]
)
def test_a_job_is_stopped_at_its_limits(tmp_path, limit, words):
    process.warm_up()
    assert words in process.run(Config(home=tmp_path, **limit), job("screen"), lambda *_: None, lambda: True)


def test_the_last_place_is_kept_for_another_visitor(runner):
    line = queue.Queue(Config(jobs=2), runner)
    tickets = [line.submit(job(name), visitor) for name, visitor in zip("abc", "vvw", strict=True)]
    assert [line.status(ticket).step.startswith("Waiting") for ticket in tickets] == [False, True, False]


def test_cancel_after_a_reload_stops_the_job(runner):
    line = queue.Queue(Config(), runner)
    line.submit(job("a"), "v")
    line.leave(line.submit(job("a"), "v"))
    assert wait_until(lambda: runner.stopped) == ["a"]


@pytest.mark.parametrize("is_public", [False, True])
def test_only_on_ones_own_machine_an_export_takes_the_last_place(runner, is_public):
    line, recipe = queue.Queue(Config(jobs=2, public=is_public), runner), Recipe(data="a")
    line.submit(job("a"), "v")
    errand = Exporting(visitor="v", name="members.csv", analysis=Analysis.start(recipe))
    ticket = line.submit(Job(task="prepare", recipe=recipe, errand=errand), "v")
    assert line.status(ticket).step.startswith("Waiting") == is_public
