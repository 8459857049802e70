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
        (["Yes", "yes", "Y", "No", "N"], None, [1, 1, 1, 0, 0]),
        (["Yes", "Y", "N", "NA"], "y", [1, 1, 0]),
        (["TRUE", "1", "no", "0", "F"], "No", [0, 0, 1, 1, 1]),
        (["positive", "pos", "neg", "-"], None, [1, 1, 0, 0]),
        (["good", "G", "bad", "B"], "g", [1, 1, 0, 0]),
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


@pytest.mark.parametrize(
    ("groups", "named"),
    [
        (["male", "M", "female", "F"], ["male", "M", "female", "F"]),
        (["male", "female", "female", "femle"], ["femle", "female"]),
        (["White"] * 40 + ["Whtie"] * 2 + ["Black"], ["Whtie", "White"]),
        (["Male", "Man", "Female"], ["Male", "Man"]),
        (["non-binary", "Nonbinary", "male"], ["non-binary", "Nonbinary"]),
        (["México", "Mexico", "Peru"], ["México", "Mexico"]),
        (["African American", "AA", "Asian"], ["AA", "African American"]),
    ],
)
def test_two_spellings_of_a_group_are_named(read, refusal, groups, named):
    message = refusal(table(sex=groups))
    assert all(f"'{name}'" in message for name in named) and "--keep-groups" in message
    kept = read(table(sex=groups), keep_groups=True).sensitive_features["sex"]
    assert kept.nunique() == len(set(groups))


@pytest.mark.parametrize(
    "groups",
    [
        ["M", "F", "N", "missing"],
        ["male"] * 30 + ["female"],
        ["A", "AB", "B", "A+", "A-"],
        ["type a"] * 30 + ["type b"],
        ["18-25"] * 30 + ["18-35", "<40", ">40"],
        ["Austria", "Australia"],
    ],
)
def test_different_groups_draw_no_message(read, notes, groups):
    assert read(table(sex=groups)).sensitive_features["sex"].nunique() == len(set(groups))
    assert not any("alike" in note for note in notes)


@pytest.mark.parametrize("pair", [("Iran", "Iraq"), ("Hisp", "Hispanic")])
def test_groups_that_only_look_alike_are_kept_with_a_note(read, notes, pair):
    assert cells(read(table(sex=pair * 3)).sensitive_features["sex"]) == list(pair * 3)
    assert all(f"'{name}' (3 rows)" in notes[-1] for name in pair)


def test_a_rating_called_average_is_no_total(read):
    text = "rating,sex,hired\nPoor,F,0\nGood,M,1\nPoor,M,0\nAverage,F,1\n"
    assert read(text).y.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    "classes",
    [
        ["none", "mild", "severe"],
        ["None", "a", "b", "c"],
        ["-", "+", "++"],
        ["None", "Some", "All"],
    ],
)
def test_the_lowest_step_of_a_scale_is_a_class(read, classes):
    assert read(table(hired=[*classes, "NA"] * 10)).y.tolist() == classes * 10


@pytest.mark.parametrize(("pair", "positive"), [(["yes", "no"], None), (["2", "1"], "2")])
def test_none_is_a_gap_beside_two_answers(read, pair, positive):
    assert read(table(hired=[*pair, "None"] * 10), positive=positive).y.tolist() == [1, 0] * 10


def test_none_that_may_be_a_gap_is_asked_about(refusal):
    content = table(hired=["good", "bad", "None"] * 10)
    assert "If 'None' means missing, empty" in refusal(content, positive="good")


def test_one_group_beside_empty_cells_is_refused_with_their_count(refusal):
    message = refusal(table(sex=["F", "F", "F", "", ""] * 2))
    assert "'sex' has only one group, 'F', and is empty in 4 of 10 rows" in message
