"""The sources of a fit, from public rows and releases. No sensitive value comes here."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...counts.arrays import Floats, Ints
from ...counts.labels import read_labels
from ...counts.layout import Layout
from ...counts.probabilities import Probabilities, conditions_of
from ...counts.source import CountSource
from ...exceptions import InfeasibleError
from ...features.containers import count_rows
from ...fit.copies import with_copies_marked
from ...fit.folds import Folds
from ...fit.learning import GroupModels, Models, learn_outcome, plan_folds
from ...fit.models.aware import indicators
from ...fit.rows import Call, Inputs, Rows
from ...fit.settings import Settings
from ...fit.sources import Sources, TuningRows
from ...fit.telling_columns import refuse_any_row_number
from ...policy.objectives import WorstGroup
from ...policy.policy import Policy
from ...rule.calibration import AnyCalibration, group_calibration
from ...solver.solve import best_rule
from ...solver.tuning_set import TuningSet
from ...text.diagnostic import Diagnostic
from ..curator import Curator
from ..declared import SensitiveColumn, compared_groups, size_diagnostics
from ..exposure import refuse_groups_in
from ..provenance import refuse_fair_estimator
from ..storage import outcome_estimator
from .correction import NoisyCounts, group_shares, path_bins, score_bins
from .mechanisms import Mechanism
from .uncertainty import ColumnReleases

# The root of a risk varies by about a fifth, so this makes its spread about 1.
_RISK_SCALE = 5


class ProtectedColumn(Sources):
    """Only the curator reads the column, and each mechanism sees only what that releases."""

    rows: Rows

    def __init__(
        self,
        call: Call,
        settings: Settings,
        groups: Any,
        curator: Callable[[SensitiveColumn], Curator],
        mechanism: Callable[..., Mechanism],
    ) -> None:
        estimator = outcome_estimator(settings.estimator, settings.prefit)
        refuse_fair_estimator(estimator)
        labels = read_labels(call.y, count_rows(call.X), settings.pos_label, many=True)
        column = SensitiveColumn.declare(call.sensitive_features, groups, len(labels.values))
        refuse_groups_in(call.X, column.layout)
        compared_groups(column.layout)  # Too few are refused before the charge.
        inputs = Inputs.of(call.X, labels, column.layout.with_labels(labels))
        super().__init__(call, inputs, replace(settings, estimator=estimator))
        # Every row is given the same cell, so that the folds cannot depend on the groups.
        no_groups = np.zeros(column.n_rows, dtype=int)
        rows = Rows(call.X, labels.values, labels.codes, no_groups, None, call.fit_params)
        self.rows = with_copies_marked(replace(rows, people=call.people(len(rows))))
        if call.keys is not None and self.rows.people is not None:
            self.diagnostics.append(_several_rows(int(np.bincount(self.rows.people).max())))
        self._folds = _tested_once(plan_folds(self.rows, self.settings))
        self._curator, self._make_mechanism = curator(column), mechanism

    @cached_property
    def _mechanism(self) -> Mechanism:
        given = self.rows, self.inputs, self.settings, self._folds
        return self._make_mechanism(self._curator, *given)

    def outcome_models(self) -> Models:
        """This public work comes first, so that a model that fails to fit costs no budget."""
        models = learn_outcome(self.rows, self.inputs, self.settings, self._folds)
        refuse_any_row_number(models.outcome.refit, self.X)
        self._folds, self._codes = models.folds, self.rows.codes[models.folds.order]
        return models

    def group_models(self, models: Models) -> GroupModels:
        return self._mechanism.group_models(models.outcome)

    def tuning_rows(self, models: Models) -> TuningRows:
        count = self._count_aware if self.settings.aware else self._count_blind
        rows, counts, beliefs = count(models, models.calibration)
        events = [rate.event[self._codes] == 1 for rate in self.settings.policy.rates]
        sizes, variances = map(np.array, zip(*map(counts.total, events), strict=True))
        self.diagnostics += size_diagnostics(self.inputs.layout, sizes, np.sqrt(variances)[:, None])
        releases = ColumnReleases(self._curator.record(), counts, self._codes, beliefs)
        people = models.folds.tuning_people(len(rows.source))
        return replace(rows, releases=releases, people=people)

    def _believed(self, codes: Ints, beliefs: Floats, weights: Floats | None = None) -> CountSource:
        layout = self.inputs.layout
        if not self.settings.policy.splits_columns:  # A row that lacks a value is then in no cell.
            beliefs = beliefs * layout.is_whole
        labels = np.eye(len(layout.labels))[codes]
        return CountSource.estimated(layout, Probabilities.of(labels, {None: beliefs}), weights)

    def _count_blind(
        self, models: Models, calibration: AnyCalibration | None
    ) -> tuple[TuningRows, NoisyCounts, Floats]:
        """Find a rule on the group model's word, and count the rows that it moves."""
        codes, policy, mechanism = self._codes, self.settings.policy, self._mechanism
        given = Probabilities.of(models.outcome.scores, models.group_scores(slice(None))).given
        pools = _pools(self.settings, codes)
        beliefs = mechanism.temper(_given_own_label(given, codes), pools)
        tuning, _ = self.tuning_set(models, TuningRows(self._believed(codes, beliefs), calibration))
        plain = _plain_score(policy, tuning.probabilities, codes)
        fair = _fair_score(tuning, policy, plain)
        bins, coarse = path_bins(plain, fair, pools, mechanism.least_rows)
        counts = mechanism.counts(bins)
        beliefs = counts.correct_in_stages(beliefs, coarse)
        return TuningRows(self._believed(codes, beliefs), calibration), counts, beliefs

    def _count_aware(
        self, models: Models, calibration: AnyCalibration | None
    ) -> tuple[TuningRows, NoisyCounts, Floats]:
        """Each row stands once for each group, weighted by the belief that it is in that group."""
        scores, codes, settings = models.outcome.scores, self._codes, self.settings
        risk = scores if calibration is None else calibration(scores, None)
        stakes = settings.policy.stakes_in(self.X, len(self.rows))
        stakes = None if stakes is None else stakes[self._folds.order]
        plain = _plain_score(settings.policy, Probabilities(risk, (), stakes), codes)
        decided = plain > 0 if plain.ndim == 1 else plain.argmax(axis=1)
        bins, coarse = score_bins(scores, decided, codes, self._mechanism.least_rows)
        counts = self._mechanism.counts(bins)
        beliefs = counts.correct_in_stages(_first_beliefs(counts, risk, codes), coarse)
        n_groups = len(self.inputs.layout.groups)
        known = np.repeat(np.arange(n_groups), len(scores))
        repeated, labels = np.concatenate([scores] * n_groups), np.tile(codes, n_groups)
        membership, weights = indicators(known, n_groups), beliefs.T.ravel()
        if not (settings.is_fixed and settings.prefit):
            calibration = group_calibration(calibration, repeated, labels, weights, membership)
        rows = TuningRows(self._believed(labels, membership, weights), calibration, known)
        return rows, counts, beliefs


def _several_rows(most: int) -> Diagnostic:
    return Diagnostic(
        "several rows",
        "{epsilon} protects one row, so a person with {most} rows is protected only at {most} "
        "times that.",
        "Keep one row of each person, or divide {epsilon} by {most}.",
        {"epsilon": "epsilon", "most": most},
    )


def _tested_once(folds: Folds) -> Folds:
    if np.bincount(folds.order).max() > 1:
        raise ValueError(
            "cv puts a row in several test folds, which would release its group more than once; "
            "use a number or a splitter such as KFold."
        )
    return folds


def _plain_score(policy: Policy, probabilities: Probabilities, codes: Ints) -> Floats:
    """From X and y alone. It only places the bins, so any rule near the plain one will do."""
    objective = "accuracy_score" if isinstance(policy.objective, WorstGroup) else policy.objective
    source = CountSource.known(Layout((0,), labels=policy.labels), 0 * codes, codes)
    no_groups = replace(probabilities, given=(np.zeros((len(codes), 0)),) * len(policy.labels))
    try:
        return _leading_score(
            TuningSet((), no_groups, source), Policy(policy.limits, objective, True)
        )
    except InfeasibleError:
        return probabilities.outcome - 0.5


def _leading_score(tuning: TuningSet, policy: Policy) -> Floats:
    rule = best_rule(tuning, replace(policy, randomized=True, advise=False))
    end = max(
        rule.thresholds,
        key=lambda each: (np.any(each.multipliers), np.any(each.outcome_weight), each.weight),
    )
    return tuning.score(end.coefficients)


def _fair_score(tuning: TuningSet, policy: Policy, plain: Floats) -> Floats:
    """At exact parity, so that the bins serve every looser bound too, or as near as can be met."""
    parities = replace(policy, constraints=policy.parities, objective="accuracy_score", swept=())
    exact = replace(policy, constraints=tuple(each._tightened(0) for each in policy.constraints))
    for target in (exact, policy, parities):
        with suppress(InfeasibleError):
            return _leading_score(tuning, target)
    return plain


def _pools(settings: Settings, codes: np.ndarray) -> Ints:
    """Rows share a number if their groups are counted together; -1 is not counted."""
    conditions, label = conditions_of(settings.policy.events), codes
    if conditions == (None,):
        return 0 * label
    return np.where(np.isin(label, np.array(conditions)), label, -1)


def _given_own_label(given: tuple[Floats, ...], codes: np.ndarray) -> Floats:
    beliefs = np.empty(given[0].shape)
    for label, cells in enumerate(given):
        beliefs[codes == label] = cells[codes == label]
    return beliefs


def _first_beliefs(counts: NoisyCounts, risk: Floats, codes: np.ndarray) -> Floats:
    """What an aware fit corrects. Bins of one score are narrow, but a rule cuts through boxes."""
    if risk.ndim == 1:
        shares = group_shares(counts.counts.sum(axis=0), counts.variances.sum(), len(risk))
        return np.tile(shares, (len(risk), 1))
    # The root spreads small risks out as a logarithm would, and stays finite.
    return counts.trend(np.c_[_RISK_SCALE * np.sqrt(risk), np.eye(risk.shape[1])[codes]])
