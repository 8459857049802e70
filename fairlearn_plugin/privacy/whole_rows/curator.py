"""The only holder of the rows. Each method is one mechanism, beside its proof.

Neighbouring data sets have as many rows, and differ in one row's features, label and group.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from ...counts.arrays import Floats, Ints
from ...counts.groups import label_array
from .. import library
from ..curator import Curator
from ..declared import declared_codes
from ..record import WHOLE_ROW
from .bins import GroupBins, RiskBins
from .domain import Domain
from .models import Model, ReleasedLogistic, quiet_chances

# The logistic loss bends by at most this.
_CURVATURE = 0.25
# The proof is for the exact minimiser. The search ends within this distance of it, and the result
# is rounded to a grid that is ten thousand times as coarse, to drop the traces of the search.
_TOLERANCE, _DECIMALS = 1e-10, 6
# Newton's method needs about ten steps. Running out raises nothing, since that would tell of rows.
_MOST_STEPS = 200


class RowCurator(Curator):
    """Lives for one fit and is never stored. `classes` are the declared labels, in order.

    `call` holds the arguments of `Curator`, which checks the budget before a value is read.
    """

    relation = WHOLE_ROW

    def __init__(
        self, X: Any, y: Any, domain: Domain, classes: tuple[Any, ...], **call: Any
    ) -> None:
        super().__init__(**call)
        self._domain, self._classes = domain, classes
        self._labels, self._rows = _read_labels(y, classes, len(self._codes)), domain.read(X)

    @cached_property
    def _features(self) -> sparse.csr_array:
        features = self._domain.features(self._rows)
        if not features.power(2).sum(axis=1).max() <= 1:
            raise RuntimeError("The proof needs features of norm at most 1.")
        return features

    def outcome_model(self, share: float) -> ReleasedLogistic:
        weights = self._logistic("outcome model", share, self._labels == 1)
        return ReleasedLogistic(self._domain, label_array(self._classes), weights[:, None])

    def group_model(self, share: float, groups: tuple[Any, ...]) -> ReleasedLogistic:
        """With more than two groups, each has a model against the rest and a part of the share."""
        targets = [1] if len(groups) == 2 else range(len(groups))
        weights = [
            self._logistic(f"group model for {groups[k]!r}", share / len(targets), self._codes == k)
            for k in targets
        ]
        return ReleasedLogistic(self._domain, label_array(groups), np.column_stack(weights))

    def _logistic(self, name: str, share: float, target: np.ndarray) -> Floats:
        """Objective perturbation (Chaudhuri, Monteleoni and Sarwate, 2011, Algorithm 2).

        The release minimises Σ loss + α‖w‖²/2 + b·w, so the noise b is minus the gradient of the
        rest at w. A row's gradient has norm at most 1, so replacing it moves that b by at most 2,
        which a density proportional to exp(-ε'‖b‖/2) hides. It also changes the Jacobian of the
        map from w to b by a factor of at most (1 + 1/(4α))², and `Vector` takes the logarithm of
        that from ε to give ε'.
        """
        features = self._features
        epsilon = self._spend(name, "Vector", share, 2.0)
        penalty = logistic_penalty(features.shape[1], epsilon)

        def objective(weights: Floats) -> tuple[float, Floats]:
            logits = features @ weights
            loss = (np.logaddexp(0, logits) - target * logits).sum()
            gradient = (expit(logits) - target) @ features
            return loss + penalty * (weights @ weights) / 2, gradient + penalty * weights

        mechanism = library.Vector(
            epsilon=epsilon,
            function_sensitivity=_CURVATURE,
            data_sensitivity=1.0,
            dimension=features.shape[1],
            alpha=penalty,
            n=1,  # The loss is a sum and not a mean.
            random_state=self._rng,
        )
        perturbed = mechanism.randomise(objective)
        return minimiser(lambda weights: perturbed(weights)[1], features, penalty)

    def group_sizes(self, share: float) -> Floats:
        return self.counts("group sizes", share, 0 * self._codes, 1)[0]

    def table(self, share: float, risks: RiskBins, groups: GroupBins | None) -> Floats:
        """Noisy counts by [group bin, risk bin, label, group].

        The models are released or public, and score each row on its own. So a replaced row leaves
        one cell and enters another, and no other row moves: the sensitivity is that of `counts`.
        """
        bins, n_group_bins = risks.of(self._chances(risks.model, 2)), 1
        if groups is not None:
            chances = self._chances(groups.model, self.n_groups)
            bins, n_group_bins = bins + risks.n_bins * groups.of(chances), groups.n_bins
        bins = 2 * bins + (self._labels == risks.positive_index)
        name, shape = "counts by bin, label and group", (n_group_bins, risks.n_bins, 2)
        return self.counts(name, share, bins, int(np.prod(shape))).reshape(*shape, -1)

    def _chances(self, model: Model, n_classes: int) -> Floats:
        """`replace` gives the rows a model of their own, with its own copy of a frozen one."""
        return quiet_chances(replace(model), self._rows, n_classes)


def _read_labels(y: Any, classes: tuple[Any, ...], n_rows: int) -> Ints:
    codes = declared_codes(y, classes, n_rows)
    if codes is None:
        raise ValueError(
            "y holds a value that is not in classes; declare both labels, and drop rows that have "
            "neither. Nothing was released or spent."
        )
    return codes


def logistic_penalty(n_features: int, epsilon: float) -> float:
    """α, which grows with the noise so that a rare category's weight stays small.

    Each coordinate of the noise is about 2√d / ε, and α is about half of that. At 5 / ε or more,
    the Jacobian takes at most a tenth of ε, so `Vector` never has to add a penalty of its own.
    """
    return max(1.1 * np.sqrt(n_features) / epsilon, 5 / epsilon, 0.1)


def minimiser(
    gradient_at: Callable[[Floats], Floats], features: sparse.csr_array, penalty: float
) -> Floats:
    """Newton's method, halving each step until the gradient shrinks.

    SciPy's minimisers watch the objective's value, whose rounding stops them far sooner. By strong
    convexity, a point is within ‖gradient‖ / α of the minimiser.
    """
    weights = np.zeros(features.shape[1])
    gradient, step = gradient_at(weights), None
    for _ in range(_MOST_STEPS):
        size = np.linalg.norm(gradient)
        if size <= _TOLERANCE * penalty:
            break
        if step is None:
            step = cg(_hessian(features, weights, penalty), -gradient, rtol=1e-2)[0]
        tried = gradient_at(weights + step)
        if np.linalg.norm(tried) < size:
            weights, gradient, step = weights + step, tried, None
        else:
            step = step / 2
            if np.linalg.norm(step) < _TOLERANCE / 100:  # Only rounding is left.
                break
    return weights.round(_DECIMALS) + 0.0  # Adding zero drops the sign of -0.0.


def _hessian(features: sparse.csr_array, weights: Floats, penalty: float) -> LinearOperator:
    risk = expit(features @ weights)
    bend, size = risk * (1 - risk), len(weights)
    return LinearOperator(
        (size, size), lambda v: (bend * (features @ v)) @ features + penalty * v, dtype=float
    )
