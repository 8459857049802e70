"""Any learner that fairlearn takes is fitted, with its weights and its requests."""

import pickle

import joblib
import numpy as np
import pytest
from fairlearn.reductions import DemographicParity, ErrorRate
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import get_tags

from fairlearn_plugin import Limit, PlugInClassifier, compare, metric_frame
from fairlearn_plugin.postprocessing import PlugInOptimizer
from fairlearn_plugin.reductions import PlugInReduction
from tests.samples import jobs, people, raw_frame

X, y, groups = people(600)
WEIGHTS = 1.0 + 4 * (X[:, 2] > 0) * y


def fair(estimator, rows=X, labels=y, cv="auto", **arguments):
    model = PlugInClassifier(estimator, tol=0.05, cv=cv)
    return model.fit(rows, labels, sensitive_features=groups, **arguments)


def test_a_default_stack():
    assert fair(StackingClassifier([("only", LogisticRegression())], cv=2)).score(X, y) > 0.72


@pytest.mark.parametrize("aware", [False, True])
def test_a_precomputed_kernel(aware):
    new, outcomes, others = people(1000, seed=1)
    model = PlugInClassifier(SVC(kernel="precomputed"), tol=0.05, aware=aware)
    model.fit(rbf_kernel(X), y, sensitive_features=groups)
    assert model.score(rbf_kernel(new, X), outcomes, sensitive_features=others) > 0.72
    with config_context(enable_metadata_routing=True):
        given = {"sensitive_features": groups}
        assert cross_val_score(model, rbf_kernel(X), y, cv=2, params=given).mean() > 0.68


class NumberedLabelsOnly(LogisticRegression):
    def fit(self, X, y):
        if np.unique(y).tolist() != list(range(len(set(y)))):
            raise ValueError("The labels must be 0, 1 and so on.")
        return super().fit(X, y)


@pytest.mark.parametrize(
    "labels", [np.array(["no", "yes"])[y], np.array(["nein", "ja"])[y], jobs(600)[1]]
)
def test_a_learner_that_takes_only_numbered_labels(labels):
    found = fair(NumberedLabelsOnly(), labels=labels, cv=3).estimate_probabilities(X)[0]
    expected = fair(LogisticRegression(), labels=labels, cv=3).estimate_probabilities(X)[0]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def scaled():
    return make_pipeline(StandardScaler(with_mean=False, with_std=False), LogisticRegression())


@pytest.mark.parametrize(
    ("estimator", "inner"),
    [
        (
            VotingClassifier([("a", LogisticRegression())], voting="soft"),
            lambda m: m.estimators_[0],
        ),
        (VotingClassifier([("a", scaled())], voting="soft"), lambda m: m.estimators_[0][-1]),
        (StackingClassifier([("a", LogisticRegression())], cv=2), lambda m: m.estimators_[0]),
        (RFE(LogisticRegression(), n_features_to_select=4), lambda m: m.estimator_),
        (OneVsRestClassifier(LogisticRegression()), lambda m: m.estimators_[0]),
        (
            make_pipeline(RFE(LogisticRegression(), n_features_to_select=4)),
            lambda m: m[0].estimator_,
        ),
    ],
    ids=lambda each: type(each).__name__,
)
def test_weights_reach_the_models_inside(estimator, inner):
    found = inner(fair(estimator, sample_weight=WEIGHTS).estimator_).coef_
    np.testing.assert_allclose(found, LogisticRegression().fit(X, y, WEIGHTS).coef_)


def test_weights_reach_a_pipeline_that_is_calibrated():
    found, expected = (
        fair(CalibratedClassifierCV(inner, cv=2), sample_weight=WEIGHTS).estimator_
        for inner in (scaled(), LogisticRegression())
    )
    np.testing.assert_allclose(found.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("make", [PlugInClassifier, PlugInOptimizer])
def test_the_scale_of_the_weights_changes_no_default_model(make):
    one, other = (
        make(tol=0.05)
        .fit(X, y, sensitive_features=groups, sample_weight=WEIGHTS * scale)
        .estimate_probabilities(X, sensitive_features=groups)[0]
        for scale in (1, 1 / WEIGHTS.sum())
    )
    np.testing.assert_allclose(one, other, atol=1e-6)


def test_weights_reach_a_metric_that_takes_any_keyword():
    def share(y_true, y_pred, **options):
        return np.average(y_pred, weights=options.get("sample_weight"))

    model, rows = LogisticRegression().fit(X, y), {"sensitive_features": groups}
    frame = metric_frame(model, X, y, **rows, metrics={"share": share}, sample_weight=WEIGHTS)
    assert frame.overall["share"] == pytest.approx(np.average(model.predict(X), weights=WEIGHTS))


class CountsGroups(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None, sensitive_features=None):
        self.given_ = None if sensitive_features is None else len(sensitive_features) == len(X)
        return self

    def transform(self, X):
        return X


def test_requests_are_obeyed():
    with config_context(enable_metadata_routing=True):
        asks = CountsGroups().set_fit_request(sensitive_features=True)
        scaler = StandardScaler().set_fit_request(sample_weight=True)
        refuses = LogisticRegression().set_fit_request(sample_weight=False)
        fitted = fair(make_pipeline(asks, scaler, refuses), sample_weight=WEIGHTS).estimator_
        alone = fair(clone(refuses), sample_weight=WEIGHTS).estimator_
    assert fitted[0].given_ is True
    np.testing.assert_allclose(fitted[1].mean_, np.average(X, axis=0, weights=WEIGHTS))
    np.testing.assert_allclose(
        fitted[2].coef_, LogisticRegression().fit(fitted[:2].transform(X), y).coef_
    )
    np.testing.assert_allclose(alone.coef_, LogisticRegression().fit(X, y).coef_)


def test_joblibs_multiprocessing_backend():
    model = PlugInClassifier(LogisticRegression(), cv=2, n_jobs=2)
    expected = clone(model).set_params(n_jobs=1).fit(X, y, sensitive_features=groups)
    with joblib.parallel_config(backend="multiprocessing"):
        model.fit(X, y, sensitive_features=groups)
        options = {"methods": ["plug-in"], "n_splits": 2, "n_jobs": 2}
        assert compare(X, y, sensitive_features=groups, **options).table["error"].item() == ""
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize(
    "model",
    [
        PlugInClassifier(trade_off=0.2, pos_label="approved"),
        PlugInOptimizer(pos_label="approved"),
    ],
)
def test_a_prefit_models_own_labels_must_agree_in_order(model):
    model = clone(model).set_params(estimator=LogisticRegression().fit(X, y), prefit=True)
    with pytest.raises(ValueError, match="pass y in the model's own labels"):
        model.fit(X, np.array(["denied", "approved"])[y], sensitive_features=groups)
    labels = np.array(["approved", "denied"])[y]
    model.fit(X, labels, sensitive_features=groups)
    assert model.score(X, labels, sensitive_features=groups) > 0.72


def test_so_must_those_of_many_classes():
    X, job, groups = jobs(600)
    codes = np.select([job == "sales", job == "trade"], [0, 1], 2)
    model = PlugInClassifier(LogisticRegression().fit(X, codes), prefit=True)
    with pytest.raises(ValueError, match="pass y in the model's own labels"):
        model.fit(X, job, sensitive_features=groups)


def test_a_moment_with_events_of_its_own_is_refused():
    class AmongTheYoung(DemographicParity):
        def load_data(self, X, y, *, sensitive_features):
            super().load_data(
                X, y, sensitive_features=sensitive_features, control_features=X[:, 0] > 0
            )

    class Doubled(ErrorRate):
        def gamma(self, predictor):
            return 2 * super().gamma(predictor)

    class Strict(DemographicParity):
        def __init__(self):
            super().__init__(difference_bound=0.001)

    for moment, objective in ((AmongTheYoung(), None), (Strict(), Doubled())):
        with pytest.raises(ValueError, match="has its own (load_data|gamma)"):
            PlugInReduction(None, moment, objective=objective).fit(X, y, sensitive_features=groups)
    assert PlugInReduction(None, Strict()).fit(X, y, sensitive_features=groups).gap_ < 0.003


@pytest.mark.parametrize(
    ("options", "takes_many"),
    [
        ({}, True),
        ({"constraints": [Limit("selection_rate", at_most=0.5, label="sales")]}, True),
        ({"constraints": "error_rate_parity"}, False),
        ({"constraints": ["demographic_parity", "predictive_parity"]}, False),
        ({"objective": "f1_score"}, False),
        ({"confidence": 0.9}, False),
    ],
)
def test_the_tag_for_many_classes_is_true(options, takes_many):
    assert get_tags(PlugInClassifier(**options)).classifier_tags.multi_class is takes_many


def test_log_proba():
    model = fair(LogisticRegression())
    np.testing.assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))


def test_a_function_as_objective_is_answered_with_its_name():
    with pytest.raises(ValueError, match="pass its name, 'f1_score'"):
        PlugInClassifier(objective=f1_score).fit(X, y, sensitive_features=groups)


@pytest.mark.parametrize("one_row", [lambda row: row, list, lambda row: row.to_numpy()])
def test_no_error_prints_a_persons_record(one_row):
    frame, labels, sex = raw_frame(300)
    model = PlugInClassifier(tol=0.1).fit(frame, labels, sensitive_features=sex)
    with pytest.raises((TypeError, ValueError), match="DataFrame") as caught:
        model.predict(one_row(frame.iloc[1]))
    assert frame["job"][1] not in str(caught.value)


def test_a_model_with_no_interval_says_why():
    state = fair(LogisticRegression()).__getstate__()
    del state["gap_interval_"]
    model = PlugInClassifier()
    model.__setstate__(state)
    with pytest.raises(AttributeError, match="fit the model again"):
        _ = pickle.loads(pickle.dumps(model)).gap_interval_
