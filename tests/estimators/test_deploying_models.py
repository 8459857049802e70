"""A rule that was tuned on the fold models must hold for the models that it predicts with."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fairlearn_plugin import Limit, PlugInClassifier, PrivatePlugInClassifier
from fairlearn_plugin.datasets import load_adult
from fairlearn_plugin.preprocessing import TableEncoder
from tests import oracles
from tests.samples import jobs, people

# A penalty weighs less on more rows, so this model's refit is bolder than its folds' models.
PENALTY = {"alpha": 1e4} if "alpha" in LogisticRegression().get_params() else {"C": 1e-4}
PENALISED = LogisticRegression(**PENALTY)


@pytest.fixture(scope="module")
def adult():
    data = load_adult()
    X = TableEncoder().fit_transform(data.X).toarray()
    y = np.unique(data.y, return_inverse=True)[1]
    parts = X, y, data.sensitive_features.to_numpy().ravel()
    return [part[:12_000] for part in parts], [part[12_000:] for part in parts]


def chance_on_new_rows(model, adult):
    (X, y, sex), (X_new, _, sex_new) = adult
    model.fit(X, y, sensitive_features=sex)
    return model.predict_proba(X_new, sensitive_features=sex_new)[:, 1]


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (DecisionTreeClassifier(max_depth=3, random_state=0), {}),
        *[
            (RandomForestClassifier(30, max_depth=2, random_state=seed), {"aware": True})
            for seed in range(3)
        ],
        (PENALISED, {}),
        (PENALISED, {"aware": True}),
        (PENALISED, {"aware": True, "randomized": False}),
        (HistGradientBoostingClassifier(max_iter=15, l2_regularization=1000), {}),
    ],
)
def test_the_bound_holds_where_a_refit_scores_differently(adult, estimator, options):
    model = PlugInClassifier(estimator, tol=0.02, cv=3, **options)
    _, y, sex = adult[1]
    # The sampling errors of the two sets of rows come to about 0.008.
    assert oracles.gap("demographic_parity", y, chance_on_new_rows(model, adult), sex) < 0.04


def test_a_private_bound_holds_too(adult):
    _, y, sex = adult[1]
    model = PrivatePlugInClassifier(PENALISED, tol=0.02, groups=[*np.unique(sex)], noise_seed=0)
    assert oracles.gap("demographic_parity", y, chance_on_new_rows(model, adult), sex) < 0.04


def test_a_limit_holds_too(adult):
    model = PlugInClassifier(PENALISED, [Limit("selection_rate", at_most=0.1)], cv=3)
    assert chance_on_new_rows(model, adult).mean() == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize("sample", [people, jobs])
def test_a_small_model_decides_itself_unless_folds_are_asked_for(sample):
    X, y, groups = sample(3000)
    model = PlugInClassifier(LogisticRegression(), tol=0.1, aware=True)
    assert not model.fit(X, y, sensitive_features=groups).randomized_
    assert model.set_params(cv=3).fit(X, y, sensitive_features=groups).randomized_
    assert "one of the 3 folds" in model.summary()


@pytest.mark.parametrize(("rate", "is_refit"), [(0.3, True), (0.02, False)])
def test_a_booster_with_many_rows_keeps_its_refit_once_it_has_converged(rate, is_refit):
    X, y, groups = people(21_000)
    booster = HistGradientBoostingClassifier(
        learning_rate=rate, max_iter=25, max_leaf_nodes=1000, max_depth=None, min_samples_leaf=400
    )
    model = PlugInClassifier(booster.set_params(early_stopping=False), tol=0.1, aware=True)
    assert model.fit(X, y, sensitive_features=groups).randomized_ != is_refit
    assert model._n_model_fits == (1 + 2 if is_refit else 1 + 2 + 3)
