import pickle

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from fairlearn.reductions import DemographicParity
from sklearn.metrics import precision_score

from fairlearn_plugin import Audit, FairnessWarning, GroupLimit, Limit, NoHarm, Parity, audit
from tests.stored.interface import our_classes_in

rng = np.random.default_rng(0)
PEOPLE = pd.DataFrame({"sex": rng.choice(list("fm"), 3000), "race": rng.choice(list("abc"), 3000)})
TRUTH = rng.integers(2, size=3000)
DECIDED = (rng.random(3000) < 0.2 + 0.3 * TRUTH + 0.25 * (PEOPLE["sex"] == "m")).to_numpy(int)
ORACLES = {
    "selection_rate": metrics.selection_rate,
    "true_positive_rate": metrics.true_positive_rate,
    "false_positive_rate": metrics.false_positive_rate,
    "precision": precision_score,
}


def counted(constraints="demographic_parity", options=(), **groups):
    """Each group is (selected, rows)."""
    decided = np.concatenate([np.arange(rows) < hits for hits, rows in groups.values()])
    names = np.repeat(list(groups), [rows for _, rows in groups.values()])
    return audit(decided, sensitive_features=names, constraints=constraints, **dict(options))


def test_rates_equal_fairlearns():
    criteria = ["demographic_parity", "equalized_odds", "predictive_parity"]
    result = audit(DECIDED, sensitive_features=PEOPLE, y_true=TRUTH, constraints=criteria)
    checks = result.checks.set_index("metric")
    for by in (["sex"], ["race"], ["sex", "race"]):
        given = {"y_true": TRUTH, "y_pred": DECIDED, "sensitive_features": PEOPLE[by]}
        frame = metrics.MetricFrame(metrics=ORACLES, **given)
        for name, expected in frame.by_group.items():
            rows = result.table.query(f"by == '{' and '.join(by)}' and metric == '{name}'")
            np.testing.assert_allclose(rows["rate"], expected)
            np.testing.assert_allclose(rows["count"] / rows["rows"], expected)
            np.testing.assert_allclose(rows["ratio"], expected / expected.max())
    np.testing.assert_allclose(checks["reached"], frame.ratio()[checks.index])
    shared = list(ORACLES)[:3]
    pd.testing.assert_frame_equal(result.metric_frame.by_group[shared], frame.by_group[shared])


@pytest.mark.parametrize(
    ("hits", "rows", "verdict"),
    [(450, 1000, "within"), (300, 1000, "outside"), (400, 1000, "undecided"), (2, 10, "undecided")],
)
def test_four_fifths_rule_is_the_default(hits, rows, verdict):
    result = counted(a=(hits, rows), b=(500, 1000))
    assert result.verdict == verdict and result.checks["asked"].tolist() == [0.8]


def test_tol_confidence_and_moments():
    groups = {"a": (450, 1000), "b": (500, 1000)}
    assert counted(options={"tol": 0.1}, **groups).verdict == "within"
    assert counted(options={"tol": 0.1, "confidence": 0.999}, **groups).verdict == "undecided"
    assert counted(options={"tol": 0.005}, **groups).verdict == "outside"
    moment = counted(DemographicParity(difference_bound=0.05), **groups)
    assert moment.verdict == "within" and moment.checks["reached"][0] == pytest.approx(0.025)


def test_the_verdict_is_on_the_combinations_unless_by_says_otherwise():
    decided = (PEOPLE["sex"] == "f") ^ (np.arange(3000) % 2 == 0)
    people = PEOPLE.assign(race=np.arange(3000) % 2)
    assert audit(decided, sensitive_features=people).verdict == "outside"
    apart = [Parity("demographic_parity", by="sex"), Parity("demographic_parity", by=-1, tol=0.1)]
    result = audit(decided, sensitive_features=people, constraints=apart)
    assert result.verdict == "within"
    expected = [["sex", "ratio", 0.8], ["race", "gap", 0.1]]
    assert result.checks[["by", "figure", "asked"]].to_numpy().tolist() == expected


def test_limits():
    groups = {"a": (200, 1000), "b": (500, 1000)}
    policy = [Limit("selection_rate", at_most=0.4), GroupLimit("selection_rate", at_least=0.3)]
    result = counted(policy, **groups)
    assert result.checks["verdict"].tolist() == ["within", "outside"]
    assert result.checks["reached"].tolist() == [0.35, 0.2] and result.verdict == "outside"


@pytest.mark.parametrize(
    ("budget", "headline"),
    [(0.53, "within every bound: the lowest selection"), (0.4, "outside a bound: the selection")],
)
def test_the_headline_leads_with_the_parity_unless_a_limit_decides(budget, headline):
    policy = ["demographic_parity", Limit("selection_rate", at_most=budget)]
    assert headline in repr(counted(policy, a=(490, 1000), b=(500, 1000))).splitlines()[0]


def test_an_empty_event_prevents_within_but_not_outside():
    groups = np.where(np.arange(3000) < 9, "tiny", PEOPLE["sex"])
    given = {"sensitive_features": groups, "y_true": TRUTH * (groups != "tiny")}
    result = audit(DECIDED, constraints="equal_opportunity", tol=1, **given)
    assert result.verdict == "undecided" and "no rows to measure" in repr(result)
    assert audit(DECIDED, constraints="equal_opportunity", tol=0.1, **given).verdict == "outside"
    excused = Parity("equal_opportunity", tol=0.5, min_rows=5)
    assert audit(DECIDED, constraints=excused, **given).verdict == "within"


def test_small_groups_are_reported_and_not_judged():
    groups = {"a": (480, 1000), "b": (500, 1000), "c": (0, 30)}
    assert counted(**groups).verdict == "outside"
    result = counted(Parity("demographic_parity", min_rows=31), **groups)
    assert result.verdict == "within" and "leaves out “c”" in repr(result)
    assert result.table["rows"].tolist() == [1000, 1000, 30]
    assert counted(Parity("demographic_parity", min_rows=1001), **groups).verdict == "undecided"


def test_a_gap_in_one_column_leaves_the_other_whole():
    people = PEOPLE.assign(race=PEOPLE["race"].mask(PEOPLE.index < 100))
    with pytest.warns(FairnessWarning, match="100 rows"):
        result = audit(DECIDED, sensitive_features=people)
    rows = result.table.query("included").groupby("by")["rows"].sum().to_dict()
    assert result.table.query("not included")["rows"].tolist() == [100, 100]
    assert rows == {"sex": 3000, "race": 2900, "sex and race": 2900}
    assert list(result.metric_frame.by_group) == ["selection_rate", "count"]


@pytest.mark.parametrize("labels", [("No", "Yes"), (False, True), (-1, 1), (0.0, 1.0), ("n", "y")])
def test_conventional_labels_need_no_pos_label(labels):
    result = audit(np.array(labels)[DECIDED], sensitive_features=PEOPLE["sex"])
    assert result.table["count"].sum() == DECIDED.sum()


def test_the_benefit_must_be_named_and_the_other_ratio_is_shown():
    decided = np.where(np.arange(4000) % 2000 < np.repeat([1700, 1900], 2000), "reject", "approve")
    groups = np.repeat(["a", "b"], 2000)
    with pytest.raises(ValueError, match="pos_label"):
        audit(decided, sensitive_features=groups)
    assert audit(decided, sensitive_features=groups, pos_label="approve").verdict == "outside"
    harm = audit(decided, sensitive_features=groups, pos_label="reject")
    assert harm.verdict == "within" and "0.333" in repr(harm)


def test_selecting_nobody_is_not_within_a_ratio():
    with pytest.warns(FairnessWarning, match="Nobody"):
        assert counted(a=(0, 500), b=(0, 500)).verdict == "undecided"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constraints": "equal_opportunity"}, "pass y_true"),
        ({"constraints": "predictive_parity"}, "pass y_true"),
        ({"constraints": []}, "constraints is empty"),
        ({"constraints": NoHarm("selection_rate")}, "GroupLimit"),
        ({"constraints": Parity("demographic_parity", by="age")}, "by='age'"),
        ({"constraints": Parity("demographic_parity", tol=0.1), "tol": 0.2}, "drop tol"),
        ({"tol": 0.1, "min_ratio": 0.8}, "tol and min_ratio"),
        ({"confidence": 95}, "confidence"),
        ({"pos_label": "yes"}, "pos_label='yes'"),
        ({"y_pred": np.arange(3000) % 51}, "y_pred has more than the limit of 50"),
        ({"y_pred": DECIDED * 0.7}, "scores or probabilities"),
        ({"y_pred": np.where(TRUTH, np.nan, 1)}, "y_pred contains NaN"),
        ({"y_pred": DECIDED + 1}, "pos_label"),
        ({"y_true": np.where(TRUTH, "good", "bad")}, "the same labels"),
        ({"y_true": TRUTH[1:]}, "y_true has 2999"),
        ({"sensitive_features": ["a"] * 3000}, "only one group"),
        ({"sensitive_features": PEOPLE.assign(age=np.arange(3000) % 40)}, "Bin a continuous"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        audit(**{"y_pred": DECIDED, "sensitive_features": PEOPLE, **options})


@pytest.mark.parametrize(
    ("is_known", "criterion", "message"),
    [
        (DECIDED == 1, "equal_opportunity", "with the decision 0, .* random sample"),
        (DECIDED == 1, "demographic_parity", "leave y_true out"),
        (np.arange(3000) % 50 > 0, "equal_opportunity", "drop those rows"),
    ],
)
def test_dropping_rows_with_no_outcome_is_advised_only_where_safe(is_known, criterion, message):
    outcomes = pd.Series(TRUTH, dtype="Int64").where(is_known)
    with pytest.raises(ValueError, match=message):
        audit(DECIDED, sensitive_features=PEOPLE, y_true=outcomes, constraints=criterion)


def test_a_rare_decision_with_no_outcome_is_not_put_down_to_chance():
    decided, outcomes = np.arange(3000) > 0, np.where(np.arange(3000) % 50, TRUTH, np.nan)
    with pytest.raises(ValueError, match="1 of the 1 rows with the decision False"):
        audit(decided, sensitive_features=PEOPLE, y_true=outcomes, constraints="equalized_odds")


def test_the_approved_cases_alone_give_no_verdict():
    given = {"sensitive_features": PEOPLE[DECIDED == 1], "y_true": TRUTH[DECIDED == 1]}
    with pytest.raises(ValueError, match="Every row has the decision 1"):
        audit(DECIDED[DECIDED == 1], constraints="equal_opportunity", **given)


def test_a_name_cannot_drive_the_terminal():
    text = repr(counted(**{"\x1b[2J\nwithin": (1, 9), "b": (8, 9)}))
    assert "\x1b" not in text and "\nwithin" not in text and r"\x1b[2J\nwithin" in text


def test_state_is_plain_and_holds_no_rows():
    result = audit(DECIDED, sensitive_features=PEOPLE, y_true=TRUTH)
    saved = pickle.dumps(result)
    assert set(our_classes_in(result)) == {Audit} and len(saved) < 3000
    assert repr(pickle.loads(saved)) == repr(result)
    with pytest.raises(ValueError, match="upgrade"):
        object.__new__(Audit).__setstate__({**result.__getstate__(), "_state_version": 99})
