"""Regret against sample size, with the bound of Theorem 3.5 beside it."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..counts.arrays import Floats
from ..estimators.plug_in import BasePlugIn
from ..plotting import new_axes, plain_text
from ..storage.state import PlainState
from .bayes import BayesRule
from .margin import margin_mass, regret_bound
from .population import Population
from .repeats import check_population, draw_seeds, read_sizes

_SIZES = (500, 1500, 5000, 15_000, 50_000)
_DELTA_PRIMES = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.3])
_NO_BOUND = dict.fromkeys(["radius", "delta_prime", "margin_mass", "bound"], np.nan)


def regret_curve(
    classifier: Any,
    population: Population,
    *,
    sizes: Iterable[int] = _SIZES,
    n_repeats: int = 20,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Fit a classifier on samples of each size, and compute each fit's regret.

    The regret is how far its fairness-aware risk lies above that of the best possible rule.

    Parameters
    ----------
    classifier : PlugInClassifier or PrivatePlugInClassifier
        A classifier with `trade_off` set. It is cloned, and a `noise_seed` is replaced by one for
        each sample.
    population : Population
        The population that the rows are drawn from.
    sizes : list of int, default=(500, 1500, 5000, 15000, 50000)
        The numbers of training rows, each at least 50.
    n_repeats : int, default=20
        How many training sets of each size to draw.
    random_state : int or generator, default=0
        Seeds the sampling.

    Returns
    -------
    DataFrame
        A row for each fit: `n_rows`, `seed`, `regret` and `worst_regret`. For blind equal
        opportunity, `bound` is the least `regret_bound` over a few values of `delta_prime`, each
        with the smallest `radius` that all fits of that size met, and `margin_mass` goes with it.
        Otherwise these are NaN.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from fairlearn_plugin import PlugInClassifier
    >>> from fairlearn_plugin.theory import Population, regret_curve
    >>> fair = PlugInClassifier(LogisticRegression(), trade_off=0.3)
    >>> table = regret_curve(fair, Population(), sizes=[200, 20_000], n_repeats=2)
    >>> table.groupby("n_rows")["regret"].mean().is_monotonic_decreasing
    True
    """
    check_population(population)
    if not isinstance(classifier, BasePlugIn) or classifier.trade_off is None:
        raise ValueError(
            "classifier must be a plug-in classifier with trade_off set, which fixes the risk; "
            "pass PlugInClassifier(estimator, trade_off=...), with any Pipeline as its estimator."
        )
    best, seeds = population.bayes_rule_for(classifier), draw_seeds(n_repeats, random_state)
    tables = [_runs(classifier, population, best, size, seeds) for size in read_sizes(sizes)]
    return pd.concat(tables, ignore_index=True).assign(worst_regret=best.worst_regret)


def _runs(
    classifier: Any, population: Population, best: BayesRule, size: int, seeds: list[int]
) -> pd.DataFrame:
    has_bound = not (best.aware or best.is_parity)
    regrets, radii = [], []
    for seed in seeds:
        fitted = _fit(classifier, population, size, seed)
        regrets.append(population.regret(fitted, best))
        if has_bound:
            radii.append(_radii(fitted, best, population.nodes))
    bound = _least_bound(population, best, np.max(radii, axis=0)) if has_bound else _NO_BOUND
    return pd.DataFrame({"n_rows": size, "seed": seeds, "regret": regrets, **bound})


def _fit(classifier: Any, population: Population, size: int, seed: int) -> Any:
    copy = clone(classifier)
    if getattr(copy, "noise_seed", None) is not None:
        # One seed would give every repeat the same noise.
        copy.set_params(noise_seed=seed + 1)
    X, y, group = population.sample(size, seed)
    return copy.fit(X, y, sensitive_features=group)


def _radii(fitted: Any, best: BayesRule, nodes: Floats) -> Floats:
    """For each δ′, the error that neither model exceeds on more than δ′/2 of the population."""
    eta, group_proba = fitted.estimate_probabilities(nodes)
    errors = np.abs(np.array([eta, group_proba[:, 1]]) - best.probabilities(nodes))
    return np.quantile(errors, 1 - _DELTA_PRIMES / 2, axis=1, method="higher").max(axis=1)


def _least_bound(population: Population, best: BayesRule, radii: Floats) -> dict[str, float]:
    costs = best.costs
    eta, eta_bar = best.probabilities(population.nodes)
    options = []
    for delta_prime, radius in zip(_DELTA_PRIMES, radii, strict=True):
        if radius < 0.5:
            mass = margin_mass(eta, eta_bar, radius=radius, pi=population.pi, **costs)
            bound = regret_bound(
                mass, delta_prime=delta_prime, pi=population.pi, beta=population.beta, **costs
            )
            options.append(dict(zip(_NO_BOUND, (radius, delta_prime, mass, bound), strict=True)))
    return min(options, key=lambda option: option["bound"], default=_NO_BOUND)


class RegretCurveDisplay(PlainState):
    """A plot of mean regret against sample size, with its bound and the worst possible regret.

    Parameters
    ----------
    table : DataFrame
        The table that `regret_curve` returns.
    name : str, default="mean regret"
        The curve's label.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes, set by `plot`.
    figure_ : matplotlib Figure
        Their figure.
    line_ : matplotlib Line2D
        The curve of the mean.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from fairlearn_plugin import PlugInClassifier
    >>> from fairlearn_plugin.theory import Population, RegretCurveDisplay, regret_curve
    >>> fair = PlugInClassifier(LogisticRegression(), "equal_opportunity", trade_off=0.2)
    >>> table = regret_curve(fair, Population(), sizes=[2000, 8000], n_repeats=2)
    >>> RegretCurveDisplay(table).plot().ax_.get_ylabel()
    'regret'
    """

    __module__ = "fairlearn_plugin.theory"

    def __init__(self, table: pd.DataFrame, *, name: str = "mean regret") -> None:
        self.table = table
        self.name = name

    @classmethod
    def from_estimator(
        cls,
        classifier: Any,
        population: Population,
        *,
        sizes: Iterable[int] = _SIZES,
        n_repeats: int = 20,
        random_state: Any = 0,
        name: str = "mean regret",
        ax: Any = None,
    ) -> Self:
        """Compute `regret_curve`, and plot it.

        Parameters
        ----------
        classifier : PlugInClassifier or PrivatePlugInClassifier
            A classifier with `trade_off` set. It is cloned, and a `noise_seed` is replaced by one
            for each sample.
        population : Population
            The population that the rows are drawn from.
        sizes : list of int, default=(500, 1500, 5000, 15000, 50000)
            The numbers of training rows, each at least 50.
        n_repeats : int, default=20
            How many training sets of each size to draw.
        random_state : int or generator, default=0
            Seeds the sampling.
        name : str, default="mean regret"
            The curve's label.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        RegretCurveDisplay
            The plot and its data.
        """
        table = regret_curve(
            classifier, population, sizes=sizes, n_repeats=n_repeats, random_state=random_state
        )
        return cls(table, name=name).plot(ax)

    def plot(self, ax: Any = None, *, bounds: bool = True) -> Self:
        """Draw the mean regret, with the middle 80% of the fits shaded.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        bounds : bool, default=True
            Whether to draw the bound and the worst possible regret too.

        Returns
        -------
        self
            The display, with `ax_`, `figure_` and `line_` set.
        """
        ax = new_axes(ax)
        regret = self.table.groupby("n_rows")["regret"]
        mean = regret.mean()
        (self.line_,) = ax.plot(mean.index, mean, marker="o", label=plain_text(self.name))
        low, high, colour = regret.quantile(0.1), regret.quantile(0.9), self.line_.get_color()
        ax.fill_between(mean.index, low, high, color=colour, alpha=0.15, linewidth=0)
        if bounds:
            self._draw_bounds(ax, colour)
        ax.set(xscale="log", yscale="log", xlabel="training rows", ylabel="regret")
        ax.set_xticks(mean.index, [f"{size:,}" for size in mean.index])
        ax.set_xticks([], minor=True)
        ax.legend(fontsize="small")
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _draw_bounds(self, ax: Any, colour: Any) -> None:
        bound = self.table.groupby("n_rows")["bound"].first().dropna()
        if len(bound):
            ax.plot(bound.index, bound, "v--", color=colour, label="bound Q (Theorem 3.5)")
        worst = self.table["worst_regret"].iloc[0]
        ax.axhline(worst, color="0.3", linestyle=":", label="worst possible regret")
