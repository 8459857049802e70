"""Learn the outcome and group probabilities, and score the tuning rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from ..rules.cells import Layout
from ..rules.diagnostics import require_every_group
from ..rules.groups import MISSING
from ..rules.labels import Labels
from ..rules.objectives import read_objective
from ..rules.problem import Problem
from ..rules.tally import CountedTally
from .aware import indicators
from .calibration import group_calibration, needed_calibration
from .cross_fitting import CrossFitted, Folds, split_rows
from .default_model import default_model
from .group_copy import copy_for_groups
from .group_model import GroupLearner, frozen_group_model
from .outcome_model import GroupwiseModel, OutcomeLearner, choose_method, require_use_of_x
from .routing import estimator_keywords
from .rows import Rows
from .scored_rows import score_tuning_rows
from .settings import Settings
from .tuning import Tuning


@dataclass(frozen=True)
class Training:
    """The steps of one fit. `model` is the classifier, whose parameters are only read."""

    model: Any
    settings: Settings
    layout: Layout
    outcome_learner: OutcomeLearner
    rng: np.random.Generator

    @property
    def gives_probabilities(self) -> bool:
        return self.outcome_learner.method == "predict_proba"

    def folds(self, rows: Rows) -> Folds:
        cv = None if self.settings.is_fixed else self.model.cv
        splits = split_rows(cv, rows, self.rng)
        return Folds(splits, len(rows), self.model.n_jobs, bool(self.model.verbose))

    def fit_outcome(self, rows: Rows, folds: Folds) -> CrossFitted:
        if self.settings.prefit:
            return folds.reuse(self.outcome_learner.prefit(rows.X), rows.X)
        fitted = folds.fit(self.outcome_learner, self._for_estimator(rows), "outcome model")
        if not folds.splits:
            require_use_of_x(fitted.refit, rows.X)
        return fitted

    def _for_estimator(self, rows: Rows) -> Rows:
        estimator = self.outcome_learner.estimator
        return replace(
            rows, fit_params=estimator_keywords(estimator, self.model.cv, rows.fit_params)
        )

    def fit_groups(self, rows: Rows, folds: Folds) -> dict[int | None, CrossFitted]:
        conditions, estimator = self.settings.criterion.conditions, self.model.group_estimator
        if isinstance(estimator, FrozenEstimator):
            return {
                conditions[0]: folds.reuse(
                    frozen_group_model(estimator, self.layout, rows.X), rows.X
                )
            }
        weight_name = None
        if estimator is None:
            estimator = copy_for_groups(self.outcome_learner.estimator)
            weight_name = None if estimator is None else self.outcome_learner.weight_name
        if estimator is None:
            estimator = default_model(rows.X)
        learners = [
            GroupLearner(estimator, self.layout.n_cells, y, weight_name) for y in conditions
        ]
        return {
            each.condition: folds.fit(each, rows, "group model", refit=False) for each in learners
        }

    def learn(self, rows: Rows) -> Tuning:
        settings, n_groups = self.settings, len(self.layout.groups)
        needs_groups = not settings.aware or bool(self.layout.strata)
        groups_are_fitted = isinstance(self.model.group_estimator, FrozenEstimator)
        if settings.prefit and (groups_are_fitted or not needs_groups):
            folds = Folds([], len(rows))
        else:
            folds = self.folds(rows)
        if settings.is_fixed and settings.aware and not settings.prefit:
            groupwise = GroupwiseModel.fit(
                self.outcome_learner, self._for_estimator(rows), self.layout
            )
            scores = groupwise.predict_for(rows.X, rows.cells)
            outcome = CrossFitted(groupwise, (), scores, n_groups)
        else:
            outcome = self.fit_outcome(rows, folds)
        groups = self.fit_groups(rows, folds) if needs_groups else {}

        order = folds.tuning_rows
        cells, positive = rows.cells[order], rows.positive[order]
        weights = None if rows.weights is None else rows.weights[order]
        known = np.where(cells == MISSING, MISSING, cells % n_groups) if settings.aware else None
        calibration = None
        if not settings.is_fixed:
            scores = outcome.scores
            calibration = needed_calibration(scores, self.gives_probabilities, positive, weights)
            if known is not None:
                membership = indicators(known, n_groups)
                calibration = group_calibration(calibration, scores, positive, weights, membership)
        scored = score_tuning_rows(rows.X, folds, outcome, groups, calibration, n_groups, known)
        tally = CountedTally(settings.criterion, cells, self.layout.n_cells, positive, weights)
        require_every_group(settings.criterion, self.layout, tally.mass)
        objective = read_objective(self.model.objective, tally.positive_share)
        problem = Problem(
            settings.criterion, objective, self.layout, scored.probabilities, tally, weights
        )
        return Tuning(problem, scored)


def outcome_learner(
    model: Any, settings: Settings, X: Any, labels: Labels, weight_name: str | None = None
) -> OutcomeLearner:
    estimator = default_model(X) if model.estimator is None else model.estimator
    method = choose_method(estimator, model.predict_method)
    if settings.is_fixed and method != "predict_proba":
        raise ValueError(
            "trade_off uses the estimator's probabilities as they are, so it needs predict_proba; "
            "wrap the estimator in CalibratedClassifierCV, or pass tol instead."
        )
    classes = tuple(labels.classes.tolist())
    return OutcomeLearner(estimator, method, classes, labels.positive_index, weight_name)


def check_fit_params(settings: Settings, fit_params: dict[str, Any]) -> None:
    if settings.prefit and (unused := estimator_keywords(None, settings.cv, fit_params)):
        raise TypeError(
            f"fit got unexpected keywords {sorted(unused)}, which a prefit estimator cannot "
            "use; check their spelling or drop them."
        )


def check_trade_off_layout(settings: Settings, layout: Layout) -> None:
    if settings.is_fixed and (len(layout.groups) != 2 or layout.strata):
        raise ValueError(
            "trade_off covers two groups and no control_features, and there are "
            f"{len(layout.groups)} groups; pass tol or min_ratio instead."
        )
