import json

import pytest
from plotly.io.json import to_json_plotly

from callbacks.page import Page, Tab
from callbacks.step import answer
from cocluster.config import Config
from cocluster.store.workspace import Job, Workspace


class Client:
    """Plays the browser's part in process, and runs each job at once."""

    def __init__(self, workspace):
        self.workspace, self.held, self.n_jobs = workspace, {}, 0

    def send(self, *action, dragging=False):
        request = {"n": 1, "actions": [action], "dragging": dragging}
        self.body = to_json_plotly(answer(self.workspace, request, self.held))
        self.updates, self.held = json.loads(self.body)
        if "job" in self.updates:
            self.n_jobs += 1
            self.workspace.compute(Job.of(**self.updates["job"]["data"]["job"]), lambda *_: None)
            self.send("job_ended", "")
        return self

    @property
    def tab(self):
        return Tab(self.workspace, Page.of(**self.held["page"]))

    @property
    def notice(self):
        return self.held["page"]["notice"]


@pytest.fixture
def client(tmp_path):
    return Client(Workspace(Config(home=tmp_path)))
