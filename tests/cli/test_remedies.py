"""The warnings of `fit` offer its own flags, and no Python."""

import html
import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.samples import people

pytestmark = pytest.mark.filterwarnings("always::fairlearn_plugin.FairnessWarning")

X, y, groups = people(600)
ROWS = pd.DataFrame(X, columns=list("abcd")).assign(sex=groups, y=y)
FIT = "fit rows.csv --target y --sensitive sex --out model.skops"
PYTHON = r"\w=\w|pos_label|random_state|predict_proba|NoHarm|Parity\(\.|(?<!-)epsilon|'balanced"
CASES = {
    "--key": (ROWS[["a", "sex", "y"]].round(), "--tol 0"),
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
    table, keys = re.search(r"add a (\[\[no_harm\]\]) with (.*) to a --policy file", said).groups()
    remedy = "\n".join([table, *keys.split(" and ")])
    assert tomllib.loads(remedy) == {"no_harm": [{"metric": "accuracy", **tomllib.loads(by)}]}
    assert keys in html.unescape(Path("card.html").read_text("utf-8"))
