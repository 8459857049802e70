"""The two forms of the default group model. Each gives P(cell | x, y) for several labels at once.

`label` holds each row's label as a number, and is None for a model of P(cell | x).
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge

from ...counts.arrays import Bools, Floats, Ints
from ...features.matrices import column_scales, in_faster_form, standardised, without_gaps
from ...preprocessing import TableEncoder
from ...storage.state import stored
from .kinds import capacity
from .learners import fit_copy

Conditions = tuple[int | None, ...]

# Prior standard deviations. A label's intercepts are almost free, while its slopes stay near the
# shared ones unless it has the rows to say otherwise.
_SLOPE, _LABEL_INTERCEPT, _LABEL_SLOPE = 0.7, 3.0, 0.3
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
        standard = standardised(matrix, centres, scales)
        width, values = len(scales), [] if label is None else np.unique(label).tolist()
        blocks = [_SLOPE * standard]
        for value in values:
            has_it = (np.asarray(label) == value)[:, None].astype(float)
            own = standard.multiply(has_it) if sparse.issparse(standard) else standard * has_it
            blocks += [_LABEL_SLOPE * own, _LABEL_INTERCEPT * has_it]
        design = _side_by_side(blocks)
        model = fit_copy(LogisticRegression(solver="newton-cg"), design, target, weights)
        learned = np.c_[model.coef_, model.intercept_].T
        if learned.shape[1] == 1:
            learned = np.c_[0 * learned, learned]
        slopes = np.stack([_SLOPE * learned[:width]] * len(given), axis=1)
        intercepts = np.stack([learned[-1]] * len(given))
        for value, own in zip(values, _chunks(learned[width:-1], width + 1), strict=True):
            if value in given:
                slopes[:, given.index(value)] += _LABEL_SLOPE * own[:-1]
                intercepts[given.index(value)] += _LABEL_INTERCEPT * own[-1]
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


def _chunks(values: Floats, size: int) -> list[Floats]:
    return [values[start : start + size] for start in range(0, len(values), size)]


def _side_by_side(blocks: list[Any]) -> Any:
    if not sparse.issparse(blocks[0]):
        return np.hstack(blocks)
    joined = sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
    joined.eliminate_zeros()
    return joined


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
