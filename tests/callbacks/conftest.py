import io
import json

import pytest
from plotly.io.json import to_json_plotly

from callbacks.loop.page import Page, Tab
from callbacks.loop.step import answer
from cocluster import load_example
from cocluster.hosting.config import Config
from cocluster.hosting.store.arrival import Arrival
from cocluster.hosting.store.disk import new_key
from cocluster.hosting.store.errands import folder_of
from cocluster.hosting.store.guard import GuardedWorkspace
from cocluster.hosting.store.workspace import Workspace


class Client:
    """Plays the browser's part in process, and runs each job at once."""

    def __init__(self, workspace):
        self.workspace, self.visitor, self.held, self.n_jobs = workspace, new_key(), {}, 0

    @property
    def desk(self):
        return GuardedWorkspace(self.workspace, self.visitor)

    def send(self, *action, dragging=False, finish=True):
        request = {"n": 1, "actions": [action], "dragging": dragging}
        self.body = to_json_plotly(answer(self.desk, request, self.held))
        self.updates, self.held = json.loads(self.body)
        return self.finish() if finish and "job" in self.updates else self

    def finish(self):
        self.n_jobs += 1
        self.workspace.compute(self.tab.page.waiting.job, lambda *_: None)
        return self.send("job_ended", "")

    def fetch(self, job):
        """Do an errand, and return its file."""
        (folder := folder_of(self.workspace.config, self.visitor, job.errand.key)).mkdir()
        self.workspace.compute(job, lambda *_: None)
        return next(folder.glob("done/*"))

    def upload(self, name, content):
        """Send a file as the page does, and return its key."""
        arrival = Arrival(self.workspace.config, self.desk.library, new_key(), len(content))
        arrival.add(arrival.begin(name), content)
        return arrival.finish()

    def drop(self, *paths):
        """Open a bundle, or several files together."""
        keys = [self.upload(path.name, path.read_bytes()) for path in paths]
        for action in json.loads(self.fetch(self.desk.opening(keys)).read_text()):
            self.send(*action)
        return self

    @property
    def tab(self):
        return Tab(self.desk, Page.of(**self.held["page"]))

    @property
    def notice(self):
        return self.held["page"]["notice"]


@pytest.fixture
def client(tmp_path):
    return Client(Workspace(Config(home=tmp_path)))


@pytest.fixture
def other(client):
    """Another visitor of the same installation."""
    return Client(client.workspace)


@pytest.fixture
def analysed(client):
    """The client with an analysis of its own upload open."""
    table = load_example("constant").to_series().rename("confidential").to_csv()
    key = client.desk.library.add_upload("secret.csv", io.BytesIO(table.encode()))
    assert client.send("upload", key).send("fit").send("show_screen", "coclusters").notice == ""
    return client
