"""Whether a rule that was tuned on the fold models may predict with the refit."""

import numpy as np

from ..counts.arrays import Floats, reciprocal
from ..counts.probabilities import class_chances
from ..measure.checks import measurable
from ..measure.measurement import RESIDUE, Measurement
from ..policy.policy import Policy
from ..rule.rule import Rule
from ..rule.scores import boundary_distances, rule_chance, rule_score
from ..solver.target import Target
from .fitting import Learned, has_large_ties

# The share of rows nearest to the boundary, among which a block of ties could cross it.
_NEAR = 0.1
# Decisions that flip at random add up to this many standard errors less than once in 100 fits.
_BEYOND_CHANCE = 2.5


def holds_for_refit(learned: Learned, rule: Rule, policy: Policy) -> bool:
    # A mixture may balance rules that lean hard on a group model, so that model must not change.
    if rule.randomized and not _has_one_group_model(learned):
        return False
    target = Target.of(learned.tuning.source, policy, np.array(rule.plain_table))
    if learned.refit_probabilities is not None:
        if rule.randomized:
            return False
        if _has_ties_near_boundary(learned, rule):
            chances = class_chances(rule_chance(rule, learned.refit_probabilities))
            return target.measure(target.source.count(chances)).is_met
    return _survives_the_change(learned, rule, target)


def _has_one_group_model(learned: Learned) -> bool:
    """Whether every fold has the refit's group model, or there is none."""
    assert learned.folds is not None
    groups = learned.refit.members[0].groups
    return all(each.groups[y] is groups[y] for each in learned.folds.members for y in groups)


def _has_ties_near_boundary(learned: Learned, rule: Rule) -> bool:
    """A group model can break the ties in a rule's score, but the block still moves as one."""
    probabilities = learned.tuning.probabilities
    distance = boundary_distances(rule_score(rule, probabilities))
    near = distance <= np.quantile(distance, _NEAR)
    return has_large_ties(probabilities.outcome, learned.fold_of_row, near)


def _survives_the_change(learned: Learned, rule: Rule, target: Target) -> bool:
    """Smooth scores can shift too: a penalty weighs less on more rows, and a forest is random."""
    source, chance = target.source, rule_chance(rule, learned.tuning.probabilities)
    change: Floats = np.zeros(chance.shape)
    for probe in learned.probes:
        change[probe.rows] = probe.change(rule)
    expected = target.measure(source.count(class_chances(chance + change)).clip(min=0))
    squares = source.sums(source.weighted(np.abs(change).reshape(len(change), -1).max(axis=1)) ** 2)
    tuned = target.measure(np.array(rule.table))
    return all(
        expected.of(each).excess <= _leeway(tuned.of(each), squares) + RESIDUE
        for each in target.constraints
    )


def _leeway(tuned: Measurement, squares: Floats) -> float:
    """An excess is forgiven if it is within a rate's sampling error, or the probes' own noise."""
    leeway, table = 0.0, tuned.table
    for check in measurable(tuned.checks):
        rates, rows = check.rates_in(table.counts), check.by_group(table.rows_in(check.rate))
        sampling = (rates * (1 - rates) * reciprocal(rows)).max()
        noise = check.by_group(squares) @ check.rate.event / check.sizes_in(table.counts) ** 2
        leeway = max(leeway, sampling**0.5, _BEYOND_CHANCE * np.sort(noise)[-2:].sum() ** 0.5)
    return leeway
