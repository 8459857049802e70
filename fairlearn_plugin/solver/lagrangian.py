"""An objective under a system of constraints, and the rule that answers each set of prices.

Give each inequality a price. The rule that maximises the gain less those prices decides each row
on its own, by a score that is linear in the row's probabilities: the plug-in rule.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..counts.arrays import Floats
from ..policy.objectives import Objective
from .system import System
from .tuning_set import Candidate, TuningSet


@dataclass(frozen=True, eq=False)
class Problem:
    objective: Objective
    system: System

    @property
    def tuning(self) -> TuningSet:
        return self.system.tuning

    @cached_property
    def scale(self) -> float:
        return self.objective.scale

    @cached_property
    def unpriced(self) -> Floats:
        """The coefficients of the unconstrained rule."""
        return self.tuning.unpriced(self.objective)

    def gain(self, candidate: Candidate) -> float:
        """The objective, in units of the score."""
        return (self.objective.of(candidate.counts) + candidate.profit) / self.scale

    def rates(self, candidate: Candidate) -> Floats:
        return self.system.rates_in(candidate.counts)

    def multipliers(self, prices: Floats) -> Floats:
        """The price of each rate, from those of the inequalities."""
        return prices @ self.system.on_rates

    def direction(self, multipliers: Floats) -> Floats:
        """What these multipliers add to the coefficients."""
        return (multipliers @ self.system.shapes).reshape(self.unpriced.shape)

    def coefficients(self, prices: Floats) -> Floats:
        return self.unpriced + self.direction(self.multipliers(prices))

    def worth(self, prices: Floats, gain: Floats | float, rates: Floats) -> Floats:
        """The Lagrangian. No rule within the bounds gains more than its largest value."""
        from_levels = np.maximum(self.system.rewards - prices @ self.system.on_levels, 0).sum()
        return gain - rates @ self.multipliers(prices) + prices @ self.system.limits + from_levels
