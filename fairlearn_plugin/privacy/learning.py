"""Build the tuning problem from public rows and releases. No sensitive value comes here."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..estimators.aware import indicators
from ..estimators.calibration import Calibration, group_calibration, needed_calibration
from ..estimators.cross_fitting import CrossFitted, Folds
from ..estimators.learning import Training
from ..estimators.rows import Rows
from ..estimators.scored_rows import ScoredRows, score_tuning_rows
from ..estimators.settings import TradeOff
from ..estimators.tuning import Tuned, Tuning
from ..rules.arrays import Floats, Ints
from ..rules.bounds import DEFAULT_TOL, Bound
from ..rules.objectives import read_objective
from ..rules.probabilities import Probabilities
from ..rules.problem import Problem
from ..rules.tally import EstimatedTally
from .correction import NoisyCounts, group_shares, path_bins, score_bins
from .declared import compared_groups, size_concerns
from .sources import Source
from .uncertainty import gap_margins


@dataclass(frozen=True)
class PrivateTuning(Tuning):
    """`margin` gives the results of `gap_margins`, from a rule's chances on the problem's rows."""

    margin: Callable[[Floats], tuple[float, float]]

    def choose(self, target: Bound | TradeOff, randomized: bool | str) -> Tuned:
        tuned = super().choose(target, randomized)
        margin, noise = self.margin(tuned.rule.chance(self.problem.probabilities))
        concerns = tuned.concerns
        if isinstance(target, Bound):
            room = target.slack + (1 - target.ratio) * min(tuned.rule.overall_rates)
            if noise > max(room, DEFAULT_TOL):
                concerns = [
                    f"epsilon and the group sizes are too small for this bound: the privacy noise "
                    f"leaves the gap uncertain by about ±{noise:.3f}, so the bound may not hold. "
                    "Raise epsilon, add rows, merge small groups or loosen the bound.",
                    *concerns,
                ]
        attributes = {**tuned.attributes, "gap_uncertainty_": margin, "_noise_margin": noise}
        return replace(tuned, concerns=concerns, attributes=attributes)


@dataclass(frozen=True)
class _Margin:
    counts: NoisyCounts
    problem: Problem
    positive: np.ndarray
    beliefs: Floats

    def __call__(self, chance: Floats) -> tuple[float, float]:
        problem, by_group = self.problem, chance.reshape(-1, len(self.positive)).T
        compared = problem.by_event(problem.tally.mass).any(axis=0)
        return gap_margins(
            self.counts, problem.criterion, self.positive, by_group, self.beliefs, compared
        )


class PrivateLearning:
    def __init__(self, training: Training, rows: Rows, folds: Folds) -> None:
        """Does the public work, so that a model that fails to fit costs no budget."""
        self._training, self._rows, self._folds = training, rows, folds
        self._settings, self._n_groups = training.settings, len(training.layout.groups)
        self._compared = compared_groups(training.layout)
        self._outcome = training.fit_outcome(rows, folds)
        self._positive = rows.positive[folds.tuning_rows]
        self._objective = read_objective(training.model.objective, float(self._positive.mean()))
        self._calibration = None
        if not self._settings.is_fixed:
            scores, is_probability = self._outcome.scores, training.gives_probabilities
            self._calibration = needed_calibration(scores, is_probability, self._positive, None)

    def learn(self, source: Source) -> tuple[PrivateTuning, tuple[str, ...]]:
        """The tuning problem, and what to warn of whatever the bound."""
        learn = self._learn_aware if self._settings.aware else self._learn_blind
        problem, scored, counts, beliefs = learn(source)
        label = self._positive.astype(int)
        events = [np.array(rate.event)[label] == 1 for rate in problem.criterion.rates]
        sizes, variances = map(np.array, zip(*map(counts.total, events), strict=True))
        concerns = size_concerns(problem.layout, sizes, np.sqrt(variances)[:, None])
        margin = _Margin(counts, problem, self._positive, beliefs)
        return PrivateTuning(problem, scored, margin), tuple(concerns)

    def _problem(
        self, probabilities: Probabilities, labels: Floats, beliefs: Floats, weights: Floats | None
    ) -> Problem:
        criterion, layout = self._settings.criterion, self._training.layout
        beliefs = beliefs * self._compared  # A bound leaves a group with no rows free.
        tally = EstimatedTally(criterion, Probabilities(labels, beliefs, beliefs), weights)
        return Problem(criterion, self._objective, layout, probabilities, tally, weights)

    def _score(
        self,
        groups: dict[int | None, CrossFitted],
        calibration: Calibration | None,
        known: Ints | None,
    ) -> ScoredRows:
        return score_tuning_rows(
            self._rows.X, self._folds, self._outcome, groups, calibration, self._n_groups, known
        )

    def _events(self) -> Ints:
        """Rows share a number if their groups are counted together; -1 is not counted."""
        conditions, label = self._settings.criterion.conditions, self._positive.astype(int)
        return (
            0 * label
            if conditions == (None,)
            else np.where(np.isin(label, np.array(conditions)), label, -1)
        )

    def _learn_blind(self, source: Source) -> tuple[Problem, ScoredRows, NoisyCounts, Floats]:
        groups = source.group_models(self._outcome.scores)
        scored = self._score(groups, self._calibration, None)
        probabilities, events = scored.probabilities, self._events()
        labels = self._positive.astype(float)
        by_label = probabilities.given_positive, probabilities.given_negative
        beliefs = source.temper(np.where(self._positive[:, None], *by_label), events)

        provisional = self._problem(probabilities, labels, beliefs, None)
        goal = self._settings.target if self._settings.is_fixed else Bound()
        rule = Tuning(provisional, scored).choose(goal, True).rule
        end = max(rule.thresholds, key=lambda member: (any(member.multipliers), member.weight))
        gain = self._objective.gain(probabilities.outcome)
        bins, coarse = path_bins(
            gain, provisional.score(end.coefficients), events, source.least_rows
        )

        counts = source.counts(bins)
        beliefs = counts.correct_in_stages(beliefs, coarse)
        return self._problem(probabilities, labels, beliefs, None), scored, counts, beliefs

    def _learn_aware(self, source: Source) -> tuple[Problem, ScoredRows, NoisyCounts, Floats]:
        """Each row stands once for each group, weighted by the belief that it is in that group."""
        scores, n_groups = self._outcome.scores, self._n_groups
        risk = scores if self._calibration is None else self._calibration(scores, None)
        selected, label = self._objective.gain(risk) > 0, self._positive.astype(int)
        bins, coarse = score_bins(scores, selected, label, source.least_rows)
        counts = source.counts(bins)
        shares = group_shares(counts.counts.sum(axis=0), counts.variances.sum(), len(scores))
        beliefs = counts.correct_in_stages(np.tile(shares, (len(scores), 1)), coarse)

        known = np.repeat(np.arange(n_groups), len(scores))
        positive, weights = np.tile(self._positive, n_groups), beliefs.T.ravel()
        membership, calibration = indicators(known, n_groups), None
        if not (self._settings.is_fixed and self._settings.prefit):
            overall, repeated = self._calibration, np.tile(scores, n_groups)
            calibration = group_calibration(overall, repeated, positive, weights, membership)
        scored = self._score({}, calibration, known)
        problem = self._problem(scored.probabilities, positive.astype(float), membership, weights)
        return problem, scored, counts, beliefs
