"""Find the rule, and the models that it will predict with."""

from dataclasses import dataclass, replace

import numpy as np

from ..exceptions import InfeasibleError
from ..measure.certificate import Certificate
from ..policy.policy import Policy
from ..rule.rule import Rule
from ..rule.scores import rule_chance
from ..solver.solve import best_rule
from ..storage.state import stored
from ..text.diagnostic import Message, message_of, with_opening
from .diagnostics import lot_diagnostics, require_every_group, rule_diagnostics
from .fitting import Learned
from .models.ensemble import Ensemble, mean_chances
from .refit import holds_for_refit


@stored("solution")
@dataclass(frozen=True)
class Solution:
    """A rule, and the models that it decides with. A certificate brings `held_out_table`."""

    rule: Rule
    models: Ensemble
    diagnostics: tuple[Message, ...] = ()
    certificate: Certificate | None = None
    held_out_table: tuple = ()

    @property
    def randomized(self) -> bool:
        return self.rule.randomized or len(self.models.members) > 1


def solve(learned: Learned, policy: Policy, rival: Rule | None = None) -> Solution:
    try:
        return with_diagnostics(find_rule(learned, policy, rival), learned, policy)
    except InfeasibleError as error:
        if learned.releases is None:
            raise
        message = with_opening(
            "This is judged from the noisy releases. They were made, so the fit's epsilon stays "
            "charged, and another fit costs as much and draws new noise. ",
            message_of(error),
        )
        raise InfeasibleError(message, error.conflict, error.nearest) from None


def find_rule(learned: Learned, policy: Policy, rival: Rule | None = None) -> Solution:
    rule = best_rule(learned.tuning, policy, rival)
    if learned.folds is None or holds_for_refit(learned, rule, policy):
        return Solution(rule, learned.refit)
    if policy.randomized is not False:
        return Solution(rule, learned.folds)
    # One fold's models, tuned on that fold's rows, are deterministic and need no transfer.
    first = learned.tuning.take(np.flatnonzero(learned.fold_of_row == 0))
    require_every_group(policy.by_group, first.source)
    members = (replace(learned.folds.members[0], weight=1.0),)
    return Solution(best_rule(first, policy, rival), replace(learned.folds, members=members))


def with_diagnostics(solution: Solution, learned: Learned, policy: Policy) -> Solution:
    """Add what to warn of if this solution is used."""
    rule, tuning = solution.rule, learned.tuning
    found = [*rule_diagnostics(rule, policy, tuning.source, solution.models.aware)]
    if len(solution.models.members) > 1 and learned.sample is not None:
        found += lot_diagnostics(mean_chances(rule, learned.sample), None)
    elif solution.randomized:
        found += lot_diagnostics(rule_chance(rule, tuning.probabilities), tuning.source.weights)
    return replace(solution, diagnostics=tuple(found))
