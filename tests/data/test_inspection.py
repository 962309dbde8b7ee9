import pickle
from dataclasses import replace

import pytest

from cocluster.data.inspection import inspect_file
from cocluster.data.settings import ReadOptions

LONG = "u,v,rep,y\n" + "".join(f"{u},{v},{r},{ord(u) / ord(v) + r}\n" for u in "abc" for v in "xy" for r in (1, 2))
WIDE = "gene,kind,a_1,a_2,b_1,b_2\ng1,k,1.5,2,3,4\ng2,k,5.5,,7,8\ng3,m,9.5,1,2,3\n"
TWO_VALUES = "u,v,y,p\na,x,0.1,0.2\na,y,0.3,0.4\nb,x,0.5,0.6\nb,y,0.7,0.8\n"


@pytest.fixture
def inspect(tmp_path):
    def inspect(text, options=None):
        (tmp_path / "data.csv").write_text(text)
        return inspect_file(tmp_path / "data.csv", options or ReadOptions())

    return inspect


def asked(inspection):
    return [choice.field for choice in inspection.choices if choice.asked]


def test_the_account_outlives_the_tensor(inspect):
    found = pickle.loads(pickle.dumps(replace(inspect(WIDE), tensor=None)))
    assert (found.shape, found.missing_share) == ((3, 2, 2), 1 / 12)
    assert "Shape: 3 × 2 × 2 (gene × part 1 × part 2)" in found.summary()
    (preview,) = found.previews
    assert preview.roles == ("mode", "annotation", "value", "value", "value", "value")
    assert preview.rows[1] == ("g2", "k", "5.5", "", "7", "8")


def test_replicates_are_known_before_they_are_combined(inspect):
    found = inspect(LONG, ReadOptions(modes=("u", "v")))
    assert (found.tensor, found.replicates, asked(found)) == (None, (2, 2), ["aggregate"])
    assert found.previews[0].roles == ("mode", "mode", "unused", "value")


def test_a_question_names_the_choice_that_answers_it(inspect):
    found = inspect(TWO_VALUES)
    assert asked(found) == ["value"]
    assert inspect(TWO_VALUES, found.with_role(ReadOptions(), "p", "value")).shape == (2, 2)
    assert inspect(TWO_VALUES, ReadOptions(layout="wide")).shape == (2, 2, 2)


@pytest.mark.parametrize("text", [LONG, WIDE])
def test_choosing_what_was_used_changes_nothing(inspect, text):
    found = inspect(text)
    options = ReadOptions().replace(**{choice.field: choice.value for choice in found.choices})
    assert inspect(text, options).tensor.identical(found.tensor)


@pytest.mark.parametrize("text", [LONG, WIDE])
def test_no_option_on_offer_raises(inspect, text):
    for choice in inspect(text).choices:
        for picked in choice.options:
            found = inspect(text, ReadOptions().replace(**{choice.field: picked}))
            assert (found.tensor is None) == bool(found.problem)


@pytest.mark.parametrize(
    ("text", "column", "role"),
    [
        (LONG, "rep", "unused"),
        (WIDE, "kind", "unused"),
        (WIDE, "b_2", "unused"),
        (WIDE, "a_1", "annotation"),
        (WIDE, "kind", "mode"),
    ],
)
def test_a_role_can_be_changed(inspect, text, column, role):
    (preview,) = inspect(text, inspect(text).with_role(ReadOptions(), column, role)).previews
    assert preview.roles[preview.columns.index(column)] == role


def test_an_absent_sheet_is_named(inspect, tmp_path):
    assert inspect(WIDE, ReadOptions(samples=str(tmp_path / "s.csv"))).problem.startswith("s.csv cannot be opened")
