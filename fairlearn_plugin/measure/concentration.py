"""Margins for means of independent values in [0, 1], such as a mixture's chances."""

import numpy as np
from scipy.special import rel_entr

from ..counts.arrays import Floats

# The share of the error level that goes to bounding the rates' variances.
_VARIANCE_SHARE = 0.1


def margins(scales: Floats, variances: Floats, steps: Floats, level: float) -> Floats:
    """How far a weighted sum of rates may fall below its mean: Hoeffding or Bernstein.

    The arguments have a row for each rate in the sum. A rate of weight w on n rows has a scale of
    w² / n and a step of |w| / n, and `variances` comes from `largest_variances`.
    """
    log_level = -np.log((1 - _VARIANCE_SHARE) * level)
    hoeffding = np.sqrt(log_level / 2 * scales.sum(axis=0))
    linear = log_level / 3 * steps.max(axis=0)
    spread = 2 * log_level * (scales * variances).sum(axis=0)
    return np.minimum(hoeffding, linear + np.sqrt(linear**2 + spread))


def largest_variances(rates: Floats, sizes: Floats, level: float) -> Floats:
    """p(1 - p) at the Chernoff confidence limit that lies towards one half."""
    # Two groups' limits are used, and each can fail on either side.
    limit = -np.log(_VARIANCE_SHARE * level / 4)
    observed = np.minimum(rates, 1 - rates).clip(0)
    low, high = observed, np.full_like(observed, 0.5)
    for _ in range(30):
        middle = (low + high) / 2
        divergence = rel_entr(observed, middle) + rel_entr(1 - observed, 1 - middle)
        plausible = sizes * divergence < limit
        low, high = np.where(plausible, middle, low), np.where(plausible, high, middle)
    return high * (1 - high)
