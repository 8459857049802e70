"""cv="auto" skips the folds only for a model that cannot overfit the smallest group."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fairlearn_plugin import PlugInClassifier, PrivatePlugInClassifier
from fairlearn_plugin.fit.overfitting import explained_share
from tests.samples import people

X, Y, GROUPS = people(3000)
LINEAR = LogisticRegression()


def n_fits(model, rows=slice(None), **keywords):
    return model.fit(X[rows], Y[rows], sensitive_features=GROUPS[rows], **keywords)._n_model_fits


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (LINEAR, 1),
        (make_pipeline(StandardScaler(), LINEAR), 1),
        (HistGradientBoostingClassifier(max_iter=5, max_depth=2), 1),
        (HistGradientBoostingClassifier(max_iter=5, learning_rate=0.5), 4),
        (make_pipeline(PolynomialFeatures(6), StandardScaler(), LogisticRegression(tol=1)), 4),
        (make_pipeline(SelectKBest(k=2), LINEAR), 4),
        (DecisionTreeClassifier(), 4),
    ],
)
def test_the_model_decides(estimator, expected):
    assert n_fits(PlugInClassifier(estimator, aware=True)) == expected


def test_the_smallest_group_decides():
    model = PlugInClassifier(LINEAR, aware=True)
    assert n_fits(model, (GROUPS == "a") | (np.arange(3000) < 60)) == 4
    assert n_fits(model, np.arange(3000) % 60) == 4
    assert n_fits(model, sample_weight=np.where(np.arange(3000) < 30, 1000, 1)) == 4
    few_positives = (Y == 0) | (np.arange(3000) < 60)
    assert n_fits(model, few_positives) == 1
    assert n_fits(model.set_params(constraints="equal_opportunity"), few_positives) == 4


def test_the_two_models_are_judged_apart():
    assert n_fits(PlugInClassifier(LINEAR)) == 1 + 1
    assert n_fits(PlugInClassifier(LINEAR, group_estimator=GaussianNB())) == 1 + 3
    assert n_fits(PlugInClassifier(GaussianNB(), group_estimator=LINEAR)) == 4 + 1


def test_other_values_are_obeyed():
    assert n_fits(PlugInClassifier(LINEAR, cv=5)) == 6 + 5
    assert n_fits(PlugInClassifier(DecisionTreeClassifier(), cv=None)) == 1 + 1
    with pytest.raises(ValueError, match="cv must be 'auto', a number"):
        n_fits(PlugInClassifier(cv="3"))


def test_a_private_fit_judges_by_all_rows_since_it_may_not_count_a_group():
    model = PrivatePlugInClassifier(LINEAR, groups=["a", "b"], aware=True)
    assert n_fits(model, (GROUPS == "a") | (np.arange(3000) < 60)) == 1
    assert n_fits(model.set_params(estimator=DecisionTreeClassifier())) == 4


def test_a_deterministic_rule_runs_each_model_once(monkeypatch):
    model = PlugInClassifier(LINEAR, group_estimator=GaussianNB(), tol=0.05, randomized=False)
    model.fit(X, Y, sensitive_features=GROUPS)
    calls = []
    for kind in (LogisticRegression, GaussianNB):

        def counted(self, X, predict=kind.predict_proba):
            calls.append(type(self))
            return predict(self, X)

        monkeypatch.setattr(kind, "predict_proba", counted)
    model.predict(X[:1])
    assert calls == [LogisticRegression, GaussianNB]


def weak_signal(n_rows, seed):
    """Thirty columns that tell the outcome, and almost nothing more about the group."""
    rng = np.random.default_rng(seed)
    groups, X = rng.integers(2, size=n_rows), rng.normal(size=(n_rows, 30))
    X[:, 0] += 0.8 * groups
    return X, (rng.random(n_rows) < expit(2 * X[:, 0] - 0.8)).astype(int), groups


@pytest.mark.parametrize("group_estimator", [None, LINEAR], ids=["default", "given"])
def test_noise_in_a_small_group_model_does_not_fake_a_closed_gap(group_estimator):
    X_new, _, groups_new = weak_signal(100_000, seed=99)
    gaps = []
    for seed in range(4):
        X, y, groups = weak_signal(3000, seed)
        model = PlugInClassifier(LINEAR, group_estimator=group_estimator, tol=0.02, random_state=0)
        chance = model.fit(X, y, sensitive_features=groups).predict_proba(X_new)[:, 1]
        gaps.append(chance[groups_new == 1].mean() - chance[groups_new == 0].mean())
    assert np.mean(gaps) < 0.02 + 0.015


def test_the_explained_share_is_the_partial_r_squared():
    rng = np.random.default_rng(0)
    outcome, other, weights = rng.random((3, 500))
    cells = (rng.random(500) < (outcome + other) / 2).astype(int)
    proba = np.c_[2 - outcome - other, outcome + other] / 2

    def unexplained(*columns):
        design = np.column_stack([outcome, outcome**2, *columns])
        return 1 - LinearRegression().fit(design, cells, weights).score(design, cells, weights)

    expected = 1 - unexplained(other) / unexplained()
    assert explained_share(cells, proba, outcome, weights) == pytest.approx(expected)


def test_two_groups_that_look_alike_are_not_explained_by_a_third_that_does_not():
    rng = np.random.default_rng(0)
    cells, outcome, guess = rng.integers(3, size=3000), rng.random(3000), rng.random(3000)
    proba = np.c_[cells == 0, (cells > 0) * guess, (cells > 0) * (1 - guess)]
    assert explained_share(cells, proba, outcome, np.ones(3000)) < 0.01
    assert explained_share(cells, np.eye(3)[cells], outcome, np.ones(3000)) > 0.99


@pytest.mark.parametrize("group_estimator", [LINEAR, GaussianNB()])
def test_a_small_outcome_model_runs_once_whatever_the_group_model(group_estimator, monkeypatch):
    X, y, groups = people(8000)
    outcome = make_pipeline(StandardScaler(), LINEAR)
    model = PlugInClassifier(
        outcome, "equalized_odds", group_estimator=group_estimator, randomized=True, random_state=0
    )
    assert model.fit(X, y, sensitive_features=groups).rule_.randomized
    X_new, y_new, groups_new = people(100_000, seed=1)
    calls, transform = [], StandardScaler.transform
    monkeypatch.setattr(StandardScaler, "transform", lambda *a: calls.append(1) or transform(*a))
    chance = pd.Series(model.predict_proba(X_new)[:, 1])
    assert len(calls) == 1
    rates = chance.groupby([y_new, groups_new]).mean().unstack()
    assert (rates["a"] - rates["b"]).abs().max() < 0.01 + 0.03


def test_trees_are_judged_by_the_smallest_groups_own_event():
    rows = (GROUPS == "b") | (Y == 0) | (np.arange(3000) < 400)
    booster = HistGradientBoostingClassifier(max_iter=10, max_depth=2)
    for estimator, expected in [(LINEAR, 1), (booster, 4)]:
        model = PlugInClassifier(estimator, "equal_opportunity", aware=True)
        assert n_fits(model, rows) == expected
