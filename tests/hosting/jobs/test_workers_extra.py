import subprocess
import sys

import pytest

WITHOUT = "import sys; sys.modules.update(celery=None, redis=None, kombu=None); from cocluster.cli import main; main()"


@pytest.mark.parametrize("command", [["worker"], ["serve", "--no-browser", "--port", "0"]])
def test_asking_for_workers_without_the_extra_names_the_command(command, tmp_path, monkeypatch):
    monkeypatch.setenv("COCLUSTER_HOME", str(tmp_path))
    monkeypatch.setenv("COCLUSTER_REDIS_URL", "redis://127.0.0.1:1")
    ended = subprocess.run([sys.executable, "-c", WITHOUT, *command], capture_output=True, text=True, timeout=60)
    assert (ended.returncode, 'pip install ".[workers]"' in ended.stderr, "Traceback" in ended.stderr) == (
        1,
        True,
        False,
    )
