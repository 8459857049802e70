"""Finite-sample tests that a rule's population gap is within a bound.

The argument is in docs/guarantees.md. It needs i.i.d. rows that the rule never saw.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from scipy.special import log_ndtr, logsumexp
from scipy.stats import norm

from ..counts.arrays import Bools, Floats
from ..policy.constraints import Constraint
from ..storage.state import stored
from .claims import Claims

# The share of the error level for the claims that get easier as the rules loosen. The rule that
# is returned is pressed against the others, so these need little.
_EASING_SHARE = 0.2


@stored("certificate")
@dataclass(frozen=True)
class Certificate:
    """The promise that a fit with `confidence` makes, kept in `certificate_`.

    The chance, over training sets, that such a fit returns a rule that breaks a bound in the
    population is at most 1 − `confidence`. The rows must be drawn independently from that
    population. Printing the certificate states it in words.

    Attributes
    ----------
    bound : float or None
        The first parity's bound, or None if there is no parity.
    kind : {"tol", "min_ratio"} or None
        Which kind of bound that is.
    confidence : float
        The confidence that was asked.
    n_rows : int
        The number of rows that were held out for the test.
    held_out_gap : float
        The rule's gap on them, in the widest parity. It is NaN if there is none.
    constraints : tuple
        Every constraint that is certified, as it was asked. They hold together.
    left_out : tuple of str
        The groups' rates that a `min_rows` left unconstrained, and so uncertified.
    """

    __module__ = "fairlearn_plugin"

    bound: float | None
    kind: str | None
    confidence: float
    n_rows: int
    held_out_gap: float
    constraints: tuple[Constraint, ...] = ()
    left_out: tuple[str, ...] = ()

    def __str__(self) -> str:
        measure = "gap is at most" if self.kind == "tol" else "ratio is at least"
        if self.bound is None or len(self.constraints) > 1 or self._names_columns:
            claim = f"meets {', '.join(map(str, self.constraints))}"
        else:
            claim = f"{measure} {self.bound:g}"
        exempt = f" By min_rows, it leaves out {'; '.join(self.left_out)}." if self.left_out else ""
        return (
            f"Certified at confidence {self.confidence:g} on {self.n_rows} held-out rows: the "
            f"population {claim}.{exempt}"
        )

    @property
    def _names_columns(self) -> bool:
        return any(each.by is not None for each in self.constraints)


@dataclass(frozen=True, eq=False)
class Observed:
    """One rule's rates on some rows."""

    rates: Floats
    sizes: Floats

    def passes(self, claims: Claims, level: float) -> bool:
        return claims.pass_exactly(self.rates, self.sizes, level)

    @property
    def smoothed(self) -> "Observed":
        """A rate near 0 or 1 on a handful of rows is chance, and would promise too little noise."""
        rates = (np.nan_to_num(self.rates) * self.sizes + 2) / (self.sizes + 4)
        return Observed(rates, np.maximum(self.sizes, 0.5))


def worth_testing(claims: Claims, tuned: Sequence[Observed], level: float) -> list[int]:
    """Leave out each rule that is as likely to fail as some looser one.

    The first failure ends the sequence. A very high precision, for one, rests on too few rows to be
    shown.
    """
    risks = np.array([_log_risk(claims, each.smoothed, level) for each in tuned])
    return [at for at, risk in enumerate(risks) if (risk < risks[at + 1 :]).all()]


def _log_risk(claims: Claims, tuned: Observed, level: float) -> float:
    """About the log of the chance that the rule fails on as many new rows."""
    errors = claims.errors(tuned.rates, tuned.sizes)
    margins = claims.margins(tuned.rates, tuned.sizes, level)
    shortfalls = (claims.excess(tuned.rates) + margins) / (np.sqrt(2) * errors)
    return logsumexp(np.append(log_ndtr(shortfalls), -np.inf))


def easing_claims(claims: Claims, tightest: Observed, loosest: Observed) -> Bools:
    """Those whose margin grows by half from the tightest rule to the loosest."""
    return claims.excess(loosest.rates) < 1.5 * claims.excess(tightest.rates).clip(max=-1e-9)


def loosest_certified(
    claims: Claims, easing: Bools, held_out: Sequence[Observed], level: float
) -> int | None:
    """Test the `easing` claims from the loosest rule down, and the others from the tightest up.

    Each sequence ends at its first failure, so it errs only if its first false claim passes. One
    that goes down lets a looser rule pass where the tightest overshoots in favouring a group.
    """
    share = _EASING_SHARE if easing.any() else 0
    rising, falling = claims.take(~easing), claims.take(easing)
    passed = list(takewhile(lambda rule: rule.passes(rising, (1 - share) * level), held_out))
    if not passed:
        return None
    looser = held_out[len(passed) - 1 :] if share else []
    return len(passed) - 1 if all(rule.passes(falling, share * level) for rule in looser) else None


def margin_needed(claims: Claims, rates: Floats, sizes: Floats, level: float) -> Floats:
    """How far inside each claim a rule must be tuned, for 99 runs in 100 to certify it."""
    # Both the tuning half and the held-out half add sampling noise.
    noise = np.sqrt(2) * claims.errors(rates, sizes)
    margins = claims.margins(rates, sizes, (1 - _EASING_SHARE) * level)
    return margins + norm.isf(0.01 / max(len(margins), 1)) * noise


def growth_needed(claims: Claims, rates: Floats, sizes: Floats, level: float) -> float:
    """About how many times these rows would certify a rule that is tuned to these rates."""
    # A small group's count is itself uncertain, and the group may be rarer than it looks.
    sizes = np.maximum(sizes - np.sqrt(sizes), 0.5)
    growth, margin = 1.5, -claims.excess(rates)
    while growth < 1e15 and (margin_needed(claims, rates, growth * sizes, level) > margin).any():
        growth *= 1.1
    return growth
