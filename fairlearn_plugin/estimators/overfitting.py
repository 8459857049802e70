"""`cv="auto"`: a model may score its own training rows if it has too little room to learn them.

In-sample scores flatter a group's rate in proportion to coefficients / rows, while sampling moves
the rate by about 1 / √rows anyway. The limits here keep the first well under the second.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..rules.arrays import Floats, Ints
from ..rules.groups import MISSING
from .rows import Rows

_LEAST_ROWS, _ROWS_PER_COEFFICIENT, _COEFFICIENTS_PER_ROOT = 1000, 10, 5


@dataclass(frozen=True)
class Support:
    """The rows of the smallest cell: all of them, and those that its rates are measured on."""

    in_cell: float = 0
    in_event: float = 0

    @classmethod
    def of(cls, rows: Rows, conditions: tuple[int | None, ...], copies: Ints | None) -> Self:
        """Copies of a row count as one row with their total weight."""
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        squares = weights**2 if copies is None else weights * np.bincount(copies, weights)[copies]

        def smallest(among: np.ndarray) -> float:
            kept = among & (rows.cells != MISSING)
            return _least_effective_rows(rows.cells[kept], weights[kept], squares[kept])

        everyone = np.ones(len(rows), bool)
        labels = conditions or np.unique(rows.codes)
        events = (everyone if y is None else rows.codes == y for y in labels)
        return cls(smallest(everyone), min(map(smallest, events)))

    @property
    def is_large(self) -> bool:
        return self.in_event >= _LEAST_ROWS


def _least_effective_rows(cells: Ints, weights: Floats, squares: Floats) -> float:
    totals, spreads = np.bincount(cells, weights), np.bincount(cells, squares)
    effective = totals[spreads > 0] ** 2 / spreads[spreads > 0]
    return float(effective.min()) if len(effective) else 0.0


def cannot_overfit(capacity: float, n_rows: float) -> bool:
    most = min(n_rows / _ROWS_PER_COEFFICIENT, _COEFFICIENTS_PER_ROOT * n_rows**0.5)
    return n_rows >= _LEAST_ROWS and capacity <= most
