"""An exact test that two binomial rates are within a bound of each other.

It follows Berger and Boos (1994), "P values maximized over a confidence set for the nuisance
parameter". Every shortcut here can only raise the p-value, so none costs validity.
"""

import numpy as np
from scipy.special import betaincinv, gammaln, xlog1py, xlogy

from ..counts.arrays import Floats, Ints

# The share of the error level that goes to the confidence limits on the two rates.
_LIMITS_SHARE = 0.01
# The limits are about seven standard errors apart, so the finer grid gives away 0.03 of one. The
# coarser grid settles most pairs at a sixteenth of the cost.
_STEPS = (16, 256)
# Counts further out than this many standard deviations are not summed, and count against the rule.
_SPAN = 7


def pair_passes(hits: Ints, sizes: Ints, ratio: float, slack: float, level: float) -> bool:
    """Whether the counts show that `ratio * rate[0] - rate[1] <= slack`."""
    miss = _LIMITS_SHARE * level / 4
    lowest, highest = _lower_limit(hits, sizes, miss), 1 - _lower_limit(sizes - hits, sizes, miss)
    start = max(lowest[0], (lowest[1] + slack) / ratio)
    if start > highest[0]:
        return True  # No rates within the limits break the bound.
    end = np.clip((highest[1] + slack) / ratio, start, highest[0])
    for steps in _STEPS:
        # The tail grows as the first rate falls and as the second rises. So one corner of each
        # step bounds it for all the rates in that step, and nothing hides between the points.
        edges = np.linspace(start, end, steps + 1)
        second = np.clip(ratio * edges[1:] - slack, 0, highest[1])
        if _tails(hits, sizes, ratio, edges[:-1], second).max() <= level - 4 * miss:
            return True
    return False


def plainly_pass(excess: Floats, spread: Floats, level: float) -> np.ndarray:
    """Hoeffding's bound on the same tail. `spread` is ratio² / size[0] + 1 / size[1]."""
    return excess + np.sqrt(-np.log((1 - _LIMITS_SHARE) * level) * spread / 2) <= 0


def _lower_limit(hits: Ints, sizes: Ints, miss: float) -> Floats:
    """Clopper and Pearson's."""
    return np.where(hits > 0, betaincinv(np.maximum(hits, 1), sizes - hits + 1, miss), 0)


def _tails(hits: Ints, sizes: Ints, ratio: float, first: Floats, second: Floats) -> Floats:
    """For each pair of true rates, the chance of a difference as small as the one seen."""
    first_counts, first_chances = _distributions(sizes[0], first)
    second_counts, second_chances = _distributions(sizes[1], second)
    ties = hits[1] + ratio * sizes[1] / sizes[0] * (first_counts - hits[0])
    n_below = np.searchsorted(second_counts, ties - 1e-6)
    below = np.pad(second_chances.cumsum(axis=1), ((0, 0), (1, 0)))[:, n_below]
    return 1 - (first_chances * below).sum(axis=1)


def _distributions(size: int, rates: Floats) -> tuple[Ints, Floats]:
    """The likely counts, and their chances with a row for each rate."""
    span = _SPAN * (np.sqrt(size * (rates * (1 - rates)).max()) + 1)
    least, most = size * rates.min() - span, size * rates.max() + span
    counts = np.arange(max(int(least), 0), min(int(most), size) + 1)
    ways = gammaln(size + 1) - gammaln(counts + 1) - gammaln(size - counts + 1)
    rates = rates[:, None]
    return counts, np.exp(ways + xlogy(counts, rates) + xlog1py(size - counts, -rates))
