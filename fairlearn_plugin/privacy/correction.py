"""Correct beliefs about each row's group with noisy counts on public bins of rows."""

from dataclasses import dataclass

import numpy as np

from ..rules.arrays import Bools, Floats, Ints
from ..rules.criteria import Criterion

# How far a model's log-odds within a bin are expected to be off, before seeing the counts.
_USUAL_BIAS = 0.1
_PATH_BINS, _PATH_LENGTH, _SCORE_BINS, _BINS_PER_BLOCK = 6, 3.0, 30, 8


@dataclass(frozen=True)
class NoisyCounts:
    """Rows by bin and group, with each bin's noise variance. Bin -1 was not counted."""

    bins: Ints
    counts: Floats
    variances: Floats

    @classmethod
    def with_known_sizes(cls, bins: Ints, noisy: Floats, variance: float) -> "NoisyCounts":
        """Make each bin add up to its public size, which removes one group's worth of noise."""
        n_bins, n_groups = noisy.shape
        surplus = noisy.sum(axis=1) - np.bincount(bins + 1)[1:]
        variances = np.full(n_bins, variance * (1 - 1 / n_groups))
        return cls(bins, noisy - surplus[:, None] / n_groups, variances)

    def sum_by_bin(self, values: Floats) -> Floats:
        return np.bincount(self.bins + 1, values, len(self.counts) + 1)[1:].astype(float)

    def sum_columns(self, matrix: Floats) -> Floats:
        return np.column_stack([self.sum_by_bin(column) for column in matrix.T])

    def total(self, rows: Bools) -> tuple[Floats, float]:
        """Each group's released size over the bins of these rows, and its noise variance."""
        touched = self.sum_by_bin(rows.astype(float)) > 0
        return self.counts[touched].sum(axis=0), float(self.variances[touched].sum())

    def merged(self, coarse: Ints) -> "NoisyCounts":
        """The same release on `coarse` bins, each a union of these."""
        parents = np.zeros((coarse.max() + 1, len(self.counts)))
        counted = self.bins >= 0
        parents[coarse[counted], self.bins[counted]] = 1
        return NoisyCounts(coarse, parents @ self.counts, parents @ self.variances)

    def correct_in_stages(self, beliefs: Floats, coarse: Ints) -> Floats:
        """A bias that many small bins share is clear in their sum, and would be shrunk in each."""
        return self.correct(self.merged(coarse).correct(beliefs))

    def correct(self, beliefs: Floats) -> Floats:
        """Move each bin's beliefs towards its counts, as far as the noise lets one trust them."""
        expected = self.sum_columns(beliefs)
        sizes, variances = expected.sum(axis=1, keepdims=True), self.variances[:, None]
        residuals = self.counts - expected
        sampling = self.sum_columns(beliefs * (1 - beliefs))
        prior = sampling + (_USUAL_BIAS * sampling) ** 2 + sizes**2 * self._bias(residuals, sizes)
        targets = (expected + residuals * prior / (prior + variances)).clip(1e-3)
        corrected = beliefs + 1e-9
        for _ in range(8):
            scale = targets / np.maximum(self.sum_columns(corrected), 1e-12)
            corrected *= np.vstack([scale, np.ones(beliefs.shape[1])])[self.bins]
            corrected /= (corrected @ np.ones(beliefs.shape[1]))[:, None]
        return corrected

    def _bias(self, residuals: Floats, sizes: Floats) -> Floats:
        """For each group, the squared bias that the residuals show beyond doubt."""
        variances = self.variances[:, None]
        weights = 1 / np.maximum(sizes, 1)
        doubt = 3 * np.sqrt(5 * ((weights * variances) ** 2).sum())
        excess = (weights * (residuals**2 - variances)).sum(axis=0) - doubt
        return np.maximum(excess / sizes.sum(), 0)

    def gap_margin(
        self, criterion: Criterion, positive: Bools, chances: Floats, beliefs: Floats
    ) -> float:
        """About how far the noise can move the gap (95%); `chances` has a column for each group."""
        margins, label = [], positive.astype(int)
        sizes = np.maximum(self.sum_by_bin(np.ones(len(label))), 1)[:, None]
        for rate in criterion.rates:
            event, base, slope = (
                np.array(x)[label, None] for x in (rate.event, rate.base, rate.slope)
            )
            values, members = base + slope * chances, event * beliefs
            mass = np.maximum(members.sum(axis=0), 1e-9)
            spread = event * (values - (members * values).sum(axis=0) / mass) ** 2
            deviations = np.sqrt(self.variances @ (self.sum_columns(spread) / sizes)) / mass
            # With two groups the errors are opposite, so the deviations add.
            margins.append(1.96 * np.sort(deviations)[-2:].sum())
        return float(min(max(margins), 1))


def path_bins(
    gain: Floats, fair_score: Floats, events: Ints, least_rows: float
) -> tuple[Ints, Ints]:
    """Bin rows by their first decision and by when the way to a fair rule changes it.

    Every rule along that way is then nearly a union of bins, whatever its tolerance. Returns the
    bins, and coarser ones that are unions of them.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        flip = gain / (gain - fair_score)
    on_path = (flip >= 0) & (flip < _PATH_LENGTH)
    steps = np.zeros(len(gain), dtype=int)
    sides = np.where(events < 0, -1, 2 * events + (gain > 0))
    for side in range(4):
        rows = np.flatnonzero(on_path & (sides == side))
        steps[rows] = _quantile_bins(flip[rows], min(round(len(rows) / least_rows), _PATH_BINS))
    return _number(sides, steps), _number(sides, steps.clip(0, 1))


def score_bins(
    scores: Floats, selected: Bools, events: Ints, least_rows: float
) -> tuple[Ints, Ints]:
    """Fine and coarse bins of each label's scores, cut at the unconstrained threshold too."""
    steps = np.zeros(len(scores), dtype=int)
    for event in range(2):
        rows = np.flatnonzero(events == event)
        steps[rows] = _quantile_bins(scores[rows], min(round(len(rows) / least_rows), _SCORE_BINS))
    sides = 2 * events + selected
    return _number(sides, steps), _number(sides, steps // _BINS_PER_BLOCK)


def _quantile_bins(values: Floats, n_bins: int) -> Ints:
    """Bins from 1, or all 0 if there are too few rows for one."""
    if n_bins == 0:
        return np.zeros(len(values), dtype=int)
    return 1 + np.searchsorted(np.quantile(values, np.arange(1, n_bins) / n_bins), values)


def _number(sides: Ints, steps: Ints) -> Ints:
    bins, counted = np.full(len(sides), -1), sides >= 0
    bins[counted] = np.unique((sides * (steps.max() + 1) + steps)[counted], return_inverse=True)[1]
    return bins


def group_shares(counts: Floats, variance: float, n_rows: int) -> Floats:
    """Shares from noisy counts, drawn towards equal ones as far as the noise swamps them.

    A share that noise pushed near zero would make that group's rate swing wildly.
    """
    equal, prior = 1 / len(counts), (n_rows / len(counts) / 2) ** 2
    shares = equal + (counts / n_rows - equal) * prior / (prior + variance)
    shares = shares.clip(min(np.sqrt(variance + 1) / n_rows, equal) / 2)
    return shares / shares.sum()
