"""From a tuning problem, or from plain arrays, to a `Rule`."""

from typing import Any

import numpy as np

from .arrays import check_weights
from .bounds import Bound, read_bound
from .cells import Layout, read_cells
from .criteria import read_criterion
from .diagnostics import require_every_group, row_concerns, rule_concerns, warn
from .groups import MAX_GROUPS
from .labels import read_labels
from .mixture import Mixture
from .objectives import read_objective
from .probabilities import decide, read_probabilities
from .problem import Problem
from .rule import Rule, Threshold, check_columns
from .solver import read_randomized, solve
from .tally import CountedTally, EstimatedTally, Tally, reciprocal

_ESTIMATES_ALONE = (
    "With no y or sensitive_features the bound is met on the estimates alone; the gap on true "
    "groups may be much larger. Pass both for a sample if you can."
)


def fit_rule(
    scores: Any,
    group_proba: Any,
    y: Any,
    *,
    sensitive_features: Any,
    constraints: Any = "demographic_parity",
    objective: Any = "accuracy_score",
    tol: float | None = None,
    min_ratio: float | None = None,
    randomized: bool | str = "auto",
    control_features: Any = None,
    sample_weight: Any = None,
    pos_label: Any = None,
) -> Rule:
    """Fit a fair rule to scores that were made elsewhere.

    Parameters
    ----------
    scores : array of shape (n,)
        P(y = positive | x), from a model that did not train on these rows.
    group_proba : array of shape (n, n_groups), or {0: array, 1: array}
        Group probabilities in sorted group order, given the criterion's event; by label where
        the criterion needs both. One-hot rows make the rule aware. With `control_features` the
        groups repeat for each sorted stratum.
    y, sensitive_features : arrays of n rows, or both None
        The bound is met on these. With None it is met on the estimates alone.
    constraints, objective, tol, min_ratio, randomized, pos_label
        As for `PlugInClassifier`.
    control_features, sample_weight
        As for `PlugInClassifier.fit`.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> proxy = rng.random(2000)
    >>> scores = (proxy + 4 * rng.random(2000)) / 5
    >>> y, group = rng.random(2000) < scores, rng.random(2000) < proxy
    >>> rule = fit_rule(scores, np.c_[1 - proxy, proxy], y, sensitive_features=group, tol=0.02)
    >>> round(rule.gap, 2)
    0.02
    """
    criterion = read_criterion(constraints)
    bound, randomized = read_bound(constraints, tol, min_ratio), read_randomized(randomized)
    probabilities = read_probabilities(scores, group_proba, criterion)
    n_rows, n_columns = probabilities.given_positive.shape
    weights = check_weights(sample_weight, n_rows)
    tally: Tally
    if y is None and sensitive_features is None:
        layout = _unnamed_groups(n_columns, control_features)
        tally = EstimatedTally(criterion, probabilities, weights)
        require_every_group(criterion, layout, tally.mass)
        warn([_ESTIMATES_ALONE])
    elif y is None or sensitive_features is None:
        raise ValueError("Pass both y and sensitive_features, or None for both to use estimates.")
    else:
        layout, cells = read_cells(sensitive_features, control_features, n_rows)
        check_columns(probabilities, layout.groups, layout.strata)
        positive = read_labels(y, n_rows, pos_label).positive
        tally = CountedTally(criterion, cells, layout.n_cells, positive, weights)
        del cells
        require_every_group(criterion, layout, tally.mass)
        warn(row_concerns(criterion, layout, tally))
    goal = read_objective(objective, tally.positive_share)
    problem = Problem(criterion, goal, layout, probabilities, tally, weights)
    rule, concerns, _ = tune(problem, bound, randomized)
    warn(concerns)
    return rule


def _unnamed_groups(n_columns: int, control_features: Any) -> Layout:
    if control_features is not None:
        raise ValueError("control_features need y and sensitive_features; pass all three.")
    if n_columns > MAX_GROUPS:
        raise ValueError(
            f"group_proba has {n_columns} columns and the limit is {MAX_GROUPS} groups; merge some."
        )
    return Layout(tuple(range(n_columns)))


def tune(problem: Problem, bound: Bound, randomized: bool | str) -> tuple[Rule, list[str], float]:
    """The best rule within `bound`, what to warn of if it is used, and its duality gap."""
    solution = solve(problem, bound, randomized)
    chosen = solution.choose(randomized)
    concerns = list(rule_concerns(problem, chosen, solution.mixture))
    duality_gap = problem.objective.scale * max(solution.ceiling - chosen.gain, 0.0)
    return _as_rule(problem, chosen, bound), concerns, float(duality_gap)


def trade_off_rule(
    problem: Problem, trade_off: float, group_cost: float | None, tie_probability: float
) -> Rule:
    """The paper's Algorithm 1, for two groups and demographic parity or equal opportunity."""
    mass, objective = problem.tally.mass, problem.objective
    group_cost = mass[1] / mass.sum() if group_cost is None else group_cost
    if problem.criterion.conditions == (None,):
        coefficients = [objective.outcome_weight, objective.cost - trade_off * group_cost]
    else:
        trade_off /= problem.tally.positive_share
        coefficients = [objective.outcome_weight + trade_off * group_cost, objective.cost]
    line = np.array([*coefficients, 0, trade_off])
    chosen = Mixture.only(problem.evaluate(line, decide(problem.score(line), tie_probability)))
    return _as_rule(problem, chosen, None, tie_probability)


def _as_rule(
    problem: Problem, mixture: Mixture, bound: Bound | None, tie_probability: float = 0.0
) -> Rule:
    thresholds = []
    for weight, candidate in zip(mixture.weights.tolist(), mixture.candidates, strict=True):
        outcome_weight, cost, *multipliers = candidate.coefficients.tolist()
        thresholds.append(Threshold(weight, outcome_weight, cost, tuple(multipliers)))
    mass = problem.by_event(problem.tally.mass)
    overall = (mass * problem.by_event(mixture.rates)).sum(axis=1) * reciprocal(mass.sum(axis=1))
    return Rule(
        criterion=problem.criterion.name,
        objective=problem.objective.name,
        bound=bound,
        groups=problem.layout.groups,
        strata=problem.layout.strata,
        thresholds=tuple(thresholds),
        tie_probability=tie_probability,
        tuning_rates=tuple(
            tuple(None if np.isnan(rate) else rate for rate in event)
            for event in problem.rate_table(mixture.rates).tolist()
        ),
        overall_rates=tuple(overall.tolist()),
        objective_value=problem.value(mixture.gain),
        unconstrained_value=problem.value(problem.unconstrained.gain),
        estimated=problem.tally.is_estimate,
    )
