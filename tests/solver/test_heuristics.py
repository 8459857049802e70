"""Each of the solver's heuristics earns its place: a test here fails without it."""

from functools import partial

import highspy
import numpy as np
import pytest

from fairlearn_plugin import fit_rule
from fairlearn_plugin.solver import solve as solver
from fairlearn_plugin.solver.attempts import Attempts
from fairlearn_plugin.solver.tuning_set import TuningSet
from tests import oracles
from tests.samples import scored_rows


@pytest.fixture(autouse=True)
def one_search(monkeypatch):
    """These tests count the steps of one search, and confirming a price is another."""
    monkeypatch.setattr(solver, "confirmed_prices", lambda found, *_: found.prices)


@pytest.mark.parametrize(
    ("seed", "levels", "constraints", "tol", "most"),
    [
        pytest.param(1, None, "equalized_odds", 0, 100, id="Newton steps and their damping"),
        pytest.param(1, None, "equalized_odds", 0.03, 80, id="a short reach"),
        pytest.param(2, 25, "demographic_parity", 0, 35, id="a slope from far rows"),
        pytest.param(2, None, "equalized_odds", 0, 110, id="a least width of the band"),
    ],
)
def test_few_rules_are_tried(monkeypatch, seed, levels, constraints, tol, most):
    tried, evaluate = [], TuningSet.evaluate
    monkeypatch.setattr(TuningSet, "evaluate", lambda *given: tried.append(1) or evaluate(*given))
    scores, by_label, _, _ = scored_rows(seed, 1500, 12, levels)
    options = {"constraints": constraints, "tol": tol, "randomized": True}
    rule = fit_rule(scores, by_label, None, sensitive_features=None, **options)
    assert len(tried) < most and rule.duality_gap < 2e-4


@pytest.mark.parametrize(
    ("objective", "share_of_gap", "most"),
    [
        pytest.param("accuracy_score", 0.98, 12, id="near the plain rule"),
        pytest.param("accuracy_score", 0.5, 24, id="a flat top"),
        pytest.param("f1_score", 0.5, 50, id="one trial at the rival's F1"),
    ],
)
def test_predictive_parity_solves_few_problems(monkeypatch, objective, share_of_gap, most):
    scores, by_label, _, _ = scored_rows(1, 500, 2)
    options = {"constraints": "predictive_parity", "objective": objective}
    fit = partial(fit_rule, scores, by_label, None, sensitive_features=None, **options)
    tol, solved, solve = share_of_gap * fit(tol=1).gap, [], Attempts.solve
    monkeypatch.setattr(Attempts, "solve", lambda *given: solved.append(1) or solve(*given))
    assert fit(tol=tol).gap <= tol + 1e-9 and 0 < len(solved) < most


def test_jitter_keeps_decisions_under_rounding():
    scores, by_label, _, _ = scored_rows(1, 1500, 4, levels=25)
    options = {"constraints": "equalized_odds", "tol": 0, "randomized": True}
    rule = fit_rule(scores, by_label, None, sensitive_features=None, **options)
    above, below = (rule.decision_probability(scores + by, by_label) for by in (1e-12, -1e-12))
    np.testing.assert_array_equal(above, below)


def test_line_search_finds_an_aware_rules_best_thresholds():
    scores, _, y, groups = scored_rows(1, 600, 5)
    rule = fit_rule(
        scores, np.eye(5)[groups], y, sensitive_features=groups, constraints="equalized_odds"
    )
    best = oracles.best_group_thresholds(scores, y, groups, 0.01)
    assert rule.objective_value == pytest.approx(best, abs=0.002)


def test_aiming_inside_the_bound_finds_a_deterministic_rule():
    scores, by_label, _, _ = scored_rows(1, 6000, 10)
    assert not fit_rule(scores, by_label, None, sensitive_features=None, tol=0.02).randomized


def test_scattering_finds_a_deterministic_rule_among_ties():
    scores, by_label, y, groups = scored_rows(9, 400, 3, levels=25)
    rule = fit_rule(scores, by_label, y, sensitive_features=groups, tol=0.05, randomized=False)
    assert rule.objective_value > rule.constant_value + 0.05


def test_a_programme_that_fails_is_solved_another_way(monkeypatch):
    class Stalling(highspy.Highs):
        def changeColsBounds(self, count, columns, lower, upper):
            self.stalls = not upper.any()
            return super().changeColsBounds(count, columns, lower, upper)

        def run(self):
            if getattr(self, "stalls", False):
                self.stalls = False
                return self.clearSolver()
            return super().run()

    scores, by_label, y, groups = scored_rows(1, 400, 3)
    expected = fit_rule(scores, by_label, y, sensitive_features=groups, tol=0)
    monkeypatch.setattr(highspy, "Highs", Stalling)
    found = fit_rule(scores, by_label, y, sensitive_features=groups, tol=0)
    assert found.gap < 1e-8 and found.objective_value == pytest.approx(expected.objective_value)
