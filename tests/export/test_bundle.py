import json
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest

from cocluster import InputError
from cocluster.export.bundle import unpack, write
from cocluster.export.tables import members_table
from cocluster.hosting.config import Config
from cocluster.hosting.store.workspace import Workspace, example_analysis
from cocluster.limits import Limits

VERSION_1 = Path(__file__).with_name("version-1.cocluster")


@pytest.fixture
def elsewhere(tmp_path):
    return Workspace(Config(home=tmp_path / "elsewhere"))


def refusal(path, **limits):
    with pytest.raises(InputError) as error:
        unpack(path, lambda *_: pytest.fail("a refused bundle stored a file"), Limits(**limits))
    return str(error.value)


def edited(path, entry, edit):
    with ZipFile(VERSION_1) as old, ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, json.dumps(edit(json.loads(old.read(name)))) if name == entry else old.read(name))
    return path


def test_another_installation_finds_the_same(subject, exported, elsewhere, opened):
    analysis = unpack(exported / "analysis.cocluster", elsewhere.uploads.add, Limits())
    there = opened(elsewhere, analysis)
    pd.testing.assert_frame_equal(members_table(there), members_table(subject))
    assert (analysis.title, analysis.view) == (subject.title, subject.findings.analysis.view)
    contents = [{path.name: path.read_bytes() for path in s.files.values()} for s in (subject, there)]
    assert contents[0] == contents[1]


def test_an_example_needs_no_file(elsewhere, opened, tmp_path):
    write(opened(elsewhere, example_analysis("constant"), title=""), tmp_path / "b")
    assert unpack(tmp_path / "b", None, Limits()) == example_analysis("constant")


def test_version_1_opens_with_its_planted_block_and_name(elsewhere, opened, hostile):
    members = members_table(opened(elsewhere, unpack(VERSION_1, elsewhere.uploads.add, Limits())))
    assert {*members.query("name == '=<u>named</u>'")["label"]} == {*hostile, *"abcd", "t1", "t2", "t3"}


@pytest.mark.parametrize("key", ["0" * 32, "../genes.csv", "covid", ""])
def test_a_key_or_path_outside_the_bundle_is_refused(key, tmp_path):
    for change in ({"gene_sets": key}, {"recipe": {"data": "data", "reading": {"annotations": [key]}}}):
        assert "does not hold" in refusal(edited(tmp_path / "b", "analysis.json", lambda a, c=change: a | c))


@pytest.mark.parametrize(
    ("entry", "change", "words"),
    [
        ("manifest.json", {"format": 3}, "newer version"),
        ("analysis.json", {"version": 3, "novel": 1}, "newer version"),
        ("manifest.json", {"format": "one"}, "damaged"),
        ("manifest.json", {"files": []}, "does not hold"),
        ("analysis.json", {"layers": []}, "cannot be used"),
    ],
)
def test_other_contents_get_a_plain_error(entry, change, words, tmp_path):
    assert words in refusal(edited(tmp_path / "b", entry, lambda document: document | change))


def test_damage_and_excess_get_a_plain_error(tmp_path):
    content = VERSION_1.read_bytes()
    middle = len(content) // 2
    for damaged in (b"", content[:middle], content[:middle] + bytes(9) + content[middle + 9 :]):
        (tmp_path / "b").write_bytes(damaged)
        assert "damaged" in refusal(tmp_path / "b")
    assert "limit of 1,000 bytes" in refusal(VERSION_1, max_unpacked_bytes=1000)
