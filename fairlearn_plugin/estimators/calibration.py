"""Turn the outcome model's scores into probabilities, overall or by group."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from ..rules.arrays import Bools, Floats, Ints

# Prior standard deviations: the shared slope is almost free, while a small group stays near it.
_SHARED_SLOPE, _GROUP_INTERCEPT, _GROUP_SLOPE = 10.0, 1.0, 0.5


@dataclass(frozen=True)
class Calibration:
    """A logistic curve for each group; the last one serves rows with no group."""

    is_probability: bool
    slopes: Floats
    intercepts: Floats

    def __call__(self, scores: Floats, groups: Ints | None) -> Floats:
        curve = -1 if groups is None else groups
        stretched = _stretch(scores, self.is_probability)
        return expit(self.slopes[curve] * stretched + self.intercepts[curve])


def _stretch(scores: Floats, is_probability: bool) -> Floats:
    # Squeezed rather than clipped, so that 0 and 1 stay finite and no new ties appear.
    return logit(0.001 + 0.998 * scores) if is_probability else scores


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
