"""The two forms of the default group model. Each gives P(cell | x, y) for several labels at once.

`label` holds each row's label as a number, and is None for a model of P(cell | x).
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import Ridge

from ...counts.arrays import Bools, Floats, Ints
from ...features.matrices import column_scales, in_faster_form, standardised, without_gaps
from ...preprocessing import TableEncoder
from ...storage.state import stored
from .kinds import capacity
from .learners import fit_copy
from .softmax import fit_softmax

Conditions = tuple[int | None, ...]

# Each linear score is one more column for the trees to search.
_MAX_LINEAR_SCORES = 10
# Too small to matter to a probability, and large enough for the solver to use.
_TILT = 0.1


@stored("linear groups")
@dataclass(frozen=True)
class LinearGroups:
    """Multinomial logistic regression, as slopes[column, condition, cell] and their intercepts."""

    slopes: Floats
    intercepts: Floats

    @classmethod
    def fit(
        cls, X: Any, target: Ints, label: Ints | None, weights: Floats | None, given: Conditions
    ) -> Self:
        matrix = in_faster_form(without_gaps(X))
        centres, scales = column_scales(matrix)
        values: list[Any] = [None] if label is None else sorted({*np.unique(label), *given})
        labels = [slice(None) if y is None else np.flatnonzero(label == y) for y in values]
        learned = fit_softmax(standardised(matrix, centres, scales), target, labels, weights)
        learned = learned[[values.index(y) for y in given]]
        slopes, intercepts = learned[:, :-1].swapaxes(0, 1).copy(), learned[:, -1]
        slopes /= scales[:, None, None]
        return cls(slopes, intercepts - np.tensordot(centres, slopes, 1))

    @property
    def capacity(self) -> float:
        return len(self.slopes)

    def predict(self, X: Any, given: Conditions) -> Floats:
        logits = without_gaps(X) @ self.slopes.reshape(len(self.slopes), -1)
        logits = logits.reshape(-1, *self.intercepts.shape) + self.intercepts
        odds = np.exp(logits - logits.max(axis=2, keepdims=True))
        return odds / odds.sum(axis=2, keepdims=True)


@stored("boosted groups")
@dataclass(frozen=True)
class BoostedGroups:
    """A few small, strongly penalised trees, so that a rare group's estimate stays near its share.

    So few trees could not add up many weak columns, so they also get linear scores of the numbers.
    """

    encoder: TableEncoder
    scored_cells: Ints
    directions: Floats
    booster: HistGradientBoostingClassifier

    @classmethod
    def fit(
        cls, X: Any, target: Ints, label: Ints | None, weights: Floats | None, given: Conditions
    ) -> Self:
        encoder = TableEncoder(one_hot=False)
        table, n_rows = encoder.fit_transform(X, target), len(target)
        sizes = np.bincount(target)
        largest = np.argsort(-sizes, kind="stable")[: 1 if len(sizes) == 2 else _MAX_LINEAR_SCORES]
        directions = _directions(_numbers(table), target[:, None] == largest, weights)
        booster = HistGradientBoostingClassifier(
            max_iter=25,
            learning_rate=0.25,
            max_leaf_nodes=8,
            l2_regularization=min(n_rows / 300, 30),
            min_samples_leaf=int(np.clip(n_rows / 100, 5, 40)),
            early_stopping=False,
            random_state=0,
        )
        extended = _extended(table, _linear_scores(table, directions), label)
        return cls(encoder, largest, directions, fit_copy(booster, extended, target, weights))

    @property
    def capacity(self) -> float:
        return capacity(self.booster) + len(self.directions)

    def predict(self, X: Any, given: Conditions) -> Floats:
        table = self.encoder.transform(X)
        scores = _linear_scores(table, self.directions)
        labels = None if given == (None,) else np.repeat(np.array(given), len(table))
        each = pd.concat([table] * len(given), ignore_index=True) if len(given) > 1 else table
        proba = self.booster.predict_proba(
            _extended(each, np.tile(scores, (len(given), 1)), labels)
        )
        proba = proba.reshape(len(given), len(table), -1)
        # Rows that share every leaf would move as one block, and where the outcome's scores tie
        # too, no deterministic rule could meet a bound. A slight tilt puts them in order.
        proba[..., self.scored_cells] *= 1 + _TILT * np.tanh(scores)
        return (proba / proba.sum(axis=2, keepdims=True)).swapaxes(0, 1)


def _numbers(table: pd.DataFrame) -> Floats:
    return np.nan_to_num(table.select_dtypes("number").to_numpy(dtype=float))


def _directions(numbers: Floats, members: Bools, weights: Floats | None) -> Floats:
    """For each column of `members`, the direction in which those rows lie."""
    if not numbers.shape[1]:
        return np.zeros((0, members.shape[1]))
    model = fit_copy(Ridge(alpha=10.0), numbers, members.astype(float), weights)
    return np.atleast_2d(model.coef_).T


def _linear_scores(table: pd.DataFrame, directions: Floats) -> Floats:
    """Rounded, since a product's last digits depend on the batch, and a tree could split there."""
    return (_numbers(table) @ directions).astype(np.float32).astype(float)


def _extended(table: pd.DataFrame, scores: Floats, label: Ints | None) -> pd.DataFrame:
    added = scores if label is None else np.c_[scores, label]
    names = [f"added{at}" for at in range(added.shape[1])]
    return pd.concat([table, pd.DataFrame(added, columns=names)], axis="columns")
