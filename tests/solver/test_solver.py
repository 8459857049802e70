"""`fit_rule` against a row-by-row linear programme and plain averages."""

import numpy as np
import pytest
from fairlearn.reductions import DemographicParity, ErrorRate
from hypothesis import given, settings
from hypothesis import strategies as st

from fairlearn_plugin import FairnessWarning, fit_rule
from tests import oracles
from tests.samples import scored_rows

criteria = st.sampled_from(sorted(oracles.CRITERIA))
objectives = st.sampled_from(
    [
        "accuracy_score",
        "balanced_accuracy_score",
        "true_positive_rate",
        "true_negative_rate",
        "selection_rate",
    ]
)
bounds = st.sampled_from(
    [{"tol": t} for t in (0, 0.01, 0.1)] + [{"min_ratio": r} for r in (0.8, 1)]
)
rows = st.builds(
    scored_rows,
    seed=st.integers(0, 1000),
    n_rows=st.sampled_from([60, 400]),
    n_groups=st.just(2) | st.integers(2, 10),
    levels=st.sampled_from([None, 3, 25]),
)


def excess(rates, bound):
    return (bound.get("min_ratio", 1) * rates.max(1) - rates.min(1)).max() - bound.get("tol", 0)


@settings(max_examples=120)
@given(rows, criteria, objectives, bounds, st.booleans(), st.sampled_from(["auto", True, False]))
def test_bound_holds_on_the_tuning_rows(rows, constraints, objective, bound, weighted, randomized):
    scores, by_label, y, groups = rows
    weights = np.random.default_rng(0).exponential(size=len(y)) if weighted else None
    if constraints == "error_rate_parity" and randomized is False:
        randomized = "auto"  # Equal error rates may need a coin.
    options = {"constraints": constraints, "objective": objective, "randomized": randomized}
    rule = fit_rule(
        scores, by_label, y, sensitive_features=groups, sample_weight=weights, **options, **bound
    )
    chance = rule.decision_probability(scores, by_label)
    rates = oracles.group_rates(constraints, y, chance, groups, weights)
    assert excess(rates, bound) <= 1e-8
    assert rule.gap == pytest.approx(np.ptp(rates, axis=1).max(), abs=1e-9)
    assert randomized is not False or set(chance) <= {0, 1}


@settings(max_examples=80)
@given(rows, criteria, objectives, bounds)
def test_objective_matches_a_row_by_row_programme(rows, constraints, objective, bound):
    scores, by_label, _, _ = rows
    options = {"constraints": constraints, "objective": objective, **bound}
    with pytest.warns(FairnessWarning, match="estimates alone"):
        rule = fit_rule(scores, by_label, None, sensitive_features=None, **options)
    chance = rule.decision_probability(scores, by_label)
    constant, slope = oracles.objective_terms(objective, scores)
    best = oracles.row_by_row_optimum(
        constraints, objective, scores, by_label, bound.get("min_ratio", 1), bound.get("tol", 0)
    )
    assert constant + slope @ chance == pytest.approx(best, abs=0.002)
    assert rule.objective_value == pytest.approx(constant + slope @ chance)
    rates = [
        at + slopes @ chance for at, slopes in oracles.expected_rates(constraints, scores, by_label)
    ]
    assert excess(np.array(rates), bound) <= 1e-7
    assert rule.estimated and "estimates alone" in str(rule)


@pytest.mark.parametrize("tol", [0.3, 0.15, 0.0])
def test_sweep_is_exact_when_it_sorts_only_some_rows(tol):
    scores, by_label, _, _ = scored_rows(1, 12_000, 2)
    rule = fit_rule(scores, by_label, None, sensitive_features=None, tol=tol, randomized=True)
    best = oracles.row_by_row_optimum(
        "demographic_parity", "accuracy_score", scores, by_label, 1, tol
    )
    assert rule.objective_value == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("constraints", ["demographic_parity", "equal_opportunity"])
def test_weight_two_equals_a_doubled_row(constraints):
    scores, by_label, y, groups = scored_rows(1, 500, 2)
    counts = np.random.default_rng(0).integers(0, 3, size=500)
    again = np.repeat(np.arange(500), counts)
    proba = by_label[1]
    weighted = fit_rule(
        scores, proba, y, sensitive_features=groups, constraints=constraints, sample_weight=counts
    )
    doubled = fit_rule(
        scores[again],
        proba[again],
        y[again],
        sensitive_features=groups[again],
        constraints=constraints,
    )
    np.testing.assert_allclose(
        weighted.decision_probability(scores[again], proba[again]),
        doubled.decision_probability(scores[again], proba[again]),
        atol=1e-8,
    )


def test_bound_is_met_on_true_groups_when_the_proxy_is_biased():
    scores, by_label, y, groups = scored_rows(1, 5000, 2)
    timid = 0.2 * by_label[1] + [0.7, 0.1]
    rule = fit_rule(scores, timid, y, sensitive_features=groups, tol=0.02)
    chance = rule.decision_probability(scores, timid)
    assert oracles.gap("demographic_parity", y, chance, groups) == pytest.approx(0.02, abs=0.001)
    sharp = fit_rule(scores, by_label[1], y, sensitive_features=groups, tol=0.02)
    assert rule.objective_value == pytest.approx(sharp.objective_value, abs=0.002)


@pytest.mark.parametrize(("n_groups", "levels"), [(2, None), (2, 6), (4, None)])
def test_auto_gives_up_at_most_a_thousandth(n_groups, levels):
    scores, by_label, y, groups = scored_rows(1, 6000, n_groups, levels)
    auto, mixed = (
        fit_rule(scores, by_label, y, sensitive_features=groups, tol=0.02, randomized=mode)
        for mode in ("auto", True)
    )
    assert auto.objective_value >= mixed.objective_value - 0.001 - 1e-9
    assert auto.randomized == (levels is not None)


def test_deterministic_rule_warns_of_its_loss():
    scores, by_label, y, groups = scored_rows(1, 3000, 2, levels=4)
    with pytest.warns(FairnessWarning, match="deterministic rule found loses"):
        fit_rule(scores, by_label, y, sensitive_features=groups, tol=0.01, randomized=False)


def test_no_deterministic_rule_is_an_error():
    y, groups = np.array([1, 1, 1, 0, 1, 0, 0, 0]), np.repeat([0, 1], 4)
    with pytest.raises(ValueError, match="randomized='auto'"):
        fit_rule(
            np.full(8, 0.6), np.full((8, 2), 0.5), y,
            sensitive_features=groups, constraints="error_rate_parity", randomized=False,
        )  # fmt: skip


def test_a_bound_that_only_a_constant_meets_warns():
    groups = np.arange(400) % 2
    with pytest.warns(FairnessWarning, match="nearly constant"):
        fit_rule(
            0.1 + 0.7 * groups, np.full((400, 2), 0.5), groups, sensitive_features=groups, tol=0
        )


def test_costs_set_the_threshold():
    scores, by_label, y, groups = scored_rows(1, 1000, 2)
    objective = ErrorRate(costs={"fn": 5, "fp": 1})
    rule = fit_rule(scores, by_label, y, sensitive_features=groups, objective=objective, tol=1)
    np.testing.assert_array_equal(rule.decision_probability(scores, by_label), scores > 1 / 6)


def test_float32_scores():
    scores, by_label, y, groups = scored_rows(1, 1000, 2)
    narrow = scores.astype("float32"), by_label[1].astype("float32")
    chance = fit_rule(*narrow, y, sensitive_features=groups).decision_probability(*narrow)
    assert oracles.gap("demographic_parity", y, chance, groups) <= 0.01 + 1e-9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tol": -0.1}, "tol"),
        ({"tol": np.nan}, "tol"),
        ({"min_ratio": 1.2}, "min_ratio"),
        ({"tol": 0.1, "min_ratio": 0.8}, "tol and min_ratio"),
        ({"tol": 0.1, "constraints": DemographicParity()}, "Moment.*tol"),
        ({"constraints": "parity"}, "constraints must be one of"),
        ({"objective": "f1"}, "objective must be one of"),
        ({"randomized": "yes"}, "randomized"),
        ({"scores": np.full(50, np.nan)}, "scores holds NaN"),
        (
            {"scores": np.full(50, 3.0), "y": None, "sensitive_features": None},
            "scores must be probabilities",
        ),
        ({"scores": np.full((50, 3), 0.3)}, "one for each label"),
        ({"group_proba": None}, "aware rule.*one-hot"),
        ({"group_proba": np.full((50, 4), 0.25)}, "4 columns but needs 2"),
        ({"group_proba": np.full((50, 2), 0.2)}, "sum to 1"),
        ({"group_proba": {1: np.full((50, 2), 0.5)}}, "keys"),
        ({"y": None}, "both"),
        ({"sample_weight": -np.ones(50)}, "sample_weight"),
    ],
)
def test_bad_input_is_named(change, message):
    scores, by_label, y, groups = scored_rows(1, 50, 2)
    arguments = {"scores": scores, "group_proba": by_label, "y": y, "sensitive_features": groups}
    with pytest.raises(ValueError, match=message):
        fit_rule(**{**arguments, **change})
