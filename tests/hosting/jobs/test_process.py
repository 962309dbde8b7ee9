from tests.capped import capped

CLEANED = """
import shutil, sys, tempfile
from pathlib import Path
from cocluster.analysis.settings import Recipe
from cocluster.hosting.config import Config
from cocluster.hosting.jobs import process
from cocluster.hosting.store.workspace import Job

def run(name, is_wanted=lambda: True):
    job = Job(task="fit", recipe=Recipe(data=name))
    return process.run(Config(home=sys.argv[1]), job, lambda *_: None, is_wanted)

def clean_and_run_another():
    if not outcomes:
        (folder,) = Path(tempfile.gettempdir()).iterdir()
        shutil.rmtree(folder)
        outcomes.append(run("constant"))
    return True

outcomes = []
process.warm_up()
outcomes.append(run("covid", clean_and_run_another))
assert [*outcomes, run("slices")] == ["", "", ""], outcomes
"""


def test_jobs_go_on_after_the_temporary_folder_is_cleaned_during_one(tmp_path, tmp_path_factory):
    capped(CLEANED, tmp_path, TMPDIR=str(tmp_path_factory.mktemp("t")))
