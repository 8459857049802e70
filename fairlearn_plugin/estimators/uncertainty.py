"""`gap_interval_`, from the rows that a fit has seen."""

import numpy as np

from ..rules.arrays import Floats, reciprocal
from ..rules.interval import gap_interval
from ..rules.panels import Context
from ..rules.policy import Aim
from .evidence import Evidence
from .solving import Solution


def interval_of(evidence: Evidence, solution: Solution, aim: Aim) -> tuple[float, float]:
    """It always holds the gap on the tuning rows."""
    gap = solution.rule.gap
    if np.isnan(gap):
        return np.nan, np.nan
    if solution.gap_margin is not None:
        return max(gap - solution.gap_margin, 0.0), min(gap + solution.gap_margin, 1.0)
    if evidence.tuning.counts.is_estimate:
        return 0.0, 1.0  # Estimated counts say nothing of their own error.
    context = Context(evidence.tuning.layout, evidence.tuning.counts)
    panels = dict.fromkeys(panel for each in aim.parities for panel in each.panels(context))
    low, high = gap_interval(list(panels), *_tables(evidence, solution))
    return min(low, gap), max(high, gap)


def describe_interval(gap: float, interval: tuple[float, float] | None) -> list[str]:
    """A model that version 0.1 fitted has no interval, and a policy with no parity has no gap."""
    if interval is None or np.isnan(gap):
        return []
    return [
        f"The gap of {gap:.4f} is likely to be between {interval[0]:.4f} and {interval[1]:.4f} on "
        "new people. This 95% interval is approximate; only confidence= gives a guarantee."
    ]


def _tables(evidence: Evidence, solution: Solution) -> tuple[Floats, Floats]:
    """The rule's count table, and the same with each row's weight squared."""
    tuning, rule = evidence.tuning, solution.rule
    counts = tuning.counts
    # A rule that version 0.1 left in a frontier has no table.
    table = np.array(rule.table) if rule.table else counts.table(rule.chance(tuning.probabilities))
    squares = table
    if counts.weights is not None:
        # The rule may have been tuned on one fold, so only the mean weights are taken from all.
        chance = rule.chance(tuning.probabilities)
        chances = chance.T if chance.ndim == 2 else (1 - chance, chance)
        squared = np.stack([counts.sums(counts.weights**2 * each) for each in chances], axis=-1)
        squares = table * squared * reciprocal(counts.table(chance))
    # A row that several folds test is still one row.
    squares = squares * max(len(tuning) / (evidence.inputs.n_rows or len(tuning)), 1)
    held_out = np.array(solution.held_out_table or 0.0)
    return table + held_out, squares + held_out
