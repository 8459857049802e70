"""Rules, frontiers, comparisons and audits as a notebook shows them."""

import pickle
import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import fairlearn_plugin as plugin
from fairlearn_plugin import Limit, NoHarm, Parity, PlugInClassifier, Rule
from tests.samples import jobs, people

MARKUP, MONEY = "<script>&", "$5-$10"
X, y, letters = people(1500)
groups = np.where(letters == "a", MARKUP, MONEY)
COLUMNS = pd.DataFrame({"<b>pay": groups, "age": np.where(X[:, 2] > 0, "old", "young")})
PRIVATE = {"groups": [MARKUP, MONEY], "tol": 0.05, "noise_seed": 0}
POLICY = [
    Parity("demographic_parity", tol=0.05, by="<b>pay"),
    Parity("equal_opportunity", tol=0.9, by="age", min_rows=5000),
    Limit("selection_rate", at_most=0.3),
    NoHarm("accuracy", margin=0.3),
]
OLD_RULE = Path(__file__).parents[1] / "stored" / "fixtures" / "rule-v1.json"


def fit(model=None, labels=y, sensitive=groups, strata=None, **settings):
    model = model or PlugInClassifier(LogisticRegression(), **settings)
    return model.fit(X, labels, sensitive_features=sensitive, control_features=strata)


FITS = {
    "parity": lambda: fit(constraints="equalized_odds", tol=0.02),
    "policy": lambda: fit(constraints=POLICY, sensitive=COLUMNS),
    "limit alone": lambda: fit(constraints=[Limit("selection_rate", at_most=0.3)]),
    "no constraint": lambda: fit(constraints=[]),
    "strata": lambda: fit(strata=np.where(X[:, 2] > 0, "<i>", "b"), tol=0.05),
    "many classes": lambda: fit(labels=np.char.add("<u>", jobs(1500)[1]), tol=0.05),
    "trade-off": lambda: fit(trade_off=0.5),
    "private": lambda: fit(plugin.PrivatePlugInClassifier(LogisticRegression(), **PRIVATE)),
    "whole rows": lambda: fit(
        plugin.RowPrivatePlugInClassifier(classes=[0, 1], domain=(-4, 4), **PRIVATE)
    ),
}


@cache
def fitted(name):
    return FITS[name]()


def parsed(shown):
    """It must be one well-formed element, with only plain tags, that MathJax leaves alone."""
    root = ElementTree.fromstring(shown._repr_html_().replace("&nbsp;", " "))
    assert set(root.get("class").split()) == {"tex2jax_ignore", "mathjax_ignore"}
    plain = {
        "div",
        "p",
        "strong",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "caption",
        "ul",
        "li",
    }
    assert {each.tag for each in root.iter()} <= plain
    assert not any("color" in each.get("style", "") for each in root.iter())
    return root


def text_of(shown):
    return " ".join(parsed(shown).itertext())


def tables_of(shown):
    cells = [
        [[cell.text or "" for cell in row] for row in table.iter("tr")]
        for table in parsed(shown).iter("table")
    ]
    return [pd.DataFrame(rows, columns=head) for head, *rows in cells]


def table_with(shown, column):
    (found,) = (table for table in tables_of(shown) if column in table)
    return found


def assert_shows(cells, values, digits=4):
    shown = pd.DataFrame(cells).replace("–", "nan").astype(float)
    np.testing.assert_allclose(shown, pd.DataFrame(values), atol=0.51 * 10**-digits)


@pytest.mark.parametrize("name", FITS)
def test_a_rule_shows_its_own_rates_and_objective(name):
    rule = fitted(name).rule_
    assert f"{rule.objective_value:.4f}" in text_of(rule)
    if rule.measured:
        shown = table_with(rule, rule.rates.columns[0])
        assert_shows(shown[rule.rates.columns], rule.rates)
        assert all(MARKUP in group or MONEY in group for group in shown["group"])


@pytest.mark.parametrize("name", FITS)
def test_a_rule_shows_no_figure_that_the_summary_does_not(name):
    """For a private fit, this is all that a reader may rely on having been released."""
    model, figure = fitted(name), r"\d+\.\d+%?|\d{2,}"
    shown = set(re.findall(figure, text_of(model.rule_)))
    assert shown and shown <= set(re.findall(figure, model.summary()))
    assert ("estimates alone" in text_of(model.rule_)) == ("estimates alone" in model.summary())


@pytest.mark.parametrize("name", FITS)
def test_a_rule_shows_the_words_that_it_prints(name):
    rule = fitted(name).rule_
    assert text_of(rule).split() == str(rule).split()


def test_a_rule_shows_who_gains_and_who_loses():
    rule = fitted("parity").rule_
    lines = [item.text for item in parsed(rule).iter("li")]
    assert [line.partition(":")[0] for line in lines] == [MONEY, MARKUP]
    shown = [[float(each) / 100 for each in re.findall(r"([\d.]+)%", line)] for line in lines]
    assert_shows(shown, rule.impact[["gain", "lose", "plain_selection_rate", "selection_rate"]], 3)
    rule = fitted("many classes").rule_
    assert all(
        f"{share:.1%} of {g}" in text_of(rule) for g, share in rule.impact["changed"].items()
    )


def test_a_policy_shows_each_constraint():
    rule = fitted("policy").rule_
    lines = [item.text for item in parsed(rule).iter("li")]
    for row in rule.checks_table.itertuples():
        (line,) = (line for line in lines if line.startswith(row.constraint))
        assert ("no group" if np.isnan(row.reached) else f"reached {row.reached:.4f}") in line
        assert ("It binds" in line) == row.binds and (
            row.price < 1e-6 or f"{row.price / 100:.2g}" in line
        )
        assert ("'old', 'young'" in line) == ("age" in row.constraint)
    for *_, before, after in rule.checks[0].by_group:
        assert f"{after:.4f}, against {before:.4f}" in text_of(rule)


def test_a_rule_saved_by_the_first_release_shows_its_rates():
    rule = Rule.from_json(OLD_RULE.read_text("utf-8"))
    (shown,) = tables_of(rule)
    assert_shows(shown[rule.rates.columns], rule.rates)


@pytest.mark.parametrize(
    ("model", "source"),
    [
        (PlugInClassifier(LogisticRegression()), "true groups and labels"),
        (plugin.PrivatePlugInClassifier(LogisticRegression(), **PRIVATE), "estimates alone"),
    ],
)
@pytest.mark.parametrize("sweep", ["tols", "min_ratios"])
def test_a_frontier_shows_its_table(model, source, sweep):
    frontier = plugin.fit_frontier(model, X, y, sensitive_features=groups, **{sweep: [0.1, 0.8]})
    (shown,) = tables_of(pickle.loads(pickle.dumps(frontier)))
    assert shown.columns.tolist() == frontier.table.columns.tolist()
    assert shown.pop("randomized").tolist() == list(map(str, frontier.table["randomized"]))
    assert_shows(shown, frontier.table[shown.columns])
    for said in (text_of(frontier), repr(frontier)):
        assert source in said and f"select({sweep[:-1]}=" in said
    assert shown["objective"][0] in repr(frontier)


def test_a_comparison_shows_each_method_and_why_one_did_not_run():
    methods = [(MARKUP, PlugInClassifier(LogisticRegression(), POLICY[:1])), "grid-search"]
    result = plugin.compare(
        X, y, sensitive_features=COLUMNS, constraints=POLICY[:3:2], methods=methods, n_splits=1
    )
    figures, checks = tables_of(result)
    assert figures["method"].tolist() == [MARKUP, "best constant"]
    assert_shows(figures[["accuracy", "gap"]][:1], result.table[["accuracy", "gap"]][:1], 3)
    assert checks["Verdict"].tolist() == result.checks["verdict"].tolist()
    assert result.table.loc["grid-search", "error"] in text_of(result)


def test_an_audit_shows_each_groups_rate():
    result = plugin.audit(y, sensitive_features=groups)
    checks, rates = tables_of(result)
    assert checks["Verdict"].tolist() == [result.verdict]
    assert rates["Group"].tolist() == [MONEY, MARKUP]
    assert_shows(rates["Rate"].str.removesuffix("%").astype(float) / 100, result.table["rate"], 3)


def test_a_rule_that_beats_the_plain_one_says_not_to_count_on_it():
    rule = fitted("parity").rule_
    for lead, is_said in [(-0.01, False), (0.001, False), (0.01, True)]:
        lucky = replace(rule, objective_value=rule.plain_value + lead)
        assert ("Do not count on that gain" in str(lucky)) == is_said
        assert ("Do not count on that gain" in text_of(lucky)) == is_said


def test_a_constraint_that_binds_for_free_is_given_no_price():
    rule = fitted("parity").rule_
    free = replace(rule, checks=(replace(rule.checks[0], price=4.4e-8),))
    assert "would gain nothing" in str(free) and "e-10" not in str(free)
    assert "would gain nothing" not in str(rule)
