import io
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, true_positive_rate

AUDIT = "audit hires.csv --decision result --sensitive sex"


def hires(women, men, size=1000, **columns):
    """This many of each are hired, of `size`."""
    hired = np.concatenate([np.arange(size) < women, np.arange(size) < men])
    table = {"sex": np.repeat(["=f", "m"], size), "result": np.where(hired, "hired", "rejected")}
    pd.DataFrame(table | columns).to_csv("hires.csv", index=False)
    return hired


@pytest.mark.parametrize(
    ("counts", "flags", "verdict", "status"),
    [
        ((500, 500), "", "within", 0),
        ((200, 500), "", "outside", 3),
        ((4, 5, 10), "", "undecided", 4),
        ((200, 500), "--tol 0.5", "within", 0),
        ((200, 500), "--min-ratio 0.2", "within", 0),
        ((1000, 1000), "", "undecided", 4),
        ((0, 0), "--tol 0.1", "undecided", 4),
    ],
)
def test_the_status_is_the_verdict(run, counts, flags, verdict, status):
    hires(*counts)
    found = json.loads(run(f"{AUDIT} --positive Hired {flags} --format json", status)[0])
    assert found["verdict"] == verdict
    assert [row["count"] for row in found["table"]] == list(counts[:2])


def test_outcomes_may_have_labels_of_their_own(run):
    able = np.random.default_rng(0).random(2000) < 0.4
    hired = hires(200, 500, review=np.where(able, "able", "weak"))
    flags = "--target review --positive hired --positive able --constraint equal-opportunity"
    out, _ = run(f"{AUDIT} {flags} --format csv --report audit.html", 3)
    sex = np.repeat([0, 1], 1000)
    rates = MetricFrame(
        metrics=true_positive_rate, y_true=able, y_pred=hired, sensitive_features=sex
    )
    found = pd.read_csv(io.StringIO(out))
    assert np.allclose(found["rate"], rates.by_group) and found["group"][0] == "'=f"
    assert "hires.csv" in Path("audit.html").read_text("utf-8")


def test_those_with_no_outcome_still_count_for_selection(run):
    hired = hires(200, 500)
    hires(200, 500, stayed=np.where(hired, np.tile(["yes", "no"], 1000), ""))
    out, err = run(f"{AUDIT} --positive hired --target stayed", 3)
    assert "200 of 1,000" in out and "Left out --target" in err


ROW = np.arange(2000)
IS_HIRED, IS_WOMAN = ROW % 1000 < 500, ROW < 1000
LOTS = np.random.default_rng(0).random(2000)
BY_OUTCOME = f"{AUDIT} --positive hired --target able --tol 0.2 --constraint"


def with_outcomes_missing(is_missing):
    hires(500, 500, able=np.where(is_missing, "", np.where(ROW % 3, "yes", "no")))


@pytest.mark.parametrize(
    ("is_missing", "message"),
    [
        (~IS_HIRED, "1,000 of the 1,000 rows with the decision 'rejected', and for 0 of"),
        (~IS_HIRED & (LOTS < 0.8), "with the decision 'rejected'"),
        (IS_HIRED & (LOTS < 0.1), "with the decision 'hired'"),
        (IS_HIRED ^ IS_WOMAN, "with the decision 'rejected' in the group '=f'"),
        (IS_WOMAN, "1,000 rows in the group '=f'"),
    ],
)
def test_outcomes_that_are_missing_unevenly_give_no_verdict(run, is_missing, message):
    with_outcomes_missing(is_missing)
    _, err = run(f"{BY_OUTCOME} equal_opportunity", 2)
    assert message in err and "demographic parity" in err and "random sample" in err


@pytest.mark.parametrize(
    "is_missing",
    [LOTS < 0.02, LOTS < 0.5, IS_WOMAN & (LOTS < 0.5), ~IS_HIRED & (ROW % 1000 > 991)],
    ids=["a few", "half", "more in one group", "too few to matter"],
)
def test_outcomes_that_are_missing_evenly_are_dropped(run, is_missing):
    with_outcomes_missing(is_missing)
    out, err = run(f"{BY_OUTCOME} equal_opportunity --format csv")
    assert f"Dropped {is_missing.sum():,} rows" in err
    assert pd.read_csv(io.StringIO(out))["rows"].sum() == (~is_missing & (ROW % 3 > 0)).sum()


def test_rows_of_no_group_need_no_outcome(run):
    sex, able = np.where(IS_WOMAN, "f", "m"), np.where(ROW % 3, "yes", "no")
    hires(500, 500, sex=np.where(ROW % 50, sex, ""), able=np.where(ROW % 50, able, ""))
    assert "Dropped 40 rows" in run(f"{BY_OUTCOME} equal_opportunity")[1]


@pytest.mark.filterwarnings("always::fairlearn_plugin.FairnessWarning")
def test_precision_needs_outcomes_only_for_the_selected(run):
    with_outcomes_missing(~IS_HIRED)
    out, err = run(f"{BY_OUTCOME} predictive_parity")
    assert "333 of 500" in out and "enough for precision" in err and "Everyone" not in err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "Name it with --positive"),
        ("--positive hird", "'hird' is not a value of 'result'"),
        ("--positive hired --positive rejected", "both values"),
        ("--positive hired --constraint equalized_odds", "--target"),
        ("--positive hired --target result", "one role"),
        ("--decision reslt", "Did you mean 'result'?"),
        ("--positive hired --report hires.csv", "overwrite the data file"),
    ],
)
def test_bad_input_is_never_a_verdict(run, flags, message):
    hires(5, 5, 10)
    assert message in run(f"{AUDIT} {flags}", 2)[1]


def test_no_may_be_the_benefit(run):
    hires(0, 0, result="yes", review=np.tile([0, 1], 1000))
    assert " 0 of 1,000" in run(f"{AUDIT} --positive no --tol 0.1", 4)[0]
    assert "second --positive" in run(f"{AUDIT} --positive no --target review", 2)[1]


PARITY = "[[parity]]\ncriterion = 'demographic_parity'\nby = 'SEX'\n"
BUDGET = "[[limit]]\nmetric = 'selection_rate'\nlabel = 'Hired'\nat_most = 0.4\n"
BY_POLICY = f"{AUDIT} --positive hired --policy policy.toml"


@pytest.mark.parametrize(("flags", "bound"), [("", 0.8), ("--tol 0.1", 0.1)])
def test_a_policy_is_audited_with_its_budget(run, flags, bound):
    hires(500, 500)
    Path("policy.toml").write_text(f"objective = 'f1_score'\n{PARITY}{BUDGET}")
    out, err = run(f"{BY_POLICY} {flags} --format json", 3)
    checks = [(each["asked"], each["verdict"]) for each in json.loads(out)["checks"]]
    assert checks == [(bound, "within"), (0.4, "outside")]
    assert "f1_score, is not a bound" in err and ("four-fifths" in err) == (not flags)


@pytest.mark.parametrize(
    ("policy", "flags", "message"),
    [
        (f"{PARITY}[[no_harm]]\nmetric = 'selection_rate'", "", "[[group_limit]]"),
        ("objective = 'f1_score'", "", "no bound to audit"),
        ("[[limit]]\nmetric = 'accuracy'\nat_least = 0.5", "", "--target"),
        (BUDGET.replace("Hired", "hird"), "", "classes of --decision"),
        (PARITY, "--constraint demographic_parity", "cannot go with --policy"),
        (BUDGET, "--tol 0.1", "leave the option out"),
        (PARITY, "--report policy.toml", "overwrite the policy"),
    ],
)
def test_what_an_audit_cannot_honour_in_a_policy_is_refused(run, policy, flags, message):
    hires(5, 5, 10)
    Path("policy.toml").write_text(policy)
    assert message in run(f"{BY_POLICY} {flags}", 2)[1]


def decided(women, men, *flags, status, run):
    """Each sex's decisions, as the rows that have each value."""
    rows = [
        (sex, value)
        for sex, each in (("f", women), ("m", men))
        for value in Counter(each).elements()
    ]
    pd.DataFrame(rows, columns=["sex", "result"]).to_csv("hires.csv")
    return run(" ".join([AUDIT, *flags]), status)


@pytest.mark.parametrize(
    ("women", "men"),
    [
        ({"yes": 220, "": 780}, {"yes": 520, "": 480}),
        ({"x": 220, "": 780}, {"x": 520, "": 480}),
        ({"yes": 220, "no": 5, "": 775}, {"yes": 520, "no": 5, "": 475}),
        ({"yes": 220, "no": 390, "": 390}, {"yes": 520, "no": 480}),
    ],
)
def test_blanks_that_may_be_decisions_are_asked_about(run, women, men):
    assert "What does a blank mean?" in decided(women, men, status=2, run=run)[1]
    out, _ = decided(women, men, "--blank negative", status=3, run=run)
    assert "220 of 1,000" in out and "520 of 1,000" in out


def test_other_meanings_of_a_blank(run):
    marks = {"rejected": 780, "": 220}, {"rejected": 480, "": 520}
    assert "220 of 1,000" in decided(*marks, "--blank positive", status=3, run=run)[0]
    out, _ = decided(*marks, "--blank drop --positive rejected", status=4, run=run)
    assert "every row has the decision “rejected”" in out
    pending = {"yes": 500, "no": 500, "": 90}, {"yes": 500, "no": 500, "": 100}
    assert "Dropped 190 rows" in decided(*pending, status=0, run=run)[1]


def test_a_blank_outcome_may_be_the_other_one(run):
    hires(500, 500, able=np.where(np.where(IS_WOMAN, 0.3, 0.9) > LOTS, "yes", ""))
    assert "Every outcome is 'yes' or blank" in run(f"{BY_OUTCOME} predictive_parity", 2)[1]


def test_a_yes_may_be_a_yes_to_rejection(run):
    rejected = {"yes": 1900, "no": 100}, {"yes": 1708, "no": 292}
    assert "benefit? Pass it as --positive" in decided(*rejected, status=2, run=run)[1]
    assert "0.342" in decided(*rejected, "--positive no", status=3, run=run)[0]
    assert "within" in decided(*rejected, "--positive yes", status=0, run=run)[0]


@pytest.mark.filterwarnings("ignore::fairlearn_plugin.FairnessWarning")
def test_groups_that_are_not_stated_or_look_alike(run):
    sex = np.where(ROW % 50 == 0, "Prefer not to say", np.where(IS_WOMAN, "M", "male"))
    hires(500, 500, sex=sex)
    command = f"{AUDIT} --positive hired --keep-groups --format csv"
    table = pd.read_csv(io.StringIO(run(command)[0])).set_index("group")
    assert table["included"].to_dict() == {"M": True, "male": True, "(not stated)": False}
    assert table["rows"].tolist() == [980, 980, 40]
    assert "Prefer not to say" in run(f"{command} --unknown ''", 4)[0]
    assert "(not stated),selection_rate,980" in run(f"{command} --unknown MALE", 4)[0]


def test_several_values_may_be_positive(run):
    score, again = 1 + (ROW * 7 % 11 + 3 * IS_WOMAN) % 10, (LOTS < 0.5).astype(int)
    hires(0, 0, result=score, again=again)
    command = f"{AUDIT} --target again --constraint false_positive_rate_parity --tol 0.9"
    for values, flags in (([8, 9, 10], ""), ([1, 2], "--target-positive 1")):
        flags += "".join(f" --positive {value}" for value in values)
        found = pd.read_csv(io.StringIO(run(f"{command} {flags} --format csv")[0]))["rate"]
        flagged = np.isin(score, values)
        assert np.allclose(found, [flagged[(again == 0) & s].mean() for s in (IS_WOMAN, ~IS_WOMAN)])
    assert "--target-positive" in run(f"{command} --positive 10 --positive 1", 2)[1]
