"""A classifier's parameters, checked once and gathered."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from ..rules.arrays import check_number
from ..rules.bounds import Bound, read_bound
from ..rules.criteria import SELECTION, TRUE_POSITIVE, Criterion, read_criterion
from ..rules.objectives import read_objective
from ..rules.solver import read_randomized


@dataclass(frozen=True)
class TradeOff:
    trade_off: float
    group_cost: float | None
    tie_probability: float


@dataclass(frozen=True)
class Settings:
    criterion: Criterion
    target: Bound | TradeOff
    confidence: float | None
    randomized: bool | str
    aware: bool
    prefit: bool
    cv: Any = None

    @property
    def is_fixed(self) -> bool:
        return isinstance(self.target, TradeOff)


def read_settings(model: Any, default_tol: float | None = None) -> Settings:
    criterion = read_criterion(model.constraints)
    read_objective(model.objective, positive_share=0.5)
    prefit = _read_flag(model.prefit, "prefit") or isinstance(model.estimator, FrozenEstimator)
    if prefit and model.estimator is None:
        raise ValueError("prefit=True needs a fitted estimator; pass one, or leave prefit=False.")
    target: Bound | TradeOff
    if model.trade_off is None:
        target = _read_stated_bound(model, default_tol)
    else:
        target = _read_trade_off(model, criterion)
    confidence = None if model.confidence is None else _read_confidence(model.confidence, target)
    randomized, aware = read_randomized(model.randomized), _read_flag(model.aware, "aware")
    return Settings(criterion, target, confidence, randomized, aware, prefit, model.cv)


def _read_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def _states_a_bound(model: Any) -> bool:
    is_a_name = isinstance(model.constraints, str)
    return not (is_a_name and model.tol is None and model.min_ratio is None)


def _read_stated_bound(model: Any, default_tol: float | None) -> Bound:
    if model.group_cost is not None or model.tie_probability != 0:
        raise ValueError(
            "group_cost and tie_probability apply only with trade_off; set that too, or drop them."
        )
    tol = model.tol if _states_a_bound(model) else default_tol
    return read_bound(model.constraints, tol, model.min_ratio)


def _read_trade_off(model: Any, criterion: Criterion) -> TradeOff:
    if _states_a_bound(model):
        raise ValueError(
            "trade_off fixes the rule, so it cannot go with a bound (tol, min_ratio or a Moment); "
            "pass only one of them."
        )
    if criterion.rates not in ((SELECTION,), (TRUE_POSITIVE,)):
        raise ValueError(
            "trade_off covers constraints='demographic_parity' and 'equal_opportunity' only; "
            f"for {criterion.name} pass tol instead."
        )
    group_cost = model.group_cost
    tie_probability = check_number(model.tie_probability, "tie_probability", 0, 1)
    if model.randomized is False and 0 < tie_probability < 1:
        raise ValueError("randomized=False needs a tie_probability of 0 or 1; change one of them.")
    return TradeOff(
        check_number(model.trade_off, "trade_off"),
        None if group_cost is None else check_number(group_cost, "group_cost", 0, 1),
        tie_probability,
    )


def _read_confidence(confidence: Any, target: Bound | TradeOff) -> float:
    if isinstance(target, TradeOff) or target.to_overall:
        raise ValueError(
            "confidence certifies tol or min_ratio, not trade_off or a Moment's bound; pass "
            "constraints as a string with tol or min_ratio."
        )
    if target.is_exact:
        raise ValueError(
            "No finite sample can certify exact parity: confidence needs tol > 0 or min_ratio < 1."
        )
    return check_number(confidence, "confidence", 0, 1, ends="()")


def fitting_generator(random_state: Any) -> np.random.Generator:
    """None is a fixed shuffle, so that two fits on the same rows agree."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1))
    try:
        return np.random.default_rng(0 if random_state is None else random_state)
    except (TypeError, ValueError):
        raise ValueError(
            f"random_state must be None, an integer from 0 or a generator; got {random_state!r}."
        ) from None
