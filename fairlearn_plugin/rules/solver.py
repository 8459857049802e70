"""From a tuning set and an aim to a `Rule`."""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats, as_tuples
from .lagrangian import Problem
from .objectives import Objective, read_objective
from .policy import Aim, TradeOff
from .probabilities import conditions_of, decide
from .rule import Rule, Threshold
from .search import DETERMINISM_ALLOWANCE, Search
from .tuning_set import Candidate, TuningSet


class NoDeterministicRuleError(ValueError):
    pass


@dataclass(frozen=True)
class Mixture:
    """Rules with the chance of each, and how much more of the objective others might reach."""

    members: list[Candidate]
    weights: Floats
    determinism_loss: float = 0.0
    duality_gap: float = 0.0

    @property
    def table(self) -> Floats:
        return np.tensordot(self.weights, [member.table for member in self.members], 1)


def solve(tuning: TuningSet, aim: Aim) -> Rule:
    objective = read_objective(aim.objective, tuning.counts.label_shares)
    plain = tuning.evaluate(tuning.padded(objective.terms))
    if aim.trade_off is not None:
        chosen = _fixed_trade_off(tuning, objective, aim.trade_off)
    else:
        chosen = _best_mixture(tuning, objective, aim, plain)
    return _as_rule(tuning, objective, aim, chosen, plain)


def _best_mixture(tuning: TuningSet, objective: Objective, aim: Aim, plain: Candidate) -> Mixture:
    system = aim.system(tuning)
    if system.holds(system.measure(plain.table)):
        return Mixture([plain], np.ones(1))
    search = Search(Problem(objective, system), [*tuning.constants, plain])
    swept = search.sweep(plain)
    if not swept or (aim.randomized is False and search.single()[1] > DETERMINISM_ALLOWANCE):
        tuning, found = tuning.in_standard_order, search.pool if swept else search.pool[:3]
        search = Search(Problem(objective, aim.system(tuning)), found)
        search.generate_columns()
        search.fit_small_groups()
        if aim.randomized is not True:
            search.find_single_rule(
                lambda room: aim.tightened(room).system(tuning), thorough=aim.randomized is False
            )
    return _choose(search, aim.randomized)


def _choose(search: Search, randomized: bool | str) -> Mixture:
    objective, (single, loss) = search.problem.objective, search.single()
    allowance = {True: 1e-12, "auto": DETERMINISM_ALLOWANCE, False: np.inf}[randomized]
    if single is not None and loss <= allowance:
        return Mixture([single], np.ones(1), loss, search.ceiling() - objective.of(single.table))
    if randomized is False:
        raise NoDeterministicRuleError(
            "No deterministic rule was found that meets the bound; use randomized='auto' or "
            "loosen the bound."
        )
    weights = search.mixture()
    if weights is None:
        raise RuntimeError("The linear programme could not be solved.")
    used = np.flatnonzero(weights)
    value = float(weights[used] @ [objective.of(search.pool[at].table) for at in used])
    return Mixture([search.pool[at] for at in used], weights[used], 0.0, search.ceiling() - value)


def _fixed_trade_off(tuning: TuningSet, objective: Objective, fixed: TradeOff) -> Mixture:
    """The paper's Algorithm 1, for two groups and demographic parity or equal opportunity."""
    (outcome_weight, cost), price = objective.terms, fixed.trade_off
    in_event = tuning.counts.totals[:2] @ tuning.events[0]
    group_cost = in_event[1] / in_event.sum() if fixed.group_cost is None else fixed.group_cost
    if conditions_of(tuning.events) == (None,):
        cost -= price * group_cost
    else:
        price /= tuning.counts.label_shares[1]
        outcome_weight += price * group_cost
    coefficients = np.array([outcome_weight, cost, 0, price])
    table = tuning.counts.table(decide(tuning.score(coefficients), fixed.tie_probability))
    return Mixture([Candidate(coefficients, table)], np.ones(1))


def _as_rule(
    tuning: TuningSet, objective: Objective, aim: Aim, chosen: Mixture, plain: Candidate
) -> Rule:
    layout, table, (parity,) = tuning.layout, chosen.table, aim.constraints
    by_stratum = table[: layout.n_cells].reshape(-1, len(layout.groups), *table.shape[1:])
    thresholds = []
    for weight, member in zip(chosen.weights.tolist(), chosen.members, strict=True):
        outcome_weight, cost, *multipliers = as_tuples(member.coefficients)
        thresholds.append(Threshold(weight, outcome_weight, cost, tuple(multipliers)))
    overall = [np.nan_to_num(rate.of(by_stratum.sum(axis=1))) for rate in aim.rates]
    return Rule(
        criterion=parity.criterion,
        objective=objective.name,
        bound=parity.bound,
        groups=layout.groups,
        strata=layout.strata,
        thresholds=tuple(thresholds),
        tie_probability=aim.trade_off.tie_probability if aim.trade_off else 0.0,
        tuning_rates=as_tuples(np.vstack([rate.of(by_stratum) for rate in aim.rates])),
        overall_rates=as_tuples(np.concatenate(overall)),
        objective_value=objective.of(table),
        unconstrained_value=objective.of(plain.table),
        estimated=tuning.counts.is_estimate,
        events=tuning.events,
        table=as_tuples(table),
        plain_table=as_tuples(plain.table),
        constant_value=max(objective.of(rule.table) for rule in tuning.constants),
        determinism_loss=max(float(chosen.determinism_loss), 0.0),
        duality_gap=max(float(chosen.duality_gap), 0.0),
    )
