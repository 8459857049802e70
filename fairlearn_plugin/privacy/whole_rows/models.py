"""The two kinds of model: a released logistic one, and a frozen one from other people's rows.

Each gives `chances` for mapped rows, with a column for each declared label or group.
"""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, softmax
from sklearn.frozen import FrozenEstimator

from ...estimators.columns import call_by_name, fitted_order
from ...rules.arrays import Floats, Ints, check_probabilities
from ...rules.groups import MISSING, Groups, label_array, plain_label
from ...state import stored
from ..provenance import uses_groups
from .domain import Categories, Domain


@stored("released logistic model")
@dataclass(frozen=True, eq=False)
class ReleasedLogistic:
    """`coefficients` has one column for two classes, or one for each class against the rest."""

    domain: Domain
    classes_: np.ndarray
    coefficients: Floats

    def chances(self, rows: Floats) -> Floats:
        logits = self.domain.features(rows) @ self.coefficients
        if logits.shape[1] == 1:
            return expit(np.c_[-logits, logits])
        return softmax(log_expit(logits), axis=1)

    def predict_proba(self, X: Any) -> Floats:
        return self.chances(self.domain.read(X))

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


@stored("public model")
@dataclass(frozen=True, eq=False)
class PublicModel:
    """`order` gives each class's column in the output. The rest is for `Domain.table`."""

    domain: Domain
    estimator: Any
    order: Ints
    as_category: tuple[int, ...] = ()
    saying_other: tuple[int, ...] = ()

    def chances(self, rows: Floats) -> Floats:
        table = self.domain.table(rows, self.saying_other, self.as_category)
        columns = fitted_order(self.estimator, table)
        output = call_by_name(self.estimator.predict_proba, table, columns)
        chances = check_probabilities(output, "The output of the frozen model's predict_proba")
        return chances.reshape(len(rows), len(self.order))[:, self.order]


Model = ReleasedLogistic | PublicModel


def quiet_chances(model: Model, rows: Floats, n_classes: int) -> Floats:
    """Whether a model warns or fails would tell of the rows, so a row that fails gets even odds."""
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            return model.chances(rows)
    except Exception:
        if len(rows) == 1:
            return np.full((1, n_classes), 1 / n_classes)
    return np.vstack([quiet_chances(model, half, n_classes) for half in np.array_split(rows, 2)])


def public_model(
    estimator: Any, name: str, domain: Domain, classes: Sequence[Hashable]
) -> PublicModel | None:
    """None asks for a private model. A frozen one is tried on made-up rows, which cost nothing."""
    if estimator is None:
        return None
    _require_frozen(estimator, name)
    model = PublicModel(domain, estimator, _column_order(estimator, name, classes))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = _in_its_form(model, name)
        _require_scores_by_row(model, name)
    return model


def _in_its_form(model: PublicModel, name: str) -> PublicModel:
    """Some models need the category dtype, and some refuse a category that they never saw."""
    rows, columns = model.domain.examples(), model.domain.columns
    listed = {at: each.values for at, each in enumerate(columns) if isinstance(each, Categories)}
    texts = [at for at, values in listed.items() if any(isinstance(each, str) for each in values)]
    forms = [replace(model, as_category=tuple(places)) for places in ((), texts, listed)]
    working = next((form for form in forms if _failure(form, rows) is None), None)
    if working is None:
        failure = _failure(model, rows)
        raise ValueError(
            f"The frozen {name} fails on rows made up from domain ({failure}); pass a fitted model "
            "that takes X's columns and every declared value."
        ) from failure
    for at in listed:
        wider = replace(working, saying_other=(*working.saying_other, at))
        working = wider if _failure(wider, rows) is None else working
    return working


def _failure(model: PublicModel, rows: Floats) -> Exception | None:
    try:
        model.chances(rows)
    except Exception as error:
        return error
    return None


def _require_frozen(estimator: Any, name: str) -> None:
    if not isinstance(estimator, FrozenEstimator):
        raise ValueError(
            f"{name} must be None, for a private logistic model, or a FrozenEstimator that was "
            f"trained on other people: training any other model would leak the rows. Got "
            f"{estimator if isinstance(estimator, str) else type(estimator).__name__}."
        )
    if uses_groups(estimator):
        raise ValueError(f"{name} is, or holds, a fair model; pass a model that predicts risks.")
    if not hasattr(estimator, "predict_proba"):
        raise ValueError(
            f"The frozen {name} needs predict_proba, since other scores have no public range to "
            "bin; calibrate it on the rows of other people with CalibratedClassifierCV."
        )


def _column_order(estimator: Any, name: str, classes: Sequence[Hashable]) -> Ints:
    """By value, or else in sorted order if the model has another coding of as many classes."""
    own = tuple(map(plain_label, getattr(estimator, "classes_", classes)))
    order = Groups(np.arange(len(classes)), tuple(classes), ()).recode(own)
    if len(own) == len(classes):
        if MISSING not in order:
            return order
        if own == tuple(range(len(own))) or name == "estimator":
            return np.argsort(label_array(own))
    raise ValueError(
        f"The frozen {name} predicts {list(own)}, but {list(classes)} are declared; "
        "fit it on those."
    )


def _require_scores_by_row(model: PublicModel, name: str) -> None:
    rows = model.domain.examples()
    together, apart = model.chances(rows)[2::-1], model.chances(rows[2::-1])
    # A row that fails is found by halving the batch, so one row alone must work too.
    alone = None if _failure(model, rows[2:3]) else model.chances(rows[2:3])
    # Single precision rounds differently with the size of the batch.
    if alone is None or not np.allclose([*together, together[0]], [*apart, *alone], atol=1e-5):
        raise ValueError(
            f"The frozen {name} scores a row differently in another batch, or not alone, so one "
            "person could move everyone's score; pass a model that scores each row on its own."
        )
