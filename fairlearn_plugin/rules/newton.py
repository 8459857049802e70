"""Steer the multipliers until the tallied rates meet the bound.

The slope of the rates comes from the models and their level from the tally, so a biased model
slows the search but does not move its target.
"""

import numpy as np
from scipy.optimize import nnls

from .arrays import Floats
from .bounds import Inequalities
from .mixture import Prices
from .probabilities import decide
from .problem import Candidate, Problem

_SAMPLE_ROWS = 50_000
_BAND_SHARE = 0.1


class Steering:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._rng = np.random.default_rng(0)
        n_rows = len(problem.outcome)
        rows = self._rng.integers(n_rows, size=_SAMPLE_ROWS)
        self._rows = np.sort(rows) if n_rows > _SAMPLE_ROWS else np.arange(n_rows)
        weights = np.ones(n_rows) if problem.weights is None else problem.weights
        shares = weights[self._rows] / max(weights[self._rows].sum(), 1e-300)
        self._effects = problem.effects[self._rows] * problem.effect_scale
        self._effects *= np.sqrt(shares)[:, None]
        spread = self._effects.T @ self._effects
        self._spread = spread + np.diag(1e-4 * np.diag(spread) + 1e-6)

    def try_prices(self, multipliers: Floats) -> tuple[Candidate, Floats]:
        """The rule for these multipliers, and its scores on the sample."""
        coefficients = self._problem.coefficients(multipliers)
        # Optimal multipliers put rows exactly on the boundary, where rounding would decide them.
        coefficients *= 1 + 1e-7 * self._rng.standard_normal(len(coefficients))
        score = self._problem.score(coefficients)
        return self._problem.evaluate(coefficients, decide(score)), score[self._rows]

    def run(
        self, inequalities: Inequalities, prices: Prices, n_steps: int
    ) -> list[tuple[Prices, Candidate]]:
        """Damped Newton steps from `prices`; returns every rule on the way."""
        path, damping, previous = [], 1.0, np.zeros(self._problem.n_rates)
        for _ in range(n_steps):
            candidate, score = self.try_prices(prices.multipliers)
            path.append((prices, candidate))
            curvature = self._curvature(score)
            unpriced = candidate.rates + curvature @ prices.multipliers
            target = _nearest_prices(unpriced, curvature, inequalities)
            step = target.multipliers - prices.multipliers
            overshot = step @ curvature @ previous < 0
            damping = damping / 2 if overshot else min(1.3 * damping, 1.0)
            size = float(np.sqrt(step @ self._spread @ step))
            if damping * size < 1e-5:
                break
            reach = max(0.2, float(score.std()) / 2)
            prices, previous = prices.toward(target, min(damping, reach / size)), step
        return path

    def _curvature(self, score: Floats) -> Floats:
        """How fast the rates fall as the multipliers rise, from the rows near the boundary."""
        distance = np.abs(score)
        share = min(max(_BAND_SHARE, 10 * self._problem.n_rates / len(score)), 1)
        width = max(float(np.quantile(distance, share)), 0.01)
        band = self._effects[distance <= width]
        return (band.T @ band + 0.05 * share * self._spread) / (2 * width)


def _nearest_prices(unpriced: Floats, curvature: Floats, inequalities: Inequalities) -> Prices:
    """The cheapest multipliers that bring `unpriced - curvature @ multipliers` within the bound.

    This is a least-distance programme, which reduces to non-negative least squares.
    """
    excess = inequalities.excess(unpriced)
    system = np.vstack([(inequalities.matrix @ np.linalg.cholesky(curvature)).T, excess])
    unit = np.eye(len(system))[-1]
    try:
        solution, _ = nnls(system, unit, maxiter=50 * len(system) + 500)
    except RuntimeError:
        # Column generation still finds a rule within the bound, only from further away.
        solution = np.zeros(len(excess))
    return Prices.of(solution / max(1 - excess @ solution, 1e-12), inequalities)
