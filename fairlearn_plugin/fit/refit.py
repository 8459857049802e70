"""Whether a rule that was tuned on the fold models may predict with the refit."""

import numpy as np

from ..counts.arrays import Floats, reciprocal
from ..counts.probabilities import margins
from ..policy.constraints import Constraint
from ..policy.panels import Context
from ..policy.policy import RESIDUE, Aim
from ..rule.rule import Rule
from .scoring import Evidence, has_large_ties

# The share of rows nearest to the boundary, among which a block of ties could cross it.
_NEAR = 0.1
# Decisions that flip at random add up to this many standard errors less than once in 100 fits.
_BEYOND_CHANCE = 2.5


def carries_over(evidence: Evidence, rule: Rule, aim: Aim) -> bool:
    # A mixture may balance rules that lean hard on a group model, so that model must not change.
    if rule.randomized and not _has_one_group_model(evidence):
        return False
    counts = evidence.tuning.counts
    context = Context(evidence.tuning.layout, counts, np.array(rule.plain_table))
    if evidence.refit_probabilities is not None:
        if rule.randomized:
            return False
        if _has_ties_near_boundary(evidence, rule):
            return aim.is_met(counts.table(rule.chance(evidence.refit_probabilities)), context)
    return _survives_the_change(evidence, rule, aim, context)


def _has_one_group_model(evidence: Evidence) -> bool:
    """Whether every fold has the refit's group model, or there is none."""
    assert evidence.folds is not None
    groups = evidence.refit.members[0].groups
    return all(each.groups[y] is groups[y] for each in evidence.folds.members for y in groups)


def _has_ties_near_boundary(evidence: Evidence, rule: Rule) -> bool:
    """A group model can break the ties in a rule's score, but the block still moves as one."""
    probabilities = evidence.tuning.probabilities
    distance = margins(rule.mean_score(probabilities))
    near = distance <= np.quantile(distance, _NEAR)
    return has_large_ties(probabilities.outcome, evidence.fold_of_row, near)


def _survives_the_change(evidence: Evidence, rule: Rule, aim: Aim, context: Context) -> bool:
    """Smooth scores can shift too: a penalty weighs less on more rows, and a forest is random."""
    counts = context.counts
    chance = rule.chance(evidence.tuning.probabilities)
    change: Floats = np.zeros(chance.shape)
    for probe in evidence.probes:
        change[probe.rows] = probe.change(rule)
    expected = counts.table(chance + change).clip(min=0)
    moved = np.abs(change) if change.ndim == 1 else np.abs(change).max(axis=1)
    squares = counts.sums(counts.weighted(moved) ** 2)
    tuned = counts.table(chance)
    return all(
        each.reach(expected, context).excess <= _leeway(each, tuned, squares, context) + RESIDUE
        for each in aim.constraints
    )


def _leeway(constraint: Constraint, table: Floats, squares: Floats, context: Context) -> float:
    """An excess is forgiven if it is within a rate's sampling error, or the probes' own noise."""
    leeway = 0.0
    for panel in constraint.panels(context):
        rates, event = np.nan_to_num(panel.values(table)), panel.rate.event
        rows = panel.tables(context.counts.rows) @ event
        sampling = (rates * (1 - rates) * reciprocal(rows)).max()
        noise = (
            panel.tables(squares) @ event * reciprocal(panel.rate.size(panel.tables(table))) ** 2
        )
        of_a_pair = np.sort(noise)[-2:].sum()
        leeway = max(leeway, sampling**0.5, _BEYOND_CHANCE * of_a_pair**0.5)
    return leeway
