"""The positive label is never guessed where the result depends on it."""

from functools import partial

import numpy as np
import pytest
from fairlearn.metrics import selection_rate
from fairlearn.reductions import DemographicParity, ErrorRate, TruePositiveRateParity
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score

import fairlearn_plugin as plugin
from fairlearn_plugin import GroupLimit, Limit, NoHarm, PlugInClassifier, Profit, WorstGroup
from fairlearn_plugin.postprocessing import PlugInOptimizer
from fairlearn_plugin.privacy import private_audit
from fairlearn_plugin.reductions import PlugInReduction
from tests.samples import people

X, y, groups = people(1000)
WORDS = np.array(["rejected", "hired"])[y]
ASKS = "Nothing says whether 'hired' or 'rejected' is the positive label.*pos_label"
BUDGET = Limit("selection_rate", at_most=0.1)


def fitted(labels=WORDS, **options):
    model = PlugInClassifier(LogisticRegression(), **options)
    return model.fit(X, labels, sensitive_features=groups)


@pytest.mark.parametrize(
    "options",
    [
        {"constraints": [BUDGET]},
        {"constraints": "equal_opportunity"},
        {"constraints": "predictive_parity"},
        {"constraints": [GroupLimit("true_positive_rate", at_least=0.5)]},
        {"constraints": [NoHarm("selection_rate")]},
        {"constraints": DemographicParity(ratio_bound=0.8)},
        {"constraints": "equalized_odds", "min_ratio": 0.8},
        {"min_ratio": 0.8},
        {"trade_off": 0.1},
        {"objective": "f1_score"},
        {"objective": Profit(1, 4)},
        {"objective": WorstGroup("true_positive_rate")},
        {"objective": ErrorRate(costs={"fp": 1, "fn": 3})},
    ],
)
def test_a_fit_that_depends_on_it_asks(options):
    with pytest.raises(ValueError, match=ASKS):
        fitted(**options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"constraints": "equalized_odds", "tol": 0.1},
        {"constraints": "error_rate_parity", "min_ratio": 0.9},
        {"constraints": DemographicParity(), "objective": ErrorRate()},
        {"constraints": [Limit("selection_rate", at_most=0.1, label="hired")]},
        {"objective": "balanced_accuracy_score"},
    ],
)
def test_any_other_fit_decides_as_with_either_label(options):
    guessed = fitted(**options, randomized=True).predict_proba(X)
    for label in ("hired", "rejected"):
        named = fitted(**options, randomized=True, pos_label=label).predict_proba(X)
        assert np.abs(guessed - named).mean() < 0.02


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.predict_top(X, 500),
        lambda model: model.explain(X),
        lambda model: model.plain_chance(X),
        lambda model: plugin.metric_frame(model, X, WORDS, sensitive_features=groups),
        lambda model: plugin.make_fairness_scorer("equal_opportunity")(
            model, X, WORDS, sensitive_features=groups
        ),
        lambda model: plugin.fit_frontier(model, X, WORDS, sensitive_features=groups).select(
            min_ratio=0.8
        ),
        lambda model: plugin.fit_rule(0.9 * y, np.eye(2)[y], WORDS, sensitive_features=groups),
        lambda model: plugin.compare(X, WORDS, sensitive_features=groups, min_ratio=0.8),
        lambda model: private_audit(
            WORDS, model.predict(X), sensitive_features=groups, groups=["a", "b"], epsilon=1
        ),
        lambda model: plugin.PrivatePlugInClassifier(constraints=[BUDGET], groups=["a", "b"]).fit(
            X, WORDS, sensitive_features=groups
        ),
        lambda model: plugin.RowPrivatePlugInClassifier(
            constraints=[BUDGET], groups=["a", "b"], classes=["hired", "rejected"], domain=(-4, 4)
        ).fit(X, WORDS, sensitive_features=groups),
    ],
)
def test_each_entry_point_asks(call):
    with pytest.raises(ValueError, match=ASKS):
        call(fitted())


def test_what_does_not_depend_on_it_is_measured():
    model, rows = fitted(), {"X": X, "y": WORDS, "sensitive_features": groups}
    hired = model.predict(X) == "hired"
    expected = [hired[groups == group].mean() for group in "ab"]
    named = plugin.metric_frame(model, **rows, pos_label="hired").by_group["selection_rate"]
    metrics = {"hired": partial(selection_rate, pos_label="hired"), "right": accuracy_score}
    own = plugin.metric_frame(model, **rows, metrics=metrics).by_group["hired"]
    np.testing.assert_allclose([named, own], [expected] * 2)
    assert plugin.make_fairness_scorer()(model, **rows) == pytest.approx(-np.ptp(expected))
    assert "Neither label is known to be the benefit" in model.summary()


@pytest.mark.parametrize("pair", [("nein", "ja"), ("No", "Yes"), ("negative", "positive")])
def test_custom_names_the_same_label_in_a_fit_and_an_audit(pair):
    model = fitted(np.array(pair)[y], constraints=[BUDGET])
    assert np.mean(model.predict(X) == pair[1]) == pytest.approx(0.1, abs=0.01)
    assert plugin.audit(model.predict(X), sensitive_features=groups).pos_label == pair[1]


@pytest.mark.parametrize(
    "make",
    [
        partial(PlugInOptimizer, constraints="true_positive_rate_parity"),
        partial(PlugInReduction, constraints=TruePositiveRateParity()),
    ],
)
def test_the_replacements_take_it(make):
    def chances(labels, **named):
        model = make(estimator=LogisticRegression(), **named)
        model.fit(X, labels, sensitive_features=groups)
        return model.predict_proba(X, sensitive_features=groups)

    with pytest.raises(ValueError, match=ASKS):
        chances(WORDS)
    assert np.abs(chances(WORDS, pos_label="hired")[:, 0] - chances(y)[:, 1]).mean() < 0.005


@pytest.mark.parametrize(
    ("classes", "stray", "n_rows", "message"),
    [
        ([0, 1], -1, 3, "label -1 in 3 rows"),
        ([0, 1], -1, 15, "label -1 in 15 rows"),
        ([0, 1], 11, 2, r"two classes and also \[11\]"),
        (["<=50K", ">50K"], ">50K.", 200, "'>50K' and '>50K.', which look like one class"),
        (["good", "bad"], "Good ", 100, "look like one class"),
        (["granted", "denied"], "grnated", 12, "look like one class"),
        (["good", "bad"], "?", 100, "mark for an unknown outcome"),
    ],
)
def test_a_stray_label_is_no_class(classes, stray, n_rows, message):
    labels = np.array(classes, dtype=object)[y]
    labels[:n_rows] = stray
    with pytest.raises(ValueError, match=message):
        fitted(labels)
    with pytest.raises(ValueError, match=message):
        plugin.compare(X, labels, sensitive_features=groups)


def test_a_rare_third_class_is_one():
    assert len(fitted(np.where(np.arange(1000) < 12, 2, y), tol=0.1).classes_) == 3
