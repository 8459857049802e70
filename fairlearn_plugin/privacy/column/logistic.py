"""The paper's Algorithm 2: a logistic group model, fitted from released feature sums alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import gamma

from ...counts.arrays import Floats
from ...storage.state import stored
from ..curator import sum_sensitivity
from .correction import group_shares
from .features import (
    PRIOR_SCALE,
    Encoding,
    Projection,
    group_variance,
    noise_deviation,
    released_size,
)


@stored("logistic group model")
@dataclass(frozen=True)
class LogisticGroupModel:
    encoding: Encoding
    projection: Projection
    coefficients: Floats

    def predict(self, X: Any, outcome: Floats) -> Floats:
        return self.predict_encoded(self.encoding.join(self.encoding.encode(X), outcome))

    def predict_encoded(self, matrix: Floats) -> Floats:
        return softmax(self.projection.transform(matrix) @ self.coefficients, axis=1)


def fit_from_sums(features: Floats, released: Floats, epsilon: float, n_groups: int) -> Floats:
    """Minimise the logistic loss, which depends on the groups only through their feature sums."""
    sums = _denoise(features, released, epsilon, n_groups)
    information = np.maximum((features**2).sum(axis=0) * group_variance(n_groups), 1e-12)
    noise = noise_deviation(features.shape[1], epsilon, n_groups)
    # The posterior mode under a normal prior. A sum has variance `information` by chance and
    # noise² more for privacy, which weakens the data against the prior by the ratio below.
    penalty = ((1 + noise**2 / information) / PRIOR_SCALE**2)[:, None]
    penalty[0] = 0.01  # The intercept is all but free, so that a rare group keeps its share.
    step = 1 / np.sqrt(information[:, None] + penalty)
    by_column = np.ascontiguousarray(features.T)

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = step * flat.reshape(sums.shape)
        logits = weights.T @ by_column
        peak = logits.max(axis=0)
        odds = np.exp(logits - peak)
        total = odds.sum(axis=0)
        value = (peak + np.log(total)).sum() + (weights * (penalty * weights / 2 - sums)).sum()
        return value, (step * (by_column @ (odds / total).T - sums + penalty * weights)).ravel()

    best = minimize(loss, np.zeros(sums.size), jac=True, method="L-BFGS-B", tol=1e-7)
    return step * best.x.reshape(sums.shape)


def _denoise(features: Floats, released: Floats, epsilon: float, n_groups: int) -> Floats:
    """Every group's sums, with no more structure than the noise cannot explain.

    The sums add up to the public totals. What they hold beyond the groups' shares is signal plus
    noise, whose squared lengths add, so it is scaled by 1 − noise² / length² (James and Stein).
    The noise's length has a gamma law, and its 95th percentile leaves pure noise no effect in 19
    fits of 20.
    """
    totals = features.sum(axis=0)[:, None]
    if n_groups == 2:
        sums = np.hstack([totals - released, released])
    else:
        sums = released + (totals - released.sum(axis=1, keepdims=True)) / n_groups
    intercept = features[0, 0]
    deviation = noise_deviation(features.shape[1], epsilon, n_groups) / intercept
    uninformative = totals * group_shares(sums[0] / intercept, deviation**2, len(features))
    signal = sums - uninformative
    signal[0] = 0
    size = np.linalg.norm(signal[:, 1] if n_groups == 2 else signal)
    dimension = released_size(features.shape[1], n_groups)
    noise = gamma.ppf(0.95, dimension, scale=sum_sensitivity(n_groups) / epsilon)
    return uninformative + signal * (1 - (noise / max(size, noise)) ** 2)
