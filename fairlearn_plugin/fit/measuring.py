"""Measure a fitted rule on the rows that its fit has seen."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
from sklearn.frozen import FrozenEstimator

from ..counts.arrays import Floats, reciprocal
from ..counts.probabilities import class_chances
from ..counts.source import CountSource
from ..counts.table import Noise, Sampling
from ..measure.measurement import Measurement, measure
from ..rule.scores import rule_chance
from .fitting import Learned
from .models.kinds import capacity
from .models.outcome_model import GroupwiseModel
from .settings import Settings
from .solving import Solution

# With fewer rows than this for each coefficient, a model's training rows flatter it grossly.
_ROWS_PER_COEFFICIENT = 5


def measure_fit(learned: Learned, solution: Solution, settings: Settings) -> Measurement:
    """It has no intervals where those rows say nothing of new people."""
    rule, source = solution.rule, learned.tuning.source

    @cache
    def chances() -> Floats:
        return class_chances(rule_chance(rule, learned.tuning.probabilities))

    # A stored frontier may hold rules that were saved without their counts.
    counts = np.array(rule.table) if rule.table else source.count(chances())
    held_out = np.array(solution.held_out_table or 0.0)
    noise: Noise | None = None
    if learned.releases is not None:
        noise = learned.releases.noise(chances())
    elif not _may_know_its_rows(learned, settings):
        squares = counts if source.weights is None else counts * _mean_weights(source, chances())
        inflation = None
        if learned.people is not None:
            inflation = partial(source.design_effects, learned.people, chances())
        noise = Sampling(squares + held_out, inflation)
    plain = np.array(rule.plain_table) if rule.plain_table else None
    table = replace(source.blank, counts=counts + held_out, plain=plain, noise=noise)
    return measure(table, rule.constraints, None if noise is None else 0.95, fitted=source.blank)


def _mean_weights(source: CountSource, chances: Floats) -> Floats:
    """The rule may have been tuned on one fold, so only these are taken from all the rows."""
    return source.count(source.weighted(chances.T).T) * reciprocal(source.count(chances))


def _may_know_its_rows(learned: Learned, settings: Settings) -> bool:
    """Whether the tuning rows were scored by a model that could have learned them by heart."""
    if not (settings.cv is None or settings.is_fixed):
        return False
    (member,) = learned.refit.members
    outcomes = (
        member.outcome.models if isinstance(member.outcome, GroupwiseModel) else [member.outcome]
    )
    estimators = [] if settings.prefit else [getattr(each, "estimator", None) for each in outcomes]
    sizes = [sum(map(capacity, estimators))]
    if not isinstance(settings.group_estimator, FrozenEstimator):
        sizes += [each.capacity for each in member.groups.values()]
    return max(sizes) * _ROWS_PER_COEFFICIENT > len(learned.tuning)


def gap_interval(found: Measurement, tuned: float) -> tuple[float, float]:
    """It holds the gap on the tuning rows, though a certificate's rows are counted as well."""
    margin = 1.0 if found.table.noise is None else found.gap_margin
    low, high = np.minimum(found.gap - margin, tuned), np.maximum(found.gap + margin, tuned)
    return float(low.clip(0, 1)), float(high.clip(0, 1))
