import io
import json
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
        ((1000, 1000), "", "within", 0),
        ((0, 0), "--tol 0.1", "within", 0),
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
    assert " 0 of 1,000" in run(f"{AUDIT} --positive no --tol 0.1")[0]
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
