import numpy as np
import pytest
from fairlearn.reductions import DemographicParity
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairlearn_plugin import PlugInClassifier, make_fairness_scorer, metric_frame
from fairlearn_plugin.features.containers import count_rows
from fairlearn_plugin.postprocessing import PlugInOptimizer
from fairlearn_plugin.reductions import PlugInReduction
from tests import oracles

WEIGHTS = "a weighted row stays in one fold, while its copies are spread over all of them"
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": WEIGHTS,
    "check_sample_weight_equivalence_on_sparse_data": WEIGHTS,
}


class WithGroups(PlugInClassifier):
    """The checks pass no groups, so alternate rows stand for two."""

    def fit(self, X, y, sample_weight=None):
        groups = np.arange(count_rows(X)) % 2
        return super().fit(X, y, sensitive_features=groups, sample_weight=sample_weight)


@parametrize_with_checks(
    [WithGroups(LogisticRegression(), tol=0.2, randomized=False)],
    expected_failed_checks=lambda estimator: EXPECTED_FAILURES,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("scoring", [None, "roc_auc", "f1"])
@pytest.mark.parametrize(
    "model",
    [
        PlugInClassifier(make_pipeline(StandardScaler(), LogisticRegression())),
        PlugInReduction(LogisticRegression(), DemographicParity()),
        PlugInOptimizer(estimator=LogisticRegression(), aware=False),
    ],
    ids=lambda model: type(model).__name__,
)
def test_blind_cross_validation(data, model, scoring, routing):
    X, y, groups = data
    with config_context(enable_metadata_routing=routing):
        result = cross_validate(
            model, X, y, scoring=scoring, cv=2, params={"sensitive_features": groups}
        )
    assert is_classifier(model) and (result["test_score"] > 0.7).all()


@pytest.mark.parametrize("aware", [False, True])
def test_routed_search_over_a_pipeline(data, aware):
    X, y, groups = data
    pipeline = make_pipeline(StandardScaler(), PlugInClassifier(LogisticRegression(), aware=aware))
    grid, folds = {"pluginclassifier__tol": [0.01, 0.5]}, KFold(2)
    with config_context(enable_metadata_routing=True):
        fairest = GridSearchCV(
            pipeline, grid, scoring={"gap": make_fairness_scorer()}, refit="gap", cv=folds
        )
        fairest.fit(X, y, sensitive_features=groups)
        inside = PlugInClassifier(
            make_pipeline(StandardScaler(), LogisticRegression()), aware=aware
        )
        best = GridSearchCV(inside, {"tol": [0.01, 0.5]}, cv=folds).fit(
            X, y, sensitive_features=groups
        )
        train, test = next(folds.split(X))
        first = clone(fairest.best_estimator_).fit(
            X[train], y[train], sensitive_features=groups[train]
        )
        chance = first.predict_proba(X[test], sensitive_features=groups[test])[:, 1]
    assert [search.best_index_ for search in (fairest, best)] == [0, 1]
    gap = oracles.gap("demographic_parity", y[test], chance, groups[test])
    assert fairest.cv_results_["split0_test_gap"][0] == pytest.approx(-gap)
    assert (
        metric_frame(fairest, X, y, sensitive_features=groups).difference()["selection_rate"] < 0.04
    )


def test_pipeline_without_routing(data):
    X, y, groups = data
    pipeline = make_pipeline(StandardScaler(), PlugInClassifier(LogisticRegression()))
    assert pipeline.fit(X, y, pluginclassifier__sensitive_features=groups).score(X, y) > 0.75


def test_weights_reach_an_inner_pipeline_with_routing_on(data):
    X, y, groups = data
    model = PlugInClassifier(make_pipeline(StandardScaler(), LogisticRegression()))
    expected = clone(model).fit(X, y, sensitive_features=groups, sample_weight=1 + y).rule_
    with config_context(enable_metadata_routing=True):
        assert model.fit(X, y, sensitive_features=groups, sample_weight=1 + y).rule_ == expected


@pytest.mark.parametrize(
    ("aware", "scoring"), [(True, None), (True, "accuracy"), (False, make_fairness_scorer())]
)
def test_groups_that_cannot_arrive_are_explained(data, aware, scoring):
    X, y, groups = data
    model, params = (
        PlugInClassifier(LogisticRegression(), aware=aware),
        {"sensitive_features": groups},
    )
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        cross_validate(model, X, y, scoring=scoring, params=params, error_score="raise")
