"""Inputs that go wrong in other tools."""

import copy
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fairlearn.reductions import DemographicParity, ErrorRate
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fairlearn_plugin import FairnessWarning, PlugInClassifier, make_fairness_scorer, metric_frame
from tests import oracles
from tests.samples import people, raw_frame


def fair(**options):
    return PlugInClassifier(**{"estimator": LogisticRegression(), **options})


def test_unseen_group(data):
    X, y, groups = data
    strangers = np.full(len(y), "z")
    blind = fair().fit(X, y, sensitive_features=groups)
    np.testing.assert_array_equal(blind.predict(X, sensitive_features=strangers), blind.predict(X))
    aware = fair(aware=True).fit(X, y, sensitive_features=groups)
    for given, message in [(strangers, "'z'"), ([None] * len(y), "missing"), (None, "routing")]:
        with pytest.raises(ValueError, match=message):
            aware.predict(X, sensitive_features=given)


def test_intersections_match_across_types_and_column_order(data):
    X, y, groups = data
    columns = pd.DataFrame({"a": (groups == "b").astype(int), "b": np.arange(len(y)) % 2})
    model = fair(aware=True).fit(X, y, sensitive_features=columns)
    assert list(model.groups_) == [(0, 0), (0, 1), (1, 0), (1, 1)]
    expected = model.predict_proba(X, sensitive_features=columns)
    for same in (
        columns.to_numpy(float),
        columns[["b", "a"]],
        pl.from_pandas(columns),
        columns.values.tolist(),
    ):
        np.testing.assert_array_equal(model.predict_proba(X, sensitive_features=same), expected)


@pytest.mark.parametrize("aware", [False, True])
@pytest.mark.parametrize(
    "container", [list, lambda v: pd.Series(v, dtype="string"), pd.Categorical]
)
@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_missing_groups(data, missing, container, aware):
    X, y, groups = data
    given = container([missing] * 100 + groups[100:].tolist())
    with pytest.warns(FairnessWarning, match="100 rows") as caught:
        model = fair(cv=None, aware=aware).fit(X, y, sensitive_features=given)
    assert [each.category for each in caught].count(FairnessWarning) == 1
    assert list(model.groups_) == ["a", "b"]
    np.testing.assert_allclose(model.estimator_.coef_, LogisticRegression().fit(X, y).coef_)
    chance = model.predict_proba(X[100:], sensitive_features=groups[100:])[:, 1]
    assert oracles.gap("demographic_parity", y[100:], chance, groups[100:]) <= 0.01 + 1e-9


@pytest.mark.parametrize("container", [np.asarray, list, pd.Categorical, pd.Series])
@pytest.mark.parametrize(
    ("labels", "pos_label"),
    [
        (["no", "yes"], None),
        ([-1, 1], None),
        ([0, 2], 2),
        ([False, True], None),
        (["risk", "ok"], "ok"),
    ],
)
def test_labels(data, labels, pos_label, container):
    X, y, groups = data
    named = container(np.array(labels)[y])
    options = {"constraints": "equal_opportunity", "tol": 0.05, "randomized": False}
    model = fair(pos_label=pos_label, **options).fit(X, named, sensitive_features=groups)
    expected = fair(**options).fit(X, y, sensitive_features=groups).predict(X)
    found = model.predict(X)
    np.testing.assert_array_equal(found, np.array(labels)[expected])
    np.testing.assert_array_equal(model.decision_function(X) > 0, found == model.classes_[1])
    np.testing.assert_array_equal(model.predict_proba(X)[:, 1], found == model.classes_[1])
    gap = oracles.gap("equal_opportunity", y, expected, groups)
    frame = metric_frame(model, X, named, sensitive_features=groups)
    assert frame.difference()["true_positive_rate"] == pytest.approx(gap)
    scorer = make_fairness_scorer("equal_opportunity")
    assert scorer(model, X, named, sensitive_features=groups) == pytest.approx(-gap)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y, a: (X, np.arange(len(y)) % 51, a), "51 classes, and the limit is 50"),
        (lambda X, y, a: (X, 0 * y, a), "only one class"),
        (lambda X, y, a: (X, np.where(y, 1, np.nan), a), "y contains NaN"),
        (lambda X, y, a: (X, y, np.full(len(y), "a")), "only one group"),
        (lambda X, y, a: (X, y[1:], a), "y has 1999 rows"),
        (lambda X, y, a: (X, y, a[1:]), "sensitive_features has 1999 rows"),
        (lambda X, y, a: (X[:0], y[:0], a[:0]), "no rows"),
        (lambda X, y, a: (X, y, None), "sensitive_features is required"),
        (lambda X, y, a: (X, y, "sex"), "not a column's name"),
        (lambda X, y, a: (X, y, X[:, 0]), "limit is 100 groups.*Bin"),
        (lambda X, y, a: (X, y, np.arange(len(y)) % 60 + 18), "Bin a continuous"),
    ],
)
def test_unusable_rows(data, change, message):
    X, y, groups = change(*data)
    with pytest.raises(ValueError, match=message):
        fair().fit(X, y, sensitive_features=groups)


def test_group_with_no_positive_rows(data):
    X, y, groups = data
    groups = np.where((y == 0) & (np.arange(len(y)) < 300), "c", groups)
    assert fair().fit(X, y, sensitive_features=groups).gap_ <= 0.01 + 1e-9
    with pytest.raises(ValueError, match="'c'.*no positive rows.*label is 1"):
        fair(constraints="equal_opportunity").fit(X, y, sensitive_features=groups)


@pytest.mark.parametrize("aware", [False, True])
@pytest.mark.parametrize(("size", "uncertainty"), [(1, "0.98"), (2, "0.69"), (20, "0.22")])
def test_small_group(data, size, uncertainty, aware):
    X, y, groups = data
    groups[:size] = "c"
    with pytest.warns(FairnessWarning, match=f"'c' has only {size} rows.*±{uncertainty}"):
        assert fair(aware=aware).fit(X, y, sensitive_features=groups).gap_ <= 0.01 + 1e-9


@pytest.mark.parametrize("estimator", [LogisticRegression(), None])
@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype("float32"),
        sparse.coo_matrix,
        sparse.csr_array,
        np.ndarray.tolist,
        pl.DataFrame,
        lambda X: pd.DataFrame(X, index=np.random.default_rng(0).permutation(len(X)) + len(X)),
    ],
)
def test_containers_align_by_position(data, convert, estimator):
    X, y, groups = data
    backwards = np.arange(len(y))[::-1]
    model = fair(estimator=estimator)
    model.fit(convert(X), pd.Series(y, backwards), sensitive_features=pd.Series(groups, backwards))
    expected = fair().fit(X, y, sensitive_features=groups).predict(X)
    assert np.mean(model.predict(convert(X)) == expected) > 0.95


def test_raw_text_and_polars_with_dates(data):
    X, y, groups = data
    texts = [f"income{int(2 * row[1]) + 20} tenure{int(row[0]) + 20}" for row in X]
    assert PlugInClassifier().fit(texts, y, sensitive_features=groups).score(texts, y) > 0.7
    frame, y, groups = raw_frame()
    table = pl.from_pandas(frame)
    model = PlugInClassifier().fit(table, pl.Series(y), sensitive_features=pl.from_pandas(groups))
    expected = PlugInClassifier().fit(frame, y, sensitive_features=groups)
    np.testing.assert_allclose(model.decision_function(table), expected.decision_function(frame))


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        KNeighborsClassifier(),
    ],
)
def test_weights_count_in_the_rates(data, estimator):
    X, y, groups = data
    weights = np.where((groups == "a") & (X[:, 1] > 0), 6.0, 1.0)
    model = fair(estimator=estimator, cv=None).fit(
        X, y, sensitive_features=groups, sample_weight=weights
    )
    chance = model.predict_proba(X)[:, 1]
    assert oracles.gap("demographic_parity", y, chance, groups, weights) <= 0.01 + 1e-9
    assert oracles.gap("demographic_parity", y, chance, groups) > 0.05


def test_weights_and_fit_params_reach_a_pipeline(data):
    X, y, groups = data
    weights, pipeline = 1.0 + 5 * y, make_pipeline(StandardScaler(), LogisticRegression())
    expected = clone(pipeline).fit(X, y, logisticregression__sample_weight=weights)[-1].intercept_
    for name in ("sample_weight", "logisticregression__sample_weight"):
        model = fair(estimator=pipeline).fit(X, y, sensitive_features=groups, **{name: weights})
        assert model.estimator_[-1].intercept_ == pytest.approx(expected)


def test_prefit_mistakes(data):
    X, y, groups = data
    trained = LogisticRegression().fit(X, y)
    model = fair(estimator=trained, prefit=True)
    with pytest.raises(TypeError, match="sample_wieght"):
        model.fit(X, y, sensitive_features=groups, sample_wieght=y)
    three_labels = LogisticRegression().fit(X, y + (groups == "a"))
    for method in ("auto", "predict"):
        with pytest.raises(ValueError, match="same labels"):
            fair(estimator=three_labels, prefit=True, predict_method=method).fit(
                X, y, sensitive_features=groups
            )
    with pytest.raises(NotFittedError, match="FrozenEstimator"):
        clone(model).fit(X, y, sensitive_features=groups)
    frozen = clone(fair(estimator=FrozenEstimator(trained))).fit(X, y, sensitive_features=groups)
    assert frozen.rule_ == model.fit(X, y, sensitive_features=groups).rule_


def test_arguments_are_never_changed(data):
    X, y, groups = data
    arguments = {
        "estimator": LogisticRegression(),
        "constraints": DemographicParity(),
        "objective": ErrorRate(),
    }
    before = copy.deepcopy([vars(value) for value in arguments.values()])
    for array in data:
        array.flags.writeable = False
    model = fair(**arguments).fit(X, y, sensitive_features=groups)
    for again in (fair(**arguments), clone(model)):
        assert again.fit(X, y, sensitive_features=groups).rule_ == model.rule_
    assert [vars(value) for value in arguments.values()] == before


def test_failed_fit_changes_nothing(data):
    X, y, groups = data
    model, broken = fair(), np.full((len(y), 7), np.nan)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(broken, y, sensitive_features=groups)
    assert vars(model).keys() == model.get_params(deep=False).keys()
    with pytest.raises(NotFittedError):
        model.predict(X)
    expected = model.fit(X, y, sensitive_features=groups).predict(X)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(broken, y + 5, sensitive_features=groups)
    with (
        warnings.catch_warnings(action="error", category=FairnessWarning),
        pytest.raises(FairnessWarning),
    ):
        model.fit(X[:40], y[:40] + 5, sensitive_features=groups[:40])
    np.testing.assert_array_equal(model.set_params(aware=True).predict(X), expected)
    assert model.n_features_in_ == 4


def test_deterministic_rule_ignores_order_and_batch(data):
    X, y, groups = data
    model = fair(randomized=False).fit(X, y, sensitive_features=groups)
    expected = model.predict(X)
    np.testing.assert_array_equal(model.predict(X[::-1], random_state=3)[::-1], expected)
    assert [model.predict(row[None])[0] for row in X[:100]] == expected[:100].tolist()


@pytest.mark.slow
def test_mixture_keeps_its_rates_one_row_at_a_time():
    X, y, groups = people()
    model = fair(estimator=DecisionTreeClassifier(max_depth=2), tol=0).fit(
        X, y, sensitive_features=groups
    )
    chance = model.predict_proba(X)[:, 1]
    row = X[[np.abs(chance - 0.5).argmin()]]
    expected = model.predict_proba(row)[0, 1]
    assert model.randomized_ and 0.1 < expected < 0.9
    for random_state in (np.random.default_rng(0), np.random.RandomState(0)):
        draws = [model.predict(row, random_state)[0] for _ in range(300)]
        assert np.mean(draws) == pytest.approx(expected, abs=0.16)
    np.testing.assert_array_equal(model.predict(X, 1), model.predict(X, 1))
    assert model.score(X, y) == pytest.approx(1 - np.abs(y - chance).mean())
    # With no generator, it is other people who share the chance, and not other calls.
    alike = row + np.random.default_rng(0).normal(0, 1e-5, (300, 4))
    singly = [model.predict([each], random_state=0)[0] for each in alike]
    assert np.mean(singly) == pytest.approx(model.predict_proba(alike)[:, 1].mean(), abs=0.16)
