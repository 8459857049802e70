"""Rows that belong together stay in one fold, and metadata reaches whatever asked for it."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.metadata_routing import MetadataRouter

from fairlearn_plugin import FairnessWarning, PlugInClassifier, PrivatePlugInClassifier
from fairlearn_plugin.fit.copies import with_copies_marked
from fairlearn_plugin.fit.rows import Rows
from tests import oracles
from tests.samples import people

FAMILIES = np.arange(2000) // 4


class TakesAges(LogisticRegression):
    def fit(self, X, y, sample_weight=None, ages=None):
        self.n_ages_, self.was_weighted_ = np.size(ages), sample_weight is not None
        return super().fit(X, y)


def copies_in(X, y, groups):
    return with_copies_marked(Rows(X, y, y == 1, pd.factorize(groups)[0])).people


@pytest.mark.parametrize("oversample", [False, True])
def test_bound_holds_with_copied_rows(oversample):
    X, y, groups = people(2500)
    rows = np.repeat(np.arange(len(y)), np.where(groups == "a", 5, 1) if oversample else 4)
    model = PlugInClassifier(RandomForestClassifier(15, random_state=0), tol=0.02)
    model.fit(X[rows], y[rows], sensitive_features=groups[rows])
    X, y, groups = people(10_000, seed=1)
    assert oracles.gap("demographic_parity", y, model.predict_proba(X)[:, 1], groups) < 0.07


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, sparse.csr_array, np.ndarray.tolist, lambda X: [*map(str, X)]]
)
def test_copies_are_found_in_any_container(convert):
    X, y, groups = people(100)
    rows = np.tile(np.arange(100), 3)
    np.testing.assert_array_equal(copies_in(convert(X[rows]), y[rows], groups[rows]), rows)


def test_natural_ties_are_not_copies(data):
    X, y, groups = data
    X, codes = X.round(), np.arange(2000)[:, None] % 200
    assert copies_in(X, y, groups) is None
    assert copies_in(codes, codes[:, 0] % 2, codes[:, 0] % 5) is None
    assert set(np.bincount(copies_in(*(np.repeat(v, 4, axis=0) for v in (X, y, groups))))) == {4}
    with warnings.catch_warnings(action="error", category=FairnessWarning):
        model = PlugInClassifier(LogisticRegression(), tol=0.1, cv=KFold(3), randomized=False)
        model.fit(X, y, sensitive_features=groups)


@pytest.mark.parametrize("cv", [3, StratifiedKFold(3), KFold(3, shuffle=True, random_state=0)])
def test_copies_share_a_fold_under_any_splitter_and_count_once(data, cv):
    def fitted(X, y, groups):
        model = PlugInClassifier(KNeighborsClassifier(1), tol=0.1, cv=cv, random_state=0)
        return model.fit(X, y, sensitive_features=groups)

    plain, copied = fitted(*data), fitted(*(np.concatenate([values] * 4) for values in data))
    on_new_rows = copied.score(*people(5000, seed=1)[:2])
    assert copied.rule_.objective_value == pytest.approx(on_new_rows, abs=0.06)  # a leak: 1
    assert np.ptp(copied.gap_interval_) == pytest.approx(np.ptp(plain.gap_interval_), rel=0.2)


def test_copies_add_nothing_to_a_certificate(data):
    def certificate(X, y, groups):
        model = PlugInClassifier(LogisticRegression(), tol=0.3, confidence=0.8, random_state=0)
        return model.fit(X, y, sensitive_features=groups).certificate_

    assert certificate(*(np.concatenate([values] * 3) for values in data)) == certificate(*data)


def test_the_interval_counts_people_where_the_splitter_is_told_them(data):
    def width(X, y, groups, person):
        model = PlugInClassifier(LogisticRegression(), tol=0.1, cv=GroupKFold(3))
        return np.ptp(model.fit(X, y, sensitive_features=groups, groups=person).gap_interval_)

    rows, noise = np.arange(2000) // 10, np.random.default_rng(0).normal(0, 0.01, (2000, 4))
    X, y, groups = (values[rows] for values in data)
    one_row_each = width(*(values[:200] for values in data), np.arange(200))
    assert width(X + noise, y, groups, rows) == pytest.approx(one_row_each, rel=0.15)
    assert width(*data, FAMILIES) == pytest.approx(width(*data, np.arange(2000)), rel=0.15)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("prefit", [False, True])
def test_groups_reach_the_splitter(data, prefit, routing):
    X, y, groups = data
    estimator = FrozenEstimator(LogisticRegression().fit(X, y)) if prefit else LogisticRegression()
    splits = list(GroupKFold(3).split(X, y, FAMILIES))
    expected = PlugInClassifier(estimator, cv=splits).fit(X, y, sensitive_features=groups)
    model = PlugInClassifier(estimator, cv=GroupKFold(3))
    with config_context(enable_metadata_routing=routing):
        assert model.fit(X, y, sensitive_features=groups, groups=FAMILIES).rule_ == expected.rule_


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_a_search_as_well(data, routing):
    X, y, groups = data
    search = GridSearchCV(LogisticRegression(), {"tol": [0.01]}, cv=GroupKFold(2))
    with config_context(enable_metadata_routing=routing):
        model = PlugInClassifier(search, cv=GroupKFold(2))
        assert model.fit(X, y, sensitive_features=groups, groups=FAMILIES).score(X, y) > 0.75


def test_router_forwards_what_is_requested_and_nothing_else(data):
    X, y, groups = data
    params = {"sensitive_features": groups, "groups": FAMILIES, "years": y, "sample_weight": 1 + y}
    with config_context(enable_metadata_routing=True):
        model = PlugInClassifier(TakesAges().set_fit_request(ages="years"), cv=GroupKFold(2))
        model.set_fit_request(sensitive_features=True, sample_weight=False)
        model.set_score_request(sample_weight=True)
        result = cross_validate(model, X, y, cv=KFold(2), params=params, return_estimator=True)
    inner = result["estimator"][0].estimator_
    assert (inner.n_ages_, inner.was_weighted_) == (1000, False)
    assert isinstance(PlugInClassifier(AdaBoostClassifier()).get_metadata_routing(), MetadataRouter)


def test_splitters_groups_where_a_promise_depends_on_the_rows(data):
    X, y, groups = data
    with pytest.raises(ValueError, match="independent rows"):
        model = PlugInClassifier(cv=GroupKFold(2), confidence=0.9)
        model.fit(X, y, sensitive_features=groups, groups=FAMILIES)
    private = PrivatePlugInClassifier(groups=["a", "b"], cv=GroupKFold(2), tol=0.1, noise_seed=0)
    assert private.fit(X, y, sensitive_features=groups, groups=FAMILIES).score(X, y) > 0.75
    with pytest.raises(ValueError, match="groups is the sensitive column"):
        private.fit(X, y, sensitive_features=groups, groups=groups)
