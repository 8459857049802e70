"""From a tuning set and an aim to a `Rule`."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..counts.arrays import Floats, as_tuples
from ..counts.probabilities import chances, conditions_of, decide
from ..policy.goals import Goal, Profit, WorstGroup, read_goal
from ..policy.limits import Limit
from ..policy.panels import Context
from ..policy.policy import Aim, TradeOff
from ..rule.outcomes import check
from ..rule.rule import Rule, Threshold
from .advice import infeasible
from .attempts import Mixture
from .costs import Constraints, Values, confirmed_prices, refuse_costly_handful
from .optimiser import Unmet, optimise
from .tuning_set import Candidate, TuningSet

# A search ends near the optimum and not on it, and true labels favour some rules by luck. So a rule
# for a tighter bound can beat this bound's own; it is taken if it does so by this much.
_CLEAR_LEAD = 0.0019


def solve(tuning: TuningSet, aim: Aim, rival: Rule | None = None) -> Rule:
    """`rival` is a rule that was found on the same rows for a tighter bound."""
    aim = aim.on(tuning.layout)
    if tuning.counts.is_estimate or tuning.counts.weights is not None:
        tuning = tuning.in_standard_order  # Whole counts are exact in any order, and these are not.
    context = Context(tuning.layout, tuning.counts)
    goal = read_goal(aim.objective, context, tuning.probabilities.stakes)
    try:
        plain, chosen = _plain_and_fair(tuning, aim, goal)
    except Unmet as unmet:
        raise infeasible(aim, unmet, lambda other: _plain_and_fair(tuning, other, goal)) from None
    if rival is not None:
        members = tuple(tuning.evaluate(each.coefficients) for each in rival.thresholds)
        other = Mixture(
            members, np.array([each.weight for each in rival.thresholds]), chosen.prices
        )
        is_within = aim.is_met(other.mean.table, replace(context, plain=plain.mean.table))
        if is_within and goal.of(other.mean) > goal.of(chosen.mean) + _CLEAR_LEAD * goal.unit:
            chosen = other
    if chosen is not plain and aim.trade_off is None:
        value_under = partial(_value_under, tuning, aim, goal)
        context, reached = replace(context, plain=plain.mean.table), goal.of(chosen.mean)
        values = Values(
            max(map(goal.of, tuning.constants)), reached, goal.of(plain.mean), goal.unit
        )
        refuse_costly_handful(aim.constraints, context, values, value_under)
        prices = confirmed_prices(aim.constraints, chosen, context, values, value_under)
        chosen = replace(chosen, prices=prices)
    free = plain
    if any(isinstance(each, Limit) for each in aim.constraints) and goal.name != "precision":
        free = plain_rule(tuning, replace(aim, constraints=()), goal)
    return _as_rule(tuning, aim, goal, chosen, plain, free)


def plain_rule(tuning: TuningSet, aim: Aim, goal: Goal) -> Mixture:
    """The best rule under the limits on everyone alone, just as a fit with only those finds it."""
    if aim.parities == aim.constraints != () and not (goal.curve or goal.panels):
        return Mixture.only(tuning.evaluate(tuning.unpriced(goal.linear)))
    limits = tuple(each for each in aim.constraints if isinstance(each, Limit))
    aim = replace(aim, constraints=limits, reported=())
    if aim.events == tuning.events:
        return optimise(tuning, aim, goal)
    found = optimise(replace(tuning, events=aim.events), aim, goal)
    members = (
        replace(m, coefficients=tuning.lifted(m.coefficients, aim.events)) for m in found.members
    )
    return replace(found, members=tuple(members))


def _plain_and_fair(tuning: TuningSet, aim: Aim, goal: Goal) -> tuple[Mixture, Mixture]:
    plain = plain_rule(tuning, aim, goal)
    if aim.trade_off is not None:
        return plain, _fixed_trade_off(tuning, goal, aim.trade_off)
    return plain, optimise(tuning, aim, goal, plain)


def _value_under(tuning: TuningSet, aim: Aim, goal: Goal, constraints: Constraints) -> float:
    """The objective that another fit would reach under other constraints."""
    try:
        return goal.of(_plain_and_fair(tuning, replace(aim, constraints=constraints), goal)[1].mean)
    except Unmet:
        return -np.inf


def _fixed_trade_off(tuning: TuningSet, goal: Goal, fixed: TradeOff) -> Mixture:
    """The paper's Algorithm 1, for two groups and demographic parity or equal opportunity."""
    (outcome_weight, cost), price = goal.linear.terms, fixed.trade_off
    in_event = tuning.counts.totals[:2] @ tuning.events[0]
    group_cost = in_event[1] / in_event.sum() if fixed.group_cost is None else fixed.group_cost
    if conditions_of(tuning.events) == (None,):
        cost -= price * group_cost
    else:
        price /= tuning.counts.label_shares[1]
        outcome_weight += price * group_cost
    coefficients = np.array([outcome_weight, cost, 0, price])
    table = tuning.counts.table(decide(tuning.score(coefficients), fixed.tie_probability))
    return Mixture.only(Candidate(coefficients, table))


def _as_rule(
    tuning: TuningSet, aim: Aim, goal: Goal, chosen: Mixture, plain: Mixture, free: Mixture
) -> Rule:
    layout, table, plain_table = tuning.layout, chosen.mean.table, plain.mean.table
    context = Context(layout, tuning.counts, plain_table)
    by_stratum = table[:-1].reshape(-1, len(layout.groups), *table.shape[1:])
    tie_probability = aim.trade_off.tie_probability if aim.trade_off else 0.0
    rates = aim.rates or tuple(
        dict.fromkeys(r for each in aim.constraints for r in each.rates_for(layout.labels))
    )
    overall = [np.nan_to_num(rate.of(by_stratum.sum(axis=1))) for rate in rates]
    return Rule(
        criterion=aim.parities[0].criterion if aim.parities else None,
        objective=goal.name,
        bound=aim.bound,
        groups=layout.groups,
        strata=layout.strata,
        thresholds=_thresholds(chosen),
        tie_probability=tie_probability,
        tuning_rates=as_tuples([row for rate in rates for row in rate.of(by_stratum)]),
        overall_rates=as_tuples([value for values in overall for value in values]),
        objective_value=goal.shown(chosen.mean),
        unconstrained_value=goal.shown(free.mean),
        estimated=tuning.counts.is_estimate,
        events=tuning.events,
        labels=layout.labels,
        measured=rates,
        checks=tuple(
            check(each, table, context, chosen.prices.get(each, 0.0), tuning.events)
            for each in aim.constraints
        ),
        goal=aim.objective if isinstance(aim.objective, WorstGroup | Profit) else None,
        table=as_tuples(table),
        plain_thresholds=_thresholds(plain),
        plain_table=as_tuples(plain_table),
        moved=as_tuples(_moved(tuning, chosen, plain, tie_probability)),
        plain_value=goal.shown(plain.mean),
        constant_value=goal.shown(max(tuning.constants, key=goal.of)),
        cutoff=_cutoff(free),
        unit=goal.unit,
        determinism_loss=max(float(chosen.determinism_loss), 0.0),
        weighted=tuning.counts.weights is not None and not tuning.counts.weights_are_rows,
        duality_gap=max(float(chosen.duality_gap), 0.0),
    )


def _thresholds(mixture: Mixture) -> tuple[Threshold, ...]:
    thresholds = []
    for weight, member in zip(mixture.weights.tolist(), mixture.members, strict=True):
        outcome_weight, cost, *multipliers = as_tuples(member.coefficients)
        thresholds.append(Threshold(weight, outcome_weight, cost, tuple(multipliers)))
    return tuple(thresholds)


def _moved(tuning: TuningSet, chosen: Mixture, plain: Mixture, tie_probability: float) -> Floats:
    """The weight in each cell whose chance of a positive decision rises, and falls.

    With more classes no decision is the positive one, and both are the weight that changes.
    """
    counts = tuning.counts
    if chosen is plain:
        return np.zeros((len(counts.totals), 2))
    change: Floats = np.zeros(tuning.probabilities.outcome.shape)
    for mixture, sign, ties in ((chosen, 1, tie_probability), (plain, -1, 0.0)):
        for weight, member in zip(mixture.weights, mixture.members, strict=True):
            change += sign * weight * chances(tuning.score(member.coefficients), ties)
    if change.ndim == 2:
        changed = counts.sums(counts.weighted(change.clip(0).sum(axis=1))).sum(axis=1)
        return np.c_[changed, changed]
    gained = counts.sums(counts.weighted(change.clip(0, out=change))).sum(axis=1)
    net = (chosen.mean.table - plain.mean.table)[:, :, 1].sum(axis=1)
    return np.c_[gained, (gained - net).clip(0)]


def _cutoff(free: Mixture) -> float:
    """The risk above which the unconstrained rule decides 1; a half if it is no such threshold."""
    outcome_weight, cost, *multipliers = free.members[int(free.weights.argmax())].coefficients
    is_threshold = np.ndim(cost) == 0 and outcome_weight > 0 and not any(multipliers)
    return float(cost / outcome_weight) if is_threshold else 0.5
