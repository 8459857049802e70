"""Measure the objective and the rates of any decisions on the tuning rows.

Rates are flat, one for each (rate, cell), and 0 for an empty cell.
"""

from typing import Protocol

import numpy as np

from .arrays import Bools, Floats, Ints
from .criteria import ByLabel, Criterion
from .objectives import Objective
from .probabilities import Probabilities


class Tally(Protocol):
    mass: Floats
    positive_share: float
    is_estimate: bool

    def measure(self, decisions: np.ndarray) -> tuple[float, float, Floats]:
        """The means of `decision * y` and of `decision`, and the rates."""

    def row_effects(self, direction: Floats, rows: Ints) -> Floats:
        """What deciding 1 on each of `rows` adds to `direction @ rates`."""

    def reweighted(self, weights: Floats) -> "Tally":
        """The same rows with other weights."""


def reciprocal(values: Floats) -> Floats:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def total(matrix: Floats, weights: Floats | None) -> Floats:
    return (np.ones(len(matrix)) if weights is None else weights) @ matrix


class CountedTally:
    """Rates on the true groups and labels."""

    is_estimate = False

    def __init__(
        self,
        criterion: Criterion,
        cells: Ints,
        n_cells: int,
        positive: Bools,
        weights: Floats | None = None,
    ) -> None:
        self._criterion, self._n_cells, self._weights = criterion, n_cells, weights
        # Rows of no known cell take the first two codes, so they count in the objective alone.
        self._codes = 2 * (cells.astype(np.int16) + 1) + positive
        totals = self._count(weights)
        self._total = totals.sum()
        self.n_missing = int(np.count_nonzero(self._codes < 2))
        self.positive_share = float(totals[1::2].sum() / self._total)
        self.mass = self._table("event") @ totals
        self._slopes = self._table("slope") * reciprocal(self.mass)[:, None]
        self._offsets = self._table("base") @ totals * reciprocal(self.mass)

    def _table(self, field: str) -> Floats:
        cells = np.eye(self._n_cells, self._n_cells + 1, k=1)
        return np.vstack([np.kron(cells, getattr(rate, field)) for rate in self._criterion.rates])

    def _count(self, weights: Floats | None) -> Floats:
        return np.bincount(self._codes, weights, 2 * self._n_cells + 2).astype(float)

    def effective_rows(self) -> Floats:
        """The number of equally weighted rows that would measure each rate as precisely."""
        if self._weights is None:
            return self.mass
        return self.mass**2 * reciprocal(self._table("event") @ self._count(self._weights**2))

    def measure(self, decisions: np.ndarray) -> tuple[float, float, Floats]:
        selected = self._count(decisions if self._weights is None else decisions * self._weights)
        rates = self._offsets + self._slopes @ selected
        return selected[1::2].sum() / self._total, selected.sum() / self._total, rates

    def row_effects(self, direction: Floats, rows: Ints) -> Floats:
        effects = (direction @ self._slopes)[self._codes[rows]]
        return effects if self._weights is None else effects * self._weights[rows]

    def row_gains(self, objective: Objective) -> Floats:
        gains = objective.gain((self._codes % 2).astype(float)) / self._total
        return gains if self._weights is None else gains * self._weights

    def reweighted(self, weights: Floats) -> "CountedTally":
        cells, positive = np.divmod(self._codes - 2, 2)
        return CountedTally(self._criterion, cells, self._n_cells, positive == 1, weights)


class EstimatedTally:
    """Rates in expectation, where a row's group, or its label too, is only a probability."""

    is_estimate = True

    def __init__(
        self, criterion: Criterion, beliefs: Probabilities, weights: Floats | None = None
    ) -> None:
        weights = np.ones(len(beliefs.outcome)) if weights is None else weights
        self._weights, self._outcome, self._total = weights, beliefs.outcome, weights.sum()
        self._criterion, self._beliefs = criterion, beliefs
        self._effects = beliefs.effects(criterion)

        def totals(by_label: list[ByLabel]) -> Floats:
            return np.concatenate([weights @ beliefs.joint(pair) for pair in by_label])

        self.positive_share = float(weights @ beliefs.outcome / self._total)
        self.mass = totals([rate.event for rate in criterion.rates])
        self._offsets = totals([rate.base for rate in criterion.rates])

    def measure(self, decisions: np.ndarray) -> tuple[float, float, Floats]:
        selected = decisions * self._weights
        rates = (self._offsets + selected @ self._effects) * reciprocal(self.mass)
        return selected @ self._outcome / self._total, selected.sum() / self._total, rates

    def row_effects(self, direction: Floats, rows: Ints) -> Floats:
        return self._effects[rows] @ (direction * reciprocal(self.mass)) * self._weights[rows]

    def reweighted(self, weights: Floats) -> "EstimatedTally":
        return EstimatedTally(self._criterion, self._beliefs, weights)
