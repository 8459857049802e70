"""A replacement for `fairlearn.postprocessing.ThresholdOptimizer`."""

from typing import Any

from .estimators.classifier import PlugInClassifier
from .estimators.settings import Settings, read_settings
from .rules.arrays import Floats

__all__ = ["PlugInOptimizer"]


class PlugInOptimizer(PlugInClassifier):
    """`PlugInClassifier` with the arguments and defaults of `ThresholdOptimizer`.

    Like that class it is aware, and `tol=None` means exact parity. Pass `aware=False` to predict
    without the group. `grid_size` and `flip` are accepted and have no effect. The other
    parameters are those of `PlugInClassifier`.

    Examples
    --------
    >>> from fairlearn_plugin.postprocessing import PlugInOptimizer as ThresholdOptimizer
    >>> ThresholdOptimizer(constraints="equalized_odds", flip=True).aware
    True
    """

    def __init__(
        self,
        *,
        estimator: Any = None,
        constraints: Any = "demographic_parity",
        objective: Any = "accuracy_score",
        grid_size: int = 1000,
        flip: bool = False,
        prefit: bool = False,
        predict_method: str = "auto",
        tol: float | None = None,
        aware: bool = True,
        cv: Any = 3,
        randomized: bool | str = "auto",
        group_estimator: Any = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.constraints = constraints
        self.objective = objective
        self.grid_size = grid_size
        self.flip = flip
        self.prefit = prefit
        self.predict_method = predict_method
        self.tol = tol
        self.aware = aware
        self.cv = cv
        self.randomized = randomized
        self.group_estimator = group_estimator
        self.random_state = random_state

    def _settings(self) -> Settings:
        return read_settings(self, default_tol=0.0)

    def _pmf_predict(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        return self.predict_proba(X, sensitive_features=sensitive_features)
