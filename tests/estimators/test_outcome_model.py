"""Models that keep only part of scikit-learn's contract."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fairlearn.reductions import DemographicParity
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairlearn_plugin import PlugInClassifier, fit_frontier
from fairlearn_plugin.reductions import PlugInReduction

NAMES = ["tenure", "yearly income", "age", "hours"]


class GivesRisks:
    def fit(self, X, y):
        self.model = LogisticRegression().fit(X, y)
        self.classes_ = self.model.classes_
        return self

    def predict(self, X):
        return self.model.predict_proba(X)[:, 1]


class NeedsWeights(LogisticRegression):
    def fit(self, X, y, sample_weight):
        return super().fit(X, y, sample_weight / sample_weight.mean())


class NeedsKeyword(LogisticRegression):
    def fit(self, X, y, **keywords):
        return super().fit(X, y, keywords["sample_weight"])


class ByPosition(LogisticRegression):
    def fit(self, X, y):
        return super().fit(np.asarray(X), y)

    def predict_proba(self, X):
        return super().predict_proba(np.asarray(X))


class Stored:
    def __init__(self, scores, cut):
        self.scores, self.cut = scores, cut

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.scores[: len(X)] if self.cut else self.scores


def booster():
    return LGBMClassifier(n_estimators=8, verbose=-1, n_jobs=1)


@pytest.mark.parametrize("prefit", [False, True])
@pytest.mark.parametrize("labels", [[0, 1], [1, 2], ["no", "yes"]])
def test_output_that_is_not_a_label_is_a_score(data, labels, prefit):
    X, y, groups = data
    y = np.array(labels)[y]
    model = PlugInClassifier(GivesRisks().fit(X, y), prefit=prefit)
    assert model.fit(X, y, sensitive_features=groups).score(X, y) > 0.75


@pytest.mark.parametrize(
    "learner", [NeedsWeights(), make_pipeline(StandardScaler(), NeedsWeights()), NeedsKeyword()]
)
def test_learner_that_requires_weights(data, learner):
    X, y, groups = data
    model = PlugInReduction(learner, DemographicParity())
    assert model.fit(X, y, sensitive_features=groups).score(X, y) > 0.75


@pytest.mark.parametrize("method", ["predict_proba", "decision_function", "predict"])
@pytest.mark.parametrize("coding", [[-1, 1], [1, 2], ["no", "yes"]])
def test_another_coding_of_the_labels(data, coding, method):
    X, y, groups = data
    same, other = (
        PlugInClassifier(LogisticRegression().fit(X, labels), prefit=True, predict_method=method)
        .fit(X, y, sensitive_features=groups)
        .predict_proba(X)
        for labels in (y, np.array(coding)[y])
    )
    np.testing.assert_allclose(other, same)


@pytest.mark.parametrize("cut", [False, True])
@pytest.mark.parametrize(
    "options", [{"prefit": True}, {"prefit": True, "aware": True}, {"cv": None}]
)
def test_stored_scores_belong_in_fit_rule(data, options, cut):
    X, y, groups = data
    with pytest.raises(ValueError, match="fit_rule"):
        PlugInClassifier(Stored(X[:, 1], cut), **options).fit(X, y, sensitive_features=groups)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("estimator", [booster(), ByPosition(), None], ids=str)
def test_columns_are_matched_by_name(data, estimator, container):
    X, y, groups = data
    X = pd.DataFrame(X, columns=NAMES)
    model = PlugInClassifier(estimator).fit(container(X), y, sensitive_features=groups)
    expected = model.predict_proba(container(X))
    np.testing.assert_array_equal(model.predict_proba(container(X[NAMES[::-1]])), expected)
    for changed, message in [
        (X.drop(columns="age"), r"lacks the columns \['age'\]"),
        (X.assign(town=1), r"has the columns \['town'\]"),
        (X.rename(columns={"age": "years"}), "lacks.*'age'.*has.*'years'"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(container(changed))


def test_frontier_and_prefit_model_match_columns(data):
    X, y, groups = data
    X, given = pd.DataFrame(X, columns=NAMES), {"sensitive_features": groups}
    model = PlugInClassifier(booster().fit(X[NAMES[::-1]], y), prefit=True)
    frontier = fit_frontier(model, X, y, tols=[0.05], **given)
    expected = frontier.evaluate(X, y, **given)
    pd.testing.assert_frame_equal(frontier.evaluate(X[sorted(NAMES)], y, **given), expected)
    assert expected["accuracy"][0] > 0.75


def test_model_that_picks_its_own_columns_needs_no_others(data):
    X, y, groups = data
    X = pd.DataFrame(X, columns=NAMES)
    picker = make_column_transformer((StandardScaler(), NAMES))
    model = PlugInClassifier(make_pipeline(picker, LogisticRegression()))
    expected = model.fit(X.assign(sex=groups), y, sensitive_features=groups).predict_proba(X)
    for same in (X.assign(sex=groups), X.assign(town=1), X.assign(town=1, sex=groups)):
        np.testing.assert_array_equal(model.predict_proba(same), expected)
