"""The solver's result does not depend on luck."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import PlugInClassifier, fit_frontier, fit_rule
from fairlearn_plugin.solver.mixture import Programme
from tests import oracles
from tests.samples import people, scored_rows

criteria = st.sampled_from(["demographic_parity", "equal_opportunity", "equalized_odds"])


@settings(max_examples=25)
@given(
    st.integers(0, 1000), st.integers(2, 6), st.sampled_from([None, 25]), criteria, st.booleans()
)
@pytest.mark.slow
def test_order_of_the_rows_does_not_matter(seed, n_groups, levels, constraints, weighted):
    scores, by_label, y, groups = scored_rows(seed, 300, n_groups, levels)
    rng = np.random.default_rng(seed)
    weights = rng.exponential(size=300) if weighted else np.ones(300)
    first, second = (
        fit_rule(
            scores[rows],
            {label: proba[rows] for label, proba in by_label.items()},
            y[rows],
            sensitive_features=groups[rows],
            constraints=constraints,
            sample_weight=weights[rows],
        ).objective_value
        for rows in (np.arange(300), rng.permutation(300))
    )
    assert abs(first - second) <= 0.002


@settings(max_examples=8)
@given(st.integers(0, 1000), st.integers(2, 5), criteria, st.booleans())
def test_frontier_does_not_fall(seed, n_groups, constraints, aware):
    X, y, groups = people(300, n_groups, seed)
    model = PlugInClassifier(LogisticRegression(), constraints, aware=aware)
    tols = [0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
    table = fit_frontier(model, X, y, sensitive_features=groups, tols=tols).table
    assert (table["objective"].cummax() - table["objective"]).max() <= 0.002
    assert (table["gap"] <= table["tol"] + 1e-8).all()


def test_a_tiny_group_does_not_drag_the_others_down_on_new_rows():
    """Twelve rows of a third group, which X hardly tells apart, join 3,000 of two others."""
    losses = []
    for seed in range(3):
        scores, by_label, y, groups = scored_rows(seed, 23_000, 2)
        clue = np.random.default_rng(seed).exponential(0.004, size=(23_000, 1)).clip(max=0.5)
        proba, groups = np.c_[by_label[1] * (1 - clue), clue], groups.copy()
        train, test = slice(3000), slice(3000, None)
        options = {"constraints": "equal_opportunity", "tol": 0.05}
        alone = fit_rule(
            scores[train], by_label[1][train], y[train], sensitive_features=groups[train], **options
        )
        groups[np.flatnonzero((y == 1) & (scores < 0.7))[10:22]] = 2
        joined = fit_rule(
            scores[train], proba[train], y[train], sensitive_features=groups[train], **options
        )
        chances = (
            alone.decision_probability(scores[test], by_label[1][test]),
            joined.decision_probability(scores[test], proba[test]),
        )
        assert oracles.gap("equal_opportunity", y[test], chances[1], groups[test]) < 0.13
        losses.append(-np.diff([np.mean(np.where(y[test], c, 1 - c)) for c in chances])[0])
    assert np.mean(losses) < 0.03, losses


def test_a_programme_that_highs_cannot_solve_is_an_error(monkeypatch):
    monkeypatch.setattr(Programme, "_run", lambda self: False)
    scores, by_label, y, groups = scored_rows(1, 300, 3)
    with pytest.raises(RuntimeError, match="HiGHS could not"):
        fit_rule(scores, by_label, y, sensitive_features=groups, tol=0)
