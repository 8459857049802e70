"""Random policies against plain arithmetic, a row-by-row programme and brute force."""

import itertools
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score, matthews_corrcoef, precision_score

from fairlearn_plugin import (
    GroupLimit,
    InfeasibleError,
    Limit,
    NoHarm,
    Parity,
    Profit,
    Rule,
    WorstGroup,
    fit_rule,
)
from tests.samples import scored_rows
from tests.solver.policy_oracles import METRICS, PARITIES, Rows

EXAMPLES = int(os.environ.get("POLICY_EXAMPLES", 50))
LINEAR_METRICS = sorted(set(METRICS) - {"precision"})


def policies(by, criteria):
    metric, level = st.sampled_from(sorted(METRICS)), st.sampled_from([0.1, 0.3, 0.5, 0.6, 0.8])
    ends = st.one_of(
        st.fixed_dictionaries({"at_least": level}),
        st.fixed_dictionaries({"at_most": level}),
        level.map(lambda low: {"at_least": low, "at_most": low + 0.1}),
    )
    groups = st.fixed_dictionaries({"by": by, "min_rows": st.sampled_from([0, 0, 25])})
    bound = st.sampled_from([{"tol": 0}, {"tol": 0.02}, {"tol": 0.1}, {"min_ratio": 0.8}])
    constraint = st.one_of(
        st.builds(lambda c, g, b: Parity(c, **g, **b), st.sampled_from(criteria), groups, bound),
        st.builds(lambda m, e: Limit(m, **e), metric, ends),
        st.builds(lambda m, g, e: GroupLimit(m, **g, **e), metric, groups, ends),
        st.builds(
            lambda m, g, margin: NoHarm(m, **g, margin=margin),
            metric,
            groups,
            st.sampled_from([0, 0.05]),
        ),
    )
    return st.lists(constraint, min_size=1, max_size=4)


def objectives(by, *more):
    return st.one_of(
        st.sampled_from(["accuracy_score", "balanced_accuracy_score", Profit(30, 70), *more]),
        st.sampled_from(["accuracy_score", "true_positive_rate", "selection_rate"]),
        st.builds(lambda m, b: WorstGroup(m, by=b), st.sampled_from(LINEAR_METRICS), by),
    )


def weights_for(n_rows, weighted):
    return np.random.default_rng(0).exponential(size=n_rows) if weighted else None


def plain_chance(fit, policy, *inputs):
    limits = [each for each in policy if isinstance(each, Limit)]
    return fit(limits).decision_probability(*inputs)


columns = st.sampled_from([None, "sex", "band", ["band", "sex"]])
ties = st.sampled_from([None, None, 6, 40])


@settings(max_examples=EXAMPLES)
@given(
    st.integers(0, 1000),
    ties,
    policies(columns, sorted(PARITIES)),
    objectives(columns, "f1_score"),
    st.sampled_from(["auto", "auto", True, False]),
    st.tuples(st.booleans(), st.booleans(), st.sampled_from([False, False, True])),
)
@pytest.mark.slow
def test_every_constraint_holds_or_the_values_named_do(
    seed, levels, policy, objective, randomized, flags
):
    weighted, aware, has_strata = flags
    scores, by_label, y, codes = scored_rows(seed, 300, 8 if has_strata else 4, levels)
    table = pd.DataFrame({"sex": codes // 2 % 2, "band": codes % 2})
    proba, weights = (
        np.eye(codes.max() + 1)[codes] if aware else by_label,
        weights_for(300, weighted),
    )
    options = {"objective": objective, "randomized": randomized, "sample_weight": weights}
    options |= {"control_features": codes // 4} if has_strata else {}

    def fit(constraints):
        return fit_rule(
            scores, proba, y, sensitive_features=table, constraints=constraints, **options
        )

    try:
        rule = fit(policy)
    except InfeasibleError as error:
        assert error.conflict and str(error.nearest) in str(error)
        policy = error.nearest
        rule = fit(policy)
    chance, plain = (
        rule.decision_probability(scores, proba),
        plain_chance(fit, policy, scores, proba),
    )
    rows = Rows.true(y, table.assign(stratum=codes // 4), weights)
    for constraint in policy:
        assert rows.excess(constraint, chance, plain) <= 1e-7, constraint
    assert randomized is not False or set(chance) <= {0, 1}
    assert Rule.from_json(rule.to_json()) == rule


@settings(max_examples=EXAMPLES)
@given(
    st.integers(0, 1000),
    st.sampled_from([2, 3, 5]),
    ties,
    policies(st.none(), sorted(set(PARITIES) - {"predictive_parity"})),
    objectives(st.none()),
    st.booleans(),
)
def test_objective_and_feasibility_match_a_row_by_row_programme(
    seed, n_groups, levels, policy, objective, weighted
):
    scores, by_label, _, _ = scored_rows(seed, 200, n_groups, levels)
    weights = weights_for(200, weighted)
    rows = Rows.estimated(scores, by_label, weights)

    def fit(constraints):
        options = {"constraints": constraints, "objective": objective, "sample_weight": weights}
        return fit_rule(scores, by_label, None, sensitive_features=None, **options)

    if rows.optimum([each for each in policy if isinstance(each, Limit)], objective) is None:
        best = plain = None
    else:
        plain = plain_chance(fit, policy, scores, by_label)
        best = rows.optimum(policy, objective, plain)
    if best is None:
        with pytest.raises(InfeasibleError) as error:
            fit(policy)
        fit(error.value.nearest)
        return
    rule = fit(policy)
    chance = rule.decision_probability(scores, by_label)
    assert all(rows.excess(constraint, chance, plain) <= 1e-7 for constraint in policy)
    assert rule.objective_value == pytest.approx(best[0], abs=0.002 * rule.unit)


CURVES = {
    "f1_score": f1_score,
    "matthews_corrcoef": matthews_corrcoef,
    "precision": precision_score,
}


def expected_score(name, rows, chance):
    """scikit-learn's own metric, on the four expected counts."""
    counts = [part.sum(axis=1) @ each for part in rows.joint for each in (1 - chance, chance)]
    return CURVES[name]([0, 0, 1, 1], [0, 1, 0, 1], sample_weight=np.clip(counts, 0, None))


@pytest.mark.parametrize("name", CURVES)
@pytest.mark.parametrize("seed", range(2))
def test_curved_objectives_against_every_share_selected(name, seed):
    scores, by_label, _, _ = scored_rows(seed, 30, 3)
    rows = Rows.estimated(scores, by_label)
    policy = [Parity("equal_opportunity", tol=0.02), Limit("true_positive_rate", at_least=0.3)]
    options = {"sensitive_features": None, "constraints": policy, "objective": name}
    rule = fit_rule(scores, by_label, None, **options)
    shares = [Limit("selection_rate", at_least=s, at_most=s) for s in np.linspace(0, 1, 61)[1:-1]]
    found = [rows.optimum([*policy, share], "true_positive_rate") for share in shares]
    best = max(expected_score(name, rows, chance) for _, chance in filter(None, found))
    reached = expected_score(name, rows, rule.decision_probability(scores, by_label))
    assert rule.objective_value == pytest.approx(reached) and best - 0.002 < reached < best + 0.03


@pytest.mark.parametrize("name", ["f1_score", "matthews_corrcoef"])
def test_no_constraint_tunes_the_threshold(name):
    scores, _, y, groups = scored_rows(3, 40, 2)
    rule = fit_rule(scores, None, y, sensitive_features=groups, constraints=[], objective=name)
    best = max(CURVES[name](y, scores >= threshold) for threshold in scores)
    assert CURVES[name](y, rule.decision_probability(scores, None)) == pytest.approx(best)
    assert (
        np.isnan(rule.gap)
        and ((scores > rule.cutoff) == rule.decision_probability(scores, None)).all()
    )


@pytest.mark.parametrize("seed", range(3))
def test_predictive_parity_against_every_set_of_decisions(seed):
    scores, by_label, _, _ = scored_rows(seed, 12, 2)
    rows, parity = Rows.estimated(scores, by_label), Parity("predictive_parity", tol=0.1)
    everything = np.c_[np.ones(4096), list(itertools.product([0, 1], repeat=12))][1:]
    first, second = (
        (everything @ top) / (everything @ bottom)
        for top, bottom in (rows.lines("precision", [group]) for group in (0, 1))
    )
    selected = [everything @ rows.lines("precision", [group])[1] for group in (0, 1)]
    within = (np.abs(first - second) <= 0.1) & (np.min(selected, axis=0) >= 1)
    best = (everything[within] @ rows.lines("accuracy")[0]).max(initial=0) / 12
    rule = fit_rule(scores, by_label, None, sensitive_features=None, constraints=parity)
    chance = rule.decision_probability(scores, by_label)
    assert rows.excess(parity, chance, None) <= 1e-7
    assert rows.value("accuracy", chance) > best - 0.002 and best > 0
