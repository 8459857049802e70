"""Improve a rule on the true groups and labels, one multiplier at a time.

A small group's true rates are far from what the models expect. Prices alone then miss the cheap
ways to meet the bound, and it drags every other group down. For an aware rule, where each
multiplier moves one group, this search finds the best thresholds exactly.
"""

import numpy as np

from .arrays import Floats
from .problem import Candidate, Problem
from .tally import CountedTally

_SMALL_GROUP = 500
# A blind search would learn so few rows by heart, and the bound would not carry to new ones.
_TINY_GROUP = 20
# Rows sorted over the whole search, which keeps it to a few seconds on any data.
_WORK = 2e7
_LEAST_EFFECT, _LEAST_STEP = 1e-4, 1e-7


class LineSearch:
    def __init__(self, problem: Problem, tally: CountedTally) -> None:
        self._problem, self._tally = problem, tally
        self._everyone = np.arange(len(problem.outcome))
        self._gains = tally.row_gains(problem.objective)
        # Smallest groups first, since their multipliers have furthest to go.
        self._moved = {
            rate: np.flatnonzero(np.abs(problem.effects[:, rate]) > _LEAST_EFFECT)
            for rate in np.argsort(tally.effective_rows())
            if tally.mass[rate] > 0
        }
        work = sum(map(len, self._moved.values())) + len(self._everyone)
        self.n_steps = int(min(_WORK // work, 40 + 10 * problem.n_rates))

    @classmethod
    def if_useful(cls, problem: Problem) -> "LineSearch | None":
        tally = problem.tally
        if not isinstance(tally, CountedTally):
            return None
        smallest = tally.effective_rows()[tally.mass > 0].min()
        is_aware = bool(np.isin(problem.probabilities.given_positive, (0, 1)).all())
        is_useful = smallest < _SMALL_GROUP and (is_aware or smallest >= _TINY_GROUP)
        return cls(problem, tally) if is_useful else None

    def improve(self, start: Candidate, multipliers: Floats) -> Candidate:
        """Raise the Lagrangian at these prices."""
        worth = self._gains - self._tally.row_effects(multipliers, self._everyone)
        coefficients = start.coefficients.copy()
        score = self._problem.score(coefficients)
        for rate, rows in self._moved.items():
            effects = self._problem.effects[rows, rate]
            step = _best_step(score[rows] / effects, worth[rows] * np.sign(effects))
            coefficients[2 + rate] += step
            score[rows] -= step * effects
        return self._problem.evaluate(coefficients)


def _best_step(flips: Floats, worth: Floats) -> float:
    """The step that maximises the total worth of the rows whose flip point lies above it."""
    if not len(flips):
        return 0.0
    order = np.argsort(-flips)
    points = np.r_[flips[order[0]] + 0.01, flips[order], flips[order[-1]] - 0.01]
    is_gap = points[:-1] - points[1:] > _LEAST_STEP * (1 + np.abs(points[1:]))
    best = np.where(is_gap, np.r_[0, np.cumsum(worth[order])], -np.inf).argmax()
    return float(points[best] + points[best + 1]) / 2
