"""What every constraint comes down to: a bound on one figure of the groups' rates."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .bounds import Bound

GAP, RATIO, EXCESS, LOWEST, HIGHEST, FALL = "gap", "ratio", "excess", "lowest", "highest", "fall"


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
