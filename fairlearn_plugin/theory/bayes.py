"""The Bayes-optimal rule of Theorem 2.2, for a population whose probabilities are known."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..counts.arrays import Floats, Ints
from ..counts.rates import SELECTION
from ..policy.criteria import Criterion, read_criterion
from ..storage.state import PlainState
from .margin import PlaneScore
from .risks import Cells


class KnownProbabilities(Protocol):
    """What a rule asks of its `Population`."""

    @property
    def pi(self) -> float: ...

    def eta(self, X: Any, *, sensitive_features: Any = None) -> Floats: ...

    def eta_bar(self, X: Any, constraints: Any = ...) -> Floats: ...

    def cells(self, classifier: Any) -> Cells: ...


@dataclass(frozen=True)
class BayesRule(PlainState):
    """The rule with the least fairness-aware risk, as `Population.bayes_rule` returns it.

    It uses the population's true probabilities, so it is what a plug-in classifier with the same
    `trade_off` estimates (the paper's Theorem 2.2).

    Attributes
    ----------
    population : Population
        The population for which it is the best.
    criterion : object
        Demographic parity or equal opportunity. Its `name` says which.
    cost : float
        c, the cost of a false positive.
    group_cost : float
        c̄, the same cost in the risk of reading the group from the decisions.
    trade_off : float
        λ, the weight of the group's risk against the label's.
    aware : bool
        Whether it uses each row's group.

    Examples
    --------
    >>> from fairlearn_plugin.theory import Population
    >>> best = Population().bayes_rule("equal_opportunity", trade_off=0.2)
    >>> best.predict([[-0.9, 0.0], [0.9, 0.0]])
    array([0, 1])
    """

    __module__ = "fairlearn_plugin.theory"

    population: KnownProbabilities
    criterion: Criterion
    cost: float
    group_cost: float
    trade_off: float
    aware: bool

    @property
    def costs(self) -> dict[str, float]:
        """A dict of `cost`, `group_cost` and `trade_off`, to pass to functions that take them."""
        return {"cost": self.cost, "group_cost": self.group_cost, "trade_off": self.trade_off}

    @property
    def is_parity(self) -> bool:
        """Whether the criterion is demographic parity, and not equal opportunity."""
        return self.criterion.rates == (SELECTION,)

    @property
    def plane_score(self) -> PlaneScore:
        """The rule's score as a `PlaneScore`, a function of the two probabilities."""
        if self.is_parity:
            return PlaneScore.demographic_parity(**self.costs)
        return PlaneScore.equal_opportunity(self.population.pi, **self.costs)

    @property
    def worst_regret(self) -> float:
        """The regret of reversing every decision. A bound above it says nothing."""
        cells = self.population.cells(self)
        reversed_cells = Cells(cells.mass, cells.mass - cells.selected)
        worst, best = (each._risk(self.criterion, **self.costs) for each in (reversed_cells, cells))
        return worst - best

    def probabilities(self, X: Any, *, sensitive_features: Any = None) -> tuple[Floats, Floats]:
        """Give the two true probabilities that the score is made from.

        Parameters
        ----------
        X : array-like of shape (n, 2)
            Features in [−1, 1], as `Population.sample` gives them.
        sensitive_features : array-like of shape (n,), default=None
            Each row's group, 0 or 1. Only an aware rule needs it.

        Returns
        -------
        eta : ndarray of shape (n,)
            η, the probability of y=1. For an aware rule it is given the group too.
        eta_bar : ndarray of shape (n,)
            η̄, as `Population.eta_bar` gives it. For an aware rule it is the group itself.
        """
        if not self.aware:
            return self.population.eta(X), self.population.eta_bar(X, self.criterion.name)
        if sensitive_features is None:
            raise ValueError("An aware rule needs sensitive_features; pass each row's 0 or 1.")
        eta = self.population.eta(X, sensitive_features=sensitive_features)
        return eta, np.ravel(sensitive_features).astype(float)

    def decision_function(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """Give the true score, which the rule cuts at 0.

        Parameters
        ----------
        X : array-like of shape (n, 2)
            Features in [−1, 1], as `Population.sample` gives them.
        sensitive_features : array-like of shape (n,), default=None
            Each row's group, 0 or 1. Only an aware rule needs it.

        Returns
        -------
        ndarray of shape (n,)
            The scores.
        """
        return self.plane_score(*self.probabilities(X, sensitive_features=sensitive_features))

    def predict(self, X: Any, *, sensitive_features: Any = None) -> Ints:
        """Decide each row.

        Parameters
        ----------
        X : array-like of shape (n, 2)
            Features in [−1, 1], as `Population.sample` gives them.
        sensitive_features : array-like of shape (n,), default=None
            Each row's group, 0 or 1. Only an aware rule needs it.

        Returns
        -------
        ndarray of shape (n,)
            1 where the score is positive, and 0 elsewhere.
        """
        return (self.decision_function(X, sensitive_features=sensitive_features) > 0).astype(int)

    def _stored(self) -> dict[str, Any]:
        return {**vars(self), "criterion": self.criterion.name}

    def _restored(self, stored: dict[str, Any]) -> dict[str, Any]:
        return {**stored, "criterion": read_criterion(stored["criterion"])}
