"""`confidence=`: learn on half the rows, and certify a rule on the other half."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..counts.arrays import Floats, as_tuples
from ..counts.groups import MISSING
from ..counts.source import Counts, TrueCounts
from ..exceptions import CertificationError, InfeasibleError
from ..measure.certificate import (
    Certificate,
    Measured,
    easing_claims,
    growth_needed,
    loosest_certified,
    room_needed,
    worth_testing,
)
from ..measure.scope import LIMITS, Scope, left_out, tightened
from ..policy.constraints import Constraint
from ..policy.panels import Context
from ..policy.policy import Aim
from .copies import find_copies
from .learning import learn
from .models.ensemble import mean_chance
from .routing import splitter_keywords
from .rows import Inputs, Rows
from .scoring import Evidence, score
from .settings import Settings
from .solving import Solution, find_rule, with_concerns

# The share of each bound that the rules may use, from exact parity to all of it.
_ROOMS = tuple(step / 20 for step in range(21))
# Limits start further in, since a refit model selects a little more or less than the folds did.
_DEEPER_ROOMS = (-1.0, -0.5)
# Not an error, since independent draws from a small population repeat in the same way.
_COPIES = (
    "X has copied rows. The certificate counts each as an independent person, so it does not hold "
    "if they come from oversampling; fit on the original rows."
)


def evidence_from_half(rows: Rows, inputs: Inputs, settings: Settings) -> Evidence:
    _check_certifiable(rows, bool(inputs.layout.strata), settings.cv)
    if settings.aware and (rows.cells == MISSING).any():
        rows = rows.take(np.flatnonzero(rows.cells != MISSING))  # The rule will decide no others.
    # The split must not look at the rows, or the held-out half would not be i.i.d.
    fitting, held_out = map(rows.take, np.array_split(settings.rng.permutation(len(rows)), 2))
    fitting_counts, counts = (
        TrueCounts(half.cells, inputs.layout.n_cells, half.positive) for half in (fitting, held_out)
    )
    context, everyone = (
        Context(inputs.layout, each)
        for each in (fitting_counts, TrueCounts(rows.cells, inputs.layout.n_cells, rows.positive))
    )
    constraints = settings.aim.constraints
    parts = [(c, p) for c in constraints for p in c.panels(context if c.min_rows else everyone)]
    sizes = [
        p.rate.size(p.tables(_coin(half))) for _, p in parts for half in (fitting_counts, counts)
    ]
    if not (all(map(np.all, sizes)) and fitting_counts.label_shares.all()):
        raise _refusal(len(rows), everyone, _coin(counts), None, settings)
    evidence = score(learn(fitting, inputs, settings), fitting, inputs, settings)
    concerns = () if find_copies(rows) is None else (_COPIES,)
    return replace(evidence, held_out=held_out, concerns=concerns)


def _check_certifiable(rows: Rows, has_strata: bool, cv: Any) -> None:
    if splitter_keywords(cv, rows.fit_params):
        raise ValueError(
            "confidence needs independent rows, and rows that share one of the splitter's groups "
            "are not; keep one row of each and drop groups, or drop confidence."
        )
    if rows.weights is not None or has_strata:
        raise ValueError(
            "confidence does not cover sample_weight or control_features, since its argument "
            "needs equally weighted i.i.d. rows and whole groups; drop them or drop confidence."
        )


def certify(evidence: Evidence, settings: Settings) -> Solution:
    """The loosest rule that passes. All that is tested, and its order, is fixed beforehand."""
    aim, context = settings.aim, Context(evidence.tuning.layout, evidence.tuning.counts)
    level, n_rows = _level(settings), evidence.inputs.n_rows
    scope = _scope(n_rows, context, settings)
    solutions = list(_tightest_first(evidence, aim, context, level))
    tuned = [_measured(scope, np.array(each.rule.table), each) for each in solutions]
    kept = worth_testing(scope.claims, tuned, level)
    if not kept:
        raise _refusal(n_rows, context, _coin(context.counts), None, settings)
    solutions = [solutions[at] for at in kept]
    easing = easing_claims(scope.claims, tuned[kept[0]], tuned[kept[-1]])

    tables = list(_held_out_tables(solutions, evidence, scope, settings))
    measured = [_measured(scope, *each) for each in zip(tables, solutions, strict=True)]
    at = loosest_certified(scope.claims, easing, measured, level)
    if at is None:
        raise _refusal(n_rows, context, tables[0], np.array(solutions[0].rule.table), settings)
    certificate = _certificate(scope, context, tables[at], settings)
    chosen = replace(solutions[at], certificate=certificate, held_out_table=as_tuples(tables[at]))
    return with_concerns(chosen, evidence, aim)


def _level(settings: Settings) -> float:
    assert settings.confidence is not None
    return 1 - settings.confidence


def _scope(n_rows: int, context: Context, settings: Settings) -> Scope:
    for each in settings.aim.constraints:
        if not each.panels(context):
            needed = _rows_needed(n_rows, context, _coin(context.counts), None, settings)
            raise CertificationError(
                f"{each} leaves nothing to certify: with confidence, min_rows counts the tuning "
                "rows, which are half of all, and too few groups have that many. Lower min_rows, "
                f"or add rows; about {needed} rows would do.",
                needed,
            )
    return Scope.of(settings.aim.constraints, context)


def _tightest_first(
    evidence: Evidence, aim: Aim, context: Context, level: float
) -> Iterator[Solution]:
    depths, rooms = [0.0] * len(aim.constraints), _ROOMS
    if any(isinstance(each, LIMITS) for each in aim.constraints):
        # More rows cannot mend a policy that no rule meets, so its InfeasibleError goes through.
        table = np.array(find_rule(evidence, aim).rule.table)
        depths = [_depth(each, context, table, level) for each in aim.constraints]
        rooms = (*_DEEPER_ROOMS, *_ROOMS)
    for room in rooms:
        pairs = zip(aim.constraints, depths, strict=True)
        constraints = tuple(tightened(each, room, depth) for each, depth in pairs)
        try:
            solution = find_rule(evidence, replace(aim, constraints=constraints, advise=False))
        except InfeasibleError:
            continue
        # A rule that treats everyone alike is fair on any population, and of no use.
        if np.ptp(solution.rule.chance(evidence.tuning.probabilities)) > 0:
            yield solution


def _depth(constraint: Constraint, context: Context, table: Floats, level: float) -> float:
    """A limit has no tightest form, as a parity has, so it moves in as far as the test needs."""
    scope = Scope.of([constraint], context)
    seen = Measured(*scope.measure(table), is_binomial=False).smoothed
    return float(room_needed(scope.claims, seen.rates, seen.sizes, level).max(initial=0))


def _held_out_tables(
    solutions: list[Solution], evidence: Evidence, scope: Scope, settings: Settings
) -> Iterator[Floats]:
    rows, views = evidence.held_out, {}
    assert rows is not None
    counts = TrueCounts(rows.cells, evidence.inputs.layout.n_cells, rows.positive)
    lots = np.random.default_rng(settings.rng.integers(2**63)).random(len(rows))
    for solution in solutions:
        if id(solution.scorer) not in views:
            groups = rows.cells if settings.aware else None
            views[id(solution.scorer)] = solution.scorer.views_given(rows.X, groups)
        chance = mean_chance(solution.rule, views[id(solution.scorer)])
        yield counts.table(lots < chance if scope.needs_decisions else chance)


def _measured(scope: Scope, table: Floats, solution: Solution) -> Measured:
    return Measured(*scope.measure(table), scope.needs_decisions or not solution.randomized)


def _coin(counts: Counts) -> Floats:
    return counts.table(np.full(len(counts), 0.5))


def _certificate(scope: Scope, context: Context, table: Floats, settings: Settings) -> Certificate:
    aim, value, kind = settings.aim, None, None
    assert settings.confidence is not None
    if aim.parities and (bound := aim.parities[0].bound):
        value, kind = (bound.slack, "tol") if bound.ratio == 1 else (bound.ratio, "min_ratio")
    figures = settings.confidence, round(table.sum()), scope.gap(table)
    return Certificate(value, kind, *figures, aim.constraints, left_out(aim.constraints, context))


def _refusal(
    n_rows: int, context: Context, seen: Floats, tuned: Floats | None, settings: Settings
) -> CertificationError:
    aim, needed = settings.aim, _rows_needed(n_rows, context, seen, tuned, settings)
    asked = aim.bound if aim.is_one_parity else ", ".join(map(str, aim.constraints))
    return CertificationError(
        f"{n_rows} rows cannot certify a useful rule with {asked} at "
        f"confidence={settings.confidence:g}; about {needed} rows would, if the model is "
        "informative. Add rows, loosen the bound, lower confidence or merge small groups."
        + _if_same_groups(n_rows, needed, context, seen, tuned, settings),
        needed,
    )


def _if_same_groups(
    n_rows: int, needed: int, context: Context, seen: Floats, tuned: Floats | None, given: Settings
) -> str:
    """A tiny group that `min_rows` leaves out today can make the rows needed look hopeless."""
    constraints = given.aim.constraints
    if not (all(each.panels(context) for each in constraints) and left_out(constraints, context)):
        return ""
    fewer = n_rows * _growth(Scope.of(constraints, context), seen, tuned, _level(given))
    if 2 * fewer > needed:
        return ""
    return (
        " That figure allows for smaller groups reaching min_rows as rows are added. If you raise "
        f"min_rows to keep them out, about {int(float(f'{fewer:.2g}'))} rows would do."
    )


def _rows_needed(
    n_rows: int, context: Context, seen: Floats, tuned: Floats | None, settings: Settings
) -> int:
    """`seen` and `tuned` are the first rule's tables, on the held-out and the tuning rows."""
    growth, before = 1.0, 0.0
    # With more rows, smaller groups pass min_rows, and those may need more rows again.
    while before < growth < 1e15:
        grown = [_with_growth(each, growth) for each in settings.aim.constraints]
        before = growth
        if all(each.panels(context) for each in grown):
            growth = max(growth, _growth(Scope.of(grown, context), seen, tuned, _level(settings)))
        else:
            growth *= 2
    return int(float(f"{n_rows * growth:.2g}"))


def _with_growth(constraint: Any, growth: float) -> Constraint:
    min_rows = int(constraint.min_rows / growth)
    return replace(constraint, min_rows=min_rows) if constraint.min_rows else constraint


def _growth(scope: Scope, seen: Floats, tuned: Floats | None, level: float) -> float:
    found = Measured(*scope.measure(seen), is_binomial=False).smoothed
    reached = np.full(len(found.rates), np.nan) if tuned is None else scope.measure(tuned)[0]
    rates = scope.safest_rates(found.rates, reached, found.sizes)
    return growth_needed(scope.claims, rates, found.sizes, level)
