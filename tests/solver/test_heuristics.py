"""Each of the solver's heuristics earns its place: a test here fails without it."""

from functools import partial

import highspy
import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import GroupLimit, PlugInClassifier, fit_frontier, fit_rule
from fairlearn_plugin.solver import solve as solver
from fairlearn_plugin.solver.attempts import Attempts
from fairlearn_plugin.solver.tuning_set import TuningSet
from tests import oracles
from tests.samples import people, scored_rows


@pytest.fixture
def one_search(monkeypatch):
    """For a test that counts the steps of one search, since confirming a price is another."""
    monkeypatch.setattr(solver, "confirmed_prices", lambda found, *_: found.prices)


@pytest.fixture
def tried(monkeypatch):
    """An entry for each rule that the solver tries."""
    rules, evaluate = [], TuningSet.evaluate
    monkeypatch.setattr(TuningSet, "evaluate", lambda *given: rules.append(1) or evaluate(*given))
    return rules


def fitted(kind, *shape, **options):
    scores, by_label, y, groups = scored_rows(*shape)
    if kind == "aware":
        by_label = np.eye(shape[2])[groups]
    if kind == "estimates":
        y = groups = None
    return fit_rule(scores, by_label, y, sensitive_features=groups, **options)


@pytest.mark.parametrize(
    ("seed", "levels", "constraints", "tol", "most"),
    [
        pytest.param(1, None, "equalized_odds", 0, 100, id="Newton steps and their damping"),
        pytest.param(1, None, "equalized_odds", 0.03, 80, id="a short step"),
        pytest.param(2, 25, "demographic_parity", 0, 35, id="a slope from far rows"),
        pytest.param(2, None, "equalized_odds", 0, 110, id="a least width of the band"),
    ],
)
def test_few_rules_are_tried(one_search, tried, seed, levels, constraints, tol, most):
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
def test_predictive_parity_solves_few_problems(
    one_search, monkeypatch, objective, share_of_gap, most
):
    scores, by_label, _, _ = scored_rows(1, 500, 2)
    options = {"constraints": "predictive_parity", "objective": objective}
    fit = partial(fit_rule, scores, by_label, None, sensitive_features=None, **options)
    tol, solved, solve = share_of_gap * fit(tol=1).gap, [], Attempts.solve
    monkeypatch.setattr(Attempts, "solve", lambda *given: solved.append(1) or solve(*given))
    assert fit(tol=tol).gap <= tol + 1e-9 and 0 < len(solved) < most


ODDS = {"constraints": "equalized_odds", "tol": 0.02}
PRECISION = {"constraints": "predictive_parity", "tol": 0.02}
FLOORS = [GroupLimit("true_positive_rate", at_least=0.8), GroupLimit("selection_rate", at_most=0.8)]


@pytest.mark.parametrize(
    ("kind", "shape", "options", "least"),
    [
        pytest.param("blind", (1, 600, 3), ODDS, 0.62, id="several starts"),
        pytest.param("blind", (1, 3000, 6), ODDS, 0.652, id="small groups first, more columns"),
        pytest.param(
            "aware", (2, 2000, 4), PRECISION, 0.728, id="scanning precisions, then halving"
        ),
        pytest.param(
            "estimates", (3, 2000, 3), PRECISION, 0.61, id="precisions far from the plain"
        ),
        pytest.param(
            "blind",
            (1, 2000, 3),
            {"constraints": FLOORS, "randomized": False},
            0.58,
            id="solving inside a range",
        ),
    ],
)
def test_a_hard_case_keeps_its_accuracy(one_search, kind, shape, options, least):
    """Without the heuristic that it names, each rule is at least 0.005 less accurate."""
    assert fitted(kind, *shape, **options).objective_value > least


def test_prices_allow_for_a_biased_group_model():
    scores, by_label, y, groups = scored_rows(2, 20_000, 5)
    skewed = by_label[1] * [8, 1, 1, 1, 0.1]
    right, biased = (
        fit_rule(scores, each / each.sum(axis=1)[:, None], y, sensitive_features=groups, tol=0.02)
        for each in (by_label[1], skewed)
    )
    assert biased.objective_value > right.objective_value - 0.025


def test_one_binding_bound_on_many_rows_takes_one_sweep(tried):
    """Its price fits a smooth cost, so no second search has to confirm it."""
    assert fitted("blind", 1, 30_000, 2, tol=0.02).checks[0].price > 0.2 and len(tried) <= 4


def test_each_problem_starts_from_the_last_ones_rules(tried):
    fitted("aware", 3, 1000, 4, objective="matthews_corrcoef", tol=0.02)
    assert len(tried) < 680


@pytest.mark.parametrize(
    ("function", "n_groups", "most"),
    [
        pytest.param("argsort", 2, 0.5, id="a sweep stops sorting where the bound is met"),
        pytest.param("argsort", 4, 1.5, id="large groups need no line search"),
        pytest.param("quantile", 4, 10, id="slopes come from a sample"),
    ],
)
def test_few_of_many_rows_are_sorted(one_search, monkeypatch, function, n_groups, most):
    sizes, sort = [], getattr(np, function)
    monkeypatch.setattr(np, function, lambda a, *b, **c: sizes.append(len(a)) or sort(a, *b, **c))
    assert fitted("blind", 1, 200_000, n_groups, tol=0.1).gap == pytest.approx(0.1, abs=0.005)
    assert sum(sizes) < most * 200_000


def test_the_order_of_weighted_rows_changes_no_decision():
    scores, by_label, y, groups = scored_rows(2, 300, 4)
    weights = np.random.default_rng(0).random(300)
    rules = [
        fit_rule(
            scores[rows],
            {label: each[rows] for label, each in by_label.items()},
            y[rows],
            sensitive_features=groups[rows],
            sample_weight=weights[rows],
            tol=0.02,
        )
        for rows in (np.arange(300), np.random.default_rng(1).permutation(300))
    ]
    np.testing.assert_allclose(*(rule.decision_probability(scores, by_label) for rule in rules))


@pytest.mark.parametrize("objective", ["f1_score", "matthews_corrcoef"])
def test_a_curve_with_no_constraint_gets_its_best_threshold(objective):
    scores, _, y, groups = scored_rows(1, 100, 2)
    rule = fit_rule(scores, None, y, sensitive_features=groups, constraints=[], objective=objective)
    best = max(getattr(metrics, objective)(y, scores >= cut) for cut in scores)
    assert rule.objective_value == pytest.approx(best)


def test_a_price_is_what_a_looser_bound_gains():
    tight, loose = (fitted("blind", 1, 600, 3, tol=tol) for tol in (0.02, 0.03))
    gain = max(loose.objective_value - tight.objective_value, 0)
    assert tight.checks[0].price / 100 == pytest.approx(gain, abs=1e-6)


def test_a_looser_bound_of_a_frontier_is_no_worse():
    X, y, groups = people(500, 6)
    model = PlugInClassifier(LogisticRegression(), "equalized_odds", cv=None)
    frontier = fit_frontier(model, X, y, sensitive_features=groups, tols=np.arange(8) / 200)
    objective = frontier.table["objective"]
    assert (objective.cummax() - objective).max() < 0.002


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


@pytest.mark.parametrize(
    "working", [("simplex_strategy", 1), ("solver", "ipm"), ("primal_feasibility_tolerance", 1e-8)]
)
def test_a_programme_that_fails_is_solved_another_way(monkeypatch, working):
    class Stalling(highspy.Highs):
        def run(self):
            name, value = working
            return super().run() if self.getOptionValue(name)[1] == value else self.clearSolver()

    expected = fitted("blind", 1, 2000, 2, tol=0)
    monkeypatch.setattr(highspy, "Highs", Stalling)
    found = fitted("blind", 1, 2000, 2, tol=0)
    assert found.gap < 1e-8 and found.objective_value == pytest.approx(expected.objective_value)


def test_steps_grow_where_rare_groups_need_high_prices():
    rng, shares = np.random.default_rng(0), np.array([0.85, 0.1, 0.03, 0.01, 0.01])
    groups, centres = rng.choice(5, 1500, p=shares), 0.3 * rng.normal(size=(5, 4))
    X = centres[groups] + rng.normal(size=(1500, 4))
    beliefs = softmax(np.log(shares) - ((X[:, None] - centres) ** 2).sum(axis=2) / 2, axis=1)
    risk = expit(2 * X[:, 0] - 1)
    y = rng.random(1500) < risk
    rule = fit_rule(risk, beliefs, y, sensitive_features=groups, tol=0.02, randomized=True)
    chances = rule.decision_probability(risk, beliefs)
    assert np.mean(chances * risk + (1 - chances) * (1 - risk)) > 0.744
