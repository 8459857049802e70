"""The one noisy table, as a source of counts, and how far its rates may be from the truth."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.stats import norm

from ...counts.arrays import Floats
from ...counts.probabilities import Probabilities
from ...counts.source import EstimatedCounts
from ...policy.constraints import Constraint
from ...policy.panels import Context
from ...solver.system import GroupRate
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


def counts_of(table: Floats) -> EstimatedCounts:
    """From [bin, label, group]. Each bin is a tuning row, weighted by its number of people."""
    by_label = table.sum(axis=2)
    sizes, groups = by_label.sum(axis=1), {y: table[:, y] / by_label[:, [y]] for y in (0, 1)}
    return EstimatedCounts(Probabilities.of(by_label[:, 1] / sizes, groups), sizes)


@stored("table releases")
@dataclass(frozen=True, eq=False)
class TableReleases:
    """`counts` is by [tuning row, label, group], and is 0 only where no count was released.

    `variance` is that of the noise in each of the others.
    """

    record: PrivacyRecord
    counts: Floats
    variance: float

    def margins(
        self, constraint: Constraint, context: Context, chance: Floats
    ) -> tuple[float, float]:
        """The 95% margin of the rule that has these chances, and the part due to privacy.

        It is that of the least sure difference of two groups, or of a rate that stands alone. The
        groups' cells and rows are disjoint, so their variances add.
        """
        variances = []
        for panel in constraint.panels(context):
            own = [self._variances(member, chance) for member in panel.members]
            variances += [a + b for a, b in combinations(own, 2)] or own
        if not variances:
            return np.nan, np.nan
        # The gap is the largest of these differences, so they share the 5% (Bonferroni).
        margins = norm.isf(0.025 / len(variances)) * np.sqrt(np.max(variances, axis=0))
        whole, private = margins.clip(0, 1).tolist()
        return whole, private

    def _variances(self, member: GroupRate, chance: Floats) -> Floats:
        """To first order, each count's error moves a rate by its distance from it, over the size.

        The error has the noise's variance, and the count's own by sampling.
        """
        counts = self.counts[:, :, slice(None) if member.cells is None else list(member.cells)]
        people, n_cells = counts.sum(axis=2), np.count_nonzero(counts, axis=2)
        counted, among = (t[:, 0] + np.diff(t).T * chance[:, None] for t in member.rate.terms)
        size = max((among * people).sum(), _LEAST_COUNT)
        squares = ((counted - among * (counted * people).sum() / size) / size) ** 2
        noise = self.variance * (squares * n_cells).sum()
        return np.array([noise + (squares * people).sum(), noise])
