"""The best mixture of the rules found so far: a small linear programme."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from .arrays import Floats
from .bounds import Inequalities
from .problem import Candidate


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
    """`pool` must hold both constant rules, which make the programme feasible."""
    rates = np.array([candidate.rates for candidate in pool]).T
    n_inequalities, n_rates = inequalities.matrix.shape
    # The mixture's rates are variables too, which keeps the many pairwise rows sparse.
    result = linprog(
        np.r_[[-candidate.gain for candidate in pool], np.zeros(n_rates)],
        A_ub=sparse.hstack([sparse.csr_array((n_inequalities, len(pool))), inequalities.matrix]),
        b_ub=np.full(n_inequalities, inequalities.limit),
        A_eq=np.block([[rates, -np.eye(n_rates)], [np.ones(len(pool)), np.zeros(n_rates)]]),
        b_eq=np.r_[np.zeros(n_rates), 1],
        bounds=[(0, None)] * len(pool) + [(None, None)] * n_rates,
        method="highs-ds",
        options={"primal_feasibility_tolerance": 1e-10, "presolve": False},
    )
    if not result.success:
        raise RuntimeError(f"The solver could not mix its rules: {result.message}")
    used = np.flatnonzero(result.x[: len(pool)] > 1e-12)
    mixture = Mixture([pool[index] for index in used], result.x[used] / result.x[used].sum())
    return mixture, Prices.of(-result.ineqlin.marginals, inequalities)
