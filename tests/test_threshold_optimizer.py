"""`PlugInOptimizer` means by each argument what `ThresholdOptimizer` means."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from fairlearn_plugin import PlugInClassifier, fit_rule
from fairlearn_plugin.postprocessing import PlugInOptimizer
from tests import oracles
from tests.samples import people

CRITERIA = ["demographic_parity", "true_positive_rate_parity", "equalized_odds"]


class FirstColumn(BaseEstimator):
    def fit(self, X, y):
        self.is_fitted_ = True
        return self

    def predict(self, X):
        return np.asarray(X)[:, 0]


def weak_group(seed, slope, n_rows=1000):
    """A tenth of the rows, in whom the score has this slope."""
    rng = np.random.default_rng(seed)
    score, groups = rng.normal(size=n_rows), (rng.random(n_rows) < 0.1).astype(int)
    y = rng.random(n_rows) < expit(np.where(groups, slope, 2) * score)
    return score[:, None], y.astype(int), groups


def chances_by_score(model):
    """A row for each group."""
    scores = np.linspace(-4, 4, 201)[:, None]
    return np.array(
        [model.predict_proba(scores, sensitive_features=[g] * 201)[:, 1] for g in (0, 1)]
    )


@pytest.mark.parametrize("constraints", CRITERIA)
@pytest.mark.parametrize("make", [PlugInOptimizer, PlugInClassifier])
def test_a_higher_score_never_lowers_the_chance(make, constraints):
    for seed in range(8):
        X, y, groups = weak_group(seed, 0.0)
        model = make(
            estimator=FirstColumn().fit(X, y), constraints=constraints, aware=True, prefit=True
        )
        model.fit(X, y, sensitive_features=groups)
        assert np.diff(chances_by_score(model)).min() > -1e-9, seed


@pytest.mark.parametrize(
    ("seed", "policy"), [(0, ["equalized_odds"]), (1, ["equal_opportunity", "demographic_parity"])]
)
def test_no_bound_is_met_by_selecting_from_the_bottom(seed, policy):
    rng, grid = np.random.default_rng(seed), np.linspace(0.01, 0.99, 99)
    groups = (rng.random(1000) < 0.5) * 1
    risks = expit(0.3 * (rng.normal(size=1000) + 2 * groups - 1))
    y, members = rng.random(1000) < risks, np.eye(2)[groups]
    rule = fit_rule(risks, members, y, sensitive_features=groups, constraints=policy, tol=0)
    for group in np.eye(2):
        assert np.diff(rule.decision_probability(grid, np.tile(group, (99, 1)))).min() > -1e-9


@pytest.mark.parametrize("constraints", CRITERIA)
@pytest.mark.parametrize("flip", [False, True])
def test_flip_reaches_what_fairlearn_reaches(flip, constraints):
    X, y, groups = weak_group(0, -2.0, 3000)
    options = {"estimator": FirstColumn().fit(X, y), "constraints": constraints, "prefit": True}
    ours, theirs = (
        make(**options, flip=flip).fit(X, y, sensitive_features=groups)
        for make in (PlugInOptimizer, ThresholdOptimizer)
    )
    errors = [
        np.abs(y - m._pmf_predict(X, sensitive_features=groups)[:, 1]) for m in (ours, theirs)
    ]
    assert errors[0].mean() == pytest.approx(errors[1].mean(), abs=0.004)
    assert (np.diff(chances_by_score(ours)[1]).min() < -1e-9) == flip


def test_clear_evidence_reverses_a_group_of_the_plain_classifier():
    X, y, groups = weak_group(0, -2.0, 3000)
    model = PlugInClassifier(FirstColumn().fit(X, y), aware=True, prefit=True)
    lowest, *_, highest = chances_by_score(model.fit(X, y, sensitive_features=groups))[1]
    assert (lowest, highest) == (1, 0)


def rebuilt(thresholder, scores, keys):
    """The formula in fairlearn's documentation."""
    chance = np.zeros(len(scores))
    for key, entry in thresholder.interpolation_dict.items():
        mixed = entry.p0 * entry.operation0(scores) + entry.p1 * entry.operation1(scores)
        ignored = entry.get("p_ignore", 0)
        mixed = ignored * entry.get("prediction_constant", 0) + (1 - ignored) * mixed
        chance[keys == key] = mixed[keys == key]
    return chance


@pytest.mark.parametrize("constraints", [*CRITERIA, "false_positive_rate_parity"])
@pytest.mark.parametrize(("estimator", "n_groups"), [(LogisticRegression(), 2), (LinearSVC(), 4)])
def test_the_thresholds_are_on_the_models_own_scale(estimator, n_groups, constraints):
    X, y, groups = people(800, n_groups)
    model = PlugInOptimizer(estimator=estimator, constraints=constraints, cv=None, flip=True)
    thresholder = model.fit(X, y, sensitive_features=groups).interpolated_thresholder_
    X, _, groups = people(3000, n_groups, seed=1)
    own = thresholder.estimator_
    scores = own.predict_proba(X)[:, 1] if n_groups == 2 else own.decision_function(X)
    expected = model._pmf_predict(X, sensitive_features=groups)[:, 1]
    np.testing.assert_allclose(rebuilt(thresholder, scores, groups), expected, atol=1e-9)
    entries = pickle.loads(pickle.dumps(thresholder)).interpolation_dict
    assert '"operation0": "[>' in json.dumps(entries, default=str)


def test_the_thresholds_have_fairlearns_keys_and_values():
    X, y, groups = people(3000)
    columns = pd.DataFrame({"sex": groups, "band": np.where(X[:, 2] > 0, "high", "low")})
    ours, theirs = (
        make(estimator=LogisticRegression().fit(X, y), prefit=True)
        .fit(X, y, sensitive_features=columns)
        .interpolated_thresholder_.interpolation_dict
        for make in (PlugInOptimizer, ThresholdOptimizer)
    )
    assert ours.keys() == theirs.keys()
    for key, entry in theirs.items():
        assert ours[key].keys() == entry.keys() and ours[key].operation0.operator == ">"
        middle = entry.p0 * entry.operation0.threshold + entry.p1 * entry.operation1.threshold
        assert ours[key].operation0.threshold == pytest.approx(middle, abs=0.1)


def test_a_blind_rule_has_no_thresholds(data):
    X, y, groups = data
    blind = PlugInOptimizer(estimator=LogisticRegression(), aware=False, tol=0.1)
    with pytest.raises(AttributeError, match="unless its rule is aware"):
        _ = blind.fit(X, y, sensitive_features=groups).interpolated_thresholder_


class StoredScores(BaseEstimator):
    def __init__(self, scores):
        self.scores = scores

    def fit(self, X, y):
        self.scores_ = self.scores
        return self

    def predict(self, X):
        return self.scores_


@pytest.mark.parametrize("options", [{"prefit": True}, {"cv": None}])
def test_stored_scores_work(data, options):
    X, y, groups = data
    model = PlugInOptimizer(estimator=StoredScores(X[:, 1]).fit(X, y), **options)
    chance = model.fit(X, y, sensitive_features=groups)._pmf_predict(X, sensitive_features=groups)
    assert oracles.gap("demographic_parity", y, chance[:, 1], groups) < 1e-8
    assert np.abs(y - chance[:, 1]).mean() < 0.3


@pytest.mark.parametrize("prefit", [False, True])
def test_weights_are_for_the_model_alone(prefit):
    X, y, groups = people(6000)
    y = (np.random.default_rng(0).random(6000) < expit(X[:, 0] + 2 * X[:, 1] - 3)).astype(int)
    weights = np.where(y, 1 / y.mean(), 1 / (1 - y.mean())) / 2
    ours, theirs = (
        make(estimator=LogisticRegression().fit(X, y), prefit=prefit).fit(
            X, y, sensitive_features=groups, sample_weight=weights
        )
        for make in (PlugInOptimizer, ThresholdOptimizer)
    )
    np.testing.assert_allclose(ours.estimator_.coef_, theirs.estimator_.coef_)
    chances = [m._pmf_predict(X, sensitive_features=groups)[:, 1] for m in (ours, theirs)]
    assert chances[0].mean() == pytest.approx(chances[1].mean(), abs=0.01)
    assert oracles.gap("demographic_parity", y, chances[0], groups) < 0.003
    assert "Weighted" not in ours.summary()


def test_weights_that_nothing_takes_are_refused(data):
    X, y, groups = data
    model = PlugInOptimizer(estimator=make_pipeline(StandardScaler(), KNeighborsClassifier()))
    with pytest.raises(ValueError, match="for the estimator alone"):
        model.fit(X, y, sensitive_features=groups, sample_weight=1 + y)


def test_weighted_rates_are_called_so(data):
    X, y, groups = data
    model = PlugInClassifier(LogisticRegression())
    model.fit(X, y, sensitive_features=groups, sample_weight=1 + y)
    assert "Weighted rates on the tuning rows" in model.summary()
