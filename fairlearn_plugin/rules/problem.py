"""The tuning rows as the solver sees them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Bools, Floats
from .bounds import Bound, Inequalities
from .cells import Layout
from .criteria import Criterion
from .objectives import Objective
from .probabilities import Probabilities, decide, linear_score
from .tally import Tally, reciprocal, total


@dataclass(frozen=True, eq=False)
class Candidate:
    """A deterministic rule, with its mean gain, share selected and rates on the tuning rows."""

    coefficients: Floats
    gain: float
    selected: float
    rates: Floats


class Problem:
    """Rules are built from `probabilities` and judged by `tally`."""

    def __init__(
        self,
        criterion: Criterion,
        objective: Objective,
        layout: Layout,
        probabilities: Probabilities,
        tally: Tally,
        weights: Floats | None = None,
    ) -> None:
        self.criterion, self.layout, self.tally, self.weights = criterion, layout, tally, weights
        self.objective = objective
        self.probabilities, self.outcome = probabilities, probabilities.outcome
        self.effects = probabilities.effects(criterion)
        # Dividing by the model's own masses gives each g a mean of 1 even if the model is biased.
        mass = np.concatenate(
            [total(probabilities.joint(rate.event), weights) for rate in criterion.rates]
        )
        mass /= len(self.outcome) if weights is None else weights.sum()
        self.effect_scale = reciprocal(np.where(mass > 1e-12, mass, 0)) * (tally.mass > 0)

    def restricted(self, kept: Bools) -> "Problem":
        """The same problem on some of the rows."""
        weights = np.where(kept, 1.0 if self.weights is None else self.weights, 0.0)
        tally = self.tally.reweighted(weights)
        return Problem(
            self.criterion, self.objective, self.layout, self.probabilities, tally, weights
        )

    @property
    def n_rates(self) -> int:
        return self.effects.shape[1]

    def by_event(self, flat: Floats) -> Floats:
        """One row for each (rate, stratum) and a column for each group."""
        return flat.reshape(-1, len(self.layout.groups))

    def rate_table(self, rates: Floats) -> Floats:
        return self.by_event(np.where(self.tally.mass > 0, rates.clip(0, 1), np.nan))

    def inequalities(self, bound: Bound) -> Inequalities:
        return bound.inequalities(self.by_event(self.tally.mass))

    def coefficients(self, multipliers: Floats) -> Floats:
        """The rule that trades gain against the rates at these prices."""
        gain = [self.objective.outcome_weight, self.objective.cost]
        return np.concatenate([gain, multipliers * self.effect_scale])

    def score(self, coefficients: Floats) -> Floats:
        return linear_score(coefficients, self.outcome, self.effects)

    def evaluate(self, coefficients: Floats, decisions: np.ndarray | None = None) -> Candidate:
        if decisions is None:
            decisions = decide(self.score(coefficients))
        hits, selected, rates = self.tally.measure(decisions)
        gain = self.objective.outcome_weight * hits - self.objective.cost * selected
        return Candidate(coefficients, gain, selected, rates)

    def value(self, gain: float) -> float:
        return float(self.objective.base + self.objective.scale * gain)

    @cached_property
    def unconstrained(self) -> Candidate:
        return self.evaluate(self.coefficients(np.zeros(self.n_rates)))

    @cached_property
    def constants(self) -> list[Candidate]:
        """Nobody and everybody. A fair coin between the two meets every bound."""
        no_effects = np.zeros(self.n_rates)
        return [
            self.evaluate(np.r_[0, cost, no_effects], np.full(len(self.outcome), cost < 0))
            for cost in (1.0, -1.0)
        ]
