"""The private baseline that the paper compares with."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.optimize import linprog
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils.validation import check_is_fitted

from .counts.arrays import Floats, Ints, check_number, in_one_row_order
from .counts.groups import label_array
from .counts.labels import Labels, no_positive, read_labels
from .counts.layout import Layout
from .counts.probabilities import class_chances
from .estimators.deciding import expected_accuracy, explanation
from .estimators.lots import draw_decisions
from .exceptions import warn
from .features.containers import count_rows
from .fit.copies import with_copies_marked
from .fit.models.aware import read_known_groups
from .fit.models.default_model import default_model
from .fit.models.outcome_model import (
    OutcomeLearner,
    OutcomeModel,
    choose_method,
    require_same_meaning,
    require_use_of_x,
)
from .fit.rows import Rows
from .policy.criteria import Criterion, read_criterion
from .policy.objectives import Objective, needs_positive, read_objective
from .policy.parity import Parity
from .privacy.curator import TABLE_SENSITIVITY, Curator
from .privacy.declared import SensitiveColumn, compared_groups, size_diagnostics
from .privacy.exposure import refuse_groups_in
from .privacy.provenance import refuse_fair_estimator
from .privacy.storage import StoresSettings, outcome_estimator

__all__ = ["DPPostProcessor"]

_FAILURE_CHANCE = 0.05


class DPPostProcessor(StoresSettings, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """The private post-processing of Jagielski et al. (2019, arXiv 1812.02696), as a baseline.

    It flips a base model's decisions at random, by group, so it needs the group at prediction. The
    fitted object is ε-differentially private for one row's sensitive value; X and y, and the value
    given at prediction, are not protected. It takes two classes.

    Parameters
    ----------
    estimator : classifier or Pipeline, default=None
        The base model. None picks one that takes raw data frames.
    constraints : str, default="demographic_parity"
        The criterion: any of `Parity` but "predictive_parity".
    epsilon : float, default=1.0
        The privacy loss ε of one fit. Smaller is more private, and noisier.
    groups : list, default=None
        Every possible group, with tuples for several columns. It is required, since reading the
        groups from the data would reveal which occur. Include None if values can be missing.
    tol : float, default=0.01
        Each group's noisy rates stay within this of the first group's.
    slack : bool, default=True
        Whether to widen `tol` by the authors' allowance for the noise, 4·ln(4K/β) / (n·ε·q). K is
        the number of groups, β is 0.05, and q is the share of the n rows on which the smaller of
        the two groups' rates is measured.
    objective : str or ErrorRate, default="accuracy_score"
        What to maximise: "accuracy_score", "balanced_accuracy_score", "selection_rate",
        "true_positive_rate", "true_negative_rate" or fairlearn's `ErrorRate`.
    prefit : bool, default=False
        Whether `estimator` is already fitted. It must not have seen the groups.
    pos_label : label, default=None
        The positive label. None takes the one that custom makes positive, such as 1 or "yes". Other
        labels need it for `explain`, and if the criterion or the objective depends on it.
    accountant : PrivacyAccountant, default=None
        A budget that is charged `epsilon` each time.
    noise_seed : int, default=None
        Seeds the noise, for tests and benchmarks only. It voids the privacy promise.

    Attributes
    ----------
    chances_ : ndarray of shape (2, n_groups)
        The chance of the positive decision, by base decision and group.
    estimator_ : estimator
        The fitted base model.
    classes_ : ndarray of shape (2,)
        The sorted labels.
    groups_ : ndarray of shape (n_groups,)
        The sorted groups.
    privacy_ : PrivacyRecord
        The promise, and what was released.

    Examples
    --------
    >>> import numpy as np
    >>> from fairlearn_plugin.baselines import DPPostProcessor
    >>> X, sex = np.linspace(-1, 1, 400)[:, None], np.tile(["f", "m"], 200)
    >>> model = DPPostProcessor(groups=["f", "m"]).fit(X, X[:, 0] > 0, sensitive_features=sex)
    >>> model.chances_.shape
    (2, 2)
    """

    __metadata_request__fit: ClassVar = {"sensitive_features": True}
    __metadata_request__predict: ClassVar = {"sensitive_features": True, "keys": True}
    __metadata_request__predict_proba: ClassVar = {"sensitive_features": True}
    __metadata_request__score: ClassVar = {"sensitive_features": True}
    pos_label: Any = None  # for a stored model that was made without it

    def __init__(
        self,
        estimator: Any = None,
        constraints: str = "demographic_parity",
        *,
        epsilon: float = 1.0,
        groups: Any = None,
        tol: float = 0.01,
        slack: bool = True,
        objective: Any = "accuracy_score",
        prefit: bool = False,
        pos_label: Any = None,
        accountant: Any = None,
        noise_seed: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.constraints = constraints
        self.epsilon = epsilon
        self.groups = groups
        self.tol = tol
        self.slack = slack
        self.objective = objective
        self.prefit = prefit
        self.pos_label = pos_label
        self.accountant = accountant
        self.noise_seed = noise_seed

    @in_one_row_order
    def fit(self, X: Any, y: Any, *, sensitive_features: Any) -> Self:
        """Fit the base model, and choose the chances of flipping its decisions.

        Parameters
        ----------
        X : array-like or DataFrame of n rows
            The features, in any form that the model takes.
        y : array-like of shape (n,)
            The true labels.
        sensitive_features : array-like or DataFrame of n rows
            Each row's group, which is the value that is protected.

        Returns
        -------
        self
            The fitted classifier.

        Raises
        ------
        BudgetError
            If `accountant` cannot pay `epsilon`.
        """
        if not isinstance(self.constraints, str):
            raise ValueError("constraints must be a string here; give the bound as tol.")
        criterion, tol = read_criterion(self.constraints), check_number(self.tol, "tol", 0, 1)
        estimator = outcome_estimator(self.estimator, self.prefit)
        refuse_fair_estimator(estimator)
        labels = read_labels(y, count_rows(X), self.pos_label)
        objective = read_objective(
            self.objective, np.bincount(labels.positive) / len(labels.values)
        )
        _require_positive(labels, criterion, self.objective)
        column = SensitiveColumn.declare(sensitive_features, self.groups, len(labels.values))
        refuse_groups_in(X, column.layout)
        compared = compared_groups(column.layout)
        estimator = default_model(X) if estimator is None else estimator
        method = "predict_proba" if hasattr(estimator, "predict_proba") else "predict"
        classes = tuple(labels.classes.tolist())
        learner = OutcomeLearner(
            estimator, choose_method(estimator, method), classes, labels.positive_index
        )
        curator = Curator("DPPostProcessor", column, self.epsilon, self.accountant, self.noise_seed)
        no_groups = np.zeros(column.n_rows, dtype=int)
        rows = with_copies_marked(Rows(X, labels.values, labels.codes, no_groups))
        model = learner.prefit(X) if self.prefit else learner(rows)
        require_use_of_x(model, X)
        require_same_meaning(model, model.predict(X), labels.positive)

        cells = 2 * _base_decisions(model, objective, X) + labels.positive
        shares = curator.shares("shares by decision, label and group", 1.0, cells, 4)
        noise = 4 * np.log(4 * column.n_groups / _FAILURE_CHANCE) / (len(rows) * curator.epsilon)
        table = shares.clip(0.01 / len(rows)).reshape(2, 2, -1)
        _warn_of_tiny_groups(len(rows) * shares, criterion, column.layout, curator.epsilon)
        chances = np.tile([[0.0], [1.0]], column.n_groups)  # A missing group keeps its decisions.
        chances[:, compared] = _best_chances(
            table[..., compared], criterion, objective, tol, noise * bool(self.slack)
        )
        self.chances_ = chances
        self._model, self._objective = model, objective
        self._layout = column.layout.with_labels(labels)
        self.estimator_, self.classes_ = model.estimator, labels.classes
        self.groups_, self.privacy_ = label_array(column.layout.groups), curator.record()
        return self

    @in_one_row_order
    def predict_proba(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """Give the chance of each decision.

        Parameters
        ----------
        X : array-like or DataFrame of n rows
            The features, in the form that `fit` was given.
        sensitive_features : array-like or DataFrame of n rows, default=None
            Each row's group. It is required.

        Returns
        -------
        ndarray of shape (n, 2)
            The chances, in the order of `classes_`.
        """
        chance = self._chance(X, sensitive_features)
        chances = np.c_[1 - chance, chance]
        return chances if self._model.positive_index else chances[:, ::-1]

    _pmf_predict = predict_proba

    def _chance(self, X: Any, sensitive_features: Any) -> Floats:
        check_is_fitted(self)
        groups = read_known_groups(sensitive_features, self._layout, X)
        return self.chances_[_base_decisions(self._model, self._objective, X), groups]

    @in_one_row_order
    def predict(
        self, X: Any, random_state: Any = None, *, sensitive_features: Any = None, keys: Any = None
    ) -> np.ndarray:
        """Decide each row, by drawing lots.

        Parameters
        ----------
        X : array-like or DataFrame of n rows
            The features, in the form that `fit` was given.
        random_state : int or generator, default=None
            Seeds the lots. Without `keys`, None draws afresh, an integer repeats this batch's
            draws, and a generator advances.
        sensitive_features : array-like or DataFrame of n rows, default=None
            Each row's group. It is required.
        keys : array-like of shape (n,), default=None
            Text or a number that identifies each person. A lot then depends on the key and an
            integer `random_state` alone, so a person gets the same answer in any batch.

        Returns
        -------
        ndarray of shape (n,)
            The decisions, in the labels of `y`.
        """
        is_positive = draw_decisions(
            class_chances(self._chance(X, sensitive_features)), random_state, keys
        )
        return self.classes_[(is_positive == self._model.positive_index).astype(int)]

    @in_one_row_order
    def explain(self, X: Any, *, sensitive_features: Any = None) -> pd.DataFrame:
        """Show why each row is decided as it is.

        Parameters
        ----------
        X : array-like or DataFrame of n rows
            The features, in the form that `fit` was given.
        sensitive_features : array-like or DataFrame of n rows, default=None
            Each row's group. It is required.

        Returns
        -------
        DataFrame
            The columns of `PlugInClassifier.explain`. The base decision is flipped by lot and no
            score is adjusted, so `adjustment` is NaN.
        """
        chance = self._chance(X, sensitive_features)
        if not self._layout.knows_positive:
            raise no_positive(self.classes_.tolist(), "explain", "Fit again with")
        weight, cost = self._objective.terms
        cutoff = cost / weight if weight else float(cost >= 0)
        return explanation(X, self._model.predict(X), np.nan, cutoff, chance)

    @in_one_row_order
    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None
    ) -> float:
        """Give the accuracy, averaged over the draws.

        Parameters
        ----------
        X : array-like or DataFrame of n rows
            The features, in the form that `fit` was given.
        y : array-like of shape (n,)
            The true labels.
        sample_weight : array-like of shape (n,), default=None
            A weight for each row. None weights them equally.
        sensitive_features : array-like or DataFrame of n rows, default=None
            Each row's group. It is required.

        Returns
        -------
        float
            The expected accuracy.
        """
        chances = self.predict_proba(X, sensitive_features=sensitive_features)
        return expected_accuracy(chances, y, self.classes_, 1, sample_weight)


def _require_positive(labels: Labels, criterion: Criterion, objective: Any) -> None:
    if not labels.knows_positive:
        if Parity(criterion.name)._needs_positive:
            raise no_positive(labels.by_code, criterion.name)
        if needs_positive(objective):
            raise no_positive(labels.by_code, f"objective={objective!r}")


def _base_decisions(model: OutcomeModel, objective: Objective, X: Any) -> Ints:
    return (objective.gain(model.predict(X)) > 0).astype(int)


def _warn_of_tiny_groups(
    counts: Floats, criterion: Criterion, layout: Layout, epsilon: float
) -> None:
    events = np.tile([rate.event for rate in criterion.rates], 2)
    variance = 2 * (TABLE_SENSITIVITY / epsilon) ** 2  # of each cell's Laplace noise
    deviation = np.sqrt(variance * events.sum(axis=1, keepdims=True))
    warn(size_diagnostics(layout, events @ counts, deviation))


def _best_chances(
    shares: Floats, criterion: Criterion, objective: Objective, tol: float, noise: float
) -> Floats:
    """`shares` is indexed by (base decision, label, group)."""
    n_groups = shares.shape[2]
    rows, limits = [], []
    for rate in criterion.rates:
        mass = np.einsum("y,dyk->k", rate.event, shares)
        offsets = np.einsum("y,dyk->k", rate.base, shares) / mass
        slopes = np.einsum("y,dyk,jk->jdk", rate.slope, shares / mass, np.eye(n_groups))
        allowed = tol + noise / np.minimum(mass[1:], mass[0])
        for sign in (1, -1):
            rows.append(sign * (slopes[1:] - slopes[0]).reshape(n_groups - 1, -1))
            limits.append(allowed - sign * (offsets[1:] - offsets[0]))
    gains = np.einsum("y,dyk->dk", objective.gain(np.arange(2.0)), shares)
    result = linprog(-gains.ravel(), np.vstack(rows), np.concatenate(limits), bounds=(0, 1))
    return result.x.reshape(2, n_groups).clip(0, 1)
