"""Find the best mixture of rules, and the best single rule, within a system of constraints."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from .arrays import Floats
from .bounds import ROUNDING
from .lagrangian import Problem
from .mixture import Programme
from .newton import Steering
from .sweep import LineSearch, sweep
from .system import System
from .tuning_set import Candidate

# What randomized="auto" gives up, in units of the objective, to be deterministic.
DETERMINISM_ALLOWANCE = 0.001
# The search stops a tenth of that from the optimum.
_PRECISION = DETERMINISM_ALLOWANCE / 10
# Newton's damping halves at each turn, so more steps than this move nothing.
_NEWTON_STEPS = 30
# A rate on 500 rows is within 0.04 of what the models expect, which prices can make up.
_SMALL_GROUP = 500
# A blind line search would learn so few rows by heart, and the bound would not carry to new ones.
_TINY_GROUP = 20
# Rows sorted over all line searches, which keeps them to a few seconds on any data.
_WORK = 2e7


class Search:
    """A growing pool of deterministic rules. `prices` are those of the best rule so far."""

    def __init__(self, problem: Problem, pool: Iterable[Candidate]) -> None:
        self.problem, self.pool = problem, list[Candidate]()
        self.prices = np.zeros(len(problem.system.limits))
        self._programme = Programme(problem.system)
        self._add(*pool)

    @cached_property
    def _steering(self) -> Steering:
        return Steering(self.problem)

    def _add(self, *candidates: Candidate) -> None:
        self.pool += candidates
        for candidate in candidates:
            self._programme.add(self.problem.rates(candidate), self.problem.gain(candidate))

    def _worths(self, prices: Floats) -> Floats:
        programme = self._programme
        return self.problem.worth(prices, np.array(programme.gains), np.array(programme.rates))

    def mixture(self) -> Floats | None:
        """The best weights for the pool that meet the constraints."""
        return self._programme.weights_within()

    def single(self) -> tuple[Candidate | None, float]:
        """The best rule that meets them alone, and what it loses against the mixture."""
        programme, system = self._programme, self.problem.system
        for at in np.argsort(programme.gains, kind="stable")[::-1]:
            if system.holds(programme.rates[at]):
                return self.pool[at], self.problem.scale * (
                    programme.solve()[0] - programme.gains[at]
                )
        return None, np.inf

    def ceiling(self) -> float:
        """No rule within the constraints has a higher objective, if the models are right."""
        return self.problem.scale * float(self._worths(self.prices).max())

    def sweep(self, start: Candidate) -> bool:
        """Solve for one broken inequality alone; true if that meets the others too."""
        problem, system = self.problem, self.problem.system
        if system.on_levels.size or start.coefficients.ndim > 1:
            return False
        excess = system.excess(problem.rates(start))
        for row in np.argsort(-excess)[: min(np.count_nonzero(excess > 0), 2)]:
            unit = np.eye(len(excess))[row]
            prices = [unit * each for each in sweep(problem, unit, excess[row])]
            found = [problem.tuning.evaluate(problem.coefficients(each)) for each in prices]
            self._add(*found)
            before, after = map(problem.rates, [start, start, *found][-2:])
            over, under = system.excess(before)[row], system.excess(after)[row]
            crosses = under <= ROUNDING < over
            if crosses and system.holds(after + (before - after) * under / (under - over)):
                self.prices = prices[-1]
                return True
        return False

    def generate_columns(self) -> None:
        """Add rules until no price finds one that improves the mixture."""
        self.prices, path = self._steering.run(self.problem.system, self.prices, _NEWTON_STEPS)
        self._add(*path)
        precision, n_rates = _PRECISION / self.problem.scale, len(self.problem.system.rates)
        # Only estimates have an exact optimum; on true groups more steps fit noise.
        for _ in range(
            100 + 20 * n_rates if self.problem.tuning.counts.is_estimate else 40 + n_rates
        ):
            value, prices = self._programme.solve()
            if self._worths(self.prices).max() - value < precision:
                return
            self._add(self._steering.try_prices(prices)[0])
            if self._worths(prices).max() < self._worths(self.prices).max():
                self.prices = prices

    def fit_small_groups(self) -> None:
        problem, tuning = self.problem, self.problem.tuning
        if tuning.counts.is_estimate or problem.unpriced.ndim > 1:
            return
        smallest = problem.system.effective_rows.min()
        if smallest >= _SMALL_GROUP:
            return
        if smallest < _TINY_GROUP and not np.isin(tuning.probabilities.given[1], (0, 1)).all():
            return
        search, n_constants = LineSearch(problem), len(tuning.constants)
        for _ in range(
            int(min(_WORK // search.n_rows_sorted, 40 + 10 * len(problem.system.rates)))
        ):
            value, prices = self._programme.solve()
            start = self.pool[n_constants + int(self._worths(prices)[n_constants:].argmax())]
            candidate = search.improve(start, prices)
            worth = problem.worth(prices, problem.gain(candidate), problem.rates(candidate))
            if problem.scale * (worth - value) < DETERMINISM_ALLOWANCE:
                return
            self._add(candidate)

    def find_single_rule(self, tightened: Callable[[float], System], thorough: bool) -> None:
        """Aim inside the bounds, so that a rule's coarse steps still land within them."""
        prices = self.prices
        for room in (0.95, 0.8, 0.5, 0.0) if thorough else (0.95, 0.8):
            if self.single()[1] <= DETERMINISM_ALLOWANCE:
                return
            prices, path = self._steering.run(tightened(room), prices, _NEWTON_STEPS // 2)
            self._add(*path)
        if thorough and self.single()[1] > DETERMINISM_ALLOWANCE:
            self._scatter()

    def _scatter(self) -> None:
        """Tied scores leave few distinct rules, so try many around the mixture's members."""
        rng = np.random.default_rng(0)
        self._programme.solve()
        members = [self.pool[at] for at in np.flatnonzero(self._programme.weights())]
        for index, size in enumerate(np.geomspace(0.01, 1, 300)):
            centre = members[index % len(members)].coefficients
            moved = centre + size * (np.abs(centre) + 0.1) * rng.standard_normal(centre.shape)
            candidate = self.problem.tuning.evaluate(moved)
            if self.problem.system.holds(self.problem.rates(candidate)):
                self._add(candidate)
