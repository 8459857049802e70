"""The best mixture of the rules found so far: a small linear programme."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from .arrays import Floats
from .bounds import ROUNDING, Inequalities
from .problem import Candidate

# Nearly equal rules can defeat one algorithm's numerics and not another's. Each attempt has a
# method, its options, and how far past the bound its rounding may go.
_ATTEMPTS: tuple[tuple[str, dict[str, Any], float], ...] = (
    ("highs-ds", {"primal_feasibility_tolerance": 1e-10, "presolve": False}, 1e-9),
    ("highs-ipm", {}, 1e-9),
    ("highs-ds", {}, 1e-7),
)


@dataclass(frozen=True)
class Prices:
    """A multiplier for each rate, and the most that they can charge a rule within the bound."""

    multipliers: Floats
    allowance: float

    def toward(self, other: "Prices", step: float) -> "Prices":
        return Prices(
            self.multipliers + step * (other.multipliers - self.multipliers),
            self.allowance + step * (other.allowance - self.allowance),
        )

    def worth(self, candidate: Candidate) -> float:
        """The Lagrangian. At the best rule for these prices it bounds the optimum from above."""
        return float(candidate.gain - self.multipliers @ candidate.rates + self.allowance)

    @classmethod
    def of(cls, duals: Floats, inequalities: Inequalities) -> "Prices":
        return cls(inequalities.matrix.T @ duals, float(duals.sum() * inequalities.limit))


@dataclass(frozen=True)
class Mixture:
    candidates: list[Candidate]
    weights: Floats

    @classmethod
    def only(cls, candidate: Candidate) -> "Mixture":
        return cls([candidate], np.ones(1))

    @property
    def gain(self) -> float:
        return float(self.weights @ [candidate.gain for candidate in self.candidates])

    @property
    def selected(self) -> float:
        return float(self.weights @ [candidate.selected for candidate in self.candidates])

    @property
    def rates(self) -> Floats:
        return self.weights @ np.array([candidate.rates for candidate in self.candidates])


def best_mixture(pool: list[Candidate], inequalities: Inequalities) -> tuple[Mixture, Prices]:
    """`pool` must start with both constant rules, which make the programme feasible."""
    programme = _programme(pool, inequalities)
    for method, options, rounding in _ATTEMPTS:
        result = linprog(**programme, method=method, options=options)
        if not result.success:
            continue
        weights = np.where(result.x[: len(pool)] > 1e-12, result.x[: len(pool)], 0)
        mixture = _used(pool, weights)
        excess = inequalities.excess(mixture.rates).max()
        if excess > ROUNDING and inequalities.limit > 1e4 * excess:
            # A fair coin has no gap at all, so a trace of it takes up the solver's tolerance.
            weights[:2] += excess / inequalities.limit
            mixture = _used(pool, weights)
        if inequalities.hold(mixture.rates, rounding):
            return mixture, Prices.of(-result.ineqlin.marginals, inequalities)
    if len(pool) == 2:
        raise RuntimeError(f"The linear programme could not be solved: {result.message}")
    # Giving up the newest rules costs some of the objective, and never the bound.
    return best_mixture(pool[: max(len(pool) // 2, 2)], inequalities)


def _used(pool: list[Candidate], weights: Floats) -> Mixture:
    used = np.flatnonzero(weights)
    return Mixture([pool[index] for index in used], weights[used] / weights.sum())


def _programme(pool: list[Candidate], inequalities: Inequalities) -> dict[str, Any]:
    """The mixture's rates are variables too, which keeps the many pairwise rows sparse."""
    n_inequalities, n_rates = inequalities.matrix.shape
    # HiGHS drops tiny coefficients, so both sides of each equation are raised by 1.
    raised = 1 + np.array([candidate.rates for candidate in pool]).T
    return {
        "c": np.r_[[-candidate.gain for candidate in pool], np.zeros(n_rates)],
        "A_ub": sparse.hstack([sparse.csr_array((n_inequalities, len(pool))), inequalities.matrix]),
        "b_ub": np.full(n_inequalities, inequalities.limit),
        "A_eq": np.block([[raised, -np.eye(n_rates)], [np.ones(len(pool)), np.zeros(n_rates)]]),
        "b_eq": np.ones(n_rates + 1),
        "bounds": [(0, None)] * len(pool) + [(None, None)] * n_rates,
    }
