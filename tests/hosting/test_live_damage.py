import pytest

from tests.capped import capped

SERVER = """
import sys
from pathlib import Path
from cocluster.hosting.config import Config
from cocluster.hosting.store.workspace import Workspace
from tests.callbacks.conftest import Client
from tests.hosting.store import test_cache

def total():
    return float(client.tab.findings.fitted.x.sum())

home = Path(sys.argv[1])
client = Client(Workspace(Config(home=home))).send("example", "covid")
before, n_jobs = total(), client.n_jobs
for path in home.glob("cache/**/*.val"):
    getattr(test_cache, sys.argv[2])(path)
client.send("type_line", "cut_0", "3")
assert (client.notice, client.n_jobs, total()) == ("", n_jobs + 1, before)
assert client.tab.findings.n_clusters[0] == 3
"""


@pytest.mark.parametrize("harm", ["blank_half", "truncate"])
def test_a_tensor_that_is_damaged_while_the_server_has_it_mapped_is_made_again(tmp_path, harm):
    capped(SERVER, tmp_path, harm)
