import pickle

import numpy as np
import pytest
from fairlearn.reductions import DemographicParity
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fairlearn_plugin import PlugInClassifier, fit_frontier
from fairlearn_plugin.postprocessing import PlugInOptimizer
from fairlearn_plugin.reductions import PlugInReduction
from tests import oracles
from tests.samples import people


@pytest.mark.parametrize("n_groups", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        PlugInClassifier(LogisticRegression(), random_state=4),
        PlugInClassifier(DecisionTreeClassifier(max_depth=3, random_state=0), "equalized_odds"),
        PlugInOptimizer(estimator=LogisticRegression()),
    ],
)
def test_select_equals_a_direct_fit(model, n_groups):
    X, y, groups = people(2000, n_groups)
    # No tighter bound is listed, since its rule may prove better.
    for tol, listed in [(0.0, [0.1, 0.0]), (0.037, [0.1])]:
        frontier = fit_frontier(model, X, y, sensitive_features=groups, tols=listed)
        direct = clone(model).set_params(tol=tol).fit(X, y, sensitive_features=groups)
        selected = frontier.select(tol=tol)
        chances = [each.predict_proba(X, sensitive_features=groups) for each in (direct, selected)]
        np.testing.assert_array_equal(*chances)
        assert selected.tol == tol and len(pickle.dumps(selected)) < 1.1 * len(pickle.dumps(direct))
    assert model.tol is None and not hasattr(model, "rule_")


def test_models_are_fitted_once(data):
    fits = []

    class Counting(LogisticRegression):
        def fit(self, X, y):
            fits.append(len(X))
            return super().fit(X, y)

    X, y, groups = data
    PlugInClassifier(Counting()).fit(X, y, sensitive_features=groups)
    one_fit = len(fits)
    frontier = fit_frontier(PlugInClassifier(Counting()), X, y, sensitive_features=groups)
    frontier.select(0.123)
    assert len(fits) == 2 * one_fit and len(frontier.table) == 20
    assert (frontier.table["gap"] <= frontier.table["tol"] + 1e-9).all()


def test_evaluate_and_plot(data):
    X, y, groups = data
    prefit = PlugInClassifier(
        LogisticRegression().fit(*people(seed=2)[:2]), prefit=True, min_ratio=0.8
    )
    frontier = fit_frontier(prefit, X, y, sensitive_features=groups, tols=[0, 0.1])
    X, y, groups = people(seed=1)
    table = frontier.evaluate(X, y, sensitive_features=groups)
    for row in table.itertuples():
        model = frontier.select(row.tol)
        assert row.accuracy == pytest.approx(model.score(X, y))
        assert row.gap == pytest.approx(
            oracles.gap("demographic_parity", y, model.predict_proba(X)[:, 1], groups)
        )
    for display, shown in [
        (frontier.plot(), frontier.table),
        (frontier.plot(held_out=table), table),
    ]:
        np.testing.assert_array_equal(display.ax_.lines[0].get_xdata(), shown["gap"])


def test_a_moments_frontier_varies_its_difference_bound(data):
    X, y, groups = data
    model = PlugInReduction(LogisticRegression(), DemographicParity())
    selected = fit_frontier(model, X, y, sensitive_features=groups, tols=[0.1]).select(0.04)
    assert selected.rule_.gap_to_overall == pytest.approx(0.04, abs=0.002)
    assert model.constraints.eps == 0.01 and len(selected.predictors_) >= 1


@pytest.mark.parametrize(
    ("model", "tols", "message"),
    [
        (LogisticRegression(), None, "plug-in classifiers"),
        (PlugInClassifier(trade_off=1), None, "trade_off"),
        (PlugInClassifier(confidence=0.9), None, "confidence"),
        (PlugInClassifier(), [], "tols"),
        (PlugInClassifier(), [-1], "tols"),
    ],
)
def test_refusals(data, model, tols, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit_frontier(model, *data[:2], sensitive_features=data[2], tols=tols)
