"""The objectives, each a function of the count table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from fairlearn.reductions import ErrorRate

from ..counts.arrays import Floats, check_number
from ..counts.probabilities import slopes
from ..storage.state import stored
from .criteria import require_own_meaning


@stored("objective")
@dataclass(frozen=True, eq=False)
class Objective:
    """The mean over rows of `worth[label, decision]`. `unit` sets the scale where that cannot."""

    name: str
    worth: Floats
    unit: float | None = None

    def of(self, table: Floats) -> float:
        return float((table * self.worth).sum() / table.sum())

    @property
    def scale(self) -> float:
        """The worth of a unit of the rule's score, in which the outcome has a weight of 1."""
        outcome_weight, _ = score_terms(self.worth)
        return self.unit or float(np.mean(outcome_weight)) or 1.0

    @property
    def precision(self) -> float:
        """A tolerance of 1 on the objective, in score. A profit's scales with the stakes."""
        return 1.0 if self.name == "profit" else 1 / self.scale

    @property
    def terms(self) -> Floats:
        """The outcome's weight and the cost in the score of the unconstrained rule."""
        return score_terms(self.worth) / self.scale

    def gain(self, outcome: Floats) -> Floats:
        """That score."""
        outcome_weight, cost = self.terms
        return outcome_weight * outcome - cost


def score_terms(worth: Floats) -> Floats:
    """(a, b) such that a decision adds `a * P(its label | x) - b` to the expected worth."""
    added = slopes(worth)
    if len(worth) == 2:
        return np.array([added[1, 0] - added[0, 0], -added[0, 0]])
    if_wrong = np.roll(added, -1, axis=0).diagonal()
    return np.array([added.diagonal() - if_wrong, -if_wrong])


# Each gives worth[label, decision] from the labels' shares.
LINEAR: dict[str, Callable[[Floats], Floats]] = {
    "accuracy_score": lambda shares: np.eye(len(shares)),
    "balanced_accuracy_score": lambda shares: np.diag(1 / shares) / len(shares),
    "true_positive_rate": lambda shares: np.diag([0, 1 / shares[1]]),
    "true_negative_rate": lambda shares: np.diag([1 / shares[0], 0]),
    "selection_rate": lambda shares: np.array([[0.0, 1], [0, 1]]),
}
MANY_CLASS_OBJECTIVES = (None, "accuracy_score", "balanced_accuracy_score")


def require_every_label(label_shares: Floats) -> None:
    if not (label_shares > 0).all():
        fault = (
            "Only one class has any"
            if len(label_shares) == 2
            else f"Class number {label_shares.argmin()} in sorted order has no"
        )
        raise ValueError(
            f"{fault} weight; pass y, scores and sample_weight that cover every class."
        )


def read_objective(objective: Any, label_shares: Any = (0.5, 0.5)) -> Objective:
    label_shares = np.asarray(label_shares, dtype=float)
    require_every_label(label_shares)
    if objective is None:  # as in ExponentiatedGradient
        objective = "accuracy_score"
    if isinstance(objective, ErrorRate):
        require_own_meaning(objective, ErrorRate)
        false_positive = check_number(objective.fp_cost, "objective's costs['fp']", 0)
        false_negative = check_number(objective.fn_cost, "objective's costs['fn']", 0)
        # Costs are scaled to average 1, so that equal costs give accuracy.
        costs = np.array([[0, false_positive], [false_negative, 0]])
        return Objective("cost_weighted_accuracy", 1 - 2 * costs / costs.sum())
    if isinstance(objective, str) and objective in LINEAR:
        return Objective(objective, LINEAR[objective](label_shares))
    raise ValueError(
        f"objective must be one of {', '.join(LINEAR)}, or fairlearn's "
        f"ErrorRate(costs=...); got {objective!r}."
    )
