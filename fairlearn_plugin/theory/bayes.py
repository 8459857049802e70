"""The Bayes-optimal rule of Theorem 2.2, for a population whose probabilities are known."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..rules.arrays import Floats, Ints
from ..rules.criteria import SELECTION, Criterion, read_criterion
from ..state import PlainState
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

    Examples
    --------
    >>> from fairlearn_plugin.theory import Population
    >>> best = Population().bayes_rule("equal_opportunity", trade_off=0.2)
    >>> best.predict([[-0.9, 0.0], [0.9, 0.0]])
    array([0, 1])
    """

    population: KnownProbabilities
    criterion: Criterion
    cost: float
    group_cost: float
    trade_off: float
    aware: bool

    @property
    def costs(self) -> dict[str, float]:
        """`cost`, `group_cost` and `trade_off`, as keywords for the functions that take them."""
        return {"cost": self.cost, "group_cost": self.group_cost, "trade_off": self.trade_off}

    @property
    def is_parity(self) -> bool:
        return self.criterion.rates == (SELECTION,)

    @property
    def plane_score(self) -> PlaneScore:
        if self.is_parity:
            return PlaneScore.demographic_parity(**self.costs)
        return PlaneScore.equal_opportunity(self.population.pi, **self.costs)

    @property
    def worst_regret(self) -> float:
        """The regret of reversing every decision. A bound above it says nothing."""
        cells = self.population.cells(self)
        reversed_cells = Cells(cells.mass, cells.mass - cells.selected)
        worst, best = (each.risk(self.criterion, **self.costs) for each in (reversed_cells, cells))
        return worst - best

    def probabilities(self, X: Any, *, sensitive_features: Any = None) -> tuple[Floats, Floats]:
        """The true η and η̄ in the score. For an aware rule they are η(x, a) and a."""
        if not self.aware:
            return self.population.eta(X), self.population.eta_bar(X, self.criterion.name)
        if sensitive_features is None:
            raise ValueError("An aware rule needs sensitive_features; pass each row's 0 or 1.")
        eta = self.population.eta(X, sensitive_features=sensitive_features)
        return eta, np.ravel(sensitive_features).astype(float)

    def decision_function(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """The true score s*(x)."""
        return self.plane_score(*self.probabilities(X, sensitive_features=sensitive_features))

    def predict(self, X: Any, *, sensitive_features: Any = None) -> Ints:
        """1 where the score is positive, else 0."""
        return (self.decision_function(X, sensitive_features=sensitive_features) > 0).astype(int)

    def _stored(self) -> dict[str, Any]:
        return {**vars(self), "criterion": self.criterion.name}

    def _restored(self, stored: dict[str, Any]) -> dict[str, Any]:
        return {**stored, "criterion": read_criterion(stored["criterion"])}
