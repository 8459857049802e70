"""The paper's Figure 1: the plane of the two probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..counts.arrays import Floats, in_one_row_order
from ..counts.probabilities import conditions_of, events_of
from ..estimators.plug_in import BasePlugIn
from ..metrics.decisions import final_model
from ..plotting import new_axes, plain_text
from ..rule.rule import Rule
from ..storage.state import PlainState
from .bayes import BayesRule
from .margin import PlaneScore, check_radius
from .population import Population, decision_chance
from .repeats import check_population

_MAX_POINTS = 2000
# A little beyond the unit square, since an aware rule's points lie on its edges.
_LIMITS = (-0.02, 1.02)
_MARGIN_COLOUR = "#f3e3b5"


class ProbabilityPlaneDisplay(PlainState):
    """A plot of rows by their two probabilities, with the rule's boundary and its margin.

    This is the paper's Figure 1. Outside the margin, an error below `radius` in both probabilities
    cannot change a decision. Build one with `from_population` or `from_estimator`.

    Parameters
    ----------
    eta : ndarray of shape (n,)
        Each row's outcome probability η, which is drawn upwards.
    eta_bar : ndarray of shape (n,)
        Each row's group probability η̄, which is drawn across.
    chance : ndarray of shape (n,)
        Each row's chance of the positive decision.
    scores : list of PlaneScore
        One for each threshold of the rule.
    radius : float
        The error allowed in each probability, at most 0.5. It is the paper's ε, and has nothing to
        do with privacy.
    xlabel : str, default="group probability"
        The label of the horizontal axis.
    ylabel : str, default="outcome probability"
        The label of the vertical axis.

    Attributes
    ----------
    margin_mass : float
        The share of the rows that lie in the margin.
    ax_ : matplotlib Axes
        The axes, set by `plot`.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from fairlearn_plugin.theory import Population, ProbabilityPlaneDisplay
    >>> population = Population()
    >>> best = population.bayes_rule("equal_opportunity", trade_off=0.2)
    >>> display = ProbabilityPlaneDisplay.from_population(population, best, radius=0.05)
    >>> 0 < display.margin_mass < 0.2
    True
    """

    __module__ = "fairlearn_plugin.theory"

    def __init__(
        self,
        eta: Floats,
        eta_bar: Floats,
        chance: Floats,
        *,
        scores: Sequence[PlaneScore],
        radius: float,
        xlabel: str = "group probability",
        ylabel: str = "outcome probability",
    ) -> None:
        self.eta, self.eta_bar, self.chance = eta, eta_bar, chance
        self.scores, self.radius = scores, check_radius(radius)
        self.xlabel, self.ylabel = xlabel, ylabel
        self.margin_mass = float(np.mean(self._clearance(eta, eta_bar) <= 0))

    @classmethod
    def from_population(
        cls,
        population: Population,
        best: BayesRule,
        *,
        classifier: Any = None,
        radius: float = 0.05,
        n_rows: int = _MAX_POINTS,
        random_state: Any = 0,
        ax: Any = None,
    ) -> Self:
        """Plot a sample at its true probabilities, with the boundary of the best rule.

        Parameters
        ----------
        population : Population
            The population that the rows are drawn from.
        best : BayesRule
            The rule whose boundary is drawn, from this population's `bayes_rule`.
        classifier : fitted classifier, default=None
            Any model fitted on this population, by whose decisions the rows are marked. None marks
            them by those of `best`.
        radius : float, default=0.05
            The error allowed in each probability, at most 0.5. It is the paper's ε, and has nothing
            to do with privacy.
        n_rows : int, default=2000
            How many rows to sample.
        random_state : int or generator, default=0
            Seeds the sampling.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        ProbabilityPlaneDisplay
            The plot and its data.
        """
        check_population(population)
        population._check_rule(best)
        X, _, group = population.sample(n_rows, random_state)
        display = cls(
            *best.probabilities(X, sensitive_features=group),
            decision_chance(best if classifier is None else classifier, X, group),
            scores=[best.plane_score],
            radius=radius,
            xlabel=_group_label(1, conditions_of(events_of(best.criterion.rates)), best.aware),
            ylabel=_outcome_label(best.aware),
        )
        return display.plot(ax)

    @classmethod
    @in_one_row_order
    def from_estimator(
        cls,
        classifier: Any,
        X: Any,
        *,
        sensitive_features: Any = None,
        radius: float = 0.05,
        ax: Any = None,
    ) -> Self:
        """Plot rows at a fitted classifier's own estimates, with its boundary.

        A mixture has a curve for each threshold. A blind rule with a group model for each label is
        drawn where the two agree, so rows may lie on the other side of its curve.

        Parameters
        ----------
        classifier : fitted plug-in classifier
            A model of two classes and two groups, with no `control_features`.
        X : array-like or DataFrame of n rows
            The features, in the form that `fit` was given.
        sensitive_features : array-like or DataFrame of n rows, default=None
            Each row's group. Only an aware rule needs it.
        radius : float, default=0.05
            The error allowed in each probability, at most 0.5. It is the paper's ε, and has nothing
            to do with privacy.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        ProbabilityPlaneDisplay
            The plot and its data.
        """
        model, X = final_model(classifier, X)
        _check_two_groups(model)
        eta, by_group = model.estimate_probabilities(X, sensitive_features=sensitive_features)
        chance = model.rule_.decision_probability(eta, by_group)
        conditions = conditions_of(model.rule_.events)
        display = cls(
            eta,
            (by_group[1] if isinstance(by_group, Mapping) else by_group)[:, 1],
            chance,
            scores=_plane_scores(model.rule_),
            radius=radius,
            xlabel=_group_label(model.rule_.groups[1], conditions, model.aware_),
            ylabel=f"estimated {_outcome_label(model.aware_)}",
        )
        return display.plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the boundary, the margin and at most 2,000 of the rows.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        self
            The display, with `ax_` and `figure_` set.
        """
        ax = new_axes(ax)
        self._draw_rule(ax)
        self._draw_rows(ax)
        ax.set(xlim=_LIMITS, ylim=_LIMITS, aspect="equal")
        ax.set(xlabel=plain_text(self.xlabel), ylabel=plain_text(self.ylabel))
        ax.legend(loc="best", fontsize="small", framealpha=0.9)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _clearance(self, eta: Floats, eta_bar: Floats) -> Floats:
        clearances = [score.clearance(eta, eta_bar, self.radius) for score in self.scores]
        return np.asarray(np.min(clearances, axis=0), dtype=float)

    def _draw_rule(self, ax: Any) -> None:
        eta_bar, eta = np.meshgrid(*[np.linspace(*_LIMITS, 301)] * 2)
        clearance = self._clearance(eta, eta_bar)
        if clearance.min() < 0:
            ax.contourf(eta_bar, eta, clearance, [clearance.min(), 0], colors=_MARGIN_COLOUR)
        for values in (score(eta, eta_bar) for score in self.scores):
            if values.min() < 0 < values.max():
                ax.contour(eta_bar, eta, values, [0], colors="black", linewidths=1.2, zorder=3)
        # Contours have no legend entries of their own.
        ax.plot([], [], color="black", linewidth=1.2, label="score = 0")
        label = f"margin of {self.radius:g}: {self.margin_mass:.1%} of rows"
        ax.fill([], [], color=_MARGIN_COLOUR, label=label)

    def _draw_rows(self, ax: Any) -> None:
        shown = np.random.default_rng(0).permutation(len(self.eta))[:_MAX_POINTS]
        chance = self.chance[shown]
        kinds = (
            ("decided positive", chance == 1, "tab:blue", "o"),
            ("decided negative", chance == 0, "tab:red", "s"),
            ("decided at random", (chance > 0) & (chance < 1), "tab:green", "^"),
        )
        for label, member, colour, marker in kinds:
            if len(rows := shown[member]):
                style = {"color": colour, "marker": marker, "alpha": 0.6, "linewidths": 0}
                ax.scatter(self.eta_bar[rows], self.eta[rows], s=9, label=label, **style)


def _check_two_groups(model: Any) -> None:
    if not isinstance(model, BasePlugIn):
        raise TypeError(
            f"classifier is a {type(model).__name__}, which does not estimate the two "
            "probabilities; pass a plug-in classifier, or use from_population(classifier=...)."
        )
    check_is_fitted(model)
    if len(model.classes_) != 2:
        raise ValueError(
            f"classifier has {len(model.classes_)} classes, which do not fit in a plane; fit it "
            "on two."
        )
    if len(model.groups_) != 2 or model.rule_.strata:
        raise ValueError(
            f"classifier has {len(model.groups_)} groups and {len(model.rule_.strata)} control "
            "strata, which do not fit in a plane; fit it on two groups with no control_features."
        )


def _plane_scores(rule: Rule) -> list[PlaneScore]:
    """Each threshold's score is bilinear, so the corners of the unit square determine it."""
    eta, eta_bar = np.array([0, 1, 0, 1]), np.array([0, 0, 1, 1])
    scores = []
    for threshold in rule.thresholds:
        alone = replace(rule, thresholds=(replace(threshold, weight=1.0),))
        origin, up, right, far = alone.decision_function(eta, np.c_[1 - eta_bar, eta_bar])
        scores.append(PlaneScore(origin, up - origin, right - origin, far - up - right + origin))
    return scores


def _group_label(group: Any, conditions: tuple[int | None, ...], aware: bool) -> str:
    if aware:
        return f"1 if group = {group}, else 0"
    given = {None: "", 0: ", y negative", 1: ", y positive"}[conditions[-1]]
    return f"P(group = {group} | x{given})"


def _outcome_label(aware: bool) -> str:
    return "P(y positive | x, group)" if aware else "P(y positive | x)"
