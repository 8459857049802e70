"""Multinomial logistic regression of the cell, for a small part of the cost of a usual fit.

The rule needs only a direction from it, since the true groups set the level. So the columns are
whitened, after which a few L-BFGS steps in single precision come near enough.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.optimize import minimize

from ...counts.arrays import Floats, Ints

# Prior standard deviations. A label's intercepts are almost free, while its slopes stay near the
# shared ones unless it has the rows to say otherwise.
_SLOPE, _LABEL_SLOPE, _INTERCEPT = 0.7, 0.3, 3.0
# The search ends when a step lowers the loss by less than this share.
_LEAST_GAIN = 1e-3
# Beyond this many columns the Gram matrix costs more than the steps that it saves.
_MOST_WHITENED = 500


@dataclass(frozen=True)
class _Part:
    """The rows of one label. `members` has their weights, in a row for each cell.

    The Hessian is about `curvature[direction, cell]` along the columns of `axes`.
    """

    design: Any
    members: Floats
    start: Floats
    axes: Any
    curvature: Floats

    @classmethod
    def of(cls, design: Any, members: Floats, prior: float) -> Self:
        counts, weights = members.sum(axis=1) + 0.5, members.sum(axis=0)
        shares = counts / counts.sum()
        start = np.zeros((design.shape[1], len(shares)))
        start[-1] = np.log(shares)
        rooted = design if (weights == 1).all() else design * np.sqrt(weights)[:, None]
        if design.shape[1] > _MOST_WHITENED:
            sizes, axes = (rooted * rooted).sum(axis=0), sparse.eye_array(design.shape[1])
        else:
            gram = rooted.T @ rooted
            sizes, axes = eigh(gram.toarray() if sparse.issparse(gram) else gram, driver="evd")
        curvature = np.outer(sizes.clip(0), shares * (1 - shares)) + prior
        return cls(design, members, start, axes, curvature)

    def loss(self, coefficients: Floats) -> tuple[float, Floats]:
        """The log loss and its gradient. Only differences count, so the first cell's logit is 0."""
        logits = np.zeros(self.members.shape, np.float32)
        logits[1:] = (self.design @ (coefficients[:, 1:] - coefficients[:, :1]).astype("f4")).T
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        totals, weights = odds.sum(axis=0), self.members.sum(axis=0)
        loss = (weights * np.log(totals)).sum(dtype=float) - (self.members * logits).sum(
            dtype=float
        )
        slopes = self.design.T @ (odds * (weights / totals) - self.members)[1:].T
        return loss, np.c_[-slopes.sum(axis=1), slopes]


def fit_softmax(matrix: Any, target: Ints, labels: list[Any], weights: Floats | None) -> Floats:
    """coefficients[label, column, cell] for standardised columns, with the intercepts last.

    `labels` selects the rows of each label.
    """
    design, n_cells = _with_ones(matrix), target.max() + 1
    members = np.eye(n_cells, dtype="f4")[:, target] * np.float32(1 if weights is None else weights)
    covariance = _SLOPE**2 + _LABEL_SLOPE**2 * np.eye(len(labels)) * (len(labels) > 1)
    # Two cells have one logit between them, whose prior this would otherwise double.
    precision = np.linalg.inv(covariance) * (2 if n_cells == 2 else 1)
    parts = [_Part.of(design[rows], members[:, rows], precision[0, 0]) for rows in labels]
    starts = np.array([part.start for part in parts])

    def moves(whitened: Floats) -> Floats:
        pairs = zip(parts, whitened.reshape(starts.shape), strict=True)
        return np.array([part.axes @ (own / part.curvature**0.5) for part, own in pairs])

    def objective(whitened: Floats) -> tuple[float, Floats]:
        moved = moves(whitened)
        pulls = np.tensordot(precision, moved, 1)
        pulls[:, -1] = moved[:, -1] / _INTERCEPT**2
        total, gradients = (moved * pulls).sum() / 2, []
        for part, own, pull in zip(parts, starts + moved, pulls, strict=True):
            loss, gradient = part.loss(own)
            total += loss
            gradients.append(part.axes.T @ (gradient + pull) / part.curvature**0.5)
        return total, np.ravel(gradients)

    # L-BFGS-B first tries a step of length 1, which in these units is the Newton step.
    origin, options = np.zeros(starts.size), {"ftol": _LEAST_GAIN}
    unit = np.linalg.norm(objective(origin)[1]) or 1.0

    def in_units(point: Floats) -> tuple[float, Floats]:
        loss, gradient = objective(unit * point)
        return loss, unit * gradient

    found = minimize(in_units, origin, jac=True, method="L-BFGS-B", options=options)
    return starts + moves(unit * found.x)


def _with_ones(matrix: Any) -> Any:
    ones = np.ones((matrix.shape[0], 1), np.float32)
    if sparse.issparse(matrix):
        return sparse.hstack([matrix, sparse.csr_array(ones)], format="csr", dtype=np.float32)
    return np.concatenate([matrix, ones], axis=1, dtype=np.float32)
