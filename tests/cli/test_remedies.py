"""Warnings, errors and summaries offer the commands' own flags, and no Python."""

import html
import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairlearn_plugin.io import load
from tests.samples import people

pytestmark = pytest.mark.filterwarnings("always::fairlearn_plugin.FairnessWarning")

X, y, groups = people(600)
ROWS = pd.DataFrame(X, columns=list("abcd")).assign(sex=groups, y=y)
FIT = "fit rows.csv --target y --sensitive sex --out model.skops"
PYTHON = (
    r"\w=|pos_label|random_state|predict_proba|NoHarm|Parity\(|Limit\(|(?<!-)epsilon|'balanced|"
    "ErrorRate|class weights|metric_frame|private_audit|OneVsRest|sensitive_features"
)
TIED = ROWS[["a", "sex", "y"]].round()
CASES = {
    "--key to predict to give each person one answer": (TIED, "--tol 0"),
    "fit with --no-lots": (ROWS, "--tol 0 --constraint equalized_odds --aware"),
    "leave out --no-lots": (TIED, "--tol 0.1 --no-lots"),
    "min_rows = 50 in a --policy file": (ROWS[:80], ""),
    "use --aware": (ROWS[["a", "sex"]].assign(y=1 * (X[:, 0] > 0)), "--tol 0"),
    "--objective balanced_accuracy_score": (ROWS.assign(y=1 * (np.arange(600) % 29 == 0)), ""),
    "Pass it as --positive": (ROWS.assign(y=1 * (X[:, 0] + X[:, 1] > -2)), "--min-ratio 0.8"),
    "Raise --epsilon": (ROWS, "--epsilon 0.01 --group a b"),
}


def warnings_of(run, rows, options):
    rows.to_csv("rows.csv", index=False)
    out, err = run(f"{FIT} {options}")
    found = re.findall("^warning: (.*)", err, re.MULTILINE)
    assert found == re.findall("^Warning: (.*)", out, re.MULTILINE)
    return "\n".join(found)


@pytest.mark.parametrize("remedy", CASES)
def test_a_warning_names_the_flag(run, remedy):
    said = warnings_of(run, *CASES[remedy])
    # A constraint is named as the summary lists it.
    assert remedy in said and not re.search(PYTHON, re.sub(r"Parity\('.*?\)", "", said))


@pytest.mark.parametrize("by", ["", "by = 'sex'"])
def test_the_remedy_for_levelling_down_is_written_as_a_policy(run, by):
    # One group's labels are noisy, and a blind rule can equalise errors only by making more.
    is_flipped = (groups == "a") & (np.arange(600) % 3 == 0)
    rows = ROWS[["b", "sex"]].assign(y=1 * ((X[:, 1] > 0) ^ is_flipped))
    policy = f"[[parity]]\ncriterion = 'error_rate_parity'\ntol = 0\n{by}\n"
    Path("policy.toml").write_text(policy)
    said = warnings_of(run, rows, "--policy policy.toml --report card.html")
    table, keys = re.search(r"add (\[\[no_harm\]\]) \((.*)\) to a --policy file", said).groups()
    remedy = "\n".join([table, *keys.split(", ")])
    assert tomllib.loads(remedy) == {"no_harm": [{"metric": "accuracy", **tomllib.loads(by)}]}
    assert keys in html.unescape(Path("card.html").read_text("utf-8"))


@pytest.mark.parametrize("options", ["", "--epsilon 50 --group a b"])
def test_no_lots_are_drawn_if_none_are_wanted(run, options):
    assert "draws lots" not in warnings_of(run, TIED, f"--tol 0.05 --no-lots {options}")
    assert not load("model.skops").randomized_


@pytest.mark.parametrize(
    ("rows", "options", "phrase"),
    [
        (ROWS.assign(y=1 * (X[:, 0] > 0)), "", "recalibrated"),
        (ROWS, "", "is not a guarantee"),
        (ROWS, "--epsilon 5 --group a b", "audit, which is not private"),
    ],
)
def test_the_summary_gives_no_python_advice(run, rows, options, phrase):
    rows.to_csv("rows.csv", index=False)
    out, _ = run(f"{FIT} {options}")
    assert phrase in out and not re.search(PYTHON, re.sub(r"Parity\('.*?\)|.*epsilon.*", "", out))


def test_the_nearest_policy_can_be_copied_into_the_file(run):
    ROWS.to_csv("rows.csv", index=False)
    limit = "[[group_limit]]\nmetric = 'accuracy'\nby = 'sex'\nat_least = 0.99"
    Path("policy.toml").write_text(f"[[parity]]\ncriterion = 'demographic_parity'\n{limit}")
    _, err = run(f"{FIT} --policy policy.toml", 2)
    assert not re.search(PYTHON, err)
    tables = re.findall(r"(\[\[\w+\]\]) \((.*?)\)", err.partition("--policy file:")[2])
    lines = [line for table, keys in tables for line in (table, *keys.split(", "))]
    Path("policy.toml").write_text("\n".join(lines))
    run(f"{FIT} --policy policy.toml")
    assert len(load("model.skops").constraints) == 2


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ("--objective profit", "f1_score"),
        ("--objective precision", "[[limit]]"),
        ("--constraint equal_opportunity", "min_rows = 50"),
    ],
)
def test_an_error_gives_no_python_advice(run, options, phrase):
    ROWS.assign(y=y * (groups == "a")).to_csv("rows.csv", index=False)
    _, err = run(f"{FIT} {options}", 2)
    assert phrase in err and not re.search(PYTHON, err)


def test_the_warnings_of_predict_and_compare_name_flags(run):
    warnings_of(run, TIED, "--tol 0")
    _, err = run("predict model.skops rows.csv --top 5", 2)
    assert "[[limit]]" in err and not re.search(PYTHON, err)
    TIED[:120].to_csv("rows.csv", index=False)
    options = "--tol 0 --methods plug-in --splits 1 --report report.html"
    _, err = run(f"compare rows.csv --target y --sensitive sex {options}")
    assert "in a fit --policy file" in err and not re.search(PYTHON, err)
    assert "in a fit --policy file" in Path("report.html").read_text("utf-8")
