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
