"""Stand-ins that take row numbers as X, and look up what a model needs of those rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from ...counts.arrays import Floats, Ints
from ...features.containers import take_rows
from ...fit.models.learners import fit_copy
from .task import Task


@dataclass(frozen=True)
class Shared:
    """So that cloning a stand-in copies no rows."""

    task: Task

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def row_numbers(X: Any) -> Ints:
    return np.asarray(X)[:, 0].astype(int)


class ByRowNumber(ClassifierMixin, BaseEstimator):
    """Stands for `estimator` on row numbers, since fairlearn refuses some kinds of X."""

    def __init__(self, estimator: Any, shared: Shared) -> None:
        self.estimator, self.shared = estimator, shared

    def _rows(self, X: Any) -> Any:
        return take_rows(self.shared.task.rows.X, row_numbers(X))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        weights = None if sample_weight is None else np.asarray(sample_weight)
        self.estimator_ = fit_copy(self.estimator, self._rows(X), np.asarray(y), weights)
        self.classes_ = np.union1d([0, 1], np.asarray(y, dtype=int))
        return self

    def _call(self, method: str, X: Any) -> Any:
        return getattr(self.estimator_, method)(self._rows(X))

    def predict(self, X: Any) -> np.ndarray:
        return self._call("predict", X)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> Floats:
        return self._call("predict_proba", X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> Floats:
        return self._call("decision_function", X)
