from functools import partial

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, precision_score, recall_score
from sklearn.tree import DecisionTreeClassifier

from fairlearn_plugin import FairnessWarning, PlugInClassifier, make_fairness_scorer, metric_frame
from tests import oracles

RATES = {
    "selection_rate": metrics.selection_rate,
    "true_positive_rate": metrics.true_positive_rate,
    "false_positive_rate": metrics.false_positive_rate,
    "accuracy": accuracy_score,
}


@pytest.fixture
def mixture(data):
    X, y, groups = data
    return PlugInClassifier(DecisionTreeClassifier(max_depth=2), tol=0).fit(
        X, y, sensitive_features=groups
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("controlled", [False, True])
def test_default_metrics_equal_fairlearns(data, weighted, controlled):
    X, y, groups = data
    model = LogisticRegression().fit(X, y)
    weights = np.abs(X[:, 3]) if weighted else np.ones(len(y))
    columns = {"sensitive_features": pd.DataFrame({"sex": groups, "old": X[:, 2] > 0})}
    if controlled:
        columns["control_features"] = pd.Series(np.arange(len(y)) % 2, name="site")
    ours = metric_frame(model, X, y, sample_weight=weights if weighted else None, **columns)
    params = {name: {"sample_weight": weights} for name in RATES}
    theirs = metrics.MetricFrame(
        metrics=RATES, y_true=y, y_pred=model.predict(X), sample_params=params, **columns
    )
    pd.testing.assert_frame_equal(ours.by_group.drop(columns="count"), theirs.by_group)
    assert isinstance(ours, metrics.MetricFrame)
    assert ours.by_group["count"].sum() == pytest.approx(weights.sum())


@pytest.mark.parametrize("options", [{}, {"metrics": RATES}, {"n_boot": 3, "ci_quantiles": [0.5]}])
def test_a_mixture_is_judged_by_expected_decisions(data, mixture, options):
    X, y, groups = data
    expected = oracles.group_rates("equalized_odds", y, mixture.predict_proba(X)[:, 1], groups)
    found = metric_frame(mixture, X, y, sensitive_features=groups, **options).by_group
    np.testing.assert_allclose(found[["true_positive_rate", "false_positive_rate"]].T, expected)


def test_own_metrics_and_the_bootstrap_get_real_rows(data, mixture):
    X, y, groups = data
    counts = metric_frame(mixture, X, y, sensitive_features=groups, metrics=metrics.count)
    assert counts.by_group.to_dict() == pd.Series(groups).value_counts().to_dict()
    frame = metric_frame(
        mixture,
        X,
        y,
        sensitive_features=groups,
        n_boot=40,
        ci_quantiles=[0.025, 0.975],
        random_state=0,
    )
    low, high = (bound["accuracy"] for bound in frame.overall_ci)
    assert 0.015 < high - low < 0.06


def test_own_metrics_on_string_labels(data):
    X, y, groups = data
    named = np.where(y, "yes", "no")
    model = LogisticRegression().fit(X, named)
    own = {"precision": precision_score, "specificity": partial(recall_score, pos_label="no")}
    overall = metric_frame(model, X, named, sensitive_features=groups, metrics=own).overall
    assert overall["precision"] == precision_score(named, model.predict(X), pos_label="yes")
    assert overall["specificity"] == recall_score(named, model.predict(X), pos_label="no")


def test_missing_groups_and_unknown_labels(data, mixture):
    X, y, groups = data
    with pytest.warns(FairnessWarning, match="5 rows"):
        frame = metric_frame(mixture, X, y, sensitive_features=[None] * 5 + list(groups[5:]))
    assert frame.overall["count"] == pytest.approx(len(y) - 5)
    with pytest.raises(ValueError, match="label 2"):
        metric_frame(mixture, X, 2 * y, sensitive_features=groups)


def test_a_group_column_may_have_any_name(data, mixture):
    X, y, groups = data
    plain, clashing = (
        metric_frame(mixture, X, y, sensitive_features=pd.Series(groups, name=name))
        for name in ("sex", "y_pred")
    )
    np.testing.assert_array_equal(plain.by_group, clashing.by_group)


def test_scorer_matches_fairlearn(data):
    X, y, groups = data
    model = LogisticRegression().fit(X, y)
    expected = metrics.equalized_odds_difference(y, model.predict(X), sensitive_features=groups)
    assert make_fairness_scorer("equalized_odds")(
        model, X, y, sensitive_features=groups
    ) == pytest.approx(-expected)
