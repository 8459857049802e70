"""A rule that meets its bound and still misleads draws a warning."""

import re
import warnings

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fairlearn_plugin import FairnessWarning, Limit, Parity, PlugInClassifier, Profit, fit_rule
from tests import oracles
from tests.samples import people, scored_rows


def warnings_of(call, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call(*arguments, **options)
    return result, " ".join(str(each.message) for each in caught)


def test_ratio_on_a_harm_asks_which_decision_is_the_benefit():
    rng = np.random.default_rng(0)
    groups = rng.integers(2, size=4000)
    X = np.c_[groups + 0.3 * rng.normal(size=4000), rng.normal(size=4000)]
    default = (rng.random(4000) < expit(X @ [2, 2] + 0.5)).astype(int)
    model = PlugInClassifier(LogisticRegression(), min_ratio=0.8)
    with pytest.warns(FairnessWarning, match="Which decision is the benefit.*pos_label"):
        model.fit(X, default, sensitive_features=groups)
    approved = oracles.group_rates("demographic_parity", default, 1 - model.predict(X), groups)
    shown = float(re.search(r"([\d.]+) for the other decision", model.summary())[1])
    assert shown == pytest.approx(approved.min() / approved.max(), abs=0.03) and shown < 0.7
    _, said = warnings_of(model.set_params(pos_label=1).fit, X, default, sensitive_features=groups)
    assert "benefit" not in said


def test_lots_are_announced_with_their_share():
    X, y, groups = people(3000)
    model = PlugInClassifier(DecisionTreeClassifier(max_depth=2), tol=0, aware=True, cv=None)
    _, said = warnings_of(model.fit, X, y, sensitive_features=groups)
    X, _, groups = people(20_000, seed=1)
    chance = model.predict_proba(X, sensitive_features=groups)[:, 1]
    share = float(re.search(r"draws lots for ([\d.]+)%", said)[1]) / 100
    assert share == pytest.approx(np.mean((chance > 0) & (chance < 1)), abs=0.03)
    assert "randomized=False" in said and "OneVsRestClassifier" in said


@pytest.mark.parametrize(("levels", "warns"), [(None, False), (6, True)])
def test_a_few_lots_are_not_worth_a_warning(levels, warns):
    scores, by_label, y, groups = scored_rows(1, 6000, 2, levels)
    options = {"sensitive_features": groups, "tol": 0, "randomized": True}
    rule, said = warnings_of(fit_rule, scores, by_label, y, **options)
    assert rule.randomized and ("draws lots" in said) == warns


@pytest.mark.parametrize("aware", [False, True])
def test_levelling_down(aware):
    """With no clue to the group, only lower recall for all narrows the gap."""
    rng = np.random.default_rng(0)
    groups = (rng.random(8000) < 0.7).astype(int)
    scores = expit(1.2 * rng.normal(size=8000) + 0.6 * groups - 1.6)
    y = (rng.random(8000) < scores).astype(int)
    proba = np.eye(2)[groups] if aware else np.tile([0.3, 0.7], (8000, 1))
    options = {"sensitive_features": groups, "constraints": "equal_opportunity", "tol": 0.02}
    rule, said = warnings_of(fit_rule, scores, proba, y, **options)
    before, after = (
        oracles.group_rates("equal_opportunity", y, chance, groups)[0, 0]
        for chance in (scores > 0.5, rule.decision_probability(scores, proba))
    )
    assert (after < before - 0.02) == (not aware)
    assert (f"from {before:.2f} without the bound to {after:.2f}" in said) == (not aware)


@pytest.mark.parametrize(("least", "loses"), [(0.01, False), (0.9, True)])
def test_a_policy_that_loses_money_says_so(least, loses):
    scores, _, y, groups = scored_rows(0, 2000, 2)
    options = {"constraints": Limit("selection_rate", at_least=least), "objective": Profit(1, 3)}
    rule, said = warnings_of(fit_rule, scores, None, y, sensitive_features=groups, **options)
    earned = rule.decision_probability(scores, None) @ np.where(y, 1, -3)
    assert ("loses money" in said) == (earned < 0) == loses


def test_a_summary_compares_only_what_differs():
    scores, by_label, y, groups = scored_rows(0, 1000, 2)

    def text(*policy):
        return str(fit_rule(scores, by_label, y, sensitive_features=groups, constraints=policy))

    budget, parity = Limit("selection_rate", at_most=0.2), Parity("equal_opportunity", tol=0.1)
    assert "against" not in text() and "limits alone" not in text(budget)
    assert "limits alone" in (both := text(budget, parity)) and "Gap between" in both
    assert "Gap between" not in text(parity, Parity("demographic_parity", min_ratio=0.8))
