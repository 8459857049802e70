"""A synthetic population on which regret and gaps are computed, not estimated."""

from dataclasses import asdict, dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from ..counts.arrays import Floats, Ints, as_floats, check_count, check_length, check_number
from ..fit.settings import fitting_generator
from ..metrics.decisions import expected_decisions, final_model
from ..policy.bounds import largest_gap, smallest_ratio
from ..policy.criteria import read_criterion
from ..policy.objectives import read_objective
from ..storage.state import PlainState
from .bayes import BayesRule
from .risks import Cells, check_costs, read_paper_criterion

_OUTCOME_SLOPES, _OUTCOME_INTERCEPT = np.array([3.0, 2.0]), -1.8
_GROUP_SLOPES = np.array([0.5, 4.0])
# Consecutive Fibonacci numbers give the most even lattice on a square.
_N_NODES, _LATTICE_STEP = 75_025, 46_368


@cache
def _lattice() -> Floats:
    index = np.arange(_N_NODES, dtype=np.int64)
    nodes = 2 * (np.c_[index, index * _LATTICE_STEP % _N_NODES] + 0.5) / _N_NODES - 1
    nodes.setflags(write=False)
    return nodes


@dataclass(frozen=True)
class Population(PlainState):
    """A synthetic population whose probabilities are known, so that true gaps can be computed.

    Each person has two features x, uniform on [−1, 1]², a label y and a group a, both 0 or 1. P(y,
    a | x) is proportional to exp(y·u + a·v + d·y·a), where d is `direct_effect`, u = 3·x₀ + 2·x₁ −
    1.8, and v = 0.5·x₀ + 4·x₁ + a constant that sets the groups' shares.

    Parameters
    ----------
    minority_share : float, default=0.5
        The share of group 0, which has the fewer positive labels, from 0.001 to 0.5.
    direct_effect : float, default=0.0
        What being in group 1 adds to the log-odds of y=1 at the same x, from −10 to 10. P(y | x, a)
        and P(a | x, y) are always logistic in x. P(y | x) and P(a | x) are too when this is 0;
        otherwise they are logistic in `feature_map(X)`.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from fairlearn_plugin import PlugInClassifier
    >>> from fairlearn_plugin.theory import Population
    >>> population = Population(minority_share=0.3)
    >>> X, y, group = population.sample(5000, random_state=0)
    >>> fair = PlugInClassifier(LogisticRegression(), trade_off=0.2)
    >>> population.regret(fair.fit(X, y, sensitive_features=group)) < 0.001
    True
    >>> population.gap(fair) < population.gap(LogisticRegression().fit(X, y))
    True
    """

    __module__ = "fairlearn_plugin.theory"

    minority_share: float = 0.5
    direct_effect: float = 0.0

    def __post_init__(self) -> None:
        check_number(self.minority_share, "minority_share", 0.001, 0.5)
        check_number(self.direct_effect, "direct_effect", -10, 10)

    def _stored(self) -> dict[str, Any]:
        """Without the cached tables, which are megabytes."""
        return asdict(self)

    @property
    def nodes(self) -> Floats:
        """The 75,025 equally weighted values of x over which every expectation is taken."""
        return _lattice().copy()

    @property
    def pi(self) -> float:
        """The share of positive labels, P(y=1)."""
        return float(self._mass[:, 1].sum())

    @property
    def beta(self) -> float:
        """Group 1's share of the positive labels, P(a=1 | y=1)."""
        return float(self._mass[1, 1] / self.pi)

    @cached_property
    def _group_intercept(self) -> float:
        def excess(intercept: float) -> float:
            return self._table(_lattice(), intercept)[0].sum() / _N_NODES - self.minority_share

        return brentq(excess, -30, 30)

    @cached_property
    def _node_table(self) -> Floats:
        return self._joint(_lattice())

    @cached_property
    def _mass(self) -> Floats:
        return self._node_table.mean(axis=2)

    def _log_odds(self, X: Floats, intercept: float) -> tuple[Floats, Floats]:
        return X @ _OUTCOME_SLOPES + _OUTCOME_INTERCEPT, X @ _GROUP_SLOPES + intercept

    def _table(self, X: Floats, intercept: float) -> Floats:
        u, v = self._log_odds(X, intercept)
        odds = np.exp([[np.zeros(len(X)), u], [v, u + v + self.direct_effect]])
        return odds / odds.sum(axis=(0, 1))

    def _joint(self, X: Any) -> Floats:
        """P(a, y | x), indexed by group, label and row."""
        return self._table(_read_features(X), self._group_intercept)

    def sample(self, n_rows: int, random_state: Any = None) -> tuple[Floats, Ints, Ints]:
        """Draw independent rows.

        Parameters
        ----------
        n_rows : int
            How many rows to draw.
        random_state : int or generator, default=None
            Seeds the sampling. None draws afresh.

        Returns
        -------
        X : ndarray of shape (n_rows, 2)
            The features.
        y : ndarray of shape (n_rows,)
            The labels, 0 or 1.
        group : ndarray of shape (n_rows,)
            The groups, 0 or 1.
        """
        n_rows = check_count(n_rows, "n_rows", 1)
        rng = np.random.default_rng() if random_state is None else fitting_generator(random_state)
        X = rng.uniform(-1, 1, (n_rows, 2))
        cumulative = self._joint(X).reshape(4, n_rows).cumsum(axis=0)
        group, y = np.divmod((rng.random(n_rows) > cumulative[:3]).sum(axis=0), 2)
        return X, y, group

    def eta(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """Give the true probability of the positive label, η.

        Parameters
        ----------
        X : array-like of shape (n, 2)
            Features in [−1, 1], as `Population.sample` gives them.
        sensitive_features : array-like of shape (n,), default=None
            Each row's group, 0 or 1, if the probability is to be given the group too.

        Returns
        -------
        ndarray of shape (n,)
            P(y=1 | x), or P(y=1 | x, a) with the groups.
        """
        if sensitive_features is None:
            return self._joint(X)[:, 1].sum(axis=0)
        u, _ = self._log_odds(_read_features(X), self._group_intercept)
        return expit(u + self.direct_effect * _read_group(sensitive_features, len(u)))

    def eta_bar(self, X: Any, constraints: Any = "equal_opportunity") -> Floats:
        """Give the true probability of group 1, η̄.

        Parameters
        ----------
        X : array-like of shape (n, 2)
            Features in [−1, 1], as `Population.sample` gives them.
        constraints : {"demographic_parity", "equal_opportunity"}, default="equal_opportunity"
            The criterion.

        Returns
        -------
        ndarray of shape (n,)
            P(a=1 | x, y=1) for equal opportunity, and P(a=1 | x) for demographic parity.
        """
        by_group = np.array(read_paper_criterion(constraints).rates[0].event) @ self._joint(X)
        return by_group[1] / by_group.sum(axis=0)

    def feature_map(self, X: Any) -> Floats:
        """Add two columns to X, with which a logistic model can learn every probability exactly.

        Parameters
        ----------
        X : array-like of shape (n, 2)
            Features in [−1, 1], as `Population.sample` gives them.

        Returns
        -------
        ndarray of shape (n, 4)
            X and the two new columns.
        """
        X = _read_features(X)
        logits = np.column_stack(self._log_odds(X, self._group_intercept))
        return np.c_[X, np.logaddexp(0, logits + self.direct_effect) - np.logaddexp(0, logits)]

    def bayes_rule(
        self,
        constraints: Any = "demographic_parity",
        *,
        trade_off: float,
        cost: float = 0.5,
        group_cost: float | None = None,
        aware: bool = False,
    ) -> BayesRule:
        """Give the rule with the least fairness-aware risk.

        Parameters
        ----------
        constraints : {"demographic_parity", "equal_opportunity"}, default="demographic_parity"
            The criterion.
        trade_off : float
            λ, the weight of the group's risk against the label's. It may have either sign.
        cost : float, default=0.5
            c, the cost of a false positive, from 0 to 1. A false negative costs 1 − c.
        group_cost : float, default=None
            c̄, the same cost in the risk of reading the group from the decisions. None is group 1's
            share of the rows on which the criterion's rate is measured.
        aware : bool, default=False
            Whether the rule uses each row's group at prediction.

        Returns
        -------
        BayesRule
            The best rule.
        """
        criterion = read_paper_criterion(constraints)
        in_event = self._mass @ criterion.rates[0].event
        group_cost = in_event[1] / in_event.sum() if group_cost is None else group_cost
        return BayesRule(self, criterion, *check_costs(cost, group_cost, trade_off), bool(aware))

    def bayes_rule_for(self, classifier: Any) -> BayesRule:
        """Give the best rule that a plug-in classifier estimates.

        Parameters
        ----------
        classifier : plug-in classifier
            A classifier with `trade_off` set, fitted or not.

        Returns
        -------
        BayesRule
            The best rule for its criterion, costs and `aware`.
        """
        model, _ = final_model(classifier)
        if isinstance(model, BayesRule):
            return self.bayes_rule(model.criterion.name, aware=model.aware, **model.costs)
        if getattr(model, "trade_off", None) is None:
            raise ValueError(
                "classifier has no trade_off, so it names no risk to minimise; set one, or pass "
                "best=population.bayes_rule(constraints, trade_off=...)."
            )
        return self.bayes_rule(
            model.constraints,
            cost=float(read_objective(model.objective, [1 - self.pi, self.pi]).terms[1]),
            group_cost=model.group_cost,
            trade_off=model.trade_off,
            aware=model.aware,
        )

    def _check_rule(self, best: Any) -> None:
        """Refuse anything but a `BayesRule` of this population."""
        if not isinstance(best, BayesRule) or best.population != self:
            raise ValueError("best must be this population's rule; get it from its bayes_rule.")

    def cells(self, classifier: Any) -> Cells:
        """Give how a classifier decides each group and label of the whole population.

        Parameters
        ----------
        classifier : fitted classifier
            Any model that was fitted on a sample of this population.

        Returns
        -------
        Cells
            The population's share in each (group, label), and the share that is there and decided
            1.
        """
        selected = [
            table @ decision_chance(classifier, self.nodes, np.full(_N_NODES, group))
            for group, table in enumerate(self._node_table)
        ]
        return Cells(self._mass.copy(), np.array(selected) / _N_NODES)

    def regret(self, classifier: Any, best: BayesRule | None = None) -> float:
        """Give how far a classifier's fairness-aware risk lies above that of the best rule.

        Parameters
        ----------
        classifier : fitted classifier
            Any model that was fitted on a sample of this population.
        best : BayesRule, default=None
            The rule to compare with. None is `bayes_rule_for(classifier)`.

        Returns
        -------
        float
            The regret. Against a blind `best`, an aware classifier's can be negative.
        """
        best = self.bayes_rule_for(classifier) if best is None else best
        self._check_rule(best)
        risk, least = (
            self.cells(rule)._risk(best.criterion, **best.costs) for rule in (classifier, best)
        )
        return risk - least

    def rates(self, classifier: Any, constraints: Any = "demographic_parity") -> Floats:
        """Give each group's true rates under a classifier.

        Parameters
        ----------
        classifier : fitted classifier
            Any model that was fitted on a sample of this population.
        constraints : str or Moment, default="demographic_parity"
            The criterion, such as "demographic_parity" or "equalized_odds".

        Returns
        -------
        ndarray of shape (n_rates, 2)
            A row for each of the criterion's rates, and a column for each group.
        """
        criterion = read_criterion(constraints)
        return self.cells(classifier)._rates(criterion)

    def gap(self, classifier: Any, constraints: Any = "demographic_parity") -> float:
        """Give a classifier's true gap, which is what `tol` bounds.

        Parameters
        ----------
        classifier : fitted classifier
            Any model that was fitted on a sample of this population.
        constraints : str or Moment, default="demographic_parity"
            The criterion, such as "demographic_parity" or "equalized_odds".

        Returns
        -------
        float
            The higher group's rate minus the lower, for the rate that differs most.
        """
        return largest_gap(self.rates(classifier, constraints))

    def ratio(self, classifier: Any, constraints: Any = "demographic_parity") -> float:
        """Give a classifier's true ratio, which is what `min_ratio` bounds.

        Parameters
        ----------
        classifier : fitted classifier
            Any model that was fitted on a sample of this population.
        constraints : str or Moment, default="demographic_parity"
            The criterion, such as "demographic_parity" or "equalized_odds".

        Returns
        -------
        float
            The lower group's rate over the higher, for the rate where that is least.
        """
        return smallest_ratio(self.rates(classifier, constraints))


def decision_chance(classifier: Any, X: Floats, group: Ints) -> Floats:
    """Any fitted classifier's chance of deciding 1, with no draw made where it randomizes."""
    if not hasattr(classifier, "predict"):
        raise TypeError(
            f"classifier must have a predict method; got {type(classifier).__name__}. "
            "Pass a model fitted on population.sample(...)."
        )
    # The labels only name the classes here.
    return expected_decisions(classifier, X, np.arange(len(X)) % 2, group, pos_label=1)[1][:, 1]


def _read_features(X: Any) -> Floats:
    features = as_floats(X, "X")
    if features.ndim != 2 or features.shape[1] != 2 or not (np.abs(features) <= 1).all():
        raise ValueError(
            f"X must have two columns of numbers in [-1, 1], and has shape {features.shape}; "
            "take it from population.sample."
        )
    return features


def _read_group(sensitive_features: Any, n_rows: int) -> Floats:
    group = as_floats(sensitive_features, "sensitive_features").ravel()
    check_length(len(group), "sensitive_features", n_rows)
    if not np.isin(group, (0, 1)).all():
        raise ValueError("sensitive_features must be 0 or 1; take them from population.sample.")
    return group
