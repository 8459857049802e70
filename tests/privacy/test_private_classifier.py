import itertools
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow
import pytest
from fairlearn.reductions import EqualizedOdds
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction import DictVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedKFold, check_cv
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from fairlearn_plugin import (
    FairnessWarning,
    PlugInClassifier,
    PrivacyWarning,
    PrivatePlugInClassifier,
    compare,
)
from fairlearn_plugin.baselines import DPPostProcessor
from fairlearn_plugin.datasets import load_adult
from fairlearn_plugin.preprocessing import TableEncoder
from fairlearn_plugin.privacy import PrivacyAccountant, randomize_sensitive_features
from tests import oracles
from tests.samples import people, raw_frame

TRAINED = LogisticRegression().fit(*people(seed=3)[:2])


def private(**options):
    defaults = {"estimator": LogisticRegression(), "groups": ["a", "b"], "noise_seed": 0}
    return PrivatePlugInClassifier(**{**defaults, **options})


def figures(model, constraints, X, y, groups):
    chance = model.predict_proba(X, sensitive_features=groups)[:, 1]
    return oracles.gap(constraints, y, chance, groups), 1 - np.abs(y - chance).mean()


@pytest.mark.parametrize("aware", [False, True])
@pytest.mark.parametrize(
    ("mechanism", "epsilon"), [("logistic", 1), ("randomized_response", 3), ("local", 3)]
)
@pytest.mark.parametrize(
    ("constraints", "n_groups"),
    [("demographic_parity", 3), ("equal_opportunity", 2), ("equalized_odds", 2)],
)
def test_bound_holds_on_the_true_groups(constraints, n_groups, mechanism, epsilon, aware):
    X, y, values = people(15_000, n_groups)
    shared = {"groups": list("abc")[:n_groups], "epsilon": epsilon}
    given = (
        randomize_sensitive_features(values, noise_seed=1, **shared)
        if mechanism == "local"
        else values
    )
    model = private(constraints=constraints, tol=0.02, mechanism=mechanism, aware=aware, **shared)
    gap, accuracy = figures(model.fit(X, y, sensitive_features=given), constraints, X, y, values)
    # Blind on three groups, even the rule without privacy reaches only 0.765.
    assert gap < 0.04 and accuracy > (0.76 if n_groups == 3 and not aware else 0.77)
    assert model.privacy_.asserted == (mechanism == "local")
    assert sum(release.epsilon for release in model.privacy_.releases) == pytest.approx(epsilon)


@pytest.mark.parametrize("aware", [False, True])
def test_stated_uncertainty_covers_the_true_gap(aware):
    X, y, groups = people(4000)
    covered = []
    for seed in range(25):
        model = private(epsilon=0.5, tol=0.05, cv=None, aware=aware, noise_seed=seed)
        gap, _ = figures(
            model.fit(X, y, sensitive_features=groups), "demographic_parity", X, y, groups
        )
        covered.append(abs(gap - model.gap_) <= model.gap_uncertainty_ < 0.05)
    assert sum(covered) >= 21
    assert f"± {model.gap_uncertainty_:.4f}" in model.summary() and "VOID" in model.summary()


@pytest.mark.slow
def test_adult_at_epsilon_one():
    adult = load_adult()
    model, groups = LogisticRegression(max_iter=500), ["Female", "Male"]
    X = TableEncoder().fit_transform(adult.X)
    methods = {
        "plain": "plug-in",
        "private": private(estimator=model, groups=groups, tol=0.02),
        "baseline": DPPostProcessor(model, groups=groups, tol=0.02, slack=False, noise_seed=0),
    }
    table = compare(
        X, adult.y, sensitive_features=adult.sensitive_features, estimator=model, methods=methods
    ).table
    assert table.loc["private", "gap"] <= 0.03
    assert table.loc["private", "accuracy"] >= table.loc["plain", "accuracy"] - 0.003
    assert table.loc["private", "accuracy"] > table.loc["baseline", "accuracy"]


@pytest.mark.parametrize("aware", [False, True])
def test_noise_is_not_chased(aware):
    (X, y, groups), (new_X, new_y, new_groups) = people(700), people(5000, seed=1)
    accuracies = []
    for seed in range(12):
        with pytest.warns(FairnessWarning, match="too small for this bound"):
            model = private(epsilon=0.02, aware=aware, noise_seed=seed).fit(
                X, y, sensitive_features=groups
            )
        accuracies.append(model.score(new_X, new_y, sensitive_features=new_groups))
    assert np.mean(accuracies) > LogisticRegression().fit(X, y).score(new_X, new_y) - 0.02


@pytest.mark.parametrize(
    "options",
    [
        {"min_ratio": 0.9},
        {"constraints": EqualizedOdds(difference_bound=0.01)},
        {"trade_off": 0.35},
        {"trade_off": 0.25, "aware": True},
        {"estimator": LinearSVC()},
        {"estimator": DecisionTreeClassifier(max_depth=4), "aware": True},
        {"estimator": TRAINED, "prefit": True},
        {
            "mechanism": "randomized_response",
            "epsilon": 3,
            "group_estimator": DecisionTreeClassifier(max_depth=3),
        },
    ],
    ids=lambda options: "-".join(options),
)
def test_options_narrow_the_gap(options):
    X, y, groups = people(6000)
    before = oracles.gap("demographic_parity", y, LogisticRegression().fit(X, y).predict(X), groups)
    model = private(**options).fit(X, y, sensitive_features=groups)
    gap, accuracy = figures(model, "demographic_parity", X, y, groups)
    assert gap < 0.6 * before and accuracy > 0.75


def test_raw_frames_sparse_rows_and_text():
    frame, y, groups = raw_frame(3000)
    X, _, _ = people(3000)
    texts = [
        f"income{int(2 * row[1]) + 20} tenure{int(row[0]) + 20} id{at % 400}"
        for at, row in enumerate(X)
    ]
    records = [dict(zip("pqrs", row, strict=True)) for row in X]
    for rows in (frame, sparse.csr_array(X), texts, records):
        estimator = (
            make_pipeline(DictVectorizer(), LogisticRegression()) if rows is records else None
        )
        model = private(estimator=estimator, tol=0.02).fit(rows, y, sensitive_features=groups)
        gap, accuracy = figures(model, "demographic_parity", rows, y, groups)
        assert gap < 0.07 and accuracy > 0.7


@pytest.mark.parametrize("aware", [False, True])
def test_intersections_with_missing_and_empty_groups(data, aware):
    X, y, groups = data
    columns = pd.DataFrame({"sex": groups, "band": np.where(X[:, 2] > 0, 1, np.nan)})
    declared = list(itertools.product("abc", [1, None]))
    model = private(groups=declared[::-1], aware=aware).fit(X, y, sensitive_features=columns)
    assert list(model.groups_) == declared
    assert np.isfinite(model.predict_proba(X, sensitive_features=columns)).all()


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"groups": None}, {}, "groups must list"),
        ({"groups": ["a", "a"]}, {}, "each once"),
        ({"groups": ["a", "c"]}, {}, "not in groups"),
        ({}, {"sensitive_features": [None] + ["a"] * 1999}, "not in groups"),
        *[({"epsilon": bad}, {}, "epsilon") for bad in (0, -1, np.nan, np.inf, 1e-200, "1")],
        ({"mechanism": "gaussian"}, {}, "mechanism"),
        ({"group_estimator": LogisticRegression()}, {}, "randomized_response"),
        ({"mechanism": "local", "group_estimator": TRAINED}, {}, "fitted or frozen"),
        (
            {"mechanism": "local", "group_estimator": make_pipeline(FrozenEstimator(TRAINED))},
            {},
            "frozen",
        ),
        (
            {"mechanism": "randomized_response", "group_estimator": LogisticRegression(tol=-1)},
            {},
            "'tol'",
        ),
        ({"estimator": PlugInClassifier()}, {}, "fair model"),
        ({"estimator": CalibratedClassifierCV(FrozenEstimator(private()))}, {}, "fair model"),
        ({"cv": check_cv([([0], [1])])}, {}, "stratified by group"),
        ({"groups": iter("ab")}, {}, "groups must list"),
        ({}, {"step__sample_weight": np.ones(2000)}, "sample_weight"),
        ({}, {"X": pyarrow.table({"sex": np.zeros(2000)})}, "sensitive column 'sex'"),
        (
            {},
            {
                "sensitive_features": pd.DataFrame({"sex": ["a"] * 2000}).set_index(
                    "sex", drop=False
                )
            },
            "index",
        ),
        ({"cv": RepeatedKFold()}, {}, "more than once"),
        ({"cv": [([0], [1])]}, {}, "stratified by group"),
        ({}, {"sample_weight": np.ones(2000)}, "sample_weight"),
        ({}, {"control_features": np.ones(2000)}, "control_features"),
        ({}, {"X": np.full((2000, 4), np.nan)}, "NaN"),
        ({}, {"X": pd.DataFrame({"Sex": np.zeros(2000)})}, "sensitive column 'Sex'"),
        ({}, {"X": pd.DataFrame({"sex_b": np.zeros(2000)})}, "sensitive column 'sex_b'"),
    ],
)
def test_refusals_spend_nothing(data, options, arguments, message):
    X, y, groups = data
    accountant = PrivacyAccountant(5)
    given = {"X": X, "y": y, "sensitive_features": pd.Series(groups, name="sex"), **arguments}
    with pytest.raises(ValueError, match=message):
        private(accountant=accountant, **options).fit(**given)
    assert accountant.total() == (0, 0)


def test_noise_seed_warns_and_reproduces(data):
    X, y, groups = data
    with pytest.warns(PrivacyWarning, match="void"):
        first, second = (private().fit(X, y, sensitive_features=groups) for _ in range(2))
    assert first.rule_ == second.rule_ and first.privacy_.void


def test_post_processor_reaches_the_programmes_optimum(data):
    X, y, groups = data
    model = DPPostProcessor(
        LogisticRegression(), "equalized_odds", groups=["a", "b"], tol=0.03, epsilon=1e6
    )
    gap, accuracy = figures(
        model.fit(X, y, sensitive_features=groups), "equalized_odds", X, y, groups
    )
    base, cell = model.estimator_.predict(X), (groups == "b").astype(int)
    grid = itertools.product(*[np.linspace(0, 0.3, 6)] * 2, *[np.linspace(0.7, 1, 6)] * 2)
    rules = (np.reshape(chances, (2, 2))[base, cell] for chances in grid)
    best = max(
        1 - np.abs(y - f).mean()
        for f in rules
        if oracles.gap("equalized_odds", y, f, groups) <= 0.03
    )
    assert gap == pytest.approx(0.03, abs=1e-4) and best - 1e-6 <= accuracy < best + 0.02


def test_post_processor_refuses_a_fair_model(data):
    X, y, groups = data
    fair = PlugInClassifier().fit(X, y, sensitive_features=groups)
    with pytest.raises(ValueError, match="fair model"):
        DPPostProcessor(fair, prefit=True, groups=["a", "b"]).fit(X, y, sensitive_features=groups)


def test_post_processors_slack_widens_the_gap(data):
    X, y, groups = data
    models = [
        DPPostProcessor(LogisticRegression(), groups=["a", "b"], slack=s, noise_seed=0)
        for s in (False, True)
    ]
    tight, loose = (
        figures(m.fit(X, y, sensitive_features=groups), "demographic_parity", X, y, groups)[0]
        for m in models
    )
    assert loose - tight == pytest.approx(
        4 * np.log(160) / min(np.unique(groups, return_counts=True)[1]), abs=0.002
    )


@pytest.mark.slow
def test_new_process_unpickles_and_leaves_joblib_alone(data, tmp_path):
    X, y, groups = data
    model = private(accountant=PrivacyAccountant(1)).fit(X, y, sensitive_features=groups)
    (tmp_path / "model").write_bytes(pickle.dumps((model, X, y, model.predict_proba(X))))
    script = """
import pickle, sys, warnings
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.tree import _tree
names = set(vars(_tree))
model, X, y, expected = pickle.load(open(sys.argv[1], "rb"))
assert (model.predict_proba(X) == expected).all() and set(vars(_tree)) == names
assert not any("diffprivlib" in entry[2].__module__ for entry in warnings.filters)
assert cross_val_score(LogisticRegression(), X, y, n_jobs=2, error_score="raise").min() > 0.7
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "model"], check=True)
