"""The best mixture of the rules found so far: a small linear programme, kept warm."""

from typing import Any

import highspy
import numpy as np
from scipy import sparse

from ..counts.arrays import Floats
from .system import System

# What breaking a constraint by 1 costs while no mixture meets them all. Gains are below 1, so the
# programme then comes within 1e-4 of the least breach that the rules allow.
PENALTY = 1e4
_OPTIONS = {
    "output_flag": False,
    "presolve": "off",
    "solver": "choose",
    "simplex_strategy": 4,  # primal, since a new rule leaves the last basis feasible
    "primal_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
}
# Nearly equal rules can defeat one algorithm's numerics and not another's. Each attempt has its
# options, and how far past a bound its rounding may go.
_ATTEMPTS: tuple[tuple[dict[str, Any], float], ...] = (
    ({}, 1e-10),
    ({"simplex_strategy": 1}, 1e-9),
    ({"solver": "ipm", "presolve": "on"}, 1e-9),
    ({"solver": "simplex", "primal_feasibility_tolerance": 1e-8}, 1e-8),
)


class Programme:
    """Its variables are the rates, the levels, each constraint's breach, and the rules' weights."""

    def __init__(self, system: System) -> None:
        self._system = system
        self.rates: list[Floats] = []
        self.gains: list[float] = []
        (n_rows, n_rates), n_levels = system.on_rates.shape, system.on_levels.shape[1]
        breaches = np.eye(system.owners.max() + 1)[system.owners] * ~system.fixed[:, None]
        inequalities = np.hstack([system.on_rates, system.on_levels, -breaches])
        n_fixed = inequalities.shape[1]
        self._breaches = np.arange(n_rates + n_levels, n_fixed, dtype=np.int32)
        self._equations = np.arange(n_rows, n_rows + n_rates + 1, dtype=np.int32)

        self._highs = highspy.Highs()
        self._set(_OPTIONS)
        low, high = np.zeros(n_fixed), np.full(n_fixed, np.inf)
        low[:n_rates], high[n_rates : n_rates + n_levels] = -np.inf, 1
        self._highs.addVars(n_fixed, low, high)
        costs = np.r_[np.zeros(n_rates), -system.rewards, np.full(len(self._breaches), PENALTY)]
        self._highs.changeColsCost(n_fixed, np.arange(n_fixed, dtype=np.int32), costs)
        # Each rate equals the weighted sum of the rules' rates, and the weights sum to 1.
        equations = np.pad(-np.eye(n_rates, n_fixed), ((0, 1), (0, 0)))
        sides = np.r_[np.zeros(n_rates), 1]
        rows = sparse.csr_array(np.vstack([inequalities, equations]))
        lower, upper = np.r_[np.full(n_rows, -np.inf), sides], np.r_[system.limits, sides]
        self._highs.addRows(
            len(lower), lower, upper, rows.nnz, rows.indptr, rows.indices, rows.data
        )

    def _set(self, options: dict[str, Any]) -> None:
        for name, value in options.items():
            self._highs.setOptionValue(name, value)

    def add(self, rates: Floats, gain: float) -> None:
        self.rates.append(rates)
        self.gains.append(gain)
        self._highs.addCol(-gain, 0, np.inf, len(rates) + 1, self._equations, np.r_[rates, 1])

    def _run(self) -> bool:
        self._highs.run()
        return self._highs.getModelStatus() == highspy.HighsModelStatus.kOptimal

    def _run_afresh(self, options: dict[str, Any]) -> bool:
        self._highs.clearSolver()
        self._set(options)
        is_solved = self._run()
        self._set(_OPTIONS)
        return is_solved

    def solve(self) -> tuple[float, Floats]:
        """The best gain less the penalty for any breach, and the price of each inequality."""
        if not (self._run() or any(self._run_afresh(options) for options, _ in _ATTEMPTS)):
            status = self._highs.modelStatusToString(self._highs.getModelStatus())
            raise RuntimeError(
                f"HiGHS could not weigh the rules that were found ({status}); try a slightly "
                "different bound, and please report this."
            )
        duals = -np.array(self._highs.getSolution().row_dual[: len(self._system.limits)])
        return -self._highs.getInfo().objective_function_value, np.nan_to_num(duals).clip(0)

    def weights(self) -> Floats:
        """The last solution's weight for each rule."""
        weights = np.array(self._highs.getSolution().col_value[-len(self.gains) :])
        weights = np.where(weights > 1e-13, weights, 0)
        return weights / (weights.sum() or 1)

    def breach(self) -> float:
        """By how much the last solution breaks the constraints, in all."""
        return float(np.array(self._highs.getSolution().col_value)[self._breaches].clip(0).sum())

    def weights_within(self) -> Floats | None:
        """The best weights that meet every constraint, checked by plain arithmetic, or None."""
        count, found = len(self._breaches), None
        self._highs.changeColsBounds(count, self._breaches, np.zeros(count), np.zeros(count))
        for options, rounding in _ATTEMPTS:
            self._set(options)
            self._run()
            weights = self.weights()
            if weights.any() and self._system.holds(weights @ np.array(self.rates), rounding):
                found = weights
                break
            self._highs.clearSolver()
        self._set(_OPTIONS)
        self._highs.changeColsBounds(count, self._breaches, np.zeros(count), np.full(count, np.inf))
        return found
