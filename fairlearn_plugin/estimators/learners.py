"""Copy and fit the user's estimators without changing them."""

from typing import Any

from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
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


def copy_for_groups(estimator: Any) -> Any:
    """An unfitted copy that can learn the groups, or None where none can be made."""
    try:
        copy = _thawed(estimator)
        # Class weights are meant for the outcome's labels, and would bias the probabilities.
        weights = [name for name in copy.get_params() if name.split("__")[-1] == "class_weight"]
        return copy.set_params(**dict.fromkeys(weights)) if hasattr(copy, "fit") else None
    except (TypeError, RuntimeError, AttributeError):
        return None


def _thawed(estimator: Any) -> Any:
    """A frozen model's clone is itself, and would predict the outcome: unwrap it at any depth."""
    while isinstance(estimator, FrozenEstimator):
        estimator = estimator.estimator
    copy = clone(estimator)
    for name, part in copy.get_params().items():
        if isinstance(part, FrozenEstimator) and hasattr(part, "predict"):
            copy.set_params(**{name: _thawed(part)})
    return copy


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
    if weights is not None and name:
        params["sample_weight" if routed and not weight_name else name] = weights
    with config_context(enable_metadata_routing=routed):
        copy.fit(X, target, **params)
    return copy


def weight_parameter(estimator: Any) -> str | None:
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        inner = weight_parameter(last)
        return inner and f"{step}__{inner}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    is_search = hasattr(estimator, "refit") and hasattr(estimator, "estimator")
    return weight_parameter(estimator.estimator) if is_search else None
