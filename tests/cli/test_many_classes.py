"""The commands on a target of more than two classes."""

import json
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier

from fairlearn_plugin import PlugInClassifier, io
from tests.samples import jobs

FIT = "fit jobs.csv --target job --sensitive sex --out model.skops"


@pytest.fixture
def rows(run):
    X, y, groups = jobs(900)
    rows = pd.DataFrame(X[:, :3].round(3), columns=list("abc")).assign(job=y)
    rows["sex"] = np.where(groups == groups[0], "female", "male")
    rows.to_csv("jobs.csv", index=False)
    return rows


def test_fit_and_predict_keep_a_policy_that_names_a_class(run, rows):
    Path("policy.toml").write_text(
        '[[parity]]\ncriterion = "demographic_parity"\n'
        '[[limit]]\nmetric = "selection_rate"\nat_most = 0.1\nlabel = "SALES"\n'
    )
    _, err = run(f"{FIT} --policy policy.toml --report card.html")
    assert "has 3 classes: 'care', 'sales', 'trade'" in err
    assert "class “sales”" in Path("card.html").read_text("utf-8")
    decided = pd.read_csv(StringIO(run("predict model.skops jobs.csv")[0]))["decision"]
    shares = pd.crosstab(rows["sex"], decided, normalize="index")
    assert (shares.max() - shares.min()).max() < 0.07
    assert (decided == "sales").mean() == pytest.approx(0.1, abs=0.02)
    assert "--top is about" in run("predict model.skops jobs.csv --top 5", 2)[1]
    assert "--explain is about" in run("predict model.skops jobs.csv --explain", 2)[1]
    Path("policy.toml").write_text('[[no_harm]]\nmetric = "precision"\nlabel = "law"\n')
    assert "label = 'law'" in run(f"{FIT} --policy policy.toml", 2)[1]


def test_a_saved_model_keeps_its_calibration(tmp_path):
    X, y, groups = jobs(600)
    model = PlugInClassifier(RidgeClassifier(), tol=0.2).fit(X, y, sensitive_features=groups)
    io.save(model, tmp_path / "model.skops")
    loaded = io.load(tmp_path / "model.skops")
    assert np.array_equal(loaded.decision_function(X), model.decision_function(X))


def test_audit_matches_the_classes_of_two_columns_by_name(run, rows):
    offers = np.where(rows["sex"] == "male", rows["job"], np.roll(rows["job"], 1))
    rows.assign(offer=offers, job=rows["job"].str.upper()).to_csv("offers.csv", index=False)
    command = "audit offers.csv --decision offer --target job --sensitive sex"
    out, _ = run(f"{command} --constraint equal_opportunity --format json", 3)
    found = pd.DataFrame(json.loads(out)["table"])["rate"]
    assert np.allclose(found, (rows["job"] == offers).groupby([rows["job"], rows["sex"]]).mean())
    assert "--positive is for two" in run(f"{command} --positive care", 2)[1]


def test_compare_says_why_a_peer_did_not_run(run, rows):
    methods = "--methods plug-in,grid-search --splits 1"
    out, _ = run(f"compare jobs.csv --target job --sensitive sex {methods}")
    assert "GridSearch takes two classes" in out and "plug-in did not run" not in out


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        ({"yes": 50, "no": 50, "yse": 9}, "too rare"),
        ({"yes": 900, "no": 900, "ys": 20}, "too rare"),
        ({"good": 50, "bad": 50, "G": 50}, "look like one class"),
        ({"care": 50, "sales": 50, "trade": 50, "slaes": 1}, "look like one class"),
        (dict.fromkeys(range(51), 10), "limit is 50"),
    ],
)
def test_a_typing_error_is_no_class(run, counts, cause):
    job = np.repeat(list(counts), list(counts.values()))
    table = pd.DataFrame({"job": job, "sex": np.resize(["f", "m"], len(job)), "a": 1.5})
    table.to_csv("jobs.csv", index=False)
    assert cause in run(FIT, 2)[1]


def test_none_is_a_class_among_many(tmp_path):
    levels = ["None", "mild", "moderate", "severe"] * 10
    table = pd.DataFrame(
        {"pain": [*levels, "NA"], "sex": [*"fm" * 20, "f"], "a": np.arange(41) % 7}
    )
    table.to_csv(tmp_path / "care.csv", index=False)
    data = io.read_dataset(tmp_path / "care.csv", target="pain", sensitive=["sex"])
    assert data.y.tolist() == levels
