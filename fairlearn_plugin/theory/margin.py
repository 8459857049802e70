"""The geometry of Theorem 3.5: the score in the plane of the two probabilities, and its margin."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..rules.arrays import Bools, Floats, check_length, check_number, check_probabilities
from ..state import PlainState
from .risks import check_costs


@dataclass(frozen=True)
class PlaneScore(PlainState):
    """The score `constant + outcome·η + group·η̄ + product·η·η̄`, as in `BayesRule.plane_score`.

    Examples
    --------
    >>> PlaneScore.demographic_parity(cost=0.5, group_cost=0.5, trade_off=0.0)(0.75, 0.5)
    0.25
    """

    constant: float
    outcome: float
    group: float
    product: float

    @classmethod
    def equal_opportunity(
        cls, pi: float, cost: float, group_cost: float, trade_off: float
    ) -> "PlaneScore":
        return cls(-cost, 1 + trade_off * group_cost / pi, 0, -trade_off / pi)

    @classmethod
    def demographic_parity(cls, cost: float, group_cost: float, trade_off: float) -> "PlaneScore":
        return cls(trade_off * group_cost - cost, 1, -trade_off, 0)

    def __call__(self, eta: Floats, eta_bar: Floats) -> Floats:
        return self.constant + self.group * eta_bar + (self.outcome + self.product * eta_bar) * eta

    def clearance(self, eta: Floats, eta_bar: Floats, radius: float) -> Floats:
        """The least size of the score on each point's square; not positive if it changes sign.

        A bilinear function has its extremes on a square at the corners.
        """
        steps = (-radius, radius)
        corners = np.array([self(eta + up, eta_bar + right) for up in steps for right in steps])
        return np.maximum(corners.min(axis=0), -corners.max(axis=0))

    def in_margin(self, eta: Floats, eta_bar: Floats, radius: float) -> Bools:
        return self.clearance(eta, eta_bar, radius) <= 0


def check_radius(radius: Any) -> float:
    return check_number(radius, "radius", 0, 0.5)


def margin_mass(
    eta: Any,
    eta_bar: Any,
    *,
    radius: float,
    pi: float,
    cost: float,
    group_cost: float,
    trade_off: float,
) -> float:
    """P(X_M): the share of rows whose decision an error of `radius` could change.

    A row is in the margin if the square of side 2·`radius` around (η̄, η) meets the hyperbola on
    which the blind equal-opportunity score is zero.

    Parameters
    ----------
    eta, eta_bar : arrays of shape (n,)
        P(y=1 | x) and P(a=1 | x, y=1) for a sample of rows.
    radius : float
        The paper's ε, at most 0.5. It has nothing to do with privacy.
    pi : float
        P(y=1).
    cost, group_cost, trade_off : float
        c, c̄ and λ.

    Examples
    --------
    >>> margin_mass(
    ...     [0.1, 0.48, 0.7, 0.9], [0.5, 0.5, 0.5, 0.5],
    ...     radius=0.05, pi=0.5, cost=0.5, group_cost=0.5, trade_off=0.2,
    ... )
    0.25
    """
    outcome, group = _read_column(eta, "eta"), _read_column(eta_bar, "eta_bar")
    check_length(len(group), "eta_bar", len(outcome))
    pi = check_number(pi, "pi", 0, 1, ends="()")
    score = PlaneScore.equal_opportunity(pi, *check_costs(cost, group_cost, trade_off))
    return float(score.in_margin(outcome, group, check_radius(radius)).mean())


def _read_column(values: Any, name: str) -> Floats:
    column = np.atleast_1d(check_probabilities(values, name))
    if column.ndim != 1:
        raise ValueError(
            f"{name} must be one column; got shape {column.shape}. "
            "From predict_proba, pass column 1."
        )
    return column


def regret_bound(
    margin_mass: float,
    *,
    delta_prime: float,
    pi: float,
    beta: float,
    cost: float,
    group_cost: float,
    trade_off: float,
) -> float:
    """Q of Theorem 3.5. It often exceeds the regret of the worst possible rule.

    Parameters
    ----------
    margin_mass : float
        P(X_M), from `margin_mass`.
    delta_prime : float
        δ′, at most 0.5. Each model may be off by the radius or more on δ′/2 of the population.
    pi, beta : float
        P(y=1) and P(a=1 | y=1).
    cost, group_cost, trade_off : float
        c, c̄ and λ.

    Examples
    --------
    >>> regret_bound(
    ...     0.04, delta_prime=0.01, pi=0.5, beta=0.5, cost=0.5, group_cost=0.5, trade_off=0.2
    ... )
    0.2
    """
    margin_mass = check_number(margin_mass, "margin_mass", 0, 1)
    disagreement = margin_mass + check_number(delta_prime, "delta_prime", 0, 0.5)
    pi, beta = check_number(pi, "pi", 0, 1, ends="()"), check_number(beta, "beta", 0, 1, ends="()")
    cost, group_cost, trade_off = check_costs(cost, group_cost, trade_off)
    rate_error = disagreement / min(pi, 1 - pi, pi * beta, pi * (1 - beta))
    outcome_weight = max(cost * (1 - pi), (1 - cost) * pi)
    group_weight = abs(trade_off) * max(group_cost * (1 - beta), (1 - group_cost) * beta)
    return 4 * rate_error * max(outcome_weight, group_weight)
