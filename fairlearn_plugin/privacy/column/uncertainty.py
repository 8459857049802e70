"""How far the true gap may be from the one that the releases show. It reads releases only.

To first order, group k's estimated rate is off by Σ dᵢ·(bᵢ − [aᵢ = k]), where b is the belief
that row i is in the group and d is the row's distance from the rate, over the group's size. Split
d into its mean in the row's bin and the rest. The means meet the counts' noise, and whatever
part of the correction was held back. The rest meets the model's bias within a bin, which no count
shows. The rows are also only a sample of their population.
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import ncx2

from ...counts.arrays import Bools, Floats, Ints
from ...counts.rates import Rate
from ...policy.constraints import Constraint
from ...policy.panels import Context
from .correction import NoisyCounts

# The standard deviation of a model's error in log-odds between the selected and the other rows of
# a bin. At 0.25, the margin allows the odds to be off by a factor of 1.6 each way.
_BIAS_WITHIN_BIN = 0.25


def constraint_margins(
    constraint: Constraint,
    context: Context,
    counts: NoisyCounts,
    codes: np.ndarray,
    chances: Floats,
    beliefs: Floats,
) -> tuple[float, float]:
    """`gap_margins` for a constraint's own groups, each of which is a sum of the declared ones."""
    kept = {cells for panel in constraint.panels(context) for cells in panel.cells if cells}
    if len(kept) < 2:
        return np.nan, np.nan
    others = [(cell,) for cell in range(beliefs.shape[1]) if not any(cell in each for each in kept)]
    groups = sorted([*kept, *others])
    members = np.array([np.isin(np.arange(beliefs.shape[1]), each) for each in groups]).T
    merged = beliefs @ members
    if chances.shape[-1] > 1:
        chances = ((beliefs + 1e-300) * chances) @ members / ((beliefs + 1e-300) @ members)
    summed = NoisyCounts(
        counts.bins, counts.counts @ members, counts.variances * max(map(len, kept))
    )
    compared = np.array([each in kept for each in groups])
    rates = constraint.rates_for(context.layout.labels)
    return gap_margins(summed, rates, codes, chances, merged, compared)


def gap_margins(
    counts: NoisyCounts,
    rates: Sequence[Rate],
    codes: np.ndarray,
    chances: Floats,
    beliefs: Floats,
    compared: Bools,
) -> tuple[float, float]:
    """The 95% margin, and the part of it that a larger epsilon would remove.

    `chances` has one column, or one for each group. With more than two classes it has a first
    axis for them.
    """
    first, second = (np.flatnonzero(compared)[at] for at in np.triu_indices(compared.sum(), 1))
    # The gap is the largest of these differences, so they share the 5% (Bonferroni).
    miss = 0.05 / (len(rates) * len(first))

    def of_difference(deviations: Floats, opposition: float) -> Floats:
        a, b = deviations[first], deviations[second]
        return a**2 + b**2 + 2 * opposition * a * b

    # A bin's size is known, so what one group gains in error the other K − 1 lose.
    opposition, margins = 1 / (len(compared) - 1), []
    for rate in rates:
        noise, held_back, bias, sampling = _errors(counts, rate, codes, chances, beliefs)
        private = of_difference(noise, opposition)
        whole = private + of_difference(bias, opposition) + of_difference(sampling, 0)
        # Noise is part of what was held back, and must not be counted twice.
        shift = np.sqrt(((held_back[first] - held_back[second]) ** 2 - private).clip(0))
        margins.append(_reach(shift, np.sqrt([whole, private]), miss).max(axis=1))
    margin, private_part = np.max(margins, axis=0).clip(0, 1).tolist()
    return margin, private_part


def _reach(shift: Floats, deviation: Floats, miss: float) -> Floats:
    """The size that a normal error with this mean and deviation exceeds with chance `miss`."""
    # Past five deviations the far tail is empty, and more shift simply adds on.
    near = np.minimum(shift, 5 * deviation)
    centre = near / np.maximum(deviation, 1e-300)
    return deviation * np.sqrt(ncx2.isf(miss, 1, centre**2)) + shift - near


def _expected(term: Floats, label: Ints, chances: Floats) -> Floats:
    """Each row's mean of `term[label, decision]` over its decisions."""
    if chances.ndim == 2:
        return term[label, :1] + np.diff(term)[label] * chances
    return np.einsum("rd,drg->rg", term[label], chances)


def _errors(
    counts: NoisyCounts, rate: Rate, codes: np.ndarray, chances: Floats, beliefs: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """For each group's rate. The second is a known shift; the others are standard deviations."""
    label = codes.astype(int)
    event = rate.event[label, None]
    counted, among = (_expected(term, label, chances) for term in rate.terms)
    mass = np.maximum((among * beliefs).sum(axis=0), 1e-9)
    distances = (counted - among * (counted * beliefs).sum(axis=0) / mass) / mass
    sizes = np.maximum(counts.sum_by_bin(np.ones(len(label))), 1)[:, None]
    means = counts.sum_columns(distances) / sizes
    # The mean square is the squared mean for a bin that the rule keeps whole, and else errs high.
    noise = np.sqrt(counts.variances @ (counts.sum_columns(distances**2) / sizes))
    held_back = (means * (counts.counts - counts.sum_columns(beliefs))).sum(axis=0)
    rest = event * np.abs(distances - means[counts.bins])
    bias = _BIAS_WITHIN_BIN * (rest * beliefs * (1 - beliefs)).sum(axis=0)
    return noise, held_back, bias, np.sqrt((beliefs * distances**2).sum(axis=0))
