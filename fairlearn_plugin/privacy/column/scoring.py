"""A private fit's second step, from public rows and releases. No sensitive value comes here."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...counts.arrays import Floats, Ints
from ...counts.layout import Layout
from ...counts.probabilities import Probabilities, conditions_of
from ...counts.source import EstimatedCounts, TrueCounts
from ...exceptions import InfeasibleError
from ...fit.learning import Models
from ...fit.models.aware import indicators
from ...fit.rows import Inputs, Rows
from ...fit.scoring import Evidence, score_with
from ...fit.settings import Settings
from ...policy.constraints import Constraint
from ...policy.goals import WorstGroup
from ...policy.limits import Limit
from ...policy.panels import Context
from ...policy.policy import Aim
from ...rule.calibration import AnyCalibration, group_calibration, needed_calibration
from ...solver.solve import solve
from ...solver.tuning_set import TuningSet
from ...storage.state import stored
from ..declared import compared_groups, size_concerns
from ..record import PrivacyRecord
from .correction import NoisyCounts, group_shares, path_bins, score_bins
from .mechanisms import Source
from .uncertainty import constraint_margins

# The root of a risk varies by about a fifth, so this makes its spread about 1.
_RISK_SCALE = 5


@stored("releases")
@dataclass(frozen=True)
class Releases:
    """The noisy counts, with each tuning row's label and the belief in its group that they give.

    `codes` holds the labels' codes, however many classes there are.
    """

    record: PrivacyRecord
    counts: NoisyCounts
    codes: np.ndarray
    beliefs: Floats

    def margins(
        self, constraint: Constraint, context: Context, chance: Floats
    ) -> tuple[float, float]:
        """The 95% margin of the rule that has these chances, and the part due to privacy."""
        chances = chance.T.reshape(*chance.shape[1:], -1, len(self.codes)).swapaxes(-1, -2)
        return constraint_margins(
            constraint, context, self.counts, self.codes, chances, self.beliefs
        )


def score_privately(
    models: Models, source: Source, rows: Rows, inputs: Inputs, settings: Settings
) -> Evidence:
    codes, calibration = rows.codes[models.folds.tuning_rows], None
    if not settings.is_fixed:
        scores, is_probability = models.outcome.scores, models.gives_probabilities
        calibration = needed_calibration(scores, is_probability, codes, None)
    score = _score_aware if settings.aware else _score_blind
    evidence, counts, beliefs = score(models, source, rows, inputs, settings, calibration)
    events = [rate.event[codes.astype(int)] == 1 for rate in settings.aim.rates]
    sizes, variances = map(np.array, zip(*map(counts.total, events), strict=True))
    return replace(
        evidence,
        concerns=tuple(size_concerns(inputs.layout, sizes, np.sqrt(variances)[:, None])),
        releases=Releases(source.curator.record(), counts, codes, beliefs),
    )


def _believed(
    layout: Layout, aim: Aim, codes: np.ndarray, beliefs: Floats, weights: Floats | None = None
) -> EstimatedCounts:
    if not aim.splits_columns:  # Rows with a missing value then belong to no cell.
        beliefs = beliefs * compared_groups(layout)
    outcome = codes.astype(float) if len(layout.labels) == 2 else np.eye(len(layout.labels))[codes]
    return EstimatedCounts(Probabilities.of(outcome, {None: beliefs}), weights)


def _plain_score(aim: Aim, probabilities: Probabilities, codes: np.ndarray) -> Floats:
    """From X and y alone. It only places the bins, so any rule near the plain one will do."""
    objective = "accuracy_score" if isinstance(aim.objective, WorstGroup) else aim.objective
    counts = TrueCounts(np.zeros(len(codes), dtype=int), 1, codes, n_labels=len(aim.labels))
    no_groups = replace(probabilities, given=(np.zeros((len(codes), 0)),) * len(aim.labels))
    tuning = TuningSet(Layout((0,), labels=aim.labels), (), no_groups, counts)
    limits = tuple(each for each in aim.constraints if isinstance(each, Limit))
    aim = replace(
        aim,
        objective=objective,
        constraints=limits,
        swept=(),
        reported=(),
        randomized=True,
        trade_off=None,
    )
    try:
        return _leading_score(tuning, aim)
    except InfeasibleError:
        return probabilities.outcome - 0.5


def _leading_score(tuning: TuningSet, aim: Aim) -> Floats:
    rule = solve(tuning, replace(aim, randomized=True, advise=False))
    end = max(
        rule.thresholds,
        key=lambda each: (np.any(each.multipliers), np.any(each.outcome_weight), each.weight),
    )
    return tuning.score(end.coefficients)


def _fair_score(tuning: TuningSet, aim: Aim, plain: Floats) -> Floats:
    """At exact parity, so that the bins serve every looser bound too, or as near as can be met."""
    parities = replace(aim, constraints=aim.parities, objective="accuracy_score", swept=())
    for target in (aim.tightened(0), aim, parities):
        with suppress(InfeasibleError):
            return _leading_score(tuning, target)
    return plain


def _events(settings: Settings, codes: np.ndarray) -> Ints:
    """Rows share a number if their groups are counted together; -1 is not counted."""
    conditions, label = conditions_of(settings.aim.events), codes.astype(int)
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


def _score_blind(
    models: Models,
    source: Source,
    rows: Rows,
    inputs: Inputs,
    settings: Settings,
    calibration: AnyCalibration | None,
) -> tuple[Evidence, NoisyCounts, Floats]:
    """Find a rule on the group model's word, and count the rows that it moves."""
    models = replace(models, groups=source.group_models(models.outcome))
    codes = rows.codes[models.folds.tuning_rows]
    cells = {label: part.scores for label, part in models.groups.items()}
    given = Probabilities.of(models.outcome.scores, cells).given
    events = _events(settings, codes)
    beliefs = source.temper(_given_own_label(given, codes), events)
    believed = _believed(inputs.layout, settings.aim, codes, beliefs)
    evidence = score_with(models, rows.X, inputs, settings, believed, calibration, None)

    tuning = evidence.tuning
    plain = _plain_score(settings.aim, tuning.probabilities, codes)
    fair = _fair_score(tuning, settings.aim, plain)
    bins, coarse = path_bins(plain, fair, events, source.least_rows)

    counts = source.counts(bins)
    beliefs = counts.correct_in_stages(beliefs, coarse)
    corrected = replace(tuning, counts=_believed(inputs.layout, settings.aim, codes, beliefs))
    return replace(evidence, tuning=corrected), counts, beliefs


def _score_aware(
    models: Models,
    source: Source,
    rows: Rows,
    inputs: Inputs,
    settings: Settings,
    calibration: AnyCalibration | None,
) -> tuple[Evidence, NoisyCounts, Floats]:
    """Each row stands once for each group, weighted by the belief that it is in that group."""
    scores, codes = models.outcome.scores, rows.codes[models.folds.tuning_rows]
    risk = scores if calibration is None else calibration(scores, None)
    profit = settings.aim.row_profit
    stakes = (
        None if profit is None else profit.stakes_in(rows.X, len(rows))[models.folds.tuning_rows]
    )
    plain = _plain_score(settings.aim, Probabilities(risk, (), stakes), codes)
    decided = plain > 0 if plain.ndim == 1 else plain.argmax(axis=1)
    bins, coarse = score_bins(scores, decided, codes.astype(int), source.least_rows)
    counts = source.counts(bins)
    beliefs = counts.correct_in_stages(_first_beliefs(counts, risk, codes), coarse)

    n_groups = len(inputs.layout.groups)
    known = np.repeat(np.arange(n_groups), len(scores))
    repeated, labels = np.concatenate([scores] * n_groups), np.tile(codes, n_groups)
    membership, weights = indicators(known, n_groups), beliefs.T.ravel()
    if not (settings.is_fixed and settings.prefit):
        calibration = group_calibration(calibration, repeated, labels, weights, membership)
    believed = _believed(inputs.layout, settings.aim, labels, membership, weights)
    evidence = score_with(models, rows.X, inputs, settings, believed, calibration, known)
    return evidence, counts, beliefs
