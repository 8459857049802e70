"""`explain` splits a decision into the risk and what the constraints add."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.reductions import ErrorRate
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import PlugInClassifier, PrivatePlugInClassifier, Profit
from fairlearn_plugin.baselines import DPPostProcessor
from tests.samples import people

ARRAY, Y, GROUP = people(1000)
X = pd.DataFrame(ARRAY, index=np.arange(1000)[::-1] + 7).add_prefix("x")
X["amount"] = np.linspace(0.5, 3, 1000)
BASE = LogisticRegression().fit(X, Y)
COSTS = ErrorRate(costs={"fp": 1, "fn": 3})


@pytest.mark.parametrize(
    ("settings", "cutoff"),
    [
        ({}, 0.5),
        ({"pos_label": 0, "constraints": "equalized_odds"}, 0.5),
        ({"aware": True, "objective": COSTS}, 0.25),
        ({"objective": Profit(gain=1, loss="amount")}, X["amount"] / (1 + X["amount"])),
        ({"epsilon": 5, "groups": ["a", "b"], "noise_seed": 0}, 0.5),
    ],
    ids=["plain", "pos_label", "costs", "profit", "private"],
)
def test_risk_and_adjustment_give_the_decision(settings, cutoff):
    kind = PrivatePlugInClassifier if "epsilon" in settings else PlugInClassifier
    model = kind(LogisticRegression(), tol=0.05, randomized=False, **settings)
    why = model.fit(X, Y, sensitive_features=GROUP).explain(X, sensitive_features=GROUP)
    assert list(why) == ["risk", "adjustment", "cutoff", "chance"] and why.index.equals(X.index)
    is_positive = model.predict(X, sensitive_features=GROUP) == model.pos_label_
    assert np.array_equal(why["risk"] + why["adjustment"] > why["cutoff"], is_positive)
    assert np.array_equal(why["chance"], is_positive) and np.allclose(why["cutoff"], cutoff)
    assert np.abs(why["risk"] - BASE.predict_proba(X)[:, model.pos_label_]).mean() < 0.05
    lift = why["adjustment"].groupby(GROUP).mean() * (1 if model.pos_label_ else -1)
    assert lift["a"] > lift["b"] or "constraints" in settings


def test_nothing_is_adjusted_without_a_constraint():
    model = PlugInClassifier(LogisticRegression(), tol=1).fit(X, Y, sensitive_features=GROUP)
    assert np.allclose(model.explain(X)["adjustment"], 0)


def test_the_private_baseline_has_a_chance_and_no_adjustment():
    model = DPPostProcessor(FrozenEstimator(BASE), groups=["a", "b"], objective=COSTS)
    why = model.fit(X, Y, sensitive_features=GROUP).explain(X, sensitive_features=GROUP)
    assert np.allclose(why[["risk", "cutoff"]], np.c_[BASE.predict_proba(X)[:, 1], [0.25] * 1000])
    assert np.array_equal(why["chance"], model.predict_proba(X, sensitive_features=GROUP)[:, 1])
    assert why["adjustment"].isna().all()
