"""How far the rates in a count table may be from those of new people."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .arrays import Floats, reciprocal
from .layout import GroupCells, sum_groups
from .rates import Rate

# Tuning stops a threshold just past a row that helps it, which flatters a rate by about half a
# row. Half of that, added to a standard error, moves a 95% limit as far.
_ROWS_LEARNED = 0.25


class Noise(Protocol):
    """For the rows that a rule was tuned on, or for releases about them."""

    def errors(
        self, rate: Rate, groups: Sequence[GroupCells], counts: Floats
    ) -> tuple[Floats, Floats]:
        """The mean and the covariance of the groups' true rates, less those in `counts`."""


@dataclass(frozen=True, eq=False)
class Sampling:
    """The rows are a sample. `squares` is the count table with each weight squared."""

    squares: Floats

    def errors(
        self, rate: Rate, groups: Sequence[GroupCells], counts: Floats
    ) -> tuple[Floats, Floats]:
        counts = sum_groups(counts, groups)
        seen = np.nan_to_num(rate.of(counts))
        sizes = _effective_rows(rate, counts, sum_groups(self.squares, groups))
        # A hit and a miss are added, as by Agresti and Caffo, since a rate of 0 or 1 is not
        # certain.
        rates = (seen * sizes + 1) / (sizes + 2)
        deviations = np.sqrt(rates * (1 - rates) / (sizes + 2)) + _ROWS_LEARNED / sizes
        return rates - seen, np.diag(deviations**2)


def _effective_rows(rate: Rate, counts: Floats, squares: Floats) -> Floats:
    """How many equally weighted rows would be as precise.

    It is Kish's number, or fewer where the heavy rows are those with the rarer result.
    """
    rates, in_squares = np.nan_to_num([rate.of(counts), rate.of(squares)])
    spread = in_squares * (1 - rates) ** 2 + (1 - in_squares) * rates**2
    inflation = np.maximum(spread * reciprocal(rates * (1 - rates)), 1)
    return np.maximum(rate.size(counts) ** 2 * reciprocal(rate.size(squares)) / inflation, 1)
