"""The objectives, each a function of the count table."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from fairlearn.reductions import ErrorRate

from ..counts.arrays import Floats, as_floats, check_length, check_number
from ..counts.groups import table_names
from ..counts.layout import By
from ..counts.probabilities import slopes
from ..counts.rates import METRICS, Rate
from ..storage.state import stored
from ..text.diagnostic import Diagnostic
from .constraints import Written, check_metric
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


@stored("worst group")
@dataclass(frozen=True, repr=False)
class WorstGroup(Written):
    """An objective that makes the worst-off group's metric as good as it can be.

    Among rules that tie on it, the most accurate is chosen.

    Parameters
    ----------
    metric : str
        Any metric of `Limit` but "precision". For a false positive or false negative rate, the
        worst is the highest.
    by : str, int or list, default=None
        The columns of `sensitive_features` that define the groups, by name or position. None is the
        combination of all of them.

    Examples
    --------
    >>> from fairlearn_plugin import WorstGroup
    >>> WorstGroup("accuracy", by="race")
    WorstGroup('accuracy', by='race')
    """

    __module__ = "fairlearn_plugin"

    metric: str
    _: KW_ONLY
    by: By = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_metric(self.metric, "WorstGroup", tuple(m for m in METRICS if m != "precision"))


@stored("profit")
@dataclass(frozen=True, repr=False)
class Profit(Written):
    """An objective that maximises the mean profit over all rows.

    A negative decision earns nothing and loses nothing.

    Parameters
    ----------
    gain : float or str
        What a positive decision earns on a positive row, such as a loan that is repaid. It is an
        amount from 0 or, for a classifier, the name of a column of X.
    loss : float or str
        What a positive decision loses on a negative row, as an amount from 0 or a column.

    Examples
    --------
    >>> from fairlearn_plugin import Profit
    >>> Profit(gain="interest", loss="amount")
    Profit(gain='interest', loss='amount')
    """

    __module__ = "fairlearn_plugin"

    gain: float | str
    loss: float | str

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in vars(self).items():
            if not isinstance(value, str):
                _check_amount(value, name)
        if self.gain == self.loss == 0:
            raise ValueError("Profit's gain and loss are both 0; make one of them positive.")

    def __repr__(self) -> str:
        return f"Profit(gain={self.gain!r}, loss={self.loss!r})"

    @property
    def _is_by_row(self) -> bool:
        """Whether an amount comes from a column."""
        return isinstance(self.gain, str) or isinstance(self.loss, str)

    def _stakes_in(self, X: Any, n_rows: int) -> Floats:
        """Each row's gain and loss, from the columns of X."""
        columns = {name: value for name, value in vars(self).items() if isinstance(value, str)}
        for name, column in columns.items():
            if column not in table_names(X):
                raise ValueError(
                    f"Profit's {name} is {column!r}, and X has no such column; pass X as a data "
                    "frame that has it."
                )
        return self._stakes(n_rows, **{name: X[column] for name, column in columns.items()})

    def _stakes(self, n_rows: int, gain: Any = None, loss: Any = None) -> Floats:
        """Each row's gain and loss, checked."""
        stakes = []
        for name, stated, given in (("gain", self.gain, gain), ("loss", self.loss, loss)):
            if given is None and isinstance(stated, str):
                raise ValueError(f"This rule needs each row's {name}: pass {name}=X[{stated!r}].")
            title = f"Profit's {name} {stated!r}"
            values = as_floats(stated if given is None else given, title)
            if values.ndim > 1 or not (np.isfinite(values) & (values >= 0)).all():
                raise ValueError(
                    f"{title} must be one column of amounts from 0, with none missing; fill in "
                    "the gaps, and give a loss as a positive amount."
                )
            check_length(len(values) if values.ndim else n_rows, title, n_rows)
            stakes.append(np.broadcast_to(values, n_rows))
        return np.column_stack(stakes)


def _check_amount(value: Any, name: str) -> None:
    if np.ndim(value):
        raise ValueError(
            f"Profit's {name} must be a number or the name of a column of X; put these values in X."
        )
    check_number(value, f"Profit's {name}", 0)


def _ratio(top: Any, bottom: Any) -> Any:
    """0 where it is undefined, as in scikit-learn."""
    return np.where(bottom > 1e-7, top / np.maximum(bottom, 1e-7), 0.0)


# Each is a function of the shares of rows that are true positives, selected, and positive. None
# is higher between two rules than at both, so each is best at the best rule for some cost.
CURVES: dict[str, Callable[[Any, Any, float], Any]] = {
    "f1_score": lambda hits, selected, positive: _ratio(2 * hits, selected + positive),
    "matthews_corrcoef": lambda hits, selected, positive: _ratio(
        hits - selected * positive,
        np.sqrt(np.maximum(selected * (1 - selected), 0) * positive * (1 - positive)),
    ),
    "precision": lambda hits, selected, positive: _ratio(hits, selected),
}


def check_objective(objective: Any) -> None:
    names = [*LINEAR, *CURVES]
    if isinstance(objective, ErrorRate):
        read_objective(objective)
    elif not isinstance(objective, WorstGroup | Profit | None) and not (
        isinstance(objective, str) and objective in names
    ):
        name = getattr(objective, "__name__", None)
        raise ValueError(
            Diagnostic(
                "unknown objective",
                "objective must be one of {names}; got {found}.",
                "It may also be a WorstGroup, a Profit or fairlearn's ErrorRate(costs=...).",
                {
                    "names": ", ".join(names),
                    "found": f"the function {name}; pass its name, {name!r}"
                    if name in names
                    else repr(objective),
                },
            )
        )


def needs_positive(objective: Any) -> bool:
    """Whether the objective would change if the other label were the positive one."""
    if isinstance(objective, WorstGroup):
        return objective.metric != "accuracy"
    if isinstance(objective, ErrorRate):
        return bool(objective.fp_cost != objective.fn_cost)
    return objective not in (*MANY_CLASS_OBJECTIVES, "matthews_corrcoef")


def objective_sign(objective: Any) -> int:
    """1 if higher is better. The worst group's false rate is the one that is better low."""
    return Rate(objective.metric).sign if isinstance(objective, WorstGroup) else 1
