"""The outcome model: any estimator's score for the positive label."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ..rules.arrays import Floats, Ints, as_floats, check_probabilities
from ..rules.cells import Layout
from .aware import read_known_groups
from .learners import fit_copy, is_regressor
from .rows import Rows, take_rows

METHODS = ("predict_proba", "decision_function", "predict")


def choose_method(estimator: Any, predict_method: Any) -> str:
    if predict_method not in ("auto", *METHODS):
        raise ValueError(
            f"predict_method must be 'auto' or one of {METHODS}; got {predict_method!r}."
        )
    wanted = METHODS if predict_method == "auto" else (predict_method,)
    for method in wanted:
        if hasattr(estimator, method):
            return method
    raise ValueError(
        f"estimator {estimator!r} has no {' or '.join(wanted)}; pass a classifier, and a "
        "predict_method that it has."
    )


@dataclass(frozen=True)
class OutcomeModel:
    estimator: Any
    method: str
    classes: tuple[Any, ...]
    positive_index: int

    def predict(self, X: Any) -> Floats:
        """Higher means the positive label; only `predict_proba` gives probabilities."""
        column = self._positive_column()
        output = np.asarray(getattr(self.estimator, self.method)(X))
        name = f"The output of estimator.{self.method}"
        if self.method == "predict" and hasattr(self.estimator, "classes_"):
            return (output.ravel() == self.classes[self.positive_index]).astype(float)
        if self.method == "predict_proba":
            scores = check_probabilities(output, name)
        else:
            scores = as_floats(output, name)
            if not np.isfinite(scores).all():
                raise ValueError(f"{name} holds NaN or infinite scores; check X and the model.")
        if scores.ndim == 2 and scores.shape[1] == 2:
            return np.ascontiguousarray(scores[:, column])
        return scores.ravel() if column else 1 - scores.ravel()

    def _positive_column(self) -> int:
        known = np.asarray(getattr(self.estimator, "classes_", self.classes)).tolist()
        if set(known) != set(self.classes):
            raise ValueError(
                f"estimator was fitted on the labels {known} but y has {list(self.classes)}; "
                "use the same labels for both."
            )
        return known.index(self.classes[self.positive_index])


@dataclass(frozen=True)
class OutcomeLearner:
    estimator: Any
    method: str
    classes: tuple[Any, ...]
    positive_index: int
    weight_name: str | None = None

    def __call__(self, rows: Rows) -> OutcomeModel:
        if rows.positive.all() or not rows.positive.any():
            return self._constant(rows)
        target = rows.labels
        if is_regressor(self.estimator):
            target = (target == self.classes[1]).astype(int)
        fitted = fit_copy(
            self.estimator, rows.X, target, rows.weights, self.weight_name, rows.fit_params
        )
        return OutcomeModel(fitted, self.method, self.classes, self.positive_index)

    def _constant(self, rows: Rows) -> OutcomeModel:
        """Most learners refuse one class, which a small fold or group may have."""
        dummy = DummyClassifier(strategy="constant", constant=rows.labels[:1])
        dummy.fit([[0], [0]], np.array(self.classes))
        return OutcomeModel(dummy, "predict_proba", self.classes, self.positive_index)

    def prefit(self, X: Any) -> OutcomeModel:
        model = OutcomeModel(self.estimator, self.method, self.classes, self.positive_index)
        try:
            check_is_fitted(self.estimator)
        except NotFittedError:
            try:
                model.predict(take_rows(X, np.zeros(1, dtype=int)))
            except (NotFittedError, AttributeError) as error:
                raise NotFittedError(
                    "prefit=True, but estimator is not fitted. clone, cross-validation and grid "
                    "search drop its fit: pass sklearn.frozen.FrozenEstimator(model) instead."
                ) from error
        except (TypeError, AttributeError):
            pass  # Not scikit-learn's own, so only its scores can tell.
        return model


@dataclass(frozen=True)
class GroupwiseModel:
    """P(y | x, a) as one outcome model for each group."""

    layout: Layout
    models: tuple[OutcomeModel, ...]

    @classmethod
    def fit(cls, learner: OutcomeLearner, rows: Rows, layout: Layout) -> "GroupwiseModel":
        members = (np.flatnonzero(rows.cells == group) for group in range(len(layout.groups)))
        return cls(layout, tuple(learner(rows.take(member)) for member in members))

    @property
    def estimators_(self) -> dict[Hashable, Any]:
        return {g: m.estimator for g, m in zip(self.layout.groups, self.models, strict=True)}

    def predict_for(self, X: Any, groups: Ints) -> Floats:
        scores = np.zeros(len(groups))
        for group, model in enumerate(self.models):
            if len(members := np.flatnonzero(groups == group)):
                scores[members] = model.predict(take_rows(X, members))
        return scores

    def predict_proba(self, X: Any, *, sensitive_features: Any) -> Floats:
        """Each row's risks, in the order of the classifier's `classes_`."""
        groups = read_known_groups(sensitive_features, self.layout, X)
        risk = self.predict_for(X, groups)
        return np.c_[1 - risk, risk] if self.models[0].positive_index else np.c_[risk, 1 - risk]
