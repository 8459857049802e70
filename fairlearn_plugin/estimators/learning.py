"""The first step of a fit: learn the outcome and group models."""

from dataclasses import dataclass, replace

from sklearn.frozen import FrozenEstimator

from ..rules.probabilities import conditions_of
from .cross_fitting import CrossFitted, Folds, split_rows
from .default_model import default_model
from .group_copy import copy_for_groups
from .group_model import GroupLearner, frozen_group_model
from .outcome_model import GroupwiseModel, OutcomeLearner, choose_method, require_use_of_x
from .routing import estimator_keywords
from .rows import Inputs, Rows
from .settings import Settings

# Keyed by the label that each model is conditional on; None is all rows.
GroupModels = dict[int | None, CrossFitted]


@dataclass(frozen=True)
class Models:
    """The fitted models, with the score that each tuning row got from its own fold."""

    folds: Folds
    outcome: CrossFitted
    gives_probabilities: bool
    groups: GroupModels

    @property
    def n_fits(self) -> int:
        return sum(part.n_fits for part in (self.outcome, *self.groups.values()))


def learn(rows: Rows, inputs: Inputs, settings: Settings) -> Models:
    needs_groups = bool(settings.aim.events) and (not settings.aware or bool(inputs.layout.strata))
    learns_groups = needs_groups and not isinstance(settings.group_estimator, FrozenEstimator)
    learns_any = learns_groups or not settings.prefit
    folds = plan_folds(rows, settings) if learns_any else Folds([], len(rows))
    if settings.is_fixed and settings.aware and not settings.prefit:
        return _learn_by_group(rows, inputs, settings, folds)
    models = learn_outcome(rows, inputs, settings, folds)
    return replace(
        models, groups=learn_groups(rows, inputs, settings, folds) if needs_groups else {}
    )


def plan_folds(rows: Rows, settings: Settings) -> Folds:
    splits = split_rows(None if settings.is_fixed else settings.cv, rows, settings.rng)
    return Folds(splits, len(rows), settings.n_jobs, settings.verbose)


def learn_outcome(rows: Rows, inputs: Inputs, settings: Settings, folds: Folds) -> Models:
    learner = outcome_learner(rows, inputs, settings)
    if settings.prefit:
        fitted = folds.reuse(learner.prefit(rows.X), rows.X)
    else:
        fitted = folds.fit(learner, _for_estimator(rows, learner, settings), "outcome model")
        if not folds.splits:
            require_use_of_x(fitted.refit, rows.X)
    return Models(folds, fitted, learner.method == "predict_proba", {})


def learn_groups(rows: Rows, inputs: Inputs, settings: Settings, folds: Folds) -> GroupModels:
    conditions, estimator = conditions_of(settings.aim.events), settings.group_estimator
    if isinstance(estimator, FrozenEstimator):
        frozen = frozen_group_model(estimator, inputs.layout, rows.X)
        return {conditions[0]: folds.reuse(frozen, rows.X)}
    weight_name = None
    if estimator is None:
        estimator = copy_for_groups(outcome_learner(rows, inputs, settings).estimator)
        weight_name = None if estimator is None else settings.weight_name
    if estimator is None:
        estimator = default_model(rows.X)
    learners = [GroupLearner(estimator, inputs.layout.n_cells, y, weight_name) for y in conditions]
    return {each.condition: folds.fit(each, rows, "group model", refit=False) for each in learners}


def _learn_by_group(rows: Rows, inputs: Inputs, settings: Settings, folds: Folds) -> Models:
    """The paper's aware rule has an outcome model for each group."""
    learner = outcome_learner(rows, inputs, settings)
    model = GroupwiseModel.fit(learner, _for_estimator(rows, learner, settings), inputs.layout)
    fitted = CrossFitted(model, (), model.predict_for(rows.X, rows.cells), len(model.models))
    return Models(folds, fitted, True, {})


def outcome_learner(rows: Rows, inputs: Inputs, settings: Settings) -> OutcomeLearner:
    estimator = default_model(rows.X) if settings.estimator is None else settings.estimator
    method = choose_method(estimator, settings.predict_method)
    if settings.is_fixed and method != "predict_proba":
        raise ValueError(
            "trade_off uses the estimator's probabilities as they are, so it needs predict_proba; "
            "wrap the estimator in CalibratedClassifierCV, or pass tol instead."
        )
    classes = tuple(inputs.classes.tolist())
    return OutcomeLearner(estimator, method, classes, inputs.positive_index, settings.weight_name)


def _for_estimator(rows: Rows, learner: OutcomeLearner, settings: Settings) -> Rows:
    keywords = estimator_keywords(learner.estimator, settings.cv, rows.fit_params)
    return replace(rows, fit_params=keywords)
