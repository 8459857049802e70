"""OxonFair and error-parity, from the extra `benchmark`.

Both want scores on rows that the model did not train on. They get the plug-in's own recipe,
three folds and a refit, so that neither loses rows to a validation set.
"""

import importlib
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import normalize

from ..counts.arrays import Floats, Ints
from ..evaluation.comparisons.methods import Method, Predict
from ..evaluation.comparisons.task import Task
from ..features.containers import take_rows

# OxonFair tries 30 thresholds for each inferred group in every combination, so a fifth group
# takes minutes. The smallest groups share one; the bound still covers each true group.
_INFERRED_GROUPS = 4


def import_peer(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise ModuleNotFoundError(f"{name} is not installed; see docs/benchmarks.md.") from None


def out_of_fold(task: Task, train: Ints, target: np.ndarray) -> tuple[Floats, Any]:
    """Out-of-fold probabilities for the training rows, and a function for any other rows."""
    X, folds = take_rows(task.rows.X, train), KFold(3, shuffle=True, random_state=0)
    held_out = cross_val_predict(task.estimator, X, target[train], cv=folds, method="predict_proba")
    refit = clone(task.estimator).fit(X, target[train])
    return held_out, lambda rows: refit.predict_proba(take_rows(task.rows.X, rows))


def _oxonfair(task: Task, train: Ints) -> tuple[Predict, str]:
    oxonfair = import_peer("oxonfair")
    metrics = oxonfair.group_metrics
    constraint = {
        "demographic_parity": metrics.pos_pred_rate.max_diff,
        "equal_opportunity": metrics.recall.max_diff,
        "equalized_odds": metrics.equalized_odds_max,
    }[task.criterion.name]
    outcome, new_outcome = out_of_fold(task, train, task.rows.labels)
    size_rank = np.argsort(np.argsort(-np.bincount(task.rows.cells[train])))
    inferred = np.minimum(size_rank, _INFERRED_GROUPS - 1)[task.rows.cells]
    groups, new_groups = out_of_fold(task, train, inferred)
    rows = oxonfair.DataDict(
        task.rows.labels[train], np.c_[outcome, groups], task.rows.cells[train]
    )
    # The hybrid search refines on the soft group scores, and is too slow beyond two groups.
    search = "hybrid" if groups.shape[1] == 2 else True
    # The fast search fails unless every group is some row's likeliest, so level the priors.
    priors = 1 if search == "hybrid" else groups.mean(axis=0)
    model = oxonfair.FairPredictor(
        lambda table: table[:, :2].copy(),
        rows,
        inferred_groups=lambda table: normalize(table[:, 2:] / priors, norm="l1"),
        use_fast=search,
        **({} if search == "hybrid" else {"threshold": 0}),
    )
    model.fit(metrics.accuracy, constraint, task.tol)

    def predict(test: Ints) -> Floats:
        return np.asarray(model.predict({"data": np.c_[new_outcome(test), new_groups(test)]}))

    return predict, f"{groups.shape[1]} inferred groups, use_fast={search}"


def _error_parity(task: Task, train: Ints) -> tuple[Predict, str]:
    optimizer = import_peer("error_parity").RelaxedThresholdOptimizer
    name = task.criterion.name.replace("equal_opportunity", "true_positive_rate_parity")
    outcome, new_outcome = out_of_fold(task, train, task.rows.labels)
    model = optimizer(predictor=lambda table: table[:, 1], constraint=name, tolerance=task.tol)
    model.fit(outcome, task.rows.labels[train], group=task.rows.cells[train])

    def predict(test: Ints) -> Floats:
        # It gives only drawn decisions, so average some to approach the expected ones.
        scores, groups = new_outcome(test), task.rows.cells[test]
        return np.mean([model.predict(scores, group=groups) for _ in range(20)], axis=0)

    return predict, f"tolerance={task.tol:g}"


OUTSIDE_PEERS = {"oxonfair": Method(_oxonfair), "error-parity": Method(_error_parity, True)}
