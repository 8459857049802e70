"""The group model sees what the fitted model sees, and takes nothing meant for the outcome."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from fairlearn_plugin import PlugInClassifier, PrivatePlugInClassifier
from tests.samples import people, raw_frame

X, y, groups = people(900)
# The last column tells the group and says nothing more about the outcome.
WIDER = np.c_[X[:, :3], (groups == "a") + np.random.default_rng(1).normal(0, 0.3, 900)]


def booster(**settings):
    return LGBMClassifier(**{"n_estimators": 8, "verbose": -1, "n_jobs": 1, **settings})


def histograms(**settings):
    return HistGradientBoostingClassifier(**{"max_iter": 8, **settings})


class FirstThree(BaseEstimator):
    def fit(self, X, y):
        self.model_ = LogisticRegression().fit(self.read(X), y)
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(self.read(X))

    def read(self, X):
        return (X.toarray() if sparse.issparse(X) else np.asarray(X, dtype=float))[:, :3]


def changed_by_last_column(model, convert=np.asarray):
    one, other = (
        model.decision_function(convert(np.c_[WIDER[:, :3], [value] * 900])) for value in (0, 1)
    )
    return np.abs(one - other).max() > 0


def best_two():
    return make_pipeline(SelectKBest(k=2), LogisticRegression())


@pytest.mark.parametrize(
    "estimator",
    [
        best_two(),
        RFE(LogisticRegression(), n_features_to_select=2),
        booster(feature_contri=[1, 1, 1, 0]),
        GridSearchCV(best_two(), {"logisticregression__tol": [1e-3]}, cv=2),
        CalibratedClassifierCV(best_two(), cv=2),
        FixedThresholdClassifier(best_two()),
        FrozenEstimator(best_two().fit(WIDER, y)),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_column_that_the_fitted_model_leaves_out_changes_nothing(estimator):
    model = PlugInClassifier(estimator, tol=0.05).fit(WIDER, y, sensitive_features=groups)
    assert not changed_by_last_column(model)


def test_nor_does_it_under_a_trade_off():
    model = PlugInClassifier(best_two(), trade_off=0.3).fit(WIDER, y, sensitive_features=groups)
    assert not changed_by_last_column(model)


def named(rows):
    return pd.DataFrame(rows, columns=list("pqrs"))


@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        np.ndarray.tolist,
        sparse.csr_array,
        named,
        lambda rows: pl.from_pandas(named(rows)),
        lambda rows: pa.table(named(rows)),
    ],
)
def test_a_model_of_ones_own_is_tried_column_by_column(convert):
    model = PlugInClassifier(FirstThree(), tol=0.05)
    model.fit(convert(WIDER), y, sensitive_features=groups)
    assert not changed_by_last_column(model, convert) and model.score(convert(WIDER), y) > 0.72


def test_a_column_that_the_model_sees_is_used():
    model = PlugInClassifier(BaggingClassifier(GaussianNB(), 3, random_state=0), tol=0.05)
    assert changed_by_last_column(model.fit(WIDER, y, sensitive_features=groups))


@pytest.mark.parametrize("mechanism", ["logistic", "randomized_response"])
def test_a_private_group_model_sees_no_dropped_column(mechanism):
    frame, y, sex = raw_frame(4000)
    frame["title"] = np.where(sex == "a", "Ms", "Mr")
    numbers = make_column_transformer((StandardScaler(), ["tenure", "hours"]))
    options = {"groups": ["a", "b"], "epsilon": 5, "mechanism": mechanism, "noise_seed": 0}
    model = PrivatePlugInClassifier(make_pipeline(numbers, LogisticRegression()), **options)
    model.fit(frame, y, sensitive_features=sex)
    one, other = (model.decision_function(frame.assign(title=each)) for each in ("Ms", "Mr"))
    np.testing.assert_array_equal(one, other)


def test_a_model_of_text_that_cannot_be_opened_is_copied():
    texts = [f"pay{int(2 * row[1]) + 20} years{int(row[0]) + 20}" for row in X]
    inner = make_pipeline(CountVectorizer(), LogisticRegression(class_weight={"yes": 2}))
    model, labels = (
        PlugInClassifier(CalibratedClassifierCV(inner, cv=2)),
        np.array(["no", "yes"])[y],
    )
    assert model.fit(texts, labels, sensitive_features=groups).score(texts, labels) > 0.7


def test_a_search_for_the_outcome_is_not_repeated_for_the_groups():
    grid = {"class_weight": [{"yes": 2}]}
    search = GridSearchCV(LogisticRegression(), grid, scoring="roc_auc", cv=GroupKFold(2))
    labels, people_ids = np.array(["no", "yes"])[y], np.arange(900) // 3
    model = PlugInClassifier(search, tol=0.05).fit(
        X, labels, sensitive_features=groups, groups=people_ids
    )
    assert model.score(X, labels) > 0.72


def group_probabilities(estimator, n_groups, **fit_params):
    X, y, groups = people(900, n_groups)
    model = PlugInClassifier(estimator, randomized=True)
    return model.fit(X, y, sensitive_features=groups, **fit_params).estimate_probabilities(X)[1]


@pytest.mark.parametrize("n_groups", [2, 3])
@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (booster, {"scale_pos_weight": 5, "monotone_constraints": [1, 1, 1, 0]}),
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


def test_a_step_that_sums_up_for_the_outcome_hides_nothing():
    X, y, groups = people(3000)
    summed, plain = (
        PlugInClassifier(each, tol=0.02).fit(X, y, sensitive_features=groups).score(X, y)
        for each in (make_pipeline(LinearDiscriminantAnalysis(), GaussianNB()), GaussianNB())
    )
    assert summed > plain - 0.01


def test_nor_does_a_target_encoder():
    frame = pd.DataFrame({"pay": X[:, 1], "title": np.where(groups == "a", "Ms", "Mr"), "x": 0.0})
    frame["title"] += np.where(X[:, 2] > 0, " senior", "")
    encoder = make_column_transformer((TargetEncoder(), ["title"]), ("passthrough", ["pay"]))
    model = PlugInClassifier(make_pipeline(encoder, LogisticRegression()), tol=0.05)
    found = model.fit(frame, y, sensitive_features=groups).estimate_probabilities(frame)[1]
    assert np.mean((found[:, 1] > 0.5) == (groups == "b")) > 0.99


def test_free_text_inside_an_ensemble_is_read_by_a_copy():
    notes = [f"case {at} is about a {group}{group} person" for at, group in enumerate(groups)]
    frame = pd.DataFrame({"pay": X[:, 1], "notes": notes})
    columns = make_column_transformer((CountVectorizer(), "notes"), remainder="passthrough")
    model = PlugInClassifier(
        CalibratedClassifierCV(make_pipeline(columns, LogisticRegression()), cv=2)
    )
    found = model.fit(frame, y, sensitive_features=groups).estimate_probabilities(frame)[1]
    assert np.mean((found[:, 1] > 0.5) == (groups == "b")) > 0.99
