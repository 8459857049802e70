"""The bound that a frontier varies: a gap (`tol`) or a ratio (`min_ratio`)."""

from dataclasses import replace
from typing import Any

import numpy as np
from fairlearn.reductions import Moment

from ..counts.arrays import check_number
from ..estimators.plug_in import BasePlugIn
from ..exceptions import FairnessWarning, warn_user
from ..fit.fitting import Learned
from ..fit.solving import solve
from ..policy.bounds import Bound
from ..policy.criteria import read_criterion
from ..policy.parity import Parity
from ..policy.policy import Policy

_N_POINTS = 20


def stated_ratio(classifier: BasePlugIn) -> float | None:
    """Its `min_ratio`, or its Moment's `ratio_bound`; None if its bound is a gap."""
    moment = classifier.constraints
    if not isinstance(moment, Moment):
        return classifier.min_ratio
    return float(moment.ratio) if moment.ratio != 1 else None


def check_bound(value: Any, kind: str, name: str) -> float:
    return check_number(value, name, 0, 1, ends="[]" if kind == "tol" else "(]")


def read_sweep(classifier: BasePlugIn, tols: Any, min_ratios: Any) -> tuple[str, list[float]]:
    """The kind of bound to vary, and its values if they were given."""
    if tols is not None and min_ratios is not None:
        raise ValueError("tols and min_ratios each list the bounds to try; pass only one of them.")
    if tols is None and min_ratios is None:
        return "tol" if stated_ratio(classifier) is None else "min_ratio", []
    kind, given = ("min_ratio", min_ratios) if tols is None else ("tol", tols)
    values = [check_bound(each, kind, f"{kind}s") for each in given] if np.iterable(given) else []
    if not values:
        example = [0.01, 0.05] if kind == "tol" else [0.8, 0.9]
        raise ValueError(f"{kind}s must list one or more bounds, such as {example}.")
    if kind == "tol":
        warn_of_lost_ratio(classifier, "tols", "Pass min_ratios, or neither, to vary the ratio.")
    return kind, sorted(set(values))


def warn_of_lost_ratio(classifier: BasePlugIn, argument: str, remedy: str) -> None:
    if (ratio := stated_ratio(classifier)) is not None:
        name = "ratio_bound" if isinstance(classifier.constraints, Moment) else "min_ratio"
        warn_user(
            f"{argument} bounds the gap in place of the classifier's {name}={ratio:g}, so no "
            f"ratio is kept. {remedy}",
            FairnessWarning,
        )


def default_values(learned: Learned, policy: Policy, kind: str, stated: float) -> list[float]:
    """From exact parity to where the bound no longer binds."""
    swept = [policy.constraints[at] for at in policy.swept] or policy.constraints
    free = tuple(
        each._with_bound(Bound(slack=1.0)) if isinstance(each, Parity) and each in swept else each
        for each in policy.constraints
    )
    checks = solve(learned, replace(policy, constraints=free)).rule.checks
    reached = [checks[at] for at in policy.swept or (0,)]
    if kind == "tol":
        return default_tols(max(each.gap or 0.0 for each in reached))
    return default_ratios(min(each.ratio or 0.0 for each in reached), stated)


def default_tols(unconstrained_gap: float) -> list[float]:
    return list(np.linspace(0, max(unconstrained_gap, 0.01), _N_POINTS).tolist())


def default_ratios(unconstrained_ratio: float, stated: float) -> list[float]:
    """Even steps up to 1, with the nearest one moved to the ratio that was stated."""
    ratios = np.linspace(min(np.clip(unconstrained_ratio, 0.01, 0.99), stated), 1, _N_POINTS)
    if stated < 1:
        ratios[np.abs(ratios[:-1] - stated).argmin()] = stated
    return list(ratios.tolist())


def with_bound(classifier: BasePlugIn, kind: str, value: float) -> BasePlugIn:
    changed: Any = classifier._unfitted_copy()
    if isinstance(changed.constraints, Moment):
        return changed.set_params(constraints=_moment_with(changed.constraints, kind, value))
    if not changed._settings().policy.swept:
        raise ValueError(
            "A frontier varies the bound of each Parity that has none of its own, and constraints "
            "holds no such Parity; take the bound off the one that you want to vary."
        )
    parameters = changed.get_params(deep=False)
    if kind not in parameters:
        raise ValueError(
            f"{type(changed).__name__} has no {kind}; use PlugInClassifier, or pass constraints "
            "as a Moment."
        )
    bounds = {"tol": None, "min_ratio": None, kind: value}
    return changed.set_params(**{name: bounds[name] for name in bounds if name in parameters})


def _moment_with(moment: Any, kind: str, value: float) -> Any:
    make: Any = read_criterion(moment).moment
    if kind == "tol":
        return make(difference_bound=value)
    if moment.ratio == 1:
        raise ValueError(
            "The classifier's Moment bounds a difference, so it has no ratio to vary; give the "
            "Moment a ratio_bound, or pass constraints as a string with min_ratio."
        )
    return make(ratio_bound=value, ratio_bound_slack=moment.eps)
