"""The plug-in classifier."""

from typing import Any

from .plug_in import BasePlugIn


class PlugInClassifier(BasePlugIn):
    """A classifier whose decisions meet a fairness bound, built around any model.

    It fits an outcome model, which predicts the label, and a group model, which predicts the group.
    It then finds the rule on their probabilities that does best by `objective` while meeting
    `constraints` on the tuning rows, which are the rows of `fit` on which the rule is chosen. By
    default the rule is blind: it needs the groups in `fit`, and not in `predict`.

    Parameters
    ----------
    estimator : classifier or Pipeline, default=None
        The outcome model. X reaches it untouched, with a frame's columns in the order of the fit.
        None picks one that takes raw data frames: gradient boosting for a table of 10,000 rows or
        more, and otherwise logistic regression.
    constraints : str, Moment, constraint or list, default="demographic_parity"
        What must hold. A string names the rates that must agree between groups:
        "demographic_parity", "equal_opportunity", "equalized_odds" or another criterion of
        `Parity`. A fairlearn parity Moment brings its own bound. A list of `Parity`, `Limit`,
        `GroupLimit` and `NoHarm` is a policy, all of which must hold, and an empty list constrains
        nothing.
    objective : str, WorstGroup, Profit or ErrorRate, default="accuracy_score"
        What to maximise. The strings are "accuracy_score", "balanced_accuracy_score", "f1_score",
        "matthews_corrcoef", "precision", "selection_rate", "true_positive_rate" and
        "true_negative_rate". "precision" needs a lower limit on selection or recall among the
        constraints. fairlearn's `ErrorRate(costs=...)` weights the two kinds of mistake. More than
        two classes take only the two accuracies.
    tol : float, default=None
        The largest gap allowed, which is the highest group's rate minus the lowest. It is the bound
        of each parity that has none of its own, and is 0.01 if no bound of any kind is given.
    min_ratio : float, default=None
        In place of `tol`, the least ratio allowed of the lowest group's rate to the highest. The
        four-fifths rule is 0.8.
    confidence : float, default=None
        A probability such as 0.95 with which to certify every bound and limit for the population,
        and not only for the tuning rows. The models are then fitted on half of the rows, and the
        rule is tested on the other half. It needs two classes and independent rows, with no
        `sample_weight` or `control_features`.
    trade_off : float, default=None
        In place of a bound, the fixed weight λ of fairness in Algorithm 1 of the paper by Khurana
        and others (arXiv 2107.12783). It covers two groups, under demographic parity or equal
        opportunity.
    group_cost : float, default=None
        With `trade_off`, the paper's cost c̄, from 0 to 1. None is the second group's share of the
        rows on which the rate is measured.
    tie_probability : float, default=0.0
        With `trade_off`, the chance of the positive decision for a row whose score is exactly 0.
    aware : bool, default=False
        Whether the rule uses each row's group at prediction. If it does, `predict` needs
        `sensitive_features`.
    group_estimator : classifier, default=None
        The group model. None is a small, penalised one that shares the preprocessing of
        `estimator`.
    cv : "auto", int, splitter or None, default="auto"
        The folds that give each tuning row a score from a model that did not train on it. None
        tunes on the training rows, and "auto" does so only for a model that has too few
        coefficients to overfit the smallest group. A model that was tuned on folds decides with
        them, one for each row, unless it is a booster with many rows.
    prefit : bool, default=False
        Whether `estimator` is already fitted, on other rows. One whose scores show that it knows
        these rows is refused, unless `cv` is None.
    predict_method : {"auto", "predict_proba", "decision_function", "predict"}, default="auto"
        The method of `estimator` that gives the scores. They are calibrated on the tuning rows,
        unless they are accurate probabilities already.
    randomized : {"auto", True, False}, default="auto"
        Whether the rule may draw lots, by mixing several thresholds. "auto" is deterministic where
        that loses at most 0.001 of the objective. With False, a model that needs folds decides with
        one of them, and only that fold's rows tune the rule.
    pos_label : label, default=None
        The positive label. None is the one that custom names, as of 1 and 0 or "yes" and "no". With
        other labels, whatever depends on the choice is refused.
    n_jobs : int, default=None
        How many folds to fit at once, through joblib.
    random_state : int or generator, default=None
        Shuffles the folds, and picks the salt of the lots. None is a fixed seed.
    verbose : bool, default=False
        Whether to show progress on standard error.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    groups_ : ndarray of shape (n_groups,)
        The sorted groups.
    estimator_ : estimator
        The fitted outcome model. Its own scores may be uncalibrated, and `estimate_probabilities`
        gives the calibrated ones. Where each row is decided by the model of a fold drawn by lot,
        it is the model of all the rows, which decides nobody.
    rule_ : Rule
        The rule that turns the models' probabilities into decisions.
    tol_ : float or None
        The gap that was allowed. It is None for any other kind of bound.
    gap_ : float
        The largest gap of any parity on the tuning rows. It is NaN if there is no parity.
    gap_interval_ : (float, float)
        An approximate 95% interval for that gap on new people. For a guarantee, use `confidence`.
    checks_ : DataFrame
        What each constraint asked, what the rule reached, with a 95% interval, and what it cost.
    impact_ : DataFrame
        Each group's rates before and after, and the shares who gain and lose.
    randomized_ : bool
        Whether `predict` draws lots, among thresholds or among the folds' models.
    certificate_ : Certificate
        What was certified. It is set only with `confidence`.
    n_features_in_ : int
        The number of columns of X, if it has columns.
    feature_names_in_ : ndarray of str
        The names of those columns, if they have names.

    See Also
    --------
    fit_frontier : Rules for many bounds, from one fit of the models.
    fit_rule : A rule for scores that were made elsewhere.
    metric_frame : Each group's rates on new rows.

    Examples
    --------
    >>> import numpy as np
    >>> from fairlearn_plugin import PlugInClassifier
    >>> rng = np.random.default_rng(0)
    >>> group = rng.integers(2, size=2000)
    >>> X = rng.normal(size=(2000, 2)) + np.c_[2 * group, 0 * group]
    >>> y = X @ [1, 3] + rng.normal(size=2000) > 1
    >>> fair = PlugInClassifier(tol=0.05).fit(X, y, sensitive_features=group)
    >>> fair.gap_ <= 0.05, fair.predict(X).shape
    (True, (2000,))
    """

    __module__ = "fairlearn_plugin"

    def __init__(
        self,
        estimator: Any = None,
        constraints: Any = "demographic_parity",
        *,
        objective: Any = "accuracy_score",
        tol: float | None = None,
        min_ratio: float | None = None,
        confidence: float | None = None,
        trade_off: float | None = None,
        group_cost: float | None = None,
        tie_probability: float = 0.0,
        aware: bool = False,
        group_estimator: Any = None,
        cv: Any = "auto",
        prefit: bool = False,
        predict_method: str = "auto",
        randomized: bool | str = "auto",
        pos_label: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.constraints = constraints
        self.objective = objective
        self.tol = tol
        self.min_ratio = min_ratio
        self.confidence = confidence
        self.trade_off = trade_off
        self.group_cost = group_cost
        self.tie_probability = tie_probability
        self.aware = aware
        self.group_estimator = group_estimator
        self.cv = cv
        self.prefit = prefit
        self.predict_method = predict_method
        self.randomized = randomized
        self.pos_label = pos_label
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
