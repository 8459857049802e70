"""The mechanisms, each of which gives a group model and noisy counts. They see releases only."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from ...counts.arrays import Floats, Ints
from ...counts.probabilities import conditions_of
from ...features.containers import take_rows
from ...fit.folds import CrossFitted, Folds
from ...fit.learning import GroupModels, learn_groups
from ...fit.rows import Inputs, Rows
from ...fit.settings import Settings
from ..curator import Curator, count_variance
from ..tools.responses import ResponseLaw, UndoneGroupModel
from .correction import NoisyCounts, group_shares
from .features import Encoding, Projection
from .logistic import LogisticGroupModel, fit_from_sums

# The share of epsilon for a blind rule's group model; the counts get the rest. Both errors fall as
# 1 / share, so an even split is never worse than twice the best one.
_MODEL_SHARE = 0.5
# A bin is worth counting if each of K equal groups in it is known to a tenth. That takes 10·K·σ
# rows for counts with noise σ. Answers add a variance v for each row, so they take (10·K)²·v.
_ROWS_PER_DEVIATION = 10
# Even with no noise, a smaller bin would fit the rule to single rows.
_LEAST_ROWS = 20


class Mechanism(Protocol):
    curator: Curator
    least_rows: float

    def group_models(self, outcome: CrossFitted) -> GroupModels:
        """For each label that the criterion conditions on."""

    def temper(self, beliefs: Floats, events: Ints) -> Floats:
        """The models' probabilities on the tuning rows, less any confidence known to be false."""

    def counts(self, bins: Ints) -> NoisyCounts:
        """For bins of the tuning rows."""


class SumsAndCounts:
    """mechanism="logistic"."""

    def __init__(
        self, curator: Curator, rows: Rows, inputs: Inputs, settings: Settings, folds: Folds
    ) -> None:
        self.curator, self._rows, self._folds, self._settings = curator, rows, folds, settings
        self._count_share = 1.0 if settings.aware else 1 - _MODEL_SHARE
        self._variance = count_variance(self._count_share * curator.epsilon)
        self.least_rows = max(
            _ROWS_PER_DEVIATION * curator.n_groups * self._variance**0.5, _LEAST_ROWS
        )

    def group_models(self, outcome: CrossFitted) -> GroupModels:
        order, n_groups = self._folds.order, self.curator.n_groups
        epsilon = _MODEL_SHARE * self.curator.epsilon
        encoding, encoded = Encoding.fit(self._rows.X, self._rows.codes, outcome)
        matrix = encoding.join(take_rows(encoded, order), outcome.scores)
        conditions = conditions_of(self._settings.policy.events)
        events = [slice(None) if y is None else self._rows.codes[order] == y for y in conditions]
        projections = [Projection.fit(matrix[event], epsilon, n_groups) for event in events]
        parts = [
            (order[event], projection.transform(matrix[event]))
            for event, projection in zip(events, projections, strict=True)
        ]
        released = self.curator.feature_sums("feature sums by group", _MODEL_SHARE, parts)
        fitted = {}
        for at, condition in enumerate(conditions):
            coefficients = fit_from_sums(parts[at][1], released[at], epsilon, n_groups)
            model = LogisticGroupModel(encoding, projections[at], coefficients)
            folds = (model,) * len(self._folds.splits)
            fitted[condition] = CrossFitted(model, folds, model.predict_encoded(matrix))
        return fitted

    def temper(self, beliefs: Floats, events: Ints) -> Floats:
        return beliefs

    def counts(self, bins: Ints) -> NoisyCounts:
        by_row, n_bins = np.full(len(self._rows), -1), int(bins.max()) + 1
        by_row[self._folds.order] = bins
        noisy = self.curator.counts("counts by bin and group", self._count_share, by_row, n_bins)
        return NoisyCounts.with_known_sizes(bins, noisy, self._variance)


class Answers:
    """mechanism="randomized_response" and "local"."""

    def __init__(
        self, curator: Curator, rows: Rows, inputs: Inputs, settings: Settings, folds: Folds
    ) -> None:
        self.curator, self._inputs, self._settings, self._folds = curator, inputs, settings, folds
        self._law = ResponseLaw(curator.epsilon, curator.n_groups)
        if settings.group_estimator is not None:
            _rehearse(rows, inputs, settings)
        self._rows = replace(rows, cells=curator.responses("each row's group"))
        answers = np.eye(curator.n_groups)[self._rows.cells[folds.order]]
        self._unbiased = self._law.undo(answers)
        self.least_rows = max(
            (_ROWS_PER_DEVIATION * curator.n_groups) ** 2 * self._law.variance, _LEAST_ROWS
        )

    def group_models(self, outcome: CrossFitted) -> GroupModels:
        learned = learn_groups(self._rows, self._inputs, self._settings, self._folds, outcome)
        return {
            condition: CrossFitted(
                UndoneGroupModel(part.refit, self._law),
                tuple(UndoneGroupModel(model, self._law) for model in part.folds),
                self._law.probabilities(part.scores),
            )
            for condition, part in learned.items()
        }

    def temper(self, beliefs: Floats, events: Ints) -> Floats:
        """Undoing the law inflates a model's noise too: keep what the held-out answers confirm.

        The slope of the unbiased answers on the centred beliefs is the factor that calibrates
        them. Its own variance is about 2·v / Σ centred², and it is shrunk to nothing within two
        standard deviations of 0, which gives the 8 = 2·2².
        """
        tempered = beliefs.copy()
        for rows in (events == event for event in np.unique(events[events >= 0])):
            centred = beliefs[rows] - beliefs[rows].mean(axis=0)
            energy = max(float((centred**2).sum()), 1e-12)
            slope = float((centred * self._unbiased[rows]).sum()) / energy
            doubt = 8 * self._law.variance / energy
            trust = min(slope - doubt / slope, 1) if slope > doubt**0.5 else 0
            totals = self._unbiased[rows].sum(axis=0)
            shares = group_shares(totals, self._law.variance * len(centred), len(centred))
            kept = (shares + trust * centred).clip(1e-6)
            tempered[rows] = kept / kept.sum(axis=1, keepdims=True)
        return tempered

    def counts(self, bins: Ints) -> NoisyCounts:
        sums = [np.bincount(bins + 1, column)[1:] for column in self._unbiased.T]
        return NoisyCounts(
            bins,
            np.column_stack(sums),
            self._law.variance * np.bincount(bins + 1)[1:].astype(float),
        )


def _rehearse(rows: Rows, inputs: Inputs, settings: Settings) -> None:
    """Fit the group model on made-up groups, so that a bad one fails before the charge."""
    sample = rows.take(np.arange(0, len(rows), 1 + len(rows) // 2000))
    made_up = np.random.default_rng(0).integers(len(inputs.layout.groups), size=len(sample))
    folds, outcome = Folds([], len(sample)), CrossFitted(None, (), np.zeros(len(sample)))
    learn_groups(replace(sample, cells=made_up), inputs, settings, folds, outcome)
