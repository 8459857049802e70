"""Bounds on the groups' rates, and the requirements that every constraint comes down to."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..counts.arrays import Floats, check_number
from ..storage.state import stored

DEFAULT_TOL = 0.01
# What floating-point sums may add to a rate.
ROUNDING = 1e-10
GAP, RATIO, EXCESS, LOWEST, HIGHEST, FALL = "gap", "ratio", "excess", "lowest", "highest", "fall"


@stored("bound")
@dataclass(frozen=True)
class Bound:
    """`ratio * a - b <= slack` for any two groups' rates a and b.

    With `to_overall`, a Moment's meaning, a and b are a group's rate and the overall rate.
    """

    ratio: float = 1.0
    slack: float = 0.0
    to_overall: bool = False

    @property
    def is_exact(self) -> bool:
        return self.ratio == 1 and self.slack == 0

    @property
    def tol(self) -> float | None:
        return self.slack if self.ratio == 1 and not self.to_overall else None

    def scaled(self, share: float) -> "Bound":
        """A share of this bound: 0 is exact parity and 1 changes nothing."""
        return replace(
            self, ratio=self.ratio + (1 - share) * (1 - self.ratio), slack=self.slack * share
        )

    def __str__(self) -> str:
        if self.to_overall and self.ratio == 1:
            return f"each group's rate within {self.slack:g} of the overall rate"
        if self.to_overall:
            return (
                f"each group's rate within a ratio of {self.ratio:g} of the overall rate, "
                f"with slack {self.slack:g}"
            )
        if self.ratio == 1:
            return f"a gap of at most {self.slack:g} between groups"
        return f"a ratio of at least {self.ratio:g} between groups"


def read_bound(constraints: Any, tol: Any, min_ratio: Any) -> Bound:
    """The one bound among a Moment, `tol` and `min_ratio`."""
    is_moment = not isinstance(constraints, str)
    given = {
        "a Moment as constraints": is_moment,
        "tol": tol is not None,
        "min_ratio": min_ratio is not None,
    }
    if sum(given.values()) > 1:
        names = " and ".join(name for name, is_given in given.items() if is_given)
        raise ValueError(f"{names} each state a bound; pass only one of them.")
    if is_moment:
        name = "The Moment's difference_bound or ratio_bound_slack"
        return Bound(float(constraints.ratio), check_number(constraints.eps, name, 0), True)
    if min_ratio is not None:
        return Bound(ratio=check_number(min_ratio, "min_ratio", 0, 1, ends="(]"))
    return Bound(slack=DEFAULT_TOL if tol is None else check_number(tol, "tol", 0, 1))


def largest_gap(rates: Floats) -> float:
    """Largest minus smallest rate, at the worst event (row); NaN marks an empty cell."""
    return float(np.nanmax(np.fmax.reduce(rates, axis=1) - np.fmin.reduce(rates, axis=1)))


def smallest_ratio(rates: Floats) -> float:
    """Smallest over largest rate, at the worst event; rates that are all zero are equal."""
    high, low = np.fmax.reduce(rates, axis=1), np.fmin.reduce(rates, axis=1)
    return float(np.divide(low, high, out=np.ones_like(high), where=high > ROUNDING).min())


@dataclass(frozen=True, eq=False)
class Requirement:
    """A `figure`, and the most that is `asked` of it, or for a ratio or the lowest rate the least.

    The figure is the gap or the ratio between the groups; their lowest or highest rate; the largest
    fall from the plain rule; or a Moment's excess, the most that `scale` times a group's or the
    overall rate lies above the other. `deepest` is how far inside its bound a rate can lie.
    """

    figure: str
    asked: float
    scale: float = 1.0
    deepest: float = 1.0

    @property
    def is_floor(self) -> bool:
        """Whether the figure must be at least what was asked, and not at most."""
        return self.figure in (RATIO, LOWEST)

    @property
    def is_parity(self) -> bool:
        """Whether it sets groups against each other."""
        return self.figure in (GAP, RATIO, EXCESS)

    @property
    def bound(self) -> Bound:
        """A parity's figure as an inequality between two rates."""
        if self.figure == RATIO:
            return Bound(ratio=self.asked)
        return Bound(self.scale, self.asked, to_overall=self.figure == EXCESS)

    def shortfall(self, value: Any) -> Any:
        return self.asked - value if self.is_floor else value - self.asked

    def tightened(self, share: float, depth: float) -> Self:
        """As asked at a `share` of 1. At 0, a parity is exact, and another lies `depth` inside."""
        if not self.is_parity:
            inside = min((1 - share) * depth, self.deepest)
            return replace(self, asked=self.asked + (inside if self.is_floor else -inside))
        bound = self.bound.scaled(max(share, 0))
        if self.figure == RATIO:
            return replace(self, asked=bound.ratio)
        return replace(self, asked=bound.slack, scale=bound.ratio)

    def loosened(self, reached: float, spare: float) -> Self:
        """The nearest, in thousandths, that `reached` meets by `spare`."""
        sign = -1 if self.is_floor else 1
        start = np.nan_to_num(sign * reached, nan=sign * self.asked)
        if self.figure not in (LOWEST, HIGHEST):  # An end that is met with ease stays as it is.
            start = max(start, sign * self.asked)
        asked = sign * max(np.ceil(round((start + spare) * 1000, 6)) / 1000, sign * self.asked)
        return replace(self, asked=float(np.clip(asked, 0, 1)) + 0.0)
