"""A replacement for `fairlearn.postprocessing.ThresholdOptimizer`."""

from dataclasses import replace
from itertools import cycle
from typing import Any, ClassVar

from fairlearn import postprocessing
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from .counts.arrays import Floats
from .counts.groups import label_text
from .estimators.classifier import PlugInClassifier
from .estimators.counterparts import NamesCounterparts
from .estimators.group_thresholds import interpolation_dict
from .estimators.plug_in import BasePlugIn
from .fit.settings import Settings, read_flag, read_settings
from .plotting import new_axes, plain_text
from .rule.calibration import Calibration
from .rule.rule import Rule

__all__ = ["PlugInOptimizer", "plot_threshold_optimizer"]


class PlugInOptimizer(NamesCounterparts, PlugInClassifier):
    """A `PlugInClassifier` with the arguments and defaults of fairlearn's `ThresholdOptimizer`.

    Like that class it needs the group at prediction, and aims at exact parity, unless you say
    otherwise.

    Parameters
    ----------
    estimator : classifier or Pipeline, default=None
        The outcome model, which predicts the label. None picks one that takes raw data frames.
    constraints : str, Moment, constraint or list, default="demographic_parity"
        What must hold, as for `PlugInClassifier`.
    objective : str, WorstGroup, Profit or ErrorRate, default="accuracy_score"
        What to maximise, as for `PlugInClassifier`.
    grid_size : int, default=1000
        Accepted, and has no effect.
    flip : bool, default=False
        Whether an aware rule may select a group's lower scores, where they do better on the tuning
        rows. Otherwise a higher score never lowers a person's chance.
    prefit : bool, default=False
        Whether `estimator` is already fitted, on other rows.
    predict_method : {"auto", "predict_proba", "decision_function", "predict"}, default="auto"
        The method of `estimator` that gives the scores.
    tol : float, default=None
        The largest gap allowed between groups. None is exact parity.
    aware : bool, default=True
        Whether the rule uses each row's group at prediction. Pass False to predict without it.
    cv : "auto", int, splitter or None, default="auto"
        The folds that score the tuning rows, as for `PlugInClassifier`.
    randomized : {"auto", True, False}, default="auto"
        Whether the rule may draw lots, as for `PlugInClassifier`.
    group_estimator : classifier, default=None
        The group model, as for `PlugInClassifier`.
    random_state : int or generator, default=None
        Shuffles the folds. None is a fixed shuffle.
    pos_label : label, default=None
        The positive label, as for `PlugInClassifier`.

    Attributes
    ----------
    x_metric_ : str
        The rate that is equalised, or the false positive rate for equalized odds.
    y_metric_ : str
        The objective, or the true positive rate for equalized odds.
    interpolated_thresholder_ : Bunch
        An aware rule as thresholds on the model's own scores, in its `interpolation_dict`.

    Notes
    -----
    It also has the attributes of `PlugInClassifier`. As in fairlearn, the `sample_weight` of `fit`
    goes to `estimator` alone, and counts in no rate.

    Examples
    --------
    >>> from fairlearn_plugin.postprocessing import PlugInOptimizer as ThresholdOptimizer
    >>> ThresholdOptimizer(constraints="equalized_odds", flip=True).aware
    True
    """

    _counterparts: ClassVar = {
        # fairlearn's plot reads this while it words its refusal of any other class.
        "__name__": "To plot it, import plot_threshold_optimizer from "
        "fairlearn_plugin.postprocessing.",
    }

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
        cv: Any = "auto",
        randomized: bool | str = "auto",
        group_estimator: Any = None,
        random_state: Any = None,
        pos_label: Any = None,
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
        self.pos_label = pos_label

    @property
    def x_metric_(self) -> str:
        """The rate that is equalised, or the false positive rate for equalized odds."""
        check_is_fitted(self)
        return _axis_names(self.rule_)[0]

    @property
    def y_metric_(self) -> str:
        """The objective, or the true positive rate for equalized odds."""
        check_is_fitted(self)
        return _axis_names(self.rule_)[1]

    @property
    def interpolated_thresholder_(self) -> Bunch:
        """An aware rule as thresholds on the model's own scores, in its `interpolation_dict`."""
        check_is_fitted(self)
        rule, calibration = self.rule_, self._models.calibration
        is_by_score = rule.events and not rule.strata and self._models.profit is None
        if not (self.aware_ and is_by_score and isinstance(calibration, Calibration)):
            raise AttributeError(
                "PlugInOptimizer has no interpolated_thresholder_ unless its rule is aware, of two "
                "classes, and reads nothing but the score and the group. See rule_ and summary()."
            )
        return Bunch(
            interpolation_dict=interpolation_dict(rule, calibration),
            estimator=self.estimator_,
            estimator_=self.estimator_,
            prefit=True,
            predict_method=self.predict_method,
            predict=self.predict,
            _pmf_predict=self._pmf_predict,
        )

    def _settings(self) -> Settings:
        settings = read_settings(self, default_tol=0.0)
        return replace(
            settings,
            flip=read_flag(self.flip, "flip") if settings.aware else None,
            as_threshold_optimizer=True,
        )

    def _pmf_predict(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        return self.predict_proba(X, sensitive_features=sensitive_features)


def _axis_names(rule: Rule) -> tuple[str, str]:
    names = [rate.name for rate in rule.measured]
    if len(rule.labels) > 2:
        raise AttributeError(
            f"This rule has {len(rule.labels)} classes, and no one pair of axes; see impact_."
        )
    if len(rule.constraints) != 1 or rule.criterion is None:
        raise AttributeError(
            "This rule has a policy, and no one pair of axes; see checks_ and impact_."
        )
    return names[-1], names[0] if len(names) == 2 else rule.objective


def plot_threshold_optimizer(
    threshold_optimizer: Any, ax: Any = None, show_plot: bool = True
) -> None:
    """Plot the chosen solution, on the axes of fairlearn's function of this name.

    Each group is drawn at its rates on the tuning rows. A fitted classifier does not keep those
    rows, so there is no curve of other solutions; `fit_frontier(...).plot()` draws one.

    Parameters
    ----------
    threshold_optimizer : fitted plug-in classifier or ThresholdOptimizer
        A model of two classes with one parity. fairlearn's own class is handed to fairlearn's
        function.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.
    show_plot : bool, default=True
        Whether to call `matplotlib.pyplot.show`.

    Examples
    --------
    >>> from fairlearn_plugin.postprocessing import PlugInOptimizer, plot_threshold_optimizer
    >>> from fairlearn_plugin.theory import Population
    >>> X, y, group = Population().sample(1000, random_state=0)
    >>> optimizer = PlugInOptimizer(tol=0.05).fit(X, y, sensitive_features=group)
    >>> plot_threshold_optimizer(optimizer, show_plot=False)
    """
    if isinstance(threshold_optimizer, postprocessing.ThresholdOptimizer):
        postprocessing.plot_threshold_optimizer(threshold_optimizer, ax, show_plot)
        return
    if not isinstance(threshold_optimizer, BasePlugIn):
        raise ValueError(
            "threshold_optimizer must be a fitted PlugInOptimizer or ThresholdOptimizer; got "
            f"{type(threshold_optimizer).__name__}. From a Pipeline, pass its last step."
        )
    check_is_fitted(threshold_optimizer)
    _axis_names(threshold_optimizer.rule_)  # A refusal leaves no empty figure open.
    _draw_solution(threshold_optimizer.rule_, new_axes(ax))
    if show_plot:
        import matplotlib.pyplot as plt

        plt.show()


def _draw_solution(rule: Rule, ax: Any) -> None:
    across, up = _axis_names(rule)
    is_roc = len(rule.measured) == 2
    markers = cycle("os^Dv")
    for suffix in [f" | {stratum}" for stratum in rule.strata] or [""]:
        for number, (group, row) in enumerate(rule.rates.iterrows()):
            style = {"color": f"C{number}", "label": plain_text(label_text(group) + suffix)}
            if is_roc:
                point = row[across + suffix], row[up + suffix]
                ax.plot(*point, next(markers), fillstyle="none", markersize=10, **style)
            else:
                # Offset dashes keep groups with equal rates visible.
                ax.axvline(row[across + suffix], linestyle=(4 * number, (4, 6)), **style)
    if is_roc:
        ax.plot([0, 1], [0, 1], ":", color="grey", label="guessing")
    else:
        ax.axhline(rule.unconstrained_value, linestyle=":", color="grey", label="no constraint")
        heights = [rule.objective_value] * len(rule.overall_rates)
        ax.plot(rule.overall_rates, heights, "k*", markersize=12, label="solution")
    ax.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    ax.legend(fontsize="small")
