"""cv="auto" skips the folds only for a model that cannot overfit the smallest group."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fairlearn_plugin import PlugInClassifier, PrivatePlugInClassifier
from tests.samples import people

X, Y, GROUPS = people(3000)
LINEAR = LogisticRegression()


def n_fits(model, rows=slice(None), **keywords):
    evidence = model.learn_and_score(X[rows], Y[rows], sensitive_features=GROUPS[rows], **keywords)
    return evidence.n_model_fits


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (LINEAR, 1),
        (make_pipeline(StandardScaler(), LINEAR), 1),
        (HistGradientBoostingClassifier(max_iter=5, max_depth=2), 1),
        (HistGradientBoostingClassifier(max_iter=5, learning_rate=0.5), 3),
        (make_pipeline(PolynomialFeatures(6), StandardScaler(), LogisticRegression(tol=1)), 4),
        (make_pipeline(SelectKBest(k=2), LINEAR), 4),
        (DecisionTreeClassifier(), 4),
    ],
)
def test_the_model_decides(estimator, expected):
    assert n_fits(PlugInClassifier(estimator, aware=True)) == expected


def test_the_smallest_group_decides():
    model = PlugInClassifier(LINEAR, aware=True)
    assert n_fits(model, (GROUPS == "a") | (np.arange(3000) < 500)) == 4
    assert n_fits(model, np.arange(3000) % 1000) == 4
    assert n_fits(model, sample_weight=np.where(np.arange(3000) < 300, 100, 1)) == 4
    assert n_fits(model.set_params(constraints="equal_opportunity")) == 4


def test_the_two_models_are_judged_apart():
    assert n_fits(PlugInClassifier(LINEAR)) == 1 + 1
    assert n_fits(PlugInClassifier(LINEAR, group_estimator=GaussianNB())) == 1 + 4
    assert n_fits(PlugInClassifier(GaussianNB(), group_estimator=LINEAR)) == 4 + 1


def test_other_values_are_obeyed():
    assert n_fits(PlugInClassifier(LINEAR, cv=5)) == 6 + 6
    assert n_fits(PlugInClassifier(DecisionTreeClassifier(), cv=None)) == 1 + 1
    with pytest.raises(ValueError, match="cv must be 'auto', a number"):
        n_fits(PlugInClassifier(cv="3"))


def test_a_private_fit_always_cross_fits():
    assert n_fits(PrivatePlugInClassifier(LINEAR, groups=["a", "b"], aware=True)) == 4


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
