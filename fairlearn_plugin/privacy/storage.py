"""What a private model may store. An argument kept as it was passed can hold the true groups."""

import copy
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from datetime import date
from enum import Enum
from numbers import Number
from typing import Any, ClassVar, Self

import numpy as np
from fairlearn.reductions import Moment
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import MetadataRequest

from ..fit.models.outcome_model import SCORING_METHODS
from ..policy.criteria import PARITIES
from ..policy.limits import GroupLimit, Limit, NoHarm
from ..policy.objectives import Profit, WorstGroup
from ..policy.parity import Parity
from ..storage.state import PlainState
from .accountant import PrivacyAccountant
from .declared import sorted_groups
from .provenance import is_learned, uses_groups

# Each comes from what is public and from the releases alone.
_FITTED = {
    "chances_",
    "classes_",
    "estimator_",
    "feature_names_in_",
    "gap_",
    "gap_interval_",
    "gap_uncertainty_",
    "groups_",
    "n_features_in_",
    "privacy_",
    "randomized_",
    "rule_",
    "tol_",
    "_checks",
    "_diagnostics",
    "_layout",
    "_lots",
    "_metadata_request",
    "_model",
    "_n_model_fits",
    "_noise_margin",
    "_objective",
    "_positive_index",
    "_models",
}
_MOMENT_SETTINGS = (
    "eps",
    "ratio",
    "fp_cost",
    "fn_cost",
    "reduction_loss",
    "upper_bound",
    "no_groups",
)
_POLICY = (Parity, Limit, GroupLimit, NoHarm, WorstGroup, Profit)
_PLAIN = (type(None), str, bytes, Number, np.generic, date, Enum, type)
_SEEDS = (
    np.random.RandomState,
    np.random.Generator,
    np.random.BitGenerator,
    np.random.SeedSequence,
)


class StoresSettings(PlainState):
    """Pickles and deep copies hold listed attributes only, and arguments as their settings."""

    # The arguments that may be fitted already, and those that a function writes in builtins.
    predicting_arguments: ClassVar[tuple[str, ...]] = ("estimator",)
    declarations: ClassVar[Mapping[str, Callable[[Any], Any]]] = {"groups": sorted_groups}

    def _stored(self) -> dict[str, Any]:
        """An unfitted model keeps its ledger's path, so that a worker process can spend."""
        kept = _kept(self, vars(self))
        budget = kept.get("accountant")
        if isinstance(budget, PrivacyAccountant) and ("privacy_" in kept or budget.path is None):
            kept["accountant"] = budget._for_release()
        return kept

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Version 0.1 stored the arguments as they were passed, and let some fair models in.
        super().__setstate__(state)
        kept = _kept(self, vars(self))
        if "privacy_" in kept and uses_groups(kept.get("estimator_")):
            kept["privacy_"] = replace(kept["privacy_"], void=True)
        self.__dict__ = kept

    def __copy__(self) -> Self:
        """A shallow copy shares the arguments, so that `fit` refuses what it would have."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin


def outcome_estimator(estimator: Any, prefit: Any) -> Any:
    """A prefit model as it was passed, and any other with no trace of an earlier fit."""
    return estimator if prefit else _settings(estimator, _is_copied_whole)


def _kept(model: Any, state: Mapping[str, Any]) -> dict[str, Any]:
    # A subclass may fix some of its parent's parameters, and add its own.
    classes = (each for each in type(model).__mro__ if issubclass(each, StoresSettings))
    parameters = {name for each in classes for name in inspect.signature(each).parameters}
    kept = {}
    for name, value in state.items():
        if name in _FITTED:
            kept[name] = _own(value, model)
        elif name in model.predicting_arguments:
            kept[name] = _estimator(value, state.get("prefit"))
        elif name in model.declarations:
            kept[name] = _declared(value, model.declarations[name])
        elif name in parameters:
            kept[name] = _ARGUMENTS.get(name, _plain)(value)
    return kept


def _left_out(value: Any) -> str:
    """`fit` refuses this text for every argument, and quotes it."""
    return f"<a {type(value).__name__}, which a private model does not store>"


def _plain(value: Any) -> Any:
    return value if isinstance(value, _PLAIN + _SEEDS) else _left_out(value)


def _estimator(estimator: Any, prefit: Any) -> Any:
    """Only a model whose fit will be used to predict keeps it."""
    kept = estimator if prefit is True or prefit is np.True_ else _settings(estimator, _is_frozen)
    predicts = any(hasattr(kept, method) for method in SCORING_METHODS)
    return kept if predicts and not uses_groups(kept) else _model(estimator)


def _model(model: Any) -> Any:
    return _settings(model, lambda part: False) if _is_learner(model) else _plain(model)


def _is_learner(value: Any) -> bool:
    return callable(getattr(value, "fit", None)) and not isinstance(value, type)


def _is_frozen(model: Any) -> bool:
    return hasattr(model, "__sklearn_clone__") and clone(model) is model


def _is_copied_whole(model: Any) -> bool:
    """Without `get_params`, nothing tells a model's settings from its fit."""
    return _is_frozen(model) or not hasattr(model, "get_params")


def _settings(value: Any, stays: Callable[[Any], bool]) -> Any:
    """As `clone`, at any depth, but for the models that `stays` picks.

    `clone` itself would copy a used Moment, a frozen model or a foreign one whole.
    """
    if isinstance(value, Moment):
        return _moment(value)
    if type(value) in (list, tuple):
        return type(value)(_settings(part, stays) for part in value)
    if type(value) is dict:
        return {key: _settings(part, stays) for key, part in value.items()}
    if not _is_learner(value) or stays(value):
        return value
    if isinstance(value, FrozenEstimator):
        return FrozenEstimator(_settings(value.estimator, stays))
    fresh = clone(value) if hasattr(value, "get_params") else _unlearned(value)
    if fresh is value:
        return _left_out(value)
    attributes = getattr(fresh, "__dict__", {})
    attributes.update({name: _own(_settings(p, stays), fresh) for name, p in attributes.items()})
    return fresh


def _own(part: Any, model: Any) -> Any:
    """A clone's routing requests point back at the original, fit and all: point them at `model`."""
    if isinstance(part, MetadataRequest) and not isinstance(part.owner, str):
        return copy.deepcopy(part, {id(part.owner): model})
    return part


def _unlearned(value: Any) -> Any:
    """A copy without the arrays and tables that scikit-learn's naming marks as learned."""
    fresh = copy.copy(value)
    for name, part in list(getattr(fresh, "__dict__", {}).items()):
        if is_learned(name) and isinstance(part, Collection) and len(part) and fresh is not value:
            delattr(fresh, name)
    return fresh


def _moment(moment: Any) -> Any:
    if not isinstance(moment, Moment):
        return _plain(moment)
    fresh = object.__new__(type(moment))
    Moment.__init__(fresh)
    vars(fresh).update({key: vars(moment)[key] for key in _MOMENT_SETTINGS if key in vars(moment)})
    return fresh


def _policy(value: Any) -> Any:
    """Our own constraints and objectives hold names and numbers alone."""
    if type(value) in (list, tuple) and all(map(_is_constraint, value)):
        return type(value)(map(_policy, value))
    return value if type(value) in _POLICY else _moment(value)


def _is_constraint(value: Any) -> bool:
    return value in PARITIES if isinstance(value, str) else isinstance(value, (*_POLICY, Moment))


def _declared(values: Any, in_builtins: Callable[[Any], Any]) -> Any:
    """Their order can tell the first row's value, and their container can hold the column."""
    try:
        return in_builtins(values)
    except (TypeError, ValueError):
        return _plain(values)


def _splitter(cv: Any) -> Any:
    """Rows listed by fold may have been stratified by group."""
    if isinstance(cv, _PLAIN) or not hasattr(cv, "split") or not hasattr(cv, "__dict__"):
        return _plain(cv)
    fresh = _unlearned(cv)
    return fresh if _holds_no_rows(vars(fresh)) else _left_out(cv)


def _holds_no_rows(value: Any) -> bool:
    if isinstance(value, dict):
        return all(str(key).isidentifier() and _holds_no_rows(part) for key, part in value.items())
    if hasattr(value, "get_n_splits") and not isinstance(value, type):
        return _holds_no_rows(vars(value))
    return isinstance(value, _PLAIN + _SEEDS)


# Any other argument is kept only if it is a single plain value.
_ARGUMENTS: dict[str, Callable[[Any], Any]] = {
    "accountant": lambda value: value if isinstance(value, PrivacyAccountant) else _plain(value),
    "constraints": _policy,
    "cv": _splitter,
    "group_estimator": _model,
    "objective": _policy,
}
