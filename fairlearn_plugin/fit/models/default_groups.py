"""The default group model: one model of P(cell | x, y), on what the outcome model gets to see.

It learns from the rows of every label, so a group with few positive rows borrows from the rest.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ...counts.arrays import Bools, Floats, Ints
from ...counts.groups import MISSING
from ...features.containers import count_rows
from ...features.values import as_frame
from ...preprocessing import TableEncoder, accept_shift
from ...storage.state import stored
from ..copies import has_crowds
from ..folds import CrossFitted
from ..rows import Rows
from .group_fits import BoostedGroups, Conditions, LinearGroups
from .kinds import ignores_labels
from .model_input import KeepColumns, ModelInput, through

# With fewer rows than this for each column, trees find only noise that a linear model would not.
_ROWS_PER_COLUMN = 10
# The leaves of a small table's trees are so small that they learn a small cell's rows by heart.
_SMALL_TABLE, _SMALL_CELL = 5000, 200
# Rows of other labels that a linear model reads for each cell. More would cost time and add little.
BORROWED_ROWS = 1000


@stored("pooled groups")
@dataclass(frozen=True)
class PooledGroups:
    """`steps` prepare X for `form`. `cells` are those it knows.

    With one cell or no column to read there is no form, and every row gets the cells' `shares`.
    """

    steps: tuple[Any, ...]
    form: LinearGroups | BoostedGroups | None
    cells: Ints
    n_cells: int
    conditions: Conditions
    shares: Floats | None = None

    @property
    def capacity(self) -> float:
        if self.form is None:
            return 0
        learned = (step for step in self.steps if not isinstance(step, KeepColumns))
        return self.form.capacity if all(map(ignores_labels, learned)) else np.inf

    def predict(self, X: Any) -> Floats:
        """proba[row, condition, cell]."""
        proba = np.zeros((count_rows(X), len(self.conditions), self.n_cells))
        if self.form is None:
            proba[..., self.cells] = 1 if self.shares is None else self.shares
        else:
            proba[..., self.cells] = self.form.predict(through(self.steps, X), self.conditions)
        return proba


@stored("given label")
@dataclass(frozen=True)
class GivenLabel:
    """The part of a pooled model that is conditional on one label."""

    pooled: PooledGroups
    position: int

    @property
    def capacity(self) -> float:
        return self.pooled.capacity

    def predict(self, X: Any, outcome: Floats | None = None) -> Floats:
        return self.pooled.predict(X)[:, self.position]


@accept_shift()  # The outcome model, which met rows of every label, has checked them.
def predict_cells(models: Mapping[Any, Any], X: Any, outcome: Floats) -> dict[Any, Floats]:
    """Each label's group probabilities. A pooled model runs once for all of its labels."""
    first = next(iter(models.values()), None)
    if not isinstance(first, GivenLabel):
        return {label: model.predict(X, outcome) for label, model in models.items()}
    proba = first.pooled.predict(X)
    return {label: proba[:, model.position] for label, model in models.items()}


def share_a_model(one: Mapping[Any, Any], other: Mapping[Any, Any]) -> bool:
    """Other kinds of group model may read the outcome's score, which differs between folds."""
    return all(isinstance(part, GivenLabel) and part is other[y] for y, part in one.items())


def by_condition(fitted: CrossFitted) -> dict[int | None, CrossFitted]:
    """A pooled model's fit, as if there had been one for each condition."""
    parts = {}
    for at, condition in enumerate(fitted.refit.conditions):
        refit = GivenLabel(fitted.refit, at)
        folds = tuple(
            refit if each is fitted.refit else GivenLabel(each, at) for each in fitted.folds
        )
        scores = np.ascontiguousarray(fitted.scores[:, at])
        parts[condition] = CrossFitted(refit, folds, scores, 0 if at else fitted.n_fits)
    return parts


@dataclass(frozen=True)
class PooledLearner:
    seen: ModelInput
    n_cells: int
    conditions: Conditions

    @accept_shift()
    def __call__(self, rows: Rows) -> PooledGroups:
        usable = (rows.cells != MISSING) & self._worth_reading(rows)
        rows = rows if usable.all() else rows.take(np.flatnonzero(usable))
        cells, target = np.unique(rows.cells, return_inverse=True)
        if len(cells) < 2 or self.seen.is_blank:
            shares = np.bincount(target, rows.weights)
            return PooledGroups(
                (), None, cells, self.n_cells, self.conditions, shares / shares.sum()
            )
        keeps_encoder = self.seen.is_linear or sparse.issparse(rows.X)
        steps = list(self.seen.steps if keeps_encoder else self.seen.raw_steps)
        X = through(steps, rows.X)
        is_matrix = self.seen.is_linear or sparse.issparse(X)
        is_scant = not is_matrix and _too_few_for_trees(rows, target, as_frame(X).shape[1])
        if is_scant:
            steps.append(TableEncoder())
            X = steps[-1].fit_transform(X)
        label = None if self.conditions == (None,) else rows.codes
        weights = None if rows.weights is None else rows.weights / rows.weights.mean()
        form = LinearGroups if is_matrix or is_scant else BoostedGroups
        fitted = form.fit(X, target, label, weights, self.conditions)
        return PooledGroups(tuple(steps), fitted, cells, self.n_cells, self.conditions)

    def _worth_reading(self, rows: Rows) -> Bools:
        """Thinning a label's rows by cell moves only that label's intercepts, which go unused."""
        kept = np.ones(len(rows), bool)
        if self.seen.is_linear and None not in self.conditions:
            others = np.flatnonzero(~np.isin(rows.codes, np.array(self.conditions)))
            shuffled = np.random.default_rng(0).permutation(others)
            place = pd.Series(shuffled).groupby(rows.cells[shuffled]).cumcount().to_numpy()
            kept[shuffled] = place < BORROWED_ROWS
        return kept


def _too_few_for_trees(rows: Rows, cells: Ints, n_columns: int) -> bool:
    if len(rows) < _ROWS_PER_COLUMN * n_columns:
        return True
    is_small = len(rows) < _SMALL_TABLE and np.bincount(cells).min() < _SMALL_CELL
    return bool(is_small) and not has_crowds(rows)
