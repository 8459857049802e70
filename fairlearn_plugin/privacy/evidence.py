"""A private fit's second step, from public rows and releases. No sensitive value comes here."""

from dataclasses import dataclass, replace

import numpy as np

from ..estimators.aware import indicators
from ..estimators.evidence import Evidence, score_with
from ..estimators.learning import Models
from ..estimators.rows import Inputs, Rows
from ..estimators.settings import Settings
from ..rules.arrays import Bools, Floats, Ints
from ..rules.calibration import Calibration, group_calibration, needed_calibration
from ..rules.cells import Layout
from ..rules.counts import EstimatedCounts
from ..rules.objectives import read_objective
from ..rules.probabilities import Probabilities, conditions_of
from ..rules.solver import solve
from ..state import stored
from .correction import NoisyCounts, group_shares, path_bins, score_bins
from .declared import compared_groups, size_concerns
from .record import PrivacyRecord
from .sources import Source


@stored("releases")
@dataclass(frozen=True)
class Releases:
    """The noisy counts, with each tuning row's label and the belief in its group that they give."""

    record: PrivacyRecord
    counts: NoisyCounts
    positive: Bools
    beliefs: Floats


def score_privately(
    models: Models, source: Source, rows: Rows, inputs: Inputs, settings: Settings
) -> Evidence:
    positive, calibration = rows.positive[models.folds.tuning_rows], None
    if not settings.is_fixed:
        scores, is_probability = models.outcome.scores, models.gives_probabilities
        calibration = needed_calibration(scores, is_probability, positive, None)
    score = _score_aware if settings.aware else _score_blind
    evidence, counts, beliefs = score(models, source, rows, inputs, settings, calibration)
    events = [rate.event[positive.astype(int)] == 1 for rate in settings.aim.rates]
    sizes, variances = map(np.array, zip(*map(counts.total, events), strict=True))
    return replace(
        evidence,
        concerns=tuple(size_concerns(inputs.layout, sizes, np.sqrt(variances)[:, None])),
        releases=Releases(source.curator.record(), counts, positive, beliefs),
    )


def _believed(
    layout: Layout, positive: Bools, beliefs: Floats, weights: Floats | None = None
) -> EstimatedCounts:
    beliefs = beliefs * compared_groups(layout)  # A bound leaves a group with no rows free.
    return EstimatedCounts(Probabilities.of(positive.astype(float), {None: beliefs}), weights)


def _gain(settings: Settings, positive: Bools, risk: Floats) -> Floats:
    shares = np.bincount(positive, minlength=2) / len(positive)
    return read_objective(settings.aim.objective, shares).gain(risk)


def _events(settings: Settings, positive: Bools) -> Ints:
    """Rows share a number if their groups are counted together; -1 is not counted."""
    conditions, label = conditions_of(settings.aim.events), positive.astype(int)
    if conditions == (None,):
        return 0 * label
    return np.where(np.isin(label, np.array(conditions)), label, -1)


def _score_blind(
    models: Models,
    source: Source,
    rows: Rows,
    inputs: Inputs,
    settings: Settings,
    calibration: Calibration | None,
) -> tuple[Evidence, NoisyCounts, Floats]:
    """Find a rule on the group model's word, and count the rows that it moves."""
    models = replace(models, groups=source.group_models(models.outcome.scores))
    positive = rows.positive[models.folds.tuning_rows]
    cells = {label: part.scores for label, part in models.groups.items()}
    given_negative, given_positive = Probabilities.of(models.outcome.scores, cells).given
    events = _events(settings, positive)
    beliefs = source.temper(np.where(positive[:, None], given_positive, given_negative), events)
    believed = _believed(inputs.layout, positive, beliefs)
    evidence = score_with(models, rows.X, inputs, settings, believed, calibration, None)

    tuning = evidence.tuning
    rule = solve(tuning, replace(settings.aim.tightened(0), randomized=True))
    end = max(rule.thresholds, key=lambda member: (any(member.multipliers), member.weight))
    gain = _gain(settings, positive, tuning.probabilities.outcome)
    bins, coarse = path_bins(gain, tuning.score(end.coefficients), events, source.least_rows)

    counts = source.counts(bins)
    beliefs = counts.correct_in_stages(beliefs, coarse)
    corrected = replace(tuning, counts=_believed(inputs.layout, positive, beliefs))
    return replace(evidence, tuning=corrected), counts, beliefs


def _score_aware(
    models: Models,
    source: Source,
    rows: Rows,
    inputs: Inputs,
    settings: Settings,
    calibration: Calibration | None,
) -> tuple[Evidence, NoisyCounts, Floats]:
    """Each row stands once for each group, weighted by the belief that it is in that group."""
    scores, positive = models.outcome.scores, rows.positive[models.folds.tuning_rows]
    risk = scores if calibration is None else calibration(scores, None)
    selected = _gain(settings, positive, risk) > 0
    bins, coarse = score_bins(scores, selected, positive.astype(int), source.least_rows)
    counts = source.counts(bins)
    shares = group_shares(counts.counts.sum(axis=0), counts.variances.sum(), len(scores))
    beliefs = counts.correct_in_stages(np.tile(shares, (len(scores), 1)), coarse)

    n_groups = len(inputs.layout.groups)
    known = np.repeat(np.arange(n_groups), len(scores))
    repeated, labels = np.tile(scores, n_groups), np.tile(positive, n_groups)
    membership, weights = indicators(known, n_groups), beliefs.T.ravel()
    if not (settings.is_fixed and settings.prefit):
        calibration = group_calibration(calibration, repeated, labels, weights, membership)
    believed = _believed(inputs.layout, labels, membership, weights)
    evidence = score_with(models, rows.X, inputs, settings, believed, calibration, known)
    return evidence, counts, beliefs
