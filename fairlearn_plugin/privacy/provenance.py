"""What can be told about a model's earlier use of the sensitive attribute."""

from collections.abc import Iterator
from typing import Any

from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import ExponentiatedGradient, GridSearch

from ..estimators.base import BasePlugIn

_FAIR = (BasePlugIn, ThresholdOptimizer, ExponentiatedGradient, GridSearch)


def _parts(value: Any, seen: set[int]) -> Iterator[Any]:
    """An estimator and every estimator inside it, frozen ones included."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, list | tuple):
        inner = value
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield value
        inner = list(getattr(value, "__dict__", {}).values())
    else:
        return
    for each in inner:
        yield from _parts(each, seen)


def uses_groups(model: Any) -> bool:
    return any(
        isinstance(part, _FAIR) or hasattr(part, "privacy_") for part in _parts(model, set())
    )


def saw_groups_without_privacy(model: Any) -> bool:
    return any(
        isinstance(part, _FAIR) and not hasattr(part, "privacy_") for part in _parts(model, set())
    )


def has_fitted_part(model: Any) -> bool:
    names = (name for part in _parts(model, set()) for name in getattr(part, "__dict__", ()))
    return any(name.endswith("_") and not name.startswith("_") for name in names)


def refuse_fair_estimator(estimator: Any) -> None:
    if uses_groups(estimator):
        raise ValueError(
            "estimator is, or holds, a fair model, which has used the groups outside this fit's "
            "epsilon; pass a model that never sees them."
        )
