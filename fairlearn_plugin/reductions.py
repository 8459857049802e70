"""A replacement for `fairlearn.reductions.ExponentiatedGradient`."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .estimators.base import Learned
from .estimators.classifier import PlugInClassifier
from .estimators.scoring import Scoring, mean_chance
from .rules.arrays import Floats
from .rules.rule import Rule

__all__ = ["PlugInReduction"]


@dataclass(frozen=True, repr=False)
class Predictor:
    """One deterministic member of the mixture: one threshold on one set of models."""

    scoring: Scoring
    rule: Rule
    classes_: np.ndarray

    def predict(self, X: Any) -> np.ndarray:
        chance = mean_chance(self.rule, self.scoring.probabilities(X, None))
        return self.classes_[chance.astype(int)]


class PlugInReduction(PlugInClassifier):
    """`PlugInClassifier` with the arguments and defaults of `ExponentiatedGradient`.

    Like that class it is blind. `eps`, `max_iter`, `nu`, `eta0` and `run_linprog_step` are
    accepted and have no effect: the bound is the Moment's. `sample_weight_name` is the keyword
    under which `estimator` receives `sample_weight`. The other parameters are those of
    `PlugInClassifier`.

    Attributes
    ----------
    predictors_, weights_ : pandas.Series
        Deterministic predictors, and the chance that each decides a row.

    Examples
    --------
    >>> from fairlearn.reductions import DemographicParity
    >>> from sklearn.linear_model import LogisticRegression
    >>> PlugInReduction(LogisticRegression(), DemographicParity(difference_bound=0.02)).aware
    False
    """

    def __init__(
        self,
        estimator: Any,
        constraints: Any,
        *,
        objective: Any = None,
        eps: float = 0.01,
        max_iter: int = 50,
        nu: float | None = None,
        eta0: float = 2.0,
        run_linprog_step: bool = True,
        sample_weight_name: str = "sample_weight",
        cv: Any = 3,
        randomized: bool | str = "auto",
        group_estimator: Any = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.constraints = constraints
        self.objective = objective
        self.eps = eps
        self.max_iter = max_iter
        self.nu = nu
        self.eta0 = eta0
        self.run_linprog_step = run_linprog_step
        self.sample_weight_name = sample_weight_name
        self.cv = cv
        self.randomized = randomized
        self.group_estimator = group_estimator
        self.random_state = random_state

    def _weight_name(self) -> str | None:
        return None if self.sample_weight_name == "sample_weight" else self.sample_weight_name

    def _adopt(self, learned: Learned) -> Self:
        super()._adopt(learned)
        pairs = [(m, t) for m in self._scoring.members for t in self.rule_.thresholds]
        predictors = [
            Predictor(
                replace(self._scoring, members=(replace(models, weight=1.0),)),
                replace(self.rule_, thresholds=(replace(threshold, weight=1.0),)),
                self.classes_,
            )
            for models, threshold in pairs
        ]
        self.predictors_ = pd.Series(predictors, dtype=object)
        self.weights_ = pd.Series([models.weight * threshold.weight for models, threshold in pairs])
        return self

    def _pmf_predict(self, X: Any) -> Floats:
        return self.predict_proba(X)
