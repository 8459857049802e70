"""The figures of a fit are those of the models that decide, or are declared unknown."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fairlearn_plugin import Parity, PlugInClassifier, PrivatePlugInClassifier
from fairlearn_plugin.benchmark.people import People
from fairlearn_plugin.postprocessing import PlugInOptimizer
from fairlearn_plugin.theory import Population
from tests.samples import people

pytestmark = pytest.mark.filterwarnings("ignore::fairlearn_plugin.FairnessWarning")


def test_a_booster_that_starts_from_another_model_is_cross_fitted():
    (X, y, groups), (new, truth, _) = people(3000), people(5000, seed=1)
    booster = GradientBoostingClassifier(init=RandomForestClassifier(10), n_estimators=5)
    model = PlugInClassifier(booster, tol=0.1, random_state=0).fit(X, y, sensitive_features=groups)
    assert model.rule_.objective_value == pytest.approx(model.score(new, truth), abs=0.04)


@pytest.mark.parametrize("prefit", [False, True])
def test_a_group_model_that_may_know_its_rows_by_heart_claims_nothing(data, prefit):
    X, y, groups = data
    model = PlugInClassifier(LogisticRegression().fit(X, y), tol=0.02, cv=None, prefit=prefit)
    assert model.fit(X, y, sensitive_features=groups).gap_interval_[1] < 0.1
    model.set_params(group_estimator=RandomForestClassifier(10))
    assert model.fit(X, y, sensitive_features=groups).gap_interval_ == (0, 1)
    assert model.checks_[["low", "high"]].isna().all(axis=None)


def test_without_lots_estimator_is_the_model_that_decides(data):
    X, y, groups = data
    model = PlugInClassifier(DecisionTreeClassifier(max_depth=4), aware=True, randomized=False)
    model.set_params(tol=0.1).fit(X, y, sensitive_features=groups)
    table = pd.DataFrame({"score": model.estimator_.predict_proba(X)[:, 1], "group": groups})
    table["decision"] = model.predict(X, sensitive_features=groups)
    assert (table.groupby(["score", "group"])["decision"].nunique() == 1).all()


def test_rare_positives_are_selected_as_by_threshold_optimizer():
    rng, n_rows = np.random.default_rng(0), 30_000
    groups = rng.integers(2, size=n_rows)
    y = (rng.random(n_rows) < np.where(groups, 0.003, 0.007)).astype(int)
    X = rng.normal(size=(n_rows, 2)) + np.c_[2.6 * y, groups]
    gains = []
    for kind in (PlugInOptimizer, ThresholdOptimizer):
        model = kind(estimator=LogisticRegression(), constraints="true_positive_rate_parity")
        model.fit(X, y, sensitive_features=groups)
        gains.append((2 * y - 1) @ model.predict(X, sensitive_features=groups, random_state=0))
    assert gains[0] > 0.5 * gains[1] > 0


def test_a_dict_is_a_row(data):
    X, y, groups = data
    table = pd.DataFrame(X).add_prefix("x").assign(job=np.where(X[:, 1] > 0, "cook", "nurse"))
    model = PlugInClassifier(tol=0.1).fit(table, y, sensitive_features=groups)
    expected, rows = model.decision_function(table[:5]), table[:5].to_dict("records")
    singly = [model.decision_function(dict(reversed(row.items()))).item() for row in rows]
    np.testing.assert_allclose(singly, expected)
    for many in (rows, table[:5].to_dict("list")):
        np.testing.assert_allclose(model.decision_function(many), expected)
    with pytest.raises(ValueError, match=r"lacks the columns \['job'\]") as caught:
        model.predict({name: rows[0][name] for name in table.columns[:-1]})
    assert f"{rows[0]['x0']:.9f}"[:6] not in str(caught.value)


def test_a_rare_group_is_constrained_though_one_split_tunes():
    population, rng = People((0.57, 0.4, 0.03)), np.random.default_rng(0)
    rows, tree = population.sample(4000, rng), DecisionTreeClassifier(max_depth=3)
    parity = Parity("demographic_parity", tol=0.05, min_rows=100)
    model = PlugInClassifier(tree, parity, randomized=False)
    model.fit(rows.X, rows.y, sensitive_features=rows.groups)
    counts = np.array(model.rule_.table)[:3].sum(axis=1)
    np.testing.assert_allclose(counts.sum(axis=1), np.bincount(rows.groups))
    assert np.ptp(counts[:, 1] / counts.sum(axis=1)) <= 0.05 + 1e-9
    # On about 40 rows a rate is uncertain by twice as much as on 120.
    assert not model.randomized_ and model.gap_interval_[1] - model.gap_ > 0.11


@pytest.mark.parametrize("seed", range(3))
def test_a_person_in_the_fit_is_not_refused_for_their_group(seed):
    rng = np.random.default_rng(seed)
    groups, X = rng.random(5000) < 0.06, rng.normal(size=(5000, 8))
    X[:, 0] += 0.8 * groups
    y = X[:, 0] + X[:, 1] + rng.normal(size=5000) > 0
    booster = HistGradientBoostingClassifier(max_iter=30).fit(X[1000:], y[1000:])
    X, y, groups = X[:1000], y[:1000], groups[:1000]
    model = PlugInClassifier(booster, prefit=True, randomized=False, tol=0.02)
    counts = np.array(model.fit(X, y, sensitive_features=groups).rule_.table)[1].sum(axis=0)
    assert model.predict(X[groups]).mean() == pytest.approx(counts[1] / counts.sum(), abs=0.13)


@pytest.mark.parametrize("wrap", [lambda model: model, FrozenEstimator])
def test_a_prefit_model_that_knows_the_rows_is_refused_or_claims_nothing(data, wrap):
    X, y, groups = data
    forest = wrap(RandomForestClassifier(20, random_state=0).fit(X, y))
    for options in ({}, {"confidence": 0.95}, {"confidence": 0.95, "cv": None}):
        model = PlugInClassifier(forest, "equalized_odds", prefit=True, tol=0.3, **options)
        with pytest.raises(ValueError, match="was fitted on these rows.*prefit=False"):
            model.fit(X, y, sensitive_features=groups)
    for model in (
        PlugInClassifier(forest, prefit=True, cv=None, aware=True),
        PlugInOptimizer(estimator=forest, prefit=True),
    ):
        assert model.fit(X, y, sensitive_features=groups).gap_interval_ == (0, 1)


@pytest.mark.parametrize("n_earlier", [2000, 20_000])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_prefit_model_that_is_merely_good_is_not_refused(noise, n_earlier):
    X, _, groups = people(n_earlier + 600)
    y = X[:, 0] * X[:, 1] + noise * X[:, 2] * X[:, 3] > 0
    forest = RandomForestClassifier(10, random_state=0).fit(X[600:], y[600:])
    model = PlugInClassifier(forest, prefit=True, aware=True, tol=0.1)
    assert model.fit(X[:600], y[:600], sensitive_features=groups[:600]).gap_interval_[1] < 0.3


@pytest.mark.filterwarnings("ignore::fairlearn_plugin.PrivacyWarning")
def test_a_private_group_model_survives_the_noise_among_many_dense_columns():
    X, y, groups = Population().sample(15_000, random_state=0)
    X = np.c_[X, np.random.default_rng(0).normal(size=(len(y), 320))]
    options = {"tol": 0.02, "groups": [0, 1], "noise_seed": 0, "prefit": True}
    outcome = LogisticRegression().fit(X[:5000], y[:5000])
    model = PrivatePlugInClassifier(outcome, "equal_opportunity", **options)
    model.fit(X[5000:], y[5000:], sensitive_features=groups[5000:])
    assert model.predict(X[y == 1]).mean() > 0.7 * outcome.predict(X[y == 1]).mean()
