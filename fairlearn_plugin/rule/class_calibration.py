"""Calibration for more than two classes: one slope for all, and an intercept for each class."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from scipy.stats import chi2

from ..counts.arrays import Floats, Ints
from ..storage.state import stored

# Prior standard deviations: the shared terms are almost free, and a small group stays near them.
_SHARED, _GROUP = 10.0, 1.0
# The test for wrong probabilities is that of two classes, on enough rows to settle it.
_BY_CHANCE, _WORTHWHILE, _TEST_ROWS = 0.001, 0.005, 20_000


@stored("class calibration")
@dataclass(frozen=True)
class ClassCalibration:
    """`intercepts` has a row for each group, and a last one for rows with no group."""

    is_probability: bool
    slope: float
    intercepts: Floats
    corrects: bool = False

    @property
    def curve(self) -> tuple[float, ...]:
        """The slope and the intercepts for rows with no group."""
        return self.slope, *self.intercepts[-1].tolist()

    def __call__(self, scores: Floats, groups: Ints | None) -> Floats:
        shifts = np.asarray(self.intercepts)[-1 if groups is None else groups]
        return softmax(self.slope * _stretch(scores, self.is_probability) + shifts, axis=1)


def _stretch(scores: Floats, is_probability: bool) -> Floats:
    return np.log(scores.clip(0) + 0.002 / scores.shape[1]) if is_probability else scores


def are_miscalibrated(scores: Floats, labels: Ints, weights: Floats | None) -> bool:
    rows = np.argsort(scores[:, 0], kind="stable")[:: -(-len(scores) // _TEST_ROWS)]
    weights = np.ones(len(rows)) if weights is None else weights[rows]
    scores, labels = scores[rows], labels[rows]
    before, after = (
        -np.average(np.log(each[np.arange(len(rows)), labels]), weights=weights)
        for each in (
            softmax(_stretch(scores, True), axis=1),
            fit_class_calibration(scores, True, labels, weights)(scores, None),
        )
    )
    by_chance = chi2.isf(_BY_CHANCE, scores.shape[1]) * (weights @ weights) / weights.sum() ** 2
    return bool(before - after > max(by_chance / 2, _WORTHWHILE * before))


def fit_class_calibration(
    scores: Floats,
    is_probability: bool,
    labels: Ints,
    weights: Floats | None,
    membership: Floats | None = None,
) -> ClassCalibration:
    """`membership` holds one-hot groups, or is None for a single set of intercepts."""
    (n_rows, n_classes), stretched = scores.shape, _stretch(scores, is_probability)
    spread = stretched.std(axis=1).mean() or 1.0
    groups = np.zeros((n_rows, 0)) if membership is None else membership
    design = sparse.csr_array(np.c_[groups, np.ones(n_rows)])
    shares = np.full(n_rows, 1 / n_rows) if weights is None else weights / weights.sum()
    wanted = np.eye(n_classes)[labels]
    deviations = np.r_[_SHARED, np.repeat([*[_GROUP] * groups.shape[1], _SHARED], n_classes)]
    penalty = 1 / (n_rows * deviations**2)

    def loss(terms: Floats) -> tuple[float, Floats]:
        logits = terms[0] / spread * stretched + design @ terms[1:].reshape(-1, n_classes)
        logs = log_softmax(logits, axis=1)
        errors = (np.exp(logs) - wanted) * shares[:, None]
        slopes = np.r_[np.vdot(errors, stretched) / spread, (design.T @ errors).ravel()]
        value = -shares @ logs[np.arange(n_rows), labels] + penalty @ terms**2 / 2
        return value, slopes + penalty * terms

    start = np.r_[spread if is_probability else 1, np.zeros(len(penalty) - 1)]
    terms = minimize(loss, start, jac=True, method="L-BFGS-B").x
    intercepts = terms[1:].reshape(-1, n_classes)
    intercepts[:-1] += intercepts[-1]
    return ClassCalibration(is_probability, float(terms[0] / spread), intercepts)
