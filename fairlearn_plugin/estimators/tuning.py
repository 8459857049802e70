"""Choose a rule for the learned models, and the models that it will predict with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..rules.arrays import Floats, Ints
from ..rules.bounds import Bound
from ..rules.diagnostics import require_every_group
from ..rules.fitting import trade_off_rule, tune
from ..rules.probabilities import Probabilities
from ..rules.problem import Problem
from ..rules.rule import Rule
from .calibration import Calibration
from .cross_fitting import CrossFitted, Folds
from .scoring import Models, Scoring
from .settings import TradeOff

# A block of tied scores that holds this share of a fold can move a rate visibly when it flips.
_LARGE_TIE = 0.02


@dataclass(frozen=True)
class Tuned:
    rule: Rule
    scoring: Scoring
    concerns: list[str]
    attributes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Tuning:
    """All that is needed to find a rule for any bound, without fitting a model again.

    `fold_of_row` goes with the problem's rows. `refit_probabilities` are the refit's on those
    same rows, and are needed only where scores are tied.
    """

    problem: Problem
    refit: Scoring
    folds: Scoring | None
    fold_of_row: Ints
    refit_probabilities: Probabilities | None = None

    @property
    def estimator(self) -> Any:
        outcome = self.refit.members[0].outcome
        return getattr(outcome, "estimator", outcome)

    def choose(self, target: Bound | TradeOff, randomized: bool | str) -> Tuned:
        if isinstance(target, TradeOff):
            rule = trade_off_rule(
                self.problem, target.trade_off, target.group_cost, target.tie_probability
            )
            return Tuned(rule, self.refit, [])
        rule, concerns = tune(self.problem, target, randomized)
        if self.folds is None or (not rule.randomized and self._carries_over(rule, target)):
            return Tuned(rule, self.refit, concerns)
        if randomized is not False:
            return Tuned(rule, self.folds, concerns)
        return self._tune_on_one_fold(self.folds, target)

    def _carries_over(self, rule: Rule, bound: Bound) -> bool:
        """Whether a rule tuned on the fold models may be used with the refit.

        With smooth scores a small change of model moves few rows. With large ties near the
        boundary it can move a whole block, so the refit must show that it meets the bound.
        """
        if self.refit_probabilities is None:
            return True
        score = rule.mean_score(self.problem.probabilities)
        near = np.abs(score) <= np.quantile(np.abs(score), 0.1)
        if not has_large_ties(score, self.fold_of_row, near):
            return True
        _, _, rates = self.problem.tally.measure(rule.chance(self.refit_probabilities))
        return self.problem.inequalities(bound).hold(rates)

    def _tune_on_one_fold(self, folds: Scoring, bound: Bound) -> Tuned:
        """One fold's models, tuned on that fold's rows, are deterministic and need no transfer."""
        problem = self.problem.restricted(self.fold_of_row == 0)
        require_every_group(problem.criterion, problem.layout, problem.tally.mass)
        rule, concerns = tune(problem, bound, randomized=False)
        first = folds.members[0]
        members = (Models(1.0, first.outcome, first.groups),)
        return Tuned(rule, Scoring(members, folds.calibration, folds.n_groups), concerns)


def has_large_ties(scores: Floats, fold_of_row: Ints, among: Any = slice(None)) -> bool:
    fold_size = len(scores) / (fold_of_row.max() + 1)
    blocks = pd.Series(scores[among] + 1j * fold_of_row[among]).value_counts(sort=False)
    return bool(blocks.max() >= max(5, _LARGE_TIE * fold_size))


def gather_models(
    folds: Folds,
    outcome: CrossFitted,
    groups: Mapping[int | None, CrossFitted],
    calibration: Calibration | None,
    n_groups: int,
) -> tuple[Scoring, Scoring | None, Ints]:
    """The refit, the fold models if they differ from it, and each tuning row's fold."""
    whole = Models(1.0, outcome.refit, {label: part.refit for label, part in groups.items()})
    refit = Scoring((whole,), calibration, n_groups)
    if all(model is part.refit for part in (outcome, *groups.values()) for model in part.folds):
        return refit, None, np.zeros(len(outcome.scores), dtype=int)
    members = tuple(
        Models(
            size / sum(folds.sizes),
            outcome.folds[at],
            {label: part.folds[at] for label, part in groups.items()},
        )
        for at, size in enumerate(folds.sizes)
    )
    fold_of_row = np.repeat(np.arange(len(members)), folds.sizes)
    return refit, Scoring(members, calibration, n_groups), fold_of_row
