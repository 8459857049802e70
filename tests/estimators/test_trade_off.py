"""The paper's Algorithm 1, against its formulas and against every rule on a small domain."""

import itertools

import numpy as np
import pytest
from fairlearn.reductions import DemographicParity, ErrorRate
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from fairlearn_plugin import PlugInClassifier

BOTH = ["demographic_parity", "equal_opportunity"]


class Lookup(ClassifierMixin, BaseEstimator):
    """The exact frequencies of a one-column discrete X."""

    def fit(self, X, y):
        self.classes_ = np.arange(2)
        self.means_ = np.bincount(X[:, 0], y) / np.bincount(X[:, 0])
        return self

    def predict_proba(self, X):
        return np.c_[1 - self.means_, self.means_][X[:, 0]]


@pytest.mark.parametrize("aware", [False, True])
@pytest.mark.parametrize("constraints", BOTH)
@pytest.mark.parametrize("group_cost", [0.3, None])
def test_decision_function_is_the_formula(data, constraints, aware, group_cost):
    X, y, groups = data
    event = y == 1 if constraints == "equal_opportunity" else y >= 0
    outcome, group = (
        LogisticRegression().fit(X, y),
        LogisticRegression().fit(X[event], groups[event]),
    )
    model = PlugInClassifier(
        FrozenEstimator(outcome),
        constraints,
        objective=ErrorRate(costs={"fp": 2, "fn": 3}),
        trade_off=0.7,
        group_cost=group_cost,
        aware=aware,
        group_estimator=FrozenEstimator(group),
    ).fit(X, y, sensitive_features=groups)
    eta = outcome.predict_proba(X)[:, 1]
    tilt = groups == "b" if aware else group.predict_proba(X)[:, 1]
    tilt = 0.7 * (tilt - (group_cost or np.mean(groups[event] == "b")))
    expected = eta - 0.4 - tilt if event.all() else (1 - tilt / y.mean()) * eta - 0.4
    found = model.decision_function(X, sensitive_features=groups)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(model.predict(X, sensitive_features=groups), expected > 0)


def risk(truth, decisions, cost):
    return np.mean(cost * (1 - truth) * decisions + (1 - cost) * truth * (1 - decisions))


@pytest.mark.parametrize("aware", [False, True])
@pytest.mark.parametrize("constraints", BOTH)
@pytest.mark.parametrize("trade_off", [-1.5, 0.4, 2.0])
@pytest.mark.parametrize("seed", range(3))
def test_no_rule_has_less_risk(constraints, aware, trade_off, seed):
    cells = np.array(list(itertools.product(range(4), (0, 1), (0, 1))))
    x, y, a = np.repeat(cells, np.random.default_rng(seed).integers(1, 30, len(cells)), axis=0).T
    event = y == 1 if constraints == "equal_opportunity" else y >= 0

    def total_risk(decisions):
        return risk(y, decisions, 0.5) - trade_off * risk(a[event], decisions[event], 0.4)

    model = PlugInClassifier(
        Lookup(), constraints, trade_off=trade_off, group_cost=0.4, aware=aware
    )
    found = model.fit(x[:, None], y, sensitive_features=a).predict(x[:, None], sensitive_features=a)
    seen = 2 * x + a if aware else x
    rules = np.array(list(itertools.product((0, 1), repeat=seen.max() + 1)))
    assert total_risk(found) == pytest.approx(min(total_risk(rule[seen]) for rule in rules))


def test_ties_take_the_tie_probability():
    x, y, a = np.repeat([0, 1], 4), np.array([0, 1, 0, 1, 1, 1, 1, 0]), np.tile([0, 0, 1, 1], 2)
    model = PlugInClassifier(Lookup(), trade_off=0.3, tie_probability=0.25)
    model.fit(x[:, None], y, sensitive_features=a)
    assert model.predict_proba(np.array([[0], [1]]))[:, 1].tolist() == [0.25, 1]
    assert model.randomized_ and model.tol_ is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tol": 0.1}, "cannot go with a bound"),
        ({"constraints": DemographicParity()}, "cannot go with a bound"),
        ({"constraints": "equalized_odds"}, "trade_off covers"),
        ({"estimator": LinearSVC()}, "needs predict_proba"),
        ({"trade_off": np.inf}, "trade_off"),
        ({"trade_off": None, "group_cost": 0.5}, "only with trade_off"),
    ],
)
def test_refusals(data, options, message):
    X, y, groups = data
    with pytest.raises(ValueError, match=message):
        PlugInClassifier(**{"trade_off": 1, **options}).fit(X, y, sensitive_features=groups)


def test_two_groups_only(data):
    X, y, _ = data
    with pytest.raises(ValueError, match="two groups"):
        PlugInClassifier(trade_off=1).fit(X, y, sensitive_features=np.arange(len(y)) % 3)
