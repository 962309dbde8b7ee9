"""The words for some members of a mode."""

import numpy as np
import pytest

from cocluster.cluster.describe import Wording
from cocluster.cluster.naming import Naming
from cocluster.decompose.cp.model import CPModel

TISSUES = ["Colon", "Lung", *(f"{kind} ({n})" for kind in ("Colon", "Lung") for n in range(2, 6))]


def words(labels):
    return np.array(labels.split() if isinstance(labels, str) else labels, object)


@pytest.mark.parametrize(
    ("mode", "labels", "members", "expected"),
    [
        ("gene", "Aa Bb Cc Dd Ee", [4, 1, 0, 2], "Ee, Bb and 2 more"),
        ("gene", "Aa Bb Cc Dd", [3, 1, 0, 2], "Every gene"),
        ("mode 3", "1 2 3 4", [3, 1, 0, 2], "All of mode 3"),
        ("age", "X1 X2 X3 X4 X5", [3, 1, 4, 2], "X2 to X5"),
        ("age", "X1 X2 X3 X4 X5", [3, 1, 4, 0], "X4, X2 and 2 more"),
        ("donor", "11 17 23 24 30", [3, 1, 0, 2], "donor 24, 17 and 2 more"),
        ("Survived", "No Yes", [0], "Survived = No"),
        ("Hair", "Black Brown Red", [2], "Hair = Red"),
        ("column", TISSUES, [2, 0, 3, 1], "Colon (3 of 5) and Lung (1 of 5)"),
        ("column", TISSUES, [2], "Colon (2)"),
    ],
)
def test_members_are_named_so_that_a_stranger_can_place_them(mode, labels, members, expected):
    assert Naming(mode, words(labels), [words("Blue Brown")]).of(np.array(members)) == expected


@pytest.mark.parametrize(
    ("hours", "expected"),
    [([*range(12, 24)], "12 to 23"), ([0, 1, 2], "0 to 2"), ([7], "7"), ([7, 8, 9, 17, 18], "7 to 9 and 17 to 18")],
)
def test_the_stretches_of_an_ordered_mode_are_named_by_their_ends(hours, expected):
    model = CPModel(np.ones(1), (np.array([[-1.0], [0]]), np.isin(range(24), hours)[:, None] * 1.0), np.ones(1), 0.01)
    wording = Wording([words("North South"), words([*map(str, range(24))])], ["gate", "hour"], [None, np.arange(24)])
    assert wording.layer(model, 0) == f"North: down at hour {expected}"


def test_a_layer_is_told_from_its_positive_side():
    model = CPModel(np.ones(1), (np.array([[1.0], [0], [0]]), np.array([[-0.8], [0.6]])), np.ones(1), 0.01)
    wording = Wording([words("Aa Bb Cc"), words("old young")], ["gene", "group"], [None, None])
    assert wording.layer(model, 0) == "Aa: up in young; the reverse in old"
