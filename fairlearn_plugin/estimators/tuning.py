"""Choose a rule for the learned models, and the models that it will predict with."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..rules.bounds import Bound
from ..rules.diagnostics import require_every_group
from ..rules.fitting import trade_off_rule, tune
from ..rules.problem import Problem
from ..rules.rule import Rule
from .scored_rows import ScoredRows, has_large_ties
from .scoring import Models, Scoring
from .settings import TradeOff


@dataclass(frozen=True)
class Tuned:
    rule: Rule
    scoring: Scoring
    concerns: list[str]
    attributes: dict[str, Any] = field(default_factory=dict)
    duality_gap: float = 0.0

    @property
    def randomized(self) -> bool:
        return self.rule.randomized or len(self.scoring.members) > 1


@dataclass(frozen=True)
class Tuning:
    """All that is needed to find a rule for any bound, without fitting a model again."""

    problem: Problem
    scored: ScoredRows

    @property
    def estimator(self) -> Any:
        outcome = self.scored.refit.members[0].outcome
        return getattr(outcome, "estimator", outcome)

    def choose(self, target: Bound | TradeOff, randomized: bool | str) -> Tuned:
        if isinstance(target, TradeOff):
            rule = trade_off_rule(
                self.problem, target.trade_off, target.group_cost, target.tie_probability
            )
            return Tuned(rule, self.scored.refit, [])
        rule, concerns, gap = tune(self.problem, target, randomized)
        if self.scored.folds is None or (not rule.randomized and self._carries_over(rule, target)):
            return Tuned(rule, self.scored.refit, concerns, {}, gap)
        if randomized is not False:
            return Tuned(rule, self.scored.folds, concerns, {}, gap)
        return self._tune_on_one_fold(self.scored.folds, target)

    def _carries_over(self, rule: Rule, bound: Bound) -> bool:
        """Whether a rule tuned on the fold models may be used with the refit.

        With smooth scores a small change of model moves few rows. With large ties near the
        boundary it can move a whole block, so the refit must show that it meets the bound.
        """
        if self.scored.refit_probabilities is None:
            return True
        score = rule.mean_score(self.problem.probabilities)
        near = np.abs(score) <= np.quantile(np.abs(score), 0.1)
        if not has_large_ties(score, self.scored.fold_of_row, near):
            return True
        _, _, rates = self.problem.tally.measure(rule.chance(self.scored.refit_probabilities))
        return self.problem.inequalities(bound).hold(rates)

    def _tune_on_one_fold(self, folds: Scoring, bound: Bound) -> Tuned:
        """One fold's models, tuned on that fold's rows, are deterministic and need no transfer."""
        problem = self.problem.restricted(self.scored.fold_of_row == 0)
        require_every_group(problem.criterion, problem.layout, problem.tally.mass)
        rule, concerns, gap = tune(problem, bound, randomized=False)
        first = folds.members[0]
        members = (Models(1.0, first.outcome, first.groups),)
        return Tuned(rule, replace(folds, members=members), concerns, {}, gap)
