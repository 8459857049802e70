"""Copy and fit the user's estimators without changing them."""

from inspect import signature
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import has_fit_parameter

from ..rules.arrays import Floats


def tags_of(estimator: Any) -> Tags | None:
    """None for a model that follows scikit-learn's methods but not its tags."""
    try:
        return get_tags(estimator)
    except (AttributeError, TypeError):
        return None


def is_regressor(estimator: Any) -> bool:
    tags = tags_of(estimator)
    return tags is not None and tags.estimator_type == "regressor"


def fit_copy(
    estimator: Any,
    X: Any,
    target: Any,
    weights: Floats | None,
    weight_name: str | None = None,
    fit_params: dict[str, Any] | None = None,
) -> Any:
    """Fit a clone, with the weights if it takes any."""
    copy, params = clone(estimator, safe=False), dict(fit_params or {})
    # Our own keywords use step names, so routing stays on only for the caller's routed ones.
    routed = get_config()["enable_metadata_routing"] and any("__" not in key for key in params)
    name = weight_name or weight_parameter(copy)
    if weights is None and name and name not in params and _needs_weights(copy, name):
        weights = np.ones(len(target))
    if weights is not None and name:
        params["sample_weight" if routed and not weight_name else name] = weights
    with config_context(enable_metadata_routing=routed):
        copy.fit(X, target, **params)
    return copy


def _needs_weights(estimator: Any, name: str) -> bool:
    """fairlearn's reductions always pass weights, so a learner written for them may insist."""
    if isinstance(estimator, Pipeline):
        return _needs_weights(estimator.steps[-1][1], name.partition("__")[2])
    if _is_search(estimator):
        return _needs_weights(estimator.estimator, name)
    parameters = signature(estimator.fit).parameters
    if name in parameters:
        return parameters[name].default is parameters[name].empty
    return hides_keywords(estimator)


def hides_keywords(estimator: Any) -> bool:
    """Whether `fit` takes **kwargs for itself, unlike a meta-estimator, which passes them on."""
    is_library = type(estimator).__module__.startswith("sklearn.")
    if is_library or isinstance(estimator, Pipeline) or not hasattr(estimator, "fit"):
        return False
    return any(
        each.kind is each.VAR_KEYWORD for each in signature(estimator.fit).parameters.values()
    )


def _is_search(estimator: Any) -> bool:
    return hasattr(estimator, "refit") and hasattr(estimator, "estimator")


def weight_parameter(estimator: Any) -> str | None:
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        inner = weight_parameter(last)
        return inner and f"{step}__{inner}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    return weight_parameter(estimator.estimator) if _is_search(estimator) else None
