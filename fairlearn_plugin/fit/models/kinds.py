"""What can be told of a model from its class and settings: what it reads, and how much it learns.

Only the libraries' own classes are judged. A subclass or a foreign model could do anything.
"""

from typing import Any

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline

from ...preprocessing import TableEncoder

_LIBRARIES = ("sklearn", "lightgbm", "xgboost")
_LINEAR = {"LinearSVC", "LinearSVR", "LinearDiscriminantAnalysis"}
_UNSUPERVISED = (
    *("sklearn.preprocessing", "sklearn.impute", "sklearn.decomposition"),
    "sklearn.feature_extraction",
)
# A leaf that was chosen greedily fits the noise about as much as three coefficients do.
_COEFFICIENTS_PER_LEAF = 3


def split_pipeline(estimator: Any) -> tuple[list[Any], Any]:
    """The steps that prepare X, and the model that reads their output."""
    if not isinstance(estimator, Pipeline):
        return [], estimator
    *before, last = (step for _, step in estimator.steps)
    inner, model = split_pipeline(last)
    return [step for step in before if step is not None and step != "passthrough"] + inner, model


def _library(model: Any) -> str:
    return type(model).__module__.partition(".")[0]


def is_from_a_library(estimator: Any) -> bool:
    """Whether the estimator and all its parts are of classes that are known."""
    settings = estimator.get_params() if _library(estimator) in _LIBRARIES else {}
    parts = [estimator, *(part for part in settings.values() if hasattr(part, "fit"))]
    return all(_library(part) in _LIBRARIES or type(part) is TableEncoder for part in parts)


def reads_every_column(model: Any) -> bool:
    """Whether the model is one of scikit-learn's in which nothing can leave a column out."""
    if _library(model) != "sklearn":
        return False
    settings = model.get_params()
    parts = [model, *(part for part in settings.values() if hasattr(part, "fit"))]
    return settings.get("metric_params") is None and all(
        _library(part) == "sklearn" and not isinstance(part, Pipeline | SelectorMixin)
        for part in parts
    )


def is_linear(model: Any) -> bool:
    module, name = type(model).__module__, type(model).__name__
    is_named = module.startswith("sklearn.linear_model") or name in _LINEAR
    # RANSAC wraps a model of any kind.
    return is_named and _library(model) == "sklearn" and not hasattr(model, "estimator")


def is_booster(model: Any) -> bool:
    name = type(model).__name__
    is_named = "GradientBoosting" in name or name.startswith(("LGBM", "XGBClassifier", "XGBRegr"))
    starts_from_a_model = hasattr(getattr(model, "init", None), "fit")  # which may be of any kind
    return is_named and _library(model) in _LIBRARIES and not starts_from_a_model


def has_known_capacity(estimator: Any) -> bool:
    """LightGBM and XGBoost have aliases and modes that their attributes do not show."""
    model = split_pipeline(estimator)[1]
    return is_linear(model) or (is_booster(model) and _library(model) == "sklearn")


def capacity(fitted: Any) -> float:
    """About how many coefficients a fitted model has learned; infinite where that is not known.

    Steps that can learn from the labels, as a target encoder or a feature selector does, make it
    unknown too.
    """
    steps, model = split_pipeline(fitted)
    if not (has_known_capacity(model) and all(map(ignores_labels, steps))):
        return np.inf
    if is_linear(model):
        return float(model.n_features_in_)
    rounds = model.n_iter_ if hasattr(model, "n_iter_") else model.n_estimators_
    leaves = min(model.max_leaf_nodes or np.inf, 2.0 ** min(model.max_depth or 64, 64))
    return boosted_capacity(rounds, model.learning_rate, leaves)


def boosted_capacity(rounds: int, learning_rate: float, leaves: float) -> float:
    return float(_COEFFICIENTS_PER_LEAF * learning_rate * rounds * leaves)


def ignores_labels(step: Any) -> bool:
    """Whether a fitted step is known to have learned from X alone."""
    if step is None or isinstance(step, str):
        return True
    for name in ("steps", "transformers_", "transformer_list"):
        if _library(step) == "sklearn" and hasattr(step, name):
            return all(ignores_labels(part[1]) for part in getattr(step, name))
    if type(step) is TableEncoder:
        return not getattr(step, "target_means_", None)
    is_known = type(step).__module__.startswith(_UNSUPERVISED)
    return is_known and type(step).__name__ != "TargetEncoder"
