"""Choose a salt with which the lots keep the policy.

People who look alike share a lot, and new people look like them too. So where there are many,
the luck of one draw stays with the model, and is worth choosing.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..counts.arrays import Floats, Ints
from ..measure.goal import read_goal
from ..policy.policy import Policy
from ..rule.rule import Rule
from ..solver.target import Target
from ..solver.tuning_set import TuningSet
from .fitting import Learned
from .models.ensemble import chances_by_fold
from .row_lots import RowLots, drawn_codes, drawn_places

# How far the decisions may fall short of the rule's chances, unless fresh lots stray further.
_SLACK = 0.002
_N_SALTS, _N_FRESH_DRAWS, _USUAL_NOISE = 64, 20, 0.9


def serving_lots(learned: Learned, rule: Rule, policy: Policy) -> RowLots | None:
    """None if the policy can be met only by giving equal rows different decisions."""
    first, digests = learned.lots, learned.digests
    if first is None or digests is None:
        return first
    views = learned.fold_views or [(1.0, learned.tuning.probabilities)]
    by_fold, shares = chances_by_fold(rule, views), [share for share, _ in views]
    mean = np.tensordot(shares, by_fold, 1)
    by_lot, tried = np.flatnonzero(mean.max(axis=1) < 1 - 1e-9), {}
    of_decisions = _shortfalls(learned.tuning, rule, policy, mean, by_lot)

    def shortfalls(folds: Ints, lots: Floats) -> Floats:
        return of_decisions(drawn_codes(by_fold[folds, by_lot], lots))

    for step in range(_N_SALTS):
        # Unless there are crowds, a row must go to the fold that it was dealt to.
        fold_salt = first.fold_salt + step * first.crowds
        lots = replace(first, salt=first.salt + step, fold_salt=fold_salt)
        tried[lots] = shortfalls(*lots.draw(digests[by_lot], shares))
        if tried[lots].max() <= _SLACK:
            return lots
    draws = np.random.default_rng(0).random((_N_FRESH_DRAWS, 2, len(by_lot)))
    fresh = [shortfalls(drawn_places(shares, one), other) for one, other in draws]
    slack = np.quantile(fresh, _USUAL_NOISE, axis=0).clip(_SLACK)
    best = min(tried, key=lambda lots: (tried[lots] / slack).max())
    return best if (tried[best] <= slack).all() or not first.crowds else None


def _shortfalls(
    tuning: TuningSet, rule: Rule, policy: Policy, chances: Floats, by_lot: Ints
) -> Callable[[Ints], Floats]:
    """For decisions on the rows `by_lot`: how much worse they are than the `chances`.

    That is for each constraint, for the objective, and in the share who get each decision.
    """
    source, drawn = tuning.source, tuning.source.take(by_lot)
    target = Target.of(source, policy.on(tuning.layout), np.array(rule.plain_table))
    goal = read_goal(policy.objective, source, tuning.probabilities.stakes)
    expected = replace(source.blank, counts=source.count(chances))
    settled = expected.counts - drawn.count(chances[by_lot])
    profits = np.zeros(len(source)) if tuning.row_profits is None else tuning.row_profits

    def excesses(counts: Floats) -> Floats:
        found = target.measure(counts)
        return np.array([found.of(each).excess for each in target.constraints]).clip(0, 1)

    allowed = excesses(expected.counts)

    def shortfalls(codes: Ints) -> Floats:
        counts = (settled + drawn.count_decided(codes)).clip(0)
        profit = float(profits[by_lot] @ (codes - chances[by_lot, 1]))
        loss = goal.of(expected) - goal.of(replace(expected, counts=counts, profit=profit))
        moved = np.abs((counts - expected.counts).sum(axis=(0, 1))).max() / counts.sum()
        return np.r_[excesses(counts) - allowed, loss / goal.unit, moved]

    return shortfalls
