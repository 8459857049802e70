"""Turn the outcome model's scores into probabilities, overall or by group."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import expit, log_expit, logit
from sklearn.linear_model import LogisticRegression

from ..rules.arrays import Bools, Floats, Ints

# Prior standard deviations: the shared slope is almost free, while a small group stays near it.
_SHARED_SLOPE, _GROUP_INTERCEPT, _GROUP_SLOPE = 10.0, 1.0, 0.5
# Calibrated scores beat this likelihood-ratio statistic (chi-squared, 2 degrees) once in 1,000.
_BY_CHANCE = 13.8
# On many rows every model fails that test, so the curve must also gain this share of the log
# loss. Where it gains less, it moves too few decisions to matter.
_WORTHWHILE = 0.005

RECALIBRATED = (
    "The model's probabilities did not match the outcomes, as happens with class weights or "
    "resampled rows, so they were recalibrated on the tuning rows. If you meant one kind of error "
    "to cost more, say so with objective: 'balanced_accuracy_score' or ErrorRate(costs=...)."
)


@dataclass(frozen=True)
class Calibration:
    """A logistic curve for each group; the last one serves rows with no group.

    `corrects` says that the model gave probabilities, and that they were wrong overall.
    """

    is_probability: bool
    slopes: Floats
    intercepts: Floats
    corrects: bool = False

    def __call__(self, scores: Floats, groups: Ints | None) -> Floats:
        curve = -1 if groups is None else groups
        stretched = _stretch(scores, self.is_probability)
        return expit(self.slopes[curve] * stretched + self.intercepts[curve])


def _stretch(scores: Floats, is_probability: bool) -> Floats:
    # Squeezed rather than clipped, so that 0 and 1 stay finite and no new ties appear.
    return logit(0.001 + 0.998 * scores) if is_probability else scores


def needed_calibration(
    scores: Floats, is_probability: bool, positive: Bools, weights: Floats | None
) -> Calibration | None:
    """One curve for all rows, or None if the scores are probabilities that need none."""
    if not is_probability:
        return fit_calibration(scores, False, positive, weights)
    weights = np.ones(len(scores)) if weights is None else weights
    stretched, sign = _stretch(scores, True), np.where(positive, 1, -1)
    curve = fit_calibration(scores, True, positive, weights)
    before, after = (
        -np.average(log_expit(sign * log_odds), weights=weights)
        for log_odds in (stretched, curve.slopes[0] * stretched + curve.intercepts[0])
    )
    effective_rows = weights.sum() ** 2 / (weights @ weights)
    least_gain = max(_BY_CHANCE / (2 * effective_rows), _WORTHWHILE * before)
    return replace(curve, corrects=True) if before - after > least_gain else None


def group_calibration(
    overall: Calibration | None,
    scores: Floats,
    positive: Bools,
    weights: Floats | None,
    membership: Floats,
) -> Calibration:
    """A curve for each group, in place of `overall`, which `needed_calibration` gave."""
    is_probability = overall is None or overall.is_probability
    curves = fit_calibration(scores, is_probability, positive, weights, membership)
    return replace(curves, corrects=overall is not None and overall.corrects)


def fit_calibration(
    scores: Floats,
    is_probability: bool,
    positive: Bools,
    weights: Floats | None,
    membership: Floats | None = None,
) -> Calibration:
    """`membership` holds one-hot groups, or is None for a single curve."""
    stretched = _stretch(scores, is_probability)
    centre, spread = stretched.mean(), stretched.std() or 1.0
    standard = (stretched - centre)[:, None] / spread
    groups = sparse.csr_array(np.zeros((len(scores), 0)) if membership is None else membership)
    blocks = [_GROUP_INTERCEPT * groups, _GROUP_SLOPE * groups.multiply(standard)]
    design = sparse.hstack([sparse.csr_array(_SHARED_SLOPE * standard), *blocks], format="csr")
    model = LogisticRegression(solver="newton-cholesky")
    model.fit(design, positive, None if weights is None else weights / weights.mean())
    shifts, tilts = np.pad(model.coef_[0, 1:].reshape(2, groups.shape[1]), ((0, 0), (0, 1)))
    slopes = (_SHARED_SLOPE * model.coef_[0, 0] + _GROUP_SLOPE * tilts) / spread
    intercepts = model.intercept_[0] + _GROUP_INTERCEPT * shifts - slopes * centre
    return Calibration(is_probability, slopes, intercepts)
