"""Correct beliefs about each row's group with noisy counts on public bins of rows."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from ...counts.arrays import Bools, Floats, Ints
from ...storage.state import stored
from .features import group_variance

# How far a good model's log-odds in a bin are expected to be off: odds wrong by a tenth.
_USUAL_BIAS = 0.1
# A larger bias is believed only when it stands this many standard deviations above the noise.
_DOUBT = 3
# The square of Laplace-like noise of variance v has variance (kurtosis − 1)·v², which is 5·v².
_SQUARED_NOISE_VARIANCE = 5
# Each pass of rescaling removes most of the mismatch left by the last.
_RESCALINGS = 8
# The provisional rule ends at 1. A group model that overrates its effect needs a longer way, and
# three times as long leaves room for that without spending bins on rows that never change.
_PATH_LENGTH = 3.0
# A rule cuts through about one bin on each side, and only there is it uncorrected. More bins
# shrink that part and add noise. An aware rule has no group model to lean on, so it needs more.
_PATH_BINS, _SCORE_BINS = 6, 30
# A block of eight bins has about three times a bin's ratio of signal to noise.
_BINS_PER_BLOCK = 8


@stored("noisy counts")
@dataclass(frozen=True)
class NoisyCounts:
    """Rows by bin and group, with each bin's noise variance. Bin -1 was not counted."""

    bins: Ints
    counts: Floats
    variances: Floats

    @classmethod
    def with_known_sizes(cls, bins: Ints, noisy: Floats, variance: float) -> "NoisyCounts":
        """Make each bin add up to its public size, which removes one group's worth of noise.

        Taking an equal part of the surplus from each of K counts is the least-squares estimate,
        and leaves each with (K − 1) / K of its variance.
        """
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

    def trend(self, features: Floats) -> Floats:
        """Beliefs that vary within a bin as the counts do between bins, by a logistic model.

        A bin weighs less by the part of its counts' variance that is privacy noise.
        """
        sizes, n_groups = self.sum_by_bin(np.ones(len(features))), self.counts.shape[1]
        by_chance = sizes * group_variance(n_groups)
        weights = self.counts.clip(1e-3) * (by_chance / (by_chance + self.variances))[:, None]
        means = np.repeat(self.sum_columns(features) / sizes[:, None], n_groups, axis=0)
        groups = np.tile(np.arange(n_groups), len(sizes))
        model = LogisticRegression(max_iter=1000).fit(means, groups, weights.ravel())
        return model.predict_proba(features)

    def correct_in_stages(self, beliefs: Floats, coarse: Ints) -> Floats:
        """A bias that many small bins share is clear in their sum, and would be shrunk in each.

        Over m bins the bias adds up m times and the noise only √m times, so the sums go first.
        """
        return self.correct(self.merged(coarse).correct(beliefs))

    def correct(self, beliefs: Floats) -> Floats:
        """Move each bin's beliefs towards its counts, as far as the noise lets one trust them.

        Before the release, a true count differs from the sum of the beliefs b with a variance p
        of three parts: s = Σ b(1 − b) from chance, (δ·s)² from an error of δ in the log-odds,
        and any larger bias that the bins show together. With noise of variance v, the best linear
        estimate moves p / (p + v) of the way to the noisy count. Scaling each bin's columns to
        those targets and each row to 1, in turn, finds the nearest beliefs in relative entropy.
        """
        expected = self.sum_columns(beliefs)
        sizes, variances = expected.sum(axis=1, keepdims=True), self.variances[:, None]
        residuals = self.counts - expected
        sampling = self.sum_columns(beliefs * (1 - beliefs))
        prior = sampling + (_USUAL_BIAS * sampling) ** 2 + sizes**2 * self._bias(residuals, sizes)
        # Scaling cannot start from a zero, nor come back from one.
        targets = (expected + residuals * prior / (prior + variances)).clip(1e-3)
        corrected = beliefs + 1e-9
        for _ in range(_RESCALINGS):
            scale = targets / np.maximum(self.sum_columns(corrected), 1e-12)
            corrected *= np.vstack([scale, np.ones(beliefs.shape[1])])[self.bins]
            corrected /= (corrected @ np.ones(beliefs.shape[1]))[:, None]
        return corrected

    def _bias(self, residuals: Floats, sizes: Floats) -> Floats:
        """For each group, the squared bias that the residuals show beyond doubt.

        If beliefs in a bin of n rows are off by β each, its squared residual has mean n²β² + v.
        So Σ (residual² − v) / n estimates β²·Σ n. Noise alone would often make that positive,
        and the rule would then chase it, so its doubt is taken off first.
        """
        variances = self.variances[:, None]
        weights = 1 / np.maximum(sizes, 1)
        doubt = _DOUBT * np.sqrt(_SQUARED_NOISE_VARIANCE * ((weights * variances) ** 2).sum())
        excess = (weights * (residuals**2 - variances)).sum(axis=0) - doubt
        return np.maximum(excess / sizes.sum(), 0)


def path_bins(
    gain: Floats, fair_score: Floats, events: Ints, least_rows: float
) -> tuple[Ints, Ints]:
    """Bin rows by their first decision and by when the way to a fair rule changes it.

    The score (1 − t)·gain + t·fair_score changes sign at t = gain / (gain − fair_score). Every
    rule along that way is then nearly a union of bins, whatever its tolerance, so the counts give
    its rates even if the group model is wrong. Returns the bins, and coarser ones that are unions
    of them: on each side, the rows that change and the rows that do not. With more than two
    classes, rows are also told apart by the class that they change to.
    """
    flip, first, second = _first_change(gain, fair_score)
    on_path = (flip >= 0) & (flip < _PATH_LENGTH)
    steps, sides = np.zeros(len(gain), dtype=int), _sides(events, first)
    for side in np.unique(sides[sides >= 0]):
        changing = np.flatnonzero(on_path & (sides == side))
        for turn, rows in enumerate(_by_destination(changing, second, least_rows)):
            found = _quantile_bins(flip[rows], min(round(len(rows) / least_rows), _PATH_BINS))
            steps[rows] = np.where(found > 0, turn * _PATH_BINS + found, 0)
    return _number(sides, steps), _number(sides, -(-steps // _PATH_BINS))


def _first_change(gain: Floats, fair_score: Floats) -> tuple[Floats, np.ndarray, np.ndarray]:
    """When each row's decision first changes, from what, and to what."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if gain.ndim == 1:
            return gain / (gain - fair_score), gain > 0, gain <= 0
        first = gain.argmax(axis=1)
        lead, later = (np.take_along_axis(s, first[:, None], 1) - s for s in (gain, fair_score))
        flips = np.where(later < lead, lead / (lead - later), np.inf)
    return flips.min(axis=1), first, flips.argmin(axis=1)


def _by_destination(rows: Ints, second: np.ndarray, least_rows: float) -> list[Ints]:
    """The rows that change to each class. Classes that too few change to are taken together."""
    ends = second[rows].astype(int)
    ends = np.where(np.bincount(ends)[ends] < least_rows, -1, ends)
    return [rows[ends == end] for end in np.unique(ends)]


def score_bins(
    scores: Floats, decided: np.ndarray, events: Ints, least_rows: float
) -> tuple[Ints, Ints]:
    """Fine and coarse bins of each label's scores, cut where the plain decision changes too.

    An aware rule is a threshold for each group, so its rates are sums over bins of the scores.
    With more than two classes the bins are boxes, and that holds only roughly.
    """
    steps, sides = np.zeros(len(scores), dtype=int), _sides(events, decided)
    for event in np.unique(events):
        rows = np.flatnonzero(events == event)
        n_bins = min(round(len(rows) / least_rows), _SCORE_BINS)
        if scores.ndim == 1:
            steps[rows] = _quantile_bins(scores[rows], n_bins)
            continue
        for side in np.unique(sides[rows]):
            part = rows[sides[rows] == side]
            steps[part] = _boxes(scores[part], n_bins * len(part) // len(rows))
    return _number(sides, steps), _number(sides, steps // _BINS_PER_BLOCK)


def _boxes(scores: Floats, n_bins: int) -> Ints:
    """Bins from 0 of like size, by repeated cuts through the most varied class's score."""
    bins = np.zeros(len(scores), dtype=int)
    if n_bins < 2 or len(scores) < 2:
        return bins
    column, n_below = scores[:, scores.var(axis=0).argmax()], n_bins // 2
    below = column <= np.quantile(column, n_below / n_bins)
    bins[below] = _boxes(scores[below], n_below)
    bins[~below] = n_below + _boxes(scores[~below], n_bins - n_below)
    return bins


def _sides(events: Ints, decided: np.ndarray) -> Ints:
    return np.where(events < 0, -1, (int(decided.max()) + 1) * events + decided)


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
    """Shares from noisy counts, which may be negative.

    A rate divides by its group's share, and the release cannot tell a count below half a standard
    deviation from none. So that is the least count, up to half an equal share.
    """
    least = min(np.sqrt(variance + 1) / n_rows, 1 / len(counts)) / 2
    shares = (counts / n_rows).clip(least)
    return shares / shares.sum()
