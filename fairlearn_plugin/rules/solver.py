"""Find the best rule within a bound."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .bounds import ROUNDING, Bound, Inequalities
from .line_search import LineSearch
from .mixture import Mixture, Prices, best_mixture
from .newton import Steering
from .problem import Candidate, Problem
from .sweep import sweep

# What randomized="auto" gives up, in units of the objective, to be deterministic.
DETERMINISM_ALLOWANCE = 0.001
_PRECISION = 1e-4
_NEWTON_STEPS = 30


class NoDeterministicRuleError(ValueError):
    pass


@dataclass(frozen=True)
class Solution:
    """The best mixture, and the best single rule if any was found within the bound.

    `ceiling` is the Lagrangian at the final prices, over the rules tried and their best reply.
    """

    mixture: Mixture
    single: Candidate | None
    single_loss: float
    ceiling: float

    def choose(self, randomized: bool | str) -> Mixture:
        if randomized is False and self.single is None:
            raise NoDeterministicRuleError(
                "No deterministic rule was found that meets the bound; use randomized='auto' or "
                "loosen the bound."
            )
        allowance = {True: 1e-12, "auto": DETERMINISM_ALLOWANCE, False: np.inf}[randomized]
        if self.single is not None and self.single_loss <= allowance:
            return Mixture.only(self.single)
        return self.mixture


def read_randomized(randomized: Any) -> bool | str:
    if isinstance(randomized, bool | np.bool_):
        return bool(randomized)
    if isinstance(randomized, str) and randomized == "auto":
        return randomized
    raise ValueError(f"randomized must be True, False or 'auto'; got {randomized!r}.")


def solve(problem: Problem, bound: Bound, randomized: bool | str) -> Solution:
    inequalities = problem.inequalities(bound)
    if inequalities.hold(problem.unconstrained.rates):
        free = problem.unconstrained
        return Solution(Mixture.only(free), free, 0.0, free.gain)
    search = _Search(problem, inequalities)
    if not (problem.n_rates == 2 and search.sweep()):
        search.generate_columns()
        search.fit_small_groups()
    if randomized is not True:
        search.find_single_rule(bound, thorough=randomized is False)
    return search.solution()


class _Search:
    """A growing pool of deterministic rules, and their best mixture."""

    def __init__(self, problem: Problem, inequalities: Inequalities) -> None:
        self._problem, self._inequalities = problem, inequalities
        self._pool = [*problem.constants, problem.unconstrained]
        self._centre = Prices(np.zeros(problem.n_rates), 0.0)
        self._mixed: tuple[int, Mixture, Prices] | None = None

    @cached_property
    def steering(self) -> Steering:
        return Steering(self._problem)

    def _mix(self) -> tuple[Mixture, Prices]:
        if self._mixed is None or self._mixed[0] != len(self._pool):
            self._mixed = (len(self._pool), *best_mixture(self._pool, self._inequalities))
        return self._mixed[1:]

    def solution(self) -> Solution:
        mixture, prices = self._mix()
        reply = self._problem.evaluate(self._problem.coefficients(prices.multipliers))
        ceiling = max(mixture.gain, prices.worth(reply))
        within = [rule for rule in self._pool if self._inequalities.hold(rule.rates)]
        if not within:
            return Solution(mixture, None, np.inf, ceiling)
        single = max(within, key=lambda rule: rule.gain)
        loss = self._problem.objective.scale * (mixture.gain - single.gain)
        return Solution(mixture, single, loss, ceiling)

    def sweep(self) -> bool:
        """Solve for the worst inequality alone; true if that meets the others too."""
        start = self._problem.unconstrained
        excess = self._inequalities.excess(start.rates)
        for row in np.argsort(-excess)[: np.count_nonzero(excess > 0)]:
            direction = self._inequalities.matrix[[row]].toarray()[0]
            found = sweep(self._problem, direction, excess[row])
            self._pool += found
            before, after = [start, start, *found][-2:]
            over, under = (self._inequalities.excess(rule.rates)[row] for rule in (before, after))
            if under <= ROUNDING < over:
                crossing = after.rates + (before.rates - after.rates) * under / (under - over)
                if self._inequalities.hold(crossing):
                    return True
        return False

    def generate_columns(self) -> None:
        """Add rules until no price finds one that improves the mixture."""
        path = self.steering.run(self._inequalities, self._centre, _NEWTON_STEPS)
        self._pool += [candidate for _, candidate in path]
        self._centre, nearest = path[-1]
        ceiling = self._centre.worth(nearest)
        precision = _PRECISION / self._problem.objective.scale
        # Only estimated rates have an exact optimum; on true groups more steps fit noise.
        n_steps = 100 + 20 * self._problem.n_rates if self._problem.tally.is_estimate else 40
        reach = 0.2
        for _ in range(n_steps):
            mixture, prices = self._mix()
            if ceiling - mixture.gain < precision:
                break
            # The programme's own prices swing wildly, so move only part of the way to them.
            trial = self._centre.toward(prices, reach)
            candidate, _ = self.steering.try_prices(trial.multipliers)
            self._pool.append(candidate)
            if trial.worth(candidate) < ceiling:
                self._centre, ceiling = trial, trial.worth(candidate)
            improves = prices.worth(candidate) > mixture.gain + 1e-12
            reach = 0.2 if improves else min(2 * reach, 1.0)

    def fit_small_groups(self) -> None:
        search = LineSearch.if_useful(self._problem)
        if search is None:
            return
        for _ in range(search.n_steps):
            mixture, prices = self._mix()
            start = max(self._pool[2:], key=prices.worth)
            candidate = search.improve(start, prices.multipliers)
            promise = self._problem.objective.scale * (prices.worth(candidate) - mixture.gain)
            if promise < DETERMINISM_ALLOWANCE:
                return
            self._pool.append(candidate)

    def find_single_rule(self, bound: Bound, thorough: bool) -> None:
        """Aim inside the bound, so that a rule's coarse steps still land within it."""
        if bound.is_exact or (self._problem.n_rates == 2 and not thorough):
            return
        prices = self._centre
        for room in (0.95, 0.8, 0.5, 0.0) if thorough else (0.95, 0.8):
            if self.solution().single_loss <= DETERMINISM_ALLOWANCE:
                return
            inside = self._problem.inequalities(bound.scaled(room))
            path = self.steering.run(inside, prices, _NEWTON_STEPS // 2)
            self._pool += [candidate for _, candidate in path]
            prices = path[-1][0]
        if thorough and self.solution().single_loss > DETERMINISM_ALLOWANCE:
            self._scatter()

    def _scatter(self) -> None:
        """Tied scores leave few distinct rules, so try many around the mixture's members."""
        rng = np.random.default_rng(0)
        members = self._mix()[0].candidates
        for index, size in enumerate(np.geomspace(0.01, 1, 300)):
            centre = members[index % len(members)].coefficients
            spread = size * (np.abs(centre) + 0.1)
            candidate = self._problem.evaluate(centre + spread * rng.standard_normal(len(centre)))
            if self._inequalities.hold(candidate.rates):
                self._pool.append(candidate)
