"""`gap_interval_`, from the rows that a fit has seen."""

import numpy as np

from ..counts.arrays import Floats, reciprocal
from ..measure.simulation import gap_interval
from ..policy.panels import Context
from ..policy.parity import Parity
from ..rule.rule import Rule
from .models.kinds import capacity
from .models.outcome_model import GroupwiseModel
from .scoring import Evidence
from .settings import Settings
from .solving import Solution

# With fewer rows than this for each coefficient, a model's training rows flatter it grossly.
_ROWS_PER_COEFFICIENT = 5
_UNKNOWN = (0.0, 1.0)


def interval_of(evidence: Evidence, solution: Solution, settings: Settings) -> tuple[float, float]:
    """It always holds the gap on the tuning rows."""
    gap = solution.rule.gap
    if np.isnan(gap):
        return np.nan, np.nan
    if solution.gap_margin is not None:
        return max(gap - solution.gap_margin, 0.0), min(gap + solution.gap_margin, 1.0)
    if evidence.tuning.counts.is_estimate or _may_know_its_rows(evidence, settings):
        return _UNKNOWN
    context = Context(evidence.tuning.layout, evidence.tuning.counts)
    panels = dict.fromkeys(
        panel for each in settings.aim.parities for panel in each.panels(context)
    )
    low, high = gap_interval(list(panels), *_tables(evidence, solution))
    return min(low, gap), max(high, gap)


def _may_know_its_rows(evidence: Evidence, settings: Settings) -> bool:
    """Whether the tuning rows were scored by a model that could have learned them by heart."""
    if settings.prefit or not (settings.cv is None or settings.is_fixed):
        return False
    outcome = evidence.refit.members[0].outcome
    models = outcome.models if isinstance(outcome, GroupwiseModel) else [outcome]
    learned = sum(capacity(getattr(each, "estimator", None)) for each in models)
    return learned * _ROWS_PER_COEFFICIENT > len(evidence.tuning)


def gap_words(rule: Rule) -> str:
    """Under a bound on the ratio, a reader could take the gap's figures for the ratio's."""
    bounds = [each.bound for each in rule.constraints if isinstance(each, Parity)]
    has_ratio = any(bound and bound.ratio < 1 for bound in bounds)
    return "gap (the difference between the groups' rates, not their ratio)" if has_ratio else "gap"


def describe_interval(rule: Rule, interval: tuple[float, float] | None) -> list[str]:
    """A model that version 0.1 fitted has no interval, and a policy with no parity has no gap."""
    if interval is None or np.isnan(rule.gap):
        return []
    if interval == _UNKNOWN:
        return [
            f"The {gap_words(rule)} on new people could be anything from 0 to 1, for all that "
            "these rows show. They are too few, or the model scored its own training rows "
            "(cv=None or trade_off)."
        ]
    return [
        f"The {gap_words(rule)} of {rule.gap:.4f} is likely to be between {interval[0]:.4f} and "
        f"{interval[1]:.4f} on new people. This 95% interval is approximate; only confidence= "
        "gives a guarantee."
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
