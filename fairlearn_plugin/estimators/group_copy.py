"""A copy of the outcome model that can learn the groups, with nothing that was meant for y."""

from typing import Any

from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.tree import DecisionTreeClassifier

from .routing import requested_names

# Settings go by name, as scikit-learn, LightGBM (with its aliases), XGBoost and CatBoost spell
# them, so that none of those libraries need be imported.
_CLASS_BALANCE = {
    *("class_weight", "class_weights", "auto_class_weights", "scale_pos_weight", "pos_weight"),
    *("is_unbalance", "unbalance", "unbalanced_sets", "priors", "class_prior", "fit_prior"),
    *("pos_bagging_fraction", "neg_bagging_fraction", "pos_subsample", "neg_subsample"),
    "base_score",
}
_SHAPE = {
    *("monotonic_cst", "monotone_constraints", "monotone_constraint", "mc", "positive"),
    *("interaction_cst", "interaction_constraints"),
}
_LOSS = {
    *("objective", "objective_type", "application", "loss_function", "num_class", "num_classes"),
    *("classes_count", "class_names", "target_type", "pos_label"),
    *("eval_metric", "custom_metric", "custom_loss", "scoring", "refit"),
}
_FOR_THE_OUTCOME = _CLASS_BALANCE | _SHAPE | _LOSS
# These apply to boosters alone: elsewhere `metric`, for one, is a distance.
_STOPPING = {
    *("early_stopping", "early_stopping_round", "early_stopping_rounds", "n_iter_no_change"),
    *("od_type", "od_wait", "od_pval", "use_best_model", "callbacks"),
}
_MONITORING = {"metric", "metrics", "metric_types"}
_ROUNDS = {"n_estimators", "max_iter", "iterations", "num_iterations", "num_boost_round"}
_USUAL_ROUNDS = 100
_GRIDS = ("param_grid", "param_distributions")
_WRAPPERS = (FrozenEstimator, FixedThresholdClassifier, TunedThresholdClassifierCV)


def copy_for_groups(estimator: Any) -> Any:
    """An unfitted copy that can learn the groups, or None where none can be made."""
    try:
        copy = _neutral(estimator)
        # An ensemble that resamples its own rows cannot be told to stop.
        resamples = any(name.endswith("sampling_strategy") for name in copy.get_params())
    except (TypeError, ValueError, RuntimeError, AttributeError):
        return None
    return copy if hasattr(copy, "fit") and not resamples else None


def _neutral(part: Any) -> Any:
    """A model, a pipeline's steps or any other setting, with each model inside it made neutral."""
    if type(part) in (list, tuple):
        return type(part)(_neutral(each) for each in part)
    if isinstance(part, type) or not hasattr(part, "get_params"):
        return part
    if isinstance(part, _WRAPPERS):
        # A frozen transformer stays as it is; a frozen model would go on predicting the outcome.
        return _neutral(part.estimator) if hasattr(part, "predict") else part
    if hasattr(part, "fit_resample") and not hasattr(part, "steps"):
        return "passthrough"
    if isinstance(part, DecisionTreeClassifier):
        # One tree's few distinct probabilities would move rows only in blocks too large for any
        # deterministic rule to meet a bound. A forest reads the same X, and splits those ties.
        return RandomForestClassifier(30, min_samples_leaf=20, random_state=0)
    return _neutral_model(clone(part))


def _neutral_model(model: Any) -> Any:
    settings = model.get_params(deep=False)
    dropped = _meant_for_the_outcome(settings)
    kept = {name: _neutral(value) for name, value in settings.items() if name not in dropped}
    for name in kept.keys() & _GRIDS:
        kept[name] = _neutral_grid(kept[name], kept["estimator"])
        if not kept[name]:
            return kept["estimator"]
        if "scoring" in dropped and hasattr(model, "predict_proba"):
            kept["scoring"] = "neg_log_loss"
    if "class_weight" in dropped:
        kept["class_weight"] = None
    # Building it anew restores the defaults, even of settings that were passed as **kwargs.
    if dropped:
        return type(model)(**kept)
    return model.set_params(
        **{name: kept[name] for name in kept if kept[name] is not settings[name]}
    )


def _meant_for_the_outcome(settings: dict[str, Any]) -> set[str]:
    given = {name for name, value in settings.items() if value is not None}
    names = set(_FOR_THE_OUTCOME)
    if requested_names(settings.get("cv"), "split"):
        names.add("cv")
    if _is_booster(settings):
        names |= _MONITORING | _stopping_settings(settings)
    return names & given


def _is_booster(settings: dict[str, Any]) -> bool:
    """A network or a linear model may have `max_iter` too, but it has no trees."""
    rounds = _ROUNDS & settings.keys()
    return bool(rounds - {"max_iter"}) or "max_leaf_nodes" in settings or "od_type" in settings


def _stopping_settings(settings: dict[str, Any]) -> set[str]:
    """Early stopping, with a long schedule that counted on it and would overfit without it."""
    switch = settings.get("early_stopping")
    if switch in (False, "auto") or not any(settings.get(name) for name in _STOPPING):
        return set()
    is_long = any((settings.get(name) or 0) > _USUAL_ROUNDS for name in _ROUNDS)
    return _STOPPING | _ROUNDS | {"learning_rate"} if is_long else _STOPPING


def _neutral_grid(grid: Any, model: Any) -> list[dict[str, Any]]:
    """A search's candidates, less the outcome's settings and those of parts that are gone."""
    unwanted, known = _FOR_THE_OUTCOME | _STOPPING, model.get_params()
    grids = (
        {
            name: _neutral(values)
            for name, values in each.items()
            if name in known and name.rpartition("__")[2] not in unwanted
        }
        for each in ([grid] if isinstance(grid, dict) else grid)
    )
    return [each for each in grids if each]
