"""The steps for counts, in the form."""

import io

import pytest

from cocluster.prepare.settings import Preparation

COUNTS = "taxon,a,b,c\n" + "".join(f"t{n},{9 + n},{20 + 3 * n},{7 + n * n}\n" for n in range(9))
GENERA = "taxon,genus\n" + "".join(f"t{n},G{n % 3}\n" for n in range(9))


@pytest.fixture
def counted(client):
    for action, name, text in (("upload", "m.csv", COUNTS), ("add_annotations", "t.csv", GENERA)):
        client.send(action, client.desk.library.add_upload(name, io.BytesIO(text.encode())))
    return client


def test_the_steps_follow_their_mode_and_go_with_their_annotation(counted):
    samples = [*counted.tab.source.labels][1]
    counted.send("pick_labels", "drop", "taxon", ["t1"]).send("sum_by", "taxon", "genus")
    counted.send("pick_labels", "drop", "taxon", "G1").send("min_prevalence", "taxon", "12,5 %")
    counted.send("prepare", {"log2": True}).send("prepare", {"pseudobulk": ["taxon", samples]})
    counted.send("min_mean", "taxon", "2").send("rename_mode", "taxon", "OTU")
    rest = {"min_prevalence": {"OTU": 0.125}, "min_mean": {"OTU": 2}, "pseudobulk": {"OTU": samples}}
    assert counted.tab.draft.preparation == Preparation.of(sum_by={"OTU": "genus"}, drop={"OTU": "G1"}, **rest)
    counted.send("remove_file", counted.tab.draft.reading.annotations[0])
    assert counted.tab.draft.preparation == Preparation.of(**rest)
    assert "Sum OTU by genus" in counted.notice


def test_a_prevalence_is_a_percentage(counted):
    assert "from 0 to 100" in counted.send("min_prevalence", "taxon", "150").notice
    assert counted.send("min_prevalence", "taxon", "5").send("min_prevalence", "taxon", "").notice == ""
    assert counted.tab.draft.preparation == Preparation()
