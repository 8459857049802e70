"""The one noisy table, as a source of counts, and how far its rates may be from the truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from ...counts.arrays import Floats
from ...counts.layout import GroupCells, Layout, sum_groups
from ...counts.probabilities import Probabilities
from ...counts.rates import Rate
from ...counts.source import CountSource
from ...counts.table import Noise
from ...storage.state import stored
from ..record import PrivacyRecord

# No group or label is ever quite empty, so that every rate is defined whatever the noise was.
_LEAST_COUNT = 1e-6


def without_negatives(noisy: Floats, n_rows: int) -> Floats:
    """Counts by [group bin, risk bin, label, group] that could be real, and add up to `n_rows`.

    Raising each negative count to zero would add rows to every empty cell, and a small group's
    rate would drift towards a half. A threshold reads the sums from the highest risk down, so
    those sums are kept, and only made to rise.
    """
    sums = np.cumsum((noisy + (n_rows - noisy.sum()) / noisy.size)[:, ::-1], axis=1)
    rising = np.apply_along_axis(lambda each: isotonic_regression(each).x, 1, sums).clip(0)
    counts = np.diff(rising, axis=1, prepend=0)[:, ::-1].clip(0) + _LEAST_COUNT
    return counts * n_rows / counts.sum()


def source_of(layout: Layout, table: Floats) -> CountSource:
    """From [bin, label, group]. Each bin is a tuning row, weighted by its number of people."""
    by_label = table.sum(axis=2)
    sizes, groups = by_label.sum(axis=1), {y: table[:, y] / by_label[:, [y]] for y in (0, 1)}
    return CountSource.estimated(layout, Probabilities.of(by_label[:, 1] / sizes, groups), sizes)


@stored("table releases")
@dataclass(frozen=True, eq=False)
class TableReleases:
    """`counts` is by [tuning row, label, group], and is 0 only where no count was released.

    `variance` is that of the noise in each of the others.
    """

    record: PrivacyRecord
    counts: Floats
    variance: float

    def noise(self, chances: Floats, privacy_only: bool = False) -> Noise:
        return _TableNoise(self, chances, privacy_only)


@dataclass(frozen=True, eq=False)
class _TableNoise:
    releases: TableReleases
    chances: Floats
    privacy_only: bool

    def errors(
        self, rate: Rate, groups: Sequence[GroupCells], counts: Floats
    ) -> tuple[Floats, Floats]:
        """To first order, each count's error moves a rate by its distance from it, over the size.

        The error has the noise's variance, and the count's own by sampling. The groups' cells and
        rows are disjoint, so their errors are independent.
        """
        by_cell = np.moveaxis(self.releases.counts, -1, 0)
        people, n_cells = sum_groups(by_cell, groups), sum_groups(1.0 * (by_cell > 0), groups)
        counted, among = (self.chances @ term.T for term in rate.terms)
        hits, size = ((term * people).sum(axis=(1, 2), keepdims=True) for term in (counted, among))
        size = np.maximum(size, _LEAST_COUNT)
        squares = ((counted - among * hits / size) / size) ** 2
        variances = self.releases.variance * n_cells + (0 if self.privacy_only else people)
        return np.zeros(len(groups)), np.diag((squares * variances).sum(axis=(1, 2)))
