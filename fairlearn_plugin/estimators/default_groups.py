"""The default group model: one model of P(cell | x, y), on what the outcome model gets to see.

It learns from the rows of every label, so a group with few positive rows borrows from the rest.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from ..features.values import as_frame
from ..preprocessing import TableEncoder, accept_shift
from ..rules.arrays import Bools, Floats, Ints
from ..rules.groups import MISSING
from ..state import stored
from .cross_fitting import CrossFitted
from .group_fits import BoostedGroups, Conditions, LinearGroups
from .model_kinds import ignores_labels, is_linear, reads_every_column, split_pipeline
from .rows import Rows, count_rows

# With fewer rows than this for each column, trees find only noise that a linear model would not.
_ROWS_PER_COLUMN = 10
# Rows of other labels that a linear model reads for each cell. More would cost time and add little.
BORROWED_ROWS = 1000


class UnsuitableStepError(ValueError):
    """A step of the user's Pipeline could not be fitted with the cells as its target."""


@stored("pooled groups")
@dataclass(frozen=True)
class PooledGroups:
    """`steps` prepare X for `form`, which is None for a single cell. `cells` are those it knows."""

    steps: tuple[Any, ...]
    form: LinearGroups | BoostedGroups | None
    cells: Ints
    n_cells: int
    conditions: Conditions

    @property
    def capacity(self) -> float:
        if self.form is None:
            return 0
        return self.form.capacity if all(map(ignores_labels, self.steps)) else np.inf

    def predict(self, X: Any) -> Floats:
        """proba[row, condition, cell]."""
        proba = np.zeros((count_rows(X), len(self.conditions), self.n_cells))
        for step in self.steps:
            X = step.transform(X)
        proba[..., self.cells] = 1 if self.form is None else self.form.predict(X, self.conditions)
        return proba


@stored("given label")
@dataclass(frozen=True)
class GivenLabel:
    """The part of a pooled model that is conditional on one label."""

    pooled: PooledGroups
    position: int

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
    steps: tuple[Any, ...]
    linear: bool
    n_cells: int
    conditions: Conditions

    @classmethod
    def like(cls, estimator: Any, n_cells: int, conditions: Conditions) -> Self | None:
        """None if only the estimator knows which parts of X it reads.

        A column that it leaves out may be the group itself, which a blind rule must not see.
        """
        steps, model = split_pipeline(estimator)
        if not reads_every_column(model):
            return None
        learner = cls(tuple(steps), is_linear(model), n_cells, conditions)
        if not learner.linear and steps and type(steps[-1]) is TableEncoder:
            return replace(learner, steps=learner.steps[:-1])  # Either form brings its own.
        return learner

    def __call__(self, rows: Rows) -> PooledGroups:
        usable = (rows.cells != MISSING) & self._worth_reading(rows)
        rows = rows if usable.all() else rows.take(np.flatnonzero(usable))
        cells, target = np.unique(rows.cells, return_inverse=True)
        if len(cells) < 2:
            return PooledGroups((), None, cells, self.n_cells, self.conditions)
        steps, X = [clone(step, safe=False) for step in self.steps], rows.X
        for step in steps:
            X = _fit_step(step, X, target)
        is_matrix = self.linear or sparse.issparse(X)
        is_wide = not is_matrix and _ROWS_PER_COLUMN * as_frame(X).shape[1] > len(rows)
        if is_wide:
            steps.append(TableEncoder())
            X = steps[-1].fit_transform(X)
        label = None if self.conditions == (None,) else rows.codes.astype(int)
        weights = None if rows.weights is None else rows.weights / rows.weights.mean()
        form = LinearGroups if is_matrix or is_wide else BoostedGroups
        fitted = form.fit(X, target, label, weights, self.conditions)
        return PooledGroups(tuple(steps), fitted, cells, self.n_cells, self.conditions)

    def _worth_reading(self, rows: Rows) -> Bools:
        """Thinning a label's rows by cell moves only that label's intercepts, which go unused."""
        kept = np.ones(len(rows), bool)
        if self.linear and None not in self.conditions:
            others = np.flatnonzero(~np.isin(rows.codes, np.array(self.conditions)))
            shuffled = np.random.default_rng(0).permutation(others)
            place = pd.Series(shuffled).groupby(rows.cells[shuffled]).cumcount().to_numpy()
            kept[shuffled] = place < BORROWED_ROWS
        return kept


def _fit_step(step: Any, X: Any, target: Ints) -> Any:
    try:
        if hasattr(step, "fit_transform"):
            return step.fit_transform(X, target)
        return step.fit(X, target).transform(X)
    except Exception as error:
        raise UnsuitableStepError(str(error)) from error
