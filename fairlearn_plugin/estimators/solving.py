"""The third step of a fit: find the rule, and the models that it will predict with."""

from dataclasses import dataclass, replace

import numpy as np

from ..exceptions import InfeasibleError
from ..rules import solver
from ..rules.certification import Certificate
from ..rules.diagnostics import lot_concerns, require_every_group, rule_concerns
from ..rules.panels import Context
from ..rules.policy import Aim
from ..rules.probabilities import margins
from ..rules.rule import Rule
from ..state import stored
from .evidence import Evidence, has_large_ties
from .scorer import Scorer, mean_chance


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
    if evidence.folds is None or _carries_over(evidence, rule, aim):
        return Solution(rule, evidence.refit)
    if aim.randomized is not False:
        return Solution(rule, evidence.folds)
    # One fold's models, tuned on that fold's rows, are deterministic and need no transfer.
    first = evidence.tuning.take(np.flatnonzero(evidence.fold_of_row == 0))
    require_every_group(aim.by_group, first.layout, first.counts)
    members = (replace(evidence.folds.members[0], weight=1.0),)
    return Solution(solver.solve(first, aim, rival), replace(evidence.folds, members=members))


def _carries_over(evidence: Evidence, rule: Rule, aim: Aim) -> bool:
    """Whether a rule tuned on the fold models may be used with the refit.

    With smooth scores a small change of model moves few rows. With large ties near the boundary
    it can move a whole block, so the refit must show that it meets the constraints.

    A mixture may balance rules that lean hard on a group model, so that model must not change.
    """
    if rule.randomized:
        return evidence.refit_probabilities is None and _has_one_group_model(evidence)
    if evidence.refit_probabilities is None:
        return True
    score = rule.mean_score(evidence.tuning.probabilities)
    distance = margins(score)
    near = distance <= np.quantile(distance, 0.1)
    if not has_large_ties(score, evidence.fold_of_row, near):
        return True
    table = evidence.tuning.counts.table(rule.chance(evidence.refit_probabilities))
    context = Context(evidence.tuning.layout, evidence.tuning.counts, np.array(rule.plain_table))
    return aim.is_met(table, context)


def _has_one_group_model(evidence: Evidence) -> bool:
    """Whether every fold has the refit's group model, or there is none."""
    assert evidence.folds is not None
    groups = evidence.refit.members[0].groups
    return all(each.groups[y] is groups[y] for each in evidence.folds.members for y in groups)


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
