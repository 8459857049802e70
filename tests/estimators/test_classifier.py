"""The bound carries to new rows, with every kind of model."""

import pickle

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from fairlearn_plugin import FairnessWarning, PlugInClassifier
from fairlearn_plugin.preprocessing import accept_shift
from tests import oracles
from tests.samples import people, raw_frame


def held_out(model, n_groups=2, n_rows=8000):
    X, y, groups = people(n_rows, n_groups)
    model.fit(X, y, sensitive_features=groups)
    X, y, groups = people(30_000, n_groups, seed=1)
    chance = model.predict_proba(X, sensitive_features=groups)[:, 1]
    return oracles.gap(model.constraints, y, chance, groups), 1 - np.abs(y - chance).mean()


@pytest.mark.parametrize("aware", [False, True])
@pytest.mark.parametrize("n_groups", [2, 3])
@pytest.mark.parametrize(
    "constraints", ["demographic_parity", "equal_opportunity", "equalized_odds"]
)
def test_gap_on_new_rows(constraints, n_groups, aware):
    model = PlugInClassifier(LogisticRegression(), constraints, tol=0.02, aware=aware)
    gap, accuracy = held_out(model, n_groups, 20_000)
    assert model.gap_ <= model.tol_ + 1e-9
    # Even a fit on 400,000 rows reaches only 0.768 in the hardest case.
    is_hardest = (constraints, n_groups, aware) == ("demographic_parity", 3, False)
    assert gap < 0.05 and accuracy > (0.765 if is_hardest else 0.77)


@pytest.mark.parametrize("randomized", ["auto", False])
@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestClassifier(15, random_state=0),
        DecisionTreeClassifier(max_depth=3),
        DecisionTreeClassifier(random_state=0),
        KNeighborsClassifier(),
        LinearSVC(),
        LinearRegression(),
    ],
    ids=str,
)
def test_overfit_tied_and_uncalibrated_models(estimator, randomized):
    model = PlugInClassifier(estimator, tol=0.02, randomized=randomized)
    gap, accuracy = held_out(model)
    assert gap < 0.06 and accuracy > 0.65
    assert randomized == "auto" or not model.randomized_


@pytest.mark.filterwarnings("ignore:The solver .liblinear. was deprecated:FutureWarning")
@pytest.mark.parametrize(
    "estimator", [LinearSVC(), LinearRegression(), LogisticRegression(solver="liblinear")], ids=str
)
def test_many_groups_with_learners_that_give_no_multiclass_probabilities(estimator):
    gap, accuracy = held_out(PlugInClassifier(estimator, tol=0.02), n_groups=3)
    assert gap < 0.06 and accuracy > 0.76


@pytest.mark.parametrize("cv", [None, 5, KFold(2), ShuffleSplit(3, test_size=0.4, random_state=0)])
def test_splitters(cv):
    assert held_out(PlugInClassifier(LogisticRegression(), tol=0.02, cv=cv))[0] < 0.05


@pytest.mark.parametrize(
    "wrap",
    [
        FrozenEstimator,
        lambda model: FrozenEstimator(make_pipeline(FrozenEstimator(model))),
        lambda model: FrozenEstimator(
            CalibratedClassifierCV(FrozenEstimator(model)).fit(*people(seed=6)[:2])
        ),
    ],
)
def test_frozen_model_is_thawed_to_learn_the_groups(wrap):
    outcome = LogisticRegression().fit(*people(seed=5)[:2])
    before = outcome.coef_.copy()
    gap, accuracy = held_out(PlugInClassifier(wrap(outcome), tol=0.02))
    _, unfrozen = held_out(PlugInClassifier(LogisticRegression(), tol=0.02))
    assert gap < 0.05 and accuracy > max(unfrozen - 0.002, 0.765)
    np.testing.assert_array_equal(outcome.coef_, before)


def test_prefit_model_from_another_library():
    class Network:
        def predict(self, X):
            return X @ [0.7, 2, 0.5, 0.001]

    # One deal of the group model's folds moves the accuracy by a few thousandths.
    models = [PlugInClassifier(Network(), prefit=True, tol=0.02, random_state=s) for s in range(4)]
    gap, accuracy = np.mean([held_out(model) for model in models], axis=0)
    assert gap < 0.05 and accuracy > 0.77


@pytest.mark.parametrize("n_rows", [1500, 10_000])
def test_default_model_takes_a_raw_frame(n_rows):
    X, y, groups = raw_frame(n_rows)
    model = PlugInClassifier().fit(X, y, sensitive_features=groups)
    assert model.tol_ == 0.01 and list(model.feature_names_in_) == list(X)
    X, y, _ = raw_frame(seed=1)
    with accept_shift():
        assert model.score(X.assign(job="never seen"), y) > 0.72


def test_min_ratio(data):
    X, y, groups = data
    model = PlugInClassifier(LogisticRegression(), min_ratio=0.8, cv=None)
    chance = model.fit(X, y, sensitive_features=groups).predict_proba(X)[:, 1]
    rates = oracles.group_rates("demographic_parity", y, chance, groups)
    assert 0.8 - 1e-9 <= rates.min() / rates.max() < 0.81
    assert "ratio of at least 0.8" in model.summary()


def test_rule_takes_the_estimated_probabilities(data):
    X, y, groups = data
    model = PlugInClassifier(LogisticRegression(), "equalized_odds", cv=None)
    inputs = model.fit(X, y, sensitive_features=groups).estimate_probabilities(X)
    np.testing.assert_array_equal(
        model.rule_.decision_probability(*inputs), model.predict_proba(X)[:, 1]
    )
    np.testing.assert_array_equal(inputs[0], model.estimator_.predict_proba(X)[:, 1])


@pytest.mark.parametrize(
    "options", [{}, {"aware": True}, {"tol": 0}, {"confidence": 0.8, "tol": 0.2}]
)
def test_keeps_no_training_rows(options):
    X, y, groups = people(30_000)
    model = PlugInClassifier(make_pipeline(StandardScaler(), LogisticRegression()), **options)
    assert len(pickle.dumps(model.fit(X, y, sensitive_features=groups))) < 15_000


def test_parallel_folds_change_nothing(data, capsys):
    X, y, groups = data
    serial, parallel = (
        PlugInClassifier(LogisticRegression(), cv=3, **options).fit(X, y, sensitive_features=groups)
        for options in ({}, {"n_jobs": 2, "verbose": True})
    )
    np.testing.assert_allclose(serial.decision_function(X), parallel.decision_function(X))
    assert "outcome model" in capsys.readouterr().err


def test_warns_when_blindness_costs_most_of_the_gain():
    rng = np.random.default_rng(0)
    groups = rng.integers(2, size=3000)
    X = rng.normal(size=(3000, 1)) + 0.6 * groups[:, None]
    y = X[:, 0] + rng.normal(size=3000) > 0.3
    with pytest.warns(FairnessWarning, match="aware=True"):
        model = PlugInClassifier(LogisticRegression()).fit(X, y, sensitive_features=groups)
    assert "Warning:" in model.summary()


def test_an_ordinary_fit_is_quiet(data, recwarn):
    X, y, groups = data
    PlugInClassifier(LogisticRegression()).fit(X, y, sensitive_features=groups).predict(X)
    assert not [each for each in recwarn if issubclass(each.category, UserWarning | RuntimeWarning)]
