"""The third step of a fit: find the rule, and the models that it will predict with."""

from dataclasses import dataclass, replace

import numpy as np

from ..exceptions import InfeasibleError
from ..measure.certificate import Certificate
from ..policy.panels import Context
from ..policy.policy import Aim
from ..rule.rule import Rule
from ..solver import solve as solver
from ..storage.state import stored
from .diagnostics import lot_concerns, require_every_group, rule_concerns
from .models.ensemble import Scorer, mean_chance
from .refit import carries_over
from .scoring import Evidence


@stored("solution")
@dataclass(frozen=True)
class Solution:
    """A certificate brings the rule's `held_out_table`, and a private fit its 95% `gap_margin`."""

    rule: Rule
    scorer: Scorer
    concerns: tuple[str, ...] = ()
    certificate: Certificate | None = None
    held_out_table: tuple = ()
    gap_margin: float | None = None

    @property
    def randomized(self) -> bool:
        return self.rule.randomized or len(self.scorer.members) > 1


def solve(evidence: Evidence, aim: Aim, rival: Rule | None = None) -> Solution:
    try:
        return with_concerns(find_rule(evidence, aim, rival), evidence, aim)
    except InfeasibleError as error:
        if evidence.releases is None:
            raise
        message = (
            "This is judged from the noisy releases. They were made, so the fit's epsilon stays "
            f"charged, and another fit costs as much and draws new noise. {error}"
        )
        raise InfeasibleError(message, error.conflict, error.nearest) from None


def find_rule(evidence: Evidence, aim: Aim, rival: Rule | None = None) -> Solution:
    rule = solver.solve(evidence.tuning, aim, rival)
    if evidence.folds is None or carries_over(evidence, rule, aim):
        return Solution(rule, evidence.refit)
    if aim.randomized is not False:
        return Solution(rule, evidence.folds)
    # One fold's models, tuned on that fold's rows, are deterministic and need no transfer.
    first = evidence.tuning.take(np.flatnonzero(evidence.fold_of_row == 0))
    require_every_group(aim.by_group, first.layout, first.counts)
    members = (replace(evidence.folds.members[0], weight=1.0),)
    return Solution(solver.solve(first, aim, rival), replace(evidence.folds, members=members))


def with_concerns(solution: Solution, evidence: Evidence, aim: Aim) -> Solution:
    """Add what to warn of if this solution is used."""
    concerns = [
        *rule_concerns(solution.rule, aim, Context(evidence.tuning.layout, evidence.tuning.counts))
    ]
    if len(solution.scorer.members) > 1 and evidence.sample is not None:
        concerns += lot_concerns(mean_chance(solution.rule, evidence.sample), None)
    elif solution.randomized:
        tuning = evidence.tuning
        concerns += lot_concerns(solution.rule.chance(tuning.probabilities), tuning.counts.weights)
    return replace(solution, concerns=tuple(concerns))
