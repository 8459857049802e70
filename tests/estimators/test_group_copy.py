"""The group model takes nothing that was meant for the outcome."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from fairlearn_plugin import PlugInClassifier
from fairlearn_plugin.estimators.group_copy import copy_for_groups
from tests.samples import people


class Oversampler(BaseEstimator):
    def fit_resample(self, X, y):
        return X, y


def booster(**settings):
    return LGBMClassifier(**{"n_estimators": 8, "verbose": -1, "n_jobs": 1, **settings})


def histograms(**settings):
    return HistGradientBoostingClassifier(**{"max_iter": 8, **settings})


def group_probabilities(estimator, n_groups, **fit_params):
    X, y, groups = people(900, n_groups)
    model = PlugInClassifier(estimator, randomized=True)
    return model.fit(X, y, sensitive_features=groups, **fit_params).estimate_probabilities(X)[1]


@pytest.mark.parametrize("n_groups", [2, 3])
@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (booster, {"scale_pos_weight": 5, "monotone_constraints": [-1, 1, 1, -1]}),
        (booster, {"is_unbalance": True, "objective": "binary", "metric": "auc"}),
        (histograms, {"monotonic_cst": [-1, 1, 1, -1], "early_stopping": True}),
        (GaussianNB, {"priors": [0.1, 0.9]}),
    ],
)
def test_settings_for_the_outcome_leave_the_groups_alone(make, settings, n_groups, capfd):
    found = group_probabilities(make_pipeline(StandardScaler(), make(**settings)), n_groups)
    expected = group_probabilities(make_pipeline(StandardScaler(), make()), n_groups)
    np.testing.assert_allclose(found, expected)
    assert "Fatal" not in "".join(capfd.readouterr())


@pytest.mark.filterwarnings("ignore:.*eval_set")
def test_early_stopping_on_the_outcomes_validation_rows():
    stopping = booster(n_estimators=2000, learning_rate=0.3, early_stopping_rounds=2, num_leaves=4)
    found = group_probabilities(stopping, 2, eval_set=[people(300, seed=1)[:2]])
    expected = group_probabilities(booster(n_estimators=100, num_leaves=4), 2)
    np.testing.assert_allclose(found, expected)


def test_binary_booster_given_for_many_groups_prints_nothing(capfd):
    X, y, groups = people(900, 3)
    model = PlugInClassifier(GaussianNB(), group_estimator=booster(objective="binary"))
    assert model.fit(X, y, sensitive_features=groups).gap_ <= 0.01 + 1e-9
    assert "Fatal" not in "".join(capfd.readouterr())


WEIGHTED, PLAIN = (
    LogisticRegression(max_iter=50, class_weight="balanced"),
    LogisticRegression(max_iter=50),
)


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (FixedThresholdClassifier(WEIGHTED, threshold=0.2, pos_label="yes"), PLAIN),
        (VotingClassifier([("a", WEIGHTED)]), VotingClassifier([("a", PLAIN)])),
        (
            Pipeline([("more", Oversampler()), ("model", WEIGHTED)]),
            Pipeline([("more", "passthrough"), ("model", PLAIN)]),
        ),
        (GridSearchCV(PLAIN, {"class_weight": [{"yes": 2}]}), PLAIN),
        (
            GridSearchCV(
                WEIGHTED,
                {"tol": [0.01], "class_weight": [{"yes": 2}]},
                scoring="f1",
                cv=GroupKFold(),
            ),
            GridSearchCV(PLAIN, [{"tol": [0.01]}], scoring="neg_log_loss"),
        ),
        (KNeighborsClassifier(metric="cosine"), KNeighborsClassifier(metric="cosine")),
    ],
)
def test_wrappers(estimator, expected):
    before = repr(estimator)
    assert repr(copy_for_groups(estimator)) == repr(expected)
    assert repr(estimator) == before
