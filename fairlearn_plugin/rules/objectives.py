"""The objectives, each linear in the decisions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fairlearn.reductions import ErrorRate

from .arrays import Floats, check_number


@dataclass(frozen=True)
class Objective:
    """`base + scale * mean(decision * gain)`, where `gain = outcome_weight * y - cost`."""

    name: str
    cost: float
    scale: float
    base: float
    outcome_weight: float = 1.0

    def gain(self, outcome: Floats) -> Floats:
        return self.outcome_weight * outcome - self.cost


# Each row gives (cost, scale, base[, outcome_weight]) from the share of positive rows.
_OBJECTIVES: dict[str, Callable[[float], tuple[float, ...]]] = {
    "accuracy_score": lambda share: (0.5, 2, 1 - share),
    "balanced_accuracy_score": lambda share: (share, 0.5 / (share * (1 - share)), 0.5),
    "true_positive_rate": lambda share: (0, 1 / share, 0),
    "true_negative_rate": lambda share: (1, 1 / (1 - share), 1),
    "selection_rate": lambda share: (-1, 1, 0, 0),
}


def require_both_classes(positive_share: float) -> None:
    if not 0 < positive_share < 1:
        raise ValueError(
            "Only one class has any weight; pass y, scores and sample_weight that cover both."
        )


def read_objective(objective: Any, positive_share: float) -> Objective:
    require_both_classes(positive_share)
    if objective is None:  # as in ExponentiatedGradient
        objective = "accuracy_score"
    if isinstance(objective, ErrorRate):
        false_positive = check_number(objective.fp_cost, "objective's costs['fp']", 0)
        false_negative = check_number(objective.fn_cost, "objective's costs['fn']", 0)
        cost = false_positive / (false_positive + false_negative)
        # Costs are scaled to average 1, so that equal costs give accuracy.
        return Objective("cost_weighted_accuracy", cost, 2, 1 - 2 * (1 - cost) * positive_share)
    if isinstance(objective, str) and objective in _OBJECTIVES:
        return Objective(objective, *_OBJECTIVES[objective](positive_share))
    raise ValueError(
        f"objective must be one of {', '.join(_OBJECTIVES)}, or fairlearn's "
        f"ErrorRate(costs=...); got {objective!r}."
    )
