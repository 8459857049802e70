"""The cost-sensitive risk, and the fairness-aware risk of the paper's Problem 2.1."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..counts.arrays import (
    Bools,
    Floats,
    check_length,
    check_number,
    check_probabilities,
    in_one_row_order,
)
from ..counts.groups import MISSING, read_groups
from ..counts.labels import find_positive, label_column, match_labels
from ..counts.rates import SELECTION, TRUE_POSITIVE
from ..metrics.decisions import two_classes
from ..policy.criteria import Criterion, read_criterion
from ..storage.state import PlainState


@dataclass(frozen=True)
class Cells(PlainState):
    """How a classifier decides each group and label, as `Population.cells` returns it.

    Parameters
    ----------
    mass : ndarray of shape (2, 2)
        The share of all rows that is in each (group, label).
    selected : ndarray of shape (2, 2)
        The share of all rows that is there and is decided 1.

    Examples
    --------
    >>> from fairlearn_plugin.theory import Population
    >>> population = Population()
    >>> population.cells(population.bayes_rule(trade_off=0.2)).selected.shape
    (2, 2)
    """

    __module__ = "fairlearn_plugin.theory"

    mass: Floats
    selected: Floats

    def _rates(self, criterion: Criterion) -> Floats:
        """The work of `Population.rates`."""
        return np.array(
            [
                (self.mass @ rate.base + self.selected @ rate.slope) / (self.mass @ rate.event)
                for rate in criterion.rates
            ]
        )

    def _risk(
        self, criterion: Criterion, cost: float, group_cost: float, trade_off: float
    ) -> float:
        """The fairness-aware risk, for `Population.regret`."""
        event = criterion.rates[0].event
        outcome_risk = _weigh_errors(self.mass.sum(axis=0), self.selected.sum(axis=0), cost)
        group_risk = _weigh_errors(self.mass @ event, self.selected @ event, group_cost)
        return outcome_risk - trade_off * group_risk


def _weigh_errors(mass: Floats, selected: Floats, cost: float) -> float:
    """Both arrays are indexed by the binary target that the decisions are judged against."""
    return float((cost * selected[0] + (1 - cost) * (mass[1] - selected[1])) / mass.sum())


def read_paper_criterion(constraints: Any) -> Criterion:
    """One of the two criteria for which the paper defines a risk."""
    criterion = read_criterion(constraints)
    if criterion.rates not in ((SELECTION,), (TRUE_POSITIVE,)):
        raise ValueError(
            f"The fairness-aware risk is not defined for {criterion.name}; pass "
            "constraints='demographic_parity' or 'equal_opportunity'."
        )
    return criterion


def check_costs(cost: Any, group_cost: Any, trade_off: Any) -> tuple[float, float, float]:
    return (
        check_number(cost, "cost", 0, 1),
        check_number(group_cost, "group_cost", 0, 1),
        check_number(trade_off, "trade_off"),
    )


@in_one_row_order
def cost_sensitive_risk(y_true: Any, y_pred: Any, *, cost: float, pos_label: Any = None) -> float:
    """Give the mean cost of the mistakes, when the two kinds cost different amounts.

    It is c(1 − π)·FPR + (1 − c)π·FNR, where π is the share of positive rows, and FPR and FNR are
    the false positive and false negative rates.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        The outcomes, in two labels of any type.
    y_pred : array-like of shape (n,)
        Decisions in those labels, or each row's chance of the positive decision.
    cost : float
        c, the cost of a false positive, from 0 to 1. A false negative costs 1 − c.
    pos_label : label, default=None
        The positive label. None is the one that custom names, as of 1 and 0.

    Returns
    -------
    float
        The risk. Lower is better.

    Examples
    --------
    >>> from fairlearn_plugin.theory import cost_sensitive_risk
    >>> cost_sensitive_risk([0, 0, 1, 1], [1, 0, 1, 1], cost=0.2)
    0.05
    """
    cost = check_number(cost, "cost", 0, 1)
    positive, chance = _read_decisions(y_true, y_pred, pos_label)
    return _weigh_errors(_count(positive, None, 2), _count(positive, chance, 2), cost)


@in_one_row_order
def fairness_aware_risk(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    constraints: Any,
    cost: float,
    group_cost: float | None,
    trade_off: float,
    pos_label: Any = None,
) -> float:
    """Give the risk on the labels, minus λ times the risk of reading the group from decisions.

    Both are cost-sensitive risks. This is what a plug-in classifier with a `trade_off` minimises
    (the paper's Problem 2.1).

    Parameters
    ----------
    y_true : array-like of shape (n,)
        The outcomes, in two labels of any type.
    y_pred : array-like of shape (n,)
        Decisions in those labels, or each row's chance of the positive decision.
    sensitive_features : array-like of shape (n,)
        Two groups. The later in sorted order is the paper's positive group.
    constraints : {"demographic_parity", "equal_opportunity"}
        Whether the second risk is taken over all rows, or over the positive rows.
    cost : float
        c, the cost of a false positive, from 0 to 1. A false negative costs 1 − c.
    group_cost : float or None
        c̄, the cost in the second risk. None is the later group's share of those rows.
    trade_off : float
        λ, the weight of the group's risk against the label's. It may have either sign.
    pos_label : label, default=None
        The positive label. None is the one that custom names, as of 1 and 0.

    Returns
    -------
    float
        The risk. Lower is better.

    Examples
    --------
    >>> from fairlearn_plugin.theory import fairness_aware_risk
    >>> fairness_aware_risk(
    ...     [0, 0, 1, 1], [1, 0, 1, 1], sensitive_features=["a", "b", "a", "b"],
    ...     constraints="equal_opportunity", cost=0.5, group_cost=0.5, trade_off=1.0,
    ... )
    -0.125
    """
    criterion = read_paper_criterion(constraints)
    positive, chance = _read_decisions(y_true, y_pred, pos_label)
    codes = 2 * _read_two_groups(sensitive_features, len(positive)) + positive
    cells = Cells(_count(codes, None, 4).reshape(2, 2), _count(codes, chance, 4).reshape(2, 2))
    in_event = cells.mass @ criterion.rates[0].event
    if not in_event.any():
        raise ValueError(f"y_true has no positive row, and {criterion.name} needs some; add them.")
    group_cost = in_event[1] / in_event.sum() if group_cost is None else group_cost
    return cells._risk(criterion, *check_costs(cost, group_cost, trade_off))


def _count(codes: np.ndarray, weights: Floats | None, size: int) -> Floats:
    return np.bincount(codes, weights, size) / len(codes)


def _read_decisions(y_true: Any, y_pred: Any, pos_label: Any) -> tuple[Bools, Floats]:
    truth, decided = label_column(y_true, "y_true"), label_column(y_pred, "y_pred")
    check_length(len(decided), "y_pred", len(truth))
    classes = two_classes(truth, "y_true")
    index = find_positive(classes, pos_label)
    if decided.dtype.kind == "f" and not set(np.unique(decided)) <= set(classes.tolist()):
        chance = check_probabilities(decided, "y_pred")
    else:
        chance = match_labels(decided, classes, index, "y_pred").astype(float)
    return match_labels(truth, classes, index, "y_true") == 1, chance


def _read_two_groups(sensitive_features: Any, n_rows: int) -> np.ndarray:
    groups = read_groups(sensitive_features, "sensitive_features", n_rows)
    if len(groups.labels) > 2:
        raise ValueError(
            f"sensitive_features has {len(groups.labels)} groups and the fairness-aware risk "
            "covers two; merge groups, or pass the rows of two."
        )
    if (groups.codes == MISSING).any():
        raise ValueError("sensitive_features has missing values; drop those rows.")
    return groups.codes
