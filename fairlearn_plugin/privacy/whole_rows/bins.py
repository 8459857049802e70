"""Public bins of the models' scores. A rule sees a row's bin and nothing else of its features.

So the rows of a bin are decided alike, and a table by bin holds every rule's exact counts,
however the scores crowd or tie inside a bin.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...counts.arrays import Floats, Ints
from ...storage.state import stored
from .models import Model, PublicModel


@stored("risk bins")
@dataclass(frozen=True, eq=False)
class RiskBins:
    """The outcome model, in levels that are even in arcsin √risk, and so finer near 0 and 1."""

    model: Model
    positive_index: int
    n_bins: int

    @property
    def estimator(self) -> Any:
        return self.model.estimator if isinstance(self.model, PublicModel) else self.model

    @property
    def centres(self) -> Floats:
        return np.sin((np.arange(self.n_bins) + 0.5) / self.n_bins * np.pi / 2) ** 2

    def of(self, chances: Floats) -> Ints:
        angle = np.arcsin(np.sqrt(chances[:, self.positive_index].clip(0, 1)))
        return _level(angle / (np.pi / 2), self.n_bins)

    def predict(self, X: Any) -> Floats:
        return self.centres[self.of(self.model.chances(self.model.domain.read_new(X)))]


@stored("group bins")
@dataclass(frozen=True, eq=False)
class GroupBins:
    """The group model, as the group that a row suggests most and how strongly it does.

    Chances are divided by the groups' released `shares`, so that a small group has bins too.
    """

    model: Model
    shares: Floats
    n_levels: int

    @property
    def n_bins(self) -> int:
        return len(self.shares) * self.n_levels

    def of(self, chances: Floats) -> Ints:
        lift, even = chances / self.shares + 1e-300, 1 / len(self.shares)
        strength = (lift.max(axis=1) / lift.sum(axis=1) - even) / (1 - even)
        return lift.argmax(axis=1) * self.n_levels + _level(strength, self.n_levels)


@stored("binned group model")
@dataclass(frozen=True, eq=False)
class BinnedGroupModel:
    """`chances` holds each bin's groups, as the released table shows them."""

    bins: GroupBins
    chances: Floats

    def predict(self, X: Any, outcome: Floats | None = None) -> Floats:
        model = self.bins.model
        return self.chances[self.bins.of(model.chances(model.domain.read(X)))]


def _level(share: Floats, n_levels: int) -> Ints:
    return (share * n_levels).astype(int).clip(0, n_levels - 1)
