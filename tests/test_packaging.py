import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).resolve().parents[1]

SERVE = """
import sys, cocluster.hosting.server
client = cocluster.hosting.server.load_dashboard().create_app().server.test_client()
assert [client.get(path).status_code for path in ("/", "/assets/lines.js")] == [200, 200]
for name in ("cocluster", "app", "layouts", "callbacks"):
    assert sys.modules[name].__file__.startswith(sys.argv[1]), name
"""


def test_the_wheel_has_one_name_and_serves_the_page_outside_the_checkout(tmp_path):
    (path,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(path) as wheel:
        wheel.extractall(site := tmp_path / "site")
    assert [entry.name for entry in site.iterdir() if entry.suffix != ".dist-info"] == ["cocluster"]
    for pattern in ("cocluster/export/report.html.jinja", "cocluster/__init__.pyi", "*.dist-info/licenses/LICENSE"):
        assert list(site.glob(pattern)), pattern
    assert {p.name for p in site.glob("cocluster/_app/assets/*.*")} == {p.name for p in ROOT.glob("assets/*.*")}
    environment = os.environ | {"PYTHONPATH": str(site), "COCLUSTER_HOME": str(tmp_path / "home")}
    subprocess.run([sys.executable, "-c", SERVE, str(site)], cwd=tmp_path, env=environment, check=True)
