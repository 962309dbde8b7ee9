import builtins
import io
import os

import pytest

from cocluster.cores import n_cores
from cocluster.hosting.config import Config

QUOTA = "/sys/fs/cgroup/cpu.max"


@pytest.mark.parametrize(("affinity", "quota", "cores"), [(64, "max", 64), (6, "max", 6), (64, "800000", 8)])
def test_only_the_cores_that_may_be_used_are_counted(monkeypatch, request, affinity, quota, cores):
    exists, opened = os.path.exists, builtins.open
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(affinity)), raising=False)
    monkeypatch.setattr(os.path, "exists", lambda path: path == QUOTA or exists(path))
    monkeypatch.setattr(
        builtins,
        "open",
        lambda path, *a, **k: io.StringIO(f"{quota} 100000") if path == QUOTA else opened(path, *a, **k),
    )
    n_cores.cache_clear()
    request.addfinalizer(n_cores.cache_clear)
    assert (n_cores(), Config().jobs) == (cores, cores // 2)
