"""How far the true gap may be from the one that the releases show. It reads releases only.

To first order, group k's estimated rate is off by Σ dᵢ·(bᵢ − [aᵢ = k]), where b is the belief
that row i is in the group and d is the row's distance from the rate, over the group's size. Split
d into its mean in the row's bin and the rest. The means meet the counts' noise, and whatever
part of the correction was held back. The rest meets the model's bias within a bin, which no count
shows. The rows are also only a sample of their population.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...counts.arrays import Floats, Ints
from ...counts.layout import GroupCells, sum_groups
from ...counts.rates import Rate
from ...counts.table import Noise
from ...storage.state import stored
from ..record import PrivacyRecord
from .correction import NoisyCounts

# The standard deviation of a model's error in log-odds between the selected and the other rows of
# a bin. At 0.25, the margin allows the odds to be off by a factor of 1.6 each way.
_BIAS_WITHIN_BIN = 0.25


@stored("releases")
@dataclass(frozen=True)
class ColumnReleases:
    """The noisy counts, with each tuning row's label and the belief in its group that they give."""

    record: PrivacyRecord
    counts: NoisyCounts
    codes: Ints
    beliefs: Floats

    def noise(self, chances: Floats, privacy_only: bool = False) -> Noise:
        """An aware rule has chances for each row in each group."""
        by_group = chances.reshape(-1, len(self.codes), chances.shape[1]).transpose(2, 1, 0)
        return _ColumnNoise(self, by_group, privacy_only)


@dataclass(frozen=True, eq=False)
class _ColumnNoise:
    """`chances` is by [decision, row, group], with one column if the rule is blind."""

    releases: ColumnReleases
    chances: Floats
    privacy_only: bool
    _known: dict[Any, Any] = field(default_factory=dict)

    def errors(
        self, rate: Rate, groups: Sequence[GroupCells], counts: Floats
    ) -> tuple[Floats, Floats]:
        if (rate, groups) not in self._known:
            self._known[rate, groups] = self._find(rate, groups)
        return self._known[rate, groups]

    def _find(self, rate: Rate, groups: Sequence[GroupCells]) -> tuple[Floats, Floats]:
        """Each of `groups` is a sum of the declared ones."""
        counts, beliefs, chances = self.releases.counts, self.releases.beliefs, self.chances
        own = sum_groups(np.eye(beliefs.shape[1]), groups)
        members = np.vstack([own, np.eye(beliefs.shape[1])[~own.any(axis=0)]]).T
        if chances.shape[-1] > 1:
            chances = ((beliefs + 1e-300) * chances) @ members / ((beliefs + 1e-300) @ members)
        variances = counts.variances * own.sum(axis=1).max()
        summed = NoisyCounts(counts.bins, counts.counts @ members, variances)
        found = _errors(summed, rate, self.releases.codes, chances, beliefs @ members)
        noise, held_back, bias, sampling = (each[: len(own)] for each in found)
        # A bin's size is known, so what one group gains in error the other K − 1 lose.
        n_sharing = members.shape[1]
        opposed = (n_sharing * np.eye(len(own)) - 1) / max(n_sharing - 1, 1)
        covariance = opposed * np.outer(noise, noise)
        if not self.privacy_only:
            covariance += opposed * np.outer(bias, bias) + np.diag(sampling**2)
        # Noise is part of what was held back, and must not be counted twice.
        return np.sign(held_back) * np.sqrt((held_back**2 - noise**2).clip(0)), covariance


def _errors(
    counts: NoisyCounts, rate: Rate, codes: np.ndarray, chances: Floats, beliefs: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """For each group's rate. The second is a known shift; the others are standard deviations."""
    event = rate.event[codes, None]
    counted, among = (np.einsum("rd,drg->rg", term[codes], chances) for term in rate.terms)
    mass = np.maximum((among * beliefs).sum(axis=0), 1e-9)
    distances = (counted - among * (counted * beliefs).sum(axis=0) / mass) / mass
    sizes = np.maximum(counts.sum_by_bin(np.ones(len(codes))), 1)[:, None]
    means = counts.sum_columns(distances) / sizes
    # The mean square is the squared mean for a bin that the rule keeps whole, and else errs high.
    noise = np.sqrt(counts.variances @ (counts.sum_columns(distances**2) / sizes))
    held_back = (means * (counts.counts - counts.sum_columns(beliefs))).sum(axis=0)
    rest = event * np.abs(distances - means[counts.bins])
    bias = _BIAS_WITHIN_BIN * (rest * beliefs * (1 - beliefs)).sum(axis=0)
    return noise, held_back, bias, np.sqrt((beliefs * distances**2).sum(axis=0))
