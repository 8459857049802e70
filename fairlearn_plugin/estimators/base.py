"""What every plug-in classifier shares: its fitted state, prediction and pickling."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted, validate_data

from ..exceptions import FairnessWarning, warn_user
from ..rules.arrays import Floats, check_length, check_weights
from ..rules.bounds import Bound
from ..rules.diagnostics import warn
from ..rules.groups import label_array
from ..rules.labels import Labels, match_labels
from ..rules.probabilities import Probabilities
from .aware import read_known_groups
from .calibration import RECALIBRATED
from .learners import tags_of
from .routing import metadata_router
from .scoring import mean_chance
from .settings import Settings, read_settings
from .tuning import Tuned, Tuning

STATE_VERSION = 1
_GROUPS = {"sensitive_features": True}


@dataclass(frozen=True)
class Learned:
    """A fit up to the choice of a rule. `chosen` is set if that choice cannot be put off."""

    tuning: Tuning
    attributes: dict[str, Any]
    concerns: tuple[str, ...] = ()
    chosen: Tuned | None = None


def describe_inputs(X: Any, labels: Labels) -> dict[str, Any]:
    """Fitted attributes that come from X and y, kept aside until the fit has succeeded."""
    probe = BaseEstimator()
    validate_data(probe, X, skip_check_array=True)
    return {**vars(probe), "classes_": labels.classes, "_positive_index": labels.positive_index}


class BasePlugIn(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Subclasses supply `_learn`. Parameters that a subclass does not take keep these values."""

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
    __metadata_request__predict: ClassVar = _GROUPS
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
            Two labels of any type.
        sensitive_features : column or table of n rows
            Each distinct row is a group.
        control_features : column or table of n rows, optional
            The bound is met within each stratum. They are not needed at prediction.
        sample_weight : array of shape (n,), optional
            Counts in the objective and the rates, and in the models that take weights.
        **fit_params
            Passed to the outcome estimator's `fit`, but `groups` goes to a `cv` that uses it.
        """
        learned = self._learn(
            X,
            y,
            sensitive_features=sensitive_features,
            control_features=control_features,
            sample_weight=sample_weight,
            **fit_params,
        )
        return self._adopt(learned)

    def get_metadata_routing(self) -> MetadataRouter:
        """The metadata that this classifier asks for, with that of `estimator` and `cv`."""
        return metadata_router(self)

    def _settings(self) -> Settings:
        return read_settings(self)

    def _learn(
        self,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any,
        control_features: Any = None,
        sample_weight: Any = None,
        **fit_params: Any,
    ) -> Learned:
        """Everything in `fit` up to the choice of a rule. It must not change this object."""
        raise NotImplementedError

    def _adopt(self, learned: Learned) -> Self:
        """Choose the rule for this object's bound, and only then replace the fitted state."""
        settings = self._settings()
        bound, tuning = settings.target, learned.tuning
        tuned = learned.chosen or tuning.choose(bound, settings.randomized)
        concerns = (*learned.concerns, *tuned.concerns)
        warn(concerns)
        self._forget_fit()
        for name, value in {**learned.attributes, **tuned.attributes}.items():
            setattr(self, name, value)
        self._layout, self._scoring = tuning.problem.layout, tuned.scoring
        self._is_aware, self._concerns = settings.aware, concerns
        self.estimator_, self.rule_ = tuning.estimator, tuned.rule
        self.groups_ = label_array(self._layout.groups)
        self.tol_ = bound.tol if isinstance(bound, Bound) else None
        self.gap_ = tuned.rule.gap
        self.randomized_ = tuned.randomized
        self._duality_gap, self._n_model_fits = tuned.duality_gap, tuning.scored.n_model_fits
        return self

    @property
    def pos_label_(self) -> Any:
        """The label that the fit took as positive."""
        check_is_fitted(self)
        return self.classes_.tolist()[self._positive_index]

    @property
    def aware_(self) -> bool:
        """Whether the fitted rule needs the group at prediction."""
        check_is_fitted(self)
        return self._is_aware

    def _forget_fit(self) -> None:
        public = [name for name in vars(self) if name.endswith("_") and name[0] != "_"]
        private = "_layout", "_scoring", "_is_aware", "_concerns", "_duality_gap", "_n_model_fits"
        for name in {*public, *private} & set(vars(self)):
            delattr(self, name)

    def _probabilities(self, X: Any, sensitive_features: Any) -> list[tuple[float, Probabilities]]:
        check_is_fitted(self)
        groups = read_known_groups(sensitive_features, self._layout, X) if self._is_aware else None
        return self._scoring.probabilities(X, groups)

    def _positive_chance(self, X: Any, sensitive_features: Any) -> Floats:
        probabilities = self._probabilities(X, sensitive_features)
        return mean_chance(self.rule_, probabilities)

    def predict(
        self, X: Any, random_state: Any = None, *, sensitive_features: Any = None
    ) -> np.ndarray:
        """Decide each row, in the labels of `y`.

        `random_state` matters only if `randomized_`: None draws afresh, an integer reproduces
        this batch, and a generator advances.
        """
        chance = self._positive_chance(X, sensitive_features)
        decided = draw_decisions(chance, random_state) if self.randomized_ else chance > 0.5
        return self.classes_[np.where(decided, self._positive_index, 1 - self._positive_index)]

    def predict_proba(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """The chance of each decision, in the order of `classes_`. It is not a risk."""
        chance = self._positive_chance(X, sensitive_features)
        return np.c_[1 - chance, chance] if self._positive_index else np.c_[chance, 1 - chance]

    def decision_function(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """The score s(x), positive for `classes_[1]`. For a mixture it only ranks."""
        weighted = self._probabilities(X, sensitive_features)
        score = np.sum([weight * self.rule_.mean_score(each) for weight, each in weighted], axis=0)
        return score if self._positive_index else -score

    def estimate_probabilities(
        self, X: Any, *, sensitive_features: Any = None
    ) -> tuple[Floats, Floats | dict[int, Floats]]:
        """The risk of the positive label and the group probabilities, as `rule_` takes them.

        Where the rule draws among fold models, these are their means.
        """
        weighted = self._probabilities(X, sensitive_features)
        outcome, negative, positive = (
            np.sum([weight * getattr(each, name) for weight, each in weighted], axis=0)
            for name in ("outcome", "given_negative", "given_positive")
        )
        by_label = len(self._scoring.members[0].groups) == 2
        return outcome, {0: negative, 1: positive} if by_label else positive

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None
    ) -> float:
        """Accuracy, in expectation over a mixture's draws."""
        chance = self._positive_chance(X, sensitive_features)
        return expected_accuracy(chance, y, self.classes_, self._positive_index, sample_weight)

    def summary(self) -> str:
        """The rule and its rates, in plain words."""
        check_is_fitted(self)
        sight = "needs the group" if self._is_aware else "does not need the group"
        kind = "randomized" if self.randomized_ else "deterministic"
        positive = self.classes_.tolist()[self._positive_index]
        calibration = self._scoring.calibration
        lines = [
            f"{type(self).__name__}: a {kind}, {'aware' if self._is_aware else 'blind'} rule that "
            f"{sight} at prediction. The positive label is {positive!r}.",
            *self.rule_.describe(),
            *([RECALIBRATED] if calibration and calibration.corrects else []),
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
        tags.classifier_tags.multi_class = False
        if self.estimator is None:
            tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        elif inner := tags_of(self.estimator):
            tags.input_tags.sparse = inner.input_tags.sparse
            tags.input_tags.allow_nan = inner.input_tags.allow_nan
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_state_version": STATE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_state_version", None)
        if version != STATE_VERSION:
            raise ValueError(
                f"This classifier was pickled with state version {version}, and this release "
                f"reads version {STATE_VERSION}; if it is newer, upgrade fairlearn-plugin."
            )
        super().__setstate__(state)


def draw_decisions(chance: Floats, random_state: Any) -> np.ndarray:
    if isinstance(random_state, Integral) and len(chance) == 1:
        warn_user(
            "An integer random_state gives every single row the same draw, which breaks the "
            "bound; pass None or one numpy Generator for all calls.",
            FairnessWarning,
        )
    is_generator = isinstance(random_state, np.random.Generator)
    rng = random_state if is_generator else check_random_state(random_state)
    return rng.random(len(chance)) < chance


def expected_accuracy(
    chance: Floats, y: Any, classes: np.ndarray, positive_index: int, sample_weight: Any
) -> float:
    positive = match_labels(y, classes, positive_index)
    check_length(len(positive), "y", len(chance))
    weights = check_weights(sample_weight, len(chance))
    return float(np.average(np.where(positive, chance, 1 - chance), weights=weights))
