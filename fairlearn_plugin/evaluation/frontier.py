"""The whole trade-off between fairness and the objective, from one fit of the models."""

import copy
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..estimators.aware import read_known_groups
from ..estimators.base import BasePlugIn, Learned
from ..estimators.scoring import mean_chance
from ..estimators.tuning import Tuned
from ..exceptions import PrivacyWarning
from ..rules.arrays import check_length, check_number
from ..rules.bounds import largest_gap
from ..rules.labels import match_labels
from .displays import FrontierDisplay
from .figures import held_out_figures

_N_POINTS = 20


def fit_frontier(
    classifier: BasePlugIn,
    X: Any,
    y: Any,
    *,
    sensitive_features: Any,
    tols: Iterable[float] | None = None,
    **fit_arguments: Any,
) -> "Frontier":
    """Fit the models once, and find a rule for each tolerance.

    Parameters
    ----------
    classifier : plug-in classifier
        It is not changed. Each tolerance replaces its own bound: `tol`, or a Moment's
        `difference_bound`. A private classifier is charged its epsilon once.
    tols : list of float, optional
        By default 20, from 0 to the gap of the unconstrained rule.
    **fit_arguments
        Passed to `fit`, such as `sample_weight`.

    Examples
    --------
    >>> from fairlearn_plugin import PlugInClassifier
    >>> rng = np.random.default_rng(0)
    >>> group = rng.integers(2, size=2000)
    >>> X = rng.normal(size=(2000, 2)) + np.c_[2 * group, 0 * group]
    >>> y = X @ [1, 3] + rng.normal(size=2000) > 1
    >>> frontier = fit_frontier(PlugInClassifier(), X, y, sensitive_features=group)
    >>> len(frontier.table), frontier.select(tol=0.05).gap_ <= 0.05
    (20, True)
    """
    if not isinstance(classifier, BasePlugIn):
        raise TypeError(
            f"classifier must be one of the plug-in classifiers; got {type(classifier).__name__}. "
            "Pass your model or Pipeline as its estimator."
        )
    if classifier.trade_off is not None or classifier.confidence is not None:
        raise ValueError(
            "fit_frontier varies the bound, so it cannot take trade_off, nor confidence, whose "
            "promise does not survive a choice among rules. Drop it, and fit the chosen tol."
        )
    if tols is not None:
        tols = [check_number(t, "tols", 0, 1) for t in tols] if np.iterable(tols) else []
        if not tols:
            raise ValueError("tols must list one or more tolerances, such as [0.01, 0.05].")
    template = _with_tol(classifier, 0.0)
    learned = template._learn(X, y, sensitive_features=sensitive_features, **fit_arguments)
    if tols is None:
        problem = learned.tuning.problem
        widest = largest_gap(problem.rate_table(problem.unconstrained.rates))
        tols = np.linspace(0, max(widest, 0.01), _N_POINTS).tolist()
    return Frontier(template, learned, sorted(set(tols)))


def _with_tol(classifier: BasePlugIn, tol: float) -> BasePlugIn:
    """An unfitted shallow copy: `clone` would drop a prefit estimator's fit."""
    changed: Any = copy.copy(classifier)
    changed._forget_fit()
    if not isinstance(changed.constraints, str):
        moment = changed._settings().criterion.moment
        return changed.set_params(constraints=moment(difference_bound=tol))
    parameters = changed.get_params(deep=False)
    if "tol" not in parameters:
        raise ValueError(f"{type(changed).__name__} has no tol; pass constraints as a Moment.")
    return changed.set_params(tol=tol, **({"min_ratio": None} if "min_ratio" in parameters else {}))


class Frontier:
    """Rules for many tolerances on one set of models.

    Unless it is private, it keeps the tuning rows' scores, labels and groups, so that `select`
    can take any tolerance. The classifiers that `select` returns do not.

    Attributes
    ----------
    table : DataFrame
        `tol`, and each rule's `gap`, `objective` and `randomized` on the tuning rows.
    """

    def __init__(self, template: BasePlugIn, learned: Learned, tols: list[float]) -> None:
        self._template, self._learned = template, learned
        self._tuned = {tol: self._tune(tol) for tol in tols}
        self.table = pd.DataFrame(
            [
                (tol, tuned.rule.gap, tuned.rule.objective_value, tuned.randomized)
                for tol, tuned in self._tuned.items()
            ],
            columns=["tol", "gap", "objective", "randomized"],
        )

    def _tune(self, tol: float) -> Tuned:
        settings = _with_tol(self._template, tol)._settings()
        return self._learned.tuning.choose(settings.target, settings.randomized)

    def select(self, tol: float) -> BasePlugIn:
        """A fitted classifier for any tolerance, listed in `table` or not."""
        return _with_tol(self._template, check_number(tol, "tol", 0, 1))._adopt(self._learned)

    def evaluate(self, X: Any, y: Any, *, sensitive_features: Any) -> pd.DataFrame:
        """Each rule's `accuracy`, `balanced_accuracy` and `gap` on rows that the fit never saw.

        The gap is between whole groups, without weights or control strata.
        """
        attributes, problem = self._learned.attributes, self._learned.tuning.problem
        if "privacy_" in attributes:
            warnings.warn(
                "evaluate reads the sensitive values without privacy; use private_select and "
                "private_audit on rows that need protecting.",
                PrivacyWarning,
                stacklevel=2,
            )
        positive = match_labels(y, attributes["classes_"], attributes["_positive_index"])
        aware = self._template.aware
        groups = read_known_groups(sensitive_features, problem.layout, X) if aware else None
        rows, scored = [], {}
        for tol, tuned in self._tuned.items():
            if id(tuned.scoring) not in scored:
                scored[id(tuned.scoring)] = tuned.scoring.probabilities(X, groups)
            chance = mean_chance(tuned.rule, scored[id(tuned.scoring)])
            check_length(len(positive), "y", len(chance))
            figures = held_out_figures(problem.criterion, positive, chance, sensitive_features)
            rows.append({"tol": tol, **figures})
        return pd.DataFrame(rows)

    def plot(self, ax: Any = None, *, held_out: pd.DataFrame | None = None) -> FrontierDisplay:
        """The curve on the tuning rows, or the table that `evaluate` gave as `held_out`."""
        if held_out is not None:
            return FrontierDisplay(held_out).plot(ax)
        name = self._learned.tuning.problem.objective.name
        return FrontierDisplay(
            self.table.rename(columns={"objective": name}), None, name, "tuning"
        ).plot(ax)
