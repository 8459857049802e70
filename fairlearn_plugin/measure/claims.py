"""The inequalities that a certificate claims for the population, and their test."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import binom, norm

from ..counts.arrays import Bools, Floats, Ints
from ..policy.bounds import Bound
from . import binomial

# The position of a rate that is known to be zero, which lets a limit be written as a pair.
NO_RATE = -1
# The positions of two rates, then the ratio and the slack.
Claim = tuple[int, int, float, float]


def pairs_within(positions: Iterable[int], bound: Bound) -> list[Claim]:
    rates = list(positions)
    return [(a, b, bound.ratio, bound.slack) for a in rates for b in rates if a != b]


@dataclass(frozen=True, eq=False)
class Claims:
    """`ratio * rates[high] - rates[low] <= slack`, with an entry for each inequality.

    Rules that break a claim break one fixed inequality, and pass only if that one's test errs. So
    each test runs at the full `level`, however many there are.
    """

    high: Ints
    low: Ints
    ratio: Floats
    slack: Floats

    @classmethod
    def of(cls, claims: list[Claim]) -> "Claims":
        high, low, ratio, slack = np.reshape(claims, (-1, 4)).T
        return cls(high.astype(int), low.astype(int), ratio, slack)

    def take(self, chosen: Bools) -> "Claims":
        return Claims(self.high[chosen], self.low[chosen], self.ratio[chosen], self.slack[chosen])

    def _sides(self, values: Any) -> Floats:
        return np.append(values, 0)[[self.high, self.low]]

    @property
    def _weights(self) -> Floats:
        return np.array([self.ratio, np.ones(len(self.ratio))])

    def _scales(self, sizes: Floats) -> Floats:
        return self._weights**2 * self._sides(1 / sizes)

    def excess(self, rates: Floats) -> Floats:
        high, low = self._sides(rates)
        return self.ratio * high - low - self.slack

    def errors(self, rates: Floats, sizes: Floats) -> Floats:
        """The standard error of each excess."""
        return np.sqrt((self._scales(sizes) * self._sides(rates * (1 - rates))).sum(axis=0))

    def margins(self, rates: Floats, sizes: Floats, level: float) -> Floats:
        """About the margin that `pass_exactly` asks of each claim, which counts whole rows."""
        steps = (self._weights * self._sides(1 / sizes)).sum(axis=0)
        return norm.isf(level) * self.errors(rates, sizes) + steps

    def pass_exactly(self, rates: Floats, sizes: Floats, level: float) -> bool:
        """The test for decisions of 0 or 1, whose counts are binomial."""
        if not sizes.all():
            return False
        excess, spread = self.excess(rates), self._scales(sizes).sum(axis=0)
        doubtful = np.flatnonzero(~binomial.plainly_pass(excess, spread, level))
        worst_first = doubtful[np.argsort(-(excess / np.sqrt(spread))[doubtful])]
        hits, rows = (np.rint(each).astype(int) for each in (rates * sizes, sizes))
        return all(self._passes(at, hits, rows, level) for at in worst_first)

    def _passes(self, at: int, hits: Ints, sizes: Ints, level: float) -> bool:
        high, low, slack = self.high[at], self.low[at], self.slack[at]
        if low == NO_RATE:
            return binom.cdf(hits[high], sizes[high], slack) <= level
        if high == NO_RATE:
            return binom.sf(hits[low] - 1, sizes[low], -slack) <= level
        pair = [high, low]
        return binomial.pair_passes(hits[pair], sizes[pair], self.ratio[at], slack, level)
