"""The default metrics. They take weights, and chances as well as 0/1 decisions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..counts.arrays import Floats
from ..counts.rates import Rate


def _mean(values: Any, event: Any, sample_weight: Any) -> float:
    """NaN for an event with no rows, which fairlearn then leaves out of its differences."""
    weights = np.broadcast_to(event, np.shape(values)).astype(float)
    if sample_weight is not None:
        weights = weights * np.asarray(sample_weight)
    return float(np.average(values, weights=weights)) if weights.any() else np.nan


def selection_rate(y_true: Floats, y_pred: Floats, sample_weight: Any = None) -> float:
    return _mean(y_pred, True, sample_weight)


def true_positive_rate(y_true: Floats, y_pred: Floats, sample_weight: Any = None) -> float:
    return _mean(y_pred, y_true == 1, sample_weight)


def false_positive_rate(y_true: Floats, y_pred: Floats, sample_weight: Any = None) -> float:
    return _mean(y_pred, y_true == 0, sample_weight)


def accuracy(y_true: Floats, y_pred: Floats, sample_weight: Any = None) -> float:
    return _mean(1 - np.abs(y_true - y_pred), True, sample_weight)


def count(y_true: Floats, y_pred: Floats, sample_weight: Any = None) -> float:
    return float(len(y_true) if sample_weight is None else np.sum(sample_weight))


DEFAULT_METRICS: dict[str, Callable[..., float]] = {
    metric.__name__: metric
    for metric in (selection_rate, true_positive_rate, false_positive_rate, accuracy, count)
}


def default_metrics(labels: Sequence[Any], has_outcomes: bool = True) -> dict[str, Any]:
    """For more than two `labels`, the metrics take codes, and no chances."""
    if len(labels) == 2:
        names = list(DEFAULT_METRICS) if has_outcomes else ["selection_rate", "count"]
        return {name: DEFAULT_METRICS[name] for name in names}
    names = ["selection_rate", *(["true_positive_rate", "accuracy"] if has_outcomes else [])]
    rates = [Rate(name, at, len(labels)) for name in names for at in range(len(labels))]
    return {rate.title(labels): partial(_of_codes, rate) for rate in rates} | {"count": count}


def _of_codes(rate: Rate, y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
    counted, among = (term[np.asarray(y_true, int), np.asarray(y_pred, int)] for term in rate.terms)
    return _mean(counted, among, sample_weight)
