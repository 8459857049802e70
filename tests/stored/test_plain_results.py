"""Results are stored with a version, and without the classes that built them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from fairlearn.reductions import EqualizedOdds
from sklearn.linear_model import LogisticRegression

import fairlearn_plugin as plugin
from fairlearn_plugin import theory
from tests.samples import people
from tests.stored.interface import our_classes_in

X, y, groups = people(400)


def comparison():
    options = {"estimator": LogisticRegression(), "min_ratio": 0.8, "n_splits": 2}
    result = plugin.compare(X, y, sensitive_features=groups, methods=["plug-in"], **options)
    assert result.metric_frames and result.predictions
    return result


def scorer():
    used = EqualizedOdds()
    used.load_data(X, y, sensitive_features=np.char.add("secret ", groups))
    return plugin.make_fairness_scorer(used)


def bayes_rule():
    return theory.Population(0.3).bayes_rule("equal_opportunity", trade_off=0.2)


def complexity():
    return theory.SampleComplexity(100, pd.DataFrame({"n_rows": [100]}))


def frontier():
    model = plugin.PlugInClassifier(LogisticRegression())
    return plugin.fit_frontier(model, X, y, sensitive_features=groups, tols=[0.1])


@pytest.mark.parametrize(
    ("make", "classes"),
    [
        (comparison, {"Comparison"}),
        (scorer, {"FairnessScorer"}),
        (bayes_rule, {"BayesRule", "Population"}),
        (complexity, {"SampleComplexity"}),
    ],
)
def test_state_is_plain_and_small(make, classes):
    item = make()
    saved = pickle.dumps(item)
    assert {found.__name__ for found in our_classes_in(item)} == classes
    assert b"secret" not in saved and len(saved) < 50_000
    assert make is scorer or repr(pickle.loads(saved)) == repr(item)


@pytest.mark.parametrize("make", [comparison, scorer, bayes_rule, complexity, frontier])
def test_a_newer_version_is_refused(make):
    item = make()
    state = item.__getstate__()
    assert state["_state_version"] == 3
    with pytest.raises(ValueError, match=r"state version 4.*upgrade"):
        object.__new__(type(item)).__setstate__({**state, "_state_version": 4})
