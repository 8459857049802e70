"""A private fit's second step, from public rows and releases. No sensitive value comes here."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..estimators.aware import indicators
from ..estimators.evidence import Evidence, score_with
from ..estimators.learning import Models
from ..estimators.rows import Inputs, Rows
from ..estimators.settings import Settings
from ..exceptions import InfeasibleError
from ..rules.arrays import Bools, Floats, Ints
from ..rules.calibration import AnyCalibration, group_calibration, needed_calibration
from ..rules.cells import Layout
from ..rules.constraints import Constraint
from ..rules.counts import EstimatedCounts, TrueCounts
from ..rules.goals import WorstGroup
from ..rules.limits import Limit
from ..rules.panels import Context
from ..rules.policy import Aim
from ..rules.probabilities import Probabilities, conditions_of
from ..rules.solver import solve
from ..rules.tuning_set import TuningSet
from ..state import stored
from .correction import NoisyCounts, group_shares, path_bins, score_bins
from .declared import compared_groups, size_concerns
from .record import PrivacyRecord
from .sources import Source
from .uncertainty import constraint_margins


@stored("releases")
@dataclass(frozen=True)
class Releases:
    """The noisy counts, with each tuning row's label and the belief in its group that they give."""

    record: PrivacyRecord
    counts: NoisyCounts
    positive: Bools
    beliefs: Floats

    def margins(
        self, constraint: Constraint, context: Context, chance: Floats
    ) -> tuple[float, float]:
        """The 95% margin of the rule that has these chances, and the part due to privacy."""
        chances = chance.reshape(-1, len(self.positive)).T
        return constraint_margins(
            constraint, context, self.counts, self.positive, chances, self.beliefs
        )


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
    layout: Layout, aim: Aim, positive: Bools, beliefs: Floats, weights: Floats | None = None
) -> EstimatedCounts:
    if not aim.splits_columns:  # Rows with a missing value then belong to no cell.
        beliefs = beliefs * compared_groups(layout)
    return EstimatedCounts(Probabilities.of(positive.astype(float), {None: beliefs}), weights)


def _plain_score(aim: Aim, probabilities: Probabilities, positive: Bools) -> Floats:
    """From X and y alone. It only places the bins, so any rule near the plain one will do."""
    objective = "accuracy_score" if isinstance(aim.objective, WorstGroup) else aim.objective
    counts = TrueCounts(np.zeros(len(positive), dtype=int), 1, positive)
    tuning = TuningSet(
        Layout((0,)), (), replace(probabilities, given=(np.zeros((len(positive), 0)),) * 2), counts
    )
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
        key=lambda each: (any(each.multipliers), each.outcome_weight != 0, each.weight),
    )
    return tuning.score(end.coefficients)


def _fair_score(tuning: TuningSet, aim: Aim, plain: Floats) -> Floats:
    """At exact parity, so that the bins serve every looser bound too, or as near as can be met."""
    parities = replace(aim, constraints=aim.parities, objective="accuracy_score", swept=())
    for target in (aim.tightened(0), aim, parities):
        with suppress(InfeasibleError):
            return _leading_score(tuning, target)
    return plain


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
    calibration: AnyCalibration | None,
) -> tuple[Evidence, NoisyCounts, Floats]:
    """Find a rule on the group model's word, and count the rows that it moves."""
    models = replace(models, groups=source.group_models(models.outcome.scores))
    positive = rows.positive[models.folds.tuning_rows]
    cells = {label: part.scores for label, part in models.groups.items()}
    given_negative, given_positive = Probabilities.of(models.outcome.scores, cells).given
    events = _events(settings, positive)
    beliefs = source.temper(np.where(positive[:, None], given_positive, given_negative), events)
    believed = _believed(inputs.layout, settings.aim, positive, beliefs)
    evidence = score_with(models, rows.X, inputs, settings, believed, calibration, None)

    tuning = evidence.tuning
    plain = _plain_score(settings.aim, tuning.probabilities, positive)
    fair = _fair_score(tuning, settings.aim, plain)
    bins, coarse = path_bins(plain, fair, events, source.least_rows)

    counts = source.counts(bins)
    beliefs = counts.correct_in_stages(beliefs, coarse)
    corrected = replace(tuning, counts=_believed(inputs.layout, settings.aim, positive, beliefs))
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
    scores, positive = models.outcome.scores, rows.positive[models.folds.tuning_rows]
    risk = scores if calibration is None else calibration(scores, None)
    profit = settings.aim.row_profit
    stakes = (
        None if profit is None else profit.stakes_in(rows.X, len(rows))[models.folds.tuning_rows]
    )
    selected = _plain_score(settings.aim, Probabilities(risk, (), stakes), positive) > 0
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
    believed = _believed(inputs.layout, settings.aim, labels, membership, weights)
    evidence = score_with(models, rows.X, inputs, settings, believed, calibration, known)
    return evidence, counts, beliefs
