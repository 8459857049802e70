"""Lots that follow from a row's own values, so that one person always gets one answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..counts.arrays import Floats, Ints
from ..features.digests import Digests, scrambled
from ..storage.state import stored


@stored("row lots")
@dataclass(frozen=True)
class RowLots:
    """`fold_salt` picks the fold whose models decide a row, and `salt` draws its lot.

    The columns at the places `left_out` hold the group, which must not sway a lot. With `crowds`,
    many people share each row and so its lot, and only salts that the fit has tried are safe.
    """

    salt: int
    fold_salt: int
    left_out: tuple[int, ...] = ()
    crowds: bool = False

    def seeded(self, seed: int) -> Self:
        if self.crowds:
            return self
        return replace(self, salt=self.salt + seed, fold_salt=self.fold_salt + seed)

    def draw(self, digests: Digests, shares: Sequence[float]) -> tuple[Ints, Floats]:
        """Each row's fold, among folds with these `shares`, and its lot."""
        return drawn_places(shares, lots_of(digests, self.fold_salt)), lots_of(digests, self.salt)


def lots_of(digests: Digests, salt: int) -> Floats:
    """Uniform on [0, 1)."""
    return (scrambled(digests, salt) >> np.uint64(11)) / 2.0**53


def drawn_places(weights: Sequence[float], lots: Floats) -> Ints:
    totals = np.cumsum(weights)
    return np.searchsorted(totals[:-1], lots * totals[-1], side="right")


def drawn_codes(chances: Floats, lots: Floats) -> Ints:
    """Each row's decision. People's decisions rest on how it follows from the lot.

    Of two classes it is 1 if the lot is below that class's chance. Of more, it is the first class
    whose running total is above the lot.
    """
    if chances.shape[1] == 2:
        return (lots < chances[:, 1]).astype(int)
    totals = chances.cumsum(axis=1)
    return (lots[:, None] * totals[:, -1:] >= totals[:, :-1]).sum(axis=1)
