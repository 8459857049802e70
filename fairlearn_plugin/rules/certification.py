"""Finite-sample tests that a rule's population gap is within a bound.

The argument is in docs/guarantees.md. It needs i.i.d. rows that the rule never saw.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr
from scipy.stats import norm

from ..state import stored
from .arrays import Floats
from .bounds import Bound

# The share of the error level that goes to bounding the rates' variances.
_VARIANCE_SHARE = 0.1


@stored("certificate")
@dataclass(frozen=True)
class Certificate:
    """With chance `confidence` over training sets, no rule beyond `bound` is returned.

    `kind` says whether `bound` is a `tol` or a `min_ratio`. `n_rows` rows were held out for the
    test, and the rule's gap on them was `held_out_gap`.
    """

    bound: float
    kind: str
    confidence: float
    n_rows: int
    held_out_gap: float

    def __str__(self) -> str:
        claim = "gap is at most" if self.kind == "tol" else "ratio is at least"
        return (
            f"Certified at confidence {self.confidence:g} on {self.n_rows} held-out rows: the "
            f"population {claim} {self.bound:g}."
        )


def certifies(rates: Floats, counts: Floats, bound: Bound, confidence: float) -> bool:
    """`rates` and `counts` have a row for each event and a column for each group.

    A rule that breaks the bound breaks one fixed inequality, and passes only if that one's test
    errs. So each test runs at the full level, however many groups there are.
    """
    if not counts.all():
        return False
    excess = bound.ratio * rates[:, :, None] - rates[:, None, :] - bound.slack
    return _all_pairs(excess + _margins(rates, counts, bound.ratio, confidence) <= 0)


def _all_pairs(passed: np.ndarray) -> bool:
    return bool((passed | np.eye(passed.shape[1], dtype=bool)).all())


def _pair_variances(variances: Floats, ratio: float) -> Floats:
    return ratio**2 * variances[:, :, None] + variances[:, None, :]


def _margins(rates: Floats, counts: Floats, ratio: float, confidence: float) -> Floats:
    """How far `ratio * rate_i - rate_j` may fall below its mean: Hoeffding or Bernstein."""
    level = 1 - confidence
    log_level = -np.log((1 - _VARIANCE_SHARE) * level)
    # Two groups' limits are used, and each can fail on either side.
    variances = _largest_variance(rates, counts, _VARIANCE_SHARE * level / 4)
    hoeffding = np.sqrt(log_level / 2 * _pair_variances(1 / counts, ratio))
    linear = log_level / 3 * np.maximum(ratio / counts[:, :, None], 1 / counts[:, None, :])
    spread = 2 * log_level * _pair_variances(variances / counts, ratio)
    return np.minimum(hoeffding, linear + np.sqrt(linear**2 + spread))


def _largest_variance(rates: Floats, counts: Floats, level: float) -> Floats:
    """p(1 - p) at the Chernoff confidence limit that lies towards one half."""
    observed = np.minimum(rates, 1 - rates).clip(0)
    low, high = observed, np.full_like(observed, 0.5)
    for _ in range(30):
        middle = (low + high) / 2
        divergence = rel_entr(observed, middle) + rel_entr(1 - observed, 1 - middle)
        plausible = counts * divergence < -np.log(level)
        low, high = np.where(plausible, middle, low), np.where(plausible, high, middle)
    return high * (1 - high)


def growth_needed(rates: Floats, counts: Floats, bound: Bound, confidence: float) -> float:
    """About how many times these rows would let 99 runs in 100 certify exact parity's rule."""
    # A small group's count is itself uncertain, and the group may be rarer than it looks.
    counts = np.maximum(counts - np.sqrt(counts), 0.5)
    overall = np.average(rates, axis=1, weights=counts, keepdims=True).clip(0.01, 0.99)
    level_rates = np.broadcast_to(overall, counts.shape)
    room = bound.slack + (1 - bound.ratio) * overall[:, :, None]
    z_score = norm.isf(0.01 / (counts.size * (counts.shape[1] - 1)))
    growth = 1.5
    while growth < 1e15:
        # Both the tuning half and the held-out half add sampling noise.
        noise = _pair_variances(2 * overall * (1 - overall) / (growth * counts), bound.ratio)
        margins = _margins(level_rates, growth * counts, bound.ratio, confidence)
        if _all_pairs(margins + z_score * np.sqrt(noise) <= room):
            break
        growth *= 1.1
    return growth
