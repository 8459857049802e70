"""What a fitted outcome model sees of X, which is all that the default group model may see.

A column that the model leaves out may be the group itself, which a blind rule must not read.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, TargetEncoder

from ...counts.arrays import Floats, Ints
from ...features.containers import sample_rows, take_rows
from ...features.kinds import free_text
from ...features.values import as_frame
from ...preprocessing import TableEncoder
from ...storage.state import stored
from .kinds import ignores_labels, is_linear, reads_every_column, split_pipeline
from .outcome_model import OutcomeModel, choose_method

# Trying a column takes one prediction of a sample, so only so many are tried.
_COLUMNS_TRIED = 300
_STAND_INS: dict[type, Callable[[], Any]] = {
    TargetEncoder: partial(
        OneHotEncoder, handle_unknown="infrequent_if_exist", max_categories=100, sparse_output=False
    ),
    LinearDiscriminantAnalysis: FunctionTransformer,
    NeighborhoodComponentsAnalysis: FunctionTransformer,
}
_HOLDERS = Pipeline | ColumnTransformer | FeatureUnion


@stored("columns")
@dataclass(frozen=True)
class KeepColumns:
    """A step that keeps the columns at these places."""

    kept: Ints

    def transform(self, X: Any) -> Any:
        if hasattr(X, "iloc"):
            return X.iloc[:, self.kept]
        if hasattr(X, "num_rows"):  # an Arrow table
            return X.select(self.kept.tolist())
        if isinstance(X, list | tuple):
            X = np.array(X, dtype=object)
        return (X.tocsr() if sparse.issparse(X) else X)[:, self.kept.tolist()]


@dataclass(frozen=True)
class ModelInput:
    """The fitted `steps` that prepare X for `model`.

    If `is_exact`, the last of them gives only columns that `model` is known to read. With
    `has_text`, one of those is free text, which only `model` knows how to read.
    """

    steps: tuple[Any, ...]
    model: Any
    is_exact: bool = True
    has_text: bool = False

    @classmethod
    def of(cls, outcome: OutcomeModel, X: Any) -> Self:
        steps, model = _unwrapped(outcome.estimator)
        if reads_every_column(model):
            return cls(tuple(_unsupervised(steps, X)), model)
        sample = through(steps, sample_rows(X))
        is_read = _columns_read(model, sample)
        if is_read is None:
            return cls(tuple(steps), model, is_exact=False)
        chosen = [] if is_read.all() else [KeepColumns(np.flatnonzero(is_read))]
        has_text = hasattr(sample, "columns") and bool(free_text(as_frame(through(chosen, sample))))
        return cls((*steps, *chosen), model, has_text=has_text)

    @property
    def is_blank(self) -> bool:
        return any(isinstance(step, KeepColumns) and not len(step.kept) for step in self.steps)

    @property
    def raw_steps(self) -> tuple[Any, ...]:
        """For a model that encodes a table itself, and so can keep more of its categories."""
        last = self.steps[-1] if self.steps else None
        return self.steps[:-1] if type(last) is TableEncoder else self.steps

    @property
    def own_steps(self) -> tuple[Any, ...]:
        """For a copy of `model`, which chooses its own columns."""
        return tuple(step for step in self.steps if not isinstance(step, KeepColumns))

    @property
    def is_linear(self) -> bool:
        return is_linear(self.model)


def through(steps: Iterable[Any], X: Any) -> Any:
    for step in steps:
        X = step.transform(X)
    return X


def _unwrapped(model: Any) -> tuple[list[Any], Any]:
    """The fitted steps and the last model, inside any wrapper that hands X on as it is."""
    if isinstance(model, FrozenEstimator):
        return _unwrapped(model.estimator)
    if isinstance(model, FixedThresholdClassifier | TunedThresholdClassifierCV):
        return _unwrapped(getattr(model, "estimator_", model.estimator))
    if hasattr(model, "best_estimator_"):
        return _unwrapped(model.best_estimator_)
    if not isinstance(model, Pipeline):
        return [], model
    steps, last = split_pipeline(model)
    inner, last = _unwrapped(last)
    # A resampler acts only in fit.
    return [step for step in steps if not hasattr(step, "fit_resample")] + inner, last


def _unsupervised(steps: list[Any], X: Any) -> list[Any]:
    """A step that sums its columns up for the outcome sees more of them than it passes on.

    So it is replaced by one that keeps them, unless a later step depends on the labels too.
    """
    first = next((at for at, step in enumerate(steps) if not ignores_labels(step)), len(steps))
    if first == len(steps) or not all(hasattr(step, "get_params") for step in steps[first:]):
        return steps
    rest = Pipeline([(str(at), clone(step)) for at, step in enumerate(steps[first:])])
    parts = {name: part for name, part in rest.get_params().items() if hasattr(part, "fit")}
    stand_ins = {name: _STAND_INS[type(p)]() for name, p in parts.items() if type(p) in _STAND_INS}
    others = (p for name, p in parts.items() if name not in stand_ins)
    if not stand_ins or not all(isinstance(p, _HOLDERS) or ignores_labels(p) for p in others):
        return steps
    return [*steps[:first], rest.set_params(**stand_ins).fit(through(steps[:first], X))]


def _columns_read(model: Any, sample: Any) -> np.ndarray | None:
    """None if the model does not say, and its input is no table or is too wide to try."""
    if isinstance(sample, list | tuple) and np.ndim(sample[0]) == 1:
        sample = np.array(sample, dtype=object)
    if len(getattr(sample, "shape", ())) != 2:
        return None
    importances, width = getattr(model, "feature_importances_", ()), sample.shape[1]
    if np.shape(importances) == (width,):
        return np.asarray(importances) != 0
    if width > _COLUMNS_TRIED:
        return None
    return np.array(are_read(getattr(model, choose_method(model, "auto")), sample, range(width)))


def are_read(predict: Callable[[Any], Floats], sample: Any, columns: Iterable[int]) -> list[bool]:
    """For each column, whether any score changes when the rows exchange their values in it."""
    donors = take_rows(sample, np.random.default_rng(0).permutation(sample.shape[0]))
    scores = predict(sample)
    return [not _are_equal(scores, predict(_with_column(sample, donors, at))) for at in columns]


def _are_equal(scores: Any, others: Any) -> bool:
    """A forest that runs on several threads adds up its trees in any order."""
    if np.asarray(scores).dtype.kind != "f":
        return np.array_equal(scores, others)
    return np.allclose(scores, others, rtol=1e-12, atol=1e-12)


def _with_column(X: Any, donors: Any, at: int) -> Any:
    if hasattr(X, "num_rows"):  # an Arrow table
        return X.set_column(at, X.column_names[at], donors.column(at))
    if hasattr(X, "with_columns"):  # a polars frame
        return X.with_columns(donors[:, at])
    if sparse.issparse(X):
        return sparse.hstack([X[:, :at], donors[:, [at]], X[:, at + 1 :]], format="csr")
    changed = X.copy()
    if hasattr(X, "isetitem"):
        changed.isetitem(at, donors.iloc[:, at].array)
    else:
        changed[:, at] = donors[:, at]
    return changed
