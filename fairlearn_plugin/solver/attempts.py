"""Solve one linear problem after another, keeping the rules that each one finds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..counts.arrays import Floats
from ..policy.constraints import Constraint
from ..policy.objectives import Objective
from .search import Search
from .system import Inequality, Problem, System
from .target import Target
from .tuning_set import Candidate, TuningSet


@dataclass(frozen=True)
class Mixture:
    """Rules with the chance of each.

    `prices` tells how fast the objective rises as each constraint is loosened. The last two
    fields tell how much more of the objective a mixture, and any rule, might reach.
    """

    members: tuple[Candidate, ...]
    weights: Floats
    prices: dict[Constraint, float] = field(default_factory=dict)
    determinism_loss: float = 0.0
    duality_gap: float = 0.0

    @classmethod
    def only(cls, rule: Candidate) -> "Mixture":
        return cls((rule,), np.ones(1))

    @property
    def mean(self) -> Candidate:
        parts = zip(*((m.coefficients, m.counts, m.profit) for m in self.members), strict=True)
        coefficients, counts, profit = (np.tensordot(self.weights, part, 1) for part in parts)
        return Candidate(coefficients, counts, float(profit))


@dataclass(frozen=True)
class Attempt:
    """The best mixture for one linear problem. If `breach` is above 0, it is only the nearest."""

    mixture: Mixture
    breach: float
    target: Target
    extra: Sequence[Inequality]
    search: Search | None


class Attempts:
    """`tried` holds every rule so far, and each new search starts from those that were of use."""

    def __init__(self, tuning: TuningSet, start: Sequence[Candidate]) -> None:
        self.tuning = tuning
        self._useful = dict.fromkeys([*tuning.constants, *start])
        self.tried = dict(self._useful)

    def system(self, target: Target, extra: Sequence[Inequality] = ()) -> System:
        return System(self.tuning, [*map(target.inequalities, target.constraints), extra])

    def solve(
        self, objective: Objective, target: Target, extra: Sequence[Inequality] = ()
    ) -> Attempt:
        problem = Problem(objective, self.system(target, extra))
        free = self.tuning.evaluate(problem.unpriced)
        self.tried[free] = None
        if not problem.system.rewards.any() and problem.system.holds(problem.rates(free)):
            self._useful[free] = None
            return Attempt(Mixture.only(free), 0.0, target, extra, None)
        search = Search(problem, [*self._useful, free])
        if not search.sweep(free):
            search.improve()
        return self._conclude(search, target, extra)

    def _conclude(self, search: Search, target: Target, extra: Sequence[Inequality]) -> Attempt:
        weights, breach = search.mixture()
        used = np.flatnonzero(weights)
        members = tuple(search.pool[at] for at in used)
        self.tried |= dict.fromkeys(search.pool)
        self._useful |= dict.fromkeys(members)
        prices = dict.fromkeys(target.constraints, 0.0)
        prices.update(zip(target.constraints, search.constraint_prices().tolist(), strict=False))
        mixture = Mixture(members, weights[used], prices, duality_gap=search.duality_gap())
        return Attempt(mixture, breach, target, extra, search)

    def look_for_single(self, attempt: Attempt, allowance: float, thorough: bool) -> None:
        """Add deterministic rules that lie near an attempt's mixture, and within its bounds."""
        search = attempt.search
        if search is None or search.single_loss() <= allowance or (search.swept and not thorough):
            return

        def inside(share: float) -> System:
            return self.system(replace(attempt.target, share=share), attempt.extra)

        search.find_single_rule(inside, allowance, thorough)
        self.tried |= dict.fromkeys(search.pool)
