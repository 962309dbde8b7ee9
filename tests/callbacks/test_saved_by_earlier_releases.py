"""What a release stored opens, whole, in every later one."""

import shutil

import pandas as pd
import pytest
from click.testing import CliRunner

from cocluster.cli import main
from cocluster.export.tables import coclusters_table

VISITOR = "15109200c6c119871e026f4ddee890bf"


@pytest.fixture
def saved(shared_data):
    return shared_data / "saved_by_0.1.0"


def assert_shows(table, saved, name):
    expected = pd.read_csv(saved / f"{name}.coclusters.csv").fillna({"name": "", "note": ""})
    found = table[expected.columns].fillna({"name": "", "note": ""})
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-4, atol=1e-9)


def assert_opened(client, saved):
    subject = client.desk.subject(client.tab.analysis)
    data = client.desk.title(client.tab.analysis.recipe.data)
    name = next(name for mark, name in (("COVID", "covid"), ("l1000", "l1000"), ("GSE96870", "mouse")) if mark in data)
    assert (client.notice, subject.lost_names) == ("", [])
    assert_shows(coclusters_table(subject), saved, name)
    assert all(subject.members(name) for name in subject.findings.analysis.names)
    return name


@pytest.mark.parametrize("name", ["covid", "l1000", "mouse"])
def test_a_bundle_opens_on_the_page_and_on_the_command_line(client, saved, name, tmp_path):
    assert assert_opened(client.drop(saved / f"{name}.cocluster"), saved) == name
    command = ["run", str(saved / f"{name}.cocluster"), "--out", str(tmp_path / "out"), "--no-images"]
    assert CliRunner().invoke(main, command).exit_code == 0
    assert_shows(pd.read_csv(tmp_path / "out" / "coclusters.csv"), saved, name)


def test_a_data_folder_opens_with_its_analyses_and_links(client, other, saved, tmp_path):
    shutil.copytree(saved / "home", tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for folder in tmp_path.rglob("*/"):
        folder.chmod(0o700)
    client.visitor = VISITOR
    library = client.desk.library
    for who, way, found in ((client, "analysis", library.saved()), (other, "share", library.links())):
        opened = {assert_opened(who.send("visit", f"?{way}={one.key}"), saved) for one in found}
        assert opened == {"covid", "l1000"}
    assert (len(library.saved()), other.desk.library.saved()) == (2, [])
