"""fairlearn's mitigators, set to aim at the same gap as the plug-in."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import ExponentiatedGradient, GridSearch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metaestimators import available_if

from ..estimators.learners import fit_copy, weight_parameter
from ..estimators.rows import Rows, take_rows
from ..metrics.decisions import expected_decisions
from ..rules.arrays import Floats, Ints
from ..rules.criteria import CRITERIA, Criterion
from ..rules.tally import CountedTally
from .figures import held_out_figures
from .task import Task

_GRID_SIZE, _GRID_DIMENSIONS = 31, 10
# Under a difference bound, a rate and its complement have the same gap.
_SAME_GAP = {
    "equal_opportunity": "true_positive_rate_parity",
    "false_negative_rate_parity": "true_positive_rate_parity",
    "true_negative_rate_parity": "false_positive_rate_parity",
}


@dataclass(frozen=True)
class _Shared:
    X: Any

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class ByRowNumber(ClassifierMixin, BaseEstimator):
    """Stands for `estimator` on row numbers, since fairlearn refuses some kinds of X."""

    def __init__(self, estimator: Any, table: _Shared) -> None:
        self.estimator, self.table = estimator, table

    def _rows(self, numbers: Any) -> Any:
        return take_rows(self.table.X, np.asarray(numbers, dtype=int).ravel())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        weights = None if sample_weight is None else np.asarray(sample_weight)
        self.estimator_ = fit_copy(self.estimator, self._rows(X), np.asarray(y), weights)
        self.classes_ = np.arange(2)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.estimator_.predict(self._rows(X))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> Floats:
        return self.estimator_.predict_proba(self._rows(X))

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> Floats:
        return self.estimator_.decision_function(self._rows(X))


def matched_bound(criterion: Criterion, rows: Rows, n_groups: int, tol: float) -> float:
    """A Moment's bound, against the overall rate, that keeps the gap between groups within `tol`.

    For two groups and one event the match is exact.
    """
    if n_groups > 2:
        return tol / 2
    mass = CountedTally(criterion, rows.cells, 2, rows.positive).mass.reshape(-1, 2)
    return float(tol * (mass.max(axis=1) / mass.sum(axis=1)).min())


def matched_moment(criterion: Criterion, rows: Rows, n_groups: int, tol: float) -> Any:
    moment: Any = CRITERIA[_SAME_GAP.get(criterion.name, criterion.name)].moment
    return moment(difference_bound=matched_bound(criterion, rows, n_groups, tol))


def _reweightable(task: Task) -> ByRowNumber:
    if isinstance(task.estimator, FrozenEstimator) or not weight_parameter(task.estimator):
        raise ValueError("A reduction retrains with sample_weight, which this estimator cannot do.")
    return ByRowNumber(task.estimator, _Shared(task.rows.X))


def _predictor(task: Task, model: Any) -> Any:
    def predict(test: Ints) -> Floats:
        y, groups = task.rows.labels[test], task.rows.cells[test]
        return expected_decisions(model, test[:, None], y, groups)[1]

    return predict


def threshold_optimizer(task: Task, train: Ints) -> tuple[Any, str]:
    name = _SAME_GAP.get(task.criterion.name, task.criterion.name)
    if name == "error_rate_parity":
        raise ValueError("ThresholdOptimizer cannot express error-rate parity.")
    tol = None if name == "equalized_odds" else task.tol or None
    estimator = ByRowNumber(task.estimator, _Shared(task.rows.X))
    model = ThresholdOptimizer(estimator=estimator, constraints=name, tol=tol)
    model.fit(train[:, None], task.rows.labels[train], sensitive_features=task.rows.cells[train])
    exact = "exact parity" + (", its only setting" if name == "equalized_odds" else "")
    return _predictor(task, model), f"tol={tol:g}" if tol else exact


def exponentiated_gradient(task: Task, train: Ints) -> tuple[Any, str]:
    rows, n_groups = task.rows.take(train), len(task.groups.labels)
    moment = matched_moment(task.criterion, rows, n_groups, task.tol)
    setting = f"difference_bound={moment.eps:.3g}" + (" (no exact match)" if n_groups > 2 else "")
    model = ExponentiatedGradient(_reweightable(task), moment)
    model.fit(train[:, None], rows.labels, sensitive_features=rows.cells)
    return _predictor(task, model), setting


def grid_search(task: Task, train: Ints) -> tuple[Any, str]:
    """GridSearch takes no bound, so pick its most accurate model within `tol`, or the nearest."""
    rows, n_groups = task.rows.take(train), len(task.groups.labels)
    if (n_groups - 1) * len(task.criterion.rates) > _GRID_DIMENSIONS:
        raise ValueError(
            f"GridSearch's grid grows exponentially, and {n_groups} groups are too many."
        )
    moment = matched_moment(task.criterion, rows, n_groups, task.tol)
    search = GridSearch(_reweightable(task), moment, grid_size=_GRID_SIZE, grid_limit=0.75)
    search.fit(train[:, None], rows.labels, sensitive_features=rows.cells)

    def rank(model: Any) -> tuple[float, float]:
        decisions = model.predict(train[:, None])
        figures = held_out_figures(task.criterion, rows.positive, decisions, rows.cells)
        return max(figures["gap"], task.tol), -figures["accuracy"]

    best = min(search.predictors_, key=rank)
    return lambda test: best.predict(test[:, None]), f"best of {_GRID_SIZE} for tol={task.tol:g}"
