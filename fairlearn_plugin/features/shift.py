"""Refuse a batch whose column no longer means what it did in the fit.

New people differ a little, and one row can be anything. So each test asks for a change that is
both large and far beyond chance, as a new unit, a new coding or a failed export gives.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import bdtrc

from ..exceptions import ShiftError
from ..rules.arrays import Bools, Floats
from ..state import stored

_LEAST_ROWS, _BY_CHANCE = 20, 1e-6
# However many rows a fit had, new people may bring something new this often.
_NOVELTY = 1e-3
# The share of a batch, beyond what the fit expected, that must be unseen, missing or out of range.
_UNSEEN, _MISSING, _OUTSIDE = 0.01, 0.5, 0.9
# Percentages differ from fractions by more than the first ratio, and the years or day numbers of
# this batch from those of the fit by less than the second.
_NEW_UNIT, _OTHER_DATE = 20, 1.25
# A counter's values lie at most this far apart on average.
_COUNTER_STEP = 10

_IS_ACCEPTED = ContextVar("shift is accepted", default=False)


@contextmanager
def accept_shift() -> Iterator[None]:
    """Decide batches that would raise `ShiftError`, within a `with` block.

    Use it when you know why a batch is unlike the rows of the fit, as when it is one branch's
    customers, or rows that an explainer has made up. The bound was not tuned for such rows.

    Returns
    -------
    context manager
        It affects the current thread alone.

    Examples
    --------
    >>> import numpy as np
    >>> from fairlearn_plugin.preprocessing import TableEncoder, accept_shift
    >>> percentages = np.linspace(0, 100, 50)[:, None]
    >>> with accept_shift():
    ...     TableEncoder().fit(percentages).transform(percentages / 100).shape
    (50, 1)
    """
    token = _IS_ACCEPTED.set(True)
    try:
        yield
    finally:
        _IS_ACCEPTED.reset(token)


def is_checked(n_rows: int) -> bool:
    return n_rows >= _LEAST_ROWS and not _IS_ACCEPTED.get()


def check_unseen(name: Hashable, is_unseen: Bools, expected: float) -> None:
    """The share of rare values in the fit is about the share of unseen ones to expect later.

    A batch from one part of the population may have several times as many.
    """
    margin = np.clip(10 * expected, _UNSEEN, 0.25)
    if _is_far_beyond(is_unseen, expected, margin):
        raise ShiftError(name, f"has values unseen in the fit in {_shares(is_unseen, expected)}")


def check_missing(name: Hashable, is_missing: Bools, expected: float) -> None:
    if _is_far_beyond(is_missing, expected, _MISSING):
        raise ShiftError(name, f"is missing in {_shares(is_missing, expected)}")


def _shares(flagged: Bools, expected: float) -> str:
    return f"{flagged.mean():.1%} of these rows, where {expected:.1%} were expected"


def _is_far_beyond(flagged: Bools, expected: float, margin: float) -> bool:
    count = np.count_nonzero(flagged)
    if count < (expected + margin) * len(flagged):
        return False
    return bool(bdtrc(count - 1, len(flagged), max(expected, _NOVELTY)) < _BY_CHANCE)


@stored("spread")
@dataclass(frozen=True)
class Spread:
    """Where a numeric column lay in the fit. `sizes` are a small, a usual and a large value."""

    missing: float
    low: float
    middle: float
    high: float
    sizes: tuple[float, ...]
    is_whole: bool
    is_date: bool

    @classmethod
    def of(cls, column: Floats, is_date: bool) -> Self:
        values = column[~np.isnan(column)]
        low, middle, high = np.quantile(values, [0.005, 0.5, 0.995]).tolist()
        nonzero = np.abs(values[values != 0])
        sizes = np.quantile(nonzero, [0.05, 0.5, 0.95]).tolist() if len(nonzero) else ()
        missing, is_whole = 1 - len(values) / len(column), not (values % 1).any()
        return cls(missing, low, middle, high, tuple(sizes), is_whole, is_date)

    def check(self, name: Hashable, column: Floats) -> None:
        is_missing = np.isnan(column)
        check_missing(name, is_missing, self.missing)
        values = column[~is_missing]
        if self.is_date or len(values) < _LEAST_ROWS:
            return
        if (self._has_left(values) or self._has_new_unit(values)) and not self._counts_on(values):
            raise ShiftError(
                name,
                f"ran from {self.low:.4g} to {self.high:.4g} in the fit, and in these rows runs "
                f"from {values.min():.4g} to {values.max():.4g}",
            )

    def _has_left(self, values: Floats) -> bool:
        if ((values < self.low) | (values > self.high)).mean() < _OUTSIDE:
            return False
        return not self.middle / _OTHER_DATE < np.median(values) < self.middle * _OTHER_DATE

    def _has_new_unit(self, values: Floats) -> bool:
        """Fractions in place of percentages lie within the range, at one end of it."""
        nonzero = np.abs(values[values != 0])
        if not self.sizes or len(nonzero) < _LEAST_ROWS:
            return False
        (small, usual, large), size = self.sizes, np.median(nonzero)
        return not min(small, usual / _NEW_UNIT) <= size <= max(large, usual * _NEW_UNIT)

    def _counts_on(self, values: Floats) -> bool:
        """A counter moves up, where a smaller unit would spread the values out as well."""
        is_later = self.is_whole and not (values % 1).any() and values.min() > self.middle
        span = max(2 * (self.high - self.low), _COUNTER_STEP * len(np.unique(values)))
        return bool(is_later and np.ptp(values) <= span)
