"""Keys give each person one answer, and `predict_top` fills exactly its places."""

import pickle
import subprocess
import sys
import warnings
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from fairlearn.reductions import DemographicParity
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from fairlearn_plugin import FairnessWarning, PlugInClassifier, PrivatePlugInClassifier
from fairlearn_plugin.baselines import DPPostProcessor
from fairlearn_plugin.counts.keys import read_keys
from fairlearn_plugin.estimators.lots import keyed_lots
from fairlearn_plugin.postprocessing import PlugInOptimizer
from fairlearn_plugin.reductions import PlugInReduction
from tests.samples import people

X, Y, GROUP = people()
KEYS = np.arange(len(Y))
STUMP, TREE = (DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in (1, 3))
PRIVATE = {"groups": ["a", "b"], "noise_seed": 0, "tol": 0}


@pytest.fixture(scope="module")
def mixture():
    return PlugInClassifier(STUMP, tol=0, aware=True).fit(X, Y, sensitive_features=GROUP)


@pytest.fixture(scope="module")
def smooth():
    return PlugInClassifier(LogisticRegression(), tol=0.05).fit(X, Y, sensitive_features=GROUP)


@pytest.mark.parametrize(
    ("seed", "key", "digest"),
    [  # The digests come from sha256sum.
        (None, 7, "2bef8ffb8bc03ce3"),
        (0, "alice", "5be0c0a459e03edf"),
        (42, "alice", "b645492a65859152"),
        (0, "Zoë", "8495899423dae073"),
        (-1, 12345678901234567890, "3063769281940670"),
    ],
)
def test_the_hash_never_changes(seed, key, digest):
    assert keyed_lots(read_keys([key], 1), seed).tolist() == [(int(digest, 16) >> 11) / 2**53]


def test_a_whole_number_is_one_key_in_any_type():
    forms = [[7], [7.0], ["7"], [Decimal("7.0")], [b"7"], np.float32([7]), np.uint8([[7]])]
    forms += [pd.Series([7], dtype=kind) for kind in ("Int64", "category", "string")]
    assert {read_keys(form, 1)[0] for form in forms} == {"7"}
    assert read_keys(["007", 7.5, 2**63 + 1], 3) == ["007", "7.5", "9223372036854775809"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["a", None], "missing value at position 1"),
        (["a", np.nan], "missing"),
        (["a", " "], "missing"),
        (pd.Series([1, None], dtype="Int64"), "missing"),
        ([1.0, 1e17], "too large"),
        ([1.0, np.inf], "too large"),
        (np.float32([1, 2**25]), "too large"),
        ("id", "one column"),
        ([[1, 2], [3, 4]], "one column"),
        ([1], "keys has 1 rows"),
        ([1, object()], "text or numbers"),
    ],
)
def test_bad_keys_are_refused_even_if_no_lot_is_drawn(smooth, keys, message):
    assert not smooth.randomized_
    with pytest.raises(ValueError, match=message):
        smooth.predict(X[:2], keys=keys)


def test_keys_take_no_generator(mixture):
    with pytest.raises(ValueError, match="random_state must be an integer"):
        mixture.predict(X, np.random.default_rng(0), sensitive_features=GROUP, keys=KEYS)


@pytest.mark.parametrize(
    "model",
    [
        PlugInClassifier(STUMP, tol=0, aware=True, pos_label=0),
        PlugInOptimizer(estimator=STUMP),
        PlugInReduction(TREE, DemographicParity(difference_bound=0)),
        PrivatePlugInClassifier(STUMP, aware=True, **PRIVATE),
        DPPostProcessor(STUMP, slack=False, **PRIVATE),
    ],
    ids=lambda model: type(model).__name__,
)
def test_one_answer_in_any_batch_at_the_right_rate(model):
    model.fit(X, Y, sensitive_features=GROUP)

    def answers(rows, seed=None):
        return model.predict(X[rows], seed, sensitive_features=GROUP[rows], keys=KEYS[rows])

    whole, some = answers(KEYS), KEYS[::-3]
    assert np.array_equal(answers(some, 0), whole[some])
    assert not np.array_equal(answers(KEYS, 1), whole)
    chance = model.predict_proba(X, sensitive_features=GROUP)[:, 1]
    for rows in (GROUP == "a", GROUP == "b"):
        deviation = np.sqrt(np.sum(chance[rows] * (1 - chance[rows])))
        assert abs(whole[rows].sum() - chance[rows].sum()) <= 3.5 * deviation + 1e-6


@pytest.mark.slow
def test_another_process_serving_single_rows_gives_the_same_answers(mixture):
    chance = mixture.predict_proba(X, sensitive_features=GROUP)[:, 1]
    rows = np.flatnonzero((chance > 0.05) & (chance < 0.95))[:60]
    script = """
import pickle, sys
model, rows = pickle.load(sys.stdin.buffer)
for x, group, key in rows:
    print(model.predict([x], 5, sensitive_features=[group], keys=[str(key)])[0])
"""
    sent = pickle.dumps((mixture, list(zip(X[rows], GROUP[rows], rows, strict=True))))
    run = subprocess.run([sys.executable, "-c", script], input=sent, capture_output=True)
    expected = mixture.predict(X, 5, sensitive_features=GROUP, keys=KEYS)[rows]
    assert list(map(int, run.stdout.split())) == expected.tolist() and len(set(expected)) == 2
    assert b"same draw" not in run.stderr


def test_a_pipeline_routes_keys(mixture):
    given = {"sensitive_features": GROUP, "keys": KEYS}
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline("passthrough", mixture).predict(X, **given)
    assert np.array_equal(routed, mixture.predict(X, **given))


def test_the_warnings_about_fresh_lots_name_keys():
    coarse = np.sign(X[:, :1])
    model = PlugInClassifier(STUMP, tol=0, aware=True).fit(coarse, Y, sensitive_features=GROUP)
    assert "Pass keys" in model.summary()
    with pytest.warns(FairnessWarning, match="pass keys"):
        model.predict(coarse[:1], 0, sensitive_features=GROUP[:1])


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_top_at_the_fitted_share_is_the_rule_itself(positive):
    model = PlugInClassifier(LogisticRegression(), tol=0.05, pos_label=positive)
    decisions = model.fit(X, np.where(Y, "yes", "no"), sensitive_features=GROUP).predict(X)
    with warnings.catch_warnings(action="error"):
        assert np.array_equal(model.predict_top(X, (decisions == positive).sum()), decisions)


@pytest.mark.parametrize("has_table", [True, False])
def test_top_far_from_the_fitted_share_names_the_limit(smooth, monkeypatch, has_table):
    if not has_table:
        monkeypatch.setattr(smooth, "rule_", replace(smooth.rule_, table=()))
    with pytest.raises(ValueError, match=r"Limit\('selection_rate', .*at_most=0.1\)"):
        smooth.predict_top(X, 200)
    top, score = smooth.predict_top(X, 1050) == 1, smooth.decision_function(X)
    assert top.sum() == 1050 and score[top].min() > score[~top].max()
    assert [smooth.predict_top(X, k).sum() for k in (0, len(X))] == [0, len(X)]


def test_top_of_a_rule_for_no_group_is_any_share():
    plain = PlugInClassifier(LogisticRegression(), []).fit(X, Y, sensitive_features=GROUP)
    assert plain.predict_top(X, 20).sum() == 20


@pytest.mark.parametrize("keys", [None, KEYS])
def test_top_of_a_mixture_keeps_each_groups_rate(mixture, keys):
    chance = mixture.predict_proba(X, sensitive_features=GROUP)[:, 1]
    top = mixture.predict_top(X, round(chance.sum()), sensitive_features=GROUP, keys=keys)
    for group in np.unique(GROUP):
        assert top[group == GROUP].mean() == pytest.approx(chance[group == GROUP].mean(), abs=0.02)


@pytest.mark.parametrize("n_keys", [2, 3, 20])
def test_keys_that_stand_for_crowds_are_refused(mixture, smooth, n_keys):
    keys = np.arange(len(X)) % n_keys
    with pytest.raises(ValueError, match=f"keys has {n_keys} different values for 2,000 rows"):
        mixture.predict(X, sensitive_features=GROUP, keys=keys)
    with pytest.raises(ValueError, match="keys has"):
        smooth.predict_top(np.tile(X[0], (2000, 1)) + (keys[:, None] == 0), 1050, keys=GROUP)
    np.testing.assert_array_equal(smooth.predict(X, keys=keys), smooth.predict(X))


def test_a_person_may_have_many_rows(mixture):
    assert len(mixture.predict(X, sensitive_features=GROUP, keys=np.arange(len(X)) // 25)) == len(X)
    assert len(mixture.predict(X[:60], sensitive_features=GROUP[:60], keys=[7] * 60)) == 60


def test_ties_never_go_by_row_order(smooth):
    same, keys = np.tile(X[0], (400, 1)), KEYS[:400]
    top = smooth.predict_top(same, 200)
    assert 80 < top[:200].sum() < 120 and np.array_equal(top, smooth.predict_top(same, 200))
    keyed = smooth.predict_top(same, 200, keys=keys)
    assert np.array_equal(smooth.predict_top(same, 200, keys=keys[::-1]), keyed[::-1])


@pytest.mark.parametrize("k", [-1, 0.1, True, 2001])
def test_k_is_a_number_of_the_rows(smooth, k):
    with pytest.raises(ValueError, match=r"^k "):
        smooth.predict_top(X, k)
