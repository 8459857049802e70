import pytest

from tests.io.tables import cells, table


@pytest.mark.parametrize(
    ("labels", "positive", "expected"),
    [
        (["0", "1.0", "1"], None, [0, 1, 1]),
        (["+1", "-1"], None, [1, 0]),
        (["FALSE", "True"], None, [0, 1]),
        ([" >50K.", "<=50K", ">50K"], None, [1, 0, 1]),
        (["yes", "NA", "no", "?", ""], None, [1, 0]),
        (["yes", "no"], "No", [0, 1]),
        (["1.0", "2.0"], "2", [0, 1]),
        (["None", "Some"], "some", [0, 1]),
    ],
)
def test_targets(read, labels, positive, expected):
    assert read(table(hired=labels), positive=positive).y.tolist() == expected


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        (["Male", "female", "female", "Female"], ["Male", "Female", "Female", "Female"]),
        (["UK", "Uganda"], ["uk", "uganda"]),
        (["1", "2.0", "NA", "1.0"], ["1", "2", None, "1"]),
        (["EU", "NA", "?", ""], ["EU", "NA", None, None]),
        (["<b>x</b>", "=1+1"], ["<b>x</b>", "=1+1"]),
        (list(range(30)), [str(number) for number in range(30)]),
    ],
)
def test_groups(read, groups, expected):
    assert cells(read(table(sex=groups)).sensitive_features["sex"]) == expected
