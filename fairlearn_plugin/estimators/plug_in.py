"""What every plug-in classifier shares: the fit's three steps, its result, and prediction."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from fairlearn.reductions import Moment
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

from ..rules.arrays import Floats, check_length, check_weights
from ..rules.calibration import RECALIBRATED
from ..rules.diagnostics import warn
from ..rules.groups import label_array
from ..rules.labels import match_labels
from ..rules.objectives import MANY_CLASS_OBJECTIVES
from ..state import PlainState
from .certifying import certify
from .deciding import decide, explain_rule, mean_score, select_top
from .evidence import Evidence
from .learners import tags_of
from .routing import metadata_router
from .scorer import Views, mean_chance
from .settings import Settings, read_settings
from .solving import Solution, solve
from .uncertainty import describe_interval, interval_of

_GROUPS = {"sensitive_features": True}
_FITTED_PRIVATE = ("_scorer", "_positive_index", "_concerns", "_n_model_fits")


class BasePlugIn(PlainState, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Subclasses supply `learn_and_score`. Parameters that one does not take keep these values."""

    estimator: Any
    cv: Any
    tol: float | None = None
    min_ratio: float | None = None
    confidence: float | None = None
    trade_off: float | None = None
    group_cost: float | None = None
    tie_probability: float = 0.0
    aware: bool = False
    prefit: bool = False
    predict_method: str = "auto"
    pos_label: Any = None
    n_jobs: int | None = None
    verbose: bool = False

    __metadata_request__fit: ClassVar = {**_GROUPS, "control_features": True}
    __metadata_request__predict: ClassVar = {**_GROUPS, "keys": True}
    __metadata_request__predict_proba: ClassVar = _GROUPS
    __metadata_request__decision_function: ClassVar = _GROUPS
    __metadata_request__score: ClassVar = _GROUPS

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any,
        control_features: Any = None,
        sample_weight: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Learn the probabilities and tune the rule. A fit that fails changes nothing.

        Parameters
        ----------
        X : whatever `estimator` takes
        y : array of shape (n,)
            From 2 to 50 labels of any type.
        sensitive_features : column or table of n rows
            Each distinct row is a group.
        control_features : column or table of n rows, optional
            The bound is met within each stratum. They are not needed at prediction.
        sample_weight : array of shape (n,), optional
            Counts in the objective and the rates, and in the models that take weights.
        **fit_params
            Passed to the outcome estimator's `fit`, but `groups` goes to a `cv` that uses it.
        """
        evidence = self.learn_and_score(
            X,
            y,
            sensitive_features=sensitive_features,
            control_features=control_features,
            sample_weight=sample_weight,
            **fit_params,
        )
        settings = self.read_settings()
        if settings.confidence is None:
            return self.adopt(evidence, solve(evidence, settings.aim))
        return self.adopt(evidence, certify(evidence, settings))

    def get_metadata_routing(self) -> MetadataRouter:
        """The metadata that this classifier asks for, with that of `estimator` and `cv`."""
        return metadata_router(self)

    def read_settings(self) -> Settings:
        """The parameters, checked."""
        return read_settings(self)

    def learn_and_score(
        self,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any,
        control_features: Any = None,
        sample_weight: Any = None,
        **fit_params: Any,
    ) -> Evidence:
        """The steps of `fit` that do not depend on the bound. This object is left as it is."""
        raise NotImplementedError

    def adopt(self, evidence: Evidence, solution: Solution) -> Self:
        """The end of `fit`: give the warnings, and only then replace the fitted state."""
        concerns, inputs = (*evidence.concerns, *solution.concerns), evidence.inputs
        interval = interval_of(evidence, solution, self.read_settings())
        warn(concerns)
        self._forget_fit()
        self.classes_, self._positive_index = inputs.classes, inputs.positive_index
        self.groups_ = label_array(inputs.layout.groups)
        if inputs.n_features is not None:
            self.n_features_in_ = inputs.n_features
        if inputs.feature_names is not None:
            self.feature_names_in_ = inputs.feature_names
        self.estimator_, self._scorer = evidence.refit.estimator, solution.scorer
        self.rule_, self.randomized_ = solution.rule, solution.randomized
        bound = self.read_settings().aim.bound
        self.tol_ = None if bound is None else bound.tol
        self.gap_, self.gap_interval_ = solution.rule.gap, interval
        if solution.certificate is not None:
            self.certificate_ = solution.certificate
        self._concerns, self._n_model_fits = concerns, evidence.n_model_fits
        return self

    def unfitted_copy(self) -> Self:
        """A copy that shares the parameters: `clone` would drop a prefit estimator's fit."""
        twin = object.__new__(type(self))
        twin.__dict__ = dict(vars(self))
        twin._forget_fit()
        return twin

    @property
    def pos_label_(self) -> Any:
        """The label that the fit took as positive; None with more than two classes."""
        check_is_fitted(self)
        return self.classes_.tolist()[self._positive_index] if len(self.classes_) == 2 else None

    @property
    def aware_(self) -> bool:
        """Whether the fitted rule needs the group at prediction."""
        check_is_fitted(self)
        return self._scorer.aware

    @property
    def checks_(self) -> pd.DataFrame:
        """A row for each constraint: what was asked and reached, if it binds, and its price."""
        check_is_fitted(self)
        return self.rule_.checks_table

    @property
    def impact_(self) -> pd.DataFrame:
        """A row for each group: its rates under the plain rule and this one, and who moves."""
        check_is_fitted(self)
        return self.rule_.impact

    @property
    def sensitive_names_(self) -> tuple[Any, ...]:
        """The names of the columns of `sensitive_features`, with None where there was none."""
        check_is_fitted(self)
        return self._scorer.layout.names

    def _forget_fit(self) -> None:
        public = [name for name in vars(self) if name.endswith("_") and name[0] != "_"]
        for name in {*public, *_FITTED_PRIVATE} & set(vars(self)):
            delattr(self, name)

    def _views(self, X: Any, sensitive_features: Any) -> Views:
        if not self.__sklearn_is_fitted__():  # The full check is slow beside one row's work.
            check_is_fitted(self)
        return self._scorer.views(X, sensitive_features)

    def _chance(self, X: Any, sensitive_features: Any) -> Floats:
        views = self._views(X, sensitive_features)
        return mean_chance(self.rule_, views)

    def _labels(self, codes: np.ndarray) -> np.ndarray:
        return (self.classes_ if self._positive_index else self.classes_[::-1])[codes.astype(int)]

    def predict(
        self, X: Any, random_state: Any = None, *, sensitive_features: Any = None, keys: Any = None
    ) -> np.ndarray:
        """Decide each row, in the labels of `y`.

        Lots are drawn only if `randomized_`. With `keys`, one for each person, a lot depends on
        the key and an integer `random_state` alone, so a person gets one answer in any batch.
        Without them, None draws afresh, an integer reproduces this batch, and a generator advances.
        """
        chance = self._chance(X, sensitive_features)
        return self._labels(decide(chance, self.randomized_, random_state, keys))

    def predict_top(
        self, X: Any, k: int, *, sensitive_features: Any = None, keys: Any = None
    ) -> np.ndarray:
        """Give the positive label to exactly the `k` rows with the highest score s(x).

        The ranking is fair only near the share that the rule was fitted to select, and warns far
        from it. Ties go by `keys`, or else by a fixed shuffle.
        """
        views = self._views(X, sensitive_features)
        return self._labels(select_top(self.rule_, views, k, keys))

    def explain(self, X: Any, *, sensitive_features: Any = None) -> pd.DataFrame:
        """Why each row is decided as it is, in a frame on X's index.

        `risk` is the probability of the positive label, `cutoff` the threshold with no constraint,
        and `adjustment` what the constraints add. A deterministic rule gives the positive label
        where `risk + adjustment > cutoff`. `chance` is the probability of that decision.
        """
        views = self._views(X, sensitive_features)
        return explain_rule(self.rule_, views, X)

    def predict_proba(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """The chance of each decision, in the order of `classes_`. It is not a risk."""
        chance = self._chance(X, sensitive_features)
        if chance.ndim == 2:
            return chance
        return np.c_[1 - chance, chance] if self._positive_index else np.c_[chance, 1 - chance]

    def plain_chance(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """Each row's chance of the positive label under the plain rule, as in `impact_`."""
        views = self._views(X, sensitive_features)
        if not self.rule_.plain_thresholds:
            raise ValueError("Version 0.1 did not record the plain rule; fit the model again.")
        plain = replace(self.rule_, thresholds=self.rule_.plain_thresholds, tie_probability=0.0)
        return mean_chance(plain, views)

    def decision_function(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """The score s(x), positive for `classes_[1]`, or one for each of many classes.

        For a mixture it only ranks.
        """
        views = self._views(X, sensitive_features)
        score = mean_score(self.rule_, views)
        return score if self._positive_index else -score

    def estimate_probabilities(
        self, X: Any, *, sensitive_features: Any = None
    ) -> tuple[Floats, Floats | dict[int, Floats]]:
        """The risk of the positive label and the group probabilities, as `rule_` takes them.

        Where the rule draws among fold models, these are their means.
        """
        views = self._views(X, sensitive_features)
        outcome = np.sum([weight * view.outcome for weight, view in views], axis=0)
        given = {
            label: np.sum([weight * view.given[label] for weight, view in views], axis=0)
            for label in range(len(self.classes_))
        }
        if len(given) > 2 and len(self._scorer.members[0].groups) > 1:
            return outcome, dict(zip(self.classes_.tolist(), given.values(), strict=True))
        return outcome, given if len(self._scorer.members[0].groups) > 1 else given[1]

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None
    ) -> float:
        """Accuracy, in expectation over a mixture's draws."""
        chance = self._chance(X, sensitive_features)
        return expected_accuracy(chance, y, self.classes_, self._positive_index, sample_weight)

    def summary(self) -> str:
        """What was asked, what binds, what it cost, and who gains and loses, in plain words."""
        check_is_fitted(self)
        sight = "needs the group" if self.aware_ else "does not need the group"
        kind = "randomized" if self.randomized_ else "deterministic"
        calibration, labels = (
            self._scorer.calibration,
            f"The positive label is {self.pos_label_!r}.",
        )
        if len(self.classes_) > 2:
            labels = f"There are {len(self.classes_)} classes."
        lines = [
            f"{type(self).__name__}: a {kind}, {'aware' if self.aware_ else 'blind'} rule that "
            f"{sight} at prediction. {labels}",
            *self.rule_.describe(),
            *([RECALIBRATED] if calibration and calibration.corrects else []),
            *describe_interval(self.gap_, getattr(self, "gap_interval_", None)),
            *self._guarantees(),
            *(f"Warning: {concern}" for concern in self._concerns),
        ]
        return "\n".join(lines)

    def _guarantees(self) -> list[str]:
        if hasattr(self, "certificate_"):
            return [f"{self.certificate_} The aim above is tighter, to leave room for sampling."]
        return ["New rows will differ by sampling noise; check them with metric_frame."]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rule_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        constraints, objective = (
            getattr(self, "constraints", None),
            getattr(self, "objective", None),
        )
        is_binary = self.confidence or self.trade_off is not None or isinstance(constraints, Moment)
        tags.classifier_tags.multi_class = not is_binary and objective in MANY_CLASS_OBJECTIVES
        if self.estimator is None:
            tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        elif inner := tags_of(self.estimator):
            tags.input_tags.sparse = inner.input_tags.sparse
            tags.input_tags.allow_nan = inner.input_tags.allow_nan
        return tags


def expected_accuracy(
    chance: Floats, y: Any, classes: np.ndarray, positive_index: int, sample_weight: Any
) -> float:
    codes = match_labels(y, classes, positive_index)
    check_length(len(codes), "y", len(chance))
    weights = check_weights(sample_weight, len(chance))
    chances = chance if chance.ndim == 2 else np.c_[1 - chance, chance]
    return float(np.average(chances[np.arange(len(codes)), codes.astype(int)], weights=weights))
